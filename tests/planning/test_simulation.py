"""A simulation applies and rolls back, and a plan is a value."""

import pytest
from msgspec.structs import replace

from resettle.planning.commands.empty_node import EmptyNode
from resettle.planning.commands.move_pod import MovePod, WaitForAutoscaler
from resettle.planning.planner import make_plan
from resettle.report.build import blocked_of, move_of
from tests.support.offline_plans import PAIR, plan_of, planned, simulation_of
from tests.support.random_cases import EVERY, PACKING, random_case

WEB = {"nodes": PAIR, "workloads": {"web": {"at": ["a1", "a2"], "unready": [0], "budgets": [{"maxUnavailable": 1}]}}}


def placement(simulation):
    return {key: pod.node for key, pod in simulation.scheduler.state.pods.items()}


def test_a_trial_applies_a_move_and_rolls_all_of_it_back():
    simulation = simulation_of(WEB)
    [move] = make_plan(simulation).moves
    [budget] = simulation.budgets.covering(move.pod)

    def look():
        unavailable = list(simulation.workloads.of(move.pod).unavailable)
        return placement(simulation), unavailable, simulation.budgets.healthy(budget), simulation.evictions.total

    before = ({"default/web-0": "a1", "default/web-1": "a2"}, ["default/web-0"], 1, 0)
    assert look() == before
    with pytest.raises(KeyError), simulation.trial([move]):
        assert look() == ({move.replacement.key: "a2", "default/web-1": "a2"}, [], 2, 1)
        raise KeyError
    assert look() == before


def test_a_replacement_can_stand_beside_its_original():
    simulation = simulation_of(WEB)
    [move] = make_plan(simulation).moves
    before = placement(simulation)
    state = simulation.scheduler.state
    with state.supposing(added=[replace(move.replacement, node="a1")]):
        assert placement(simulation) == before | {move.replacement.key: "a1"}
        assert state.requested["pods"].tolist() == [2, 1]
    assert placement(simulation) == before


def test_planning_leaves_the_simulation_as_it_was():
    moves = 0
    for seed in range(10):
        simulation = simulation_of(random_case(seed, EVERY))
        before = placement(simulation)
        first = make_plan(simulation)
        assert placement(simulation) == before
        second = make_plan(simulation)
        assert list(map(move_of, second.moves)) == list(map(move_of, first.moves))
        assert list(map(blocked_of, second.blocked)) == list(map(blocked_of, first.blocked))
        moves += len(first.moves)
    assert moves > 10


def commands(nodes, workloads, **policy):
    plan = plan_of({"nodes": nodes, "workloads": workloads, "policy": policy})
    return [(type(command), [move.pod.name for move in command.moves]) for command in plan.commands]


def test_emptying_a_node_is_one_command():
    workloads = {"a": {"at": ["a1"]}, "b": {"at": ["a1"]}, "big": {"at": ["a2"], "cpu": 2, "memory": "8Gi"}}
    policy = {"scheduler": PACKING, "protect": {"onlyReplica": False}}
    found = commands({"a1": {}, "a2": {}}, workloads, strategies={"underusedNodes": {"low": {"cpu": 20}}}, **policy)
    assert found == [(EmptyNode, ["a-0", "b-0"])]


def test_a_pod_waits_for_an_autoscaler_only_after_all_that_fit_have_moved():
    workloads = {"big": {"at": ["a1", "a2"], "cpu": 3}, "web": {"at": ["a1", "a2"]}}
    found = commands(PAIR, workloads, strategies={"nodeTaints": {}}, autoscaler={"enabled": True})
    assert found == [(MovePod, ["web-0"]), (WaitForAutoscaler, ["big-0"])]


def test_pods_with_no_uid_as_in_a_handwritten_dump_are_told_apart():
    web = {"at": ["a1", "a1"], "pod": {"metadata": {"uid": ""}}}
    assert planned(PAIR, {"web": web}) == {"web-0": "a2", "web-1": "a2"}
