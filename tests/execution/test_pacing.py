from datetime import datetime

from resettle.cluster.client.api import Api
from resettle.execution.runs import run_policy
from resettle.execution.timeouts import Timeouts
from tests.execution.live_runs import SHORT_WAIT, Watcher, run, taint_case
from tests.support.kubelet import is_unschedulable
from tests.support.objects import item, node
from tests.support.offline_plans import policy_of
from tests.support.processes import until

PAIRED = {"at": ["a1", "a2"]}


def test_the_first_move_goes_alone_and_then_workloads_move_side_by_side(stage):
    staged = stage(taint_case(dict.fromkeys("abcde", PAIRED), limits={"maxInFlight": 3}), start_seconds=1.5)
    ran = run(staged)
    assert ran.outcomes == {f"{name}-0": "Ready" for name in "abcde"}
    assert ran.watcher.events[:2] == [("evicted", "a-0"), ("finished", "a-0")]
    assert ran.watcher.most_in_flight == 3


def test_stateful_sets_do_not_wait_for_each_others_slow_termination(stage):
    staged = stage(taint_case({name: PAIRED | {"kind": "StatefulSet"} for name in "abc"}), stop_seconds=1.5)
    ran = run(staged)
    assert ran.landed == {"a-0": "a2", "b-0": "a2", "c-0": "a2"}
    assert ran.watcher.most_in_flight == 2


def test_a_workload_is_as_many_pods_short_as_its_budget_allows(stage):
    staged = stage(taint_case({"web": {"at": ["a1"] * 5, "budgets": [{"maxUnavailable": 2}]}}), start_seconds=1.5)
    assert len(run(staged).moves) == 5
    assert staged.kubelet.fewest_ready == {"web": 3}
    assert staged.evictions() == (5, 0)


def test_one_budget_over_several_workloads_paces_them_all(stage):
    shared = item("policy/v1", "PodDisruptionBudget", "all", "default", spec={"selector": {}, "maxUnavailable": 1})
    staged = stage(taint_case(dict.fromkeys("abc", PAIRED)) | {"objects": [shared]})
    ran = run(staged)
    assert ran.watcher.most_in_flight == 1
    assert staged.evictions() == (3, 0)


def test_a_replacement_must_stay_ready_for_min_ready_seconds(stage):
    web = {"at": ["a1", "a1"], "owner": {"spec": {"minReadySeconds": 2}}, "budgets": [{"maxUnavailable": 1}]}
    staged = stage(taint_case({"web": web}))
    assert run(staged).outcomes == {"web-0": "Ready", "web-1": "Ready"}
    requests = [entry for entry in staged.plane.audit() if entry.get("objectRef", {}).get("subresource") == "eviction"]
    first, second = (datetime.fromisoformat(entry["requestReceivedTimestamp"]) for entry in requests)
    assert (second - first).total_seconds() >= 2


def test_moves_that_compete_for_room_do_not_fly_together(stage):
    # Each fits a2 or a3, but no node takes two.
    nodes = {"a1": {"cpu": 8, "taints": ["retiring:NoSchedule"]}, "a2": {"cpu": 2}, "a3": {"cpu": 2}, "a4": {"cpu": 2}}
    workloads = {name: {"at": ["a1"], "cpu": "1500m", "kind": "StatefulSet"} for name in "abcd"}
    staged = stage(taint_case(workloads, nodes), stop_seconds=0.5)
    ran = run(staged)
    assert sorted(ran.landed.values()) == ["a2", "a3", "a4"]
    assert ran.stays == {"d-0": "NoNodeFits"}


def test_a_replacement_that_never_gets_ready_stops_its_workload_alone(stage):
    staged = stage(taint_case({"bad": {"at": ["a1", "a1"], "broken": True}, "good": PAIRED}))
    ran = run(staged, timeout=SHORT_WAIT)
    assert (ran.result, ran.outcomes) == ("Halted", {"bad-0": "NotReady", "good-0": "Ready"})
    assert ran.stays == {"bad-1": "WorkloadUnsettled"}
    assert "bad-0, of the same workload, was moved first" in ran.why["bad-1"]


def test_several_failures_halt_the_run(stage):
    staged = stage(
        taint_case(
            dict.fromkeys("abc", PAIRED | {"broken": True}) | {"b": {"at": ["a1", "a1"], "broken": True}},
            limits={"maxFailures": 2},
        )
    )
    ran = run(staged, timeout=SHORT_WAIT)
    assert (ran.result, ran.outcomes) == ("Halted", {"a-0": "NotReady", "b-0": "NotReady"})
    assert ran.stays == {"b-1": "WorkloadUnsettled", "c-0": "LimitReached"}


def test_the_time_out_counts_from_when_the_original_is_gone(stage):
    staged = stage(taint_case({"db": PAIRED | {"kind": "StatefulSet"}}), stop_seconds=SHORT_WAIT + 1)
    assert run(staged, timeout=SHORT_WAIT).outcomes == {"db-0": "Ready"}


def test_an_original_that_never_goes_does_not_hold_the_run(stage):
    db = PAIRED | {"kind": "StatefulSet", "spec": {"terminationGracePeriodSeconds": 1}}
    ran = run(stage(taint_case({"db": db}), stop_seconds=600), timeout=1)
    assert ran.outcomes == {"db-0": "NotReady"}
    assert "still terminating" in ran.report.moves[0].outcome.message


def test_a_stop_lets_the_move_under_way_end_and_starts_no_other(stage):
    staged, watcher = stage(taint_case({"web": {"at": ["a1", "a1"]}})), Watcher()
    watcher.when["evicted"] = lambda: setattr(watcher, "stop", "It is morning.")
    ran = run(staged, watcher=watcher)
    assert (ran.result, ran.message, ran.outcomes) == ("Stopped", "It is morning.", {"web-0": "Ready"})
    assert ran.stays == {"web-1": "LimitReached"}


def test_a_policy_in_dry_run_evicts_nothing(stage):
    staged = stage(taint_case({"web": PAIRED}, dryRun=True))
    report = run_policy(Api.connect(staged.kubeconfig), policy_of(staged.case))
    assert (report.dry_run, [move.pod for move in report.moves], staged.writes()) == (True, ["web-0"], [])


def test_a_pod_waits_for_the_autoscalers_node_before_the_next_one_goes(stage):
    workloads = {"web": {"at": ["a1", "a1"], "cpu": 1}, "filler": {"at": ["a2"], "cpu": 4}}
    staged = stage(taint_case(workloads, autoscaler={"enabled": True, "waitTimeout": "30s"}))

    def add_a_node():
        until(lambda: any(map(is_unschedulable, staged.kubelet.live())), "a pod that fits nowhere")
        staged.plane.create(node("a3", {}))

    ran = run(staged, {"evicted": add_a_node})
    assert (ran.result, ran.moves, ran.landed) == (
        "Completed",
        {"web-0": None, "web-1": "a3"},
        dict.fromkeys(ran.moves, "a3"),
    )
    assert staged.kubelet.fewest_ready["web"] == 1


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


def test_a_move_waits_for_the_room_that_a_slowly_terminating_pod_will_free(stage, monkeypatch):
    monkeypatch.setattr(Timeouts, "transient", 0.5)
    nodes = {
        "a1": {"taints": ["retiring:NoSchedule"]},
        "a2": {"labels": {"disk": "hdd"}},
        "a3": {"labels": {"disk": "ssd"}},
    }
    workloads = {
        "big": {"at": ["a1"], "cpu": 3, "spec": {"nodeSelector": {"disk": "hdd"}}},
        "fast": {"at": ["a2"], "cpu": 2, "needs": {"disk": "ssd"}},
    }
    staged = stage(taint_case(workloads, nodes, strategies={"nodeTaints": {}, "nodeAffinity": {}}), stop_seconds=4)
    assert run(staged).landed == {"fast-0": "a3", "big-0": "a2"}
