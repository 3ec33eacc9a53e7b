"""`resettle drain` on the real control plane, with nothing installed."""

import json
import signal

import pytest

from tests.support import faults
from tests.support.objects import merged
from tests.support.processes import until
from tests.support.stock import STOCK

slow = pytest.mark.slow
NOW = "--settle-time=0s"
NODES = {"a1": {}, "a2": {}}
DATA = {"at": ["a1"], "emptyDirs": {"data": "/data"}}


def cordoned(staged):
    return [
        node["metadata"]["name"] for node in staged.plane.items("/api/v1/nodes") if node["spec"].get("unschedulable")
    ]


def assert_no_harm(staged):
    staged.settle()
    assert 0 not in staged.kubelet.fewest_ready.values()
    assert {name: len(nodes) for name, nodes in staged.placement().items()} == staged.replicas
    assert (staged.leftovers(), staged.stranded(), staged.deletions()) == ([], 0, 0)


def test_stock_software_leaves_with_no_downtime_under_the_flags_of_a_kubectl_script(stage):
    staged = stage(
        {"nodes": NODES, "workloads": STOCK | {"db": {"at": ["a1", "a1"], "volume": "zone"}}}, stop_seconds=1
    )
    done = staged.run("drain", "node/a1", "--ignore-daemonsets=true", "--force=false", "--grace-period=7", NOW)
    assert done.returncode == 0, done.stdout + done.stderr
    left = [pod["metadata"]["name"] for pod in staged.plane.items("/api/v1/pods?fieldSelector=spec.nodeName=a1")]
    assert (left, cordoned(staged)) == (["exporter-0"], ["a1"])
    assert staged.evicted()[-1] == "default/operator-0"
    assert staged.kubelet.fewest_ready == staged.replicas | {"db": 1}
    assert_no_harm(staged)
    evictions = [each["requestObject"] for each in staged.plane.audit() if each["requestURI"].endswith("/eviction")]
    assert {each["deleteOptions"]["gracePeriodSeconds"] for each in evictions} == {7}
    assert "Moving default/shop-0 from a1 to a2 (drain, surge)." in done.stderr
    assert "a1 is drained: 9 pods moved." in done.stdout

    again = staged.run("drain", "a1")
    assert (again.returncode, len(staged.evicted())) == (0, 9)


@slow
def test_it_waits_for_a_pod_whose_eviction_the_watch_has_yet_to_show(stage, proxy):
    staged = stage({"nodes": NODES, "workloads": {"web": {"at": ["a1"]}}})
    proxy.on("POST", "/eviction$", faults.before(lambda _: proxy.silence_watches("/pods")))
    assert staged.run("drain", "a1", NOW, "--kubeconfig", proxy.kubeconfig).returncode == 0


def test_a_pod_that_cannot_leave_stops_it_before_the_cordon_and_an_option_drains_the_rest(stage):
    bare = {"at": ["a1"], "kind": "Pod", "annotations": {"resettle.dev/evict": "false"}}
    kept = merged(DATA, {"annotations": {"resettle.dev/evict": "false"}})
    staged = stage({"nodes": NODES, "workloads": {"web": {"at": ["a1"]}, "cache": kept, "bare": bare}})
    flags = ["--delete-emptydir-data", "--force", "--ignore-opt-outs"]
    planned, refused = (
        json.loads(staged.run("drain", "a1", "-o", "json", *more).stdout) for more in (["--dry-run"], [])
    )
    assert (refused["drain"]["refused"], refused["moves"], refused["blocked"]) == (
        True,
        planned["moves"],
        planned["blocked"],
    )
    assert sorted(remedy["setting"] for remedy in refused["remedies"]) == flags
    assert (cordoned(staged), staged.eviction_requests()) == ([], [])

    rest = staged.run("drain", "a1", "--skip-blocked", NOW)
    assert (rest.returncode, staged.evicted(), cordoned(staged)) == (3, ["default/web-0"], ["a1"])
    assert "a1 is not drained: 1 pod moved. 2 pods stayed." in rest.stdout

    assert staged.run("drain", "a1", *flags, NOW).returncode == 0
    assert staged.placement() == {"web": ["a2"], "cache": ["a2"]}


def test_several_nodes_go_in_turn_and_no_pod_moves_twice(stage):
    nodes = {"a1": {"labels": {"pool": "old"}}, "a2": {"cpu": 64, "labels": {"pool": "old"}}, "a3": {}}
    staged = stage({"nodes": nodes, "workloads": {"one": {"at": ["a1"]}, "two": {"at": ["a2"]}}}, stop_seconds=1.5)
    seen = set()
    staged.kubelet.on_change = lambda: seen.add(frozenset(_states(staged)))
    assert staged.run("drain", "-l", "pool=old", NOW).returncode == 0
    assert (staged.evicted(), staged.placement()) == (
        ["default/one-0", "default/two-0"],
        {"one": ["a3"], "two": ["a3"]},
    )
    assert not [state for state in seen if {"one-0 exists", "two-0 is detached"} <= state]
    assert_no_harm(staged)


def _states(staged):
    for pod in list(staged.kubelet.pods.values()):
        metadata = pod["metadata"]
        yield f"{metadata['name']} exists"
        if "resettle.dev/detached-from" in metadata.get("annotations", {}):
            yield f"{metadata['name']} is detached"


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=slow)])
def test_running_it_again_goes_on_after(stage, number):
    staged = stage({"nodes": NODES, "workloads": {"web": {"at": ["a1"]}, "api": {"at": ["a1", "a1"]}}})
    staged.kubelet.broken = {"web", "api"}
    process = staged.start("drain", "a1", NOW)
    until(lambda: len(staged.kubelet.live()) == 5, "two replacements")
    process.send_signal(number)
    output, _ = process.communicate(timeout=60)
    if number == signal.SIGINT:
        assert (process.returncode, staged.evicted(), staged.leftovers()) == (3, [], [])
        assert "The same command goes on with the drain." in output
    staged.kubelet.mend()
    assert staged.run("drain", "a1", NOW).returncode == 0
    assert staged.placement() == {"web": ["a2"], "api": ["a2", "a2"]}
    assert_no_harm(staged)


@slow
@pytest.mark.parametrize("end", ["uncordon", "--wait-timeout=2s", "--timeout=5s"])
def test_a_replacement_that_never_gets_ready_costs_nothing(stage, end):
    staged = stage({"nodes": NODES, "workloads": {"web": {"at": ["a1"], "broken": True}}})
    process = staged.start("drain", "a1", *([] if end == "uncordon" else [end]))
    if end == "uncordon":
        until(lambda: len(staged.kubelet.live()) == 2, "the replacement")
        staged.plane.call("PATCH", "/api/v1/nodes/a1", {"spec": {"unschedulable": False}})
    process.communicate(timeout=90)
    assert (process.returncode, staged.eviction_requests(), staged.placement()) == (3, [], {"web": ["a1"]})
    assert_no_harm(staged)


@slow
def test_it_waits_for_a_budget_and_not_for_pods_that_were_broken(stage):
    workloads = {
        "db": {"at": ["a1", "a2"], "unready": [1], "kind": "StatefulSet", "budgets": [{"maxUnavailable": 1}]},
        "crashing": {"at": ["a1", "a1"], "unready": [0, 1], "broken": True},
    }
    staged = stage({"nodes": NODES, "workloads": workloads})
    process = staged.start("drain", "a1", "--wait-timeout=3s", "--timeout=80s", NOW)
    assert "Waiting until default/db-0 can leave: the PodDisruptionBudget db-0" in process.stderr.readline()
    assert cordoned(staged) == []
    staged.kubelet.set_ready(staged.plane.call("GET", "/api/v1/namespaces/default/pods/db-1"), True)
    process.communicate(timeout=90)
    assert (process.returncode, staged.placement()) == (0, {"db": ["a2", "a2"], "crashing": ["a2", "a2"]})
    assert staged.kubelet.fewest_ready["db"] == 1


@slow
def test_a_pod_that_never_terminates_keeps_the_node_from_counting_as_drained(stage):
    stuck = {"at": ["a1"], "pod": {"metadata": {"finalizers": ["example.com/stuck"]}}}
    staged = stage(
        {"nodes": NODES | {"a3": {}}, "workloads": {"stuck": stuck, "other": {"at": ["a1"]}, "later": {"at": ["a2"]}}}
    )
    only = ["drain", "a1", "a2", "--pod-selector=app!=other", "--grace-period=1", NOW, "-o", "json"]
    done = staged.run(*only, "--wait-timeout=3s")
    assert (done.returncode, json.loads(done.stdout)["drain"]["terminating"]) == (3, ["default/stuck-0"])
    assert staged.run(*only, "--skip-wait-for-delete-timeout=1").returncode == 0
    assert staged.evicted() == ["default/stuck-0", "default/later-0"]
