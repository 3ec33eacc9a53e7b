"""The steps that a policy's status goes through. Each takes the policy as it is, and gives the status to write."""

import secrets
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from resettle.cluster.resources.records import (
    Attempts,
    PendingRun,
    PolicyState,
    PolicyStatus,
    Progress,
    RunRecord,
    RunResult,
    StatusCondition,
)
from resettle.model.durations import parse_duration
from resettle.model.pod_moves import PodMove
from resettle.operator import timetable
from resettle.operator.policies import ParsedPolicy
from resettle.planning.freezes import freeze_of
from resettle.planning.history import EvictionCounts
from resettle.planning.refusal import Refusal
from resettle.report.build import damage_of, freeze_for
from resettle.report.phrases import damaged_workloads, what_happened
from resettle.report.value import Report

# Bounds a loop in which the run itself kills the operator, as by using up its memory.
MOST_RESUMES = 4
_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_MESSAGE = 4096
NO_PROGRESS = Progress(done=0, under_way=0, planned=0)
_DAMAGED = "WorkloadsDamaged"
MISSING_RIGHTS = "MissingRights"

# Its type, status, reason and message.
_Condition = tuple[str, Literal["True", "False", "Unknown"], str, str]
_NO_DAMAGE: _Condition = (_DAMAGED, "False", "NoDamage", "No move of this policy has damaged a workload.")


def observed(
    parsed: ParsedPolicy, now: datetime, pause: Refusal | None = None, missing_rights: str | None = None
) -> PolicyStatus:
    """Bring the status up to date with the spec, the time, the cluster's pause and the operator's rights."""
    freeze = freeze_of(pause, parsed.policy.spec.calendar, now) if parsed.policy else None
    status = replace(_with_timetable(parsed, now), freeze=freeze_for(freeze))
    return _with_conditions(parsed, status, now, missing_rights=missing_rights)


def _with_timetable(parsed: ParsedPolicy, now: datetime) -> PolicyStatus:
    status = replace(
        parsed.status,
        observed_generation=parsed.object.generation,
        next_run_time=timetable.next_run_time(parsed, now),
        pending_run=timetable.pending_run(parsed),
    )
    if parsed.policy and parsed.policy.spec.suspend and timetable.is_requested(parsed):
        # A request that was kept would evict pods at a surprising time, whenever the policy is next unsuspended.
        status = replace(status, last_run_now=parsed.object.run_now)
    return status


def changed(parsed: ParsedPolicy, cause: str, last_change: datetime, now: datetime) -> PolicyStatus:
    """The status that asks for a run, unless one has begun since the last change."""
    status = _with_timetable(parsed, now)
    run = status.active_run or status.last_run
    is_served = run is not None and run.started_at > last_change
    is_asked_for = status.pending_run is not None and status.pending_run.trigger == "Change"
    if is_served or is_asked_for or not parsed.policy or not parsed.policy.spec.run_on_change.enabled:
        return parsed.status
    time = timetable.after_gap(parsed.policy.spec, status.last_run, "Change", now)
    return _with_conditions(
        parsed, replace(status, pending_run=PendingRun(trigger="Change", time=time, cause=cause)), now
    )


def started(parsed: ParsedPolicy, now: datetime) -> PolicyStatus:
    """The status with a new run under way, if one is due. That run serves everything that is due."""
    trigger = timetable.due(parsed, now)
    if not trigger or not parsed.policy:
        return parsed.status
    status = _with_timetable(parsed, now)
    pending = status.pending_run
    run = RunRecord(
        name=f"{parsed.name[:200].rstrip('.-')}-{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        trigger=trigger,
        cause=pending.cause if pending and pending.trigger == trigger else "",
        is_owed=trigger == "RunNow" or pending is not None,
        follows_closely=timetable.follows_closely(trigger, status.last_run, now),
        dry_run=parsed.policy.spec.dry_run,
        policy_generation=parsed.object.generation,
        started_at=now,
        deadline=now + timedelta(seconds=parse_duration(parsed.policy.spec.max_run_duration)),
    )
    last = parsed.status.last_run
    if trigger == "Resume" and last:
        run = replace(
            run,
            deadline=last.deadline,
            resumes=last.resumes + 1,
            is_owed=last.is_owed or run.is_owed,
            attempts=last.attempts,
        )
    if parsed.schedule and status.next_run_time and status.next_run_time <= now:
        status = replace(status, next_run_time=parsed.schedule.next_after(now))
    status = replace(status, active_run=run, last_run_now=parsed.object.run_now or status.last_run_now)
    status = replace(status, pending_run=None, progress=None if run.dry_run else NO_PROGRESS)
    return _with_conditions(parsed, status, now)


def counting_since(parsed: ParsedPolicy) -> datetime | None:
    """Return when the first of the runs began that share their limits with the one under way, or to be resumed."""
    last = parsed.status.last_run
    run = parsed.status.active_run or (last if last and last.resume_at else None)
    if run is None or parsed.policy is None:
        return None
    # A resumed run keeps the first one's deadline.
    return min(run.started_at, run.deadline - timedelta(seconds=parse_duration(parsed.policy.spec.max_run_duration)))


def with_attempts(run: RunRecord, counts: EvictionCounts) -> RunRecord:
    attempts = Attempts(
        per_run=counts.total,
        per_node=max(counts.by_node.values(), default=0),
        per_namespace=max(counts.by_namespace.values(), default=0),
        per_workload=max(counts.by_workload.values(), default=0),
    )
    return replace(run, attempts=attempts)


def with_progress(parsed: ParsedPolicy, run: RunRecord, progress: Progress) -> PolicyStatus:
    return replace(parsed.status, progress=progress) if is_active(parsed, run) else parsed.status


def ended(
    run: RunRecord,
    result: RunResult,
    message: str,
    now: datetime,
    *,
    report: Report | None = None,
    retry: bool = False,
) -> RunRecord:
    """The record of a run that is over. An interrupted one is resumed at once, and one to `retry` after a pause."""
    resume_at = None
    if result == "Interrupted":
        resume_at = now
    elif retry:
        resume_at = now + _FIRST_RETRY * 2**run.resumes
    if resume_at and (run.resumes >= MOST_RESUMES or resume_at >= run.deadline):
        resume_at = None
    message = message[:_LONGEST_MESSAGE]
    run = replace(run, result=result, message=message, finished_at=now, resume_at=resume_at)
    return replace(run, summary=report.summary, is_stuck=_is_stuck(report)) if report else run


def _is_stuck(report: Report) -> bool:
    summary = report.summary
    has_had_its_chance = report.run and (report.run.result in ("Completed", "Halted") or report.freeze)
    if not has_had_its_chance or summary.moves:
        return False
    if any(not pod.node and pod.until is None and pod.reason != "Waiting" for pod in report.blocked):
        return True
    if summary.blocked_moves:
        misplaced = (pod for pod in report.blocked if pod.node and not pod.workload.startswith("DaemonSet/"))
        return any(pod.until is None for pod in misplaced)
    # Pods that tolerate the taint, or are out of scope, keep a node in use although none is blocked.
    return summary.remaining.get("NodesToEmpty", 0) > 0


def closed(parsed: ParsedPolicy, run: RunRecord, now: datetime, report: Report | None = None) -> PolicyStatus:
    """The status with this run as the last one, unless another replica has closed it already."""
    if not is_active(parsed, run):
        return parsed.status
    status = replace(parsed.status, active_run=None, progress=None, last_run=run)
    if run.result == "Completed":
        status = replace(status, last_success_time=run.finished_at)
    if parsed.policy and not parsed.policy.spec.suspend:
        spec = parsed.policy.spec
        if pending := status.pending_run:
            time = timetable.after_gap(spec, run, pending.trigger, pending.time)
            status = replace(status, pending_run=replace(pending, time=time))
        elif report and (not run.dry_run or run.policy_generation == parsed.object.generation):
            status = replace(status, pending_run=timetable.run_for_what_waits(spec, run, report))
    return _with_conditions(parsed, status, now)


def with_damage(parsed: ParsedPolicy, moves: list[PodMove], now: datetime) -> PolicyStatus:
    """The status that tells of these moves of the policy, and of no others."""
    if not parsed.status.conditions:
        return parsed.status  # The cron loop has yet to read the policy.
    damage = [damage_of(move) for move in moves]
    message = " ".join([damaged_workloads(damage), *map(what_happened, damage)])
    condition: _Condition = (_DAMAGED, "True", "ReplacementNotReady", message) if damage else _NO_DAMAGE
    return _with_conditions(parsed, parsed.status, now, condition)


def why_started(run: RunRecord) -> str:
    return f"The run started because {run.cause}." if run.cause else ""


def is_active(parsed: ParsedPolicy, run: RunRecord) -> bool:
    return parsed.status.active_run is not None and parsed.status.active_run.name == run.name


def _with_conditions(
    parsed: ParsedPolicy,
    status: PolicyStatus,
    now: datetime,
    damage: _Condition | None = None,
    missing_rights: str | None = None,
) -> PolicyStatus:
    """Damage and missing rights do not follow from the status, so each stays as it is unless it is given."""
    if missing_rights is None:
        missing_rights = next((old.message for old in status.conditions if old.reason == MISSING_RIGHTS), "")
    earlier = ((old.type, old.status, old.reason, old.message) for old in status.conditions if old.type == _DAMAGED)
    damage = damage or next(earlier, _NO_DAMAGE)
    since = {(old.type, old.status): old.last_transition_time for old in status.conditions}
    conditions = tuple(
        StatusCondition(
            type=kind,
            status=holds,
            reason=reason,
            message=message[:_LONGEST_MESSAGE],
            observed_generation=parsed.object.generation,
            last_transition_time=since.get((kind, holds), now.replace(microsecond=0)),
        )
        for kind, holds, reason, message in (*_conditions(parsed, status, missing_rights), damage)
    )
    return replace(status, state=_state(parsed, status), conditions=conditions)


def _state(parsed: ParsedPolicy, status: PolicyStatus) -> PolicyState:
    """A run that is being suspended is still Running, until its moves under way are over."""
    if status.active_run:
        return "Running"
    if not parsed.policy:
        return "Invalid"
    if parsed.policy.spec.suspend:
        return "Suspended"
    return status.freeze.reason if status.freeze else "Idle"


def _conditions(parsed: ParsedPolicy, status: PolicyStatus, missing_rights: str) -> Iterator[_Condition]:
    if not parsed.policy:
        yield "Ready", "False", "InvalidPolicy", parsed.problem
    elif parsed.policy.spec.suspend:
        yield "Ready", "True", "Suspended", "The policy is valid, and starts no run while it is suspended."
    elif missing_rights:
        yield "Ready", "False", MISSING_RIGHTS, missing_rights
    elif parsed.schedule:
        yield "Ready", "True", "Scheduled", "The policy runs on its schedule."
    elif parsed.policy.spec.run_on_change.enabled:
        yield "Ready", "True", "OnChange", "The policy has no schedule, and runs when the cluster changes."
    else:
        yield "Ready", "True", "OnRequest", "The policy has no schedule. Set the annotation resettle.dev/run-now."
    if run := status.active_run:
        yield "Running", "True", run.trigger, f"{run.name} is under way. {why_started(run)}".strip()
    else:
        yield "Running", "False", "Idle", "No run is under way."
    if freeze := status.freeze:
        is_owed = status.pending_run and freeze.until and status.pending_run.time <= freeze.until
        owed = " What was held back runs then." if is_owed else ""
        yield "MovesAllowed", "False", freeze.reason, freeze.message + owed
    else:
        yield "MovesAllowed", "True", "Allowed", "No pause, freeze or window keeps moves from starting."
    last = status.last_run
    if last and last.is_stuck:
        yield "Progressing", "False", "NoProgress", f"Waiting will not free what is left. {last.message}"
    else:
        yield "Progressing", "True", "NotStuck", "No live run has been left with work that it cannot do."
    if last and last.result:
        yield "LastRunSucceeded", "True" if last.result == "Completed" else "False", last.result, last.message
