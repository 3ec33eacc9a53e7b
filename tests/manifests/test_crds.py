"""What kubectl makes of the manifests and the CRDs, on the real API server."""

import json
import re
import shlex
import subprocess

import pytest

from resettle.policy.loading import load_policies, policy_from_object
from tests.operator.harness import MANIFESTS, POLICIES
from tests.support import binaries
from tests.support.processes import until

HEADER = "apiVersion: resettle.dev/v1alpha1\nkind: DeschedulerPolicy\nmetadata: {name: given}\nspec:\n"


@pytest.fixture(scope="module")
def kubectl(control_plane, tmp_path_factory):
    control_plane.reset()
    command = [binaries.tool("kubectl"), f"--kubeconfig={control_plane.kubeconfig()}"]
    command.append(f"--cache-dir={tmp_path_factory.mktemp('kubectl')}")

    def run(*arguments, text=None):
        return subprocess.run([*command, *map(str, arguments)], input=text, capture_output=True, text=True)

    applied = run("apply", "--kustomize", MANIFESTS)
    assert (applied.returncode, applied.stderr) == (0, "")
    assert run("wait", "crd", "--all", "--for=condition=Established").returncode == 0
    return run


def test_the_operator_s_pod_passes_the_restricted_level(kubectl, control_plane):
    labels = control_plane.call("GET", "/api/v1/namespaces/resettle")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"
    [pod] = until(lambda: control_plane.items("/api/v1/namespaces/resettle/pods"), "the pod to be admitted")
    assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


@pytest.mark.parametrize("flags", [[], ["--server-side"]], ids=["client-side", "server-side"])
def test_a_file_means_the_same_after_kubectl_apply(kubectl, control_plane, flags):
    text = HEADER + "  strategies:\n    nodeTaints:\n    topologySpread: {soft: true}\n  limits: {perRun: 3}\n"
    for _ in range(2):  # The second time it is a patch, in which null means to remove.
        applied = kubectl("apply", *flags, "--filename=-", text=text)
        assert applied.returncode == 0, applied.stderr
    stored = control_plane.call("GET", f"{POLICIES}/given")
    control_plane.call("DELETE", f"{POLICIES}/given")
    [from_file] = load_policies(text.encode(), "given.yaml")
    assert policy_from_object(stored).spec == from_file.spec
    assert list(from_file.spec.strategies.enabled()) == ["topologySpread", "nodeTaints"]
    assert stored["spec"]["dryRun"] is True


def test_the_changelog_finds_and_changes_a_stored_policy_that_allows_downtime(kubectl):
    changelog = (MANIFESTS.parent / "CHANGELOG.md").read_text()
    find, change = map(shlex.split, re.findall(r"^kubectl (.*allowDowntime.*)", changelog, re.MULTILINE))
    for name, more in (("nightly", "  allowDowntime: true\n"), ("new", "")):
        text = HEADER.replace("given", name) + "  strategies: {nodeTaints: {}}\n" + more
        assert kubectl("create", "--filename=-", text=text).returncode == 0

    assert kubectl(*find).stdout == "nightly"
    assert kubectl(*change).returncode == 0
    assert kubectl(*find).stdout == ""
    kubectl("delete", "deschedulerpolicies", "nightly", "new")


def test_the_ready_policies_mean_the_same_after_kubectl_apply(kubectl):
    folder = MANIFESTS.parent / "policies"
    applied = kubectl("apply", "--dry-run=server", "--output=json", "--filename", folder)
    assert applied.returncode == 0, applied.stderr
    given = [each for path in sorted(folder.glob("*.yaml")) for each in load_policies(path.read_bytes(), path.name)]
    assert [policy_from_object(each).spec for each in json.loads(applied.stdout)["items"]] == [p.spec for p in given]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("  strategies: {nodeTaint: {}}", 'unknown field "spec.strategies.nodeTaint"'),
        ("  strategies: {podLifetime: {}}", "set at least one of maxAge"),
        ("  strategies: {nodeTaints: {}}\n  protect: {minPodAge: 5 minutes}", "spec.protect.minPodAge"),
        ("  strategies: {nodeTaints: {}}\n  limits: {perRun: -1}", "spec.limits.perRun"),
        ("  strategies: {nodeTaints: {}}\n  scope: {namespaces: {include: []}}", "spec.scope.namespaces.include"),
    ],
)
def test_kubectl_apply_refuses_a_mistake(kubectl, spec, cause):
    applied = kubectl("apply", "--filename=-", text=HEADER + spec)
    assert applied.returncode == 1
    assert cause in applied.stderr


def test_kubectl_explain_describes_the_fields(kubectl):
    for field, text in {
        "deschedulerpolicy.spec.protect.minPodAge": "Pods younger than this stay.",
        "deschedulerrun.status.result": "How the run ended.",
    }.items():
        assert text in until(lambda field=field: kubectl("explain", field).stdout, "the schema to be published")
