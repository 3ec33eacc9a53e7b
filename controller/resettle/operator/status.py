"""The steps that a policy's status goes through. Each takes the policy as it is, and gives the status to write."""

import secrets
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from resettle.cluster.resources.records import PolicyStatus, RunRecord, RunResult, StatusCondition
from resettle.model.durations import parse_duration
from resettle.operator import timetable
from resettle.operator.policies import Entry
from resettle.report.value import Summary

# Bounds a loop in which the run itself kills the operator, as by using up its memory.
MOST_RESUMES = 4
_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_MESSAGE = 4096


def observed(entry: Entry, now: datetime) -> PolicyStatus:
    """The status brought up to date with the spec and the time."""
    status = replace(
        entry.status, observed_generation=entry.object.generation, next_run_time=timetable.next_run_time(entry, now)
    )
    if entry.policy and entry.policy.spec.suspend and timetable.is_requested(entry):
        # A request that was kept would evict pods at a surprising time, whenever the policy is next unsuspended.
        status = replace(status, last_run_now=entry.object.run_now)
    return _with_conditions(entry, status, now)


def started(entry: Entry, now: datetime) -> PolicyStatus:
    """The status with a new run under way, if one is due. That run serves everything that is due."""
    trigger = timetable.due(entry, now)
    if not trigger or not entry.policy:
        return entry.status
    run = RunRecord(
        name=f"{entry.name[:200].rstrip('.-')}-{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        trigger=trigger,
        dry_run=entry.policy.spec.dry_run,
        policy_generation=entry.object.generation,
        started_at=now,
        deadline=now + timedelta(seconds=parse_duration(entry.policy.spec.max_run_duration)),
    )
    if trigger == "Resume" and (last := entry.status.last_run):
        run = replace(run, deadline=last.deadline, resumes=last.resumes + 1, attempts=last.attempts)
    status = observed(entry, now)
    if entry.schedule and status.next_run_time and status.next_run_time <= now:
        status = replace(status, next_run_time=entry.schedule.next_after(now))
    status = replace(status, active_run=run, last_run_now=entry.object.run_now or status.last_run_now)
    return _with_conditions(entry, status, now)


def advanced(entry: Entry, run: RunRecord) -> PolicyStatus:
    return replace(entry.status, active_run=run) if is_active(entry, run) else entry.status


def ended(
    run: RunRecord,
    result: RunResult,
    message: str,
    now: datetime,
    *,
    summary: Summary | None = None,
    retry: bool = False,
) -> RunRecord:
    """The record of a run that is over. An interrupted one is resumed at once, and one to `retry` after a pause."""
    resume_at = now if result == "Interrupted" else now + _FIRST_RETRY * 2**run.resumes if retry else None
    if resume_at and (run.resumes >= MOST_RESUMES or resume_at >= run.deadline):
        resume_at = None
    message = message[:_LONGEST_MESSAGE]
    return replace(run, result=result, message=message, finished_at=now, resume_at=resume_at, summary=summary)


def closed(entry: Entry, run: RunRecord, now: datetime) -> PolicyStatus:
    """The status with this run as the last one, unless another replica has closed it already."""
    if not is_active(entry, run):
        return entry.status
    status = replace(entry.status, active_run=None, last_run=run)
    if run.result == "Completed":
        status = replace(status, last_success_time=run.finished_at)
    return _with_conditions(entry, status, now)


def is_active(entry: Entry, run: RunRecord) -> bool:
    return entry.status.active_run is not None and entry.status.active_run.name == run.name


def _with_conditions(entry: Entry, status: PolicyStatus, now: datetime) -> PolicyStatus:
    since = {(old.type, old.status): old.last_transition_time for old in status.conditions}
    conditions = tuple(
        StatusCondition(
            type=kind,
            status=holds,
            reason=reason,
            message=message[:_LONGEST_MESSAGE],
            observed_generation=entry.object.generation,
            last_transition_time=since.get((kind, holds), now.replace(microsecond=0)),
        )
        for kind, holds, reason, message in _conditions(entry, status)
    )
    return replace(status, conditions=conditions)


def _conditions(entry: Entry, status: PolicyStatus) -> Iterator[tuple[str, Literal["True", "False"], str, str]]:
    if not entry.policy:
        yield "Ready", "False", "InvalidPolicy", entry.problem
    elif entry.policy.spec.suspend:
        yield "Ready", "True", "Suspended", "The policy is valid, and starts no run while it is suspended."
    elif entry.schedule:
        yield "Ready", "True", "Scheduled", "The policy runs on its schedule."
    else:
        yield "Ready", "True", "OnRequest", "The policy has no schedule. Set the annotation resettle.dev/run-now."
    if run := status.active_run:
        yield "Running", "True", run.trigger, f"{run.name} is under way."
    else:
        yield "Running", "False", "Idle", "No run is under way."
    if (last := status.last_run) and last.result:
        yield "LastRunSucceeded", "True" if last.result == "Completed" else "False", last.result, last.message
