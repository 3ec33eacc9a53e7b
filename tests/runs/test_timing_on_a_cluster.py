"""What the real budget controller and scheduler make of a run's pacing. `test_loop` has the rules themselves."""

from tests.runs.live_runs import run, taint_case
from tests.support.kubelet import is_unschedulable
from tests.support.objects import node
from tests.support.processes import until

PAIRED = {"at": ["a1", "a2"]}


def test_a_workload_is_as_many_pods_short_as_its_budget_allows(stage):
    staged = stage(taint_case({"web": {"at": ["a1"] * 5, "budgets": [{"maxUnavailable": 2}]}}), start_seconds=1.5)
    assert len(run(staged).moves) == 5
    assert staged.kubelet.fewest_ready == {"web": 3}
    assert staged.evictions() == (5, 0)


def test_moves_that_compete_for_room_do_not_fly_together(stage):
    # Each fits a2 or a3, but no node takes two.
    nodes = {"a1": {"cpu": 8, "taints": ["retiring:NoSchedule"]}, "a2": {"cpu": 2}, "a3": {"cpu": 2}, "a4": {"cpu": 2}}
    workloads = {name: {"at": ["a1"], "cpu": "1500m", "kind": "StatefulSet"} for name in "abcd"}
    staged = stage(taint_case(workloads, nodes), stop_seconds=0.5)
    ran = run(staged)
    assert sorted(ran.landed.values()) == ["a2", "a3", "a4"]
    assert ran.stays == {"d-0": "NoNodeFits"}


def test_a_pool_is_retired_into_one_that_has_no_node_yet(stage):
    nodes = {"a1": {"taints": ["retiring:NoSchedule"]}}
    workloads = {"web": {"at": ["a1", "a1"]}, "api": {"at": ["a1", "a1"]}, "mail": {"at": ["a1"]}}
    staged = stage(taint_case(workloads, nodes, autoscaler={"enabled": True, "waitTimeout": "30s"}))

    def add_a_node():
        until(lambda: any(map(is_unschedulable, staged.kubelet.live())), "a pod that fits nowhere")
        assert len(staged.evicted()) == 1
        staged.plane.create(node("a2", {}))

    ran = run(staged, {"evicted": add_a_node})
    assert (ran.result, ran.landed) == (
        "Completed",
        dict.fromkeys(["api-0", "api-1", "web-0", "web-1", "mail-0"], "a2"),
    )
    assert staged.kubelet.fewest_ready == {"web": 1, "api": 1, "mail": 0}
