"""All that resettle concludes from earlier moves and from the clock: what it leaves alone, and why.

Some restrictions hold for every policy: back-offs, damage, holds and a pause. Windows and freezes are a policy's own.
The others last for the run that caused them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from resettle.model.codes import Reason
from resettle.model.pause import USUAL_NAMESPACE
from resettle.model.pod_moves import Cause, PodMove
from resettle.model.snapshot import Snapshot
from resettle.planning.back_off import MOST_ATTEMPTS, MOST_MISSES, describe, is_miss, last_counted, rooms_made_in_vain
from resettle.planning.damage import revision_of
from resettle.planning.freezes import freeze_of, pause_of
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.policy.calendar import Calendar
from resettle.policy.drain import Flag
from resettle.wording import counted

CLUSTER = ""
# One failure may be the workload's own fault. Two point to a cause that the namespace's workloads share.
_FAILURES_THAT_HOLD = 2
_MOST_MISSES_OF_RUN = 6
_ALWAYS = Calendar()


class Blocks(Enum):
    EVERYTHING = auto()
    STARTS = auto()  # Nothing has gone wrong, and it is only not the time.
    POLICIES = auto()  # A drain may still move the pods, since it cannot loop.
    REPLACEMENTS = auto()  # A finished pod may still be removed.
    READY_PODS = auto()
    SOFT_RULES = auto()
    PLAIN_EVICTIONS = auto()
    DOWNTIME = auto()
    CHANCES = auto()  # Only moves that are sure to land well may start.
    STEERING = auto()
    MAKING_ROOM = auto()  # The scope is the UID of a Pending pod's owner.


class Restriction(NamedTuple):
    scope: str  # It is a pod's UID, the key of a workload or a Service, a namespace, or CLUSTER.
    blocks: Blocks
    refusal: Refusal  # With no `until`, it ends with its run, or when its cause is mended.


_ALREADY_ASKED = refuse("LimitReached", Remedy.RUN_AGAIN, "this run has asked to evict it already.")
_JUST_MADE = refuse(
    "LimitReached", Remedy.RUN_AGAIN, "this run has just made it, and moves no pod twice. A later run can."
)
# A workload whose eviction was given up for one of these causes is left alone, with this reason.
_REFUSED: dict[Cause | None, Reason] = {
    "Budget": "DisruptionBudget",
    "Refused": "EvictionRefused",
    "Migrating": "EvictionRefused",
    "Error": "EvictionRefused",
    "Forbidden": "EvictionRefused",
}
_REMEDY_FOR_SURGE: dict[Cause | None, Remedy] = {
    "NotCreated": Remedy.REPAIR_NEW_PODS,
    "NotRunning": Remedy.REPAIR_NEW_PODS,
    "ScaledUp": Remedy.OPT_OUT_OF_SURGE,
    "Unanswered": Remedy.ALLOW_EVICTION,
    "NotRecorded": Remedy.ALLOW_RECORDS,
    **dict.fromkeys(_REFUSED, Remedy.ALLOW_EVICTION),
}


def restrictions(
    moves: Sequence[PodMove],
    snapshot: Snapshot,
    now: datetime,
    *,
    max_failures: int,
    run: str | None = None,
    calendar: Calendar = _ALWAYS,
    home: str = USUAL_NAMESPACE,
) -> list[Restriction]:
    """The moves must have been reviewed on this snapshot. Within a scope, the most telling restriction comes first."""
    own = [move for move in moves if move.spec.run == run]
    damage = [move for move in moves if move.is_damage]
    freeze = freeze_of(pause_of(snapshot.namespaces.get, home, now), calendar, now)
    return [
        *([Restriction(CLUSTER, Blocks.STARTS, freeze)] if freeze else []),
        *(restriction for move in own for restriction in _after_move(move)),
        *_after_misses(own),
        *_after_failed_surges(own),
        *_halts(own, sum(move.spec.run != run for move in damage), max_failures),
        *_back_offs(moves, snapshot, now),
        *_back_offs_from_pending_pods(moves, now),
        *_for_damage(damage, max_failures),
    ]


def is_failure(move: PodMove) -> bool:
    """Return whether the move counts toward limits.maxFailures in its own run."""
    was_in_vain = move.status.outcome == "NotBound" or (move.status.evicted and _went_astray(move))
    return move.has_cost_a_pod or move.status.cause == "Error" or was_in_vain


def service_scopes(namespace: str, services: Iterable[str]) -> list[str]:
    return [f"{namespace}/Service/{name}" for name in services]


def hold(namespace: str, template: str, **facts: Fact) -> Refusal:
    template = "its namespace is held, because " + template
    refusal = refuse("NamespaceHeld", Remedy.END_HOLD, template, namespace=ObjectRef("Namespace", namespace), **facts)
    return refusal.in_drain_lifted_by(Flag.ALLOW_DOWNTIME)


def _after_move(move: PodMove) -> Iterator[Restriction]:
    """A run moves a pod once, and leaves a workload alone after its first failure."""
    status = move.status
    if status.outcome == "TakenBack":
        yield from _after_take_back(move)
    elif status.outcome == "NotEvicted":
        yield from _after_refusal(move)
    elif status.phase != "Pending":
        yield Restriction(move.spec.pod_uid, Blocks.EVERYTHING, _ALREADY_ASKED)
        if status.replacement_uid:
            yield Restriction(status.replacement_uid, Blocks.EVERYTHING, _JUST_MADE)
        # A drain takes all of a broken workload's pods, although each stays broken.
        if status.phase == "Failed" and (move.spec.ready_before or not move.is_for_drain):
            yield _after_sibling(move, "WorkloadUnsettled", Remedy.REPAIR_WORKLOAD)
        elif _went_astray(move):
            yield _after_sibling(move, "WouldReturn", Remedy.REQUIRE_BETTER_NODE)


def _went_astray(move: PodMove) -> bool:
    return not move.is_open and move.landed_unforeseen


def _after_sibling(move: PodMove, reason: Reason, remedy: Remedy) -> Restriction:
    template = "{sibling}, of the same workload, was moved first, and that went wrong. {outcome}"
    refusal = refuse(reason, remedy, template, sibling=_pod(move), outcome=move.status.message)
    return Restriction(move.workload.key, Blocks.EVERYTHING, refusal)


def _after_refusal(move: PodMove) -> Iterator[Restriction]:
    cause = move.status.cause
    said = move.status.message
    if reason := _REFUSED.get(cause):
        own = refuse(reason, Remedy.ALLOW_EVICTION, "its eviction was refused: {said}", said=said)
        yield Restriction(move.spec.pod_uid, Blocks.EVERYTHING, own)
        template = "the eviction of {sibling}, of the same workload, was refused: {said}"
        of_sibling = refuse(reason, Remedy.ALLOW_EVICTION, template, sibling=_pod(move), said=said)
        yield Restriction(move.workload.key, Blocks.EVERYTHING, of_sibling)
    elif cause in ("Gone", "Unanswered"):
        yield Restriction(move.spec.pod_uid, Blocks.EVERYTHING, _ALREADY_ASKED)
    elif cause == "Changing":
        refusal = refuse("WorkloadUnsettled", Remedy.WAIT, "{said}", said=said)
        yield Restriction(move.spec.pod_uid, Blocks.EVERYTHING, refusal)
    elif cause == "PatchRefused":
        template = "a change that its move needs was refused. {said}"
        refusal = refuse("EvictionRefused", Remedy.ALLOW_CHANGES, template, said=said)
        yield Restriction(move.workload.key, Blocks.EVERYTHING, refusal)
    elif cause == "NotRecorded":
        template = "a move starts only once its PodMove is stored, and that failed. {said}"
        refusal = refuse("NotRecorded", Remedy.ALLOW_RECORDS, template, said=said)
        yield Restriction(move.namespace, Blocks.EVERYTHING, refusal)
    elif cause == "TaintRefused":
        # Some clusters, such as AKS Automatic, refuse every taint.
        yield Restriction(CLUSTER, Blocks.STEERING, refuse("WouldReturn", Remedy.RESUME_STEERING, "{said}", said=said))


def _after_take_back(move: PodMove) -> Iterator[Restriction]:
    status = move.status
    attempts = move.spec.attempt
    if status.cause in ("Missed", "Overtaken") and attempts < MOST_ATTEMPTS and not status.left_detached:
        return
    template = "its move was taken back." if attempts == 1 else "its move was taken back {attempts} times."
    remedy = _REMEDY_FOR_SURGE.get(status.cause, Remedy.RUN_AGAIN)
    refusal = refuse("TakenBack", remedy, template + " {why}", attempts=attempts, why=status.message)
    yield Restriction(move.spec.pod_uid, Blocks.EVERYTHING, refusal)
    if status.cause != "Missed":
        template = "the move of {sibling}, of the same workload, was taken back. {why}"
        of_sibling = replace(refusal, template=template, facts={"sibling": move.spec.pod, "why": status.message})
        yield Restriction(move.workload.key, Blocks.EVERYTHING, of_sibling)


def _after_misses(own: list[PodMove]) -> Iterator[Restriction]:
    """One miss is no failure, but many in a row mean that the chances are wrong."""
    in_a_row: Counter[str] = Counter()
    for move in own:
        has_missed = is_miss(move)
        if has_missed is None:
            continue
        workload = move.workload
        for scope in (workload.key, CLUSTER):
            in_a_row[scope] = in_a_row[scope] + 1 if has_missed else 0
        if in_a_row[workload.key] == MOST_MISSES:
            template = "{misses} moves of {workload} in a row have landed on a node that is no better."
            refusal = refuse("WouldReturn", Remedy.RUN_AGAIN, template, misses=MOST_MISSES, workload=workload)
            yield Restriction(workload.key, Blocks.EVERYTHING, refusal)
        if in_a_row[CLUSTER] == _MOST_MISSES_OF_RUN:
            template = "{misses} moves in a row have missed, so this run makes only sure ones."
            refusal = refuse("WouldReturn", Remedy.RUN_AGAIN, template, misses=_MOST_MISSES_OF_RUN)
            yield Restriction(CLUSTER, Blocks.CHANCES, refusal)


def _after_failed_surges(own: list[PodMove]) -> Iterator[Restriction]:
    """A surge that is taken back costs nothing, but what it has shown would cost a plain eviction its pod."""
    failures: Counter[str] = Counter()
    for move in own:
        if move.status.outcome == "TakenBack" and move.status.cause in ("NotCreated", "NotRunning"):
            failures[move.namespace] += 1
            if move.status.cause == "NotCreated" or failures[move.namespace] >= _FAILURES_THAT_HOLD:
                template = "new pods do not run in its namespace, as the surge of {other} has shown. {why}"
                why = move.status.message
                refusal = refuse("NamespaceHeld", Remedy.REPAIR_NEW_PODS, template, other=_pod(move), why=why)
                yield Restriction(move.namespace, Blocks.PLAIN_EVICTIONS, refusal)


def _halts(own: list[PodMove], earlier_damage: int, max_failures: int) -> Iterator[Restriction]:
    for move in own:
        if move.status.outcome == "Unschedulable":
            # The model was wrong about the cluster, so no other move can be trusted.
            yield _halt("Moving {pod.key} went wrong. {why}", pod=_pod(move), why=move.status.message)
    failures = [move for move in own if is_failure(move)]
    if failures and len(failures) + earlier_damage >= max_failures:
        last = max(failures, key=lambda move: move.status.finished_at or move.spec.started_at)
        failed = counted(len(failures) + earlier_damage, "move")
        when = f", {earlier_damage} of them in earlier runs" if earlier_damage else ""
        template = "{failed} went wrong{when} (limits.maxFailures). The last: {why}"
        yield _halt(template, failed=failed, when=when, why=last.status.message)


def _halt(template: str, **facts: Fact) -> Restriction:
    refusal = refuse("LimitReached", Remedy.RUN_AGAIN, template, **facts)
    instead = "the run ended before its turn. A later run can move it."
    return Restriction(CLUSTER, Blocks.EVERYTHING, refusal.only_for("", instead))


def _back_offs(moves: Sequence[PodMove], snapshot: Snapshot, now: datetime) -> Iterator[Restriction]:
    """Without these, each scheduled run would repeat a move that does not help."""
    for workload, move in last_counted(moves).items():
        counters = move.status.counters
        assert counters
        until = counters.back_off_until
        if until and until > now:
            why = f"{describe(counters)} until {until:%Y-%m-%d %H:%M:%S} UTC."
            refusal = refuse("BackingOff", Remedy.END_BACK_OFF, "{why}", why=why, workload=workload)
            blocks = Blocks.SOFT_RULES if counters.soft_only else Blocks.POLICIES
            yield Restriction(workload.key, blocks, refusal.ending_at(until))
        has_failed = counters.failed_revision and counters.failed_revision == revision_of(snapshot, workload)
        if has_failed and counters.matters_until > now:
            template = (
                "the last new pod of {workload} did not run, so it moves only by surge until its template changes."
            )
            refusal = refuse("BackingOff", Remedy.END_BACK_OFF, template, workload=workload)
            refusal = refusal.in_drain_lifted_by(Flag.ALLOW_DOWNTIME)
            yield Restriction(workload.key, Blocks.PLAIN_EVICTIONS, refusal.ending_at(counters.matters_until))


def _back_offs_from_pending_pods(moves: Sequence[PodMove], now: datetime) -> Iterator[Restriction]:
    for owner, (move, until) in rooms_made_in_vain(moves, now).items():
        if until > now:
            ends = f"No more room is made until {until:%Y-%m-%d %H:%M:%S} UTC."
            template = "{pod.key} was moved to make room for it or a pod of its owner, which was then not bound. {ends}"
            refusal = refuse(
                "BackingOff", Remedy.END_BACK_OFF, template, pod=_pod(move), workload=move.workload, ends=ends
            )
            refusal = refusal.only_for(move.namespace, f"room was made for it, and it was not bound. {ends}")
            yield Restriction(owner, Blocks.MAKING_ROOM, refusal.ending_at(until))


def _for_damage(damage: list[PodMove], max_failures: int) -> Iterator[Restriction]:
    by_namespace = defaultdict(list)
    for move in damage:
        by_namespace[move.namespace].append(move.workload)
        template = "{workload} has not recovered from the move of {pod}: {failure}"
        facts: dict[str, Fact] = {"workload": move.workload, "pod": move.spec.pod, "failure": move.status.message}
        refusal = refuse("WorkloadUnsettled", Remedy.REPAIR_WORKLOAD, template, **facts)
        # A crash-looping replacement is Ready now and then, and the workload's other checks would pass at that moment.
        yield Restriction(move.workload.key, Blocks.READY_PODS, refusal)
        for service in service_scopes(move.namespace, move.spec.services):
            yield Restriction(service, Blocks.DOWNTIME, refusal.preceded_by("it shares a Service with {workload}. "))

    for namespace, workloads in by_namespace.items():
        if len(workloads) >= _FAILURES_THAT_HOLD:
            template = "{count:replacement} of pods that resettle moved there are not Ready, in {workloads}."
            refusal = hold(namespace, template, count=len(workloads), workloads=sorted(set(workloads)))
            yield Restriction(namespace, Blocks.REPLACEMENTS, refusal)

    if len(damage) >= max_failures:
        # Otherwise each run, and each policy, would have `maxFailures` more pods to lose.
        refusal = refuse(
            "LimitReached",
            Remedy.REPAIR_WORKLOAD,
            "limits.maxFailures ({limit}) is used up by replacements that are still not Ready, in {workloads}. "
            "Repair them, or have them forgotten with: resettle resume NAMESPACE",
            limit=max_failures,
            workloads=sorted({move.workload.key for move in damage}),
        )
        instead = (
            "too many of the cluster's moves have gone wrong (limits.maxFailures). It can move once those are repaired."
        )
        yield Restriction(CLUSTER, Blocks.EVERYTHING, refusal.only_for("", instead))


def _pod(move: PodMove) -> ObjectRef:
    return ObjectRef("Pod", move.spec.pod, move.namespace)
