"""The table of checks, and the refusals that they give."""

import re
from pathlib import Path

import pytest

from resettle.planning import judge
from resettle.planning.checks.table import CHECKS, PROTECTIONS, Check
from resettle.planning.refusal import ObjectRef, Remedy, refuse
from resettle.report.refusals import sentence
from tests.support.objects import item
from tests.support.offline_plans import PAIR, plan_of, planned
from tests.support.pod_moves import backing_off

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "reference/planning.md").read_text()


def test_the_docs_have_one_row_for_each_check_in_order():
    section = PAGE.partition("\n## When a move is kept\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| \[`(\w+)`\]\(\.\./\.\./controller/(.*?)\.py\) \|.*\|(.*)\|$", section, re.MULTILINE)
    documented = [(name, path.replace("/", "."), exempt.strip().lower()) for name, path, exempt in rows]
    assert documented == [
        (check.function.__name__, check.function.__module__, ", ".join(each.value for each in check.not_for))
        for check in (*PROTECTIONS, *CHECKS)
    ]


def test_a_new_check_takes_one_function_and_one_row(monkeypatch):
    def pod_is_not_the_first(candidate, simulation):
        if candidate.pod.name.endswith("-0"):
            return refuse("Protected", Remedy.NONE, "it is the first pod of {workload}.", workload=candidate.workload)
        return None

    monkeypatch.setattr(judge, "CHECKS", (Check(pod_is_not_the_first), *CHECKS))
    result = planned(PAIR, {"web": {"at": ["a1", "a1"]}})
    assert result == {"web-0": "Protected", "web-1": "a2"}
    assert result.why["web-0"] == "default/web-0 stays on a1: it is the first pod of Deployment/web."


def refusal_of(workloads, objects=()):
    [blocked] = plan_of({"nodes": PAIR, "workloads": workloads, "objects": list(objects)}).blocked
    return blocked.refusal


def in_default(kind, name):
    return ObjectRef(kind, name, "default")


FULL_QUOTA = item("v1", "ResourceQuota", "pods", "default", status={"hard": {"pods": "1"}, "used": {"pods": "2"}})


@pytest.mark.parametrize(
    ("given", "objects", "remedy", "in_the_way"),
    [
        ({"budgets": [{"maxUnavailable": 0}]}, [], Remedy.LOOSEN_BUDGET, [in_default("PodDisruptionBudget", "web-0")]),
        ({"unready": [1]}, [], Remedy.REPAIR_WORKLOAD, [in_default("Deployment", "web"), in_default("Pod", "web-1")]),
        ({"kind": "Job"}, [], Remedy.ALLOW_OWNER_KIND, [in_default("Job", "web")]),
        ({}, [FULL_QUOTA], Remedy.RAISE_QUOTA, [in_default("ResourceQuota", "pods")]),
        (
            {"volume": "node"},
            [],
            Remedy.MOVE_DATA,
            [in_default("PersistentVolumeClaim", "data-web-0"), ObjectRef("PersistentVolume", "default-data-web-0")],
        ),
    ],
)
def test_a_refusal_names_its_remedy_and_the_objects_in_the_way(given, objects, remedy, in_the_way):
    refusal = refusal_of({"web": {"at": ["a1", "a2"]} | given}, objects)
    assert (refusal.remedy, refusal.objects) == (remedy, in_the_way)


def test_a_pod_of_another_namespace_is_a_fact_and_no_part_of_the_template():
    queued = {"at": ["-"], "cpu": 3, "namespace": "other"}
    refusal = refusal_of({"web": {"at": ["a1"], "cpu": 3}, "queued": queued})
    assert refusal.objects == [ObjectRef("Pod", "queued-0", "other")]
    assert "queued" not in refusal.template
    assert sentence(refusal) == "other/queued-0 is Pending, and could take its replacement's place."


def test_braces_in_the_cluster_s_text_stay_text():
    result = planned(PAIR, {"web": {"at": ["a1"]}}, history=backing_off("{workload} {0} {"))
    assert result.why["web-0"].startswith("default/web-0 stays on a1: {workload} {0} { It is left alone until ")


def test_the_example_in_the_docs():
    workloads = {
        "web": {"at": ["a1", "b1"], "budgets": [{"maxUnavailable": 1}]},
        "db": {"at": ["a1"], "volume": "node"},
        "batch": {"at": ["a2"], "cpu": 4},
    }
    result = planned(PAIR | {"b1": {}}, workloads)
    assert result == {"web-0": "b1", "db-0": "PinnedByVolume"}
    assert result.why["db-0"] in " ".join((DOCS / "how-it-decides.md").read_text().split())
