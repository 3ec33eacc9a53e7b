import pytest

from tests.support.objects import item, volume
from tests.support.offline_plans import PAIR, TAINTED, planned

MOUNT = {"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}}


def disk(reach, mode="ReadWriteOnce"):
    persistent, claim = volume("data", "default", reach, "a1")
    claim["spec"]["accessModes"] = [mode]
    return [persistent, claim | {"status": {"phase": "Bound"}}]


def test_the_message_names_claim_volume_and_zones():
    db = {"at": ["a1", "a1"], "volume": "zone", "spread": [{"over": "zone"}]}
    plan = planned({"a1": {}, "b1": {}}, {"db": db}, {"topologySpread": {}})
    assert plan.why["db-1"] == (
        "default/db-1 stays on a1: its claim data-db-1 is bound to default-data-db-1, which exists only in zone a. "
        "It would be better off in zone b; moving it means moving the data."
    )


@pytest.mark.parametrize(
    ("reach", "other", "fate"),
    [
        ("node", "a2", "PinnedByVolume"),
        ("zone", "a2", "a2"),
        ("zone", "b1", "PinnedByVolume"),
        ("zone-label", "a2", "a2"),
        ("zone-label", "b1", "PinnedByVolume"),
        ("anywhere", "b1", "b1"),
    ],
)
def test_a_volume_pins_only_if_it_rules_out_every_better_node(reach, other, fate):
    assert planned({"a1": TAINTED, other: {}}, {"db": {"at": ["a1"], "volume": reach}}) == {"db-0": fate}


def test_a_full_node_within_reach_is_not_blamed_on_the_volume():
    workloads = {"db": {"at": ["a1"], "volume": "zone", "cpu": 1}, "filler": {"at": ["a2"], "cpu": 4}}
    assert planned(PAIR | {"b1": {}}, workloads) == {"db-0": "NoNodeFits"}


def test_spread_is_mended_by_the_pods_that_are_not_pinned():
    by_tier = [{"over": "zone", "labelSelector": {"matchLabels": {"tier": "x"}}}]
    common = {"at": ["a1", "a1"], "labels": {"tier": "x"}, "spread": by_tier}
    plan = planned({"a1": {}, "b1": {}}, {"db": common | {"volume": "zone"}, "web": common}, {"topologySpread": {}})
    assert plan == {"web-0": "b1", "web-1": "b1"}


def test_a_claim_that_another_pod_mounts_pins_unless_many_nodes_may_mount_it():
    workloads = {"web": {"at": ["a1"], **MOUNT}, "backup": {"at": ["a1"], **MOUNT}}
    plan = planned(PAIR, workloads, objects=disk("anywhere"))
    assert plan == {"web-0": "PinnedByVolume", "backup-0": "PinnedByVolume"}
    assert "backup-0 also uses its ReadWriteOnce claim data" in plan.why["web-0"]
    assert planned(PAIR, workloads, objects=disk("anywhere", "ReadWriteMany")) == {"web-0": "a2", "backup-0": "a2"}


def test_a_single_pod_claim_only_makes_the_replacement_wait():
    assert planned(PAIR, {"web": {"at": ["a1"], **MOUNT}}, objects=disk("zone", "ReadWriteOncePod")) == {"web-0": "a2"}


@pytest.mark.parametrize("present", [0, 1])
def test_a_claim_that_cannot_be_followed_keeps_its_pod(present):
    objects = disk("zone")[present : present + 1]
    plan = planned(PAIR, {"web": {"at": ["a1"], **MOUNT}}, objects=objects, allowUnpredictable=True)
    assert plan == {"web-0": "Unpredictable"}


def test_an_ephemeral_volume_is_made_anew_wherever_the_pod_goes():
    scratch = item(
        "storage.k8s.io/v1", "StorageClass", "fast", provisioner="x", volumeBindingMode="WaitForFirstConsumer"
    )
    ephemeral = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": {"storageClassName": "fast"}}}}
    web = {"web": {"at": ["a1"], "spec": {"volumes": [ephemeral]}}}
    plan = planned({"a1": TAINTED, "b1": {}}, web, objects=[scratch], protect={"localStorage": "None"})
    assert plan == {"web-0": "b1"}


def test_an_inline_cloud_disk_has_a_zone_that_nothing_tells():
    inline = {"volumes": [{"name": "data", "awsElasticBlockStore": {"volumeID": "vol-1"}}]}
    assert planned(PAIR, {"web": {"at": ["a1"], "spec": inline}}) == {"web-0": "PinnedByVolume"}


def test_a_host_directory_with_no_node_affinity_holds_its_pod():
    persistent, claim = disk("anywhere")
    persistent["spec"] |= {"csi": None, "hostPath": {"path": "/data"}}
    web, objects = {"web": {"at": ["a1"], **MOUNT}}, [persistent, claim]
    assert planned(PAIR, web, objects=objects) == {"web-0": "PinnedByVolume"}
    renewing = {"strategies": {"podLifetime": {"maxAge": "1h"}}, "objects": objects, "protect": {"onlyReplica": False}}
    assert planned({"a1": {}, "a2": {}}, web, **renewing) == {"web-0": "PinnedByVolume"}
    assert planned({"a1": {}}, web, **renewing) == {"web-0": "a1"}


def test_the_volume_is_blamed_when_another_rule_bars_the_nodes_within_its_reach():
    db = {"at": ["a1"] * 3, "volume": "zone", "spread": [{"over": "zone"}, {"over": "host"}]}
    plan = planned({"a1": {}, "a2": {}, "b1": {}}, {"db": db}, {"topologySpread": {}})
    assert plan == dict.fromkeys(["db-0", "db-1", "db-2"], "PinnedByVolume")
