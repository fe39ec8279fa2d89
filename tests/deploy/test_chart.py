"""The rendered chart: its schemas, its switches, and its settings and commands against the real service."""

import base64
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.deploy.chart import CHART, MONITORED, RULES, render
from tests.deploy.programs import run
from tests.serving import running
from wearline.http.settings import Settings

POSTGRES = {"store": {"postgres": {"existingSecret": "database", "port": 6432}}}
EVERYTHING = POSTGRES | {
    "serviceMonitor": {"enabled": True, "labels": {"release": "stack"}},
    "prometheusRule": {"enabled": True, "labels": {"release": "stack"}},
    "ingress": {"enabled": True, "host": "wearline.example", "tlsSecret": "tls", "className": "traefik"},
    "networkPolicy": {"from": [{"namespaceSelector": {}}], "egress": [{"ports": [{"port": 53}]}]},
    "model": {"volume": {"persistentVolumeClaim": {"claimName": "models"}}},
    "imagePullSecrets": [{"name": "registry"}],
    "nodeSelector": {"pool": "cpu"},
    "podLabels": {"team": "reliability"},
    "podAnnotations": {"note": "a: b"},
    "extraEnv": [{"name": "WEARLINE_MAX_WAITING", "value": "64"}],
}


@pytest.fixture(scope="module")
def helm(tool):
    return tool("helm")


def pod(resources):
    return resources["Deployment/wearline"]["spec"]["template"]["spec"]


def variables(resources, spec):
    """A pod's environment, as the kubelet would fill it in."""

    def value(variable):
        if "value" in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        return base64.b64decode(resources[f"Secret/{source['name']}"]["data"][source["key"]]).decode()

    return {variable["name"]: value(variable) for variable in spec["containers"][0]["env"]}


def settings(resources):
    """The server's, for `running`, on a free port."""
    found = variables(resources, pod(resources))
    return {name.removeprefix("WEARLINE_").lower(): value for name, value in found.items()} | {
        "port": 0,
        "store": "memory",
    }


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["default", "everything"])
def test_it_lints_and_meets_the_kubernetes_schemas(helm, tmp_path, values):
    (tmp_path / "values.json").write_text(json.dumps(values))
    run(helm, "lint", "--strict", CHART, "-f", tmp_path / "values.json")
    built_in = [item for item in render(helm, **values).values() if "coreos" not in item["apiVersion"]]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(built_in))
    report = run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", tmp_path / "all.yaml")
    assert report.count("passed for resource") == len(built_in)


def test_the_values_alone_decide_on_the_operators_resources(helm):
    theirs = {"ServiceMonitor/wearline", "PrometheusRule/wearline"}
    assert not theirs & set(render(helm, "--api-versions=monitoring.coreos.com/v1"))
    resources = render(helm, **EVERYTHING)
    assert [resources[name]["metadata"]["labels"]["release"] for name in theirs] == ["stack", "stack"]


def test_rules_are_left_whole_when_something_else_scrapes(helm):
    resources = render(helm, prometheusRule={"enabled": True})
    assert resources["PrometheusRule/wearline"]["spec"] == yaml.safe_load(RULES.read_text())


@pytest.mark.parametrize("name", ["rules.yaml", "dashboard.json"])
def test_every_selector_has_the_matcher_that_the_chart_narrows(name):
    text = (CHART / "files" / name).read_text().replace('\\"', '"')
    selectors = re.findall(
        r'\b(?:wearline[_:]|process_)[\w:]+(?:\{fleet=~"\.\*")?', re.sub("record: .*", "", text)
    )
    assert selectors
    assert [selector for selector in selectors if "fleet" not in selector] == []


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("replicas=3", "replicas"),
        ("criticalThreshold=1.5", "criticalThreshold"),
        ("criticalThreshold=0", "criticalThreshold"),
        ("ingress.enabled=true", "Set ingress.host"),
        ("model.configMap=a,model.volume.nfs.path=/b", "not both"),
        ("replicaCount=2", "SQLite allows one replica"),
        ("autoscaling.enabled=true", "SQLite allows one replica"),
        ("prometheusRule.runbookUrl=https://wiki.example/a#b", "runbookUrl"),
    ],
)
def test_a_mistaken_value_is_refused_by_name(helm, value, complaint):
    done = subprocess.run([helm, "template", CHART, "--set", value], capture_output=True, text=True)
    assert done.returncode
    assert complaint in done.stderr


def test_an_existing_secret_makes_rendering_repeatable(helm):
    values = MONITORED | {"auth": {"existingSecret": "mine"}}
    resources = render(helm, **values)
    assert resources == render(helm, **values)
    assert "Secret/wearline" not in resources
    endpoint = resources["ServiceMonitor/wearline"]["spec"]["endpoints"][0]
    assert endpoint["authorization"]["credentials"] == {"name": "mine", "key": "metrics-key"}
    sources = [
        v["valueFrom"]["secretKeyRef"] for v in pod(resources)["containers"][0]["env"] if "valueFrom" in v
    ]
    assert {source["name"] for source in sources} == {"mine"}


def test_a_stopping_pod_has_time_for_its_delay_and_its_requests(helm):
    resources = render(helm, shutdown={"preStopSeconds": 7})
    assert pod(resources)["containers"][0]["lifecycle"]["preStop"]["exec"]["command"] == ["sleep", "7"]
    assert pod(resources)["terminationGracePeriodSeconds"] == 37


def test_by_default_one_replica_keeps_the_store_on_a_claim_that_it_can_write(helm):
    resources = render(helm)
    deployment, spec = resources["Deployment/wearline"]["spec"], pod(resources)
    assert (deployment["replicas"], deployment["strategy"]) == (1, {"type": "Recreate"})
    (mount,), (volume,) = spec["containers"][0]["volumeMounts"], spec["volumes"]
    assert variables(resources, spec)["WEARLINE_STORE"].startswith(f"{mount['mountPath']}/")
    assert f"PersistentVolumeClaim/{volume['persistentVolumeClaim']['claimName']}" in resources
    assert spec["securityContext"]["fsGroup"] == spec["securityContext"]["runAsGroup"]
    assert "egress" not in resources["NetworkPolicy/wearline"]["spec"]


def test_with_postgres_it_rolls_autoscales_and_may_reach_the_database(helm):
    resources = render(helm, **POSTGRES)
    deployment = resources["Deployment/wearline"]["spec"]
    assert ("replicas" in deployment, deployment["strategy"]["rollingUpdate"]["maxUnavailable"]) == (False, 0)
    kinds = {name.partition("/")[0] for name in resources}
    assert kinds & {"HorizontalPodAutoscaler", "PersistentVolumeClaim"} == {"HorizontalPodAutoscaler"}
    (store,) = (v for v in pod(resources)["containers"][0]["env"] if v["name"] == "WEARLINE_STORE")
    assert store["valueFrom"]["secretKeyRef"] == {"name": "database", "key": "url"}
    egress = resources["NetworkPolicy/wearline"]["spec"]["egress"]
    assert {(53, "UDP"), (6432, "TCP")} < {
        (p["port"], p["protocol"]) for rule in egress for p in rule["ports"]
    }
    assert (
        render(helm, autoscaling={"enabled": False}, **POSTGRES)["Deployment/wearline"]["spec"]["replicas"]
        == 2
    )


def test_openshift_assigns_the_ids(helm):
    resources = render(helm, "--api-versions=security.openshift.io/v1")
    for spec in (pod(resources), resources["Pod/wearline-test"]["spec"]):
        assert set(spec["securityContext"]) == {"runAsNonRoot", "seccompProfile"}


def test_the_service_is_scraped_though_argo_cd_overwrites_its_instance_label(helm):
    resources = render(helm, **MONITORED)
    labels = resources["Service/wearline-metrics"]["metadata"]["labels"] | {
        "app.kubernetes.io/instance": "app"
    }
    assert resources["ServiceMonitor/wearline"]["spec"]["selector"]["matchLabels"].items() <= labels.items()


@pytest.mark.parametrize("enabled", ["true", "false"])
def test_it_works_as_a_subchart(helm, tmp_path, enabled):
    shutil.copytree(CHART, tmp_path / "charts/wearline")
    needs = [{"name": "wearline", "version": "*", "condition": "wearline.enabled"}]
    parent = {"apiVersion": "v2", "name": "plant", "version": "1.0.0", "dependencies": needs}
    (tmp_path / "Chart.yaml").write_text(json.dumps(parent))
    text = run(helm, "template", "plant", tmp_path, f"--set=wearline.enabled={enabled},global.region=north")
    assert ("name: plant-wearline" in text) == (enabled == "true")


def test_a_narrowed_network_policy_still_lets_the_helm_test_in(helm):
    resources = render(helm, **EVERYTHING)
    theirs, ours = resources["NetworkPolicy/wearline"]["spec"]["ingress"][0]["from"]
    assert theirs == {"namespaceSelector": {}}
    labels = resources["Pod/wearline-test"]["metadata"]["labels"]
    assert ours["podSelector"]["matchLabels"].items() <= labels.items()
    assert not resources["Service/wearline"]["spec"]["selector"].items() <= labels.items()


def test_an_injected_service_link_breaks_no_setting(helm, monkeypatch):
    assert pod(render(helm))["enableServiceLinks"] is False
    monkeypatch.setenv("WEARLINE_PORT", "tcp://10.0.0.7:80")
    assert Settings().port == 8000


def test_the_models_own_threshold_holds_unless_one_is_set(helm):
    assert "critical_threshold" not in settings(render(helm))


def test_the_service_starts_with_the_charts_settings_and_passes_its_probes_and_test(helm):
    resources = render(helm, "--set=criticalThreshold=0.25", maxAssets=2_000_000, **MONITORED)
    given, container = settings(resources), pod(resources)["containers"][0]
    assert set(given) - set(Settings.model_fields) == {"critical_threshold"}
    with running(**given) as server:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert server.client.get(
                container[probe]["httpGet"]["path"], headers={"authorization": ""}
            ).is_success

        source = resources["ServiceMonitor/wearline"]["spec"]["endpoints"][0]["authorization"]["credentials"]
        key = base64.b64decode(resources[f"Secret/{source['name']}"]["data"][source["key"]]).decode()
        scraper = {"authorization": f"Bearer {key}"}
        assert server.client.get("/metrics", headers=scraper).is_success
        assert server.client.post("/predict", headers=scraper).status_code == 401

        test = resources["Pod/wearline-test"]["spec"]
        command = [sys.executable, *test["containers"][0]["command"][1:]]
        environment = variables(resources, test) | {"URL": server.url}
        assert "critical" in run(*command, env=environment)
        assert subprocess.run(command, env=environment | {"KEYS": "wrong"}, capture_output=True).returncode
        assert server.metric("wearline_assets") == 0


def test_without_keys_the_service_is_told_that_it_may_listen(helm):
    resources = render(helm, auth={"enabled": False}, **MONITORED)
    assert settings(resources)["allow_anonymous"] == "true"
    assert "secretKeyRef" not in json.dumps(resources)
    assert "authorization" not in resources["ServiceMonitor/wearline"]["spec"]["endpoints"][0]


@pytest.mark.parametrize(
    ("model", "volume"),
    [
        ({"configMap": "pumps"}, {"configMap": {"name": "pumps"}}),
        (
            {"volume": {"persistentVolumeClaim": {"claimName": "m"}}},
            {"persistentVolumeClaim": {"claimName": "m"}},
        ),
    ],
)
def test_a_model_is_read_from_where_it_is_mounted(helm, model, volume):
    resources = render(helm, model=model | {"file": "pumps.onnx"})
    _, mount = pod(resources)["containers"][0]["volumeMounts"]
    assert pod(resources)["volumes"][1:] == [{"name": mount["name"], **volume}]
    assert settings(resources)["model"] == f"{mount['mountPath']}/pumps.onnx"
