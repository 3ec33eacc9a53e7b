from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from resettle.policy.schedule import Schedule


def runs(text, start, count, zone="UTC"):
    schedule, moment, found = Schedule(text, zone), datetime.fromisoformat(start).replace(tzinfo=UTC), []
    for _ in range(count):
        moment = schedule.next_after(moment)
        found.append(moment.strftime("%Y-%m-%d %H:%M"))
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@hourly", ["2026-03-02 13:00", "2026-03-02 14:00"]),
        ("@daily", ["2026-03-03 00:00", "2026-03-04 00:00"]),
        ("@weekly", ["2026-03-08 00:00", "2026-03-15 00:00"]),
        ("@monthly", ["2026-04-01 00:00", "2026-05-01 00:00"]),
        ("@yearly", ["2027-01-01 00:00", "2028-01-01 00:00"]),
        (" */20\t12  ? * ? ", ["2026-03-02 12:20", "2026-03-02 12:40"]),
        ("5 4 * mar sat,7", ["2026-03-07 04:05", "2026-03-08 04:05"]),
        ("0 0 3 * FRI", ["2026-03-03 00:00", "2026-03-06 00:00"]),
        ("0 0 29 2 *", ["2028-02-29 00:00", "2032-02-29 00:00"]),
        ("0 0 L * *", ["2026-03-31 00:00", "2026-04-30 00:00"]),
    ],
)
def test_the_next_times_are_strictly_later(text, expected):
    assert runs(text, "2026-03-02 12:00", 2) == expected


def test_a_fixed_time_that_is_skipped_runs_once_when_the_clocks_have_changed():
    assert runs("15,30 2 * * *", "2026-03-28 12:00", 2, "Europe/Berlin") == ["2026-03-29 01:00", "2026-03-30 00:15"]


@pytest.mark.parametrize("start", ["2026-10-25 00:30", "2026-10-25 01:10"])
def test_a_fixed_time_that_is_repeated_runs_once(start):
    assert runs("30 2 * * *", "2026-10-24 12:00", 1, "Europe/Berlin") == ["2026-10-25 00:30"]
    assert runs("30 2 * * *", start, 1, "Europe/Berlin") == ["2026-10-26 01:30"]


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Berlin", "2026-03-29"),
        ("Europe/Berlin", "2026-10-25"),
        ("America/Santiago", "2026-04-05"),  # Changes at midnight.
        ("America/Santiago", "2026-09-06"),
        ("Australia/Lord_Howe", "2026-04-05"),  # Changes by half an hour.
        ("Australia/Lord_Howe", "2026-10-04"),
        ("Antarctica/Troll", "2026-10-25"),  # Changes by two hours.
    ],
)
def test_a_schedule_with_a_star_follows_the_clock_through_a_change(zone, day):
    first = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(hours=12)
    moments = [first + timedelta(minutes=10 * step) for step in range(6 * 48)]
    walls = [moment.astimezone(ZoneInfo(zone)) for moment in moments]
    assert walls[0].utcoffset() != walls[-1].utcoffset()
    due = [wall.astimezone(UTC) for wall in walls if wall.minute % 20 == 0 and wall.hour in (0, 1, 2, 23)]
    schedule = Schedule("*/20 0-2,23 * * *", zone)
    for moment in (moment for moment in moments if moment < due[-1]):
        assert schedule.next_after(moment) == min(time for time in due if time > moment)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not five cron fields"),
        ("0 0 3 * * *", "not five cron fields"),
        ("@reboot", "not five cron fields"),
        ("@every 5m", "write a step"),
        ("CRON_TZ=UTC 0 3 * * *", "set timeZone instead"),
        ("0 24 * * *", "bad hour"),
        ("*/0 * * * *", "bad minute"),
        ("*/90 * * * *", "step of 90"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("0 0 */31 2 1#5", "no day that exists"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Schedule(text)


@pytest.mark.parametrize("zone", ["", "Europe", "Mars/Olympus", "localtime", "../UTC", "+02:00"])
def test_a_bad_time_zone_is_refused(zone):
    with pytest.raises(ValueError, match="is not a time zone"):
        Schedule("@daily", zone)
