from typing import get_args

import pytest

from resettle.advice.table import CHECKS
from resettle.model.codes import AdviceCode
from tests.advice.advice_for import advice
from tests.support.objects import item, merged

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
        ("UnevenZones", "shop/Deployment/web"),
        ("NoSpread", "shop/Deployment/web"),
        ("MissingRequests", "default/Deployment/wide"),
        ("MissingRequests", "default/Deployment/small"),
    ]


def test_a_policy_turns_codes_off():
    off = {"disabled": ["MissingRequests", "SingleZoneData", "UnevenZones"]}
    assert ranked(TROUBLED, advice=off) == [("NoSpread", "shop/Deployment/web")]


def test_workloads_out_of_scope_get_no_advice():
    found = ranked(TROUBLED, in_scope=lambda pod: pod.namespace == "shop")
    assert found == [("UnevenZones", "shop/Deployment/web"), ("NoSpread", "shop/Deployment/web")]


def test_replicas_out_of_scope_still_count_as_evidence():
    assert ranked({"web": {"at": ["a1", "a2", "b1", "c1"]}}, in_scope=lambda pod: pod.node[0] == "a") == []


def test_a_note_says_that_usage_was_not_checked_unless_that_code_is_off():
    assert advice({})[1] == ["RequestsFarFromUsage was not checked: there are no pod metrics from metrics.k8s.io."]
    assert advice({}, advice={"disabled": ["RequestsFarFromUsage"]})[1] == []


SILENCE = "resettle.dev/silence-advice"


@pytest.mark.parametrize(
    ("web", "silenced", "codes"),
    [
        ({}, [{"object": "shop/Deployment/web"}], []),
        ({}, [{"object": "shop/Deployment/web", "codes": ["NoSpread"]}], ["UnevenZones"]),
        ({}, [{"object": "shop/Deployment/other"}], ["UnevenZones", "NoSpread"]),
        ({"owner": {"metadata": {"annotations": {SILENCE: "CrashLooping, UnevenZones"}}}}, [], ["NoSpread"]),
        ({"annotations": {SILENCE: "*"}, "kind": "Widget"}, [], []),
    ],
)
def test_advice_is_silenced_for_one_object(web, silenced, codes):
    workloads = {"web": TROUBLED["web"] | web, "api": TROUBLED["web"]}
    found = ranked(workloads, advice={"silenced": silenced})
    assert [code for code, name in found if name.endswith("/web")] == codes
    assert [code for code, name in found if name.endswith("/api")] == ["UnevenZones", "NoSpread"]


def test_a_namespace_silences_the_advice_on_all_that_is_in_it():
    namespace = merged(item("v1", "Namespace", "shop"), {"metadata": {"annotations": {SILENCE: "NoSpread"}}})
    assert ranked({"web": TROUBLED["web"]}, objects=[namespace]) == [("UnevenZones", "shop/Deployment/web")]


def test_an_object_with_no_namespace_is_silenced_too():
    disks = item("storage.k8s.io/v1", "StorageClass", "disks", provisioner="ebs.csi.aws.com")
    assert ranked({}, objects=[disks]) == [("ImmediateBinding", "StorageClass/disks")]
    assert ranked({}, objects=[merged(disks, {"metadata": {"annotations": {SILENCE: "ImmediateBinding"}}})]) == []
