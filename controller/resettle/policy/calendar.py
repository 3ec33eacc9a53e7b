"""Windows and freezes: their sections in a policy, and when they let moves start."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from resettle.model.durations import parse_duration
from resettle.model.meta import YEARS
from resettle.policy.fields import Duration, Section
from resettle.policy.schedule import Cron, Schedule, parse_cron, parse_time_zone

_TIME_PATTERN = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[-+][0-9]{2}:?[0-9]{2})?$"
# Freezes may cover every window, so the search for an open time has to end somewhere.
_MOST_STEPS = 5000
_MOST_TEAM_WINDOWS = 10


def parse_time(text: str, zone: tzinfo = UTC, *, fold: int = 1) -> datetime:
    """A time with no offset is in `zone`. Where the clocks make two of it, `fold` takes the earlier or the later."""
    try:
        given = datetime.fromisoformat(text)
    except ValueError:
        given = None
    if given is None or given.year not in YEARS:
        raise ValueError(f"{text[:60]!r} is not a time such as 2027-11-25T08:00:00Z")
    readings = [given.replace(tzinfo=given.tzinfo or zone, fold=each).astimezone(UTC) for each in (0, 1)]
    return sorted(readings)[fold]


def _time(text: str) -> str:
    # A date alone would leave open whether its own day is frozen.
    if not re.fullmatch(_TIME_PATTERN, text):
        raise ValueError(f"{text[:60]!r} is not a date with a time of day, such as 2027-11-25T08:00:00Z")
    parse_time(text)
    return text


def _long_enough(text: str) -> str:
    if parse_duration(text) < 1:
        raise ValueError("the duration must be at least 1s")
    return text


Time = Annotated[str, AfterValidator(_time), Field(json_schema_extra={"pattern": _TIME_PATTERN})]
Length = Annotated[Duration, AfterValidator(_long_enough)]


class Window(Section):
    schedule: Cron
    """When the window opens, as five-field cron in the policy's timeZone."""
    duration: Length
    """How long it stays open."""


class Freeze(Section):
    schedule: Cron | None = None
    """When a freeze that recurs begins, as five-field cron in the policy's timeZone."""
    duration: Length | None = None
    """How long it lasts each time."""
    start: Annotated[Time | None, Field(alias="from")] = None
    """When a single freeze begins, such as 2027-11-25T00:00:00Z. With no offset, it is in the policy's timeZone."""
    until: Time | None = None
    """When it ends."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = [value is not None for value in (self.schedule, self.duration, self.start, self.until)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("set either schedule and duration, or from and until")
        return self

    def span(self, zone: tzinfo) -> tuple[datetime, datetime] | None:
        """Return the beginning and the end of a single freeze."""
        if self.start is None or self.until is None:
            return None
        return parse_time(self.start, zone, fold=0), parse_time(self.until, zone)


class Closed(NamedTuple):
    """Why no move may start at some moment."""

    freeze: int | None  # This is its place among the freezes. With None, the moment is outside the windows.
    until: datetime


@dataclass(frozen=True)
class Calendar:
    """Across a change of the clocks, a duration can be read by the clock on the wall or as time that passes.

    No move may start under either reading's ban, so a window ends at the earlier time and a freeze at the later.
    """

    windows: tuple[Window, ...] = ()
    freezes: tuple[Freeze, ...] = ()
    time_zone: str = "UTC"

    def closed_at(self, moment: datetime) -> Closed | None:
        """Return the first thing in the way, which need not be the last."""
        for number, freeze in enumerate(self.freezes):
            if (end := self._end_of_freeze(freeze, moment)) > moment:
                return Closed(number, end)
        for window in self.windows:
            if min(self._last_ends(window.schedule, window.duration, moment)) > moment:
                return None
        openings = [_schedule(window.schedule, self.time_zone).next_after(moment) for window in self.windows]
        return Closed(None, min(openings)) if openings else None

    def opens_at(self, moment: datetime) -> datetime | None:
        """Return the first time from this one on at which moves may start, or None if none is in sight."""
        closed = self.closed_at(moment)
        return _search(self, closed.until) if closed else moment

    def _end_of_freeze(self, freeze: Freeze, moment: datetime) -> datetime:
        if span := freeze.span(parse_time_zone(self.time_zone)):
            return span[1] if span[0] <= moment else moment
        assert freeze.schedule
        assert freeze.duration
        return max(self._last_ends(freeze.schedule, freeze.duration, moment))

    def _last_ends(self, schedule: str, duration: str, moment: datetime) -> list[datetime]:
        """Return each reading of when the period ends that began last."""
        start = _schedule(schedule, self.time_zone).last_by(moment)
        if start is None:
            return [moment]
        length = timedelta(seconds=parse_duration(duration))
        on_wall = start.astimezone(parse_time_zone(self.time_zone)) + length
        first = on_wall.astimezone(UTC)
        # The clock shows a time of a repeated hour twice, and the first may be before the start.
        ends = [start + length, first, max(first, on_wall.replace(fold=1).astimezone(UTC))]
        return [end for end in ends if end > start]


def parse_team_windows(text: str) -> list[Calendar]:
    """Read `SCHEDULE for DURATION [in ZONE]`, of which there may be several with semicolons between."""
    parts = text.strip().removesuffix(";").split(";")
    if len(parts) > _MOST_TEAM_WINDOWS:
        raise ValueError(f"it has more than {_MOST_TEAM_WINDOWS} windows")
    calendars = []
    for part in parts:
        found = re.fullmatch(r"(.+) for (\S+)(?: in (\S+))?", " ".join(part[:200].split()))
        if found is None or len(part) > 200:
            raise ValueError(f"{part.strip()[:60]!r} is not a window such as '0 1 * * 1-5 for 4h in Europe/Berlin'")
        schedule, duration, zone = found.groups("UTC")
        parse_time_zone(zone)
        # These two raise with a plain sentence, which pydantic would wrap in many more.
        window = Window(schedule=parse_cron(schedule), duration=_long_enough(duration))
        calendars.append(Calendar((window,), time_zone=zone))
    return calendars


_schedule = lru_cache(256)(Schedule)


@lru_cache(64)
def _search(calendar: Calendar, moment: datetime) -> datetime | None:
    for _ in range(_MOST_STEPS):
        if moment.year not in YEARS:
            break
        closed = calendar.closed_at(moment)
        if closed is None:
            return moment
        moment = closed.until
    return None
