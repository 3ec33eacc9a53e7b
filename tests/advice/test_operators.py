"""What an operator manages gets advice that fits, in the advice and in the reasons why pods stay."""

import io

import pytest

from resettle.report.formats import render
from tests.advice.advice_for import one
from tests.support.objects import item, merged
from tests.support.offline_plans import PAIR, planned


def owned_by(api_version, kind, controller=True):
    owner = {"apiVersion": api_version, "kind": kind, "name": "db", "uid": "uid-db", "controller": controller}
    return {"metadata": {"ownerReferences": [owner]}}


def budget(name="db-primary", marks=None, **spec):
    spec = {"selector": {"matchLabels": {"app": "db"}}} | (spec or {"minAvailable": 1})
    return merged(item("policy/v1", "PodDisruptionBudget", name, spec=spec), marks or {})


CNPG = owned_by("postgresql.cnpg.io/v1", "Cluster")
DB = {"at": ["a1"], "kind": "StatefulSet"}
CASES = {
    "CloudNativePG": ({"at": ["a1"], "kind": "Cluster", "pod": CNPG}, CNPG, "Cluster db", "kubectl cnpg promote"),
    "Strimzi, which is not the controller": (
        DB,
        owned_by("kafka.strimzi.io/v1", "Kafka", controller=False),
        "Kafka db",
        "strimzi.io/manual-rolling-update",
    ),
    "Zalando, by a label": (DB, {"metadata": {"labels": {"application": "spilo"}}}, "an operator", "Patroni"),
    "Longhorn, by the pod": (
        {"at": ["a1"], "kind": "InstanceManager", "pod": owned_by("longhorn.io/v1beta2", "InstanceManager")},
        None,
        "InstanceManager db",
        "Longhorn then lets the pod go",
    ),
    "a controller that makes budgets": (
        DB,
        owned_by("apps/v1", "StatefulSet"),
        "the controller that made it for StatefulSet db",
        "Have the operator move the pod",
    ),
    "any other": (DB, owned_by("example.com/v1", "Database"), "Database db", "in the operator's own object"),
    "the owner of a Deployment": (
        {"at": ["a1"], "owner": owned_by("example.com/v1", "Database"), "kind": "ReplicaSet"},
        None,
        "Database db",
        "If you made the budget yourself",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_operators_budget_is_not_to_be_removed_or_patched(case):
    workload, marks, operator, how = CASES[case]
    plan = planned(PAIR, {"db": workload}, objects=[budget(marks=marks)], protect={"allowOwnerKinds": ["*"]})
    assert plan == {"db-0": "DisruptionBudget"}
    assert f"never allows an eviction. That {'is' if marks else 'may be'} up to {operator}." in plan.why["db-0"]
    assert how in plan.why["db-0"]
    (remedy,) = plan.report.remedies
    assert how in remedy.cause and remedy.message.startswith("Leave the budget as it is")
    assert remedy.snippet is None
    (advice,) = [each for each in plan.report.advice if each.code == "BudgetNeverAllows"]
    assert advice.operator == operator
    assert how in advice.fix
    assert "remove" not in advice.fix.lower()
    assert ("stalls" in advice.message) == (marks is None)


def test_the_budget_of_an_argo_rollout_is_the_users_own():
    rollout = {"at": ["a1"], "kind": "ReplicaSet", "owner": owned_by("argoproj.io/v1alpha1", "Rollout")}
    plan = planned(PAIR, {"db": rollout}, objects=[budget()])
    assert plan.why["db-0"].endswith("Loosen it, or add a replica.")


def test_a_budget_that_is_only_spent_is_waited_for_whoever_owns_it():
    db = {"at": ["a1", "a2", "a2"], "kind": "StatefulSet", "unready": [2]}
    plan = planned(PAIR, {"db": db}, objects=[budget(marks=CNPG, minAvailable=2)])
    assert plan.why["db-0"].endswith("It can move once more are Ready.")


def test_an_operators_budget_is_not_listed_under_the_fix_for_a_users():
    workloads = {"db": DB, "web": {"at": ["a2"], "budgets": [{"minAvailable": 1}]}}
    report = planned(PAIR, workloads, objects=[budget(marks=CNPG)]).report
    budgets = [each.object for each in report.advice if each.code == "BudgetNeverAllows"]
    assert budgets == ["default/PodDisruptionBudget/web-0", "default/PodDisruptionBudget/db-primary"]
    stream = io.StringIO()
    render(report, "markdown", stream)
    assert stream.getvalue().count("**BudgetNeverAllows**") == 2


@pytest.mark.parametrize(
    ("second", "fix", "why"),
    [
        (
            None,
            "Leave db-primary as it is, since an operator owns it.",
            "An operator owns db-primary, so that one has to stay.",
        ),
        ({"metadata": {"labels": {"application": "spilo"}}}, "Operators own db-primary and more.", "That is up to"),
        (CNPG, "Operators own db-primary and more.", "That is up to Cluster db."),
    ],
)
def test_of_overlapping_budgets_the_operators_stays(second, fix, why):
    objects = [budget(marks=CNPG), budget("more", second)]
    assert one("OverlappingBudgets", {"db": DB}, objects=objects).fix.startswith(fix)
    assert why in planned(PAIR, {"db": DB}, objects=objects).why["db-0"]


def test_a_change_to_an_operators_pods_belongs_in_its_own_object():
    db = {"at": ["a1", "a1"], "kind": "StatefulSet", "owner": owned_by("monitoring.coreos.com/v1", "Prometheus")}
    finding = one("NoSpread", {"db": db})
    assert finding.message.endswith("Its pods are up to Prometheus db.")
    assert finding.fix.endswith("Make the change in the operator's own object, or it will be undone.")
    assert one("NoSpread", {"db": db | {"owner": owned_by("argoproj.io/v1beta1", "ArgoCD")}}).operator == "ArgoCD db"
    assert one("NoSpread", {"db": db | {"owner": {}}}).operator is None


def test_each_operators_fix_is_shown():
    kafka = merged(
        budget("kafka", owned_by("kafka.strimzi.io/v1", "Kafka")),
        {"spec": {"selector": {"matchLabels": {"app": "kafka"}}}},
    )
    stream = io.StringIO()
    render(planned(PAIR, {"db": DB, "kafka": DB}, objects=[budget(marks=CNPG), kafka]).report, "markdown", stream)
    assert stream.getvalue().count("**BudgetNeverAllows**") == 2


def test_a_pod_of_a_known_operator_is_told_that_operators_way():
    broker = {"at": ["a1"], "kind": "StrimziPodSet", "pod": owned_by("core.strimzi.io/v1", "StrimziPodSet")}
    assert "strimzi.io/manual-rolling-update" in planned(PAIR, {"db": broker}).why["db-0"]


def test_a_workload_that_its_moves_have_taken_out_of_the_scope():
    db = {"at": ["a1"], "kind": "StatefulSet", "owner": owned_by("example.com/v1", "Database")}
    finding = one("NoReadinessProbe", {"db": db}, moved=["db-0"], in_scope=lambda pod: False)
    assert finding.operator == "Database db"
