import pytest

from tests.support.objects import item
from tests.support.offline_plans import PAIR, planned

WEB = {"at": ["a1", "a1", "a2"]}
BOTH_STAY = {"web-0": "DisruptionBudget", "web-1": "DisruptionBudget"}


def budget(spec, **more):
    return item("policy/v1", "PodDisruptionBudget", "shared", spec=spec, **more)


@pytest.mark.parametrize("rule", [{"maxUnavailable": 1}, {"minAvailable": 2}, {"maxUnavailable": "1%"}])
def test_a_budget_that_recovers_lets_every_pod_move(rule):
    assert planned(PAIR, {"web": WEB | {"budgets": [rule]}}) == {"web-0": "a2", "web-1": "a2"}


@pytest.mark.parametrize("rule", [{"maxUnavailable": 0}, {"minAvailable": 3}, {"minAvailable": "90%"}])
def test_a_budget_that_never_allows_is_named(rule):
    plan = planned(PAIR, {"web": WEB | {"budgets": [rule]}})
    assert plan == BOTH_STAY
    assert "the PodDisruptionBudget web-0" in plan.why["web-1"]
    assert "never allows" in plan.why["web-1"]


def test_two_budgets_on_a_pod_block_it():
    plan = planned(PAIR, {"web": WEB | {"budgets": [{"maxUnavailable": 2}, {"minAvailable": 1}]}})
    assert plan == BOTH_STAY
    assert "web-0 and web-1 all cover it" in plan.why["web-0"]


def test_an_empty_selector_covers_the_namespace_and_none_covers_nothing():
    workloads = {"web": WEB, "far": {"at": ["a1", "a2"], "namespace": "other"}}
    assert planned(PAIR, workloads, objects=[budget({"selector": {}, "maxUnavailable": 0})]) == BOTH_STAY | {
        "far-0": "a2"
    }
    assert not planned(PAIR, workloads, objects=[budget({"maxUnavailable": 0})]).stays


def test_another_workloads_unready_pod_uses_up_a_shared_budget():
    workloads = {"web": WEB, "api": {"at": ["a2", "a2"], "unready": [0]}}
    plan = planned(PAIR, workloads, objects=[budget({"selector": {}, "maxUnavailable": 1})])
    assert plan == BOTH_STAY
    assert "needs 4 healthy pods and has 4" in plan.why["web-0"]


def test_a_stale_status_blocks():
    stale = budget({"selector": {}, "maxUnavailable": 1}, status={"observedGeneration": 0})
    assert planned(PAIR, {"web": WEB}, objects=[stale]) == BOTH_STAY


def test_a_status_that_is_too_hopeful_is_not_trusted():
    hopeful = budget({"selector": {}, "maxUnavailable": 1}, status={"currentHealthy": 3, "disruptionsAllowed": 1})
    assert planned(PAIR, {"web": WEB | {"unready": [2]}}, objects=[hopeful]) == BOTH_STAY


def test_a_budget_lets_a_workload_be_more_than_one_pod_short():
    web = {"at": ["a1", "a2", "a2", "a2"], "unready": [3]}
    assert planned(PAIR, {"web": web | {"budgets": [{"maxUnavailable": 2}]}}) == {"web-0": "a2"}


def test_an_unready_pod_goes_while_the_budget_is_met_or_if_it_always_may():
    met = {"at": ["a1", "a2", "a2"], "unready": [0], "budgets": [{"minAvailable": 2}]}
    assert planned(PAIR, {"web": met}) == {"web-0": "a2"}
    assert planned(PAIR, {"web": met | {"unready": [0, 1]}}) == {"web-0": "DisruptionBudget"}
    always = [{"minAvailable": 2, "unhealthyPodEvictionPolicy": "AlwaysAllow"}]
    assert planned(PAIR, {"web": met | {"unready": [0, 1], "budgets": always}}) == {"web-0": "a2"}


def test_a_budget_that_cannot_be_read_may_cover_any_pod_of_its_namespace():
    odd = budget({"selector": {"matchLabels": {"app": "other"}}, "maxUnavailable": 1, "unhealthyPodEvictionPolicy": 7})
    plan = planned(PAIR, {"web": WEB}, objects=[odd])
    assert plan == BOTH_STAY
    assert any("default/shared could be read only in part" in note for note in plan.report.notes)


def test_a_pod_on_a_lost_node_is_not_healthy_whatever_its_status_still_says():
    web = {"at": ["a1", "a2", "a3"], "budgets": [{"maxUnavailable": 1}]}
    assert planned(PAIR | {"a3": {"ready": False}}, {"web": web}) == {"web-0": "DisruptionBudget"}
