"""What release 098f767 wrote on a real control plane opens, whole. The files are never edited."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest
from resettle.cluster.resources.memory import MemoryMap
from resettle.coordination.memory import Memory

from resettle.cluster.resources.policies import decode_policy
from resettle.cluster.resources.records import RunRecord
from resettle.files.dumps import read_dump
from resettle.operator.policies import ParsedPolicy
from resettle.policy.loading import load_policies
from resettle.report.build import plan_report
from resettle.report.value import Report
from tests.files.clusters import written
from tests.manifests.charts import release
from tests.operator.harness import ACCOUNT, MANIFESTS, MOVES, POLICIES, RUNS, retiring
from tests.operator.harness import MEMORY as MEMORY_PATH
from tests.runs.live_runs import SHORT_WAIT
from tests.support.objects import merged
from tests.support.offline_plans import Planned
from tests.support.processes import until

FOLDER = Path(__file__).parent / "098f767"
POLICY, RUN, MEMORY = (json.loads((FOLDER / f"{name}.json").read_text()) for name in ("policy", "run", "memory"))
WRITTEN_AT = datetime(2026, 12, 25, 17, 2, tzinfo=UTC)


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def holds(whole, part):
    """Whether nothing of `part` is lost or changed. A later release may add fields."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_the_policy_opens_for_the_operator_and_as_a_file():
    parsed = ParsedPolicy.of(decode_policy(POLICY))
    [from_file] = load_policies((FOLDER / "policy.json").read_bytes(), "policy.json")
    assert from_file.spec == parsed.policy.spec
    assert holds(parsed.policy.spec.model_dump(mode="json", by_alias=True), POLICY["spec"])
    assert holds(as_json(parsed.status), POLICY["status"])


def test_the_run_opens():
    assert holds(as_json(msgspec.convert(RUN["status"], RunRecord)), RUN["status"])
    assert holds(as_json(msgspec.convert(RUN["report"], Report)), RUN["report"])


def test_the_memory_opens():
    memory = Memory.decode(MEMORY["data"], WRITTEN_AT)
    assert [(intent.key, intent.pod) for intent in memory.intents.values()] == [("default/Deployment/web", "web-1")]
    assert list(memory.for_planning(WRITTEN_AT).pauses) == ["default/Deployment/api"]
    assert memory.encode(MemoryMap.most_bytes) == MEMORY["data"]


def test_the_snapshot_opens_and_is_planned_on():
    snapshot = read_dump([FOLDER / "snapshot.json"], WRITTEN_AT)
    assert holds(json.loads(written(snapshot)), json.loads((FOLDER / "snapshot.json").read_text()))
    [policy] = load_policies((FOLDER / "policy.json").read_bytes(), "policy.json")
    assert Planned(plan_report(snapshot, policy)) == {
        "api-0": "b1",
        "api-1": "b1",
        "db-0": "PinnedByVolume",
        "queue-0": "DisruptionBudget",
        "web-0": "LimitReached",
        "web-1": "LimitReached",
    }


def restore(site):
    """Puts the policy, its run, a move under way and a pause into the cluster."""
    plane = site.plane

    def created(body, **metadata):
        assigned = dict.fromkeys(["uid", "resourceVersion", "managedFields", "creationTimestamp"])
        return plane.create(merged(body, {"metadata": assigned | metadata}))

    uid = created(POLICY)["metadata"]["uid"]
    # The stored times lie in the past, and would start a scheduled run or end the pause.
    plane.call("PATCH", f"{POLICIES}/nightly/status", {"status": merged(POLICY["status"], {"nextRunTime": None})})
    owner = RUN["metadata"]["ownerReferences"][0] | {"uid": uid}
    created(RUN, ownerReferences=[owner], labels={"resettle.dev/policy-uid": uid})
    created(MEMORY)
    paused = [each | {"until": "2999-01-01T00:00:00Z"} for each in site.remembered("workloads") if "until" in each]
    plane.call("PATCH", MEMORY_PATH, {"data": {"workloads": json.dumps(paused[0])}})


def unpacked(folder):
    """The release's manifests."""
    shutil.unpack_archive(FOLDER / "manifests.tar.gz", folder, filter="data")
    return folder / "manifests"


def apply(site, how, manifests, *flags):
    if how == "kustomize":
        site.kubectl("apply", "--kustomize", manifests)
    else:
        release(site.plane, "upgrade", manifests / "chart", "--install", "--create-namespace", *flags)
    site.wait_served(POLICIES, RUNS)


def stored(plane):
    return [*plane.items(POLICIES), *plane.items(RUNS), plane.find(MEMORY_PATH)]


def rights_over_pods_and_nodes(plane):
    rules = plane.find("/apis/rbac.authorization.k8s.io/v1/clusterroles/resettle")["rules"]
    granted = {(resource, verb) for rule in rules for resource in rule["resources"] for verb in rule["verbs"]}
    return {right for right in granted if right[0].startswith(("pods", "nodes"))}


@pytest.mark.parametrize(
    ("how", "flags"),
    [("kustomize", []), pytest.param("helm", [], marks=pytest.mark.slow), ("helm", ["--reuse-values"])],
    ids=["kustomize", "helm", "helm with its values"],
)
def test_an_installation_of_the_release_is_upgraded_with_nothing_lost(stage, site, plane, tmp_path, how, flags):
    staged = stage(retiring(web=1, api=1))
    apply(site, how, unpacked(tmp_path))
    restore(site)
    before, rights = stored(plane), rights_over_pods_and_nodes(plane)

    apply(site, how, MANIFESTS, *flags)
    site.wait_served(MOVES)
    until(lambda: site.may(ACCOUNT, "create", "podmoves", "default"), "the new rights")
    assert holds(stored(plane), before)
    assert rights_over_pods_and_nodes(plane) == rights
    assert holds(site.policy("nightly")["spec"], POLICY["spec"])
    assert holds(json.loads(staged.run("report", "nightly", "-o", "json").stdout), RUN["report"])

    operator = site.start()
    report = site.run("nightly")["report"]
    assert operator.said("Following up the moves that an earlier run left under way: default/web-1.")
    assert [move["pod"] for move in report["moves"]] == ["web-0"]
    assert [(each["pod"], each["reason"]) for each in report["blocked"]] == [("api-0", "BackingOff")]
    assert (site.remembered("moves"), list(site.moves()), len(site.runs("nightly"))) == ([], ["web-0"], 2)
    assert site.forbidden() == []


def test_a_new_operator_works_with_the_release_s_crds_and_rights_and_leaves_the_status_at_rest(stage, site, tmp_path):
    staged = stage(retiring(web=1))
    apply(site, "kustomize", unpacked(tmp_path))
    site.start()
    # That CRD drops settleTime, which the wait timeout also bounds.
    site.add_policy(now=True, waitTimeout=f"{SHORT_WAIT}s")
    report = site.wait_for_run(result="Completed")["report"]
    assert staged.evicted() == ["default/web-0"]
    assert "No PodMoves were made, because the CRD podmoves.resettle.dev is not installed." in report["notes"]

    def writes():
        return [each for each in site.requests() if each["requestURI"].startswith(f"{POLICIES}/case/status")]

    before = len(writes())
    site.add_policy("other", now=True)
    site.wait_for_run("other")
    # The policies are looked at after each run, so by the end of a second one the first look is over.
    site.run("other")
    assert len(writes()) == before
