"""pendingPods: which pods move for a Pending pod, and why one stays Pending. Nodes have 4 CPUs unless set."""

from datetime import timedelta

import pytest

from resettle.model.targets import Target
from resettle.planning.room import queue
from resettle.report.build import plan_report
from resettle.report.explain import explain
from resettle.report.headline import headline
from resettle.report.narrowing import narrowed
from tests.support.objects import item, timestamp
from tests.support.offline_plans import Planned, affinity, planned, policy_of, term
from tests.support.snapshots import NOW, snapshot_of

PAIR = {"a1": {}, "a2": {}}
ON = {"pendingPods": {}}
BOTH = {"surge": {"enabled": True}, "steer": {"enabled": True}}
FIXED = {"annotations": {"resettle.dev/evict": "false"}}
GPU = "gpu.example/v1"
# Either node has 1800m free, and the pod of 2200m fits once a pod of 700m has gone to the other.
SCATTERED = {
    "base": {"at": ["a1", "a2"], "cpu": "1500m", **FIXED},
    "left": {"at": ["a1"], "cpu": "700m"},
    "right": {"at": ["a2"], "cpu": "700m"},
    "large": {"at": ["-"], "cpu": "2200m"},
}


def room(nodes, workloads, settings=None, **spec):
    return planned(nodes, workloads, {"pendingPods": settings or {}}, **BOTH | {"allowDowntime": False} | spec)


def scattered(**changes):
    return {name: SCATTERED.get(name, {}) | changes.get(name, {}) for name in SCATTERED | changes}


def priority(value, **more):
    return {"spec": {"priority": value, **more}}


def gpus(count):
    return {"container": {"resources": {"requests": {GPU: str(count)}}}}


def terminating(seconds_left):
    return {"pod": {"metadata": {"deletionTimestamp": timestamp(NOW + timedelta(seconds=seconds_left))}}}


def helped(plan):
    return {move.pod: move.room_for for move in plan.report.moves}


def test_one_move_makes_room_and_the_report_leads_with_that():
    plan = room(PAIR, SCATTERED)
    assert (plan, helped(plan)) == ({"left-0": "a2"}, {"left-0": "default/large-0"})
    (move,) = plan.report.moves
    assert (move.message, move.tainted) == ("its move makes room on a1 for the Pending pod large-0", ["a1"])
    assert headline(plan.report) == "1 pod is Pending. Moving 1 pod would make room for it."
    assert [(node.before.cpu, node.after.cpu) for node in plan.report.nodes] == [(55, 92), (55, 72)]


def test_one_large_pod_moves_in_place_of_two_small_ones():
    workloads = {
        "small": {"at": ["a1", "a1", "a2"], "cpu": "500m"},
        "medium": {"at": ["a1"], "cpu": 1},
        "base": {"at": ["a2"], "cpu": 2, **FIXED},
        "large": {"at": ["-"], "cpu": 3},
    }
    assert room(PAIR, workloads) == {"medium-0": "a2"}


@pytest.mark.parametrize(
    "dearer", [priority(100), {"kind": "StatefulSet"}, {"cpu": "750m"}], ids=["priority", "downtime", "size"]
)
def test_the_cheaper_pod_moves(dearer):
    workloads = scattered(left=dearer, large=priority(0))
    assert room(PAIR, workloads, allowDowntime=True, protect={"onlyReplica": False}) == {"right-0": "a1"}


@pytest.mark.parametrize(
    ("nodes", "holder", "waiting"),
    [
        ({}, {"memory": "9Gi"}, {"memory": "8Gi"}),
        ({"resources": {GPU: "2"}}, gpus(1), gpus(2)),
        ({"resources": {"pods": "2"}}, {}, {}),
        ({}, *[{"container": {"ports": [{"containerPort": 80, "hostPort": 80}]}}] * 2),
        ({}, {}, {"spec": affinity("podAntiAffinity", term("holder"))}),
        ({}, {"spec": affinity("podAntiAffinity", term("waiting"))}, {}),
    ],
    ids=["memory", "GPUs", "pod slots", "a host port", "its anti-affinity", "another pod's anti-affinity"],
)
def test_whatever_keeps_a_pod_off_its_only_node_is_moved_away(nodes, holder, waiting):
    only_a1 = {"pod": {"spec": {"nodeSelector": {"kubernetes.io/hostname": "a1"}}}}
    workloads = {
        "other": {"at": ["a1"], **FIXED},
        "holder": {"at": ["a1"], **holder},
        "waiting": {"at": ["-"], **only_a1, **waiting},
    }
    assert room({"a1": nodes, "a2": nodes}, workloads) == {"holder-0": "a2"}


def test_anti_affinity_over_zones_moves_a_pod_of_another_node_out_of_the_zone():
    nodes = {"a1": {"labels": {"disk": "ssd"}}, "a2": {}, "a3": {}, "b1": {"cpu": 1}}
    shy = {"spec": affinity("podAntiAffinity", term("holder", "zone")) | {"nodeSelector": {"disk": "ssd"}}}
    assert room(nodes, {"holder": {"at": ["a2"]}, "waiting": {"at": ["-"], **shy}}) == {"holder-0": "b1"}


@pytest.mark.parametrize("kind", [{"kind": "DaemonSet"}, {"volume": "node"}], ids=["DaemonSet", "local volume"])
def test_a_pod_that_only_one_node_will_do_for(kind):
    unbound = {"spec": {"nodeName": None}, "status": {"phase": "Pending"}}
    unbound["status"]["conditions"] = [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
    workloads = {"web": {"at": ["a2"] * 3, "cpu": "1200m"}, "agent": {"at": ["a2"], "cpu": 1, "pod": unbound, **kind}}
    assert room(PAIR, workloads) == {"web-0": "a1"}


def test_a_moved_pod_has_room_made_for_it_first():
    nodes = {"a1": {"labels": {"disk": "ssd"}}, "a2": {"cpu": 3}, "a3": {"cpu": 1}}
    workloads = {
        "middle": {"at": ["a1"], "cpu": "2500m"},
        "small": {"at": ["a2"], "cpu": 1},
        "large": {"at": ["-"], "cpu": 4, "needs": {"disk": "ssd"}},
    }
    assert list(room(nodes, workloads).moves.items()) == [("small-0", "a3"), ("middle-0", "a2")]


def test_two_pods_swap_nodes():
    workloads = {
        "base": {"at": ["a1", "a2"], "cpu": "1500m", **FIXED},
        "middle": {"at": ["a1"], "cpu": "1500m"},
        "small": {"at": ["a2"], "cpu": "600m"},
        "fixed": {"at": ["a2"], "cpu": "900m", **FIXED},
        "large": {"at": ["-"], "cpu": "1900m"},
    }
    assert list(room(PAIR, workloads).moves.items()) == [("small-0", "a1"), ("middle-0", "a2")]


def test_a_replacement_is_kept_off_the_only_node_that_the_next_one_fits():
    nodes = {
        "a1": {"labels": {"pool": "x", "disk": "ssd"}},
        "a2": {"cpu": 3, "labels": {"pool": "x"}},
        "a3": {"cpu": 2},
    }
    workloads = {
        "anywhere": {"at": ["a1"], "cpu": 2},
        "choosy": {"at": ["a1"], "cpu": "1500m", "needs": {"pool": "x"}},
        "large": {"at": ["-"], "cpu": 4, "needs": {"disk": "ssd"}},
    }
    plan = room(nodes, workloads)
    assert (plan, plan.report.moves[0].tainted) == ({"anywhere-0": "a3", "choosy-0": "a2"}, ["a1", "a2"])
    assert room(nodes, workloads, steer={}) == {"large-0": "WouldReturn"}


def test_no_pod_moves_if_its_replacement_would_take_the_room_back():
    workloads = scattered(base={"at": ["a2"]}, right={"cpu": "1500m", **FIXED}, large={"cpu": "3500m"})
    plan = room(PAIR, workloads, steer={})
    assert plan == {"large-0": "WouldReturn"}
    assert plan.why["large-0"].startswith(
        "default/large-0 stays Pending: moves would make room on a1, but default/left-0 stays: "
        "the scheduler might put its replacement back on a1"
    )
    assert [remedy.setting for remedy in plan.report.remedies] == ["steer.enabled"]
    assert plan.report.with_surge_and_steer.more_moves == 1


@pytest.mark.parametrize(
    ("given", "reason", "words"),
    [
        (FIXED, "Protected", "resettle.dev/evict"),
        ({"budgets": [{"maxUnavailable": 0}]}, "DisruptionBudget", "second-0"),
        ({"volume": "node"}, "PinnedByVolume", "exists only on node a1"),
        ({"namespace": "kube-system"}, "Protected", "outside the policy's scope"),
        ({"needs": {"host": "a1"}}, "NoNodeFits", "no other node can take its replacement"),
    ],
)
def test_all_of_the_pods_move_or_none_does(given, reason, words):
    workloads = {
        "first": {"at": ["a1"], "cpu": 1},
        "second": {"at": ["a1"], "cpu": 1},
        "large": {"at": ["-"], "cpu": "3500m", "needs": {"host": "a1"}},
    }
    scope = {"namespaces": {"exclude": ["kube-system"]}}
    assert room(PAIR, workloads, scope=scope) == {"first-0": "a2", "second-0": "a2"}
    workloads["second"] |= given
    plan = room(PAIR, workloads, scope=scope, allowDowntime=True, protect={"onlyReplica": False})
    assert plan == {"large-0": reason}
    assert "The nearest node is a1 (1500m cpu too little), where " in plan.why["large-0"]
    assert words in plan.why["large-0"]


@pytest.mark.parametrize(
    ("settings", "limits", "words"),
    [({"maxMoves": 2}, {}, "it would take 3 moves, more than maxMoves (2)"), ({}, {"perRun": 2}, "limits.perRun (2)")],
)
def test_a_limit_lets_no_part_of_the_moves_be_made(settings, limits, words):
    workloads = {f"app{number}": {"at": ["a1"], "cpu": 1} for number in range(3)}
    workloads["large"] = {"at": ["-"], "cpu": 4, "needs": {"host": "a1"}}
    plan = room(PAIR, workloads, settings, limits=limits)
    assert plan == {"large-0": "LimitReached"}
    assert words in plan.why["large-0"]
    assert [remedy.message[:15] for remedy in plan.report.remedies] == ["Raise the limit"]


def test_a_move_goes_against_no_other_strategy():
    workloads = scattered(left={"prefers": {"host": "a1"}})
    strategies = ON | {"nodeAffinity": {"preferred": True}}
    assert planned(PAIR, workloads, strategies, **BOTH) == {"right-0": "a1"}


@pytest.mark.parametrize(
    ("other", "served"),
    [({"age": 100}, "large-0"), ({"age": 10**6}, "other-0"), ({"age": 100, **priority(0)}, "large-0")],
)
def test_the_longest_wait_is_served_first(other, served):
    plan = room(PAIR, scattered(other={"at": ["-"], "cpu": "2200m", **other}))
    rival = "other-0" if served == "large-0" else "large-0"
    assert (helped(plan), plan.stays) == ({"left-0": f"default/{served}"}, {rival: "NoNodeFits"})
    assert plan.report.moves[0].message.endswith(f"or for the Pending pod {rival} if the scheduler takes that first")


def test_a_higher_priority_is_served_before_a_longer_wait():
    urgent = {"at": ["-"], "cpu": "2200m", "age": 100, **priority(10, preemptionPolicy="Never")}
    plan = room(PAIR, scattered(urgent=urgent))
    assert (helped(plan), plan.stays) == ({"left-0": "default/urgent-0"}, {"large-0": "NoNodeFits"})


def test_no_pod_moves_if_the_room_would_go_to_a_pod_that_it_is_not_made_for():
    workloads = scattered(other={"at": ["-"], "cpu": 2, "namespace": "lab"})
    plan = room(PAIR, workloads, scope={"namespaces": {"exclude": ["lab"]}})
    assert plan == {"large-0": "NoNodeFits"}
    assert "would give the room that moves could make on a1 to lab/other-0 first" in plan.why["large-0"]


def test_a_smaller_pod_that_would_take_the_first_of_the_room_is_served_first():
    only_a1 = {"at": ["-"], "needs": {"host": "a1"}}
    workloads = {f"app{number}": {"at": ["a1"], "cpu": 1} for number in range(4)}
    workloads |= {"large": only_a1 | {"cpu": 2}, "small": only_a1 | {"cpu": 1, "age": 100}}
    plan = room(PAIR, workloads)
    assert (list(helped(plan).values()), plan.stays) == (["default/small-0", "default/large-0", "default/large-0"], {})


def test_pods_that_fit_the_same_room_need_no_further_move():
    workloads = {"big": {"at": ["a1"], "cpu": 4}, "small": {"at": ["-"] * 3, "cpu": 1, "needs": {"host": "a1"}}}
    plan = room(PAIR, workloads)
    assert (plan, [(goal.before, goal.after) for goal in plan.report.goals]) == ({"big-0": "a2"}, [(3, 0)])


def test_replacements_are_kept_off_the_nodes_that_the_next_pods_in_line_need():
    nodes = {f"a{number}": {"resources": {GPU: "4"}} for number in range(1, 7)}
    workloads = {"serve": {"at": sorted([*nodes] * 2), **gpus(1)}, "train": {"at": ["-"] * 3, **gpus(4)}}
    plan = room(nodes, workloads)
    assert (list(plan.moves), plan.stays) == ([f"serve-{number}" for number in (0, 1, 2, 3, 4, 5)], {})
    assert sorted(plan.moves.values()) == ["a4", "a4", "a5", "a5", "a6", "a6"]


def test_no_move_lets_the_pending_pod_preempt():
    workloads = {
        "low": {"at": ["a1"], "cpu": 1, **FIXED},
        "first": {"at": ["a1"], "cpu": "1500m", **priority(10)},
        "second": {"at": ["a1"], "cpu": "1500m", **priority(10)},
        "large": {"at": ["-"], "cpu": "2500m", "needs": {"host": "a1"}, **priority(10)},
    }
    plan = room(PAIR, workloads)
    assert plan == {"large-0": "NoNodeFits"}
    assert "once default/first-0 had left a1, default/large-0 could preempt default/low-0 there" in plan.why["large-0"]
    workloads["large"] |= priority(10, preemptionPolicy="Never")
    assert room(PAIR, workloads) == {"first-0": "a2", "second-0": "a2"}


@pytest.mark.parametrize(
    ("given", "reason", "words"),
    [
        ({"age": 10}, "Waiting", "Pending for 10s, under minWait (30s). After that, 1 move would make room on a1."),
        ({"pod": {"status": {"nominatedNodeName": "a1"}}}, "Waiting", "the scheduler has nominated a1"),
        ({"labels": {"kueue.x-k8s.io/queue-name": "q"}}, "Waiting", "Kueue decides"),
        ({"kind": "Job", "owner": {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "q"}}}}, "Waiting", "Kueue"),
        (priority(-1), "Waiting", "counts as a placeholder"),
        ({"spec": {"schedulerName": "volcano"}}, "Unpredictable", "what volcano asks of a node"),
        ({"spec": {"resourceClaims": [{"name": "gpu"}]}}, "Unpredictable", "device claims"),
    ],
)
def test_a_pod_is_left_alone(given, reason, words):
    plan = room(PAIR, scattered(large=given))
    assert plan == {"large-0": reason}
    assert words in plan.why["large-0"]


def test_a_pod_that_must_wait_says_until_when():
    (entry,) = room(PAIR, scattered(large={"age": 10})).report.blocked
    assert (entry.node, entry.until) == ("", NOW + timedelta(seconds=20))
    assert room(PAIR, scattered(large={"age": 10}), {"minWait": "5s"}) == {"left-0": "a2"}


def test_a_gated_pod_is_not_the_scheduler_s_yet():
    status = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}]}
    gated = {"spec": {"schedulingGates": [{"name": "x"}]}, "pod": {"status": status}}
    assert room(PAIR, scattered(large=gated)) == {}
    assert "it has a scheduling gate" in verdict(scattered(large=gated), ON)


@pytest.mark.parametrize(("minutes", "expected"), [(1, {"large-0": "Waiting"}), (16, {"left-0": "a2"})])
def test_an_autoscaler_has_its_time_to_add_a_node(minutes, expected):
    then = NOW - timedelta(minutes=minutes)
    case = {"nodes": PAIR, "workloads": SCATTERED, "policy": {"strategies": ON, **BOTH}}
    snapshot = snapshot_of(case)
    snapshot.scale_ups[snapshot.pods["default/large-0"].uid] = then
    assert Planned(plan_report(snapshot, policy_of(case))) == expected

    joining = {"ready": False, "node": {"metadata": {"creationTimestamp": timestamp(then)}}}
    assert room(PAIR | {"a3": joining}, SCATTERED) == expected
    assert room(PAIR | {"a3": joining | {"taints": ["gpu:NoSchedule"]}}, SCATTERED) == {"left-0": "a2"}
    assert room(PAIR, scattered(large={"age": 60 * minutes}), autoscaler={"enabled": True}) == expected


def test_the_room_of_a_terminating_pod_counts_unless_that_is_stuck():
    plan = room(PAIR, scattered(right=terminating(20)))
    assert plan == {"large-0": "Waiting"}
    assert "it will fit on node a2, once the pods that are terminating are gone" in plan.why["large-0"]
    assert room(PAIR, scattered(right=terminating(-600))) == {"left-0": "a2"}


@pytest.mark.parametrize(
    ("large", "words"),
    [
        ({"cpu": 5}, "no node would take it, whichever pods were moved (a1 and a2: less than 5 cpu in all)."),
        ({"needs": {"disk": "ssd"}}, "no node would take it, whichever pods were moved (a1 and a2: "),
        ({"cpu": "3700m"}, "it needs 3700m cpu, and all nodes together have 3600m free."),
        ({"cpu": 3}, "no room can be made. The nearest node is a1 (1200m cpu too little), where default/base-0 stays"),
    ],
)
def test_the_report_says_what_is_lacking(large, words):
    plan = room(PAIR, scattered(large=large))
    assert (plan.moves, words in plan.why["large-0"]) == ({}, True)
    assert headline(plan.report) == "1 pod is Pending. resettle can make no room for it."


def test_a_node_that_keeps_room_for_a_nominated_pod_needs_more_freed():
    only_a1 = {"at": ["-"], "needs": {"host": "a1"}}
    workloads = {"web": {"at": ["a1"], "cpu": 1}, "large": only_a1 | {"cpu": "2500m"}}
    workloads["promised"] = only_a1 | {"cpu": 1, "pod": {"status": {"nominatedNodeName": "a1"}}}
    assert room(PAIR, workloads) == {"web-0": "a2", "promised-0": "Waiting"}


def test_a_replica_that_its_own_workload_keeps_out_needs_another_node():
    plan = room({"a1": {}, "a2": {}, "b1": {}}, {"db": {"at": ["a1", "b1", "-"], "apart": "zone"}})
    assert plan == {"db-2": "NoNodeFits"}
    assert plan.why["db-2"].endswith("default/db-0 stays: no pod of a workload moves while another is Pending.")


def test_a_term_that_very_many_pods_break_is_not_searched():
    shy = {"at": ["-"], "spec": affinity("podAntiAffinity", term("web", "zone"))}
    plan = room(PAIR, {"web": {"at": ["a1", "a2"] * 10}, "shy": shy})
    assert (plan, plan.why["shy-0"].endswith("20 moves, more than maxMoves (10).")) == ({"shy-0": "LimitReached"}, True)


def test_a_remedy_names_the_workload_that_is_in_the_way():
    (remedy,) = room(PAIR, scattered(large={"cpu": 3})).report.remedies
    assert (remedy.reason, remedy.workloads) == ("Protected", ["default/Deployment/base"])


@pytest.mark.parametrize("volumes", [{}, {"emptyDirs": {"data": "/data"}}])
def test_another_strategy_judges_the_siblings_of_a_pod_that_has_got_room(volumes):
    workloads = {
        "web": {"at": ["a1", "a1", "a1", "-"], "cpu": "1300m", **volumes},
        "filler": {"at": ["a2"], "cpu": 3, "spec": {"tolerations": [{"operator": "Exists"}]}},
    }
    nodes = PAIR | {"a3": {"cpu": 3, "taints": ["x:NoSchedule"]}}
    plan = planned(nodes, workloads, ON | {"duplicates": {}}, protect={"localStorage": "Data"}, **BOTH)
    assert (plan.moves, set(plan.stays.values())) == ({"filler-0": "a3"}, {"WorkloadUnsettled"})


def test_placeholders_that_fill_the_nodes_are_named():
    spare = {"at": ["a1", "a2"], "cpu": "1700m", **priority(-10)}
    why = room(PAIR, scattered(spare=spare)).why["large-0"]
    assert "Placeholder pods of negative priority hold 3400m cpu (default/Deployment/spare)." in why


def test_a_pending_placeholder_is_no_rival():
    assert room(PAIR, scattered(spare={"at": ["-"], "cpu": 2, **priority(-10)})).moves == {"left-0": "a2"}


def test_a_search_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr(queue, "_SHARED_WORK", 0)
    monkeypatch.setattr(queue, "_SHORT_SEARCH", 1)
    plan = room(PAIR, SCATTERED)
    assert plan == {"large-0": "SearchStopped"}
    assert "The search for room stopped early for 1 Pending pod. Moves might still help them." in plan.report.notes


def test_a_team_does_not_learn_the_name_of_another_s_pending_pod():
    report = room(PAIR, scattered(large={"namespace": "lab"})).report
    assert report.moves[0].room_for == "lab/large-0"
    assert "large" not in repr(narrowed(report, ["default"]))


def verdict(workloads, strategies):
    case = {"nodes": PAIR, "workloads": workloads, "policy": {"strategies": strategies, **BOTH}}
    return explain(snapshot_of(case), policy_of(case), Target.parse("default/large-0")).verdict


def advice(workloads, **spec):
    found = planned(PAIR, workloads, **spec).report.advice
    return [(each.code, each.object, each.message, each.fix) for each in found if "Room" in each.code]


def test_with_the_strategy_off_the_report_and_explain_name_the_moves_and_the_command():
    moves = "moving default/left-0 would make room on a1."
    command = "To see the moves: resettle plan --preset make-room"
    assert advice(SCATTERED) == [
        ("RoomCanBeMade", "default/Deployment/large", f"large-0 is Pending, and {moves}", command)
    ]
    assert headline(planned(PAIR, SCATTERED).report).endswith("for the Pending pods of 1 workload.")
    assert verdict(SCATTERED, {"nodeTaints": {}}) == f"No node can take it, but {moves} {command}"
    assert verdict(SCATTERED, ON) == f"It is Pending, and this policy's plan helps it: {moves}"


def test_with_the_strategy_off_they_say_what_is_lacking():
    lack = "it needs 3700m cpu, and all nodes together have 3600m free."
    workloads = scattered(large={"at": ["-", "-"], "cpu": "3700m"})
    assert [each[:3] for each in advice(workloads)] == [
        ("NoRoom", "default/Deployment/large", f"large-0 is Pending: {lack} Likewise large-1.")
    ]
    assert lack in verdict(workloads, {"nodeTaints": {}})


def test_that_advice_ends_with_one_run_s_moves():
    nodes = {f"a{number}": {} for number in range(60)} | {"b1": {"cpu": 200}}
    workloads = {"web": {"at": [*nodes, "b1"], "cpu": "2500m"}}
    workloads |= {"early": {"at": ["-"] * 51, "cpu": 4, "needs": {"zone": "a"}}}
    report = planned(nodes, workloads).report
    (found,) = (each for each in report.advice if "Room" in each.code)
    assert (found.code, found.message.endswith("and 46 more.")) == ("RoomCanBeMade", True)
    assert "The search for room stopped early for 1 Pending pod. Moves might still help them." in report.notes


def test_that_advice_keeps_to_the_scope_and_can_be_turned_off():
    lab = item("v1", "Namespace", "lab")
    assert advice(SCATTERED, scope={"namespaces": {"include": ["lab"]}}, objects=[lab]) == []
    assert advice(SCATTERED, advice={"disabled": ["RoomCanBeMade"]}) == []
    assert advice(SCATTERED, strategies=ON) == []
