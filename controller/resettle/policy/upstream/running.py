"""How upstream is run. Dry run, suspension and the schedule are all set outside its policy."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

from resettle.model.durations import parse_duration
from resettle.policy.schedule import parse_cron, parse_time_zone
from resettle.policy.upstream.shared import Native
from resettle.policy.warnings import GIVE_A_SCHEDULE, ONLY_FOR_SCHEDULES, READ_AS_DRY_RUN
from resettle.wording import listed

_ZONE_PREFIX = re.compile(r"(?:CRON_)?TZ=(\S+)\s+(.*)")
_MOST_SHOWN = 20


@dataclass(frozen=True)
class Running:
    dry_run: bool = False
    suspend: bool = False
    schedule: str | None = None
    time_zone: str | None = None
    # Each is a reason why upstream might evict nothing, and so makes this a dry run.
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __or__(self, other: "Running") -> "Running":
        """What both tell of one descheduler."""
        return Running(
            self.dry_run or other.dry_run,
            self.suspend or other.suspend,
            self.schedule or other.schedule,
            self.time_zone or other.time_zone,
            _first_few(self.doubts + other.doubts),
            _first_few(self.notes + other.notes),
        )

    @property
    def is_dry_run(self) -> bool:
        return self.dry_run or bool(self.doubts)

    def native(self) -> Native:
        return {
            "dryRun": self.is_dry_run,
            "suspend": self.suspend,
            "schedule": self.schedule,
            "timeZone": self.time_zone or "UTC",
        }

    def warnings(self) -> list[str]:
        return [*(f"{doubt} {READ_AS_DRY_RUN}" for doubt in self.doubts), *self.notes]

    def as_doubt(self, label: str) -> "Running":
        """What follows for a policy that this may or may not run."""
        if self.dry_run or self.suspend:
            state = "is in dry run" if self.dry_run else "is suspended"
            return doubted(f"{label} {state}, and may be what runs this policy.")
        return Running(doubts=self.doubts)


def _first_few(sentences: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(sentences))[:_MOST_SHOWN]


def joined(parts: Iterable[Running]) -> Running:
    return reduce(or_, parts, Running())


def doubted(*causes: str) -> Running:
    return Running(doubts=causes)


def noted(*notes: str) -> Running:
    return Running(notes=notes)


def suspension(value: Any, label: str) -> Running:
    """What a field named suspend says. A chart renders the text "true" as the boolean."""
    word = str(value).lower()
    if word == "true":
        return Running(suspend=True)
    if word in ("false", "none", ""):
        return Running()
    return doubted(f"{label} has suspend: {str(value)[:60]}, which may mean true.")


def unscheduled(cause: str) -> Running:
    return noted(f"The schedule is not carried over: {cause}. {GIVE_A_SCHEDULE}")


def every(interval: str) -> Running:
    try:
        minutes = parse_duration(interval) / 60
    except ValueError as error:
        return unscheduled(str(error))
    if minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30):
        return Running(schedule=f"*/{minutes:.0f} * * * *")
    if minutes / 60 in (1, 2, 3, 4, 6, 8, 12):
        return Running(schedule=f"0 */{minutes / 60:.0f} * * *")
    if minutes == 24 * 60:
        return Running(schedule="@daily")
    if minutes == 7 * 24 * 60:
        return Running(schedule="@weekly")
    return unscheduled(f"cron has no step of {interval}")


def on_schedule(schedule: str, time_zone: str) -> Running:
    """A CronJob's schedule, in every form that Kubernetes has taken."""
    if prefixed := _ZONE_PREFIX.fullmatch(schedule.strip()):
        time_zone, schedule = prefixed.groups()
    if schedule.startswith("@every "):
        return every(schedule.removeprefix("@every ").strip())
    try:
        fields = parse_cron(schedule).split()
    except ValueError as error:
        return unscheduled(str(error)) | _in_zone(time_zone)
    zone = _in_zone(time_zone)
    # In the wrong zone, evictions that were meant for the night could come at noon.
    if zone.notes and fields[1:] != ["*"] * 4:
        return zone | unscheduled(f"{schedule[:60]!r} depends on the time zone")
    return Running(schedule=schedule) | zone


def _in_zone(name: str) -> Running:
    try:
        parse_time_zone(name or "UTC")
    except ValueError as error:
        return noted(f"The time zone is not carried over, so UTC applies: {error}. {ONLY_FOR_SCHEDULES}")
    return Running(time_zone=name or None)


def agreed(labelled: Sequence[tuple[str, Running]]) -> Running:
    """What follows from all the workloads that run one policy."""
    together = joined(running for _, running in labelled)
    names = listed(label for label, _ in labelled)
    if len({running.dry_run for _, running in labelled}) > 1:
        together |= doubted(f"{names} run this policy, and only some are in dry run.")
    if len({running.suspend for _, running in labelled}) > 1:
        together = replace(together, suspend=False) | doubted(f"{names} run this policy, and only some are suspended.")
    if len({(running.schedule, running.time_zone or "UTC") for _, running in labelled if running.schedule}) > 1:
        together = replace(together, schedule=None, time_zone=None) | unscheduled(f"{names} have different ones")
    return together
