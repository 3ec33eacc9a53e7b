"""The chart's value `policies`."""

import json
import re

import pytest
import yaml

from resettle.policy.loading import load_policies
from tests.manifests.charts import CHART, helm, release, rendered, values_file
from tests.operator.harness import MANIFESTS, POLICIES
from tests.support.objects import item

PRESETS = sorted((MANIFESTS.parent / "policies").glob("*.yaml"))
TAINTS = {"strategies": {"nodeTaints": {}}}


def policies(folder, entries):
    objects = rendered(values_file(folder, {"policies": entries}))
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == "DeschedulerPolicy"}


def spec_of(content):
    [policy] = load_policies(content, "policy")
    return policy.spec


def test_every_preset_installs_as_its_file_reads_and_is_a_dry_run(tmp_path):
    found = policies(tmp_path, {path.stem: {"preset": path.stem} for path in PRESETS})
    assert len(found) == 7
    for path in PRESETS:
        spec = spec_of(json.dumps(found[path.stem]).encode())
        assert (spec, spec.dry_run) == (spec_of(path.read_bytes()), True)


def test_an_entry_changes_its_preset(tmp_path):
    entry = {
        "preset": "first-report",
        "spec": {"dryRun": False, "limits": {"perRun": 3}},
        "without": ["strategies.nodeTaints"],
        "labels": {"team": "platform"},
    }
    found = policies(
        tmp_path, {"changed": entry, "plain": {"preset": "first-report"}, "off": entry | {"enabled": False}}
    )
    assert set(found) == {"changed", "plain"}
    changed, plain = found["changed"]["spec"], found["plain"]["spec"]
    assert (changed["dryRun"], changed["limits"]["perRun"]) == (False, 3)
    assert set(plain["strategies"]) - set(changed["strategies"]) == {"nodeTaints"}
    assert found["changed"]["metadata"]["labels"]["team"] == "platform"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"preset": "first-reprot"}, 'there is no preset "first-reprot". The presets are back-to-spot, '),
        ({"labels": {"a": "b"}}, "policies.mine needs a preset, a spec or both"),
        ({"spec": TAINTS | {"limits": {"perrun": 1}}}, "policies.mine.spec.limits.perrun is not a field"),
        ({"spec": {"strategies": {"nodeTaints": None}}}, "policies.mine.spec.strategies.nodeTaints has no value"),
        ({"spec": TAINTS, "without": ["limits.perRun"]}, "the spec has no limits.perRun"),
        ({"preset": "consolidate", "spec": {"dryRun": False}}, "Set surge.enabled=true"),
        ({"preset": "first-report", "dryRun": False}, "dryRun"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_installed(tmp_path, entry, words):
    done = helm("template", "resettle", CHART, values_file(tmp_path, {"policies": {"mine": entry}}))
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr


def test_argo_cd_prunes_nothing_that_helm_keeps(tmp_path):
    sync, compare = "argocd.argoproj.io/sync-options", "argocd.argoproj.io/compare-options"
    keep = {"helm.sh/resource-policy": "keep"}
    entries = {
        "plain": {"spec": TAINTS},
        "kept": {"spec": TAINTS, "annotations": keep},
        "own-options": {"spec": TAINTS, "annotations": keep | {sync: "Replace=true"}},
    }
    objects = rendered(values_file(tmp_path, {"policies": entries}))
    annotations = {each["metadata"]["name"]: each["metadata"].get("annotations", {}) for each in objects}
    assert {name: (each[sync], each.get(compare)) for name, each in annotations.items() if sync in each} == {
        "plain": ("SkipDryRunOnMissingResource=true", None),
        "kept": ("SkipDryRunOnMissingResource=true,Prune=false", "IgnoreExtraneous"),
        "own-options": ("Replace=true,Prune=false", "IgnoreExtraneous"),
        "deschedulerpolicies.resettle.dev": ("Prune=false", "IgnoreExtraneous"),
        "deschedulerruns.resettle.dev": ("Prune=false", "IgnoreExtraneous"),
        "podmoves.resettle.dev": ("Prune=false", "IgnoreExtraneous"),
    }
    assert all("Prune=false" in each[sync] for each in annotations.values() if keep.items() <= each.items())


def installed(plane):
    return {each["metadata"]["name"]: each for each in plane.items(POLICIES)}


def test_one_install_brings_the_crds_and_the_policies_and_upgrades_keep_them(plane, tmp_path):
    def given(**entries):
        return values_file(tmp_path, {"policies": entries})

    nightly = {"preset": "zone-came-back"}
    kept = {"spec": TAINTS, "annotations": {"helm.sh/resource-policy": "keep"}}
    release(plane, "install", CHART, "--create-namespace", given(nightly=nightly, kept=kept, dropped={"spec": TAINTS}))
    plane.create(item("resettle.dev/v1alpha1", "DeschedulerPolicy", "foreign", spec=TAINTS))
    first = installed(plane)
    assert set(first) == {"nightly", "kept", "dropped", "foreign"}

    release(plane, "upgrade", CHART, given(nightly=nightly, kept=kept))
    release(plane, "upgrade", CHART, given(nightly=nightly | {"spec": {"dryRun": False}}, kept=kept))
    later = installed(plane)
    assert set(later) == {"nightly", "kept", "foreign"}
    assert all(each["metadata"]["uid"] == first[name]["metadata"]["uid"] for name, each in later.items())
    assert (first["nightly"]["spec"]["dryRun"], later["nightly"]["spec"]["dryRun"]) == (True, False)

    release(plane, "uninstall")
    assert set(installed(plane)) == {"kept", "foreign"}


def test_an_uninstall_straight_after_the_install_leaves_no_policy(plane, tmp_path):
    values = values_file(tmp_path, {"policies": {"nightly": {"spec": TAINTS | {"dryRun": False}}}})
    cluster = [f"--kubeconfig={plane.kubeconfig()}", "--namespace=resettle", "--create-namespace"]
    refused = helm("install", "resettle", CHART, values, "--set=crds.install=false", *cluster)
    assert "policies need the CRDs" in refused.stderr

    release(plane, "install", CHART, "--create-namespace", values)
    assert set(installed(plane)) == {"nightly"}
    release(plane, "uninstall")
    assert installed(plane) == {}


def test_the_documented_values_install_their_policies(tmp_path):
    manual = (MANIFESTS.parent / "docs/install.md").read_text().partition("## Keep policies in Git")[2]
    page = manual + (MANIFESTS.parent / "docs/reference/chart.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    plain, _, argo, _, flux = (each for example in examples for each in yaml.safe_load_all(example))
    for values in (plain, argo["spec"]["source"]["helm"]["valuesObject"], flux["spec"]["values"]):
        [nightly] = (each for each in rendered(values_file(tmp_path, values)) if each["metadata"]["name"] == "nightly")
        assert spec_of(json.dumps(nightly).encode()).schedule == "0 2 * * *"
