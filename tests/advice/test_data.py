import pytest

from tests.advice.advice_for import THREE_ZONES, bound, found, mounts, one
from tests.support.objects import ZONE, item, match


@pytest.mark.parametrize("reach", ["zone", "zone-label", "node"])
def test_single_zone_data(reach):
    finding = one("SingleZoneData", {"db": {"at": ["a1", "a2", "a1"], "volume": reach}})
    assert finding.object == "default/StatefulSet/db"
    assert "all 3 replicas are in zone a, and none is in b and c" in finding.message
    assert "WaitForFirstConsumer" in finding.fix


def test_a_shared_file_system_beside_the_disks_does_not_hide_their_zone():
    db = {"at": ["a1", "a2"], "volume": "zone", "spec": mounts("backups")}
    assert one("SingleZoneData", {"db": db}, objects=bound("backups", "anywhere", "a1")).pods == 2


@pytest.mark.parametrize(
    ("db", "nodes"),
    [
        ({"at": ["a1", "a2", "b1"], "volume": "zone"}, THREE_ZONES),
        ({"at": ["a1", "a2"], "volume": "anywhere"}, THREE_ZONES),
        ({"at": ["a1"], "volume": "zone"}, THREE_ZONES),
        ({"at": ["a1", "a2"], "volume": "zone", "needs": {"zone": "a"}}, THREE_ZONES),
        ({"at": ["a1", "a2"], "volume": "zone"}, {"a1": {}, "a2": {}}),
    ],
    ids=["one disk elsewhere", "disks reach every zone", "one replica", "a set for each zone", "one zone"],
)
def test_not_single_zone_data(db, nodes):
    assert found("SingleZoneData", {"db": db}, nodes) == []


@pytest.mark.parametrize("at", [["a1"], ["a1", "a1"]])
def test_the_only_copy_is_on_one_disk(at):
    finding = one("FragileData", {"db": {"at": at, "volume": "node"}})
    assert finding.object == "default/StatefulSet/db"
    assert "data-db-0" in finding.message
    assert "on the disk of node a1" in finding.message


def test_a_csi_volume_that_names_its_node_is_a_local_disk():
    affinity = {"required": {"nodeSelectorTerms": [match({"topology.topolvm.io/node": "a1"})]}}
    nodes = THREE_ZONES | {"a1": {"labels": {"topology.topolvm.io/node": "a1"}}}
    objects = bound("data", "anywhere", "a1", nodeAffinity=affinity)
    assert "node a1" in one("FragileData", {"app": {"at": ["a1"], "spec": mounts("data")}}, nodes, objects).message


def test_a_host_path_volume_is_on_the_node_of_its_pod():
    objects = bound("data", "anywhere", "b1", csi=None, hostPath={"path": "/data"})
    assert "node b1" in one("FragileData", {"app": {"at": ["b1"], "spec": mounts("data")}}, objects=objects).message


def test_a_stateful_pod_on_a_spot_node():
    nodes = THREE_ZONES | {"b1": {"labels": {"karpenter.sh/capacity-type": "spot"}}}
    finding = one("FragileData", {"db": {"at": ["a1", "b1"], "volume": "zone"}, "web": {"at": ["b1"]}}, nodes)
    assert finding.object == "default/StatefulSet/db"
    assert "1 pod (db-1) on spot capacity (b1)" in finding.message
    assert "karpenter.sh/capacity-type=spot" in finding.fix


@pytest.mark.parametrize(
    "db",
    [{"at": ["a1", "a2"], "volume": "node"}, {"at": ["b1"], "volume": "zone"}],
    ids=["replicated over nodes", "a zonal disk in a zone of one node"],
)
def test_not_fragile_data(db):
    nodes = THREE_ZONES | {"b1": {"labels": {"karpenter.sh/capacity-type": "on-demand"}}}
    assert found("FragileData", {"db": db}, nodes) == []


def storage_class(provisioner="ebs.csi.aws.com", default=False, zones=(), **fields):
    made = item("storage.k8s.io/v1", "StorageClass", "disks", provisioner=provisioner, **fields)
    made["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    return made | {"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": zones}]}] if zones else []}


@pytest.mark.parametrize(
    ("objects", "evidence"),
    [
        ([storage_class()], "This class binds at once, and ebs.csi.aws.com makes zonal volumes"),
        ([storage_class(default=True)], "This is the default class"),
        ([storage_class("disk.example", zones=["a", "b"])], "disk.example makes zonal volumes"),
        ([storage_class("disk.example"), *bound("x", "zone", "a1", storageClassName="disks")], "made 1 zonal volume"),
    ],
)
def test_immediate_binding(objects, evidence):
    finding = one("ImmediateBinding", {}, objects=objects)
    assert finding.object == "StorageClass/disks"
    assert evidence in finding.message
    assert finding.snippet == "volumeBindingMode: WaitForFirstConsumer\n"


@pytest.mark.parametrize(
    ("objects", "nodes"),
    [
        ([storage_class(volumeBindingMode="WaitForFirstConsumer")], THREE_ZONES),
        ([storage_class("efs.csi.aws.com")], THREE_ZONES),
        ([storage_class("disk.csi.azure.com"), *bound("x", "anywhere", "a1", storageClassName="disks")], THREE_ZONES),
        ([storage_class(zones=["a"])], THREE_ZONES),
        ([storage_class()], {"a1": {}, "a2": {}}),
    ],
    ids=["waits", "a file system", "zone-redundant disks", "a class for each zone", "one zone"],
)
def test_not_immediate_binding(objects, nodes):
    assert found("ImmediateBinding", {}, nodes, objects) == []


def test_a_narrowed_report_leaves_out_a_class_that_its_pods_do_not_use():
    asked = {"workloads": {"web": {"at": ["a1"]}}, "in_scope": lambda pod: False}
    assert found("ImmediateBinding", objects=[storage_class()], **asked) == []
    assert one("ImmediateBinding", objects=[storage_class(default=True)], **asked).object == "StorageClass/disks"
