"""When a workload is left alone, for how long, and what is stored of that."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from resettle.cluster.resources.memory import MemoryMap, MemoryOnLease
from resettle.coordination.back_off import count_chance, count_move, start_pause
from resettle.coordination.memory import MOST_GOOD_MOVES, Intent, Memory, WorkloadRecord
from resettle.planning.damage import PastMove
from resettle.planning.history import Pause
from resettle.policy.safety import BackOff
from resettle.report.value import Outcome
from tests.operator.entries import at

WEB = "shop/Deployment/web"
SETTINGS = BackOff.model_validate({"initial": "1h", "max": "5h"})
SOFT = {"soft_strategy": "nodeAffinity"}
PAUSED = {WEB: Pause("It came back. It is left alone until 2026-06-01 02:00:00 UTC.")}


def intent(run, now, born, uid="uid", **more):
    names = {"namespace": "shop", "pod": "web-0", "workload": "Deployment/web", "policy": "nightly"}
    return Intent(**names | more, uid=uid, run=run, at=now, pod_created=born)


def move(memory, run, time, born, **more):
    memory.intents["uid"] = intent(run, at(time), at(born), **more)
    return count_move(memory, "uid", SETTINGS, at(time))


def each_moves_the_last_replacement(moves, every=timedelta(hours=1)):
    """What each of the moves leads to."""
    memory = Memory()
    said = []
    for number, more in enumerate(moves):
        now = at("01:00") + number * every
        memory.intents["uid"] = intent(f"run-{number}", now, now - every, **more)
        said.append(count_move(memory, "uid", SETTINGS, now))
    return said


def test_the_pause_doubles_with_each_run_up_to_the_most():
    memory, now, hours = Memory(), at("01:00"), []
    for run in "abcde":
        start_pause(memory, intent(run, now, now), "It came back.", SETTINGS, now)
        assert start_pause(memory, intent(run, now, now), "So did its sibling.", SETTINGS, now) is None
        hours.append((memory.workloads[WEB].until - now) / timedelta(hours=1))
    assert hours == [1, 2, 4, 5, 5]
    why = "It came back. It is left alone until 2026-06-01 06:00:00 UTC."
    assert memory.for_planning(at("05:59")).pauses == {WEB: Pause(why)}
    assert memory.for_planning(at("06:00")).pauses == {}


def test_a_failure_widens_the_pause_that_the_same_run_began_for_soft_rules():
    memory, now = Memory(), at("01:00")
    start_pause(memory, intent("a", now, now), "It landed no better.", SETTINGS, now, soft_only=True)
    assert memory.for_planning(now).pauses[WEB].soft_only
    start_pause(memory, intent("a", now, now), "It came back.", SETTINGS, now)
    assert memory.for_planning(now).pauses == PAUSED


@pytest.mark.parametrize("every", [timedelta(minutes=5), timedelta(hours=25)])
def test_a_soft_violation_that_returns_twice_starts_a_pause(every):
    assert each_moves_the_last_replacement([SOFT] * 3, every) == [
        None,
        None,
        "Its pods have broken nodeAffinity again after being moved, 2 times. It is not moved for a soft rule for 1h.",
    ]


def chances(landings):
    """What each of these moves leads to, when each is of the last one's replacement if that missed."""
    memory = Memory()
    said = []
    for number, helped in enumerate(landings):
        now = at("01:00") + timedelta(hours=number)
        born = now - timedelta(hours=1) if number and not landings[number - 1] else at("00:00")
        memory.intents["uid"] = intent(f"run-{number}", now, born, pod=f"web-{number}", **SOFT)
        outcome = Outcome(result="Ready", message="", replacement=f"web-{number + 1}", helped=helped, as_predicted=True)
        as_undone = count_move(memory, "uid", SETTINGS, now)
        said.append(as_undone or count_chance(memory, memory.intents.pop("uid"), outcome, SETTINGS, now))
        memory = Memory.decode(memory.encode(10_000), now)
    return said


def test_misses_start_a_pause_only_when_they_are_steady():
    assert chances([False, False, True, False, False, True]) == [None] * 6
    why = "3 of its moves in a row have landed on a node that is no better. It is not moved for a soft rule for 1h."
    assert chances([False] * 3) == [None, None, why]


def test_a_soft_violation_that_returns_once_a_week_is_new_work():
    assert each_moves_the_last_replacement([SOFT] * 9, timedelta(days=7)) == [None] * 9


def test_other_soft_rules_are_not_the_same_violation():
    moves = [{"soft_strategy": name} for name in ("nodeAffinity", "duplicates", "topologySpread")]
    assert each_moves_the_last_replacement(moves) == [None] * 3


def test_a_hard_rule_is_new_work_however_often_it_is_broken():
    rotations = [{"source": "a1", "to": "b1"}, {"source": "b1", "to": "a1"}] * 5
    assert each_moves_the_last_replacement(rotations) == [None] * 10


def test_a_hard_rule_of_another_policy_is_new_work_if_the_pod_goes_somewhere_new():
    moves = [{"policy": f"pool-{n}", "source": f"n{n}", "to": f"n{n + 1}"} for n in range(6)]
    assert each_moves_the_last_replacement(moves) == [None] * 6


def test_moves_for_a_hard_rule_do_not_hide_a_soft_loop():
    said = each_moves_the_last_replacement([SOFT, {}, SOFT, {}, SOFT])
    assert [bool(each) for each in said] == [False, False, False, False, True]


@pytest.mark.parametrize(
    ("there", "back", "pause"),
    [
        ({"source": "a1", "to": "b1"}, {"source": "b1", "to": "a1"}, "It is left alone"),
        (SOFT | {"to": "b1"}, {"soft_strategy": "overloadedNodes", "to": "c1"}, "It is not moved for a soft rule"),
    ],
)
def test_two_policies_that_pass_a_pod_to_and_fro_start_a_pause(there, back, pause):
    moves = [there | {"policy": "one"}, back | {"policy": "two"}, there | {"policy": "one"}]
    cause = "The policies two and one have passed its pods to and fro, 2 times."
    assert each_moves_the_last_replacement(moves) == [None, None, f"{cause} {pause} for 1h."]


def test_work_that_is_spread_over_many_runs_is_no_return():
    memory = Memory()
    assert [move(memory, f"run-{hour}", f"0{hour}:00", born="00:00", **SOFT) for hour in range(1, 9)] == [None] * 8


def test_renewing_pods_is_no_return():
    memory = Memory()
    for hour in range(1, 9):
        move(memory, f"run-{hour}", f"0{hour}:00", born=f"0{hour - 1}:00", renewal=True)
    assert memory.workloads == {}


def test_a_move_counts_once_though_two_leaders_see_it():
    memory = Memory()
    move(memory, "a", "01:00", born="00:00", **SOFT)
    move(memory, "b", "02:00", born="01:30", **SOFT)
    again = Memory.decode(memory.encode(MemoryMap.most_bytes), at("02:01"))
    count_move(again, "uid", SETTINGS, at("02:01"))
    assert again == memory


def test_a_workload_is_forgotten_eight_days_after_its_pause():
    memory = Memory()
    start_pause(memory, intent("a", at("01:00"), at("00:00")), "It came back.", SETTINGS, at("01:00"))
    data = memory.encode(MemoryMap.most_bytes)
    assert list(Memory.decode(data, at("2026-06-09T01:59")).workloads) == [WEB]
    assert list(Memory.decode(data, at("2026-06-09T02:01")).workloads) == []


def crowded(now):
    keys = (f"n/Deployment/{number}" for number in range(9999))
    return Memory(workloads={key: WorkloadRecord(workload=key, updated=now) for key in keys})


def test_pauses_are_kept_first_when_not_all_fits():
    now = datetime.now(UTC)
    memory = crowded(now)
    start_pause(memory, intent("a", now, now), "It came back.", SETTINGS, now - timedelta(days=2))
    data = memory.encode(MemoryMap.most_bytes)
    assert MemoryMap.most_bytes - 200 < len(data["workloads"]) <= MemoryMap.most_bytes
    assert WEB in Memory.decode(data, now).workloads


def test_a_long_run_keeps_its_damage_and_every_intent_and_fits_into_annotations():
    now = datetime.now(UTC)
    memory = crowded(now)
    name = "n" * 60
    names = {"namespace": name, "workload": f"Deployment/{name}", "pod": name, "policy": name}
    for number in range(1000):
        uid = f"{number:036}"
        failure = "" if number else "It never got Ready."
        more = {"revision": f"{uid}/1", "ready_before": 2, "replacement": name, "failure": failure}
        memory.add_past_move(PastMove(**names, **more, uid=uid, at=now))
        if memory.bytes_of_intents < MemoryOnLease.most_bytes_of_intents:
            memory.intents[uid] = intent(name, now, now, uid, **names, **SOFT, source=name, to=name)
    data = memory.encode(MemoryOnLease.most_bytes)
    again = Memory.decode(data, now)
    assert [move.failure for move in again.damage] == ["It never got Ready."]
    assert len(again.past_moves) == MOST_GOOD_MOVES + 1
    assert again.intents == memory.intents
    assert 200 < len(again.intents) < 1000
    assert sum(map(len, data.values())) < 256 * 1024


def test_the_first_release_s_memory_opens():
    data = json.loads((Path(__file__).parents[1] / "operator" / "stored" / "memory-v1.json").read_text())
    memory = Memory.decode(data, at("01:30"))
    assert [(each.key, each.pod, each.counted) for each in memory.intents.values()] == [(WEB, "web-0", True)]
    assert memory.for_planning(at("01:30")).pauses == PAUSED


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"version": "2"}, "its version is 2"),
        ({"version": "1", "workloads": "{"}, "truncated"),
        ({"version": "1", "replacements": "{}"}, "missing required field"),
    ],
)
def test_what_cannot_be_read_is_not_taken_for_an_empty_memory(data, cause):
    with pytest.raises(ValueError, match=cause):
        Memory.decode(data, at("01:00"))
