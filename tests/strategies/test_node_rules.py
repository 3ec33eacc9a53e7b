import pytest

from tests.support.offline_plans import ONLY_REPLICAS_MOVE, planned

WEB = {"web": {"at": ["a1", "a2"]}}


@pytest.mark.parametrize(
    ("node", "settings", "moves"),
    [
        ({"taints": ["pool=old:NoSchedule"]}, {}, True),
        ({"taints": ["pool=old:NoSchedule"]}, {"exclude": ["pool"]}, False),
        ({"taints": ["pool=old:NoSchedule"]}, {"exclude": ["pool=new"]}, True),
        ({"taints": ["pool=old:NoSchedule"]}, {"include": ["pool=old"]}, True),
        ({"taints": ["pool=old:NoSchedule"]}, {"include": ["other"]}, False),
        ({"taints": ["pool=old:PreferNoSchedule"]}, {}, False),
        ({"taints": ["pool=old:PreferNoSchedule"]}, {"preferNoSchedule": True}, True),
        ({"taints": ["pool=old:NoExecute"]}, {}, False),
        ({"cordoned": True}, {}, False),
        ({"cordoned": True}, {"systemTaints": True}, True),
        ({"taints": ["node.kubernetes.io/disk-pressure:NoSchedule"]}, {}, False),
        ({"taints": ["ToBeDeletedByClusterAutoscaler=1:NoSchedule"]}, {}, False),
        ({"taints": ["karpenter.sh/disrupted:NoSchedule"]}, {}, False),
    ],
)
def test_which_taints_count(node, settings, moves):
    plan = planned(
        {"a1": node, "a2": {}}, {"web": {"at": ["a1"]}}, {"nodeTaints": settings}, protect=ONLY_REPLICAS_MOVE
    )
    assert plan == ({"web-0": "a2"} if moves else {})


def test_trading_one_discouraging_taint_for_another_is_no_move():
    nodes = {"a1": {"taints": ["x:PreferNoSchedule"]}, "a2": {"taints": ["y:PreferNoSchedule"]}}
    plan = planned(nodes, WEB, {"nodeTaints": {"preferNoSchedule": True}})
    assert plan == {"web-0": "NoBetterNode", "web-1": "NoBetterNode"}


SPOT = {"a1": {}, "a2": {"labels": {"spot": "y"}}}
PREFERRED = {"nodeAffinity": {"preferred": True}}
WORKER = {"worker": {"at": ["a1", "a2"], "prefers": {"spot": "y"}, "cpu": 1}}


def test_preferred_node_affinity_counts_only_on_request():
    assert planned(SPOT, WORKER, {"nodeAffinity": {}}) == {}
    assert planned(SPOT | {"a3": SPOT["a2"]}, WORKER, PREFERRED) == {"worker-0": "a3"}


def test_a_preference_that_no_node_meets_is_no_violation_but_one_for_a_full_node_is():
    assert planned({"a1": {}, "a2": {}}, WORKER, PREFERRED) == {}
    plan = planned(SPOT, WORKER | {"filler": {"at": ["a2"], "cpu": "2500m"}}, PREFERRED)
    assert plan == {"worker-0": "NoNodeFits"}
    assert plan.why["worker-0"].endswith("no better node can take its replacement (a2: 500m cpu free, of 1 needed).")


def test_required_node_affinity_can_be_left_out():
    web = {"web": {"at": ["a1", "a2"], "needs": {"spot": "y"}}}
    assert planned(SPOT, web, PREFERRED) == {"web-0": "a2"}
    assert planned(SPOT, web, {"nodeAffinity": {"required": False, "preferred": True}}) == {}


def test_including_a_cordon_is_not_enough_and_the_report_says_so():
    plan = planned(
        {"a1": {"cordoned": True}, "a2": {}}, WEB, {"nodeTaints": {"include": ["node.kubernetes.io/unschedulable"]}}
    )
    assert plan == {}
    assert plan.report.notes[0].endswith("counts only with systemTaints: true.")


@pytest.mark.parametrize(
    ("a2", "why"),
    [({}, "no such node exists"), (SPOT["a2"] | {"taints": ["spot:NoSchedule"]}, "a2 has the taint spot:NoSchedule")],
)
def test_the_report_says_why_no_preferred_node_can_be_used(a2, why):
    plan = planned({"a1": {}, "a2": a2}, {"worker": WORKER["worker"] | {"at": ["a1", "a1"]}}, PREFERRED)
    assert plan == {}
    assert plan.report.notes[0] == f"nodeAffinity cannot take 2 pods to a preferred node with spot=y: {why}."


def test_the_report_says_when_a_named_taint_is_on_no_node_or_is_tolerated():
    named = {"nodeTaints": {"include": ["retiring"]}}
    plan = planned({"a1": {}, "a2": {}}, WEB, named)
    assert plan.report.notes[0] == "No node has the NoSchedule taint retiring."
    tolerant = {"web": {"at": ["a1"], "spec": {"tolerations": [{"operator": "Exists"}]}}}
    plan = planned({"a1": {"taints": ["retiring:NoSchedule"]}, "a2": {}}, tolerant, named)
    assert plan.report.notes[0] == "These pods tolerate the taint, so nodeTaints leaves them: default/web-0."
