"""What one cause can cost a run, by a fake clock. A replacement takes 10.5 s to be Ready, and 30 s more to settle."""

import random
from collections import Counter

import pytest

from resettle.cluster.eviction import Answer
from resettle.model.workloads import Workload
from resettle.planning.damage import revision_of
from resettle.report.headline import headline
from tests.runs.fake_cluster import POD_SECURITY, FakeCluster
from tests.runs.live_runs import taint_case
from tests.runs.test_loop import NOT_READY, PAIRED, about
from tests.support.objects import item, timestamp
from tests.support.offline_plans import TAINTED
from tests.support.pod_moves import failed_move
from tests.support.snapshots import NOW
from tests.support.workloads import HASH

ROOMY = {"a1": TAINTED | {"cpu": 64}, "a2": {"cpu": 64}}
ONLY = {"at": ["a1"]}
BROKEN = {"at": ["a1"], "unready": [0], "broken": True}


def cluster_of(workloads, nodes=ROOMY, closed=(), delays=None, **policy):
    case = taint_case(workloads, nodes, **{"waitTimeout": "60s", "settleTime": "30s"} | policy)
    return FakeCluster(case | {"closed": closed}, **delays or {})


def with_others(count, **more):
    return {"at": ["a1"] + ["a2"] * count} | more


# The sturdiest first.


def test_the_first_move_is_of_the_workload_with_most_pods_left_and_only_replicas_go_last():
    workloads = {"a": ONLY, "b": with_others(1), "c": with_others(4, kind="StatefulSet"), "d": with_others(4)}
    cluster = cluster_of(workloads)
    cluster.run()
    assert cluster.asked == ["d-0", "b-0", "c-0", "a-0"]
    assert cluster.asked_at("b-0") == about(10.5)
    assert cluster.asked_at("a-0") == about(40.5)


def test_each_namespace_has_a_first_move_of_its_own():
    shop = {"a": with_others(1, namespace="shop"), "b": with_others(2, namespace="shop")}
    cluster = cluster_of(shop | {"c": with_others(3), "d": with_others(1)})
    cluster.run()
    assert cluster.asked == ["c-0", "d-0", "b-0", "a-0"]
    assert cluster.asked_at("b-0") - cluster.asked_at("d-0") < 2
    assert cluster.asked_at("a-0") - cluster.asked_at("b-0") == about(10.5)


def test_an_only_replica_waits_for_the_sturdier_workloads_of_other_namespaces():
    cluster = cluster_of({"a": ONLY | {"namespace": "shop"}, "web": {"at": ["a1", "a1"]}})
    cluster.run()
    assert cluster.asked == ["web-0", "web-1", "a-0"]


def test_an_only_replica_goes_first_if_a_sturdier_workload_would_take_its_room():
    nodes = {"a1": TAINTED | {"cpu": 8}, "a2": {"labels": {"disk": "ssd"}}, "a3": {}, "b1": {"cordoned": True}}
    workloads = {"db": ONLY | {"cpu": 3, "needs": {"disk": "ssd"}}, "web": {"at": ["a1", "b1"], "cpu": 3}}
    ran = cluster_of(workloads, nodes).run()
    assert list(ran.landed.items()) == [("db-0", "a2"), ("web-0", "a3")]


def test_a_shared_budget_does_not_put_an_only_replica_first():
    budget = {"selector": {"matchLabels": {"team": "x"}}, "maxUnavailable": 1}
    team = {"labels": {"team": "x"}}
    cluster = cluster_of({"a": ONLY | team, "b": with_others(2, budgets=[budget]) | team})
    cluster.run()
    assert cluster.asked == ["b-0", "a-0"]


def test_a_limit_spares_only_replicas_first():
    ran = cluster_of({"a": ONLY, "b": with_others(1)}, limits={"perRun": 1}).run()
    assert ran == {"b-0": "a2", "a-0": "LimitReached"}


def test_after_a_failure_moves_go_alone_until_one_has_settled():
    workloads = {"a": with_others(2), "b": with_others(1, broken=True), "web": {"at": ["a1"] * 2}}
    cluster = cluster_of(workloads | dict.fromkeys("xy", ONLY), limits={"maxInFlight": 1})
    cluster.run()
    failed_at = cluster.asked_at("b-0") + 61
    assert cluster.asked == ["a-0", "b-0", "web-0", "web-1", "x-0", "y-0"]
    assert cluster.asked_at("web-0") == about(failed_at)
    assert cluster.asked_at("web-1") - cluster.asked_at("web-0") == about(40.5)


def test_after_a_failure_other_workloads_wait_for_the_one_that_settles():
    workloads = {"a": with_others(3, broken=True), "b": with_others(2)} | dict.fromkeys("cd", PAIRED)
    cluster = cluster_of(workloads)
    cluster.run()
    assert cluster.asked_at("c-0") - cluster.asked_at("b-0") == about(40.5)
    assert cluster.asked_at("d-0") - cluster.asked_at("c-0") < 2


# Settling.


@pytest.mark.parametrize("budgets", [[], [{"maxUnavailable": 3}]])
def test_only_a_workload_s_first_replacement_must_settle_whatever_its_budget_allows(budgets):
    cluster = cluster_of({"web": {"at": ["a1"] * 4, "budgets": budgets}})
    cluster.run()
    assert cluster.asked_at("web-1") == about(40.5)
    assert cluster.asked_at("web-2") - cluster.asked_at("web-1") == about(0.5 if budgets else 10.5)


def test_the_settle_time_is_at_most_the_wait_timeout():
    cluster = cluster_of({"web": {"at": ["a1"] * 2}}, waitTimeout="15s")
    cluster.run()
    assert cluster.asked_at("web-1") == about(25.5)


def test_more_plain_evictions_may_be_unproven_as_replacements_settle():
    workloads = {f"w{number:02}": {"at": ["a1"] * 2} for number in range(30)}
    cluster = cluster_of(workloads, delays={"start_seconds": 0.5}, limits={"maxInFlight": 2}, settleTime="60s")
    assert len(cluster.run().moves) == 60
    minutes = Counter(second // 61 for pod, second in cluster.requests if pod.endswith("-0"))
    assert minutes == {0: 2, 1: 4, 2: 8, 3: 16}


def test_new_pods_that_fail_while_they_settle_cost_no_more_than_max_in_flight():
    workloads = {
        f"w{number:02}": {"at": ["a1"] * 2, "failsAfter": 20, "namespace": f"n{number:02}"} for number in range(30)
    }
    cluster = cluster_of(workloads, delays={"start_seconds": 1})
    assert [cluster.run().result for _ in range(2)] == ["Halted", "Halted"]
    assert cluster.asked == [f"w{number:02}-0" for number in range(5)]


@pytest.mark.parametrize("surge", [False, True])
def test_new_pods_that_fail_after_they_have_settled_leave_each_workload_a_proven_pod(surge):
    workloads = {name: {"at": ["a1"] * 3, "failsAfter": 45} for name in "abcdef"}
    policy = {"protect": {"minPodAge": "5m"}, "surge": {"enabled": surge}}
    cluster = cluster_of(workloads, delays={"start_seconds": 1}, **policy)
    cluster.run()
    cluster.clock.sleep(600)
    cluster.run()
    assert {pod.name for pod in cluster.pods_of("default") if pod.ready} >= {f"{name}-2" for name in "abcdef"}


def test_the_last_proven_pod_moves_in_a_run_after_min_pod_age():
    cluster = cluster_of({"web": {"at": ["a1"] * 2}}, protect={"minPodAge": "5m"})
    assert cluster.run() == {"web-0": "a2", "web-1": "Protected"}
    cluster.clock.sleep(300)
    assert cluster.run() == {"web-1": "a2"}


def behind_one_service(first):
    workloads = {"other": PAIRED, "blue": first | {"labels": {"site": "x"}}, "green": ONLY | {"labels": {"site": "x"}}}
    cluster = cluster_of(workloads | {"alone": ONLY})
    cluster.put(item("v1", "Service", "site", "default", spec={"selector": {"site": "x"}}))
    return cluster


def test_only_replicas_behind_one_service_go_one_at_a_time():
    cluster = behind_one_service(ONLY)
    cluster.run()
    assert cluster.asked_at("blue-0") - cluster.asked_at("alone-0") < 2
    assert cluster.asked_at("green-0") - cluster.asked_at("blue-0") == about(40.5)


def test_an_only_replica_stays_while_the_other_behind_its_service_is_down():
    ran = behind_one_service(ONLY | {"broken": True}).run()
    assert ran.stays == {"green-0": "WorkloadUnsettled"}
    assert "it shares a Service with Deployment/blue." in ran.why["green-0"]


@pytest.mark.parametrize("second", [20, 50], ids=["while it settles", "after its move"])
def test_the_loss_of_a_replacement_s_node_is_not_blamed_on_the_move(second):
    nodes = ROOMY | {"a3": {"cpu": 64}}
    cluster = cluster_of({"a": with_others(2), "b": {"at": ["a1", "a1"]}}, nodes, limits={"maxFailures": 1})
    cluster.lands_on = {"a": "a3", "b": "a2"}
    unreachable = {"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}}
    cluster.clock.after(second, lambda: cluster.patch("Node", "a3", NOT_READY | unreachable))
    cluster.clock.after(second, lambda: cluster.set_ready("a-0-new", False))
    ran = cluster.run()
    assert (ran.result, ran.damage, cluster.asked) == ("Completed", {}, ["a-0", "b-0", "b-1"])
    assert not cluster.moves["a-0"].status.back_off


def test_a_replacement_that_fails_while_it_settles_fails_at_once():
    cluster = cluster_of({"web": {"at": ["a1"] * 4, "failsAfter": 10, "budgets": [{"maxUnavailable": 2}]}})
    ran = cluster.run()
    assert (ran.result, ran.outcomes) == ("Halted", {"web-0": "NotReady"})
    assert ran.report.run.message == "This run has left 1 workload short of Ready pods."
    assert ran.damage["web-0"].startswith("web-0-new stopped being Ready on a2 after ")
    assert headline(ran.report).startswith("1 workload is damaged after a move: default/Deployment/web. 1 node")
    assert cluster.clock.seconds == about(20.5)


def test_a_restart_between_two_looks_is_a_failure_to_settle():
    cluster = cluster_of({"web": {"at": ["a1"] * 2}})
    restarted = {"status": {"containerStatuses": [{"name": "main", "restartCount": 1}]}}
    cluster.clock.after(20, lambda: cluster.patch("Pod", "web-0-new", restarted))
    assert cluster.run().outcomes == {"web-0": "NotReady"}


def test_a_replacement_that_fails_after_it_has_settled_stops_its_workload():
    cluster = cluster_of({"web": {"at": ["a1"] * 5, "failsAfter": 35, "budgets": [{"maxUnavailable": 2}]}})
    cluster.clock.after(11, lambda: cluster.case["workloads"]["web"].pop("failsAfter"))
    ran = cluster.run()
    assert ran.outcomes == {"web-0": "NotReady", "web-1": "Ready", "web-2": "Ready"}
    assert ran.stays == {"web-3": "WorkloadUnsettled", "web-4": "WorkloadUnsettled"}
    assert ran.damage == {"web-0": "web-0-new was Ready on a2, and is no longer."}


def test_a_scale_down_that_takes_a_settling_replacement_is_no_failure():
    cluster = cluster_of({"web": PAIRED}, waitTimeout="20s")

    def scale_down():
        cluster.patch("ReplicaSet", f"web-{HASH}", {"spec": {"replicas": 1}})
        cluster.delete("Pod", "web-0-new")

    cluster.clock.after(29, scale_down)
    ran = cluster.run()
    assert (ran.outcomes, ran.damage) == ({"web-0": "Removed"}, {})


def test_a_job_s_pod_that_completes_is_no_failure():
    cluster = cluster_of({"task": ONLY | {"kind": "Job"}}, protect={"allowOwnerKinds": ["Job"]})
    cluster.clock.after(5, lambda: cluster.patch("Pod", "task-0-new", {"status": {"phase": "Succeeded"}}))
    ran = cluster.run()
    assert (ran.outcomes, ran.damage) == ({"task-0": "Removed"}, {})


def test_a_late_failure_takes_one_only_replica_down_at_a_time():
    ran = cluster_of(dict.fromkeys("abcde", ONLY | {"failsAfter": 10})).run()
    assert ran.outcomes == {"a-0": "NotReady", "b-0": "NotReady"}
    assert ran.stays == dict.fromkeys(["c-0", "d-0", "e-0"], "NamespaceHeld")


@pytest.mark.parametrize(("other", "down"), [({"at": ["a1", "a2"]}, 5), ({"at": ["a1", "a2"], "kind": "Job"}, 2)])
def test_a_move_that_went_well_does_not_let_every_only_replica_go_at_once(other, down):
    failing = {f"w{number:02}": ONLY | {"failsAfter": 10} for number in range(20)}
    cluster = cluster_of(failing | {"other": other}, delays={"start_seconds": 1}, protect={"allowOwnerKinds": ["Job"]})
    assert list(cluster.run().damage) == [f"w{number:02}-0" for number in range(down)]


# Holds.


def test_an_owner_s_error_ends_the_move_within_seconds_and_holds_its_namespace_alone():
    shop = {name: with_others(2, namespace="shop") for name in "ab"}
    cluster = cluster_of(shop | {"c": PAIRED}, closed=["shop"], waitTimeout="5m")
    ran = cluster.run()
    error = f"ReplicaSet a-{HASH} cannot create pods: {POD_SECURITY}"
    assert (ran.outcomes, ran.stays) == ({"a-0": "NotReady", "c-0": "Ready"}, {"b-0": "NamespaceHeld"})
    assert ran.damage == {"a-0": f"No replacement was made: {error}."}
    assert error in ran.why["b-0"]
    assert cluster.asked_at("c-0") == about(4.5)


REFUSALS = [
    POD_SECURITY,
    'pods "a-x" is forbidden: error looking up service account default/a: serviceaccount "a" not found',
    'pods "a-x" is forbidden: failed quota: compute: must specify limits.cpu',
    'Pod "a-x" is invalid: spec.containers[0].resources.requests: Invalid value: "2"',
    'admission webhook "images.example.com" denied the request: unsigned image',
    'Internal error occurred: failed calling webhook "inject.example.com": connection refused',
]
MAY_PASS = [
    'pods "a-x" is forbidden: exceeded quota: compute, requested: pods=1, used: pods=4, limited: pods=4',
    'pods "a-x" is forbidden: status unknown for quota: compute, resources: pods',
    'pods "a-x" is forbidden: not yet ready to handle request',
    "rpc error: code = Unavailable desc = error reading from server: connection reset by peer",
    "etcdserver: leader changed",
    "the server has received too many requests and has asked us to try again later (post pods)",
]


def run_with_owner_error(error, seconds):
    cluster = cluster_of(dict.fromkeys("ab", PAIRED))
    original = cluster.find("Pod", "a-0")
    cluster.never_replaced.add("a")
    cluster.clock.after(0.1, lambda: cluster.refuse_pods(f"a-{HASH}", error))
    cluster.clock.after(seconds, lambda: cluster.refuse_pods(f"a-{HASH}", None))
    cluster.clock.after(seconds, lambda: cluster.create_like(original, "a-0-new"))
    return cluster.run()


@pytest.mark.parametrize(("error", "seconds"), [(REFUSALS[-1], 3), *((error, 40) for error in MAY_PASS)])
def test_an_error_that_passes_is_no_failure(error, seconds):
    assert run_with_owner_error(error, seconds).outcomes == {"a-0": "Ready", "b-0": "Ready"}


@pytest.mark.parametrize(
    ("error", "seconds", "when"), [*((error, 40, "") for error in REFUSALS), (MAY_PASS[-1], 90, " within 1m")]
)
def test_only_a_refusal_fails_the_move_before_the_wait_timeout(error, seconds, when):
    ran = run_with_owner_error(error, seconds)
    assert ran.stays == {"b-0": "NamespaceHeld"}
    assert ran.damage == {"a-0": f"No replacement was made{when}: ReplicaSet a-{HASH} cannot create pods: {error}."}


def damaged_by_an_earlier_run(cluster, *names):
    for name in names:
        workload = Workload(cluster.case["workloads"][name]["namespace"], "Deployment", name)
        cluster.store.save([failed_move(workload, revision_of(cluster.snapshot(), workload))])
    return cluster


def down(namespace):
    return {"at": ["a2"], "unready": [0], "namespace": namespace}


def test_earlier_damage_counts_toward_max_failures():
    workloads = {"x": down("x"), "y": down("y"), "a": with_others(2, broken=True), "b": PAIRED}
    cluster = cluster_of(workloads)
    ran = damaged_by_an_earlier_run(cluster, "x", "y").run()
    assert (ran.result, cluster.asked) == ("Halted", ["a-0"])
    assert ran.message.startswith("3 moves went wrong, 2 of them in earlier runs (limits.maxFailures).")


def test_a_run_that_starts_with_its_failures_used_up_evicts_nothing():
    cluster = cluster_of({name: down(name) for name in "xyz"} | {"a": PAIRED})
    ran = damaged_by_an_earlier_run(cluster, *"xyz").run()
    assert (ran.result, ran.stays, cluster.asked) == ("Halted", {"a-0": "LimitReached"}, [])
    assert "in x/Deployment/x, y/Deployment/y and z/Deployment/z." in ran.message


@pytest.mark.parametrize("seed", range(20))
def test_the_most_that_one_cause_costs_a_run(seed):
    """The table in docs/guarantees.md, for a cause that is there from the start and hits whole namespaces."""
    dice = random.Random(seed)
    hit = dice.choice([["n0"], ["n0", "n1"], ["n0", "n1", "n2", "n3"]])
    cause = dice.choice([{"broken": True}, {"failsAfter": 10}, {}])
    workloads = {}
    for number in range(12):
        namespace = f"n{number if number < 4 else dice.randrange(4)}"
        given = {"at": ["a1"] * dice.randint(1, 3), "namespace": namespace}
        given["budgets"] = dice.choice([[], [{"maxUnavailable": 2}]])
        workloads[f"w{number}"] = given | (cause if namespace in hit else {})
    cluster = cluster_of(workloads, closed=[] if cause else hit)
    lost = cluster.run().report.damage

    assert max(Counter(each.workload for each in lost).values()) == 1
    down = [each.namespace for each in lost if len(workloads[each.workload.partition("/")[2]]["at"]) == 1]
    assert max(Counter(down).values(), default=0) <= 2
    if "failsAfter" not in cause:
        assert max(Counter(each.namespace for each in lost).values()) <= (2 if cause else 1)
        assert len(lost) <= (3 if len(hit) == 4 else 3 - 1 + 5)


# Pods that were broken already.


def test_broken_pods_move_together_and_use_up_no_failures():
    cluster = cluster_of(dict.fromkeys("abcdefg", BROKEN) | {"web": {"at": ["a1"] * 2}}, limits={"maxFailures": 1})
    ran = cluster.run()
    assert (ran.result, ran.damage) == ("Completed", {})
    assert ran.outcomes == {f"{name}-0": "NotReady" for name in "abcdefg"} | {"web-0": "Ready", "web-1": "Ready"}
    assert max(second for pod, second in cluster.requests if pod != "web-1") < 20


def test_a_broken_pod_that_does_not_terminate_holds_up_no_healthy_one():
    cluster = cluster_of({"db": BROKEN | {"kind": "StatefulSet"}, "web": PAIRED}, delays={"stop_seconds": 9999})
    cluster.run()
    assert cluster.requests == [("db-0", about(0)), ("web-0", about(0))]


def test_the_ready_pods_of_a_workload_stay_if_its_broken_one_stays_broken():
    web = {"at": ["a1"] * 3, "unready": [0], "broken": True, "budgets": [{"maxUnavailable": 2}]}
    cluster = cluster_of({"web": web, "solo": ONLY})
    ran = cluster.run()
    assert ran.outcomes == {"web-0": "NotReady", "solo-0": "Ready"}
    assert ran.stays == {"web-1": "WorkloadUnsettled", "web-2": "WorkloadUnsettled"}
    assert cluster.asked_at("solo-0") < 3


def test_a_broken_pod_that_does_not_terminate_holds_up_none_under_the_same_budget():
    team = {"labels": {"team": "x"}}
    budgets = [{"selector": {"matchLabels": {"team": "x"}}, "maxUnavailable": 2}]
    workloads = {"db": BROKEN | team | {"kind": "StatefulSet"}, "web": with_others(3, budgets=budgets) | team}
    cluster = cluster_of(workloads, delays={"stop_seconds": 9999})
    cluster.run()
    assert cluster.requests == [("db-0", about(0)), ("web-0", about(0))]


def test_a_crash_looping_pod_that_is_ready_for_a_moment_uses_up_no_failure():
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": timestamp(NOW)}
    status = {"conditions": [ready], "containerStatuses": [{"name": "main", "restartCount": 200}]}
    looping = ONLY | {"failsAfter": 5, "pod": {"status": status}}
    ran = cluster_of(dict.fromkeys("abc", looping) | {"web": ONLY}).run()
    assert (ran.result, ran.damage, ran.outcomes["web-0"]) == ("Completed", {}, "Ready")


# Migrations.


@pytest.mark.parametrize(("may_migrate", "requests"), [(True, 2), (False, 8)])
def test_a_refusal_by_a_webhook_counts_as_the_move(may_migrate, requests):
    workloads = {name: {"at": ["a1", "b1"], "cpu": "450m"} for name in "abcdefgh"}
    load = {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 70}}}
    cluster = cluster_of(workloads, {"a1": {}, "a2": {}, "b1": {"cpu": 8}}, strategies=load)
    cluster.answer = lambda name: Answer("refused", "Migrating.", may_migrate=may_migrate)
    ran = cluster.run()
    assert len(cluster.asked) == requests
    assert ran.stays == {f"{name}-0": "EvictionRefused" for name in "abcdefgh"}


def test_the_room_of_a_pod_that_may_be_migrating_is_not_given_to_another():
    nodes = {"a1": TAINTED, "a2": {"labels": {"disk": "hdd"}}, "a3": {"labels": {"disk": "ssd"}}}
    workloads = {
        "big": {"at": ["a1"], "cpu": 3, "spec": {"nodeSelector": {"disk": "hdd"}}},
        "vm": {"at": ["a2"], "cpu": 2, "needs": {"disk": "ssd"}},
    }
    cluster = cluster_of(workloads, nodes, strategies={"nodeTaints": {}, "nodeAffinity": {}})
    cluster.answer = lambda name: Answer("refused", "Migrating.", may_migrate=True)
    assert (cluster.run().stays, cluster.asked) == ({"vm-0": "EvictionRefused", "big-0": "NoNodeFits"}, ["vm-0"])
