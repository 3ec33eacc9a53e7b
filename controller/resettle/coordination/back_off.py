"""When a workload is left alone: after a move that failed, after steady misses, or when its moves are being undone."""

from datetime import datetime, timedelta
from textwrap import shorten

from msgspec.structs import replace

from resettle.coordination.memory import Intent, Memory, WorkloadRecord, describe_pause
from resettle.execution.misses import MOST_MISSES
from resettle.model.durations import parse_duration, show_duration
from resettle.policy.safety import BackOff
from resettle.report.value import Outcome

# A move may be undone once by chance. The second time starts a pause.
RETURNS_ALLOWED = 1
# A move that has lasted this long was worth making. It is over a day, so that a nightly policy can see a loop.
LASTING = timedelta(days=2)
_MOST_SOURCES = 5
_MOST_MISSED = 50
_LONGEST_CAUSE = 300


def count_move(memory: Memory, uid: str, settings: BackOff, now: datetime) -> str | None:
    """Notes that the pod has left. Says why, if its workload is now to be left alone."""
    intent = memory.intents[uid]
    memory.intents[uid] = replace(intent, counted=True)
    if intent.counted or intent.renewal:
        return None
    record = _record(memory, intent, now)
    if intent.pod in record.missed or (record.moved_at and intent.pod_created < record.moved_at):
        # Work that is left over from the same violation.
        sources = tuple(dict.fromkeys([*record.sources, intent.source]))
        missed = tuple(name for name in record.missed if name != intent.pod)
        memory.workloads[intent.key] = replace(record, sources=sources[-_MOST_SOURCES:], missed=missed)
        return None

    is_recent = record.moved_at is not None and now - max(record.moved_at, record.until or record.moved_at) < LASTING
    undoing = _how_it_undoes(intent, record) if is_recent else None
    if undoing:
        returns = record.returns + 1
    elif is_recent and not intent.soft_strategy:
        returns = record.returns  # A hard rule is new work, and neither adds to a loop nor ends it.
    else:
        returns = 0
    memory.workloads[intent.key] = replace(
        record,
        moved_at=intent.at.replace(microsecond=0),  # Creation times are in whole seconds.
        returns=returns,
        policy=intent.policy,
        sources=(intent.source,),
        soft_strategy=intent.soft_strategy or record.soft_strategy,
    )
    if undoing and returns > RETURNS_ALLOWED:
        return start_pause(memory, intent, f"{undoing}, {returns} times.", settings, now, bool(intent.soft_strategy))
    return None


def count_chance(memory: Memory, intent: Intent, outcome: Outcome, settings: BackOff, now: datetime) -> str | None:
    """Notes how a move on a chance has landed. Says why, if its workload is now to be left alone."""
    record = _record(memory, intent, now)
    if outcome.helped:
        memory.workloads[intent.key] = replace(record, misses=0)
        return None
    misses = record.misses + 1
    missed = (*record.missed, outcome.replacement or "")[-_MOST_MISSED:]
    memory.workloads[intent.key] = replace(record, misses=misses, missed=missed)
    if misses < MOST_MISSES:
        return None
    cause = f"{misses} of its moves in a row have landed on a node that is no better."
    return start_pause(memory, intent, cause, settings, now, soft_only=True)


def start_pause(
    memory: Memory, intent: Intent, cause: str, settings: BackOff, now: datetime, soft_only: bool = False
) -> str | None:
    """Leaves the workload alone for twice as long as last time, and says so. A run does that at most once."""
    record = _record(memory, intent, now)
    cause = shorten(cause, _LONGEST_CAUSE)
    if record.paused_by == intent.run:
        if record.soft_only and not soft_only:
            memory.workloads[intent.key] = replace(record, cause=cause, soft_only=False)
        return None
    doubled = parse_duration(settings.initial) * 2 ** min(record.pauses, 64)
    seconds = min(doubled, parse_duration(settings.max))
    memory.workloads[intent.key] = replace(
        record,
        pauses=record.pauses + 1,
        paused_by=intent.run,
        until=now + timedelta(seconds=seconds),
        cause=cause,
        soft_only=soft_only,
    )
    return f"{cause} {describe_pause(soft_only)} for {show_duration(seconds)}."


def _how_it_undoes(intent: Intent, record: WorkloadRecord) -> str | None:
    """For the move of a pod that was made since the workload's last move."""
    by_another_policy = bool(record.policy) and intent.policy != record.policy
    goes_back = intent.to in record.sources
    both_soft = bool(intent.soft_strategy and record.soft_strategy)
    if by_another_policy and (goes_back or both_soft):
        return f"The policies {record.policy} and {intent.policy} have passed its pods to and fro"
    if both_soft and intent.soft_strategy == record.soft_strategy:
        return f"Its pods have broken {intent.soft_strategy} again after being moved"
    return None


def _record(memory: Memory, intent: Intent, now: datetime) -> WorkloadRecord:
    known = memory.workloads.get(intent.key) or WorkloadRecord(workload=intent.key, updated=now)
    return replace(known, updated=now.replace(microsecond=0))
