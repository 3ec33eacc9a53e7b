"""What earlier moves and owners' errors keep from moving, and for how long."""

from datetime import timedelta

import pytest

from resettle.model.owners import FailedCreate
from resettle.model.targets import Target
from resettle.model.workloads import Workload
from resettle.planning.damage import reviewed, revision_of
from resettle.planning.history import History
from resettle.report.build import plan_report, what_if_report
from resettle.report.explain import explain
from tests.support.objects import timestamp
from tests.support.offline_plans import PAIR, Planned, planned, policy_of
from tests.support.pod_moves import backing_off, failed_move
from tests.support.snapshots import NOW, snapshot_of
from tests.support.workloads import HASH

PAIRED = {"at": ["a1", "a2"]}
REFUSAL = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "violates {PodSecurity}"}
SHORT = {"spec": {"replicas": 2}, "status": {"replicas": 1}}
REFUSED = {"at": ["a2"], "owner": {"spec": {"replicas": 2}, "status": {"replicas": 1, "conditions": [REFUSAL]}}}


def case_of(**workloads):
    return {"nodes": PAIR, "workloads": workloads}


def plan(snapshot, history=None):
    return Planned(plan_report(snapshot, policy_of({}), history))


def ago(**time):
    return timestamp(NOW - timedelta(**time))


# An owner's error.


@pytest.mark.parametrize(
    ("kind", "owner"),
    [("Deployment", f"ReplicaSet api-{HASH}"), ("ReplicationController", "ReplicationController api")],
)
def test_an_owner_that_cannot_create_pods_holds_its_namespace_and_is_quoted(kind, owner):
    result = planned(PAIR, {"api": REFUSED | {"kind": kind}, "web": PAIRED, "shop": PAIRED | {"namespace": "shop"}})
    assert result == {"web-0": "NamespaceHeld", "shop-0": "a2"}
    assert result.why["web-0"] == (
        f"default/web-0 stays on a1: its namespace is held, because {owner} cannot create pods: violates "
        "{PodSecurity}. The hold ends once that is repaired, or with: resettle resume default"
    )


@pytest.mark.parametrize(
    "owner",
    [
        {"status": {"conditions": [REFUSAL]}},
        {"spec": {"replicas": 2}, "status": {"replicas": 1, "conditions": [REFUSAL | {"reason": "FailedDelete"}]}},
        REFUSED["owner"] | {"metadata": {"deletionTimestamp": ago(seconds=1)}},
    ],
    ids=["has all its pods", "cannot delete", "is being deleted"],
)
def test_an_owner_that_wants_no_pod_holds_nothing(owner):
    assert planned(PAIR, {"api": {"at": ["a2"], "owner": owner}, "web": PAIRED}) == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("kind", "owner", "event_age", "fate"),
    [
        ("StatefulSet", SHORT, 60, "NamespaceHeld"),
        ("StatefulSet", SHORT, 900, "a2"),
        ("StatefulSet", {}, 60, "a2"),
        ("Job", {"spec": {"parallelism": 2}, "status": {"active": 1}}, 60, "NamespaceHeld"),
        ("Job", {"spec": {"parallelism": 2, "completions": 2}, "status": {"active": 1, "succeeded": 1}}, 60, "a2"),
    ],
)
def test_an_event_holds_a_namespace_while_its_owner_lacks_a_pod_and_has_made_none_since(kind, owner, event_age, fate):
    snapshot = snapshot_of(case_of(db={"at": ["a2"], "kind": kind, "age": 600, "owner": owner}, web=PAIRED))
    uid = snapshot.table(kind)["default/db"].metadata.uid
    snapshot.failed_creates[uid] = FailedCreate(NOW - timedelta(seconds=event_age), "No.")
    assert plan(snapshot) == {"web-0": fate}


def test_a_hold_keeps_neither_a_finished_pod_nor_a_drain():
    done = {"at": ["a1"], "kind": "Job", "pod": {"status": {"phase": "Failed"}}}
    assert planned(PAIR, {"api": REFUSED, "task": done}, {"failedPods": {}}) == {"task-0": None}
    assert Planned(what_if_report(snapshot_of(case_of(api=REFUSED, web=PAIRED)), policy_of({}), ["a1"])) == {
        "web-0": "a2"
    }


# Damage.


def past_move(before, name="web", kind="Deployment", **more):
    """`before` is the workload as it was when its pod was moved."""
    workload = Workload("default", kind, name)
    revision = revision_of(snapshot_of(case_of(**{name: before})), workload)
    return failed_move(workload, revision, **{"at": NOW - timedelta(minutes=5)} | more)


def damage_among(moves, snapshot):
    return [move for move in reviewed(moves, snapshot) if move.is_damage]


def revision(number, **owner):
    return {"owner": {"metadata": {"annotations": {"deployment.kubernetes.io/revision": number}} | owner}}


def restarted(ready_since):
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": ready_since}
    return {"pods": {0: {"status": {"conditions": [ready], "containerStatuses": [{"restartCount": 3}]}}}}


WEB = {"at": ["a2", "a2"]} | revision("1")
DOWN = WEB | {"unready": [0]}
WENT_WELL = {"phase": "Done", "outcome": "Ready", "node": "a2"}


@pytest.mark.parametrize(
    ("now", "replacement", "lasts"),
    [
        (DOWN, "web-0", True),
        (WEB | {"at": ["-", "a2"]}, "web-0", True),
        (WEB, "web-0", False),
        (WEB | {"unready": [1]}, "web-0", False),
        (WEB | restarted(ago(seconds=10)), "web-0", True),
        (WEB | restarted(ago(minutes=2)), "web-0", False),
        (DOWN, "deleted-since", True),
        (WEB, "deleted-since", False),
        ({"at": ["a2"], "owner": WEB["owner"] | {"spec": {"replicas": 2}}}, "", True),
        (WEB | {"at": ["a2"]}, "", False),
        (DOWN | revision("2"), "web-0", False),
        (DOWN | revision("1", generation=7), "web-0", True),
        (None, "web-0", False),
    ],
    ids=[
        "unready",
        "pending",
        "recovered",
        "only another pod is unready",
        "Ready for a moment after a crash",
        "Ready for long after a crash",
        "its successor is unready",
        "its successor is Ready",
        "missing",
        "scaled down",
        "a new template",
        "scaled by an autoscaler",
        "deleted",
    ],
)
def test_damage_lasts_until_the_replacement_recovers_or_its_workload_is_changed_or_deleted(now, replacement, lasts):
    move = past_move(WEB, replacement=replacement)
    snapshot = snapshot_of(case_of(web=now) if now else case_of(other=WEB))
    assert damage_among([move], snapshot) == ([move] if lasts else [])


@pytest.mark.parametrize(
    ("now", "hours", "lasts"),
    [({"at": []}, 23, True), ({"at": []}, 25, False), ({"at": ["a2"]}, 25, False), (DOWN, 25, True), (WEB, 1, False)],
)
def test_an_operator_s_own_kind_that_only_has_fewer_pods_is_damaged_for_a_day(now, hours, lasts):
    custom = {"kind": "Database"}
    move = past_move(WEB | custom, kind="Database", replacement="", at=NOW - timedelta(hours=hours))
    assert bool(damage_among([move], snapshot_of(case_of(web=now | custom)))) is lasts


def test_the_loss_of_a_replacement_s_node_is_not_blamed_on_the_move():
    snapshot = snapshot_of({"nodes": {"a2": {"ready": False}}, "workloads": {"web": DOWN}})
    assert damage_among([past_move(WEB, **WENT_WELL)], snapshot) == []


def test_a_replacement_that_was_ready_at_one_look_is_damage_again_at_the_next():
    moves = [past_move(WEB, at=NOW - timedelta(days=1))]
    for web, is_damage in [(DOWN, True), (WEB, False), (DOWN | {"age": 60}, True)]:
        moves = reviewed(moves, snapshot_of(case_of(web=web)))
        assert moves[0].is_damage is is_damage


@pytest.mark.parametrize(("minutes_after_the_move", "is_damage"), [(2, True), (59, True), (61, False)])
def test_a_replacement_that_fails_within_an_hour_of_its_move_is_damage(minutes_after_the_move, is_damage):
    failed = {"type": "Ready", "status": "False", "lastTransitionTime": ago(minutes=600 - minutes_after_the_move)}
    snapshot = snapshot_of(case_of(web=WEB | {"pods": {0: {"status": {"conditions": [failed]}}}}))
    move = past_move(WEB, **WENT_WELL, at=NOW - timedelta(minutes=600))
    found = [(each.status.message, bool(each.status.back_off)) for each in damage_among([move], snapshot)]
    assert found == [("web-0 was Ready on a2, and is no longer.", True)] * is_damage


def test_a_workload_loses_no_pod_while_its_crash_looping_replacement_is_ready_for_a_moment():
    snapshot = snapshot_of(case_of(web=WEB | {"at": ["a2", "a1"]} | restarted(ago(seconds=5))))
    assert plan(snapshot) == {"web-1": "a2"}
    assert plan(snapshot, History([past_move(WEB)])) == {"web-1": "WorkloadUnsettled"}


def test_explain_tells_of_a_hold_and_a_pause_also_for_a_pod_that_is_well_placed():
    snapshot = snapshot_of(case_of(api=REFUSED, web=PAIRED))
    hold, pause = explain(snapshot, policy_of({}), Target.parse("default/web-1"), backing_off()).holds
    assert hold.startswith("its namespace is held, because ReplicaSet api-")
    assert pause.startswith("It came back. It is left alone until ")
    assert pause.endswith("UTC. To end that sooner: resettle resume default/Deployment/web")


def test_a_pause_for_soft_rules_lets_a_pod_leave_a_tainted_node():
    nodes = PAIR | {"a3": {"labels": {"spot": "y"}}}
    web = {"at": ["a1", "a2"], "prefers": {"spot": "y"}}
    history = backing_off(soft_only=True)
    strategies = {"nodeTaints": {}, "nodeAffinity": {"preferred": True}}
    assert planned(nodes, {"web": web}, strategies, history=history) == {"web-0": "a3", "web-1": "BackingOff"}


# The newest pod, and pods that are broken already.


@pytest.mark.parametrize(
    ("ages", "fate"),
    [({2: 600}, "WorkloadUnsettled"), ({1: 600, 2: 600}, "a2"), ({1: 500, 2: 600}, "a2")],
    ids=["the newest", "as new as a Ready one", "older than a Ready one"],
)
def test_no_ready_pod_moves_while_the_newest_is_unready_whatever_the_budget_allows(ages, fate):
    web = {"at": ["a1", "a2", "a2"], "unready": [2], "budgets": [{"maxUnavailable": 2}]}
    pods = {ordinal: {"metadata": {"creationTimestamp": ago(seconds=age)}} for ordinal, age in ages.items()}
    assert planned(PAIR, {"web": web | {"pods": pods}}) == {"web-0": fate}


def test_unready_pods_do_not_block_each_other():
    assert planned(PAIR, {"web": {"at": ["a1", "a1", "a2"], "unready": [0, 1]}}) == {"web-0": "a2", "web-1": "a2"}


@pytest.mark.parametrize(("policy", "fate"), [("IfHealthyBudget", "DisruptionBudget"), ("AlwaysAllow", "a2")])
def test_unready_pods_still_obey_their_budget(policy, fate):
    budget = {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": policy}
    web = {"at": ["a1", "a1", "a2"], "unready": [0, 1], "budgets": [budget]}
    assert planned(PAIR, {"web": web}) == {"web-0": fate, "web-1": fate}
