"""Decides which of a drain's evictions the guard holds, and makes the PodMove of each. Nothing here writes.

A hold always ends. Its PodMove has the time, so every replica lets the eviction through at the same moment.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from resettle.model.budgets import Budget
from resettle.model.detached import HASH_LABEL, is_detached
from resettle.model.known_keys import Meaning
from resettle.model.meta import LONG_AGO
from resettle.model.pod_moves import DRAIN, GUARD, MoveOwner, PodMove, PodMoveSpec, PodMoveStatus, Timing
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.moves.stores import move_name
from resettle.moves.view import Objects
from resettle.planning.back_off import MOST_ATTEMPTS
from resettle.planning.budget_health import budgets_covering, is_healthy
from resettle.planning.checks.annotations import opt_out
from resettle.planning.surge_conditions import first_surge_obstacle

# Cluster Autoscaler asks every 10 s, and gives a node up after two minutes. A spot node is gone about as soon.
_LONGEST_ON_SHORT_NOTICE = 90.0
# Cluster API, the slowest to ask again, does so every 20 s. A surge outlasts its hold by this long, so that a drain
# finds the replacement still starting.
_AFTER_HOLD = 30.0
# The ReplicaSet usually removes its extra pod within milliseconds.
_TO_PUT_BACK = timedelta(seconds=15)
# After a surge that failed, the pod's evictions pass for this long.
_AFTER_FAILURE = timedelta(minutes=10)
# A drain that gives up before the hold ends, and starts again, must get through in the end.
_AFTER_LAST_ATTEMPT = timedelta(days=1)
_KEEP_FOR = timedelta(days=14)
# A drain asks for all of a node's pods within this time.
_FOR_OTHER_REQUESTS = timedelta(seconds=2)


class Answer(StrEnum):
    """Every answer but HELD lets the eviction through. These are the values of a metric's label."""

    HELD = "held"
    NOT_NEEDED = "not_needed"
    NOT_DRAINING = "not_draining"
    CANNOT_SURGE = "cannot_surge"
    GIVEN_UP = "given_up"
    EXEMPT = "exempt"
    ERROR = "error"


class Decision(NamedTuple):
    answer: Answer
    message: str = ""
    new_move: PodMove | None = None  # The caller stores it.


@dataclass(frozen=True)
class Times:
    settle: float
    timeout: float


def decide(
    objects: Objects, pod: Pod, moves: Sequence[PodMove], let_go: Iterable[str], times: Times, now: datetime
) -> Decision:
    """Answer a request to evict the pod.

    `moves` has every holder's open moves and the guard's ended ones, and `let_go` the UIDs of pods just let through.
    """
    own = [move for move in moves if move.spec.pod_uid == pod.uid]
    if any(move.status.phase == "TakingBack" and now < move.put_back_at + _TO_PUT_BACK for move in own):
        return Decision(Answer.HELD, "resettle is removing this pod's replacement, so this pod must stay for a moment.")
    earlier = max((move for move in own if move.is_held), key=lambda move: move.spec.started_at, default=None)
    if earlier and earlier.is_open and now >= earlier.held_until:
        return Decision(Answer.GIVEN_UP)
    if earlier and earlier.status.answers and earlier.status.phase in ("Settled", "Evicting"):
        return Decision(Answer.NOT_NEEDED)  # Our own request may have been refused, or never have been sent.
    if earlier and earlier.is_under_way:
        return _held(earlier)

    need = _Need(objects, pod, moves, let_go)
    if answer := need.why_not():
        return Decision(answer)
    if earlier and earlier.is_open:
        return _held(earlier)
    until = _end_of_hold(need, earlier, times, now)
    if until is None:
        return Decision(Answer.GIVEN_UP)
    attempt = 1 + max((move.spec.attempt for move in own if move.is_held), default=0)
    move = PodMove(
        namespace=pod.namespace,
        # Replicas that are asked at the same time come to the same name, so only one record is made.
        name=move_name(pod.name, pod.uid, GUARD, attempt),
        spec=need.spec(attempt, now, until, times.settle, now),
        status=PodMoveStatus(phase="Pending", holder=GUARD),
    )
    return _held(move)._replace(new_move=move)


def admitted(objects: Objects, move: PodMove, moves: Sequence[PodMove], now: datetime) -> PodMove | None:
    """Return a Pending move as it starts now, or None while it waits. `moves` has every holder's open moves."""
    pod: Pod | None = objects.watched("Pod", move.pod_key)
    spec = move.spec
    others = [other for other in moves if other.is_open and other.key != move.key]
    # Nothing would tell two replacements of one workload apart.
    is_surging = any(each.active for each in objects.pods_owned_by(move.namespace, spec.owners[1].reference))
    if is_surging or any(other.is_under_way and other.workload == move.workload for other in others):
        return None
    if pod is None or pod.uid != spec.pod_uid:
        return None
    # The guard's own pod goes last, since the others need it.
    is_needed = any(
        other.is_held and other.spec.source == pod.node and other.workload != move.workload for other in others
    )
    if pod.is_resettle and (is_needed or now - spec.started_at < _FOR_OTHER_REQUESTS):
        return None
    need = _Need(objects, pod, moves)
    if need.why_not():
        return None
    current = need.spec(spec.attempt, spec.started_at, move.held_until, spec.seconds.settle, now)
    return replace(move, spec=replace(current, grace_period_seconds=spec.grace_period_seconds))


class _Need:
    """Tells whether a pod's eviction would take its workload down, or could never be granted."""

    def __init__(self, objects: Objects, pod: Pod, moves: Sequence[PodMove], let_go: Iterable[str] = ()) -> None:
        self._objects = objects
        self._snapshot: Snapshot = objects.snapshot(with_pods=False)
        self._moving = {move.spec.pod_uid for move in moves if move.is_under_way}.union(let_go)
        self._is_detached = is_detached(pod)
        if self._is_detached:
            # Another holder's surge may yet be taken back, so the pod is judged as its ReplicaSet's.
            pod = replace(pod, owner=next((each for each in pod.owners if each.kind == "ReplicaSet"), None))
        self._pod = pod
        self.node = self._snapshot.nodes.get(pod.node)
        self._budgets = budgets_covering(self._snapshot, pod)

    def why_not(self) -> Answer | None:
        pod = self._pod
        snapshot = self._snapshot
        if not is_healthy(snapshot, pod) or not (self._is_detached or self._is_last_ready() or self.is_for_budget):
            return Answer.NOT_NEEDED
        # The API server grants no eviction of a pod that has two budgets.
        if len(self._budgets) > 1 or opt_out(snapshot, pod) or first_surge_obstacle(snapshot, pod):
            return Answer.CANNOT_SURGE
        return None if self.node and self.node.is_draining else Answer.NOT_DRAINING

    @property
    def is_for_budget(self) -> bool:
        return any(map(self._never_allows, self._budgets))

    def spec(self, attempt: int, asked_at: datetime, until: datetime, settle: float, now: datetime) -> PodMoveSpec:
        """Call it only if the pod can surge."""
        pod = self._pod
        replica_set = self._snapshot.owner(pod.namespace, pod.owner)
        assert replica_set
        deployment = self._snapshot.owner(pod.namespace, replica_set.metadata.controller)
        assert deployment
        siblings = self._siblings()
        newest = max(each.created or LONG_AGO for each in (pod, *siblings))
        # The replacement may wait for an autoscaler's new node for all of its time.
        ready = (now - asked_at + until - asked_at).total_seconds() + _AFTER_HOLD
        why = "its budget allows no eviction" if self.is_for_budget else "no other Ready pod of its workload stays"
        return PodMoveSpec(
            pod=pod.name,
            pod_uid=pod.uid,
            workload=f"Deployment/{deployment.name}",
            policy=GUARD,
            run=GUARD,
            attempt=attempt,
            strategy=DRAIN,
            violation=f"a drain has asked to evict it from {pod.node}, and {why}",
            method="Surge",
            source=pod.node,
            discards=tuple(volume.name for volume in pod.discarded_volumes),
            pod_created=pod.created,
            ready_before=1,
            template_hash=pod.labels[HASH_LABEL],
            owners=(MoveOwner.of("ReplicaSet", replica_set), MoveOwner.of("Deployment", deployment)),
            newest_pod_created=newest,
            newest_pods=tuple(each.uid for each in siblings if (each.created or LONG_AGO) == newest),
            budgets=tuple(budget.name for budget in self._budgets),
            allow_zero_budgets=True,
            seconds=Timing(
                ready=ready, unschedulable=ready, min_ready=replica_set.spec.min_ready_seconds, settle=settle
            ),
            started_at=asked_at,
            held_until=until,
            keep_until=(asked_at + _KEEP_FOR).replace(microsecond=0),
        )

    def _siblings(self) -> list[Pod]:
        pod = self._pod
        owned = self._objects.pods_owned_by(pod.namespace, pod.owner) if pod.owner else []
        return [each for each in owned if each.uid != pod.uid]

    def _is_last_ready(self) -> bool:
        """A drain asks for all of a node's pods at once, so none counts that is on this node or on a draining one."""
        snapshot = self._snapshot
        ready = (each for each in self._siblings() if is_healthy(snapshot, each) and each.uid not in self._moving)
        return all(each.node == self._pod.node or snapshot.nodes[each.node].is_draining for each in ready)

    def _never_allows(self, budget: Budget) -> bool:
        """Under a number of minAvailable, the status also expects the pods that are detached or terminating."""
        if budget.never_allows or not isinstance(budget.spec.min_available, int):
            return budget.never_allows
        replica_set = self._snapshot.owner(self._pod.namespace, self._pod.owner)
        deployment = replica_set.metadata.controller if replica_set else None
        detached = self._objects.pods_owned_by(self._pod.namespace, deployment) if deployment else []
        extra = len(detached) + sum(not each.active for each in self._siblings())
        return extra > 0 and budget.status.expected_pods - extra <= budget.status.desired_healthy


def _end_of_hold(need: _Need, earlier: PodMove | None, times: Times, now: datetime) -> datetime | None:
    """Return None if the pod's earlier holds have been enough. `earlier` has ended."""
    assert need.node
    is_urgent = any(taint.means(Meaning.SHORT_NOTICE) for taint in need.node.spec.taints)
    fresh = now + timedelta(seconds=min(times.timeout, _LONGEST_ON_SHORT_NOTICE) if is_urgent else times.timeout)
    if earlier is None:
        return fresh
    cause = earlier.status.cause
    has_attempts_left = earlier.spec.attempt < MOST_ATTEMPTS
    if cause == "Overtaken" and has_attempts_left and now < earlier.held_until:
        return earlier.held_until
    # Where the budget refuses anyway, a hold keeps no drain waiting.
    if not has_attempts_left and not need.is_for_budget and now < earlier.held_until + _AFTER_LAST_ATTEMPT:
        return None
    had_no_turn = need.is_for_budget and cause == "Cancelled" and now >= earlier.held_until
    return fresh if cause == "Uncordoned" or had_no_turn or now >= earlier.held_until + _AFTER_FAILURE else None


def _held(move: PodMove) -> Decision:
    until = f"{move.held_until:%H:%M:%S} UTC"
    message = f"resettle starts a replacement first, and evicts this pod once that is Ready, or lets you at {until}."
    return Decision(Answer.HELD, message)
