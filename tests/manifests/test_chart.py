"""The chart, and the files that are generated from it and from the models."""

import json
from importlib.metadata import version

import pytest
import yaml

from manifests import generate
from resettle.model.kinds import KINDS, POD_AUTOSCALER
from tests.manifests.charts import CHART, helm, rendered
from tests.operator.harness import shipped
from tests.support import binaries
from tests.support.objects import item
from tests.support.processes import until

EVERYTHING = (
    "serviceMonitor.enabled=true,serviceMonitor.labels.release=prom,alerts.enabled=true,alerts.labels.release=prom,"
    "dashboard.enabled=true,replicas=2,priorityClassName=system-cluster-critical,podAnnotations.team=platform,"
    "tolerations[0].operator=Exists,imagePullSecrets[0].name=pull,image.repository=registry.example/resettle"
)
FEATURES = "steer.enabled=true,drainGuard.enabled=true,extraEnv[0].name=TZ"


def rights(objects):
    rules = [rule for each in objects for rule in each.get("rules", [])]
    return {(g, r, v) for rule in rules for g in rule["apiGroups"] for r in rule["resources"] for v in rule["verbs"]}


def test_the_crds_are_what_the_models_give():
    for path, content in (generate.definitions() | generate.presets()).items():
        assert path.read_text(encoding="utf-8") == content, "Run `make manifests`."


def test_the_kustomize_base_is_what_the_chart_gives():
    for path, content in generate.base(binaries.tool("helm")).items():
        assert list(yaml.safe_load_all(path.read_text())) == list(yaml.safe_load_all(content)), "Run `make manifests`."


def test_the_chart_has_the_package_s_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] == version("resettle")


@pytest.mark.parametrize("flags", [[], ["--set", EVERYTHING, "--set", FEATURES]], ids=["defaults", "everything"])
def test_the_chart_passes_lint(flags):
    done = helm("lint", "--strict", CHART, *flags)
    assert done.returncode == 0, done.stdout


def test_the_operator_reads_what_plans_need_and_writes_only_this():
    granted = rights(shipped())
    by_default = [kind for kind in KINDS.values() if kind.name not in ("DaemonSet", POD_AUTOSCALER)]
    own = {("resettle.dev", each) for each in ("deschedulerpolicies", "deschedulerruns", "podmoves")} | {("", "events")}
    assert {right[:2] for right in granted if right[2] == "list"} == {(k.group, k.plural) for k in by_default} | own
    assert {right[1:] for right in granted if right[2] not in ("get", "list", "watch")} == {
        ("pods/eviction", "create"),
        ("events", "create"),
        ("events", "patch"),
        ("deschedulerpolicies/status", "update"),
        ("deschedulerruns", "create"),
        ("deschedulerruns", "delete"),
        ("podmoves", "create"),
        ("podmoves", "patch"),
        ("podmoves", "delete"),
        ("leases", "create"),
        ("leases", "update"),
        ("configmaps", "update"),
    }
    assert not [right for right in granted if "*" in right or "secrets" in right]


def test_report_only_lacks_eviction_and_nothing_else():
    assert rights(shipped()) ^ rights(rendered("--set=reportOnly=true")) == {("", "pods/eviction", "create")}


@pytest.mark.parametrize("flag", ["--set=reportonly=true", "--set-string=reportOnly=yes"])
def test_a_misspelt_report_only_does_not_install_the_right_to_evict(flag):
    done = helm("template", "resettle", CHART, flag)
    assert done.returncode and "reportonly" in done.stderr.lower()


def test_the_options_carry_the_alerts_and_the_dashboard_unchanged():
    objects = {each["kind"]: each for each in rendered("--set", EVERYTHING)}
    assert objects["PrometheusRule"]["spec"] == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    dashboard = json.loads(objects["ConfigMap"]["data"]["resettle.json"])
    assert dashboard == json.loads((CHART / "files/dashboard.json").read_text())
    monitor, service = objects["ServiceMonitor"], objects["Service"]
    assert monitor["metadata"]["labels"]["release"] == "prom"
    assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert [each["port"] for each in monitor["spec"]["endpoints"]] == [
        each["name"] for each in service["spec"]["ports"]
    ]


def stand_in(kind):
    """A CRD of the Prometheus Operator's, which takes any spec."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
    }
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    return item("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{kind.lower()}s.{spec['group']}", spec=spec)


def test_helm_installs_upgrades_and_uninstalls_on_the_real_server(plane):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        plane.create(stand_in(kind))
    namespace = item("v1", "Namespace", "tools")
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    plane.create(namespace)
    cluster = [f"--kubeconfig={plane.kubeconfig()}", "--namespace=tools"]

    def succeeds(*arguments):
        done = helm(*arguments, *cluster)
        assert done.returncode == 0, done.stderr

    succeeds("install", "resettle", CHART, "--set=reportOnly=true")
    succeeds("upgrade", "resettle", CHART, "--set", EVERYTHING.replace("system-cluster-critical", ""))
    until(lambda: len(plane.items("/api/v1/namespaces/tools/pods")) >= 2, "the pods to be admitted")
    assert len(plane.items("/apis/monitoring.coreos.com/v1/prometheusrules")) == 1
    assert "cannot be imported" in helm("install", "second", CHART, *cluster).stderr

    plane.create(item("resettle.dev/v1alpha1", "DeschedulerPolicy", "kept", spec={"strategies": {"nodeTaints": {}}}))
    succeeds("uninstall", "resettle")
    assert plane.items("/apis/apps/v1/deployments") == []
    assert len(plane.items("/apis/resettle.dev/v1alpha1/deschedulerpolicies")) == 1
