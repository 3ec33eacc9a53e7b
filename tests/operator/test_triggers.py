"""Which changes start a run, and when. The test is the clock, the cluster and the worker."""

import dataclasses
from datetime import timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from resettle.operator import status
from resettle.operator.policies import ParsedPolicy
from resettle.operator.triggers import Triggers
from resettle.planning.freezes import pause_of
from resettle.report.build import plan_report
from resettle.report.value import Run
from tests.operator.entries import entry, with_status
from tests.planning.test_room import scattered
from tests.runs.fake_cluster import FakeCluster
from tests.support.objects import ZONE, merged, node, taint, timestamp
from tests.support.offline_plans import PAIR
from tests.support.snapshots import NOW

ON = {"runOnChange": {"enabled": True, "quietPeriod": "2s"}}
NEVER = {"schedule": "0 0 1 1 *"}
WEB = {"web": {"at": ["a1", "a2"], "needs": {"disk": "ssd"}}}
NODES = {name: {"labels": {"disk": "ssd"}} for name in ("a1", "a2")}
RETIRING = {"nodeTaints": {"include": ["retiring"]}}
LOAD = {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 80}}}
UNSCHEDULABLE = {"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}}


class Operator:
    """A run takes a second, and moves nothing."""

    def __init__(self, nodes=NODES, workloads=WEB, **spec):
        self.fake = FakeCluster({"nodes": nodes, "workloads": workloads})
        self.known = {"nightly": entry(created=timestamp(NOW - timedelta(seconds=1))[:-1], **{"dryRun": False} | spec)}
        self.moves = []
        self.runs = []  # For each: the second, the trigger and the cause.
        self.triggers = Triggers(self, SimpleNamespace(load_watched=lambda now: self.moves))
        self.view = SimpleNamespace(
            snapshot=self.fake.snapshot,
            nodes=lambda: self.fake.snapshot().nodes,
            pods_without_node=lambda: [pod for pod in self.fake.snapshot().pods.values() if not pod.node],
        )

    @property
    def status(self):
        return self.known["nightly"].status

    def update(self, _, change):
        self.known["nightly"] = with_status(self.known["nightly"], change(self.known["nightly"]))

    def edit(self, **changes):
        old = self.known["nightly"].object
        body = merged(old.body, {"spec": changes})
        self.known["nightly"] = ParsedPolicy.of(dataclasses.replace(old, body=body, generation=old.generation + 1))

    def wait(self, seconds):
        for _ in range(seconds):
            self._turn(self.fake.clock.now())
            self.fake.clock.sleep(1)
        return [run[:2] for run in self.runs]

    def _turn(self, now):
        if run := self.status.active_run:
            report = plan_report(self.fake.snapshot(), self.known["nightly"].policy)
            done = Run(result="Completed", message="", started_at=run.started_at, finished_at=now)
            report = report if run.dry_run else replace(report, run=done)
            ended = status.ended(run, "Completed", "", now, report=report)
            self.update(None, lambda fresh: status.closed(fresh, ended, now, report))
        self.triggers.look(self.view, now)
        pause = pause_of(self.fake.snapshot().namespaces.get, "resettle", now)
        self.update(None, lambda fresh: status.observed(fresh, now, pause))
        self.update(None, lambda fresh: status.started(fresh, now))
        if run := self.status.active_run:
            self.runs.append((round(self.fake.clock.seconds), run.trigger, run.cause))


def tainting(text):
    return lambda fake: fake.patch("Node", "a1", {"spec": {"taints": [taint(text)]}})


def labelling(key):
    return lambda fake: fake.patch("Node", "a1", {"metadata": {"labels": {key: "other"}}})


def joining(**given):
    return lambda fake: fake.put(node("b1", given))


def leave_pending(fake):
    fake.patch("Pod", "web-0", {"spec": {"nodeName": None}} | UNSCHEDULABLE)


@pytest.mark.parametrize(
    ("strategies", "change", "cause"),
    [
        (RETIRING, tainting("retiring:NoSchedule"), "the node a1 got the taint retiring:NoSchedule"),
        (RETIRING, tainting("gpu:NoSchedule"), None),
        (RETIRING, joining(), None),
        (RETIRING, labelling("disk"), None),
        (RETIRING, leave_pending, None),
        ({"nodeTaints": {"preferNoSchedule": True}}, tainting("resettle.dev/steering=1:PreferNoSchedule"), None),
        ({"nodeTaints": {}}, tainting("karpenter.sh/disrupted:NoSchedule"), None),
        ({"nodeTaints": {}}, lambda fake: fake.patch("Node", "a1", {"spec": {"unschedulable": True}}), None),
        (
            {"nodeTaints": {"systemTaints": True}},
            lambda fake: fake.patch("Node", "a1", {"spec": {"unschedulable": True}}),
            "the node a1 was cordoned",
        ),
        ({"nodeAffinity": {}}, labelling("disk"), "the label disk of the node a1 changed"),
        ({"nodeAffinity": {}}, labelling("example.com/last-seen"), None),
        ({"nodeAffinity": {}}, joining(), None),
        ({"nodeAffinity": {"preferred": True}}, joining(), "the node b1 joined"),
        ({"replicaSpread": {}}, labelling(ZONE), f"the label {ZONE} of the node a1 changed"),
        ({"replicaSpread": {"topologyKeys": ["rack"]}}, labelling("rack"), "the label rack of the node a1 changed"),
        ({"replicaSpread": {}}, joining(ready=False), None),
        ({"replicaSpread": {"startsMoves": False}, **RETIRING}, joining(), None),
        (
            LOAD,
            lambda fake: fake.patch("Node", "a1", {"status": {"allocatable": {"cpu": "8"}}}),
            "the node a1 has more cpu",
        ),
        (LOAD, leave_pending, "the pod default/web-0 fits nowhere"),
        ({"pendingPods": {}}, leave_pending, "the pod default/web-0 fits nowhere"),
        (LOAD, lambda fake: fake.terminate("web-0"), None),
    ],
)
def test_each_strategy_has_its_own_changes(strategies, change, cause):
    operator = Operator(strategies=strategies, **ON)
    assert operator.wait(5) == []
    change(operator.fake)
    operator.wait(20)
    assert operator.runs == ([(7, "Change", cause)] if cause else [])


def test_a_node_counts_once_it_is_ready():
    operator = Operator(NODES | {"b1": {"ready": False}}, strategies=LOAD, **ON)
    operator.wait(5)
    operator.fake.put(node("b1", {}))
    operator.wait(5)
    assert operator.runs == [(7, "Change", "the node b1 became Ready")]


def test_a_replacement_that_fits_nowhere_triggers_nothing():
    operator = Operator(strategies=LOAD, **ON)
    operator.wait(5)
    owner = operator.fake.pod("default/web-0").owner
    operator.moves = [SimpleNamespace(spec=SimpleNamespace(owners=[owner]), is_open=True)]
    leave_pending(operator.fake)
    assert operator.wait(20) == []


def test_pods_that_were_misplaced_before_get_a_run_and_new_room_gets_the_blocked_ones_another():
    operator = Operator({"a1": PAIR["a1"]}, {"web": {"at": ["a1", "a1"]}}, **ON)
    assert operator.wait(10) == [(2, "Change")]
    assert operator.status.last_run.is_stuck
    joining()(operator.fake)
    assert operator.wait(10) == [(2, "Change"), (12, "Change")]
    assert not operator.status.last_run.is_stuck


@pytest.mark.parametrize("spec", [{}, ON | {"suspend": True}])
def test_no_change_starts_a_run_unless_the_policy_asks(spec):
    operator = Operator(**spec)
    operator.wait(5)
    tainting("retiring:NoSchedule")(operator.fake)
    assert operator.wait(60) == []


@pytest.mark.parametrize(
    ("quiet", "apart", "starts"),
    [("2s", 0.6, [61]), ("2s", 6, [3, 9, 100]), ("2s", 20, [3, 23, 114]), ("0s", 0.6, [1, 3, 94]), ("30s", 0.6, [91])],
)
def test_a_hundred_nodes_that_join_over_a_minute_cause_three_runs_at_most(quiet, apart, starts):
    operator = Operator(strategies=LOAD, runOnChange={"enabled": True, "quietPeriod": quiet})
    for number in range(100):
        second = 1 + number * 0.6 // apart * apart
        operator.fake.clock.after(second, lambda number=number: operator.fake.put(node(f"b{number}", {})))
    assert [second for second, _ in operator.wait(300)] == starts


def test_a_stream_of_changes_does_not_put_the_run_off_for_ever():
    operator = Operator(strategies=LOAD, runOnChange={"enabled": True})
    for number in range(60):
        operator.fake.clock.after(5 + 5 * number, lambda number=number: operator.fake.put(node(f"b{number}", {})))
    assert operator.wait(300) == [(125, "Change"), (250, "Change")]
    assert operator.runs[0][2] == "the node b0 joined, with 24 more changes"


YOUNG = {"web": {"at": ["a1", "a2"], "age": 270}}


def test_a_pod_that_was_only_too_young_gets_a_run():
    operator = Operator(PAIR, YOUNG, **ON)
    assert operator.wait(200) == [(2, "Change"), (30, "Retry")]
    assert operator.runs[1][2] == "the pod default/web-0 had only to wait (Protected)"
    assert Operator(PAIR, YOUNG, run_now="1").wait(200) == [(0, "RunNow")]


def paused_for(operator, seconds):
    text = seconds and f'{{"until": "{timestamp(NOW + timedelta(seconds=seconds))}"}}'
    operator.fake.patch("Namespace", "kube-system", {"metadata": {"annotations": {"resettle.dev/pause": text}}})


@pytest.mark.parametrize(
    "spec",
    [
        {"windows": [{"schedule": "1 12 * * *", "duration": "1h"}]},
        {"freezes": [{"schedule": "0 12 * * *", "duration": "1m"}]},
    ],
)
def test_what_was_held_back_runs_when_moves_may_start(spec):
    operator = Operator(PAIR, {"web": {"at": ["a1", "a2"]}}, schedule="0 12 * * *", **spec)
    operator.wait(30)
    allowed = next(each for each in operator.status.conditions if each.type == "MovesAllowed")
    assert (allowed.status, allowed.reason) == ("False", operator.status.state)
    assert allowed.message.endswith("Moves may start again at 2026-03-02 12:01 UTC. What was held back runs then.")
    assert not operator.status.last_run.is_stuck
    assert operator.wait(100) == [(0, "Schedule"), (60, "HeldBack")]
    assert (operator.status.state, operator.status.freeze) == ("Idle", None)


@pytest.mark.parametrize(
    ("spec", "runs"),
    [
        (ON, [(2, "Change"), (20, "HeldBack")]),
        (NEVER | {"run_now": "1"}, [(0, "RunNow"), (20, "HeldBack")]),
        ({"schedule": "0 12 * * *"}, [(0, "Schedule")]),
    ],
)
def test_a_pause_that_is_ended_early_frees_the_run_unless_only_a_schedule_says_when_to_move(spec, runs):
    operator = Operator(PAIR, {"web": {"at": ["a1", "a2"]}}, **spec)
    paused_for(operator, 3600)
    operator.wait(20)
    assert operator.status.state == "Paused"
    paused_for(operator, None)
    assert operator.wait(100) == runs


@pytest.mark.parametrize(("spec", "retries"), [({"run_now": "1"}, True), ({"schedule": "0 12 * * *"}, False)])
def test_a_team_s_time_gets_a_run_but_not_from_a_policy_that_keeps_to_its_schedule(spec, retries):
    not_before = {"metadata": {"annotations": {"resettle.dev/not-before": "2026-03-02T12:01:00Z"}}}
    operator = Operator(PAIR, {"web": {"at": ["a1", "a2"], "owner": not_before}}, **spec)
    assert operator.wait(100)[1:] == ([(60, "HeldBack")] if retries else [])


def test_a_request_stays_owed_through_a_scheduled_run_an_edit_and_two_teams_times():
    def from_minute(minute):
        annotations = {"resettle.dev/not-before": f"2026-03-02T12:{minute}:00Z"}
        return {"at": ["a1", "a2"], "owner": {"metadata": {"annotations": annotations}}}

    operator = Operator(PAIR, {"web": from_minute(10), "api": from_minute(15)}, schedule="1 12 * * *", run_now="1")
    paused_for(operator, 120)
    operator.wait(300)
    operator.edit(historyLimit=9)
    later = [(120, "HeldBack"), (600, "HeldBack"), (900, "HeldBack")]
    assert operator.wait(700) == [(0, "RunNow"), (60, "Schedule"), *later]


def test_a_pause_within_a_freeze_does_not_cost_the_run_at_its_end():
    freezes = [{"schedule": "0 12 * * *", "duration": "1m"}]
    operator = Operator(PAIR, {"web": {"at": ["a1", "a2"]}}, schedule="0 12 * * *", freezes=freezes)
    paused_for(operator, 10)
    assert operator.wait(100) == [(0, "Schedule"), (60, "HeldBack")]


def test_a_dry_run_that_was_held_back_does_not_become_a_live_one():
    operator = Operator(PAIR, {"web": {"at": ["a1", "a2"]}}, run_now="1", dryRun=True)
    paused_for(operator, 30)
    operator.wait(10)
    operator.edit(dryRun=False)
    assert operator.wait(100) == [(0, "RunNow")]


def test_a_dry_run_does_not_wait_for_the_replacements_that_it_never_makes():
    operator = Operator(PAIR, {"web": {"at": ["a1", "a1"]}}, dryRun=True, **ON)
    assert operator.wait(400) == [(2, "Change")]


@pytest.mark.parametrize(("resumes", "runs"), [(0, [(2, "Change")]), (status.MOST_RESUMES, [])])
def test_a_run_that_died_long_ago_is_followed_by_another_unless_it_keeps_dying(resumes, runs):
    operator = Operator(PAIR, {"web": {"at": ["a1", "a2"]}}, **ON)
    began = NOW - timedelta(days=1)
    lost = replace(status.started(entry(run_now="1"), began).active_run, resumes=resumes)
    operator.update(None, lambda fresh: replace(fresh.status, last_run=status.ended(lost, "Interrupted", "", NOW)))
    assert operator.wait(20) == runs


@pytest.mark.parametrize(
    ("age", "runs", "is_stuck"), [(3600, [(2, "Change")], True), (0, [(2, "Change"), (30, "Retry")], False)]
)
def test_a_pod_that_was_pending_before_gets_a_run_and_a_young_one_another_after_its_wait(age, runs, is_stuck):
    workloads = scattered(large={"age": age, "cpu": 5 if is_stuck else "2200m"})
    operator = Operator(workloads=workloads, strategies={"pendingPods": {}}, steer={"enabled": True}, **ON)
    assert (operator.wait(10), operator.status.last_run.is_stuck) == (runs[:1], is_stuck)
    assert operator.wait(25) == runs
