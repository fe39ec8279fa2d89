"""The chart on a real API server, in namespaces that enforce the `restricted` Pod Security level."""

import base64
import json
import re

import pytest

from tests.deploy.chart import CHART
from tests.deploy.cluster import control_plane
from tests.deploy.programs import eventually, run
from tests.serving import running


@pytest.fixture(scope="module")
def cluster(tool, tmp_path_factory):
    with control_plane(tool, tmp_path_factory.mktemp("cluster")) as started:
        yield started


def install(cluster, namespace, *arguments):
    cluster.kubectl("create", "namespace", namespace)
    cluster.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    return cluster.helm("install", "wearline", CHART, "-n", namespace, *arguments)


def pods(cluster, namespace, count):
    def made():
        found = cluster.get(namespace, "pods")["items"]
        return found if len(found) == count else None

    return eventually(made, f"{count} pods in {namespace}")


def test_install_upgrade_and_roll_back_keep_the_keys_and_an_uninstall_keeps_the_store(cluster):
    def state():
        container = cluster.get("life", "deployment/wearline")["spec"]["template"]["spec"]["containers"][0]
        return container["image"], cluster.get("life", "secret/wearline")["data"]

    install(cluster, "life")
    image, keys = state()
    assert len(set(keys.values())) == 2
    pods(cluster, "life", 1)

    changes = "image.tag=next,ingress.enabled=true,ingress.host=wearline.example,model.configMap=pumps"
    changes += ",store.postgres.existingSecret=database"
    cluster.helm("upgrade", "wearline", CHART, "-n", "life", "--set", changes)
    assert state() == ("wearline:next", keys)
    # The autoscaler's minimum, with no metrics server.
    eventually(lambda: cluster.get("life", "deployment/wearline")["spec"]["replicas"] == 2, "two replicas")
    assert len(cluster.get("life", "ingresses")["items"]) == 1
    pods(cluster, "life", 3)  # the new pod comes before an old one goes

    cluster.helm("rollback", "wearline", "-n", "life")
    assert state() == (image, keys)
    assert cluster.get("life", "ingresses")["items"] == []

    cluster.helm("uninstall", "wearline", "-n", "life")
    assert cluster.get("life", "deployments,services,secrets,hpa,pdb,networkpolicies")["items"] == []
    claim = cluster.get("life", "pvc/wearline")["metadata"]
    cluster.helm("install", "wearline", CHART, "-n", "life")
    assert ("deletionTimestamp" in claim, cluster.get("life", "pvc/wearline")["metadata"]["uid"]) == (
        False,
        claim["uid"],
    )


def test_the_restricted_level_admits_the_server_and_the_helm_test_but_not_root(cluster):
    install(cluster, "admission", "--set=autoscaling.enabled=false,replicaCount=1")
    pods(cluster, "admission", 1)
    hook = cluster.helm("get", "hooks", "wearline", "-n", "admission")
    assert "pod/wearline-test created" in cluster.kubectl("create", "--dry-run=server", "-f-", input=hook)
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        as_root = hook.replace('"runAsUser":10001', '"runAsUser":0')
        cluster.kubectl("create", "--dry-run=server", "-f-", input=as_root)


def test_a_stopping_pod_leaves_the_callers_service_and_stays_in_the_scraped_one(cluster):
    def addresses(service):
        subsets = cluster.get("stop", f"endpoints/{service}").get("subsets", [])
        return [one["ip"] for subset in subsets for one in subset.get("addresses", [])]

    install(cluster, "stop", "--set=autoscaling.enabled=false,replicaCount=1")
    name = pods(cluster, "stop", 1)[0]["metadata"]["name"]
    # What a scheduler and a kubelet would report. Nothing connects to the address.
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": "node"}}
    cluster.kubectl("-n", "stop", "create", "-f-", input=json.dumps(binding))
    ready = [{"type": "Ready", "status": "True"}]
    status = json.dumps({"status": {"phase": "Running", "podIP": "192.0.2.1", "conditions": ready}})
    cluster.kubectl("-n", "stop", "patch", "pod", name, "--subresource=status", "-p", status)
    eventually(lambda: addresses("wearline") and addresses("wearline-metrics"), "endpoints")

    cluster.kubectl("-n", "stop", "delete", "pod", name, "--wait=false")
    eventually(lambda: not addresses("wearline"), "the pod to leave the Service")
    assert addresses("wearline-metrics") == ["192.0.2.1"]


def test_the_operators_resources_need_its_crds_and_select_the_metrics_service(cluster):
    switches = "--set=serviceMonitor.enabled=true,prometheusRule.enabled=true"
    install(cluster, "operator")
    upgrade = ("upgrade", "wearline", CHART, "-n", "operator", switches)
    assert "no matches for kind" in cluster.attempt("helm", *upgrade).stderr

    for kind in ("ServiceMonitor", "PrometheusRule"):
        cluster.kubectl("create", "-f-", input=json.dumps(schemaless_definition(kind)))
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    cluster.helm(*upgrade)
    assert cluster.get("operator", "prometheusrule/wearline")["spec"]["groups"]
    labels = cluster.get("operator", "servicemonitor/wearline")["spec"]["selector"]["matchLabels"]
    selected = cluster.get("operator", "services", "-l", ",".join(f"{k}={v}" for k, v in labels.items()))
    assert [service["metadata"]["name"] for service in selected["items"]] == ["wearline-metrics"]


def schemaless_definition(kind):
    """Stands in for one of the operator's CRDs, by name only."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.monitoring.coreos.com"},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def test_the_commands_in_the_notes_get_predictions(cluster, tool):
    tool("curl")
    notes = install(cluster, "notes")
    key = base64.b64decode(cluster.get("notes", "secret/wearline")["data"]["api-key"]).decode()
    script = "\n".join(re.findall(r"^ +(?:KEY=|curl ).*", notes, re.MULTILINE))
    with running(api_key=key) as server:  # in the place of the forwarded port
        script = script.replace("http://127.0.0.1:8000", server.url)
        reply = run("bash", "-euo", "pipefail", "-c", script, env=cluster.environment)
        assert {"healthy", "critical"} <= {item["state"] for item in json.loads(reply)["items"]}
        assert server.metric("wearline_assets") == 0
