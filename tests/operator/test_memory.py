"""When a workload is left alone, for how long, and what is stored of that."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from resettle.operator.memory import MOST_BYTES, Intent, Memory, WorkloadRecord
from resettle.policy.safety import BackOff
from tests.operator.entries import at

WEB = "shop/Deployment/web"
SETTINGS = BackOff.model_validate({"initial": "1h", "max": "5h"})


def intent(run, now, born, uid="uid", **more):
    names = {"namespace": "shop", "pod": "web-0", "workload": "Deployment/web"}
    return Intent(**names, uid=uid, run=run, at=now, pod_created=born, **more)


def move(memory, run, time, born, **more):
    memory.intents["uid"] = intent(run, at(time), at(born), **more)
    return memory.count_move("uid", SETTINGS, at(time))


def test_the_pause_doubles_with_each_run_up_to_the_most():
    memory, now, hours = Memory(), at("01:00"), []
    for run in "abcde":
        memory.back_off(intent(run, now, now), "It came back.", SETTINGS, now)
        assert memory.back_off(intent(run, now, now), "So did its sibling.", SETTINGS, now) is None
        hours.append((memory.workloads[WEB].until - now) / timedelta(hours=1))
    assert hours == [1, 2, 4, 5, 5]
    assert memory.backing_off(at("05:59")) == {WEB: "It came back. It is left alone until 2026-06-01 06:00:00 UTC."}
    assert memory.backing_off(at("06:00")) == {}


def test_a_violation_that_returns_twice_starts_a_pause():
    memory = Memory()
    assert move(memory, "a", "01:00", born="00:00") is None
    assert move(memory, "b", "02:00", born="01:00") is None
    said = move(memory, "c", "03:00", born="02:00")
    assert said == "Its pods were misplaced again after being moved, 2 times. It is left alone for 1h."


def test_work_that_is_spread_over_many_runs_is_no_return():
    memory = Memory()
    assert [move(memory, f"run-{hour}", f"0{hour}:00", born="00:00") for hour in range(1, 9)] == [None] * 8


def test_renewing_pods_is_no_return():
    memory = Memory()
    for hour in range(1, 9):
        move(memory, f"run-{hour}", f"0{hour}:00", born=f"0{hour - 1}:00", renewal=True)
    assert memory.workloads == {}


def test_a_move_counts_once_though_two_leaders_see_it():
    memory = Memory()
    move(memory, "a", "01:00", born="00:00")
    move(memory, "b", "02:00", born="01:30")
    again = Memory.decode(memory.encode(), at("02:01"))
    again.count_move("uid", SETTINGS, at("02:01"))
    assert again == memory


def test_a_workload_is_forgotten_eight_days_after_its_pause():
    memory = Memory()
    memory.back_off(intent("a", at("01:00"), at("00:00")), "It came back.", SETTINGS, at("01:00"))
    assert list(Memory.decode(memory.encode(), at("2026-06-09T01:59")).workloads) == [WEB]
    assert list(Memory.decode(memory.encode(), at("2026-06-09T02:01")).workloads) == []


def test_pauses_are_kept_first_when_not_all_fits():
    now = datetime.now(UTC)
    memory = Memory(
        workloads={f"n/Deployment/{n}": WorkloadRecord(workload=f"n/Deployment/{n}", updated=now) for n in range(9999)}
    )
    memory.back_off(intent("a", now, now), "It came back.", SETTINGS, now - timedelta(days=2))
    data = memory.encode()
    assert MOST_BYTES - 200 < len(data["workloads"]) <= MOST_BYTES
    assert WEB in Memory.decode(data, now).workloads


def test_the_first_release_s_memory_opens():
    data = json.loads((Path(__file__).parent / "stored" / "memory-v1.json").read_text())
    memory = Memory.decode(data, at("01:30"))
    assert [(each.key, each.pod, each.counted) for each in memory.intents.values()] == [(WEB, "web-0", True)]
    assert memory.backing_off(at("01:30")) == {WEB: "It came back. It is left alone until 2026-06-01 02:00:00 UTC."}


@pytest.mark.parametrize(
    ("data", "cause"), [({"version": "2"}, "its version is 2"), ({"version": "1", "workloads": "{"}, "truncated")]
)
def test_what_cannot_be_read_is_not_taken_for_an_empty_memory(data, cause):
    with pytest.raises(ValueError, match=cause):
        Memory.decode(data, at("01:00"))
