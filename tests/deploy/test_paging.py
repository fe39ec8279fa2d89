"""From a prediction to a page: two replicas on PostgreSQL, the rules, Prometheus and Alertmanager."""

import json
import shutil
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from tests.deploy.chart import render
from tests.deploy.monitoring import METRICS_KEY, Monitoring
from tests.deploy.programs import eventually
from tests.serving import running

ASSET = "WearlineAssetCritical"
RUNBOOK = "https://wiki.example/wearline?page=alerts"


@pytest.fixture(scope="module")
def chart(tool):
    rule = {"enabled": True, "runbookUrl": RUNBOOK}
    return render(tool("helm"), serviceMonitor={"enabled": True}, prometheusRule=rule)


@pytest.fixture(scope="module")
def site(tool, chart, postgres, tmp_path_factory):
    """The tests share it, each with assets of its own, and may replace the replicas `a` and `b`."""
    (relabeling,) = chart["ServiceMonitor/wearline"]["spec"]["endpoints"][0]["relabelings"]
    labels = {"namespace": "plant", relabeling["targetLabel"]: relabeling["replacement"]}
    rules = chart["PrometheusRule/wearline"]["spec"]
    store = postgres.new_database()
    with (
        Monitoring(tool, tmp_path_factory.mktemp("monitoring"), rules, labels) as monitoring,
        ExitStack() as pods,
    ):

        def replica():
            return pods.enter_context(running(api_key="for-callers", metrics_key=METRICS_KEY, store=store))

        monitoring.start()
        site = SimpleNamespace(monitoring=monitoring, a=replica(), b=replica(), replica=replica)
        monitoring.scrape(site.a, site.b)
        yield site


def page(site, asset_id, status="firing", name=ASSET):
    return eventually(
        lambda: site.monitoring.paged(name, asset_id, status), f"{name} of {asset_id!r} {status}"
    )


def overhaul(replica, asset_id):
    replica.client.post("/events", json=[{"asset_id": asset_id, "kind": "overhaul"}]).raise_for_status()


def test_a_critical_asset_pages_once_until_another_replica_hears_of_its_overhaul(site, send):
    reply = send(site.a, "critical", "ESN-104")
    (first,) = page(site, "ESN-104")
    assert first["annotations"]["summary"] == f"Asset ESN-104 is critical, with a RUL of {reply['rul']:.1f}."
    assert first["annotations"]["runbook_url"] == f"{RUNBOOK}#wearlineassetcritical"

    worse = send(site.b, "worse", "ESN-104")
    for replica in (site.a, site.b):
        for kind in ("thin", "faulty", "refused", "clear"):
            send(replica, kind, "ESN-104")
        send(replica, "clear", "ESN-104", record=False)
        send(replica, "critical", "what-if", record=False)
    site.monitoring.catch_up(site.a, site.b)
    firing = site.monitoring.firing(ASSET)
    assert f"RUL of {worse['rul']:.1f}." in firing["ESN-104"]
    assert "what-if" not in firing

    overhaul(site.b, "ESN-104")
    site.monitoring.catch_up(site.a, site.b)
    assert "ESN-104" not in site.monitoring.firing(ASSET)
    page(site, "ESN-104", "resolved")
    assert len(page(site, "ESN-104")) == 1


def test_odd_ids_stay_text(site, send):
    ids = ['a"} 1\nwearline_model_info{x="', "{{ .Labels }} $value", "C:\\new\r\t\x00", "<b>涡轮 🛩"]
    for asset_id in ids:
        send(site.a, "critical", asset_id)
    for asset_id in ids:
        assert page(site, asset_id)[0]["annotations"]["summary"].startswith(f"Asset {asset_id} is critical")
        overhaul(site.b, asset_id)
    for asset_id in ids:
        page(site, asset_id, "resolved")


def test_the_api_key_retires_an_asset_through_a_replica_that_never_saw_it(site, send):
    asset_id = "hall 2/pump #7"
    send(site.a, "critical", asset_id)
    page(site, asset_id)
    path = f"/assets/{quote(asset_id, safe='')}"
    assert site.b.client.delete(path, headers={"authorization": f"Bearer {METRICS_KEY}"}).status_code == 401
    site.monitoring.catch_up(site.b)
    assert asset_id in site.monitoring.firing(ASSET)
    site.b.client.delete(path).raise_for_status()
    page(site, asset_id, "resolved")


def test_a_critical_window_with_no_id_pages(site, send):
    reply = send(site.a, "critical")
    (paged,) = page(site, None, name="WearlineUnnamedAssetCritical")
    assert f"RUL of {reply['rul']:.1f}." in paged["annotations"]["summary"]


def test_an_asset_whose_window_is_refused_is_named_until_it_is_scored(site, send):
    send(site.a, "refused", "blind")
    page(site, "blind", name="WearlineAssetRefused")
    send(site.b, "thin", "blind")
    page(site, "blind", "resolved", "WearlineAssetRefused")


def test_every_dashboard_query_has_an_answer_and_counts_an_asset_once(site, chart, send):
    def answers():
        (text,) = chart["ConfigMap/wearline-dashboard"]["data"].values()
        found, now = {}, time.time()
        for panel in json.loads(text)["panels"]:
            (target,) = panel["targets"]
            query = target["expr"].replace("$__range", "2d").replace("$__rate_interval", "1m")
            if target.get("instant"):
                found[panel["title"]] = site.monitoring.query(query)
            else:
                series = site.monitoring.get("query_range", query=query, start=now - 60, end=now, step=1)
                found[panel["title"]] = series["result"]
        return found

    def states(found):
        return {one["metric"]["state"]: float(one["value"][1]) for one in found["Fleet by state"]}

    send(site.a, "refused", "counted")
    site.monitoring.catch_up(site.a, site.b)
    before = states(answers())
    send(site.a, "clear", "worn")
    worn = send(site.b, "worse", "worn")
    send(site.a, "thin", "worn")
    send(site.a, "critical", "renewed")
    overhaul(site.a, "renewed")
    send(site.b, "faulty", "renewed")
    renewed = send(site.b, "clear", "renewed")
    send(site.a, "clear", "scrapped")
    site.a.client.delete("/assets/scrapped").raise_for_status()
    site.monitoring.catch_up(site.a, site.b)

    found = answers()
    assert [title for title, result in found.items() if not result] == []
    added = {state: count - before.get(state, 0) for state, count in states(found).items()}
    assert {state: n for state, n in added.items() if n} == {"critical": 1, renewed["state"]: 1, "retired": 1}
    urgent = [(one["metric"]["asset_id"], float(one["value"][1])) for one in found["Most urgent assets"]]
    ours = [row for row in urgent if row[0] in ("worn", "renewed", "scrapped")]
    assert ours == [("worn", worn["rul"])]


def test_an_alert_outlasts_every_pod_and_comes_back_to_a_prometheus_with_no_data(site, send):
    monitoring = site.monitoring
    send(site.a, "critical", "last-words")
    for replica in (site.a, site.b):
        replica.process.kill()
    site.a = site.replica()
    monitoring.scrape(site.a)
    page(site, "last-words")

    site.a.process.kill()
    eventually(lambda: not monitoring.query("wearline_store_readable"), "the series to go")
    monitoring.catch_up()
    assert "last-words" in monitoring.firing(ASSET)
    site.a, site.b = site.replica(), site.replica()
    monitoring.scrape(site.a, site.b)
    monitoring.catch_up(site.a, site.b)
    assert (len(page(site, "last-words")), monitoring.paged(ASSET, "last-words", "resolved")) == (1, [])

    monitoring.prometheus.kill()
    monitoring.prometheus.wait()
    shutil.rmtree(monitoring.folder / "tsdb")
    monitoring.start_prometheus()
    monitoring.catch_up(site.a, site.b)
    assert "last-words" in monitoring.firing(ASSET)
    overhaul(site.b, "last-words")
    page(site, "last-words", "resolved")
    assert {rule["health"] for rule in monitoring.get("rules")["groups"][0]["rules"]} == {"ok"}
