from collections import Counter

import pytest

from tests.support.objects import ZONE
from tests.support.offline_plans import TAINTED, planned

ZONES = {"a1": {}, "b1": {}, "c1": {}}
SPREAD = {"topologySpread": {}}


def spread(at, **constraint):
    return {"at": at.split(), "spread": [{"over": "zone", **constraint}]}


@pytest.mark.parametrize(
    ("at", "skew", "trips"),
    [
        ("a1 a1 a1 b1 b1", 1, {("a1", "c1"): 1}),
        ("a1 a1 a1 b1 b1 b1", 1, {("a1", "c1"): 1, ("b1", "c1"): 1}),
        ("a1 a1 a1 a1", 2, {("a1", "b1"): 1, ("a1", "c1"): 1}),
        ("a1 a1 b1", 2, {}),
    ],
)
def test_it_takes_the_fewest_moves(at, skew, trips):
    plan = planned(ZONES, {"web": spread(at, maxSkew=skew)}, SPREAD)
    assert Counter((move.source, move.to) for move in plan.report.moves) == trips
    assert not plan.stays


def test_a_partial_improvement_counts():
    workloads = {"web": spread("a1 a1 a1 a1"), "filler": {"at": ["c1"], "cpu": 4}}
    plan = planned(ZONES, workloads, SPREAD)
    assert plan == {"web-0": "b1", "web-1": "NoNodeFits", "web-2": "NoNodeFits", "web-3": "NoNodeFits"}
    assert [(skew.before, skew.after, skew.domains) for skew in plan.report.skew] == [
        (4, 3, {"a": (4, 3), "b": (0, 1), "c": (0, 0)})
    ]


def test_soft_constraints_count_only_on_request():
    web = {"web": spread("a1 a1 b1", whenUnsatisfiable="ScheduleAnyway")}
    assert planned(ZONES, web, SPREAD) == {}
    assert planned(ZONES, web, {"topologySpread": {"soft": True}}) == {"web-0": "c1"}


def test_node_taints_policy_decides_whether_a_tainted_zone_is_a_domain():
    nodes = ZONES | {"c1": TAINTED}
    assert set(planned(nodes, {"web": spread("a1 a1 b1")}, SPREAD).stays) == {"web-0", "web-1"}
    assert planned(nodes, {"web": spread("a1 a1 b1", nodeTaintsPolicy="Honor")}, SPREAD) == {}


def test_node_affinity_policy_decides_whether_an_unwanted_zone_is_a_domain():
    nodes = {"a1": {"labels": {"x": "y"}}, "b1": {}}
    needs = {"needs": {"x": "y"}}
    assert planned(nodes, {"web": spread("a1 a1") | needs}, SPREAD) == {}
    plan = planned(nodes, {"web": spread("a1 a1", nodeAffinityPolicy="Ignore") | needs}, SPREAD)
    assert plan == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}


def test_match_label_keys_parts_the_pods():
    shared = {"labelSelector": {"matchLabels": {"tier": "x"}}}

    def workloads(**more):
        return {name: spread("a1", **shared, **more) | {"labels": {"tier": "x"}} for name in ("blue", "green")}

    assert planned(ZONES, workloads(), SPREAD) == {"blue-0": "b1"}
    assert planned(ZONES, workloads(matchLabelKeys=["app"]), SPREAD) == {}


def test_pods_of_other_namespaces_do_not_count():
    other = {"at": ["a1", "a1"], "namespace": "other", "labels": {"app": "web"}}
    assert planned(ZONES, {"web": spread("a1 b1"), "other": other}, SPREAD) == {}


def test_a_move_for_another_rule_may_not_break_the_spread_of_pods_that_count_it():
    nodes = {"a1": TAINTED, "a2": {"cpu": 1}, "b1": {}}
    counting = spread("a2 b1", labelSelector={"matchLabels": {"tier": "x"}}) | {"labels": {"tier": "x"}, "cpu": 1}
    workloads = {"web": counting, "extra": {"at": ["a1"], "labels": {"tier": "x"}}, "more": counting | {"at": ["b1"]}}
    plan = planned(nodes, workloads, SPREAD | {"nodeTaints": {}})
    assert plan == {"extra-0": "NoBetterNode"}
    assert "b1: would go against topologySpread" in plan.why["extra-0"]


def test_a_schedulers_default_constraints_are_enforced_like_a_pods_own():
    default = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    web = {"web": {"at": ["a1", "a1", "b1"]}}
    assert planned(ZONES, web, SPREAD) == {}
    assert planned(ZONES, web, SPREAD, scheduler={"profiles": [{"defaultConstraints": [default]}]}) == {"web-0": "c1"}


def test_a_soft_constraint_whose_key_no_node_has_hides_no_other():
    soft = {"whenUnsatisfiable": "ScheduleAnyway"}
    web = {"at": ["a1", "a1"], "spread": [{"over": "rack"} | soft, {"over": "host"} | soft]}
    plan = planned({"a1": {}, "a2": {}}, {"web": web}, {"topologySpread": {"soft": True}})
    assert plan == {"web-0": "a2"}
    assert plan.report.notes[0].startswith("No node has the label rack.")
