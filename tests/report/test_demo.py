"""The sample cluster, through the real planner."""

import subprocess
import sys

from resettle.cli.demo import demo_snapshot
from resettle.policy.presets import preset
from resettle.report.build import plan_report
from tests.support.offline_plans import hard_rules


def test_it_shows_moves_a_pinned_pod_a_budget_and_advice():
    report = plan_report(demo_snapshot(), hard_rules())
    assert sorted((move.workload, move.strategy) for move in report.moves) == [
        ("Deployment/cache", "podAntiAffinity"),
        ("Deployment/checkout", "nodeTaints"),
        ("Deployment/search", "nodeAffinity"),
        ("Deployment/web", "topologySpread"),
        ("Deployment/web", "topologySpread"),
    ]
    assert {(pod.workload, pod.reason) for pod in report.blocked} == {
        ("StatefulSet/postgres", "PinnedByVolume"),
        ("Deployment/ledger", "DisruptionBudget"),
    }
    assert [(entry.code, entry.object) for entry in report.advice] == [
        ("BudgetNeverAllows", "payments/PodDisruptionBudget/ledger"),
        ("UnevenZones", "shop/Deployment/cart"),
        ("NoSpread", "shop/Deployment/cart"),
        ("ImmediateBinding", "StorageClass/standard"),
    ]
    assert report.notes == []


def test_the_first_report_spreads_a_workload_that_has_no_constraint():
    report = plan_report(demo_snapshot(), preset("first-report"))
    assert [(move.workload, move.to[-2]) for move in report.moves if move.strategy == "replicaSpread"] == [
        ("Deployment/cart", "b"),
        # The original of an earlier surge still counted in zone b, so the scheduler put its replacement in zone c.
        ("Deployment/checkout", "b"),
    ]


def test_it_loads_without_the_slow_libraries():
    program = "import sys, resettle.cli.demo as demo; demo.demo_snapshot(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"resettle", "kubernetes", "kopf", "numpy"} & set(loaded) == {"resettle"}
