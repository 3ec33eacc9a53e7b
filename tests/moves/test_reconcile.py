"""The state machine of a move, as a table: a status and a view give the next status and action."""

from dataclasses import replace
from datetime import timedelta

import pytest
from msgspec.structs import replace as with_values

from resettle.cluster.eviction import Answer
from resettle.model.detached import DETACHED_LABEL
from resettle.model.owners import OwnerCondition
from resettle.model.pod_moves import Cancel, Destinations, MoveOwner, NodeSet, Timing
from resettle.model.pods import PodLabels
from resettle.moves.reconcile import adopted, reconcile
from resettle.moves.view import View
from resettle.planning.refusal import Remedy, refuse
from tests.support.pod_moves import record
from tests.support.snapshots import NOW, snapshot_of
from tests.support.workloads import HASH

NODES = {"a1": {}, "a2": {}, "lost": {"ready": False}, "cordoned": {"cordoned": True}}
CLUSTER = snapshot_of({"nodes": NODES, "workloads": {"web": {"at": ["a1", "a2"]}}})
REPLICA_SET = CLUSTER.replica_sets[f"default/web-{HASH}"]
DEPLOYMENT = CLUSTER.deployments["default/web"]
OWNERS = (MoveOwner.of("ReplicaSet", REPLICA_SET), MoveOwner.of("Deployment", DEPLOYMENT))

WORKFLOW = MoveOwner(api_version="argoproj.io/v1alpha1", kind="Workflow", name="build", uid="build")

ORIGINAL = CLUSTER.pods["default/web-0"]
LEAVING = with_values(ORIGINAL, deleted=NOW + timedelta(seconds=30))
DETACHED = with_values(ORIGINAL, owner=OWNERS[1].reference, labels=PodLabels({DETACHED_LABEL: HASH}))
READY = with_values(CLUSTER.pods["default/web-1"], name="new", uid="new", ready_since=NOW)
STARTING = with_values(READY, ready=False)
UNSCHEDULED = with_values(STARTING, node="")
PENDING = snapshot_of({"nodes": NODES, "workloads": {"web": {"at": ["-"]}}}).pods["default/web-0"]
UNSCHEDULABLE = with_values(PENDING, name="new", uid="new")

CANCEL = Cancel(cause="Cancelled", message="Enough.")
LANDED = {"replacement": "new", "replacement_uid": "new", "node": "a2", "helped": True, "as_predicted": True}
SETTLING = LANDED | {"ready_since": NOW}
AVAILABLE = SETTLING | {"available": True}
ASKED = {"answers": ("unknown",), "eviction_requested_at": NOW}
NOT_YET = refuse("DisruptionBudget", Remedy.WAIT_FOR_BUDGET, "Not yet.").as_transient()
A2 = NodeSet(names=("a2",))


def move(phase, method, status, spec):
    usual = {"phase": phase, "outcome": None, "finished_at": None, "phase_since": NOW, "evicted": False}
    timing = Timing(ready=300, min_ready=10, settle=30, transient=30)
    return record(status=usual | status, **{"method": method, "owners": OWNERS, "seconds": timing} | spec)


def plain(phase, spec=None, **status):
    has_left = {} if phase in ("Pending", "Evicting") else {"evicted": True, "gone_at": NOW}
    return move(phase, "Evict", has_left | status, spec or {})


def surge(phase, **status):
    return move(phase, "Surge", {"detached": phase != "Pending"} | status, {})


def held(phase, **status):
    """The drain guard's surge, whose hold ends after 100 s."""
    return move(phase, "Surge", {"detached": phase != "Pending"} | status, {"held_until": NOW + timedelta(seconds=100)})


def drained(*pods, **more):
    return seen(*pods, is_draining=True, **more)


def seen(original=None, replacement=None, node="a2", **more):
    node = CLUSTER.nodes[node] if replacement and replacement.node else None
    usual = {"owners": [REPLICA_SET, DEPLOYMENT], "siblings": [CLUSTER.pods["default/web-1"]], "is_fresh": True}
    return View(original, replacement, node, **usual | more)


def stale(view):
    return replace(view, is_fresh=False)


def owner_saying(message):
    failure = OwnerCondition("ReplicaFailure", "True", "FailedCreate", message)
    return [with_values(REPLICA_SET, status=with_values(REPLICA_SET.status, replicas=1, conditions=(failure,))), None]


def deployment_with(replicas=2, generation=1):
    metadata = with_values(DEPLOYMENT.metadata, generation=generation)
    return [
        REPLICA_SET,
        with_values(DEPLOYMENT, metadata=metadata, spec=with_values(DEPLOYMENT.spec, replicas=replicas)),
    ]


def answer(result, **more):
    return seen(ORIGINAL, answer=Answer(result, "No.", **more))


REFUSES = owner_saying("pods is forbidden: violates PodSecurity")
# Each row has the move, its view, the seconds since NOW, and then the next phase with any outcome, cause and action.
TABLE = {
    "waits to be admitted": (plain("Pending"), seen(ORIGINAL), 0, "Pending"),
    "is admitted": (plain("Pending"), seen(ORIGINAL, is_admitted=True), 0, "Evicting EVICT"),
    "is cancelled": (plain("Pending", cancel=CANCEL), seen(is_admitted=True), 0, "Failed NotEvicted Cancelled"),
    "is granted": (plain("Evicting", **ASKED), answer("evicted"), 0, "Scheduling"),
    "had finished": (plain("Evicting", {"pod_finished": True}, **ASKED), answer("evicted"), 0, "Done Removed"),
    "gets no clear answer": (plain("Evicting", **ASKED), answer("unknown"), 0, "Evicting"),
    "meets a budget": (plain("Evicting", **ASKED), answer("budget"), 0, "Pending"),
    "meets it a third time": (
        plain("Evicting", answers=("refused",) * 3),
        answer("budget"),
        0,
        "Failed NotEvicted Budget",
    ),
    "is throttled": (plain("Evicting", answers=("refused",) * 4), answer("throttled"), 0, "Pending"),
    "stays throttled": (plain("Evicting", answers=("refused",) * 5), answer("throttled"), 0, "Failed NotEvicted Error"),
    "is refused": (plain("Evicting", **ASKED), answer("refused"), 0, "Failed NotEvicted Refused"),
    "may migrate": (plain("Evicting", **ASKED), answer("refused", may_migrate=True), 0, "Failed NotEvicted Migrating"),
    "is forbidden": (plain("Evicting", **ASKED), answer("forbidden"), 0, "Failed NotEvicted Forbidden"),
    "had gone": (plain("Evicting", **ASKED), answer("gone"), 0, "Failed NotEvicted Gone"),
    "is in doubt, and never sent again": (plain("Evicting", **ASKED), seen(ORIGINAL), 59, "Evicting"),
    "is seen to leave": (plain("Evicting", **ASKED), seen(LEAVING), 5, "Scheduling"),
    "is seen to stay": (plain("Evicting", **ASKED), seen(ORIGINAL), 60, "Failed NotEvicted Unanswered"),
    "has no replacement yet": (plain("Scheduling"), seen(), 299, "Scheduling"),
    "gets none": (plain("Scheduling"), seen(), 300, "Failed NotReady NotCreated"),
    "waits for the grace period": (plain("Scheduling", gone_at=None), seen(LEAVING), 329, "Scheduling"),
    "but not for ever": (plain("Scheduling", gone_at=None), seen(LEAVING), 330, "Failed NotReady NotCreated"),
    "needs none": (plain("Scheduling"), seen(siblings=[READY, READY]), 2, "Done Removed"),
    "has lost its owner": (plain("Scheduling"), seen(owners=[None, None]), 2, "Done Removed"),
    "is refused a pod once": (plain("Scheduling"), seen(owners=REFUSES), 2, "Scheduling"),
    "and again": (plain("Scheduling", refused_since=NOW), seen(owners=REFUSES), 2, "Failed NotReady NotCreated"),
    "waits for a quota": (
        plain("Scheduling", refused_since=NOW),
        seen(owners=owner_saying("is forbidden: exceeded quota")),
        2,
        "Scheduling",
    ),
    "waits for the scheduler": (plain("Scheduling"), seen(None, UNSCHEDULED), 20, "Scheduling"),
    "fits nowhere": (
        plain("Scheduling", replacement="new", replacement_uid="new", unschedulable=True),
        seen(None, UNSCHEDULABLE),
        15,
        "Failed Unschedulable NotRunning",
    ),
    "lands": (plain("Scheduling"), seen(None, STARTING), 1, "Starting"),
    "gets Ready": (plain("Starting", **LANDED), seen(None, READY), 9, "Settling"),
    "never does": (plain("Starting", **LANDED), seen(None, STARTING), 300, "Failed NotReady NotRunning"),
    "is read again first": (plain("Starting", **LANDED), stale(seen(None, STARTING)), 300, "Starting READ"),
    "has lost its node": (plain("Starting", **LANDED), seen(None, STARTING, "lost"), 300, "Failed NotReady NodeLost"),
    "loses its replacement": (plain("Starting", **LANDED), seen(), 5, "Scheduling"),
    "flaps within minReadySeconds": (plain("Settling", **SETTLING), seen(None, STARTING), 5, "Starting"),
    "fails after them": (plain("Settling", **AVAILABLE), seen(None, STARTING), 15, "Failed NotReady NotRunning"),
    "restarts unseen": (
        plain("Settling", **AVAILABLE),
        seen(None, with_values(READY, restarts=1)),
        15,
        "Failed NotReady NotRunning",
    ),
    "has yet to settle": (plain("Settling", **AVAILABLE), seen(None, READY), 29, "Settling"),
    "settles": (plain("Settling", **AVAILABLE), stale(seen(None, READY)), 30, "Done Ready"),
    "settles beside a sibling that is down": (
        plain("Settling", **AVAILABLE, adopted_at=NOW),
        seen(None, READY, siblings=[READY, with_values(STARTING, uid="other")]),
        30,
        "Done Ready",
    ),
    "is adopted late": (
        plain("Starting", **LANDED, adopted_at=NOW + timedelta(seconds=1000)),
        seen(None, STARTING),
        1029,
        "Starting",
    ),
    "is adopted days later": (
        plain("Starting", **LANDED, adopted_at=NOW + timedelta(days=3)),
        seen(None, STARTING),
        4 * 86400,
        "Unknown Unknown",
    ),
    "a surge is admitted": (surge("Pending"), seen(ORIGINAL, is_admitted=True), 0, "Detached DETACH"),
    "a surge's patch is in doubt": (surge("Detached", detached=False), seen(ORIGINAL), 39, "Detached"),
    "and never landed": (surge("Detached", detached=False), seen(ORIGINAL), 40, "TakingBack Overtaken"),
    "a surge's pod is put back by another": (surge("Detached"), seen(ORIGINAL), 1, "TakingBack Overtaken"),
    "unless the watch lags": (surge("Detached"), stale(seen(ORIGINAL)), 1, "Detached READ"),
    "a surge's pod has gone": (surge("Starting", **LANDED), seen(None, STARTING), 1, "TakingBack Overtaken"),
    "a surge is cancelled": (surge("Detached", cancel=CANCEL), stale(seen(DETACHED)), 1, "TakingBack Cancelled"),
    "a surge gets no pod": (
        surge("Detached", refused_since=NOW),
        seen(DETACHED, owners=[REFUSES[0], DEPLOYMENT]),
        2,
        "TakingBack NotCreated",
    ),
    "a surge meets a rollout": (
        surge("Detached"),
        seen(DETACHED, owners=deployment_with(generation=2)),
        1,
        "TakingBack Overtaken",
    ),
    "a surge meets a scale-up": (
        surge("Detached"),
        seen(DETACHED, owners=deployment_with(3, 2)),
        1,
        "TakingBack ScaledUp",
    ),
    "a surge loses its ReplicaSet": (
        surge("Detached"),
        seen(DETACHED, owners=[None, DEPLOYMENT]),
        1,
        "TakingBack Overtaken",
    ),
    "a surge misses": (
        surge("Starting", **LANDED | {"helped": False}),
        seen(DETACHED, STARTING),
        1,
        "TakingBack Missed",
    ),
    "a surge's node is cordoned": (
        surge("Starting", **LANDED),
        seen(DETACHED, STARTING, "cordoned"),
        1,
        "TakingBack Overtaken",
    ),
    "a surge loses its replacement": (surge("Starting", **LANDED), seen(DETACHED), 1, "TakingBack Overtaken"),
    "a surge never gets Ready": (surge("Starting", **LANDED), seen(DETACHED, STARTING), 300, "TakingBack NotRunning"),
    "a surge settles": (surge("Settling", **AVAILABLE), seen(DETACHED, READY), 30, "Settled"),
    "and is read again": (surge("Settled", **AVAILABLE), stale(seen(DETACHED, READY)), 0, "Settled READ"),
    "and evicts": (surge("Settled", **AVAILABLE), seen(DETACHED, READY), 0, "Evicting EVICT"),
    "unless its pod has failed": (surge("Settled", **AVAILABLE), seen(DETACHED, STARTING), 0, "TakingBack NotRunning"),
    "or it is overdue": (surge("Settled", **AVAILABLE), seen(DETACHED, READY), 376, "TakingBack Cancelled"),
    "a surge waits for its budget": (
        surge("Settled", **AVAILABLE),
        seen(DETACHED, READY, objection=NOT_YET),
        29,
        "Settled",
    ),
    "but not for long": (
        surge("Settled", **AVAILABLE),
        seen(DETACHED, READY, objection=NOT_YET),
        30,
        "TakingBack Budget",
    ),
    "unless that counts its pod as disrupted": (
        surge("Settled", **AVAILABLE),
        seen(DETACHED, READY, objection=NOT_YET, counts_as_disrupted=True),
        125,
        "Settled",
    ),
    "a surge's eviction is granted": (surge("Evicting", **ASKED), answer("evicted"), 0, "Done Ready"),
    "or is to be asked for again": (surge("Evicting", **ASKED), answer("budget"), 0, "Settled"),
    "or is refused": (surge("Evicting", **ASKED), answer("refused"), 0, "TakingBack Refused"),
    "or is in doubt, although cancelled": (surge("Evicting", **ASKED, cancel=CANCEL), seen(DETACHED), 59, "Evicting"),
    "a surge is put back": (surge("TakingBack", cause="Missed"), seen(DETACHED), 0, "TakingBack Missed PUT_BACK"),
    "which takes a moment": (surge("TakingBack"), seen(put_back_waits_for="Not yet."), 29, "TakingBack"),
    "or does not work": (surge("TakingBack"), seen(put_back_waits_for="No."), 30, "TakenBack TakenBack"),
    "or is done": (surge("TakingBack"), seen(put_back_waits_for=""), 0, "TakenBack TakenBack"),
    "but not while its patch may land": (
        surge("TakingBack", detached=False),
        seen(put_back_waits_for=""),
        39,
        "TakingBack",
    ),
    "nor while a drain may evict": (surge("TakingBack"), drained(DETACHED), 2, "TakingBack"),
    "is held, and waits its turn": (held("Pending"), drained(ORIGINAL), 99, "Pending"),
    "and gets none": (held("Pending"), drained(ORIGINAL), 100, "Failed NotEvicted Cancelled"),
    "or needs none after all": (held("Pending"), drained(LEAVING), 5, "Done Removed"),
    "or is called off": (held("Pending"), seen(ORIGINAL), 5, "Failed NotEvicted Uncordoned"),
    "which the watch alone cannot tell": (held("Pending"), stale(seen(ORIGINAL)), 5, "Pending READ"),
    "is held, and may not be detached yet": (
        held("Detached", detached=False),
        drained(ORIGINAL),
        50,
        "Detached DETACH",
    ),
    "does not wait for a quota": (
        held("Detached", refused_since=NOW),
        drained(DETACHED, owners=owner_saying("is forbidden: exceeded quota")),
        2,
        "TakingBack NotCreated",
    ),
    "is forced on a workflow's pod": (
        plain("Scheduling", {"strategy": "drain", "owners": (WORKFLOW,)}),
        seen(),
        30,
        "Done Removed",
    ),
    "outlasts its hold": (held("Starting", **LANDED), drained(DETACHED, STARTING), 200, "Starting"),
    "a change of scale": (
        held("Starting", **LANDED),
        drained(DETACHED, STARTING, owners=deployment_with(3, 2)),
        5,
        "Starting",
    ),
    "a cordon of the new node": (held("Starting", **LANDED), drained(DETACHED, STARTING, "cordoned"), 5, "Starting"),
    "and a lost replacement": (held("Starting", **LANDED), drained(DETACHED), 5, "Scheduling"),
    "or one that fails": (held("Settled", **AVAILABLE), drained(DETACHED, STARTING), 50, "Starting"),
    "but not an uncordon": (held("Starting", **LANDED), seen(DETACHED, STARTING), 5, "TakingBack Uncordoned"),
    "is evicted by the drain": (held("Settling", **SETTLING), drained(LEAVING, READY), 5, "Done Ready"),
    "too early": (held("Starting", **LANDED), drained(LEAVING, STARTING), 100, "Unknown Unknown Overtaken"),
    "keeps its replacement under a budget": (
        held("Settled", **AVAILABLE),
        drained(DETACHED, READY, objection=NOT_YET),
        90,
        "Settled",
    ),
    "and after a refusal": (
        held("Evicting", **ASKED),
        drained(DETACHED, answer=Answer("refused", "No.")),
        0,
        "Settled",
    ),
    "asks again when in doubt": (held("Evicting", **ASKED), drained(DETACHED), 2, "Settled"),
    "is held, and taken back": (held("TakingBack"), seen(DETACHED), 3, "TakingBack PUT_BACK"),
    "later if the guard has let go": (held("TakingBack", **ASKED), seen(DETACHED), 39, "TakingBack"),
}


@pytest.mark.parametrize("name", TABLE)
def test_the_next_step_of_a_move_that(name):
    given, view, seconds, expected = TABLE[name]
    step = reconcile(given, view, NOW + timedelta(seconds=seconds))
    status = step.move.status
    assert (
        " ".join(filter(None, [status.phase, status.outcome, status.cause, step.action and step.action.name]))
        == expected
    )


@pytest.mark.parametrize(
    ("better", "expected", "verdict"),
    [
        (A2, A2, (True, True)),
        (NodeSet(names=("a1",), inverted=True), NodeSet(), (True, False)),
        (NodeSet(names=("a2",), inverted=True), A2, (False, True)),
    ],
)
def test_a_landing_is_judged_by_the_record_alone_which_then_drops_its_nodes(better, expected, verdict):
    given = plain("Scheduling", destinations=Destinations(better=better, expected=expected))
    status = reconcile(given, seen(None, STARTING), NOW).move.status
    assert (status.helped, status.as_predicted, status.destinations) == (*verdict, None)


def test_an_adopted_move_keeps_its_own_time_out():
    slow = plain("Starting", {"seconds": Timing(ready=900)}, **LANDED, gone_at=None, eviction_requested_at=NOW)
    taken = adopted(slow, seen(), "next", NOW + timedelta(seconds=100))
    phases = [reconcile(taken, seen(None, STARTING), NOW + timedelta(seconds=s)).move.status.phase for s in (899, 900)]
    assert (taken.status.holder, phases) == ("next", ["Starting", "Failed"])
