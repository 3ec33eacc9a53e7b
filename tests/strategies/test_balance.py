from datetime import timedelta

import pytest

from resettle.model.usage import QueryResult
from resettle.report.build import plan_report
from tests.support.objects import item, timestamp
from tests.support.offline_plans import ONLY_REPLICAS_MOVE, TAINTED, Planned, planned, policy_of
from tests.support.snapshots import NOW, snapshot_of

TWO = {"a1": {}, "a2": {}}
THREE = TWO | {"a3": {}}
BUSY = {"web": {"at": ["a1"] * 6, "cpu": "500m"}}
PACKS = {"profiles": [{"scoringStrategy": {"type": "MostAllocated"}, "defaultConstraints": []}]}
UNDERUSED = {"underusedNodes": {"low": {"cpu": 20}}}


def overloaded(**more):
    return {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 50}} | more}


def test_duplicates_share_out_over_the_nodes_that_could_run_them():
    web = {"web": {"at": ["a1"] * 4}}
    assert planned(TWO | {"a3": TAINTED}, web, {"duplicates": {}}) == {"web-0": "a2", "web-1": "a2"}
    assert planned({"a1": {}, "a2": TAINTED}, web, {"duplicates": {}}) == {}
    assert planned(TWO, web, {"duplicates": {"excludeOwnerKinds": ["ReplicaSet"]}}) == {}


@pytest.mark.parametrize(
    ("settings", "moves"),
    [({}, 2), ({"perNode": 1}, 1), ({"minUnderusedNodes": 2}, 0), ({"deviation": True, "high": {"cpu": 5}}, 3)],
)
def test_an_overloaded_node_is_relieved_down_to_the_threshold(settings, moves):
    assert planned(TWO, BUSY, overloaded(**settings)).moves == {f"web-{i}": "a2" for i in range(moves)}


def test_a_node_goes_on_taking_pods_after_it_has_stopped_being_underused():
    plan = planned(TWO, {"web": {"at": ["a1"] * 8, "cpu": "500m"}}, overloaded())
    assert plan == {f"web-{i}": "a2" for i in range(4)}


@pytest.mark.parametrize("cpu", ["2", "2200m"])
def test_a_move_must_not_leave_its_destination_nearly_as_loaded(cpu):
    plan = planned({"a1": {}, "a2": {"cpu": cpu}}, {"web": {"at": ["a1", "a1"], "cpu": "1500m"}}, overloaded())
    assert plan == {"web-0": "NoBetterNode", "web-1": "NoBetterNode"}
    assert plan.why["web-0"].endswith("or end 10 points under this one's load.")


def test_a_move_may_overload_its_destination_if_that_really_lowers_the_peak():
    plan = planned({"a1": {}, "a2": {"cpu": "2500m"}}, {"web": {"at": ["a1", "a1"], "cpu": "1500m"}}, overloaded())
    assert plan == {"web-0": "a2"}


def test_a_destination_that_is_overloaded_by_now_takes_no_more():
    plan = planned(THREE, {"web": {"at": ["a1", "a2"] * 12, "cpu": "300m"}}, overloaded())
    assert list(plan.moves.values()) == ["a3"] * 7


SOFT_SPREAD = {"topologySpread": {"soft": True}}
WEB_IN_ZONE_A = {"at": ["a1", "a1"], "cpu": "200m", "spread": [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]}
HALF_FULL = {"kind": "Pod", "cpu": "2200m"}


def test_another_rule_may_overload_a_node_where_no_underused_one_would_serve_it():
    workloads = {"web": WEB_IN_ZONE_A, "fill": HALF_FULL | {"at": ["b1"]}}
    plan = planned({"a1": {}, "a2": {}, "b1": {}}, workloads, SOFT_SPREAD | overloaded())
    assert plan.moves == {"web-0": "b1"}


def test_but_not_where_the_replacement_would_be_moved_on():
    nodes = {"a1": {}, "b1": {"labels": {"disk": "ssd"}}, "b2": {}}
    workloads = {"web": WEB_IN_ZONE_A | {"prefers": {"disk": "ssd"}}, "fill": HALF_FULL | {"at": ["b1"]}}
    plan = planned(nodes, workloads, SOFT_SPREAD | overloaded())
    assert plan.stays["web-0"] == "WouldReturn"
    assert "on b1 (would go against overloadedNodes)" in plan.why["web-0"]


@pytest.mark.parametrize(
    ("idle", "note"),
    [
        (TAINTED, "their pods may use no underused node, as a2 has the taint retiring:NoSchedule."),
        ({"cordoned": True}, "it needs 1 underused node, and a2 is cordoned."),
    ],
)
def test_the_report_says_why_the_only_idle_node_takes_no_pod(idle, note):
    plan = planned({"a1": {}, "a2": idle}, BUSY, overloaded())
    assert plan == {}
    assert f"overloadedNodes leaves 1 overloaded node alone: {note}" in plan.report.notes


def test_the_report_says_when_no_node_is_full_enough_to_give_pods_up():
    plan = planned(TWO, BUSY, overloaded(high={"cpu": 80}))
    note = "No node is overloaded, so no load goes to a2. The fullest node is a1, at 75% cpu against 80%."
    assert note in plan.report.notes


def test_with_no_underused_node_nothing_moves_and_the_report_says_so():
    plan = planned(TWO, BUSY | {"other": {"at": ["a2"], "cpu": 1}}, overloaded())
    assert plan == {}
    assert "overloadedNodes leaves 1 overloaded node alone: it needs 1 underused node." in plan.report.notes


def test_only_pods_that_use_the_scarce_resource_move():
    nodes = {name: {"resources": {"example.com/gpu": "4"}} for name in TWO}
    gpu = {"at": ["a1"] * 3, "container": {"resources": {"requests": {"example.com/gpu": "1"}}}}
    thresholds = {"low": {"example.com/gpu": 20}, "high": {"example.com/gpu": 50}}
    plan = planned(nodes, {"api": {"at": ["a1", "a1"]}, "train": gpu}, {"overloadedNodes": thresholds})
    assert plan == {"train-0": "a2"}


def samples(age=0, **cpu):
    common = {"timestamp": timestamp(NOW - timedelta(seconds=age))}
    return [
        item("metrics.k8s.io/v1beta1", "NodeMetrics", name, usage={"cpu": used}, **common)
        if name[0] == "a"
        else item(
            "metrics.k8s.io/v1beta1",
            "PodMetrics",
            name.replace("_", "-"),
            containers=[{"usage": {"cpu": used}}],
            **common,
        )
        for name, used in cpu.items()
    ]


def test_real_use_picks_the_pod_that_makes_the_load():
    measured = samples(a1="3", a2="100m", web_0="10m", web_1="1500m", web_2="900m")
    assert planned(TWO, {"web": {"at": ["a1"] * 3}}, overloaded(source="MetricsServer"), measured) == {"web-1": "a2"}


@pytest.mark.parametrize(
    ("measured", "words"),
    [
        ([], "gave no samples"),
        (samples(a1="3", web_0="1"), "no recent sample for a2"),
        (samples(age=600, a1="3", a2="0", web_0="1"), "no recent sample for a1 and a2"),
    ],
)
def test_missing_or_stale_metrics_move_nothing(measured, words):
    plan = planned(TWO, BUSY, overloaded(source="MetricsServer"), measured)
    assert plan == {}
    assert any(note.startswith("overloadedNodes did nothing") and words in note for note in plan.report.notes)


def test_a_query_moves_one_pod_from_a_node_in_a_run():
    settings = {"source": "Prometheus", "query": "load", "low": {"MetricResource": 20}, "high": {"MetricResource": 50}}
    policy = {"strategies": {"overloadedNodes": settings}, "prometheus": {"url": "http://prometheus.invalid"}}
    case = {"nodes": TWO, "workloads": {"web": {"at": ["a1"] * 6}}, "policy": policy}
    snapshot = snapshot_of(case)
    snapshot.queries["load"] = QueryResult({"a1": 0.9, "a2": 0.1})
    plan = Planned(plan_report(snapshot, policy_of(case)))
    assert plan == {"web-0": "a2"} | {f"web-{i}": "LimitReached" for i in range(1, 6)}


SPARSE = {"web": {"at": ["a1"]}, "api": {"at": ["a1"]}, "big": {"at": ["a2"], "cpu": 2, "memory": "8Gi"}}


def test_a_node_is_emptied_but_for_its_daemons():
    workloads = SPARSE | {"agent": {"at": ["a1", "a2"], "kind": "DaemonSet"}}
    assert planned(TWO, workloads, UNDERUSED, scheduler=PACKS, protect=ONLY_REPLICAS_MOVE) == {
        "web-0": "a2",
        "api-0": "a2",
    }


def test_a_node_that_cannot_be_emptied_keeps_all_its_pods():
    workloads = SPARSE | {"z": {"at": ["a1"], "kind": "Pod"}}
    plan = planned(TWO, workloads, UNDERUSED, scheduler=PACKS, protect=ONLY_REPLICAS_MOVE)
    assert plan == dict.fromkeys(["api-0", "web-0", "z-0"], "Protected")
    assert "emptied whole or not at all, and default/z-0 stays: it has no owner" in plan.why["web-0"]


def test_packing_works_when_every_node_is_nearly_idle():
    sizes = {"x": ("a1", 200), "y": ("a2", 250), "z": ("a3", 300)}
    workloads = {name: {"at": [at], "cpu": f"{cpu}m", "memory": f"{4 * cpu}Mi"} for name, (at, cpu) in sizes.items()}
    plan = planned(THREE, workloads, UNDERUSED, scheduler=PACKS, protect={"onlyReplica": False})
    assert plan == {"x-0": "a3", "y-0": "a3"}


def test_under_a_scheduler_that_spreads_the_report_says_why_nothing_moves():
    plan = planned(TWO, SPARSE, UNDERUSED, protect=ONLY_REPLICAS_MOVE)
    assert plan == {"api-0": "WouldReturn", "web-0": "WouldReturn"}
    assert "packing needs steer, or one set to MostAllocated" in plan.why["web-0"]
    assert any("MostAllocated" in note for note in plan.report.notes)


def test_few_large_pods_go_before_many_small_ones():
    workloads = {"big": {"at": ["a1"] * 3, "cpu": "800m", "volume": "anywhere"}, "small": {"at": ["a1"] * 10}}
    assert planned(TWO, workloads, overloaded()) == {"big-0": "a2", "big-1": "a2"}


def test_idle_control_plane_nodes_can_be_left_out_of_the_mean():
    nodes = THREE | {"a4": TAINTED}
    even = {"web": {"at": ["a1", "a2", "a3"] * 3, "cpu": 1}}
    around_mean = overloaded(deviation=True, low={"cpu": 5}, high={"cpu": 10})
    assert [goal.before for goal in planned(nodes, even, around_mean).report.goals] == [75, 3]
    around_mean["overloadedNodes"]["excludeTaintedFromMean"] = True
    report = planned(nodes, even, around_mean).report
    assert (report.goals, [note for note in report.notes if "overloadedNodes" in note]) == ([], [])


GPU = "gpu.example/v1"
MIGRATING = {"metadata": {"annotations": {"descheduler.alpha.kubernetes.io/eviction-in-progress": ""}}}


def test_a_node_without_the_resource_is_not_underused():
    nodes = {"a1": {"resources": {GPU: "8"}}, "a2": {}}
    workloads = {
        "train": {"at": ["a1"] * 5, "container": {"resources": {"limits": {GPU: "1"}, "requests": {GPU: "1"}}}},
        "web": {"at": ["a2", "a2"], "cpu": "1800m"},
    }
    plan = planned(nodes, workloads, {"underusedNodes": {"low": {GPU: 40}}}, steer={"enabled": True})
    assert plan == {}
    assert f"underusedNodes does not empty a2: low names {GPU}, and the node has none." in plan.report.notes
    assert planned(nodes, workloads, overloaded(low={GPU: 20}, high={GPU: 50})) == {}


def test_a_pod_that_is_being_migrated_is_no_load():
    workloads = {"vm": {"at": ["a1"], "cpu": "800m"}, "web": {"at": ["a1", "a1"], "cpu": "800m"}}
    assert planned(TWO, workloads, overloaded()) == {"web-0": "a2"}
    workloads["vm"] |= {"pod": MIGRATING}
    assert planned(TWO, workloads, overloaded()) == {}


def packed(workloads, **limits):
    workloads = workloads | {"big": {"at": ["a3"], "cpu": 2}}
    return planned(THREE, workloads, UNDERUSED, limits=limits, steer={"enabled": True}, surge={"enabled": True})


@pytest.mark.parametrize("limit", ["perRun", "perNode", "perNamespace"])
def test_a_node_with_more_pods_than_a_limit_is_emptied_over_several_runs(limit):
    workloads = {"one": {"at": ["a1"]}, "two": {"at": ["a1"]}}
    assert packed(workloads, **{limit: 1}) == {"one-0": "a3", "two-0": "LimitReached"}
    assert packed(workloads | {"one": {"at": ["a3"]}}, **{limit: 1}) == {"two-0": "a3"}


def test_only_one_such_node_is_begun_and_none_that_could_never_be_emptied():
    workloads = {name: {"at": [node]} for name, node in {"v": "a1", "w": "a1", "x": "a2", "y": "a2"}.items()}
    assert list(packed(workloads, perNode=1).moves) == ["v-0"]
    bare = {"z": {"at": ["a1"], "kind": "Pod", "cpu": "10m"}}
    plan = packed({"v": {"at": ["a1"]}, "w": {"at": ["a1"]}} | bare, perNode=1)
    assert plan == dict.fromkeys(["v-0", "w-0", "z-0"], "Protected")


def test_no_such_node_is_begun_in_a_run_that_empties_another():
    workloads = {"v": {"at": ["a1"]}, "w": {"at": ["a1"]}, "x": {"at": ["a2"], "cpu": "300m"}}
    assert list(packed(workloads, perNode=1).moves) == ["x-0"]


def test_a_limit_of_zero_promises_no_later_run():
    (remedy,) = packed({"one": {"at": ["a1"]}}, perRun=0).report.remedies
    assert (remedy.cause, remedy.message) == ("No run moves a pod while limits.perRun is 0.", "Raise the limit.")
