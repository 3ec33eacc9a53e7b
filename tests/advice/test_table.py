from typing import get_args

from resettle.advice.table import CHECKS
from resettle.model.codes import AdviceCode
from tests.advice.advice_for import advice
from tests.support.objects import item

SPREAD = {"at": ["a1", "b1", "c1"], "spread": [{"over": "zone"}], "budgets": [{"maxUnavailable": 1}]}
BARE = {"container": {"resources": {}}}
TROUBLED = {
    "small": {"at": ["a1", "b1"]} | BARE,
    "wide": {"at": ["a1", "b1", "c1"]} | BARE,
    "web": {"at": ["a1", "a2"], "namespace": "shop"},
    "db": {"at": ["a1", "a2"], "volume": "zone"},
}


def ranked(*args, **given):
    return [(finding.code, finding.object) for finding in advice(*args, **given)[0]]


def test_every_code_has_a_check():
    assert tuple(CHECKS) == get_args(AdviceCode)


def test_a_healthy_cluster_gets_no_advice_and_no_note():
    workloads = {
        "web": SPREAD | {"container": {"readinessProbe": {"tcpSocket": {"port": 80}}}},
        "db": SPREAD | {"volume": "zone"},
        "queue": {"at": ["a1", "b1", "c1"], "apart": "host", "volume": "node"},
        "dashboard": {"at": ["b1"], "volume": "zone"},
        "agent": {"at": ["a1", "a2", "b1", "c1"], "kind": "DaemonSet"},
    }
    disks = {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"}
    usage = [{"usage": {"cpu": "80m", "memory": "50Mi"}}]
    objects = [
        item("storage.k8s.io/v1", "StorageClass", "disks", **disks),
        item("metrics.k8s.io/v1beta1", "PodMetrics", "web-0", "default", containers=usage),
    ]
    assert advice(workloads, objects=objects, moved=["web-0"]) == ([], [])


def test_an_empty_cluster_gets_no_advice():
    assert ranked({}, {}) == []


def test_one_finding_for_each_workload_ranked_by_code_and_then_by_pods():
    assert ranked(TROUBLED) == [
        ("SingleZoneData", "default/StatefulSet/db"),
        ("NoSpread", "shop/Deployment/web"),
        ("MissingRequests", "default/Deployment/wide"),
        ("MissingRequests", "default/Deployment/small"),
    ]


def test_a_policy_turns_codes_off():
    off = {"disabled": ["MissingRequests", "SingleZoneData"]}
    assert ranked(TROUBLED, advice=off) == [("NoSpread", "shop/Deployment/web")]


def test_workloads_out_of_scope_get_no_advice():
    assert ranked(TROUBLED, in_scope=lambda pod: pod.namespace == "shop") == [("NoSpread", "shop/Deployment/web")]


def test_replicas_out_of_scope_still_count_as_evidence():
    assert ranked({"web": {"at": ["a1", "a2", "b1"]}}, in_scope=lambda pod: pod.node != "b1") == []


def test_a_note_says_that_usage_was_not_checked_unless_that_code_is_off():
    assert advice({})[1] == ["RequestsFarFromUsage was not checked: there are no pod metrics from metrics.k8s.io."]
    assert advice({}, advice={"disabled": ["RequestsFarFromUsage"]})[1] == []
