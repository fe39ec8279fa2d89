"""The rules under promtool, on series that stand for hours to weeks. Times are minutes from the start."""

import json
import re

import pytest
import yaml

from tests.deploy.chart import MONITORED, RULES, render
from tests.deploy.programs import run
from tests.serving import ROOT

HOUR, DAY = 60, 24 * 60
ASSET = "WearlineAssetCritical"


def selector(name, **labels):
    return name + "{" + ",".join(f"{key}={json.dumps(value)}" for key, value in labels.items()) + "}"


def held(name, value, start, stop, pod="a", step=0, **labels):
    """A series that a pod exposes from `start` to `stop`, and that rises by `step` a minute."""
    values = "_ " * start + f"{value}+{step}x{stop - start} stale"
    return [{"series": selector(name, job="any", instance=pod, **labels), "values": values}]


def critical(at, until, pod="a", rul=30, **labels):
    return held(
        "wearline_asset_critical_rul", rul, at, until, pod, kind="critical", **{"asset_id": "E1"} | labels
    )


def store(readable, at, until, pod="a", **labels):
    return held("wearline_store_readable", readable, at, until, pod, **labels)


def value(expression, at, expected):
    samples = [] if expected is None else [{"labels": "{}", "value": expected}]
    return {"expr": expression, "eval_time": f"{at}m", "exp_samples": samples}


def firing(alert, counts, **labels):
    """How many of the alert are firing, by minute."""
    alerts = selector("ALERTS", alertname=alert, alertstate="firing", **labels)
    return [value(f"count({alerts})", at, count or None) for at, count in counts.items()]


def evaluations_firing(alert, until, expected):
    return [value(f'sum(count_over_time(ALERTS{{alertname="{alert}"}}[{until + 1}m]))', until, expected)]


def rul(by_minute):
    return [value("sum(wearline:critical_asset:rul)", at, expected) for at, expected in by_minute.items()]


@pytest.fixture
def prove(tool, tmp_path):
    def check(series, expressions=(), *, every=1, rules=None, alerts=()):
        (tmp_path / "rules.yaml").write_text(rules or RULES.read_text())
        test = {
            "interval": "1m",
            "input_series": series,
            "promql_expr_test": list(expressions),
            "alert_rule_test": list(alerts),
        }
        suite = {"rule_files": ["rules.yaml"], "evaluation_interval": f"{every}m", "tests": [test]}
        (tmp_path / "test.yaml").write_text(json.dumps(suite))
        assert "SUCCESS" in run(tool("promtool"), "test", "rules", tmp_path / "test.yaml")

    return check


def test_one_scraped_sample_fires_one_alert_with_the_id_the_rul_and_the_runbook(prove):
    odd = '{{ $value }} "a\\b"\n<i>'
    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    annotations = next(rule for rule in rules if rule.get("alert") == ASSET)["annotations"] | {
        "summary": f"Asset {odd} is critical, with a RUL of 31.4.",
        "runbook_url": "docs/alerts.md#wearlineassetcritical",
    }
    expected = {"exp_labels": {"asset_id": odd, "severity": "critical"}, "exp_annotations": annotations}
    prove(
        critical(5, 5, rul=31.4, asset_id=odd),
        alerts=[
            {"alertname": ASSET, "eval_time": "4m", "exp_alerts": []},
            {"alertname": ASSET, "eval_time": "5m", "exp_alerts": [expected]},
        ],
    )


def every_kind(at, until, pod="a"):
    series = held("wearline_unnamed_critical_rul", 9, at, until, pod, kind="unnamed") + critical(
        at, until, pod
    )
    for kind in ("refused", "silent"):
        series += held(
            f"wearline_asset_{kind}_timestamp_seconds", 1, at, until, pod, asset_id="E1", kind=kind
        )
    return series + store(1, at, until, pod)


@pytest.mark.parametrize("extra", [{}, {"ruler": "thanos"}], ids=["plain", "with a label on every rule"])
def test_alerts_hold_while_no_replica_can_read_the_store_and_end_when_one_says_so(prove, extra):
    """The service is gone for two hours, then back without its store for one, and then all is well."""
    series = every_kind(0, 10) + store(0, 130, 190, "b") + every_kind(191, 200, "c") + store(1, 201, 300, "d")
    rules = yaml.safe_load(RULES.read_text())
    for rule in (rule for group in rules["groups"] for rule in group["rules"]):
        rule["labels"] = rule.get("labels", {}) | extra
    alerts = (ASSET, "WearlineUnnamedAssetCritical", "WearlineAssetRefused", "WearlineAssetSilent")
    checks = [check for alert in alerts for check in evaluations_firing(alert, 400, 201)]
    prove(series, checks + rul({100: 30, 201: None}), rules=json.dumps(rules))


def test_replicas_share_one_alert_and_one_without_the_store_holds_none(prove):
    series = (
        critical(1, 9, "a", rul=20) + critical(1, 9, "b", rul=20) + store(1, 0, 30) + store(0, 0, 30, "c")
    )
    prove(series, rul({9: 20, 10: None}) + evaluations_firing(ASSET, 30, 9))


def test_one_id_in_two_fleets_is_two_assets(prove):
    series = critical(1, 4, fleet="pumps") + critical(1, 4, fleet="fans") + store(1, 0, 9, fleet="fans")
    prove(series, firing(ASSET, {4: 2, 5: 1}) + firing(ASSET, {5: 1}, fleet="pumps"))


def test_the_charts_rules_see_only_their_release(prove, tool):
    rules = render(tool("helm"), **MONITORED)["PrometheusRule/wearline"]["spec"]
    ours = {"namespace": "plant", "fleet": "wearline"}
    series = critical(1, 9, **ours) + critical(1, 9, namespace="staging", fleet="wearline")
    series += held("wearline_model_info", 1, 0, 9, namespace="staging", fleet="wearline")
    checks = firing(ASSET, {9: 1}) + firing(ASSET, {9: 1}, **ours) + firing("WearlineDown", {9: 1}, **ours)
    prove(series, checks, rules=json.dumps(rules))


def test_a_store_that_takes_no_writes_alerts_and_so_do_too_many_alerts(prove):
    series = held("wearline_store_writable", 1, 0, 20) + held("wearline_store_writable", 0, 5, 10, "b")
    series += held("wearline_alerts_truncated", 1, 3, 4) + held("wearline_alerts_truncated", 0, 0, 20, "b")
    prove(
        series,
        firing("WearlineStoreDown", {5: 0, 6: 1, 11: 0}) + firing("WearlineTooManyAlerts", {2: 0, 3: 1}),
    )


def test_down_means_no_replica_at_all(prove):
    series = held("wearline_model_info", 1, 10, 20, "a") + held("wearline_model_info", 1, 10, 30, "b")
    prove(series, firing("WearlineDown", {5: 1, 10: 0, 30: 0, 33: 0, 35: 1}))


def test_one_fleet_can_be_down_beside_another(prove):
    series = held("wearline_model_info", 1, 0, 5, fleet="fans") + held(
        "wearline_model_info", 1, 0, 20, fleet="pumps"
    )
    prove(series, firing("WearlineDown", {20: 1}) + firing("WearlineDown", {20: 1}, fleet="fans"))


def test_a_replica_that_cannot_be_scraped_alerts_and_another_target_does_not(prove):
    series = held("wearline_model_info", 1, 0, 5) + held("up", 0, 6, 30) + held("up", 0, 0, 30, "other")
    prove(series, firing("WearlineReplicaUnscraped", {12: 0, 20: 1}))


@pytest.mark.parametrize(
    ("alert", "status", "tolerable", "too_many"),
    [
        ("WearlineErrors", "500", 5, 20),
        ("WearlineShedding", "503", 5, 20),
        ("WearlineRequestsRejected", "401", 200, 500),
    ],
)
def test_failed_scoring_requests_alert_by_their_share(prove, alert, status, tolerable, too_many):
    def requests(fleet, failing, route):
        series = held(
            "wearline_requests_total", 0, 0, 20, step=1000, route="/predict", status="200", fleet=fleet
        )
        return series + held(
            "wearline_requests_total", 0, 0, 20, step=failing, route=route, status=status, fleet=fleet
        )

    series = requests("well", tolerable, "/predict") + requests("probed", too_many, "/readyz")
    series += requests("ill", too_many, "/v2/models/{name}/infer")
    prove(series, firing(alert, {1: 0, 20: 1}) + firing(alert, {20: 1}, fleet="ill"))


def test_slow_predictions_alert(prove):
    def buckets(fleet, quick):
        name, labels = "wearline_request_duration_seconds_bucket", {"route": "/predict", "status": "200"}
        steps = {"0.1": quick, "0.5": quick, "1.0": 1000, "+Inf": 1000}
        return [
            held(name, 0, 0, 20, step=step, le=le, fleet=fleet, **labels)[0] for le, step in steps.items()
        ]

    checks = firing("WearlineSlow", {5: 0, 20: 1}) + firing("WearlineSlow", {20: 1}, fleet="ill")
    prove(buckets("well", 995) + buckets("ill", 950), checks)


def test_many_refused_windows_alert(prove):
    def windows(fleet, scored, refused):
        series = held("wearline_predictions_total", 0, 0, 20, step=scored, fleet=fleet)
        return series + held("wearline_refusals_total", 0, 0, 20, step=refused, fleet=fleet)

    series = windows("well", 100, 2) + windows("quiet", 0, 0.1) + windows("ill", 0, 2)
    prove(
        series,
        firing("WearlineWindowsRefused", {20: 1}) + firing("WearlineWindowsRefused", {20: 1}, fleet="ill"),
    )


def test_sensor_faults_alert_when_they_rise_and_not_when_they_are_usual(prove):
    def windows(fleet, start, usual, lately):
        series = held("wearline_predictions_total", 0, start, 6 * HOUR, step=100, fleet=fleet)
        faults = held("wearline_faulty_windows_total", 0, start, 5 * HOUR, step=usual, fleet=fleet)
        reached = usual * (5 * HOUR - start) + lately
        faults[0]["values"] = faults[0]["values"].replace("stale", f"{reached}+{lately}x{HOUR}")
        return series + faults

    alert = "WearlineSensorFaultsRising"
    series = windows("usual", 0, 20, 22) + windows("rising", 0, 1, 20) + windows("new", 5 * HOUR, 0, 20)
    checks = firing(alert, {5 * HOUR: 0, 6 * HOUR: 2}) + firing(alert, {6 * HOUR: 0}, fleet="usual")
    prove(series, checks, every=10)


def test_every_alert_links_to_its_own_runbook_entry():
    groups = yaml.safe_load(RULES.read_text())["groups"]
    links = {r["alert"]: r["annotations"]["runbook_url"] for g in groups for r in g["rules"] if "alert" in r}
    entries = re.findall(r"^### (Wearline\w+)$", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE)
    assert links == {entry: f"docs/alerts.md#{entry.lower()}" for entry in entries}
