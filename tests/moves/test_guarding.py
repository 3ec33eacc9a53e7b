"""Which evictions the drain guard holds, for how long, and when their surges start."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from resettle.moves.guarding import Times, admitted, decide
from resettle.moves.view import SnapshotObjects
from tests.support.objects import autoscaler
from tests.support.pod_moves import record
from tests.support.snapshots import NOW, snapshot_of
from tests.support.stock import OPERATOR

TIMES = Times(settle=10, timeout=300)
CORDONED = {"cordoned": True}
NEVER = {"budgets": [{"minAvailable": 1}]}


def cluster(a1=CORDONED, objects=(), others=None, **web):
    nodes = {"a1": a1, "a2": {}, "b1": CORDONED, "lost": {"ready": False}}
    case = {"nodes": nodes, "workloads": {"web": {"at": ["a1"]} | web, **(others or {})}, "objects": list(objects)}
    return SnapshotObjects(snapshot_of(case))


def asked(objects, moves=(), seconds=0, pod="web-0", let_go=()):
    return decide(
        objects, objects.watched("Pod", f"default/{pod}"), moves, let_go, TIMES, NOW + timedelta(seconds=seconds)
    )


def tainted(text):
    return {"taints": [text]}


# Each gives the answer, or for a hold its seconds.
FIRST_ANSWERS = {
    "an only replica": (cluster(), 300),
    "two replicas on the node": (cluster(at=["a1", "a1"]), 300),
    "another on a node that is drained too": (cluster(at=["a1", "b1"]), 300),
    "another that is not Ready": (cluster(at=["a1", "a2"], unready=[1]), 300),
    "another on a lost node": (cluster(at=["a1", "lost"]), 300),
    "another that stays": (cluster(at=["a1", "a2"]), "not_needed"),
    "and a budget that allows one": (cluster(at=["a1", "a2"], **NEVER), "not_needed"),
    "and one that never does": (cluster(at=["a1", "a2"], budgets=[{"maxUnavailable": 0}]), 300),
    "not Ready": (cluster(unready=[0]), "not_needed"),
    "two on a node that may have just been cordoned": (cluster({}, at=["a1", "a1"]), "not_draining"),
    "no drain": (cluster({}), "not_draining"),
    "a taint of the user's": (cluster(tainted("gpu:NoSchedule")), "not_draining"),
    "a drain that is only announced": (
        cluster(tainted("weave.works/kured-node-reboot:PreferNoSchedule")),
        "not_draining",
    ),
    "Karpenter": (cluster(tainted("karpenter.sh/disrupted:NoSchedule")), 300),
    "Cluster Autoscaler": (cluster(tainted("ToBeDeletedByClusterAutoscaler=1700000000:NoSchedule")), 90),
    "a spot notice": (cluster(tainted("aws-node-termination-handler/spot-itn=x:NoSchedule")), 90),
    "a StatefulSet": (cluster(kind="StatefulSet"), "cannot_surge"),
    "no owner": (cluster(kind="Pod"), "cannot_surge"),
    "Recreate": (cluster(owner={"spec": {"strategy": {"type": "Recreate"}}}), "cannot_surge"),
    "a disk": (
        cluster(spec={"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}),
        "cannot_surge",
    ),
    "an autoscaler that would count the extra pod": (cluster(objects=[autoscaler("web", 70)]), "cannot_surge"),
    "an opt-out": (cluster(annotations={"resettle.dev/evict": "false"}), "cannot_surge"),
    "two budgets": (cluster(budgets=NEVER["budgets"] * 2), "cannot_surge"),
}


def outcome(decision, seconds=0):
    move = decision.new_move
    return (move.held_until - NOW).total_seconds() - seconds if move else decision.answer


@pytest.mark.parametrize(("objects", "expected"), FIRST_ANSWERS.values(), ids=FIRST_ANSWERS)
def test_the_first_answer_for_a_pod_with(objects, expected):
    assert outcome(asked(objects)) == expected


def ended(cause):
    return {"phase": "TakenBack", "outcome": "TakenBack", "cause": cause}


# Each has the status of a hold that began at 0 s, its attempt, the workload, the seconds, and then as above.
LATER_ANSWERS = {
    "waits for a leader": ({}, 1, {}, 299, "held"),
    "but not for ever": ({}, 1, {}, 300, "given_up"),
    "is no longer needed before it starts": ({}, 1, {"at": ["a1", "a2"]}, 5, "not_needed"),
    "settles": ({"phase": "Settling"}, 1, {"at": ["a1", "a2"]}, 5, "held"),
    "has had its time": ({"phase": "Starting"}, 1, {}, 300, "given_up"),
    "has asked to evict": ({"phase": "Evicting", "answers": ("unknown",)}, 1, {}, 20, "not_needed"),
    "is being taken back": ({"phase": "TakingBack", "phase_since": NOW + timedelta(seconds=330)}, 1, {}, 384, "held"),
    "and is stuck in that": (
        {"phase": "TakingBack", "phase_since": NOW + timedelta(seconds=330)},
        1,
        {},
        385,
        "given_up",
    ),
    "has failed": (ended("NotCreated"), 1, {}, 5, "given_up"),
    "long ago": (ended("NotCreated"), 1, {}, 900, 300),
    "was called off": (ended("Uncordoned"), 2, {}, 100, 300),
    "three times": (ended("Uncordoned"), 3, {}, 3600, "given_up"),
    "but not today": (ended("Uncordoned"), 3, {}, 2 * 86400, 300),
    "or under a budget that blocks anyway": (ended("Uncordoned"), 3, NEVER, 100, 300),
    "was put back by someone": (ended("Overtaken"), 1, {}, 100, 200),
    "had no turn": (ended("Cancelled"), 1, {}, 301, "given_up"),
    "under a budget": (ended("Cancelled"), 1, NEVER, 301, 300),
}


@pytest.mark.parametrize(("status", "attempt", "web", "seconds", "expected"), LATER_ANSWERS.values(), ids=LATER_ANSWERS)
def test_the_answer_after_a_hold_that(status, attempt, web, seconds, expected):
    first = asked(cluster()).new_move
    earlier = replace(first, spec=replace(first.spec, attempt=attempt)).with_status(**status)
    decision = asked(cluster(**web), [earlier], seconds)
    assert outcome(decision, seconds) == expected
    assert decision.new_move is None or decision.new_move.name != first.name


def test_a_new_hold_takes_a_name_that_no_record_has_although_the_first_was_made_anew():
    first = asked(cluster()).new_move.with_status(**ended("Uncordoned"))
    old = replace(first, name="old", spec=replace(first.spec, attempt=2, started_at=NOW - timedelta(days=14)))
    assert asked(cluster(), [first, old], 5).new_move.spec.attempt == 3


def test_a_replica_that_a_run_is_moving_or_that_was_just_let_go_does_not_count():
    objects = cluster(at=["a1", "a2"])
    moving = record(pod_uid=objects.watched("Pod", "default/web-1").uid, status={"phase": "Evicting", "outcome": None})
    assert outcome(asked(objects, [moving])) == outcome(asked(objects, let_go=[moving.spec.pod_uid])) == 300


def test_a_workload_has_one_surge_at_a_time_and_the_guard_s_own_pod_goes_last():
    objects = cluster(at=["a1", "a1"], others={"operator": {"at": ["a1"], **OPERATOR}})
    moves = [asked(objects, pod=pod).new_move for pod in ("web-0", "web-1", "operator-0")]

    def starting(open_moves, seconds=5):
        now = NOW + timedelta(seconds=seconds)
        pending = (move for move in open_moves if move.status.phase == "Pending")
        return [move.spec.pod for move in pending if admitted(objects, move, open_moves, now)]

    assert starting(moves) == ["web-0", "web-1"]
    assert starting([moves[0].with_status(phase="Detached"), *moves[1:]]) == []
    assert (starting(moves[2:], seconds=1), starting(moves[2:])) == ([], ["operator-0"])
