"""When windows and freezes let moves start, also across changes of the clocks."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from resettle.errors import InputError
from resettle.policy.loading import load_policies
from resettle.policy.schedule import Schedule
from tests.support.offline_plans import policy_of

BERLIN = {"timeZone": "Europe/Berlin"}  # The clocks advance on 28 March 2027, and go back on 31 October.
NIGHTS = {"windows": [{"schedule": "0 1 * * *", "duration": "4h"}]}
WEEKENDS = {"freezes": [{"schedule": "0 16 * * 5", "duration": "64h"}]}
THANKSGIVING = {"freezes": [{"from": "2027-11-25T00:00:00Z", "until": "2027-11-30T00:00:00Z"}]}


def opens_at(spec, now):
    """None stands for never, and "now" for a time at which moves may start."""
    moment = datetime.fromisoformat(now)
    found = policy_of({"policy": {"strategies": {"nodeTaints": {}}, **spec}}).spec.calendar.opens_at(moment)
    return "now" if found == moment else found and f"{found:%Y-%m-%d %H:%M}Z"


def every(schedule, duration):
    return [{"schedule": schedule, "duration": duration}]


@pytest.mark.parametrize(
    ("spec", "now", "expected"),
    [
        ({}, "2027-06-01 12:00Z", "now"),
        (NIGHTS, "2027-06-01 00:59:59.9Z", "2027-06-01 01:00Z"),
        (NIGHTS, "2027-06-01 01:00Z", "now"),
        (NIGHTS, "2027-06-01 04:59:59.9Z", "now"),
        (NIGHTS, "2027-06-01 05:00Z", "2027-06-02 01:00Z"),
        (NIGHTS | BERLIN, "2027-06-01 12:00Z", "2027-06-01 23:00Z"),
        (NIGHTS | BERLIN, "2027-01-01 12:00Z", "2027-01-02 00:00Z"),
        (THANKSGIVING, "2027-11-24 23:59:59Z", "now"),
        (THANKSGIVING, "2027-11-25 00:00Z", "2027-11-30 00:00Z"),
        (THANKSGIVING, "2027-11-30 00:00Z", "now"),
        (
            {"freezes": [{"from": "2027-06-01T08:00+0530", "until": "2027-06-01T18:00-04:00"}]},
            "2027-06-01 02:30Z",
            "2027-06-01 22:00Z",
        ),
        (
            BERLIN | {"freezes": [{"from": "2027-06-01 08:00", "until": "2027-06-01T18:00"}]},
            "2027-06-01 06:00Z",
            "2027-06-01 16:00Z",
        ),
        # A freeze beats a window, and the next window that it leaves free is found.
        (NIGHTS | WEEKENDS, "2027-06-05 02:00Z", "2027-06-08 01:00Z"),
        (NIGHTS | THANKSGIVING, "2027-11-24 12:00Z", "2027-11-30 01:00Z"),
        # Periods that overlap or touch count as one.
        ({"freezes": every("* * * * 6,0", "1m")}, "2027-06-05 00:00Z", "2027-06-07 00:00Z"),
        ({"freezes": every("0 9,12 * * *", "4h")}, "2027-06-01 09:30Z", "2027-06-01 16:00Z"),
        ({"windows": every("0 1 * * *", "1h") + every("0 22 * * *", "1h")}, "2027-06-01 12:00Z", "2027-06-01 22:00Z"),
        (NIGHTS | {"freezes": every("0 0 * * *", "6h")}, "2027-06-01 12:00Z", None),
        ({"freezes": every("0 0 1 1 *", "400d")}, "2027-06-01 12:00Z", None),
        # On the short night the window still closes at 05:00, and on the long one after four hours.
        (NIGHTS | BERLIN, "2027-03-28 04:59+02:00", "now"),
        (NIGHTS | BERLIN, "2027-03-28 05:00+02:00", "2027-03-28 23:00Z"),
        (NIGHTS | BERLIN, "2027-10-31 03:59+01:00", "now"),
        (NIGHTS | BERLIN, "2027-10-31 04:00+01:00", "2027-11-01 00:00Z"),
        # On the long weekend the freeze still ends on Monday at 08:00, and on the short one after 64 hours.
        (WEEKENDS | BERLIN, "2027-10-30 12:00Z", "2027-11-01 07:00Z"),
        (WEEKENDS | BERLIN, "2027-03-27 12:00Z", "2027-03-29 07:00Z"),
        # A start that the clocks skip comes when they have changed, and one that they repeat comes once.
        (BERLIN | {"windows": every("30 2 * * *", "20m")}, "2027-03-28 00:00Z", "2027-03-28 01:00Z"),
        (BERLIN | {"windows": every("30 2 * * *", "20m")}, "2027-03-28 01:19Z", "now"),
        (BERLIN | {"windows": every("30 2 * * *", "20m")}, "2027-10-31 01:35Z", "2027-11-01 01:30Z"),
        (BERLIN | {"windows": every("0 * * * *", "20m")}, "2027-10-31 01:10Z", "now"),
        (BERLIN | {"windows": every("* 2 * 3 0L", "1h")}, "2027-06-01 12:00Z", None),
        # A freeze at a time that the clocks repeat holds both times.
        (BERLIN | {"freezes": every("30 2 * * *", "20m")}, "2027-10-31 01:35Z", "2027-10-31 01:50Z"),
        (
            BERLIN | {"freezes": [{"from": "2027-10-31T02:15", "until": "2027-10-31T02:45"}]},
            "2027-10-31 00:15Z",
            "2027-10-31 01:45Z",
        ),
    ],
)
def test_when_moves_may_start(spec, now, expected):
    assert opens_at(spec, now) == expected


@pytest.mark.parametrize("text", ["30 2 * * *", "*/20 * * * *", "15 1-3 * * *", "0 */2 * * 0"])
@pytest.mark.parametrize(
    ("zone", "day"),
    [("Europe/Berlin", "2027-03-28"), ("Europe/Berlin", "2027-10-31"), ("Australia/Lord_Howe", "2027-04-03")],
)
def test_the_last_scheduled_time_is_the_one_before_the_next(text, zone, day):
    schedule, dice = Schedule(text, zone), random.Random(1)
    for _ in range(150):
        moment = datetime.fromisoformat(day).replace(tzinfo=UTC) + timedelta(minutes=5 * dice.randrange(-30, 220))
        last = schedule.last_by(moment)
        assert last <= moment < schedule.next_after(last)
        assert schedule.next_after(last - timedelta(seconds=1)) == last


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("windows:", "spec.windows: has no value"),
        ("freezes:", "spec.freezes: has no value"),
        ("windows: [{schedule: '0 1 * * *'}]", "duration: is required"),
        ("windows: [{schedule: '0 1 * * *', duration: 1ns}]", "the duration must be at least 1s"),
        ("windows: [{schedule: '0 25 * * *', duration: 1h}]", "has a bad hour"),
        ("freezes: [{from: 2027-11-25T00:00:00Z}]", "set either schedule and duration, or from and until"),
        ("freezes: [{from: 2027-11-25, until: 2027-11-30}]", "'2027-11-30' is not a date with a time of day"),
        ("freezes: [{from: 2027-02-30T00:00Z, until: 2027-11-30T00:00Z}]", "'2027-02-30T00:00Z' is not a time"),
        ("freezes: [{from: 2027-11-30T00:00Z, until: 2027-11-25T00:00Z}]", "freezes[0] must end after it begins"),
    ],
)
def test_a_mistake_is_named(lines, cause):
    head = {"apiVersion": "resettle.dev/v1alpha1", "kind": "DeschedulerPolicy", "metadata": {"name": "p"}}
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in head.items())
    with pytest.raises(InputError) as raised:
        load_policies(f"{text}spec:\n  strategies: {{nodeTaints: {{}}}}\n  {lines}\n".encode(), "policy.yaml")
    assert cause in str(raised.value)
