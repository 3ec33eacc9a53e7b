"""What a pause, a policy's windows and freezes, and a team's annotations do to a plan. It is Monday, at noon."""

import json
from datetime import timedelta

import pytest

from resettle.planning.history import History
from resettle.report.headline import headline
from tests.support.objects import item, merged, timestamp
from tests.support.offline_plans import MIN_POD_AGE, PAIR, planned
from tests.support.snapshots import NOW

WEB = {"web": {"at": ["a1", "a2"]}}
NIGHTS = [{"schedule": "0 1 * * *", "duration": "4h"}]
TONIGHT = NOW + timedelta(hours=13)
WINDOW = "resettle.dev/window"
NOT_BEFORE = "resettle.dev/not-before"


def annotated(annotations):
    return {"metadata": {"annotations": annotations}}


def namespace(name, annotations):
    return merged(item("v1", "Namespace", name), annotated(annotations))


def pause(name="kube-system", hours=2, text=None):
    given = {"until": timestamp(NOW + timedelta(hours=hours)), "by": "ada", "reason": "incident {7}"}
    return namespace(name, {"resettle.dev/pause": text or json.dumps(given)})


def test_outside_a_window_no_pod_moves_and_the_report_says_when_one_may():
    plan = planned(PAIR, WEB, windows=NIGHTS)
    assert plan == {"web-0": "OutsideWindow"}
    assert (plan.report.freeze.reason, plan.report.freeze.until) == ("OutsideWindow", TONIGHT)
    assert plan.report.blocked[0].until == TONIGHT
    said = "None of the policy's windows is open. Moves may start again at 2026-03-03 01:00 UTC."
    assert headline(plan.report).startswith(said)
    assert planned(PAIR, WEB, windows=NIGHTS, timeZone="Pacific/Auckland") == {"web-0": "a2"}


def test_a_freeze_also_keeps_finished_pods_and_hides_no_other_obstacle():
    workloads = {
        "done": {"at": ["a1"], "kind": "Job", "pod": {"status": {"phase": "Failed"}}},
        "db": {"at": ["a1", "a2"], "kind": "StatefulSet", "volume": "node"},
    }
    strategies = {"nodeTaints": {}, "failedPods": {}}
    plan = planned(PAIR, workloads, strategies, freezes=[{"schedule": "0 9 * * 1", "duration": "8h"}])
    assert plan == {"done-0": "Frozen", "db-0": "PinnedByVolume"}
    assert {pod.pod: pod.until for pod in plan.report.blocked} == {"done-0": NOW + timedelta(hours=5), "db-0": None}


def test_a_pause_says_who_asked_why_and_until_when():
    plan = planned(PAIR, WEB, objects=[pause()])
    assert plan.why["web-0"] == (
        "default/web-0 stays on a1: resettle is paused by ada until 2026-03-02 14:00 UTC (incident {7}). "
        "To end the pause: resettle pause --end"
    )
    assert planned(PAIR, WEB, objects=[pause()], windows=NIGHTS).report.freeze.until == TONIGHT


@pytest.mark.parametrize(
    ("objects", "home", "expected"),
    [
        ([pause(hours=0)], "resettle", "a2"),
        ([pause("resettle")], "resettle", "Paused"),
        ([pause("ops")], "ops", "Paused"),
        ([pause("kube-system")], "ops", "Paused"),
        ([pause("default"), pause("resettle")], "ops", "a2"),
        ([pause("kube-system"), pause("ops", hours=-1)], "ops", "Paused"),
        ([pause(text="yes")], "resettle", "Paused"),
        ([pause(text='{"until": "9999-12-31T23:59:59-01:00"}')], "resettle", "Paused"),
        ([pause(text='{"until": "2020-01-01T00:00:00"}')], "resettle", "Paused"),
    ],
)
def test_which_pauses_count(objects, home, expected):
    assert planned(PAIR, WEB, objects=objects, history=History(home=home)) == {"web-0": expected}


@pytest.mark.parametrize(
    ("annotations", "until"),
    [
        ({WINDOW: "0 11 * * * for 2h"}, "moves"),
        ({WINDOW: "0 1 * * * for 4h"}, TONIGHT),
        ({WINDOW: "0 1 * * * for 4h in Europe/Berlin"}, TONIGHT - timedelta(hours=1)),
        ({WINDOW: " 0 1 * * * for 4h;\n @daily  for 1h;\n"}, TONIGHT - timedelta(hours=1)),
        ({WINDOW: "0 1 * * * for 4h; 0 12 * * 1 for 1m"}, "moves"),
        ({WINDOW: "* 2 * 3 0L for 1h in Europe/Berlin"}, None),
        ({NOT_BEFORE: "2026-03-02T12:00:00Z"}, "moves"),
        ({NOT_BEFORE: "2026-03-03T06:00Z", WINDOW: "0 1 * * * for 4h"}, TONIGHT + timedelta(days=1)),
        ({NOT_BEFORE: "2026-03-03T02:00:00+01:00"}, TONIGHT),
        ({NOT_BEFORE: "2026-03-03"}, NOW + timedelta(hours=12)),
        ({NOT_BEFORE: "2026-03-03", WINDOW: "0 1 * * * for 4h"}, TONIGHT),
    ],
)
@pytest.mark.parametrize("place", ["owner", "pod", "namespace"])
def test_a_team_sets_its_own_times(annotations, until, place):
    workloads = {"web": WEB["web"] | {place: annotated(annotations), "namespace": "shop"}, "api": WEB["web"]}
    plan = planned(PAIR, workloads, objects=[namespace("shop", annotations if place == "namespace" else {})])
    assert plan == {"api-0": "a2", "web-0": "a2" if until == "moves" else "TeamFreeze"}
    assert [pod.until for pod in plan.report.blocked] == ([] if until == "moves" else [until])
    assert plan.report.freeze is None


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        (WINDOW, "", "'' is not a window such as '0 1 * * 1-5 for 4h in Europe/Berlin'"),
        (WINDOW, "{nights}", "'{nights}' is not a window such as"),
        (WINDOW, "0 1 * * for 4h", "'0 1 * *' is not five cron fields"),
        (WINDOW, "0 1 * * * for 4", "'4' is not a duration"),
        (WINDOW, "0 1 * * * for 4h in Berlin", "'Berlin' is not a time zone such as Europe/Berlin"),
        (WINDOW, "* * * * * for 1h;" * 11, "it has more than 10 windows"),
        (NOT_BEFORE, "next week", "'next week' is not a time such as"),
        (NOT_BEFORE, "0001-01-01T00:00+01:00", "is not a time such as"),
    ],
)
def test_an_annotation_that_cannot_be_read_keeps_the_pods_and_says_why(key, text, cause):
    plan = planned(PAIR, WEB, objects=[namespace("default", {key: text})])
    assert plan == {"web-0": "TeamFreeze"}
    assert f"{key} on its Namespace default cannot be read: " in plan.why["web-0"]
    assert cause in plan.why["web-0"]
    assert plan.report.blocked[0].until is None


def test_a_pod_that_is_only_too_young_has_a_time_and_one_that_also_fits_nowhere_has_none():
    workloads = {"new": {"at": ["a1"], "age": 60}, "large": {"at": ["a1"], "age": 60, "cpu": 3}}
    plan = planned(PAIR | {"a2": {"cpu": 1}}, workloads, protect=MIN_POD_AGE)
    assert {pod.pod: pod.until for pod in plan.report.blocked} == {"new-0": NOW + timedelta(minutes=4), "large-0": None}


def test_the_last_proven_pod_waits_until_a_new_one_is_old_enough():
    plan = planned(PAIR, {"web": {"at": ["a1", "a1"]}}, protect=MIN_POD_AGE)
    assert plan == {"web-0": "a2", "web-1": "Protected"}
    assert plan.report.blocked[0].until == NOW + timedelta(minutes=5)


@pytest.mark.parametrize(("window", "until"), [("0 14 * * * for 1h", None), ("0 22 * * * for 5h", TONIGHT)])
def test_a_team_s_time_is_one_that_the_policy_allows_too(window, until):
    plan = planned(PAIR, WEB, objects=[namespace("default", {WINDOW: window})], windows=NIGHTS)
    assert [pod.until for pod in plan.report.blocked] == [until]
