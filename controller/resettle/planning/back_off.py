"""Decides when a workload backs off: after a move that failed, after steady misses, or when its moves are undone.

Each move that ends carries its workload's counters forward from the one before.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from textwrap import shorten

from msgspec.structs import replace

from resettle.model.durations import show_duration
from resettle.model.pod_moves import FORGET_AFTER, Counters, PodMove
from resettle.model.workloads import Workload

# A run tries a surge this often, if it misses or someone else comes in its way.
MOST_ATTEMPTS = 3
# This many misses of one workload in a row start a back-off.
MOST_MISSES = 3
# A move may be undone once by chance. The second time starts a back-off.
_RETURNS_ALLOWED = 1
# A move that has lasted this long was worth making. It is over a day, so that a nightly policy can see a loop.
_LASTING = timedelta(days=2)
# A surge that is taken back for one of these causes would go no better in the next run.
_FAILED_SURGE = ("NotCreated", "NotRunning", "ScaledUp", "Budget", "Refused", "Migrating")
_MOST_SOURCES = 5
_MOST_MISSED = 50
_LONGEST_CAUSE = 300


def last_counted(moves: Iterable[PodMove]) -> dict[Workload, PodMove]:
    """Return each workload's move that has its valid counters."""
    counted = [(move.status.counters.updated, move) for move in moves if move.status.counters]
    counted.sort(key=lambda each: each[0])
    return {move.workload: move for _, move in counted}


def is_miss(move: PodMove) -> bool | None:
    """Return whether a move on a chance has missed. A surge has only once its last attempt has. None says nothing."""
    if move.spec.chance == 100 or move.status.helped is None:
        return None
    if move.surges and not move.status.helped:
        return move.spec.attempt >= MOST_ATTEMPTS or None
    return not move.status.helped


def counted(move: PodMove, earlier: Counters | None, now: datetime) -> PodMove:
    """Return a move that has just ended with its workload's new counters, and with the back-off that it begins."""
    status = move.status
    # The drain guard does not know its workloads' earlier moves, and must not undo their back-offs.
    if status.outcome in ("NotEvicted", "Unknown") or move.is_held:
        return move
    move = _carrying(move, earlier, now)
    if status.evicted and move.spec.tier != "Renewal" and not move.is_for_drain:
        move = _count_eviction(move, now)
    if status.outcome in ("Ready", "NotBound"):
        move = _with_counters(move, failed_revision="")
    elif move.surges and status.cause in ("NotCreated", "NotRunning"):
        move = _with_counters(move, failed_revision=move.spec.revision)

    # A broken pod that stays broken on a better node was moved for good cause, unless a cure was the very goal.
    stays_broken = status.outcome == "NotReady" and move.spec.tier == "Renewal" and status.cause != "NodeLost"
    if move.has_cost_a_pod or stays_broken or status.outcome == "Unschedulable":
        return _backing_off(move, _did_not_help(move), now)
    if status.outcome == "TakenBack" and status.cause in _FAILED_SURGE:
        return _backing_off(move, f"The surge of {move.spec.pod} was taken back. {status.message}", now)
    if move.landed_unforeseen and (status.evicted or move.spec.attempt >= MOST_ATTEMPTS):
        return _backing_off(move, _did_not_help(move), now, soft_only=move.spec.tier == "Soft")
    return _count_chance(move, now)


def failed_late(move: PodMove, earlier: Counters | None, now: datetime) -> PodMove:
    """Begin a back-off for a move that was counted already, and whose replacement has failed since."""
    return _backing_off(_carrying(move, earlier, now), _did_not_help(move), now)


def rooms_made_in_vain(moves: Iterable[PodMove], now: datetime) -> dict[str, tuple[PodMove, datetime]]:
    """By the UID of a Pending pod's owner: the last move after which the pod was not bound, and its back-off's end."""
    in_a_row: dict[str, list[PodMove]] = defaultdict(list)
    for move in sorted((each for each in moves if each.completes_room), key=lambda each: each.spec.started_at):
        assert move.spec.room_for
        if is_room_in_vain(move, now):
            in_a_row[move.spec.room_for.owner_uid].append(move)
        elif move.status.outcome == "Ready":
            in_a_row.pop(move.spec.room_for.owner_uid, None)
    found = {}
    for uid, (*earlier, last) in in_a_row.items():
        found[uid] = (last, (last.status.finished_at or now) + timedelta(seconds=_doubled(last, len(earlier))))
    return found


def is_room_in_vain(move: PodMove, now: datetime) -> bool:
    """Return whether the move still counts toward a Pending pod's back-off."""
    status = move.status
    lasts = timedelta(seconds=move.spec.seconds.longest_back_off) + FORGET_AFTER
    return status.outcome == "NotBound" and not status.forgiven and now < (status.finished_at or now) + lasts


def fresh_counters(earlier: Counters | None, now: datetime) -> Counters:
    """Return empty counters that take the place of the earlier ones, also if the clock has not moved on."""
    return Counters(updated=max(now, earlier.updated + timedelta(microseconds=1)) if earlier else now)


def describe(counters: Counters) -> str:
    return f"{counters.cause} {'It is not moved for a soft rule' if counters.soft_only else 'It is left alone'}"


def _carrying(move: PodMove, earlier: Counters | None, now: datetime) -> PodMove:
    counters = fresh_counters(earlier, now)
    if earlier and earlier.matters_until > now:
        counters = replace(earlier, updated=counters.updated)
    return move.with_status(counters=counters)


def _count_eviction(move: PodMove, now: datetime) -> PodMove:
    spec = move.spec
    counters = _counters(move)
    moved_at = counters.moved_at
    if spec.pod in counters.missed or (moved_at and (spec.pod_created or now) < moved_at):
        # This is work that is left over from the same violation.
        sources = tuple(dict.fromkeys([*counters.sources, spec.source]))
        missed = tuple(name for name in counters.missed if name != spec.pod)
        return _with_counters(move, sources=sources[-_MOST_SOURCES:], missed=missed)

    is_soft = spec.tier == "Soft"
    is_recent = moved_at is not None and now - max(moved_at, counters.back_off_until or moved_at) < _LASTING
    undoing = _how_it_undoes(move, counters) if is_recent else None
    if undoing:
        returns = counters.returns + 1
    elif is_recent and not is_soft:
        returns = counters.returns  # A hard rule is new work, and neither adds to a loop nor ends it.
    else:
        returns = 0
    move = _with_counters(
        move,
        moved_at=spec.started_at.replace(microsecond=0),  # Creation times are in whole seconds.
        returns=returns,
        policy=spec.policy,
        sources=(spec.source,),
        soft_strategy=spec.strategy if is_soft else counters.soft_strategy,
    )
    if undoing and returns > _RETURNS_ALLOWED:
        return _backing_off(move, f"{undoing}, {returns} times.", now, soft_only=is_soft)
    return move


def _how_it_undoes(move: PodMove, counters: Counters) -> str | None:
    """This is asked of the move of a pod that was made since the workload's last move."""
    spec = move.spec
    by_another_policy = bool(counters.policy) and spec.policy != counters.policy
    goes_back = spec.expected_node in counters.sources
    both_soft = spec.tier == "Soft" and bool(counters.soft_strategy)
    if by_another_policy and (goes_back or both_soft):
        return f"The policies {counters.policy} and {spec.policy} have passed its pods to and fro"
    if both_soft and spec.strategy == counters.soft_strategy:
        fault = "been in a Pending pod's way" if spec.strategy == "pendingPods" else f"broken {spec.strategy}"
        return f"Its pods have {fault} again after being moved"
    return None


def _count_chance(move: PodMove, now: datetime) -> PodMove:
    has_missed = is_miss(move)
    if has_missed is None:
        return move
    if not has_missed:
        return _with_counters(move, misses=0)
    counters = _counters(move)
    misses = counters.misses + 1
    left_misplaced = [move.status.replacement] if move.status.evicted else []
    move = _with_counters(move, misses=misses, missed=(*counters.missed, *left_misplaced)[-_MOST_MISSED:])
    if misses < MOST_MISSES:
        return move
    cause = f"{misses} of its moves in a row have landed on a node that is no better."
    return _backing_off(move, cause, now, soft_only=True)


def _backing_off(move: PodMove, cause: str, now: datetime, soft_only: bool = False) -> PodMove:
    """Leave the workload alone for twice as long as last time. One run does that at most once."""
    counters = _counters(move)
    cause = shorten(cause, _LONGEST_CAUSE)
    if counters.back_off_run == move.spec.run:
        is_wider = counters.soft_only and not soft_only
        return _with_counters(move, cause=cause, soft_only=False) if is_wider else move
    seconds = _doubled(move, counters.back_offs)
    move = _with_counters(
        move,
        back_offs=counters.back_offs + 1,
        back_off_run=move.spec.run,
        back_off_until=now + timedelta(seconds=seconds),
        cause=cause,
        soft_only=soft_only,
    )
    return move.with_status(back_off=f"{describe(_counters(move))} for {show_duration(seconds)}.")


def _doubled(move: PodMove, times: int) -> float:
    timing = move.spec.seconds
    return min(timing.first_back_off * 2.0 ** min(times, 64), timing.longest_back_off)


def _did_not_help(move: PodMove) -> str:
    return f"Moving {move.spec.pod} did not help. {move.status.message}"


def _counters(move: PodMove) -> Counters:
    assert move.status.counters
    return move.status.counters


def _with_counters(move: PodMove, **changes: object) -> PodMove:
    return move.with_status(counters=replace(_counters(move), **changes))
