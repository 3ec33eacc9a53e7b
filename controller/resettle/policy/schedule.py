"""Cron schedules, in a time zone."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELD = r"[-0-9A-Za-z*?,/#]+"
_SCHEDULE_PATTERN = rf"^\s*({'|'.join(_MACROS)}|{_FIELD}(\s+{_FIELD}){{4}})\s*$"
TIME_ZONE_PATTERN = r"^[A-Z][-+A-Za-z0-9_]{0,30}(/[A-Za-z][-+A-Za-z0-9_]{0,30}){0,2}$"
_MINUTE = timedelta(minutes=1)
# A schedule that is only ever due in a skipped hour would be searched to the end of time.
_FURTHEST_YEARS = 50


def parse_time_zone(name: str) -> ZoneInfo:
    try:
        if re.fullmatch(TIME_ZONE_PATTERN, name):
            return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        pass
    city = name.strip().lower().rpartition("/")[2].replace(" ", "_")
    alike = sorted((zone for zone in available_timezones() if zone.lower().rpartition("/")[2] == city), key=len)
    example = alike[0] if alike and re.fullmatch(TIME_ZONE_PATTERN, alike[0]) else "UTC or Europe/Berlin"
    raise ValueError(f"{name[:60]!r} is not a time zone such as {example}")


def parse_cron(text: str) -> str:
    """The five fields that the schedule stands for."""
    shown = repr(text[:60])
    if "TZ=" in text:
        raise ValueError(f"{shown} names a time zone; set timeZone instead")
    if text.strip().startswith("@every"):
        raise ValueError(f"{shown} is not supported; write a step, such as */5 * * * *")
    if len(text) > 1000 or not re.fullmatch(_SCHEDULE_PATTERN, text):
        raise ValueError(f"{shown} is not five cron fields (minute hour day month weekday) or a macro such as @hourly")
    fields = " ".join(_MACROS.get(text.strip(), text).replace("?", "*").split())
    # Cron reads */90 as "at minute 0", which is more often than was meant.
    for field, size in zip(fields.split(), (60, 24), strict=False):
        if steps := [step for step in re.findall("/([0-9]+)", field) if int(step) > size]:
            raise ValueError(f"{shown} has a step of {steps[0][:9]} in a field that starts again after {size}")
    try:
        next(CronSim(fields, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"{shown} has a {str(error).lower()}") from None
    except (AssertionError, TypeError):  # cronsim's answer to a step after MON#1 or 5L.
        raise ValueError(f"{shown} has a bad day-of-week") from None
    except StopIteration:
        raise ValueError(f"{shown} names no day that exists") from None
    return fields


def _cron(text: str) -> str:
    parse_cron(text)
    return text


def _zone(name: str) -> str:
    parse_time_zone(name)
    return name


Cron = Annotated[str, AfterValidator(_cron), Field(json_schema_extra={"pattern": _SCHEDULE_PATTERN})]
TimeZone = Annotated[str, AfterValidator(_zone), Field(json_schema_extra={"pattern": TIME_ZONE_PATTERN})]


class Schedule:
    """Raises ValueError for a bad schedule or time zone.

    When clocks change, a schedule with fixed hours and minutes still runs once: at the end of a skipped hour, or in
    the first of a repeated one. One whose minute or hour starts with * follows the clock.
    """

    def __init__(self, text: str, time_zone: str = "UTC") -> None:
        self._fields = parse_cron(text)
        self._zone = parse_time_zone(time_zone)
        self._fixed = not any(field.startswith("*") for field in self._fields.split()[:2])

    def next_after(self, moment: datetime) -> datetime:
        """The first scheduled time that is strictly later, in UTC."""
        moment = moment.astimezone(UTC)
        # cronsim gets wall times only, as its own handling of zones can return the past. If clocks are about to go
        # back, earlier wall times are still to come.
        offset = min(self._offset(moment), self._offset(moment + timedelta(hours=3)))
        later: list[datetime] = []
        for wall in CronSim(self._fields, (moment + offset).replace(tzinfo=None)):
            instants = list(self._instants(wall))
            later += [instant for instant in instants if instant > moment]
            if instants and instants[0] > moment:
                return min(later)
            if wall.year > moment.year + _FURTHEST_YEARS:
                break
        return datetime.max.replace(tzinfo=UTC) - timedelta(days=366)

    def last_by(self, moment: datetime) -> datetime | None:
        """The last scheduled time that is not later, in UTC."""
        moment = moment.astimezone(UTC)
        # If clocks have just gone back, later wall times have already been.
        offset = max(self._offset(moment), self._offset(moment - timedelta(hours=3)))
        earlier: list[datetime] = []
        for wall in CronSim(self._fields, (moment + offset + _MINUTE).replace(tzinfo=None), reverse=True):
            instants = list(self._instants(wall))
            earlier += [instant for instant in instants if instant <= moment]
            if (instants and instants[-1] <= moment) or wall.year < moment.year - _FURTHEST_YEARS:
                break
        return max(earlier, default=None)

    def _offset(self, moment: datetime) -> timedelta:
        return moment.astimezone(self._zone).utcoffset() or timedelta()

    def _exists(self, wall: datetime) -> bool:
        return wall.replace(tzinfo=self._zone).astimezone(UTC).astimezone(self._zone).replace(tzinfo=None) == wall

    def _instants(self, wall: datetime) -> Iterator[datetime]:
        while self._fixed and not self._exists(wall):
            wall += _MINUTE
        if self._exists(wall):
            folds = (0,) if self._fixed else (0, 1)
            for fold in folds:
                yield wall.replace(tzinfo=self._zone, fold=fold).astimezone(UTC)
