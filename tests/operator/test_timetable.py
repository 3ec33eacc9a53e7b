"""Which runs start, and when, with the status carried from step to step as the cluster would."""

from datetime import timedelta

import pytest

from resettle.operator import status, timetable
from tests.operator.entries import at, entry, with_status


def observe(policy, time):
    return with_status(policy, status.observed(policy, at(time)))


def start(policy, time):
    return with_status(policy, status.started(policy, at(time)))


def end(policy, time, result="Completed", **more):
    run = status.ended(policy.status.active_run, result, "", at(time), **more)
    return with_status(policy, status.closed(policy, run, at(time)))


def starts(policy, begin, finish):
    """When runs start, if the operator looks every minute."""
    now, found = at(begin), []
    while now < at(finish):
        time = now.strftime("%Y-%m-%dT%H:%M:%S")
        policy = start(observe(policy, time), time)
        if policy.status.active_run:
            found.append(f"{now:%d %H:%M}")
            policy = end(policy, time)
        now += timedelta(minutes=1)
    return found


def test_a_new_policy_waits_for_its_first_time():
    assert starts(entry(schedule="@hourly"), "00:01", "03:30") == ["01 01:00", "01 02:00", "01 03:00"]


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("2026-03-28T00:00", "2026-03-30T12:00", ["28 01:30", "29 01:00", "30 00:30"]),
        ("2026-10-24T00:00", "2026-10-26T12:00", ["24 00:30", "25 00:30", "26 01:30"]),
    ],
    ids=["the hour that is skipped", "the hour that comes twice"],
)
def test_a_nightly_policy_runs_once_on_the_night_that_clocks_change(first, last, expected):
    assert starts(entry(first, schedule="30 2 * * *", timeZone="Europe/Berlin"), first, last) == expected


def test_many_missed_times_give_one_catch_up():
    policy = observe(entry(schedule="*/5 * * * *", startingDeadline="1h"), "00:01")
    assert starts(policy, "04:02", "04:06") == ["01 04:02", "01 04:05"]


def test_a_time_past_its_starting_deadline_is_missed():
    policy = observe(entry(schedule="@hourly"), "00:01")
    assert timetable.due(policy, at("01:10:00")) == "Schedule"
    assert not timetable.has_missed(policy, at("01:10:00"))
    assert timetable.has_missed(policy, at("01:10:01"))
    assert starts(policy, "01:11", "02:01") == ["01 02:00"]


def test_a_starting_deadline_of_zero_still_runs_on_time():
    policy = observe(entry(schedule="@hourly", startingDeadline="0s"), "00:01")
    assert timetable.due(policy, at("01:00:01")) == "Schedule"


def test_a_new_schedule_does_not_reach_into_the_past_but_another_edit_keeps_a_waiting_run():
    before = observe(entry(schedule="0 * * * *"), "00:01").status
    assert timetable.due(entry(status=before, generation=2, schedule="1 * * * *"), at("01:02")) is None
    assert timetable.due(entry(status=before, generation=2, schedule="0 * * * *"), at("01:02")) == "Schedule"


def test_what_passed_during_a_suspension_is_not_made_up_for():
    suspended = observe(entry(schedule="@hourly", suspend=True, run_now="x"), "01:00")
    assert timetable.due(suspended, at("01:00")) is None
    woken = entry(status=suspended.status, generation=2, schedule="@hourly", run_now="x")
    assert starts(woken, "01:01", "02:01") == ["01 02:00"]


def test_each_new_value_of_run_now_gives_one_run():
    policy = entry(run_now="1")
    assert starts(policy, "00:01", "00:09") == ["01 00:01"]
    served = end(start(policy, "00:01"), "00:02").status
    assert timetable.due(entry(status=served, run_now="2"), at("00:03")) == "RunNow"
    assert timetable.due(entry(status=served), at("00:03")) is None


def test_an_interrupted_run_is_resumed_with_its_first_deadline_unless_the_policy_was_edited():
    cut = end(start(entry(run_now="1"), "01:00"), "01:30", "Interrupted")
    resumed = start(cut, "01:31").status.active_run
    assert (resumed.trigger, resumed.deadline) == ("Resume", at("02:00"))
    assert timetable.due(cut, at("02:00")) is None
    assert timetable.due(entry(status=cut.status, generation=2, run_now="1"), at("01:31")) is None


def test_a_run_that_always_ends_the_operator_is_given_up():
    policy, runs = entry(run_now="1"), 0
    while (policy := start(policy, "01:00")).status.active_run:
        policy, runs = end(policy, "01:00", "Interrupted"), runs + 1
    assert runs == 5


@pytest.mark.parametrize(
    ("result", "retry"), [("Halted", False), ("Stopped", False), ("Failed", False), ("Failed", True)]
)
def test_only_a_failure_that_may_pass_is_tried_again(result, retry):
    policy = end(start(entry(run_now="1"), "01:00"), "01:01", result, retry=retry)
    assert timetable.due(policy, at("01:01:04")) is None
    assert timetable.due(policy, at("01:01:05")) == ("Resume" if retry else None)


def test_a_run_that_another_replica_has_closed_stays_as_it_is():
    running = start(entry(run_now="1"), "01:00")
    resumed = start(end(running, "01:01", "Interrupted"), "01:01")
    late = status.ended(running.status.active_run, "Completed", "", at("01:02"))
    assert status.closed(resumed, late, at("01:02")) == resumed.status


def test_a_condition_keeps_its_transition_time_while_it_holds():
    policy = end(start(observe(entry(run_now="1"), "00:01"), "00:02"), "00:03")
    assert {each.type: (each.status, each.last_transition_time) for each in policy.status.conditions} == {
        "Ready": ("True", at("00:01")),
        "Running": ("False", at("00:03")),
        "MovesAllowed": ("True", at("00:01")),
        "Progressing": ("True", at("00:01")),
        "LastRunSucceeded": ("True", at("00:03")),
        "WorkloadsDamaged": ("False", at("00:01")),
    }


def test_the_policy_that_has_waited_longest_goes_first_and_among_equals_the_one_that_ran_longest_ago():
    def hourly(minute, ran=None):
        policy = observe(
            entry(schedule=f"{minute} * * * *", startingDeadline="30m", run_now="1" if ran else ""), "00:40"
        )
        return end(start(policy, ran), "00:50") if ran else policy

    policies = {
        "just requested": entry(run_now="1"),
        "due at ten past": hourly(10),
        "ran last": hourly(5, ran="00:45"),
        "ran before that": hourly(5, ran="00:41"),
        "has never run": hourly(5),
    }
    in_line = sorted(policies, key=lambda name: timetable.place_in_line(policies[name], at("01:15")))
    assert in_line == list(reversed(policies))
