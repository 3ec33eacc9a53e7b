"""What advice says of the scheduler and of budgets, held against the real ones."""

import yaml

from resettle.advice.table import advise
from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.cluster.eviction import evict
from resettle.model.kinds import KINDS
from resettle.scheduler.scheduler import Scheduler
from tests.advice.advice_for import mounts
from tests.support.objects import volume
from tests.support.offline_plans import hard_rules
from tests.support.processes import until

CASE = {
    "nodes": {"a1": {}, "b1": {"taints": ["retiring:NoSchedule"]}, "c1": {}},
    "workloads": {
        "app": {"at": ["-"], "spec": mounts("data")},
        "web": {"at": ["a1", "c1", "-"], "spread": [{"over": "zone"}]},
        "cart": {"at": ["a1", "a1"]},
        "strict": {"at": ["a1", "c1"], "budgets": [{"minAvailable": "60%"}]},
        "bare": {"at": ["a1", "c1"], "kind": "Pod", "budgets": [{"maxUnavailable": 1}]},
        "twice": {"at": ["a1", "c1"], "budgets": [{"maxUnavailable": 1}, {"minAvailable": 1}]},
    },
    "objects": volume("data", "default", "zone", "b1"),
}


def test_the_causes_are_real_and_the_snippet_can_be_pasted(stage, plane):
    staged = stage(CASE)
    staged.settle()
    api = Api.connect(staged.kubeconfig)
    snapshot = read_snapshot(api, KINDS)

    findings, notes = advise(snapshot, hard_rules().spec, Scheduler(snapshot), [], lambda pod: True)

    assert [(finding.code, finding.object) for finding in findings] == [
        ("VolumeConflict", "default/Deployment/app"),
        ("SpreadLeavesPending", "default/Deployment/web"),
        ("BudgetNeverAllows", "default/PodDisruptionBudget/bare-0"),
        ("BudgetNeverAllows", "default/PodDisruptionBudget/strict-0"),
        ("OverlappingBudgets", "default/Deployment/twice"),
        ("UnevenZones", "default/Deployment/cart"),
        ("NoSpread", "default/Deployment/cart"),
    ]
    assert notes[0].startswith("RequestsFarFromUsage was not checked")
    for name in ("bare-0", "strict-0", "twice-0"):
        evict(api, snapshot.pods[f"default/{name}"], None)
    assert [code for _, code in staged.eviction_requests()] == [429, 429, 500]

    pasted = {"spec": {"template": {"spec": yaml.safe_load(findings[-1].snippet)}}}
    plane.call("PATCH", "/apis/apps/v1/namespaces/default/deployments/cart", pasted)
    until(lambda: staged.placement()["cart"] == ["a1", "c1"], "the new replicas to spread")
