"""The generated schema and the loader agree, on the real API server."""

import subprocess

import pytest
import yaml

from resettle.cli.commands.policies import convert
from resettle.errors import InputError
from resettle.policy.loading import policy_from_object
from resettle.policy.openapi import spec_schema
from tests.policy.texts import HEADER, MINIMAL, STORED, UPSTREAM, load, refusal
from tests.support import binaries
from tests.support.admin import ApiError
from tests.support.objects import item
from tests.support.processes import until

POLICIES = "/apis/resettle.dev/v1alpha1/deschedulerpolicies"


@pytest.fixture(scope="module")
def server(control_plane):
    control_plane.reset()
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec_schema()}}}
    spec = {
        "group": "resettle.dev",
        "scope": "Cluster",
        "names": {"kind": "DeschedulerPolicy", "plural": "deschedulerpolicies"},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    name = "deschedulerpolicies.resettle.dev"
    control_plane.create(item("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec))

    def served():
        try:
            return create(control_plane, MINIMAL)
        except ApiError:
            return None

    until(served, "the CRD to be served")
    return control_plane


@pytest.fixture(scope="module")
def apply(server, tmp_path_factory):
    command = [binaries.tool("kubectl"), f"--kubeconfig={server.kubeconfig()}", "apply", "--filename=-"]
    command += [f"--cache-dir={tmp_path_factory.mktemp('kubectl')}"]

    def applied(text, *flags):
        """Applies it twice, since only an update makes kubectl compute a patch. Gives the stored object."""
        for _ in range(2):
            done = subprocess.run([*command, *flags], input=text, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        [stored] = server.items(POLICIES)
        server.call("DELETE", f"{POLICIES}/{stored['metadata']['name']}")
        return stored

    return applied


def create(server, text):
    return server.call("POST", f"{POLICIES}?dryRun=All&fieldValidation=Strict", yaml.safe_load(text))


def test_every_field_means_the_same_once_stored(server):
    assert policy_from_object(create(server, STORED.read_text())) == load(STORED.read_text())


def test_the_server_s_defaults_are_the_models(server):
    text = HEADER + (
        "  strategies: {topologySpread: {}, nodeAffinity: {}, nodeTaints: {}, failedPods: {},\n"
        "    overloadedNodes: {low: {cpu: 20}, high: {cpu: 50.5}}}\n"
        "  protect: {}\n  limits: {}\n  backOff: {}\n  scheduler: {profiles: [{weights: {}, scoringStrategy: {}}]}\n"
    )
    stored = create(server, text)
    assert (stored["spec"]["dryRun"], stored["spec"]["protect"]["minPodAge"]) == (True, "5m")
    assert policy_from_object(stored) == load(text)


@pytest.mark.parametrize("path", [UPSTREAM, STORED])
def test_kubectl_applies_what_convert_prints(apply, path, capsys):
    convert(path)
    text = capsys.readouterr().out
    assert policy_from_object(apply(text)) == load(text)


@pytest.mark.parametrize("flags", [[], ["--server-side"]], ids=["client-side", "server-side"])
def test_a_blank_that_would_widen_the_scope_survives_kubectl_to_be_refused(apply, flags):
    blanks = "  scope:\n    namespaces: {include: }\n    pods: {matchLabels: {tier: }}\n  limits: {perRun: }\n"
    stored = apply(MINIMAL + blanks, *flags)
    with pytest.raises(InputError, match=r"(?s)include: has no value.*perRun: has no value"):
        policy_from_object(stored)
    with pytest.raises(InputError, match=r"matchLabels\.tier: has no value"):
        policy_from_object(apply(MINIMAL + "  scope: {pods: {matchLabels: {tier: }}}", *flags))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("schedule: 0 0 3 * * *", "spec.schedule"),
        ("timeZone: '+02:00'", "spec.timeZone"),
        ("waitTimeout: 5 min", "spec.waitTimeout"),
        ("limits: {maxUnreadyNodes: 200%}", "maxUnreadyNodes"),
        ("limits: {maxUnreadyNodes: -1}", "maxUnreadyNodes"),
        ("scope: {namespaces: {exclude: [kube-*]}}", "exclude[0]"),
        ("scope: {pods: {matchLabels: {a: b c}}}", "matchLabels.a"),
        ("scope: {pods: {matchExpressions: [{key: a, operator: NotIn}]}}", "take one or more values"),
        ("scope: {pods: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}}", "take none"),
        ("protect: {priorityThreshold: {}}", "either value or className"),
        ("protect: {localStorage: any}", "localStorage"),
        ("scheduler: {profiles: [{}, {}]}", "the same schedulerName"),
        ("scheduler: {profiles: [{scoringStrategy: {type: RequestedToCapacityRatio}}]}", "go together"),
        (
            "scheduler: {profiles: [{scoringStrategy: {type: RequestedToCapacityRatio, "
            "shape: [{utilization: 9, score: 1}, {utilization: 1, score: 1}]}}]}",
            "must rise",
        ),
        ("strategies: {podLifetime: {}}", "at least one of maxAge"),
        ("strategies: {podLifetime: {conditions: [{}]}}", "at least one of type"),
        ("strategies: {overloadedNodes: {low: {cpu: 60}, high: {cpu: 50.5}}}", "above high"),
        ("strategies: {overloadedNodes: {low: {cpu: 1}, high: {memory: 2}}}", "the same resources"),
        ("strategies: {overloadedNodes: {low: {cpu: 1}, high: {cpu: 2}, query: up}}", "go together"),
        ("strategies: {overloadedNodes: {low: {a/b: 1}, high: {a/b: 2}, source: MetricsServer}}", "measures only"),
        ("strategies: {overloadedNodes: {low: {cpu: 1}, high: {cpu: 2}, source: Prometheus, query: up}}", "alone"),
        (
            "strategies: {overloadedNodes: {low: &one {MetricResource: 1}, high: *one, source: Prometheus, query: up}}",
            "prometheus.url is not set",
        ),
    ],
)
def test_the_server_refuses_what_the_loader_refuses(server, spec, cause):
    text = f"{HEADER if spec.startswith('strategies') else MINIMAL}  {spec}\n"
    assert refusal(text).startswith("p.yaml:")
    with pytest.raises(ApiError) as raised:
        create(server, text)
    assert raised.value.status == 422
    assert cause in str(raised.value)
