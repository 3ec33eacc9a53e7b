"""Which run of a policy is due. It follows from the policy, its status and the time, and from nothing else."""

from datetime import datetime, timedelta

from resettle.cluster.resources.records import Trigger
from resettle.model.durations import parse_duration
from resettle.operator.policies import Entry

# No loop starts a run on the dot, so even a startingDeadline of 0 allows this much.
_ALWAYS_ALLOWED = 10.0


def _first_unserved(entry: Entry, now: datetime) -> datetime | None:
    if not entry.policy or not entry.schedule or entry.policy.spec.suspend:
        return None
    status = entry.status
    if not status.observed_generation:
        return entry.schedule.next_after(entry.object.created)
    if time := status.next_run_time:
        if status.observed_generation == entry.object.generation:
            return time
        # An edit keeps a run that is waiting for its turn, but a new schedule does not reach into the past.
        if time <= now and entry.schedule.next_after(time - timedelta(seconds=1)) == time:
            return time
    return entry.schedule.next_after(now)


def next_run_time(entry: Entry, now: datetime) -> datetime | None:
    """The first scheduled time that a run can still serve. It is in the past while that run is due."""
    time = _first_unserved(entry, now)
    if not time or not entry.policy or not entry.schedule:
        return None
    oldest = now - timedelta(seconds=max(parse_duration(entry.policy.spec.starting_deadline), _ALWAYS_ALLOWED))
    return time if time >= oldest else entry.schedule.next_after(oldest)


def has_missed(entry: Entry, now: datetime) -> bool:
    """Whether a scheduled time has passed its starting deadline."""
    return _first_unserved(entry, now) != next_run_time(entry, now)


def is_requested(entry: Entry) -> bool:
    return entry.object.run_now not in ("", entry.status.last_run_now)


def due(entry: Entry, now: datetime) -> Trigger | None:
    if not entry.policy or entry.policy.spec.suspend or entry.status.active_run:
        return None
    if is_requested(entry):
        return "RunNow"
    if (time := next_run_time(entry, now)) and time <= now:
        return "Schedule"
    last = entry.status.last_run
    # An edit would have stopped the run, so it also cancels the rest of it.
    if last and last.resume_at and last.policy_generation == entry.object.generation:
        return "Resume" if last.resume_at <= now < last.deadline else None
    return None
