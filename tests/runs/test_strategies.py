"""The strategies that the known cases do not carry out, and all of them together."""

import pytest

from tests.runs.live_runs import plan, run
from tests.support.objects import ZONE
from tests.support.offline_plans import affinity, term
from tests.support.random_cases import EVERY, random_case

TWO = {"a1": {}, "a2": {}}


def configured(plugin, **arguments):
    return {"profiles": [{"schedulerName": "default-scheduler", "pluginConfig": [{"name": plugin, "args": arguments}]}]}


BOTH = [{"name": "cpu", "weight": 1}, {"name": "memory", "weight": 1}]
MOST_ALLOCATED = configured("NodeResourcesFit", scoringStrategy={"type": "MostAllocated", "resources": BOTH})


def test_packing_empties_nodes_under_a_real_scheduler_that_packs(stage):
    sizes = {"w": ("a1", 200), "x": ("a1", 100), "y": ("a2", 400), "z": ("a3", 600)}
    workloads = {name: {"at": [at], "cpu": f"{cpu}m", "memory": f"{4 * cpu}Mi"} for name, (at, cpu) in sizes.items()}
    policy = {
        "strategies": {"underusedNodes": {"low": {"cpu": 20}, "minUnderusedNodes": 3}},
        "scheduler": {"profiles": [{"scoringStrategy": {"type": "MostAllocated"}}]},
        "protect": {"onlyReplica": False},
    }
    staged = stage({"nodes": TWO | {"a3": {}}, "workloads": workloads, "scheduler": MOST_ALLOCATED, "policy": policy})
    assert run(staged).landed == {"w-0": "a3", "x-0": "a3", "y-0": "a3"}
    assert plan(staged) == {}


def test_the_schedulers_default_constraints_are_enforced(stage):
    default = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    case = {
        "nodes": {"a1": {}, "b1": {"cpu": 1}},
        "workloads": {"web": {"at": ["a1"] * 4}},
        "scheduler": configured("PodTopologySpread", defaultingType="List", defaultConstraints=[default]),
        "policy": {
            "strategies": {"topologySpread": {}},
            "scheduler": {"profiles": [{"defaultConstraints": [default]}]},
        },
    }
    assert run(stage(case)).landed == {"web-0": "b1", "web-1": "b1"}


def test_old_pods_are_renewed_one_at_a_time_and_once(stage):
    policy = {"strategies": {"podLifetime": {"maxAge": "1ms"}}, "protect": {"minPodAge": "0"}}
    staged = stage({"nodes": {"a1": {}}, "workloads": {"web": {"at": ["a1", "a1"]}}, "policy": policy})
    assert run(staged).landed == {"web-0": "a1", "web-1": "a1"}
    assert staged.kubelet.fewest_ready == {"web": 1}


def test_crashing_pods_are_replaced_although_their_workload_is_down(stage):
    container = {"name": "main", "image": "x", "imageID": "", "ready": False, "restartCount": 9}
    web = {"at": ["a1", "a1"], "unready": [0, 1], "pod": {"status": {"containerStatuses": [container]}}}
    staged = stage({"nodes": TWO, "workloads": {"web": web}, "policy": {"strategies": {"restarts": {"threshold": 5}}}})
    staged.kubelet.start_seconds = 3
    ran = run(staged)
    assert (ran.outcomes, ran.watcher.most_in_flight) == ({"web-0": "Ready", "web-1": "Ready"}, 2)


def test_a_failed_pod_is_removed_through_the_eviction_api(stage):
    done = {"at": ["a1", "a1"], "kind": "Pod", "pods": {0: {"status": {"phase": "Failed"}}}}
    policy = {"strategies": {"failedPods": {}}, "protect": {"failedBarePods": False}}
    staged = stage({"nodes": TWO, "workloads": {"task": done}, "policy": policy})
    assert run(staged).outcomes == {"task-0": "Removed"}
    assert staged.evicted() == ["default/task-0"]


def test_a_pod_waits_for_the_misplaced_pod_that_it_must_join(stage):
    case = {
        "nodes": {"a1": {}, "b1": {"labels": {"disk": "ssd"}}, "b2": {"labels": {"disk": "ssd"}}, "c1": {}},
        "workloads": {
            "cache": {"at": ["a1", "a1"], "needs": {"disk": "ssd"}},
            "web": {"at": ["c1", "c1"], "spec": affinity("podAffinity", term("cache"))},
        },
        "policy": {"strategies": {"nodeAffinity": {}, "podAffinity": {}}},
    }
    staged = stage(case)
    zones = {pod: node[0] for pod, node in run(staged).landed.items()}
    assert zones == {"cache-0": "b", "cache-1": "b", "web-0": "b", "web-1": "b"}
    assert plan(staged) == {}


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 13))])
def test_with_every_strategy_on_a_random_cluster_comes_to_rest(stage, seed):
    case = random_case(seed, EVERY)
    case["workloads"] = {name: given for name, given in case["workloads"].items() if given.get("kind") != "Job"}
    for given in case["workloads"].values():
        for status in given.get("pods", {}).values():
            status["status"]["containerStatuses"][0] |= {"image": "x", "imageID": "", "ready": True}
    # With no minimum age, only being well placed keeps a replacement from moving again.
    case["policy"]["protect"] = {"minPodAge": "0"}
    staged = stage(case | ({"scheduler": MOST_ALLOCATED} if "scheduler" in case["policy"] else {}))

    runs = [run(staged)]
    while runs[-1].moves and len(runs) < 4:
        runs.append(run(staged))

    print("moves in each run:", [len(ran.moves) for ran in runs])
    assert bool(runs[0].moves) == (seed != 7)  # That cluster is full: no node has more than 50m of cpu free.
    assert not runs[-1].moves
    assert {ran.result for ran in runs} == {"Completed"}
    assert all(move.outcome.helped for ran in runs for move in ran.report.moves)
    assert staged.stranded() == 0
    assert all(staged.kubelet.fewest_ready[name] >= count - 1 for name, count in staged.replicas.items())
