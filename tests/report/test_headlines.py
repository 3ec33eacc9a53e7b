"""The first two lines of a report say what happened and what to do next, for every preset."""

import io

import pytest
from msgspec.structs import replace

from resettle.policy.presets import preset
from resettle.report.build import plan_report
from resettle.report.formats import terminal
from resettle.report.headline import headline
from resettle.report.narrowing import narrowed
from resettle.report.next_step import Invocation, next_step
from tests.runs.fake_cluster import FakeCluster
from tests.support.offline_plans import PAIR, TAINTED, planned
from tests.support.snapshots import snapshot_of

ZONES = {"a1": {}, "b1": {}, "c1": {}}
SPOT = {"labels": {"spot": "y"}}
AT_REST = {"nodes": ZONES, "workloads": {"web": {"at": ["a1", "b1", "c1"], "cpu": 2}}}
UNEVEN = {"nodes": ZONES, "workloads": {"web": {"at": ["a1", "a1", "b1"]}}}
# Each preset has a cluster with work to do, and its headlines when that is blocked and when it gets done.
JOBS = {
    "first-report": (UNEVEN, "1 workload is unevenly spread.", "2 pods cannot move.", "Moving 1 pod would fix it."),
    "zone-came-back": (UNEVEN, "1 workload is unevenly spread.", "2 pods cannot move.", "Moving 1 pod would fix it."),
    "nodes-added": (
        {
            "nodes": {"a1": {}, "b1": {}},
            "workloads": {name: {"at": ["a1"], "cpu": 1, "memory": "4Gi"} for name in "xy"},
        },
        "1 node is overloaded.",
        "2 pods cannot move.",
        "Moving 1 pod would relieve it, and would lower the peak load from 50% to 25%.",
    ),
    "retire-node-pool": (
        {"nodes": ZONES | {"a1": {"taints": ["resettle.dev/retiring:NoSchedule"]}}, "workloads": UNEVEN["workloads"]},
        "1 node is tainted.",
        "2 pods cannot move.",
        "Moving 2 pods would empty it.",
    ),
    "back-to-spot": (
        {"nodes": {"a1": {}, "a2": SPOT}, "workloads": {"web": {"at": ["a1"], "prefers": {"spot": "y"}}}},
        "1 pod is not on a preferred node.",
        "1 pod cannot move.",
        "resettle would move it.",
    ),
    "consolidate": (
        {"nodes": {"a1": {}, "a2": {}}, "workloads": {"web": {"at": ["a1"]}, "big": {"at": ["a2"], "cpu": 2}}},
        "1 node is underused.",
        "1 pod cannot move.",
        "Moving 1 pod would empty it.",
    ),
    "make-room": (
        {
            "nodes": {"a1": {}, "a2": {}},
            "workloads": {"x": {"at": ["a1"], "cpu": 2}, "y": {"at": ["a2"], "cpu": 2}, "z": {"at": ["-"], "cpu": 3}},
        },
        "1 pod is Pending.",
        "resettle can make no room for it.",
        "Moving 1 pod would make room for it.",
    ),
}
NO_MORE = "There is nothing more to do."
IDLE = {
    "first-report": ["No pod is misplaced, so no pod needs to move.", NO_MORE],
    "zone-came-back": ["No workload is unevenly spread, so no pod needs to move.", NO_MORE],
    "nodes-added": ["No node is overloaded, so no pod needs to move.", NO_MORE],
    "retire-node-pool": [
        "No pod would move. No node has the NoSchedule taint resettle.dev/retiring.",
        "Taint the nodes that are to be emptied: "
        "kubectl taint nodes NODE resettle.dev/retiring:NoSchedule --context prod",
    ],
    "back-to-spot": [
        "No pod would move. No pod has a preferred node affinity.",
        "Give your workloads one for the nodes that they should return to.",
    ],
    "consolidate": [
        "No pod would move. No node in use is underused: the emptiest, a1, is at 50% cpu and 0% memory.",
        "To empty fuller nodes, raise strategies.underusedNodes.low from 35% cpu and 35% memory.",
    ],
    "make-room": ["No pod waits for room, so no pod needs to move.", NO_MORE],
}


def first_lines(name, case):
    stream = io.StringIO()
    invocation = Invocation(policy=("--preset", name), cluster=("--context", "prod"))
    terminal.write(plan_report(snapshot_of(case), preset(name)), stream, invocation)
    return stream.getvalue().splitlines()[:2]


@pytest.mark.parametrize("name", IDLE)
def test_a_preset_with_nothing_to_do(name):
    assert first_lines(name, AT_REST) == IDLE[name]


@pytest.mark.parametrize("name", JOBS)
def test_a_preset_that_is_blocked(name):
    case, found, blocked, _ = JOBS[name]
    opt_out = {"annotations": {"resettle.dev/evict": "false"}}
    case = case | {"workloads": {each: given | opt_out for each, given in case["workloads"].items()}}
    assert first_lines(name, case) == [
        f"{found} {blocked}",
        "The pods opt out with resettle.dev/evict. Ask the owners whether that is still needed.",
    ]


@pytest.mark.parametrize("name", JOBS)
def test_a_preset_that_finishes(name):
    case, found, _, done = JOBS[name]
    assert first_lines(name, case) == [
        f"{found} {done}",
        f"Nothing was evicted. To make these moves: resettle run --context prod --preset {name} --evict",
    ]


def test_uneven_workloads_are_not_called_well_placed():
    report = planned(ZONES, UNEVEN["workloads"]).report
    assert headline(report) == "Every pod tolerates its node's taints. 1 workload is uneven over zones."
    assert next_step(report).command == "resettle plan --preset zone-came-back"


def test_a_policy_with_several_jobs_counts_the_pods_of_its_lists():
    workloads = {"web": {"at": ["a1"]}, "api": {"at": ["b1", "b1"]}, "once": {"at": ["a1"], "kind": "Pod"}}
    report = planned(ZONES | {"a1": TAINTED}, workloads, {"nodeTaints": {}, "replicaSpread": {}}).report
    assert (len(report.moves), len(report.blocked)) == (2, 1)
    assert headline(report) == "3 pods are misplaced. resettle would move 2 of them. 1 pod cannot move."


def test_a_live_run_that_has_emptied_a_node_names_it():
    workloads = {"web": {"at": ["a1", "a2"]}, "log": {"at": ["a1"], "kind": "DaemonSet"}}
    report = FakeCluster({"nodes": PAIR, "workloads": workloads}).run().report
    assert headline(report) == "1 node was tainted. Moving 1 pod emptied it. 1 pod can stay, as it belongs to its node."
    assert str(next_step(report)) == "You can remove a1 once the last pods there have terminated."


def test_pods_that_stay_pending_are_counted_in_a_narrowed_report_and_in_a_cut_one():
    report = plan_report(
        snapshot_of({"nodes": ZONES, "workloads": {"big": {"at": ["-"] * 3, "cpu": 9}}}), preset("make-room")
    )
    assert headline(narrowed(report, ["default"])) == "3 pods stay Pending."
    cut = replace(report, blocked=report.blocked[:1], truncated=True)
    assert headline(cut) == "3 pods are Pending. resettle can make no room for them."


def test_a_pending_pod_that_only_waits_is_not_called_hopeless():
    case = {"nodes": ZONES, "workloads": {"new": {"at": ["-"]}}}
    assert first_lines("make-room", case) == [
        "1 pod is Pending, and may get a node with no move.",
        "Run again if a pod is still Pending in a while.",
    ]


def test_a_team_is_not_told_the_cause_that_keeps_another_teams_pod():
    workloads = {
        "web": {"at": ["a1"], "namespace": "mine"},
        "db": {"at": ["a1"], "namespace": "secret", "volume": "node"},
        "big": {"at": ["a2"], "cpu": 2},
    }
    report = plan_report(snapshot_of({"nodes": {"a1": {}, "a2": {}}, "workloads": workloads}), preset("consolidate"))
    assert {name for remedy in report.remedies for name in remedy.workloads} == {"secret/StatefulSet/db"}
    assert narrowed(report, ["mine"]).remedies == []
