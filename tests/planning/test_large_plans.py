"""What a plan leaves undone once it is large, and that this changes no move. These count calls, and time nothing."""

import pytest

from resettle.model.targets import Target
from resettle.planning import planner, search
from resettle.planning.placement.placer import Placer
from resettle.report.explain import explain
from tests.support.offline_plans import TAINTED, affinity, planned, policy_of, term
from tests.support.snapshots import snapshot_of

ROOMY = {"cpu": 400, "memory": "1000Gi", "resources": {"pods": "2000"}}
NOT_LOOKED = "resettle has not looked for a better node for it."


@pytest.fixture
def predicted(monkeypatch):
    """The names of the pods whose replacements are scheduled on the model."""
    names = []
    real = Placer.predict

    def recording(placer, handover, *others):
        names.append(handover.original.name)
        return real(placer, handover, *others)

    monkeypatch.setattr(Placer, "predict", recording)
    return names


def test_a_run_of_fifty_moves_schedules_no_thousand_replacements(predicted):
    plan = planned({"a1": TAINTED | ROOMY, "a2": ROOMY}, {"web": {"at": ["a1"] * 1000}}, limits={"perRun": 50})
    assert (len(plan.moves), len(plan.stays), set(plan.stays.values())) == (50, 950, {"LimitReached"})
    assert len(set(predicted)) == 50 + 200
    assert sum(why.endswith(NOT_LOOKED) for why in plan.why.values()) == 750
    assert [(remedy.pods, remedy.freed) for remedy in plan.report.remedies] == [(950, 200)]


HELD_BACK = {
    "nodes": {"a1": TAINTED | {"cpu": 32}, "a2": {}},
    "workloads": {
        "first": {"at": ["a1", "a1", "a1"]},
        "huge": {"at": ["a1"], "cpu": 8, "spec": {"priority": 1}},
        "kept": {"at": ["a1"], "annotations": {"resettle.dev/evict": "false"}, "spec": {"priority": 1}},
        "pinned": {"at": ["a1"], "volume": "node", "spec": {"priority": 1}},
    },
    "policy": {"strategies": {"nodeTaints": {}}, "limits": {"perRun": 1}},
}


def test_a_first_look_finds_all_but_the_landing_and_promises_no_later_move(monkeypatch):
    monkeypatch.setattr(search, "_MOST_HELD_BACK", 1)
    plan = planned(HELD_BACK["nodes"], HELD_BACK["workloads"], limits={"perRun": 1})
    stays = dict.fromkeys(["first-1", "first-2", "huge-0"], "LimitReached")
    assert plan == {"first-0": "a2", "kept-0": "Protected", "pinned-0": "PinnedByVolume"} | stays
    assert plan.why["first-1"] == "default/first-1 stays on a1: limits.perRun (1) is reached. A later run can move it."
    assert plan.why["huge-0"] == f"default/huge-0 stays on a1: limits.perRun (1) is reached. {NOT_LOOKED}"


def test_explain_takes_more_than_a_first_look(monkeypatch):
    monkeypatch.setattr(search, "_MOST_HELD_BACK", 1)
    explanation = explain(snapshot_of(HELD_BACK), policy_of(HELD_BACK), Target.parse("default/huge-0"))
    assert explanation.blocked.reason == "NoNodeFits"


@pytest.mark.parametrize("limits", [{"perWorkload": 1}, {"perNode": 2}, {"perNamespace": 3}, {"perRun": 4}])
def test_a_first_look_changes_no_move(monkeypatch, limits):
    nodes = {"a1": TAINTED, "a2": TAINTED, "b1": {}, "b2": {}}
    workloads = {name: {"at": ["a1", "a1", "a2"]} for name in ("api", "db", "web")}
    in_full = planned(nodes, workloads, limits=limits)
    monkeypatch.setattr(search, "_MOST_HELD_BACK", 0)
    plan = planned(nodes, workloads, limits=limits)
    assert plan == in_full.moves | in_full.stays
    assert all(why.endswith(NOT_LOOKED) for why in plan.why.values()) and plan.why


@pytest.mark.parametrize(("memory", "solo"), [("2Gi", "b1"), ("16Gi", "Protected")])
def test_an_only_replica_waits_for_a_spare_one_only_if_that_could_land(monkeypatch, memory, solo):
    monkeypatch.setattr(search, "_MOST_HELD_BACK", 0)
    nodes = {"a1": {"cpu": 10}, "b1": {"cpu": 10, "memory": memory}, "c1": {"cpu": 10}}
    frozen = {"resettle.dev/not-before": "2099-01-01T00:00:00Z"}
    workloads = {
        "big": {"at": ["a1", "c1"], "cpu": "5500m", "memory": "8Gi", "annotations": frozen},
        "solo": {"at": ["a1"], "cpu": 1},
    }
    strategies = {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 60}}}
    plan = planned(nodes, workloads, strategies, protect={"onlyReplica": False})
    assert (plan.moves | plan.stays)["solo-0"] == solo


def test_a_pod_that_another_needs_nearby_gets_more_than_a_first_look(monkeypatch):
    monkeypatch.setattr(search, "_MOST_HELD_BACK", 0)
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    workloads = {
        "cache": {"at": ["a1"]},
        "web": {"at": ["a1"], "spec": affinity("podAffinity", term("cache")) | tolerant},
    }
    assert planned({"a1": TAINTED, "a2": {}}, workloads, limits={"perRun": 0}) == {"cache-0": "NoBetterNode"}


@pytest.mark.parametrize(("others", "early", "lands_on"), [(10, 2, "b1"), (600, 2, "a2"), (600, 30, "b1")])
def test_a_large_plan_is_made_again_only_if_many_pods_would_move_twice(others, early, lands_on):
    """web goes first, for its taint, while its preferred node is still full."""
    nodes = {
        "a1": TAINTED | ROOMY,
        "a2": ROOMY | {"labels": {"disk": "hdd"}},
        "b1": {"cpu": early, "memory": "1000Gi", "labels": {"disk": "ssd"}},
    }
    workloads = {
        "other": {"at": ["a1"] * others, "needs": {"disk": "hdd"}},
        "squatter": {"at": ["b1"] * early, "cpu": 1, "prefers": {"disk": "hdd"}, "kind": "StatefulSet"},
        "web": {"at": ["a1"] * early, "cpu": 1, "prefers": {"disk": "ssd"}, "kind": "StatefulSet"},
    }
    strategies = {"nodeTaints": {}, "nodeAffinity": {"preferred": True}}
    plan = planned(nodes, workloads, strategies, protect={"allowOwnerKinds": ["*"]})
    assert (len(plan.moves), plan.moves["web-0"], plan.stays) == (others + 2 * early, lands_on, {})
    assert (others + 2 * early > planner._MANY_MOVES) == (others == 600)


def test_a_pod_that_no_node_can_take_is_judged_after_the_moves_and_not_before_too(predicted):
    nodes = {name: {"cpu": 10} for name in ("a1", "a2", "a3", "b1")}
    workloads = {"large": {"at": ["a1", "a2"], "cpu": 9}, "small": {"at": ["a3"] * 4, "cpu": 2}}
    plan = planned(nodes, workloads, {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 60}}})
    assert plan == {"small-0": "b1", "large-0": "NoBetterNode", "large-1": "NoBetterNode"}
    assert predicted == ["small-0", "large-0", "large-1"]
