"""What must hold for any cluster and policy. The checks share no code with the planner."""

import copy
import os
import random
from collections import Counter

import pytest

from resettle.planning.planner import make_plan
from resettle.planning.verdicts import PlannedMove
from resettle.report.build import plan_report
from tests.support.objects import merged
from tests.support.offline_plans import policy_of, simulation_of
from tests.support.random_cases import EVERY, HARD, PACKING, SOFT, random_case
from tests.support.snapshots import snapshot_of

SEEDS = range(int(os.environ.get("RESETTLE_TEST_SEEDS", 8)))
STRATEGIES = {"hard": HARD, "soft": SOFT, "every": EVERY}
each_case = pytest.mark.parametrize("strategies", STRATEGIES)


def plan(case):
    return plan_report(snapshot_of(case), policy_of(case))


def carry_out(case, move):
    name, _, ordinal = move.pod.rpartition("-")
    workload, ordinal = case["workloads"][name], int(ordinal)
    if workload.get("volume"):
        assert move.to[0] == move.source[0], f"{move.pod} leaves its volume's zone"
    workload["at"][ordinal] = move.to
    fresh = {"metadata": {"creationTimestamp": "2026-03-02T11:00:00Z"}, "status": {"containerStatuses": []}}
    workload["pods"] = workload.get("pods", {}) | {ordinal: fresh}
    return workload


def assert_fits(case, workload, move):
    node, at = case["nodes"][move.to], workload["at"]
    used = sum(int(each["cpu"][:-1]) * each["at"].count(move.to) for each in case["workloads"].values())
    assert used <= node["cpu"] * 1000
    assert "retiring:NoSchedule" not in node.get("taints", [])
    assert "needs" not in workload or node["labels"]["disk"] == "ssd"
    assert "container" not in workload or at.count(move.to) == 1
    if over := workload.get("apart"):
        assert sum(domain(over, each) == domain(over, move.to) for each in at) == 1
    for rule in workload.get("spread", []):
        if "whenUnsatisfiable" not in rule and "nodeTaintsPolicy" not in rule:
            counts = Counter(domain(rule["over"], each) for each in at)
            fewest = min(counts[domain(rule["over"], each)] for each in case["nodes"])
            assert counts[domain(rule["over"], move.to)] - fewest <= rule.get("maxSkew", 1)


def domain(over, node):
    return node[0] if over == "zone" else node


@each_case
def test_every_move_fits_and_no_pod_moves_that_must_not(strategies):
    moves = Counter()
    for seed in SEEDS:
        case = random_case(seed, STRATEGIES[strategies])
        report = plan(case)
        for move in report.moves:
            assert not move.pod.startswith("fixed"), seed
            assert_fits(case, carry_out(case, move), move)
        pods = [entry.pod for entry in [*report.moves, *report.blocked]]
        assert len(set(pods)) == len(pods) == report.summary.violations
        moves.update(move.strategy for move in report.moves)
    assert moves.keys() >= STRATEGIES[strategies].keys() - {"failedPods", "underusedNodes"}


@each_case
def test_planning_the_result_again_moves_nothing(strategies):
    again = {}
    moved = 0
    # In 196 and 341, a pod could join one that has yet to move. In 139, an underused node fills up.
    for seed in {*SEEDS, 139, 196, 341}:
        # With minPodAge, a workload's last proven pod would wait for the second plan.
        case = merged(random_case(seed, STRATEGIES[strategies]), {"policy": {"protect": {"minPodAge": "0s"}}})
        for move in plan(case).moves:
            carry_out(case, move)
            moved += 1
        if moves := plan(case).moves:
            again[seed] = [(move.pod, move.strategy) for move in moves]
    assert again == {}
    assert moved > len(SEEDS)


def test_runs_come_to_rest_where_moves_are_made_on_a_chance_and_may_overload_a_node():
    busy = {"overloadedNodes": {"low": {"cpu": 30}, "high": {"cpu": 35}}, "replicaSpread": {"excludeOwnerKinds": []}}
    bold = {"confidence": 30, "protect": {"localStorage": "Data", "onlyReplica": False}}
    chances = 0
    for seed in SEEDS:
        case = merged(random_case(seed, EVERY | busy), {"policy": bold})
        for _ in range(3):
            moves = plan(case).moves
            for move in moves:
                assert_fits(case, carry_out(case, move), move)
                chances += move.chance < 100
            if not moves:
                break
        assert moves == [], seed
    assert chances


def test_runs_come_to_rest_with_surge_and_steer_and_none_taints_more_nodes_than_it_may():
    both = {"surge": {"enabled": True}, "steer": {"enabled": True, "maxNodes": 3}}
    methods = Counter()
    for seed in SEEDS:
        case = merged(random_case(seed, EVERY), {"policy": both})
        for _ in range(3):
            moves = plan(case).moves
            for move in moves:
                assert not move.pod.startswith("fixed"), seed
                assert len(move.tainted) <= 3 and move.to not in move.tainted, seed
                assert_fits(case, carry_out(case, move), move)
                methods.update(surge=move.surge, steer=bool(move.tainted))
            if not moves:
                break
        assert moves == [], seed
    assert methods["surge"] and methods["steer"]


def test_a_live_run_would_admit_each_move_that_makes_room_and_the_pending_pod_then_fits():
    sizes = Counter()
    for seed in range(4 * len(SEEDS)):
        dice = random.Random(seed)
        waiting = {f"large{number}": {"at": ["-"], "cpu": f"{dice.randrange(1000, 3000, 250)}m"} for number in range(3)}
        both = {"surge": {"enabled": True}, "steer": {"enabled": True}}
        case = merged(random_case(seed, SOFT | {"pendingPods": {}}, 24), {"workloads": waiting, "policy": both})
        simulation = simulation_of(case)
        state = simulation.scheduler.state
        commands = make_plan(simulation).commands
        with simulation.trial():
            for command in commands:
                for move in command.moves:
                    assert not move.pod.name.startswith("fixed"), seed
                    assert not move.room_for or isinstance(command.check_again(simulation, move), PlannedMove), seed
                    simulation.apply(move)
                    assert all(state.free("cpu", state.position(pod)) >= 0 for pod in move.lets_in), seed
                sizes[len(command.moves)] += move.completes_room
    assert sizes[1] and sizes[2] and sizes[3]


@each_case
def test_no_limit_is_passed(strategies):
    reached = set()
    for seed in SEEDS:
        dice = random.Random(seed)
        limits = {name: dice.randint(1, 4) for name in ("perRun", "perNode", "perWorkload")}
        moves = plan(merged(random_case(seed, STRATEGIES[strategies]), {"policy": {"limits": limits}})).moves
        most = {
            "perRun": len(moves),
            "perNode": max(Counter(move.source for move in moves).values(), default=0),
            "perWorkload": max(Counter(move.workload for move in moves).values(), default=0),
        }
        assert all(most[name] <= limits[name] for name in limits), seed
        reached |= {name for name in limits if most[name] == limits[name]}
    assert reached == {"perRun", "perNode", "perWorkload"}


@each_case
def test_the_order_of_the_input_changes_nothing(strategies):
    for seed in {*SEEDS, 89}:  # In 89, the replicas of one workload fit different numbers of nodes.
        case, dice = random_case(seed, STRATEGIES[strategies]), random.Random(seed)
        snapshot = snapshot_of(case)
        shuffled = copy.copy(snapshot)
        for name, table in vars(snapshot).items():
            if isinstance(table, dict):
                setattr(shuffled, name, dict(dice.sample(list(table.items()), len(table))))
        assert plan_report(shuffled, policy_of(case)) == plan_report(snapshot, policy_of(case)), seed


@pytest.mark.parametrize(("seed", "workloads"), [(359, 3), (273, 5)])
def test_no_pod_is_put_where_another_strategy_would_take_it_from(seed, workloads):
    lenient = {"policy": {"scheduler": PACKING, "protect": {"onlyReplica": False}}}
    case = merged(random_case(seed, EVERY, workloads), lenient)
    moves = plan(case).moves
    for move in moves:
        carry_out(case, move)
    assert moves
    assert plan(case).moves == []
