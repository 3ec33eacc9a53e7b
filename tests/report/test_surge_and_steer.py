"""What reports say of surge and steer."""

import io

import pytest

from resettle.model.targets import Target
from resettle.report.explain import explain
from resettle.report.formats import render
from resettle.report.value import Gains
from tests.runs.fake_cluster import FakeCluster
from tests.support.offline_plans import TAINTED, planned, policy_of
from tests.support.snapshots import snapshot_of

ON = {"enabled": True}
NODES = {"a1": TAINTED, "a2": {}, "a3": {"labels": {"spot": "yes"}}}
STRATEGIES = {"nodeTaints": {}, "nodeAffinity": {"preferred": True}}
WORKLOADS = {
    "solo": {"at": ["a1"]},
    "db": {"at": ["a1"], "kind": "StatefulSet"},
    "cheap": {"at": ["a2"], "prefers": {"spot": "yes"}},
}
FOR_PEOPLE = ["terminal", "markdown", "html"]


def shown(report, output):
    stream = io.StringIO()
    render(report, output, stream)
    return " ".join(stream.getvalue().replace("\\", "").split())


def test_a_dry_run_without_them_counts_what_a_plan_with_them_adds():
    without = planned(NODES, WORKLOADS, STRATEGIES)
    both = planned(NODES, WORKLOADS, STRATEGIES, surge=ON, steer=ON)
    assert without.report.with_surge_and_steer == Gains(more_moves=1, outages_spared=1)
    assert both.moves.keys() - without.moves.keys() == {"cheap-0"}
    assert [move.pod for move in both.report.moves if move.downtime] == ["db-0"]
    assert both.report.with_surge_and_steer is None


def test_it_says_nothing_where_they_would_change_nothing():
    assert planned(NODES, {"db": WORKLOADS["db"]}).report.with_surge_and_steer is None


def test_of_very_many_pods_it_gives_a_lower_bound():
    workloads = {f"solo{number}": {"at": ["a1"], "cpu": "1m"} for number in range(201)}
    report = planned({"a1": TAINTED, "a2": {}, "a3": {}}, workloads).report
    assert "this run would spare at least 200 outages." in shown(report, "terminal")


@pytest.mark.parametrize("output", FOR_PEOPLE)
def test_every_format_tells_the_gains_the_method_and_what_was_taken_back(output):
    without = planned(NODES, WORKLOADS, STRATEGIES).report
    assert "With surge and steer, this run would move 1 more pod and spare 1 outage." in shown(without, output)

    with_surge = shown(planned(NODES, WORKLOADS, STRATEGIES, surge=ON).report, output)
    assert "No surge: only a Deployment" in with_surge

    policy = {"strategies": STRATEGIES, "surge": ON}
    ran = FakeCluster({"nodes": NODES, "workloads": {"solo": {"at": ["a1"], "broken": True}}, "policy": policy}).run()
    text = shown(ran.report, output)
    assert "1 pod could not move. 1 surge was taken back." in text
    assert "Taken back" in text
    assert "damaged" not in text


def test_explain_scores_the_nodes_with_the_taints_of_the_move():
    policy = {"strategies": {"underusedNodes": {"low": {"cpu": 20}}}, "surge": ON, "steer": ON}
    workloads = {"small": {"at": ["a1"]}, "large": {"at": ["a2"], "cpu": 2}}
    case = {"nodes": {"a1": {}, "a2": {}}, "workloads": workloads, "policy": policy}
    explanation = explain(snapshot_of(case), policy_of(case), Target.parse("default/small-0"))
    assert explanation.verdict == "It would be evicted, and its replacement would run on a2 (surge, steered off a1)."
    assert [(group.nodes, group.could_win) for group in explanation.nodes] == [(["a2"], True), (["a1"], False)]
