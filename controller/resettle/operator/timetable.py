"""Which run of a policy is due. It follows from the policy, its status and the time, and from nothing else."""

from datetime import UTC, datetime, timedelta

from resettle.cluster.resources.records import PendingRun, RunRecord, Trigger
from resettle.model.durations import parse_duration
from resettle.operator.policies import ParsedPolicy
from resettle.policy.schema import PolicySpec
from resettle.report.value import Report

# No loop starts a run on the dot, so even a startingDeadline of 0 allows this much.
_ALWAYS_ALLOWED = 10.0
FOR_RUN_ON_CHANGE = ("Change", "Retry")
# After two runs for runOnChange within this time, the next waits as long. So a burst of changes costs three runs.
_LONG_GAP = timedelta(seconds=90)
_SHORTEST_GAP = timedelta(seconds=1)
# By then the status shows a pause that the run has met.
_GAP_AFTER_FREEZE = timedelta(seconds=5)


def _first_unserved(parsed: ParsedPolicy, now: datetime) -> datetime | None:
    if not parsed.policy or not parsed.schedule or parsed.policy.spec.suspend:
        return None
    status = parsed.status
    if not status.observed_generation:
        return parsed.schedule.next_after(parsed.object.created)
    if time := status.next_run_time:
        if status.observed_generation == parsed.object.generation:
            return time
        # An edit keeps a run that is waiting for its turn, but a new schedule does not reach into the past.
        if time <= now and parsed.schedule.next_after(time - timedelta(seconds=1)) == time:
            return time
    return parsed.schedule.next_after(now)


def next_run_time(parsed: ParsedPolicy, now: datetime) -> datetime | None:
    """The first scheduled time that a run can still serve. It is in the past while that run is due."""
    time = _first_unserved(parsed, now)
    if not time or not parsed.policy or not parsed.schedule:
        return None
    oldest = now - timedelta(seconds=max(parse_duration(parsed.policy.spec.starting_deadline), _ALWAYS_ALLOWED))
    return time if time >= oldest else parsed.schedule.next_after(oldest)


def has_missed(parsed: ParsedPolicy, now: datetime) -> bool:
    """Whether a scheduled time has passed its starting deadline."""
    return _first_unserved(parsed, now) != next_run_time(parsed, now)


def is_requested(parsed: ParsedPolicy) -> bool:
    return parsed.object.run_now not in ("", parsed.status.last_run_now)


def pending_run(parsed: ParsedPolicy) -> PendingRun | None:
    """Return the status's pending run, unless a change of the spec has dropped it."""
    pending = parsed.status.pending_run
    if pending is None or (parsed.policy and parsed.policy.spec.suspend):
        return None
    is_edited = parsed.status.observed_generation != parsed.object.generation
    last = parsed.status.last_run
    # An edit drops the runs that the old spec has called for. A live run that was held back is still owed.
    is_still_owed = pending.trigger == "HeldBack" and last is not None and not last.dry_run
    return pending if is_still_owed or not is_edited else None


def place_in_line(parsed: ParsedPolicy, offered_at: datetime) -> tuple[datetime, datetime]:
    """Of the policies that are due, the lowest has waited longest. Among equals, it is the one that ran longest ago."""
    scheduled = next_run_time(parsed, offered_at) or offered_at
    last = parsed.status.last_run
    return min(scheduled, offered_at), last.started_at if last else datetime.min.replace(tzinfo=UTC)


def due(parsed: ParsedPolicy, now: datetime) -> Trigger | None:
    if not parsed.policy or parsed.policy.spec.suspend or parsed.status.active_run:
        return None
    if is_requested(parsed):
        return "RunNow"
    time = next_run_time(parsed, now)
    if time and time <= now:
        return "Schedule"
    last = parsed.status.last_run
    # An edit would have stopped the run, so it also cancels the rest of it.
    if last and last.resume_at and last.policy_generation == parsed.object.generation and now < last.deadline:
        return "Resume" if last.resume_at <= now else None
    pending = pending_run(parsed)
    if pending and pending.time <= now and (pending.trigger == "Change" or not parsed.status.freeze):
        return pending.trigger
    return None


def follows_closely(trigger: Trigger, last: RunRecord | None, now: datetime) -> bool:
    if last is None or last.finished_at is None:
        return False
    return trigger in FOR_RUN_ON_CHANGE and last.trigger in FOR_RUN_ON_CHANGE and now < last.finished_at + _LONG_GAP


def after_gap(spec: PolicySpec, last: RunRecord | None, trigger: Trigger, time: datetime) -> datetime:
    """Return the earliest start of a run for runOnChange that is called for at this time."""
    if last is None or last.finished_at is None:
        return time
    quiet = timedelta(seconds=parse_duration(spec.run_on_change.quiet_period))
    # A pod whose time has come does not wait for a burst of changes to pass.
    waits_long = last.follows_closely and (trigger == "Change" or last.trigger == "Retry")
    return max(time, last.finished_at + max(quiet, _LONG_GAP if waits_long else _SHORTEST_GAP))


def run_for_what_waits(spec: PolicySpec, run: RunRecord, report: Report) -> PendingRun | None:
    """Return the run that is owed to the pods which this one has left because it was not their time."""
    assert run.finished_at
    on_change = spec.run_on_change.enabled
    # A nightly schedule may be all that keeps moves out of the day. A pause or a team must not undo that.
    may_run_at_any_time = on_change or bool(spec.windows) or spec.schedule is None or run.is_owed
    soon = run.finished_at + _GAP_AFTER_FREEZE
    if freeze := report.freeze:
        is_own_freeze = freeze.reason == "Frozen" or spec.calendar.closed_at(run.finished_at) is not None
        if (report.summary.blocked or report.taken_back) and (may_run_at_any_time or is_own_freeze):
            return PendingRun(trigger="HeldBack", time=soon, cause=f"{run.name} was held back ({freeze.reason})")
        return None
    # The times of a dry run count from moves that it has not made, so they would never come.
    if not may_run_at_any_time or (run.dry_run and report.summary.moves):
        return None
    # A team must not be able to make runs follow each other.
    for_teams = run.finished_at + _LONG_GAP if run.trigger == "HeldBack" else soon
    owed = []
    for pod in report.blocked:
        cause = f"the pod {pod.namespace}/{pod.pod} had only to wait ({pod.reason})"
        if pod.until and pod.reason == "TeamFreeze":
            owed.append(PendingRun(trigger="HeldBack", time=max(pod.until, for_teams), cause=cause))
        elif pod.until and on_change:
            owed.append(PendingRun(trigger="Retry", time=after_gap(spec, run, "Retry", pod.until), cause=cause))
    return min(owed, key=lambda pending: pending.time, default=None)
