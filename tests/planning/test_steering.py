"""Which nodes a plan taints, and what that lets it do."""

import pytest

from tests.support.offline_plans import ONLY_REPLICAS_MOVE, PAIR, affinity, planned, term

ON = {"enabled": True}
PACK = {"underusedNodes": {"low": {"cpu": 20}}}
TWO = {"small": {"at": ["a1"], "cpu": "200m", "kind": "StatefulSet"}, "large": {"at": ["a2"], "cpu": 2}}


def nodes(*names):
    return {name: {} for name in names}


def tainted(plan):
    return {move.pod: move.tainted for move in plan.report.moves}


def test_a_scheduler_that_spreads_is_steered_off_the_source_and_the_empty_nodes():
    cluster = nodes("a1", "a2", "a3")
    unsteered = planned(cluster, TWO, PACK, protect=ONLY_REPLICAS_MOVE)
    assert unsteered == {"small-0": "WouldReturn"}
    assert unsteered.report.remedies[0].snippet == "spec:\n  steer:\n    enabled: true\n"

    plan = planned(cluster, TWO, PACK, steer=ON, protect=ONLY_REPLICAS_MOVE)
    assert plan == {"small-0": "a2"}
    assert tainted(plan) == {"small-0": ["a1", "a3"]}
    assert [sum("packing needs" in note for note in each.report.notes) for each in (unsteered, plan)] == [1, 0]


def test_a_move_that_is_sure_taints_nothing():
    assert tainted(planned(PAIR, {"web": {"at": ["a1", "a2"]}}, steer=ON)) == {"web-0": []}


def test_no_more_nodes_are_tainted_than_the_policy_allows():
    plan = planned(nodes("a1", "a2", "a3", "a4"), TWO, PACK, steer=ON | {"maxNodes": 2}, protect=ONLY_REPLICAS_MOVE)
    assert plan == {"small-0": "WouldReturn"}
    assert plan.why["small-0"].endswith("Steering would taint 3 nodes, more than steer.maxNodes (2).")
    assert [remedy.setting for remedy in plan.report.remedies] == ["steer.maxNodes"]


def test_a_pod_that_tolerates_every_taint_is_not_steered():
    small = TWO["small"] | {"spec": {"tolerations": [{"operator": "Exists"}]}}
    plan = planned(nodes("a1", "a2"), TWO | {"small": small}, PACK, steer=ON, protect=ONLY_REPLICAS_MOVE)
    assert plan == {"small-0": "WouldReturn"}
    assert plan.why["small-0"].endswith("It tolerates the steering taint.")


def test_the_model_shows_when_a_taint_is_not_enough():
    shy = affinity("podAntiAffinity", term("large"), weight=100)
    small = TWO["small"] | {"prefers": {"host": "a1"}, "pod": {"spec": shy}}
    plan = planned(nodes("a1", "a2"), TWO | {"small": small}, PACK, steer=ON, protect=ONLY_REPLICAS_MOVE)
    assert plan == {"small-0": "WouldReturn"}
    assert plan.why["small-0"].endswith("Steering would not do.")


def test_nodes_are_emptied_together_and_each_zone_keeps_one():
    cluster = nodes("a1", "a2", "a3", "b1", "b2", "b3")
    workloads = {name: {"at": [name], "cpu": "750m"} for name in cluster}
    plan = planned(cluster, workloads, PACK, steer=ON, surge=ON)
    emptied = sorted(move.source for move in plan.report.moves)
    kept = sorted(set(cluster) - set(emptied))
    assert [name[0] for name in kept] == ["a", "b"]
    assert sorted(plan.moves.values()) == sorted(kept * 2)
    assert all(names == emptied for names in tainted(plan).values())


def test_a_node_that_cannot_be_emptied_takes_the_others_pods():
    workloads = {"data": {"at": ["a1"], "kind": "Pod"}, "one": {"at": ["a2"], "cpu": "200m"}, "two": {"at": ["a3"]}}
    plan = planned(nodes("a1", "a2", "a3"), workloads, PACK, steer=ON, surge=ON)
    assert plan.moves == {"one-0": "a1", "two-0": "a1"}


@pytest.mark.parametrize("steer", [ON, {}])
def test_our_taint_is_no_violation_and_does_not_sway_a_plan(steer):
    ours = {"taints": ["resettle.dev/steering=4000000000:PreferNoSchedule"]}
    strategies = {"nodeTaints": {"preferNoSchedule": True}}
    plan = planned({"a1": PAIR["a1"], "a2": ours}, {"web": {"at": ["a1", "a2"]}}, strategies, steer=steer)
    assert plan == {"web-0": "a2"}
    assert [node.taints for node in plan.report.nodes] == [["retiring:NoSchedule"], []]


def test_no_pod_is_steered_while_karpenter_drains_a_node():
    cluster = nodes("a1", "a2") | {"a3": {"taints": ["karpenter.sh/disrupted:NoSchedule"]}}
    plan = planned(cluster, TWO, PACK, steer=ON, protect=ONLY_REPLICAS_MOVE)
    assert plan == {"small-0": "WouldReturn"}
    note = "No pod is steered for now. Karpenter is draining a3, and would take a tainted node for unusable."
    assert note in plan.report.notes
