"""The simulation that a live run keeps equals one that is made afresh, whatever has changed."""

import msgspec
import pytest

from resettle.model.meta import ZONE
from resettle.planning.history import History
from resettle.planning.planner import make_plan
from resettle.planning.simulation import Simulation
from resettle.planning.surge_conditions import surge_obstacle
from resettle.report.build import dry_run_report
from resettle.runs import freshness
from resettle.runs.freshness import CurrentSimulation
from tests.runs.fake_cluster import FakeCluster
from tests.runs.random_changes import RandomChanges, varied_case
from tests.support.objects import item, node
from tests.support.offline_plans import PAIR, policy_of

LOOKS = 8


def kept_for(cluster):
    return CurrentSimulation(cluster, cluster.snapshot(), policy_of(cluster.case).spec)


def of_pod(simulation, pod):
    """Also what a plan asks only of a misplaced pod."""
    scheduler = simulation.scheduler
    with simulation.without(pod):
        placement = scheduler.place(pod)
    return {
        "filters": sorted((each.plugin, each.allowed.tolist()) for each in placement.filters if not each.allowed.all()),
        "totals": placement.totals().tolist(),
        "workload": simulation.workloads.of(pod).pods,
        "budgets": simulation.budgets.covering(pod),
        "no surge": surge_obstacle(simulation, pod),
    }


def everything_in(simulation, policy):
    snapshot = simulation.snapshot
    pods = {key: of_pod(simulation, snapshot.pods[key]) for key in sorted(snapshot.pods)}
    report = dry_run_report(policy, simulation, make_plan(simulation))
    return {"snapshot": vars(snapshot), "pods": pods, "report": msgspec.to_builtins(report)}


@pytest.mark.parametrize("seed", range(20))
def test_it_equals_a_new_simulation_after_any_changes(seed):
    cluster = FakeCluster(varied_case(seed))
    policy = policy_of(cluster.case)
    changes = RandomChanges(cluster, seed)
    current = kept_for(cluster)
    made = []
    simulations = []
    for _ in range(LOOKS):
        kept = current.get(History())
        simulations.append(kept)
        assert everything_in(kept, policy) == everything_in(Simulation(cluster.snapshot(), policy.spec), policy), made
        made.append([changes.make_one() for _ in range(4)])
    assert len(set(map(id, simulations))) < LOOKS


def test_a_new_service_spreads_the_pods_that_have_no_other_selector():
    """Random changes seldom get here, as a ReplicaSet's selector is as narrow as any Service's."""
    workloads = {"batch": {"at": ["a1", "a1"], "kind": "Pod"}}
    cluster = FakeCluster({"nodes": {"a1": {}, "a2": {}}, "workloads": workloads})
    current = kept_for(cluster)

    def is_spread():
        simulation = current.get(History())
        pod = simulation.snapshot.pods["default/batch-0"]
        with simulation.without(pod):
            return "PodTopologySpread" in simulation.scheduler.place(pod).scores

    assert not is_spread()
    cluster.put(item("v1", "Service", "batch", "default", spec={"selector": {"app": "batch"}}))
    assert is_spread()


def test_a_run_makes_one_simulation_for_all_its_moves(monkeypatch):
    made = []

    def counting(*arguments):
        made.append(Simulation(*arguments))
        return made[-1]

    monkeypatch.setattr(freshness, "Simulation", counting)
    cluster = FakeCluster({"nodes": PAIR, "workloads": {"web": {"at": ["a1", "a1", "a1"]}}})
    cluster.run()
    assert cluster.asked == ["web-0", "web-1", "web-2"]
    assert len(made) == 1


NODE_CHANGES = {
    "images": lambda cluster: cluster.patch(
        "Node", "b1", {"status": {"images": [{"names": ["app:2"], "sizeBytes": 1}]}}
    ),
    "cordon": lambda cluster: cluster.patch("Node", "b1", {"spec": {"unschedulable": True}}),
    "zone": lambda cluster: cluster.patch("Node", "b1", {"metadata": {"labels": {ZONE: "a"}}}),
    "size": lambda cluster: cluster.patch("Node", "b1", {"status": {"allocatable": {"cpu": "1"}}}),
    "leaves with its pods": lambda cluster: cluster.delete("Node", "b1"),
    "joins with its pods": lambda cluster: cluster.put(node("a0", {})),
}


@pytest.mark.parametrize("change", NODE_CHANGES)
def test_a_change_to_a_node_takes_no_new_simulation(change):
    workloads = {
        "web": {"at": ["a0", "a1", "a1", "b1"], "spread": [{"over": "zone"}]},
        "db": {"at": ["b1", "c1"], "apart": "host"},
    }
    policy = {"strategies": {"topologySpread": {}, "replicaSpread": {}, "podAntiAffinity": {}}}
    nodes = {name: {} for name in ("a0", "a1", "b1", "c1")}
    cluster = FakeCluster({"nodes": nodes, "workloads": workloads, "policy": policy})
    policy = policy_of(cluster.case)
    cluster.delete("Node", "a0")
    current = kept_for(cluster)
    kept = current.get(History())
    everything_in(kept, policy)
    NODE_CHANGES[change](cluster)
    assert current.get(History()) is kept
    assert everything_in(kept, policy) == everything_in(Simulation(cluster.snapshot(), policy.spec), policy)
