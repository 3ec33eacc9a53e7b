"""Rules that changed between releases. `python -m tests.agreement` holds them against each release's scheduler."""

import pytest

from resettle.scheduler.scheduler import Scheduler
from tests.support.objects import item
from tests.support.snapshots import snapshot_of


def place(case, version, patch=None):
    snapshot = snapshot_of({"nodes": {"a1": {}, "a2": {}}} | case)
    snapshot.version = version
    snapshot.patch = patch
    scheduler = Scheduler(snapshot)
    placement = scheduler.place(next(pod for pod in snapshot.pods.values() if not pod.node))
    return scheduler.nodes.named(placement.feasible), placement.scores


@pytest.mark.parametrize(
    ("version", "patch", "feasible"),
    [
        ((1, 32), 9, ["a1", "a2"]),
        ((1, 32), None, ["a1", "a2"]),
        ((1, 33), 4, ["a1", "a2"]),
        ((1, 33), 6, ["a2"]),
        ((1, 33), None, ["a2"]),
        ((1, 34), 0, ["a2"]),
    ],
)
def test_a_sidecars_host_port(version, patch, feasible):
    sidecar = {"name": "proxy", "restartPolicy": "Always", "ports": [{"containerPort": 80, "hostPort": 80}]}
    case = {"workloads": {"web": {"at": ["a1", "-"], "spec": {"initContainers": [sidecar]}}}}
    assert place(case, version, patch)[0] == feasible


@pytest.mark.parametrize(("version", "feasible"), [((1, 31), ["a1", "a2"]), ((1, 32), ["a2"])])
def test_an_attachment_that_no_pod_uses(version, feasible):
    drivers = [{"name": "disk.example", "allocatable": {"count": 1}}]
    attached = {"attacher": "disk.example", "nodeName": "a1", "source": {"persistentVolumeName": "old"}}
    objects = [
        item("storage.k8s.io/v1", "CSINode", "a1", spec={"drivers": drivers}),
        item("storage.k8s.io/v1", "VolumeAttachment", "old", spec=attached),
        item("v1", "PersistentVolume", "old", spec={"csi": {"driver": "disk.example", "volumeHandle": "old"}}),
    ]
    assert place({"workloads": {"db": {"at": ["-"], "volume": "anywhere"}}, "objects": objects}, version)[0] == feasible


@pytest.mark.parametrize(("version", "points"), [((1, 31), [73, 98]), ((1, 32), [60, 98])])
def test_the_sidecar_of_a_pod_that_is_on_the_node(version, points):
    sidecar = {"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "1", "memory": "0"}}}
    meshed = {"at": ["a1"], "cpu": 2, "spec": {"initContainers": [sidecar]}}
    case = {"workloads": {"web": {"at": ["-"]}, "meshed": meshed}}
    assert place(case, version)[1]["NodeResourcesFit"].tolist() == points


@pytest.mark.parametrize(("version", "scored"), [((1, 32), True), ((1, 33), False)])
def test_the_balance_of_a_pod_with_no_requests(version, scored):
    case = {"workloads": {"web": {"at": ["-"], "container": {"resources": {}}}}}
    assert ("NodeResourcesBalancedAllocation" in place(case, version)[1]) == scored


@pytest.mark.parametrize(("version", "points"), [((1, 35), None), ((1, 36), [48, 0]), ((1, 37), [24, 0])])
def test_an_image_volume_that_a_node_has(version, points):
    nodes = {"a1": {"images": {"example.invalid/weights:1": 1000 * 2**20}}, "a2": {}}
    volumes = [{"name": "weights", "image": {"reference": "example.invalid/weights:1"}}]
    scores = place({"nodes": nodes, "workloads": {"llm": {"at": ["-"], "spec": {"volumes": volumes}}}}, version)[1]
    assert (scores["ImageLocality"].tolist() if "ImageLocality" in scores else None) == points
