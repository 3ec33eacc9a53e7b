import pytest

from tests.support.objects import HOST, ZONE
from tests.support.offline_plans import TAINTED, affinity, planned, term

NODES = {name: {} for name in ("a1", "a2", "b1", "b2", "c1", "c2")}
SPREAD = {"replicaSpread": {}}


def web(at, **more):
    return {"web": {"at": at.split(), **more}}


@pytest.mark.parametrize(
    ("at", "moves"),
    [
        ("a1 a2 b1", {"web-0": "c1"}),
        ("a1 a1 a2 b1 b1 b2", {"web-0": "c1", "web-3": "c2"}),
        ("a1 a1 b1 c1", {"web-0": "a2"}),
        ("a1 b1", {}),
        ("a1", {}),
    ],
)
def test_zones_are_evened_out_and_then_nodes(at, moves):
    assert planned(NODES, web(at), SPREAD) == moves


def test_the_report_has_the_cause_and_the_skew():
    report = planned(NODES, web("a1 a2 b1"), SPREAD).report
    assert report.moves[0].message == "zone a has 2 of its 3 replicas and zone c has 0"
    assert [(skew.topology_key, skew.before, skew.after) for skew in report.skew] == [(ZONE, 2, 0)]


def test_nodes_stay_uneven_where_even_zones_need_that():
    nodes = {"a1": {}, "a2": {}, "a3": {}, "a4": {}, "b1": {}}
    assert planned(nodes, web("a1 a2 a3 b1 b1 b1"), SPREAD) == {}


def test_keys_and_skew_can_be_set():
    assert planned(NODES, web("a1 a2 b1"), {"replicaSpread": {"maxSkew": 2}}) == {}
    assert planned(NODES, web("a1 a2 b1"), {"replicaSpread": {"topologyKeys": [HOST]}}) == {}
    racks = {"a1": {"labels": {"rack": "1"}}, "a2": {"labels": {"rack": "1"}}, "a3": {"labels": {"rack": "2"}}}
    plan = planned(racks, web("a1 a1"), {"replicaSpread": {"topologyKeys": ["rack"]}}, confidence=50)
    assert plan == {"web-0": "a3"}
    assert plan.report.moves[0].message == "rack=1 has 2 of its 2 replicas and rack=2 has 0"


@pytest.mark.parametrize(
    ("zone_c", "more"),
    [
        (TAINTED, {}),
        ({"cordoned": True}, {}),
        ({"cpu": "500m"}, {"cpu": 1}),
        ({"labels": {"disk": "hdd"}}, {"needs": {"disk": "ssd"}}),
        ({}, {"volume": "zone"}),
    ],
)
def test_a_zone_that_the_pods_may_not_use_does_not_count(zone_c, more):
    nodes = {name: {"labels": {"disk": "ssd"}} for name in ("a1", "a2", "b1")} | {"c1": zone_c}
    assert planned(nodes, web("a1 a2 b1", **more), SPREAD) == {}


def test_a_pod_on_a_tainted_node_counts_for_its_zone():
    assert planned(NODES | {"a1": TAINTED}, web("a1 b1 b2 c1"), SPREAD) == {}


@pytest.mark.parametrize(
    "own",
    [
        {"spread": [{"over": "zone", "maxSkew": 3}]},
        {"spread": [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]},
        {"prefers": {"zone": "a"}},
        {"spec": affinity("podAffinity", term("web", "zone"), weight=1)},
    ],
)
def test_a_workloads_own_rule_for_a_key_wins(own):
    assert planned(NODES, web("a1 a2 b1", **own), SPREAD) == {}


@pytest.mark.parametrize("own", [{"apart": "host"}, {"spec": affinity("podAntiAffinity", term("db", "zone"))}])
def test_a_rule_for_another_key_or_about_other_pods_does_not(own):
    assert planned(NODES, web("a1 a2 b1", **own), SPREAD) == {"web-0": "c1"}


def test_it_neither_breaks_a_preference_nor_stands_in_the_way_of_one():
    nodes = NODES | {name: {"labels": {"spot": "y"}} for name in ("a1", "a2")}
    assert planned(nodes, web("a1 a2", prefers={"spot": "y"}), SPREAD) == {}
    both = SPREAD | {"nodeAffinity": {"preferred": True}}
    assert planned(nodes, web("a1 b1", prefers={"spot": "y"}), both).moves == {"web-1": "a2"}


@pytest.mark.parametrize("kind", ["Job", "DaemonSet", "Pod"])
def test_pods_that_are_no_replicas_are_left_out(kind):
    assert planned(NODES, web("a1 a2 b1", kind=kind), SPREAD) == {}


def test_the_old_zone_label_is_read_where_no_node_has_the_new():
    nodes = {name: {"labels": {ZONE: None, "failure-domain.beta.kubernetes.io/zone": name[0]}} for name in NODES}
    plan = planned(nodes, web("a1 a2"), SPREAD, confidence=50)
    assert plan == {"web-0": "b1"}


@pytest.mark.parametrize(
    ("nodes", "more", "note"),
    [
        ({"a1": {}, "a2": {}}, {}, f"cannot spread over {ZONE}: every node that has it has the value a."),
        ({name: {"labels": {ZONE: None}} for name in ("a1", "a2")}, {}, f"over {ZONE}: no node has that label."),
        ({"a1": {}, "a2": {}, "b1": TAINTED}, {}, f"1 workload to {ZONE}=b: b1 has the taint retiring:NoSchedule."),
        (NODES, {"volume": "zone"}, f"Volumes keep 1 workload uneven over {ZONE}: default/StatefulSet/web."),
    ],
)
def test_the_report_says_why_it_can_do_nothing(nodes, more, note):
    plan = planned(nodes, web("a1 a2", **more), SPREAD)
    assert plan == {}
    assert plan.report.notes[0].endswith(note)


def test_a_closed_zone_is_named_although_it_has_one_node_and_another_workload_may_use_it():
    tolerant = {"at": ["a1", "b1"], "spec": {"tolerations": [{"operator": "Exists"}]}}
    plan = planned({"a1": {}, "b1": TAINTED}, web("a1 a1") | {"dns": tolerant}, SPREAD)
    assert plan.report.notes[0].startswith(f"replicaSpread cannot take 1 workload to {ZONE}=b")
