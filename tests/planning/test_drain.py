"""The plans of `resettle drain`, and the what-if that predicts kubectl's."""

import pytest

from resettle.errors import InputError
from resettle.planning.drain import simulate_drain
from resettle.planning.planner import make_plan
from resettle.policy.drain import Drain, Flag, drain_policy
from resettle.policy.presets import preset
from resettle.report.build import drain_report, plan_report, what_if_report
from resettle.report.headline import headline
from resettle.report.next_step import next_step
from tests.support.offline_plans import Planned, hard_rules
from tests.support.pod_moves import backing_off
from tests.support.snapshots import snapshot_of
from tests.support.stock import STOCK

CASE = {
    "nodes": {"a1": {}, "a2": {}, "b1": {}},
    "workloads": {
        "web": {"at": ["a1", "a2"], "unready": [1], "age": 5, "needs": {"zone": "a"}},
        "job": {"at": ["a1"], "kind": "Job", "needs": {"host": "b1"}},
        "agent": {"at": ["a1", "a2", "b1"], "kind": "DaemonSet"},
        "bare": {"at": ["a1"], "kind": "Pod"},
        "db": {"at": ["a1"], "volume": "zone"},
        "ledger": {"at": ["a1"], "budgets": [{"minAvailable": 1}]},
    },
}
STALLING = {"bare-0": "Protected", "ledger-0": "DisruptionBudget"}


def drained(*targets):
    return Planned(what_if_report(snapshot_of(CASE), hard_rules(), list(targets)))


def test_one_node():
    plan = drained("a1")
    assert plan == STALLING | {"web-0": "a2", "db-0": "a2", "job-0": "b1"}
    assert plan.report.drained == ["a1"]


def test_a_whole_zone():
    plan = drained("topology.kubernetes.io/zone=a")
    assert plan == STALLING | {"web-0": "NoNodeFits", "web-1": "NoNodeFits", "db-0": "PinnedByVolume", "job-0": "b1"}
    assert plan.report.drained == ["a1", "a2"]


@pytest.mark.parametrize(
    ("target", "words"), [("a11", "Did you mean a1?"), ("", "no node"), ("a=(", "not a label selector")]
)
def test_a_target_that_names_no_node_is_an_error(target, words):
    with pytest.raises(InputError, match=words):
        drained(target)


def drain_of(workloads, *flags, nodes=None, drained=("a1",), history=None):
    policy = drain_policy(frozenset(flags))
    drain = Drain(drained, frozenset(flags))
    snapshot = snapshot_of({"nodes": nodes or {"a1": {}, "a2": {}}, "workloads": workloads})
    simulation = simulate_drain(snapshot, policy.spec, drain, history)
    return Planned(drain_report(policy, drain, simulation, make_plan(simulation)))


STOCK_MOVES = dict.fromkeys(
    ["shop-0", "guarded-0", "adapter-0", "adapter-1", "coredns-0", "coredns-1", "operator-0"], "a2"
)


def test_stock_software_leaves_by_surge_with_no_flag():
    plan = drain_of(STOCK)
    assert plan == STOCK_MOVES
    assert all(move.surge for move in plan.report.moves)
    assert headline(plan.report) == "Draining a1 would move 7 pods, and every pod can leave."


def test_the_preset_retire_node_pool_moves_it_all_in_one_run():
    nodes = {"a1": {"taints": ["resettle.dev/retiring:NoSchedule"]}, "a2": {}}
    plan = Planned(plan_report(snapshot_of({"nodes": nodes, "workloads": STOCK}), preset("retire-node-pool")))
    assert plan == STOCK_MOVES | {"exporter-0": "Protected"}


HOST_PATH = {"volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]}
RECREATE = {"spec": {"strategy": {"type": "Recreate"}}}
LAST_TRY = {"spec": {"backoffLimit": 0}}
NEEDS_FLAGS = {
    "data": ({"emptyDirs": {"data": "/data"}}, [Flag.DELETE_EMPTYDIR_DATA]),
    "hostPath": ({"spec": HOST_PATH}, [Flag.LEAVE_HOSTPATH_DATA]),
    "Recreate": ({"owner": RECREATE}, [Flag.ALLOW_DOWNTIME]),
    "the last Ready pod": ({"at": ["a1", "a2"], "unready": [1], "kind": "StatefulSet"}, [Flag.ALLOW_DOWNTIME]),
    "no owner": ({"kind": "Pod"}, [Flag.FORCE]),
    "an unknown owner": ({"at": ["a1", "a2"], "kind": "Workflow"}, [Flag.FORCE]),
    "opt-out": ({"annotations": {"resettle.dev/evict": "false"}}, [Flag.IGNORE_OPT_OUTS]),
    "opt-out for a time": ({"annotations": {"karpenter.sh/do-not-disrupt": "99h"}}, [Flag.IGNORE_OPT_OUTS]),
    "queued": ({"labels": {"kueue.x-k8s.io/queue-name": "q"}}, [Flag.ALLOW_UNPREDICTABLE]),
    "Job": ({"kind": "Job", "owner": LAST_TRY}, [Flag.ALLOW_DOWNTIME, Flag.FORCE]),
    "only replica with data": (
        {"kind": "StatefulSet", "emptyDirs": {"home": "/home/app"}},
        [Flag.ALLOW_DOWNTIME, Flag.DELETE_EMPTYDIR_DATA],
    ),
    "no owner, with data": ({"kind": "Pod", "emptyDirs": {"data": "/data"}}, [Flag.DELETE_EMPTYDIR_DATA, Flag.FORCE]),
}


@pytest.mark.parametrize(("given", "flags"), NEEDS_FLAGS.values(), ids=NEEDS_FLAGS)
def test_a_pod_that_stays_names_the_flags_that_free_it_and_no_other_will_do(given, flags):
    workloads = {"app": {"at": ["a1"]} | given}
    report = drain_of(workloads).report
    assert headline(report) == "1 pod cannot leave a1."
    assert str(next_step(report)) == f"To move all, add {' '.join(flags)}."
    assert list(drain_of(workloads, *flags).moves) == ["app-0"]
    for left_out in flags:
        plan = drain_of(workloads, *(flag for flag in Flag if flag != left_out))
        assert plan.why["app-0"].count(f" {left_out} would let it go.") == 1
        assert "protect." not in plan.why["app-0"]


def test_flags_are_offered_for_all_only_if_they_are_enough():
    recreated = {"at": ["a1"], "owner": RECREATE}
    plan = drain_of({"app": recreated, "far": {"at": ["a1"], "spec": {"schedulerName": "fargate-scheduler"}}})
    assert headline(plan.report) == "2 pods cannot leave a1."
    assert plan.why["app-0"].endswith("It cannot surge: its Deployment has the strategy Recreate.")


def test_no_flag_strands_a_pod_or_passes_a_budget_by():
    workloads = {
        "local": {"at": ["a1"], "volume": "node"},
        "picky": {"at": ["a1"], "needs": {"host": "a1"}},
        "ledger": {"at": ["a1"], "kind": "StatefulSet", "budgets": [{"minAvailable": 1}]},
        "bare": {"at": ["a1"], "kind": "Pod", "budgets": [{"minAvailable": 1}]},
    }
    plan = drain_of(workloads, *Flag)
    budget = "DisruptionBudget"
    assert plan == {"local-0": "PinnedByVolume", "picky-0": "NoNodeFits", "ledger-0": budget, "bare-0": budget}
    assert headline(plan.report) == "4 pods cannot leave a1."


def test_a_pod_that_fits_nowhere_can_wait_for_an_autoscaler():
    workloads = {"large": {"at": ["a1"], "cpu": 3}, "other": {"at": ["a2"], "cpu": 3}}
    assert str(next_step(drain_of(workloads).report)) == "To move all, add --wait-for-autoscaler."
    assert drain_of(workloads, Flag.WAIT_FOR_AUTOSCALER) == {"large-0": None}


def test_what_costs_no_ready_pod_needs_no_flag():
    workloads = {
        "short": {"at": ["a1", "a2"], "unready": [1]},
        "broken": {"at": ["a1", "-"], "unready": [0], "kind": "StatefulSet", "cpu": "1m"},
        "done": {
            "at": ["a1"],
            "kind": "Pod",
            "emptyDirs": {"work": "/work"},
            "annotations": {"karpenter.sh/do-not-disrupt": "true"},
            "pod": {"status": {"phase": "Succeeded", "conditions": []}},
        },
        "agent": {"at": ["a1"], "annotations": {"cluster-autoscaler.kubernetes.io/daemonset-pod": "true"}},
        "web": {"at": ["a1"]},
    }
    plan = drain_of(workloads, history=backing_off())
    assert plan == {"short-0": "a2", "broken-0": "a2", "done-0": None, "agent-0": "a2", "web-0": "a2"}


def test_a_held_namespace_stops_only_what_cannot_surge_and_a_flag_lifts_that():
    failure = {
        "type": "ReplicaFailure",
        "status": "True",
        "reason": "FailedCreate",
        "message": "is forbidden: no account",
    }
    refused = {"at": [], "kind": "ReplicaSet", "owner": {"spec": {"replicas": 1}, "status": {"conditions": [failure]}}}
    workloads = {"refused": refused, "web": {"at": ["a1"]}, "db": {"at": ["a1", "a2"], "kind": "StatefulSet"}}
    assert drain_of(workloads) == {"web-0": "a2", "db-0": "NamespaceHeld"}
    assert drain_of(workloads, Flag.ALLOW_DOWNTIME) == {"web-0": "a2", "db-0": "a2"}


def test_a_node_that_is_not_ready_can_be_drained():
    nodes = {"a1": {"ready": False}, "a2": {}, "a3": {"ready": False}}
    assert drain_of({"web": {"at": ["a1"], "unready": [0]}}, nodes=nodes) == {"web-0": "a2"}


def test_nodes_go_in_the_given_order_and_no_pod_lands_on_a_later_one():
    nodes = {"a1": {}, "a2": {"cpu": 64}, "a3": {}}
    plan = drain_of({"first": {"at": ["a1"], "cpu": 2}, "second": {"at": ["a2"]}}, nodes=nodes, drained=("a2", "a1"))
    assert list(plan.moves.items()) == [("second-0", "a3"), ("first-0", "a3")]
