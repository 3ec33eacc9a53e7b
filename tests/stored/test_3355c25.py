"""What release 3355c25 wrote on a real control plane opens, whole. The files are never edited."""

import json
from datetime import UTC, datetime

import msgspec

from resettle.cluster.resources.policies import decode_policy
from resettle.cluster.resources.records import RunRecord
from resettle.files.dumps import read_dump
from resettle.operator.policies import ParsedPolicy
from resettle.report.build import plan_report
from resettle.report.value import Report
from tests.operator.harness import ACCOUNT, MANIFESTS, MEMORY, MOVES, wait_confined
from tests.stored import releases
from tests.stored.releases import apply, as_json, created, holds, just_written, manifests_of, stored_by, with_uids_of
from tests.support.offline_plans import TAINTED, Planned, policy_of
from tests.support.processes import until

RELEASE = "3355c25"
POLICY, RUN = (stored_by(RELEASE, name) for name in ("policy", "run"))
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/resettle-run"
PAIRED = {"at": ["a1", "b1"]}
# The release ran on this cluster. It moved web, and did damage to bad and shut. Then three was resumed.
CASE = {
    "nodes": {"a1": TAINTED, "b1": {}},
    "workloads": {
        "web": PAIRED | {"namespace": "one"},
        "bad": {"at": ["b1", "b1", "a1"], "unready": [0], "namespace": "two", "kind": "StatefulSet", "broken": True},
        "shut": PAIRED | {"namespace": "three"},
        "db": PAIRED | {"namespace": "four", "kind": "StatefulSet"},
        "solo": {"at": ["a1"], "namespace": "five"},
    },
    "policy": {"strategies": {"nodeTaints": {}}, "surge": {"enabled": True}},
}


def report_of(staged, command):
    done = staged.run(command, "--policy", staged.policy, "-o", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_bad_is_remembered(report):
    assert [(each["pod"], each["reason"]) for each in report["blocked"]] == [("bad-2", "BackingOff")]
    assert [(each["pod"], each["message"]) for each in report["damage"]] == [
        ("bad-0", "bad-0 did not become Ready on b1 within 6s.")
    ]


def test_the_policy_and_the_run_open():
    parsed = ParsedPolicy.of(decode_policy(POLICY))
    assert holds(parsed.policy.spec.model_dump(mode="json", by_alias=True), POLICY["spec"])
    assert holds(as_json(parsed.status), POLICY["status"])
    assert holds(as_json(msgspec.convert(RUN["status"], RunRecord)), RUN["status"])
    assert holds(as_json(msgspec.convert(RUN["report"], Report)), RUN["report"])


def test_the_snapshot_opens_and_is_planned_on():
    snapshot = read_dump([releases.path_of(RELEASE, "snapshot.json")], datetime.now(UTC))
    plan = Planned(plan_report(snapshot, policy_of(CASE)))
    assert plan == {"db-0": "b1", "solo-0": "b1"}


def test_an_installation_is_upgraded_with_its_pod_moves_and_its_memory(stage, site, plane, tmp_path):
    staged = stage(CASE)
    apply(site, "helm", manifests_of(RELEASE, tmp_path), "--set=surge.enabled=true")
    site.wait_served(MOVES)
    releases.restore_policy(plane, POLICY, RUN)
    old = just_written(with_uids_of(plane, stored_by(RELEASE, "installed")), "2026-12-31T12:25:00Z")
    for each in (old["memory"], *old["moves"]):
        created(plane, each)
    refused = staged.run("run", "--policy", staged.policy)
    assert "The CRD podmoves.resettle.dev is older than this resettle. Upgrade the installation." in refused.stderr
    assert staged.eviction_requests() == []

    apply(site, "helm", MANIFESTS, "--reset-then-reuse-values")
    until(lambda: site.may(ACCOUNT, "patch", "podmoves", "two"), "the new rights")
    wait_confined(plane, "surge")
    assert_bad_is_remembered(report_of(staged, "plan"))
    assert plane.find(MEMORY)["data"] == old["memory"]["data"], "A dry run writes nothing."

    operator = site.start()
    until(lambda: not plane.find(MEMORY).get("data"), "the operator to take the memory over")
    now = {move["metadata"]["name"]: move for move in plane.items(MOVES)}
    for move in old["moves"]:
        kept = ["spec", "status"] if "outcome" in move["status"] else ["spec"]
        lasting = {key: {name: value for name, value in move[key].items() if name != "finishedAt"} for key in kept}
        assert holds(now[move["metadata"]["name"]], lasting)
    assert (len(now), site.open_moves()) == (len(old["moves"]), [])
    [ignored] = map(json.loads, old["memory"]["data"]["ignored"].splitlines())
    annotations = plane.find(LEASE.replace("kube-system", "resettle"))["metadata"]["annotations"]
    assert annotations["resettle.dev/ignored-owners"] == ignored["uid"]
    until(lambda: operator.metric("resettle_damaged_workloads", policy="nightly") == 1, "the damage to show")
    assert_bad_is_remembered(site.run("nightly")["report"])
    assert site.forbidden() == []


def test_the_memory_on_the_lease_becomes_records_and_its_eviction_is_followed_up(stage, plane):
    staged = stage(CASE)
    old = just_written(with_uids_of(plane, stored_by(RELEASE, "lease")), "2026-12-31T12:20:17Z")
    created(plane, old["lease"])
    # The release was killed just after this eviction.
    plane.call("DELETE", "/api/v1/namespaces/four/pods/db-0")
    report = report_of(staged, "run")
    assert_bad_is_remembered(report)
    assert sorted(staged.evicted()) == ["five/solo-0", "one/web-0", "three/shut-0"]
    [move] = json.loads(staged.run("history", "four", "-o", "json").stdout)["moves"]
    assert (move["spec"]["run"], move["status"]["outcome"], move["status"]["node"]) == (
        "laptop_8c98cd36",
        "Ready",
        "b1",
    )
    assert list(plane.find(LEASE)["metadata"]["annotations"]) == ["resettle.dev/moves"]
    assert_bad_is_remembered(report_of(staged, "plan"))


def test_the_operator_gives_back_a_pod_that_the_release_left_detached(stage, site, plane):
    staged = stage(CASE | {"workloads": {"solo": CASE["workloads"]["solo"]}})
    site.install(components=["surge"])
    old = just_written(with_uids_of(plane, stored_by(RELEASE, "detached")), "2026-12-31T13:00:00Z")["pod"]["metadata"]
    marks = {"labels": old["labels"] | {"pod-template-hash": None}, "annotations": old["annotations"]}
    plane.call("PATCH", "/api/v1/namespaces/five/pods/solo-0", {"metadata": marks})
    until(lambda: staged.placement() == {"solo": ["a1", "b1"]}, "the replacement")
    site.start().wait_said("five/solo-0 is no longer detached.")
    staged.settle()
    assert (staged.placement(), staged.leftovers(), site.forbidden()) == ({"solo": ["a1"]}, [], [])
