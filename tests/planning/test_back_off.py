"""When a workload backs off, and for how long. Each move carries the counters forward from the one before."""

from datetime import timedelta

import pytest

from resettle.model.pod_moves import Timing
from resettle.planning.back_off import counted
from tests.support.pod_moves import record
from tests.support.snapshots import NOW

HOUR = timedelta(hours=1)
SOFT = {"tier": "Soft", "strategy": "nodeAffinity"}
FAILED = {"status": {"phase": "Failed", "outcome": "NotReady", "message": "It is not Ready."}}
ASTRAY = {"status": {"helped": False, "as_predicted": False, "message": "It landed badly."}}


def in_turn(moves, every=HOUR):
    """Unless a move says otherwise, it has a run of its own, and is of the replacement that the last one made."""
    counters = None
    ended = []
    for number, given in enumerate(moves):
        now = NOW + number * every
        usual = {"pod": f"web-{number}", "run": f"run-{number}", "pod_created": now - every}
        ended.append(counted(record(at=now, seconds=Timing(longest_back_off=5 * 3600), **usual | given), counters, now))
        counters = ended[-1].status.counters or counters
    return ended


def back_offs(moves, every=HOUR):
    return [move.status.back_off for move in in_turn(moves, every)]


def test_a_back_off_doubles_with_each_run_up_to_the_most():
    assert [each.rpartition(" ")[2] for each in back_offs([FAILED] * 5)] == ["1h.", "2h.", "4h.", "5h.", "5h."]
    assert back_offs([FAILED | {"run": "same"}] * 2) == [
        "Moving web-0 did not help. It is not Ready. It is left alone for 1h.",
        "",
    ]


def test_a_workload_is_forgotten_eight_days_after_its_back_off():
    lengths = [back_offs([FAILED] * 2, timedelta(days=8, minutes=minutes))[1][-3:] for minutes in (59, 61)]
    assert lengths == ["2h.", "1h."]


def test_a_failure_widens_the_back_off_that_the_same_run_began_for_soft_rules():
    moves = in_turn([SOFT | ASTRAY | {"run": "same"}, SOFT | FAILED | {"run": "same"}])
    assert [(move.status.counters.soft_only, move.status.counters.back_offs) for move in moves] == [
        (True, 1),
        (False, 1),
    ]


@pytest.mark.parametrize("every", [timedelta(minutes=5), timedelta(hours=25)])
def test_a_soft_violation_that_returns_twice_starts_a_back_off(every):
    why = "Its pods have broken nodeAffinity again after being moved, 2 times. It is not moved for a soft rule for 1h."
    assert back_offs([SOFT] * 3, every) == ["", "", why]


def chances(landings):
    """Each move is of the last one's replacement if that missed, and else of an old pod."""
    moves = []
    for number, helped in enumerate(landings):
        status = {"helped": helped, "as_predicted": True, "replacement": f"web-{number + 1}"}
        is_old = not number or landings[number - 1]
        moves.append(SOFT | {"chance": 75, "status": status} | ({"pod_created": NOW - HOUR} if is_old else {}))
    return back_offs(moves)


def test_misses_start_a_back_off_only_when_they_are_steady():
    assert chances([False, False, True, False, False, True]) == [""] * 6
    why = "3 of its moves in a row have landed on a node that is no better. It is not moved for a soft rule for 1h."
    assert chances([False] * 3) == ["", "", why]


@pytest.mark.parametrize(
    ("moves", "every"),
    [
        ([SOFT] * 9, timedelta(days=7)),
        ([SOFT | {"strategy": name} for name in ("nodeAffinity", "duplicates", "topologySpread")], HOUR),
        ([{"source": "a1", "expected_node": "b1"}, {"source": "b1", "expected_node": "a1"}] * 5, HOUR),
        ([{"policy": f"pool-{n}", "source": f"n{n}", "expected_node": f"n{n + 1}"} for n in range(6)], HOUR),
        ([SOFT | {"pod_created": NOW - HOUR}] * 8, HOUR),
        ([{"tier": "Renewal"}] * 8, HOUR),
        ([FAILED | {"ready_before": 0}], HOUR),
    ],
    ids=["weekly", "other soft rules", "a hard rule", "new pools", "work left over", "renewals", "broken before"],
)
def test_new_work_starts_no_back_off(moves, every):
    assert not any(back_offs(moves, every))


def test_moves_for_a_hard_rule_do_not_hide_a_soft_loop():
    assert list(map(bool, back_offs([SOFT, {}, SOFT, {}, SOFT]))) == [False, False, False, False, True]


@pytest.mark.parametrize(
    ("there", "back", "effect"),
    [
        ({"source": "a1", "expected_node": "b1"}, {"source": "b1", "expected_node": "a1"}, "It is left alone"),
        (SOFT, SOFT | {"strategy": "overloadedNodes"}, "It is not moved for a soft rule"),
    ],
)
def test_two_policies_that_pass_a_pod_to_and_fro_start_a_back_off(there, back, effect):
    moves = [there | {"policy": "one"}, back | {"policy": "two"}, there | {"policy": "one"}]
    cause = "The policies two and one have passed its pods to and fro, 2 times."
    assert back_offs(moves) == ["", "", f"{cause} {effect} for 1h."]


@pytest.mark.parametrize(
    ("cause", "backs_off"),
    [
        *((cause, True) for cause in ("NotCreated", "NotRunning", "ScaledUp", "Budget", "Refused")),
        *((cause, False) for cause in ("Missed", "Overtaken", "Cancelled", "Error")),
    ],
)
def test_a_surge_that_would_go_no_better_next_time_starts_a_back_off(cause, backs_off):
    status = {"phase": "TakenBack", "outcome": "TakenBack", "evicted": False, "cause": cause}
    assert bool(back_offs([{"method": "Surge", "status": status}])[0]) is backs_off
