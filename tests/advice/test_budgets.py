import pytest

from tests.advice.advice_for import found, one
from tests.support.objects import item

AT = ["a1", "b1", "c1"]


def budget(name, selector, namespace="default", **spec):
    return item("policy/v1", "PodDisruptionBudget", name, namespace, spec={"selector": selector} | spec)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"maxUnavailable": 0}, "maxUnavailable: 0"),
        ({"minAvailable": 3}, "minAvailable: 3"),
        ({"minAvailable": "80%"}, "minAvailable: 80%"),
    ],
)
def test_budget_never_allows(rule, words):
    finding = one("BudgetNeverAllows", {"web": {"at": AT, "budgets": [rule]}})
    assert finding.object == "default/PodDisruptionBudget/web-0"
    assert finding.message.startswith(f"With {words} and 3 pods of Deployment/web, it allows no eviction")


def test_a_budget_that_needs_a_replica_count_over_pods_that_have_none():
    finding = one("BudgetNeverAllows", {"batch": {"at": AT, "kind": "Job", "budgets": [{"maxUnavailable": 1}]}})
    assert "whole number in minAvailable" in finding.fix


@pytest.mark.parametrize(
    "web",
    [
        {"at": AT, "budgets": [{"minAvailable": 2}]},
        {"at": AT, "budgets": [{"maxUnavailable": 1}], "unready": [0]},
        {"at": [], "budgets": [{"maxUnavailable": 0}]},
        {"at": AT, "kind": "Job", "budgets": [{"minAvailable": 2}]},
    ],
    ids=["one to spare", "spent for now", "no pods", "a whole number over a Job"],
)
def test_budget_allows(web):
    assert found("BudgetNeverAllows", {"web": web}) == []


def test_overlapping_budgets():
    workloads = {"web": {"at": AT, "budgets": [{"maxUnavailable": 1}]}, "api": {"at": AT}}
    finding = one("OverlappingBudgets", workloads, objects=[budget("everything", {}, maxUnavailable=1)])
    assert finding.object == "default/Deployment/web"
    assert finding.message.startswith("The budgets everything and web-0 overlap on 3 pods.")


@pytest.mark.parametrize(
    "other",
    [budget("other", {"matchLabels": {"app": "api"}}), budget("other", {}, "elsewhere"), budget("other", None)],
    ids=["other pods", "another namespace", "no selector"],
)
def test_budgets_do_not_overlap(other):
    workloads = {"web": {"at": AT, "budgets": [{"maxUnavailable": 1}]}, "api": {"at": AT}}
    assert found("OverlappingBudgets", workloads, objects=[other]) == []
