"""Which run of a policy is due. It follows from the policy, its status and the time, and from nothing else."""

from datetime import UTC, datetime, timedelta

from resettle.cluster.resources.records import Trigger
from resettle.model.durations import parse_duration
from resettle.operator.policies import ParsedPolicy

# No loop starts a run on the dot, so even a startingDeadline of 0 allows this much.
_ALWAYS_ALLOWED = 10.0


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
    if last and last.resume_at and last.policy_generation == parsed.object.generation:
        return "Resume" if last.resume_at <= now < last.deadline else None
    return None
