"""Where kube-scheduler does not do what its documentation suggests. The random clusters found each of these."""

import pytest

from tests.agreement.generator.nodes import EBS_ZONE, LEGACY_ZONE
from tests.agreement.generator.rules import REQUIRED
from tests.agreement.generator.storage import API, EBS
from tests.agreement.observing import observe
from tests.agreement.replay import replay
from tests.support.objects import HOST, ZONE, item, match, merged, node

ONE_GIB = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
URGENT = item("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=10, preemptionPolicy="Never")


@pytest.fixture(scope="module")
def answers(control_plane):
    """answers(objects) gives the comparison for each waiting pod by name, once it is known to show no difference."""
    control_plane.reset()

    def compared(*objects):
        comparisons = list(replay(observe(control_plane, "the case", objects)))
        assert [str(each) for each in comparisons if each.differences] == []
        return {each.attempt.pod.removeprefix("default/"): each for each in comparisons}

    return compared


def pod(name, claim=None, **spec):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else []
    spec = {"containers": [{"name": "main", "image": "example.invalid/app:1"}], "volumes": volumes} | spec
    return merged(item("v1", "Pod", name, "default", spec=spec), {"metadata": {"labels": {"app": name}}})


def nominated(to, **spec):
    waiting = pod("nominated", priorityClassName="urgent", nodeSelector={"no": "node"}, **spec)
    return waiting | {"status": {"nominatedNodeName": to}}


def volume(name, where=None, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": [match(where)]}}} if where else {}
    return item("v1", "PersistentVolume", name, spec=spec)


def bound_claim(name):
    claim = item("v1", "PersistentVolumeClaim", name, "default", spec=ONE_GIB | {"volumeName": name})
    return merged(claim, {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}})


def csi_node(name, limit):
    drivers = [{"name": EBS, "nodeID": name, "allocatable": {"count": limit}}]
    migrated = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
    return merged(item(API, "CSINode", name, spec={"drivers": drivers}), {"metadata": {"annotations": migrated}})


def test_the_resource_score_overlooks_a_new_pods_own_pod_level_requests(answers):
    got = answers(node("a1", {"cpu": 4}), node("a2", {"cpu": 8}), pod("web", resources={"requests": {"cpu": "3"}}))

    assert got["web"].attempt.scores["NodeResourcesFit"] == {"a1": 97, "a2": 98}


def test_a_volume_that_is_still_attached_takes_the_slot_that_its_own_pod_needs(answers, control_plane):
    attachment = {"attacher": EBS, "nodeName": "a1", "source": {"persistentVolumeName": "data"}}
    got = answers(
        node("a1", {}), node("a2", {}), csi_node("a1", 1), csi_node("a2", 1),
        volume("data", csi={"driver": EBS, "volumeHandle": "one"}), bound_claim("data"),
        item(API, "VolumeAttachment", "left-over", spec=attachment), pod("db", "data"),
    )  # fmt: skip

    counts_attachments = control_plane.call("GET", "/version")["minor"] != "31"
    assert got["db"].feasible == ({"a2"} if counts_attachments else {"a1", "a2"})


def test_an_in_tree_volume_goes_by_its_drivers_zone_label(answers):
    labelled = volume("labelled", awsElasticBlockStore={"volumeID": "vol-2"})
    got = answers(
        node("a1", {"labels": {EBS_ZONE: "a"}}), node("a2", {"labels": {LEGACY_ZONE: "a"}}),
        csi_node("a1", 9), csi_node("a2", 9),
        volume("old", {LEGACY_ZONE: "a"}, awsElasticBlockStore={"volumeID": "vol-1"}), bound_claim("old"),
        merged(labelled, {"metadata": {"labels": {ZONE: "a"}}}), bound_claim("labelled"),
        pod("by-affinity", "old"), pod("by-label", "labelled"),
    )  # fmt: skip

    assert {name: each.feasible for name, each in got.items()} == {"by-affinity": {"a1"}, "by-label": {"a1"}}


def test_a_free_volume_serves_only_the_first_claim(answers):
    by_hand = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    free = volume("free", {HOST: "a1"}, storageClassName="local", local={"path": "/data"})
    wanted = ONE_GIB | {"storageClassName": "local"}
    got = answers(
        node("a1", {}), item(API, "StorageClass", "local", **by_hand), free | {"status": {"phase": "Available"}},
        *(item("v1", "PersistentVolumeClaim", name, "default", spec=wanted) for name in ("one", "two")),
        pod("db-0", "one"), pod("db-1", "two"),
    )  # fmt: skip

    assert [each.feasible for each in got.values()] == [{"a1"}, set()]


def test_an_empty_spread_selector_counts_nominated_pods_and_no_others(answers):
    spread = {"topologyKey": HOST, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
    got = answers(
        URGENT, node("a1", {}), node("a2", {}), node("a3", {}), nominated("a1"), pod("placed", nodeName="a2"),
        pod("web", topologySpreadConstraints=[spread]),
    )  # fmt: skip

    assert got["web"].feasible == {"a2", "a3"}


def test_a_nominated_pods_anti_affinity_holds_only_against_a_pod_with_other_affinity_to_check(answers):
    def away_from(*apps):
        selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": list(apps)}]}
        return {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, "labelSelector": selector}]}}

    got = answers(
        URGENT, node("a1", {}), node("a2", {}), nominated("a1", affinity=away_from("plain", "picky")),
        pod("plain"), pod("picky", affinity=away_from("nobody")),
    )  # fmt: skip

    assert {name: each.feasible for name, each in got.items()} == {"plain": {"a1", "a2"}, "picky": {"a2"}}
