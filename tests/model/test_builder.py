import msgspec
import pytest

from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS
from resettle.model.pods import PodObject
from resettle.model.workloads import pods_by_workload
from tests.files.clusters import CASE, OBJECTS, contents
from tests.support.objects import item, merged
from tests.support.snapshots import snapshot_of

MAPS = {"labels", "matchLabels", "requests", "limits", "allocatable", "capacity", "selector"}


def from_the_future(value):
    if isinstance(value, list):
        return [from_the_future(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {"newField": [{"a": 1}]} | {
        key: each if key in MAPS else from_the_future(each) for key, each in value.items()
    }


def with_pod(patch):
    return snapshot_of(merged(CASE, {"workloads": {"web": {"pods": {0: patch}}}}))


def test_unknown_fields_at_every_level_change_nothing():
    snapshot = snapshot_of(CASE)
    builder = SnapshotBuilder(snapshot)
    for each in (each for each in OBJECTS if each["kind"] in KINDS):
        builder.add_plain(KINDS[each["kind"]], from_the_future(each))
    assert (contents(snapshot), snapshot.unreadable) == (contents(snapshot_of(CASE)), {})


def test_unknown_values_that_bear_on_nothing_are_read():
    spec = {"volumes": [{"name": "new", "newSource": {}}], "preemptionPolicy": "Sometimes"}
    assert with_pod({"spec": spec, "status": {"conditions": [{"type": "New", "status": "Maybe"}]}}).unreadable == {}


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"spec": {"tolerations": [{"operator": "Matches"}]}}, "Matches"),
        (
            {"spec": {"topologySpreadConstraints": [{"topologyKey": "a", "maxSkew": 1, "whenUnsatisfiable": "New"}]}},
            "New",
        ),
        ({"spec": {"overhead": {"cpu": "a lot"}}}, "a lot"),
        ({"status": {"startTime": "yesterday"}}, "startTime"),
    ],
)
def test_an_unreadable_pod_keeps_its_place_labels_and_requests(patch, cause):
    snapshot = with_pod(patch)
    pod = snapshot.pods["default/web-0"]
    assert cause in snapshot.unreadable["Pod", pod.key]
    assert (pod.node, pod.labels["app"], pod.shape.requests["cpu"], pod.ready) == ("a1", "web", 100, True)


def test_one_bad_label_does_not_take_a_pod_out_of_its_selectors():
    snapshot = with_pod({"metadata": {"labels": {"version": 1.1}}})
    assert list(snapshot.unreadable) == [("Pod", "default/web-0")]
    assert snapshot.pods["default/web-0"].labels["app"] == "web"


def test_one_bad_container_field_does_not_free_the_pod_s_room():
    main = {"name": "main", "resources": {"requests": {"cpu": "3", "memory": "plenty"}}, "ports": "80"}
    snapshot = with_pod({"spec": {"containers": [main, {"name": "other", "resources": {"requests": {"cpu": "1"}}}]}})
    assert list(snapshot.unreadable) == [("Pod", "default/web-0")]
    assert snapshot.pods["default/web-0"].shape.requests == {"cpu": 4000}


def test_a_taint_with_an_unknown_effect_leaves_the_node_its_other_taints():
    snapshot = snapshot_of({"nodes": {"a1": {"taints": ["a:NoFuture", "b:NoSchedule"]}}})
    assert list(snapshot.unreadable) == [("Node", "a1")]
    assert [taint.key for taint in snapshot.nodes["a1"].spec.taints] == ["b"]


def test_an_object_is_no_longer_unreadable_once_it_is_mended():
    snapshot = with_pod({"spec": {"overhead": {"cpu": "a lot"}}})
    SnapshotBuilder(snapshot).add(KINDS["Pod"], msgspec.convert(item("v1", "Pod", "web-0", "default"), PodObject))
    assert snapshot.unreadable == {}


def test_replicas_share_their_shape_and_labels():
    pods = snapshot_of(CASE).pods
    assert pods["default/web-0"].shape is pods["default/web-1"].shape
    assert pods["default/web-0"].labels is pods["default/web-1"].labels
    assert pods["data/db-0"].shape is pods["data/db-1"].shape


def test_pods_are_grouped_under_their_topmost_owner():
    snapshot = snapshot_of({"workloads": {"web": {"at": ["a1", "a1"]}, "bare": {"at": ["a1"], "kind": "Pod"}}})
    groups = {workload.key: [pod.name for pod in pods] for workload, pods in pods_by_workload(snapshot).items()}
    assert groups == {"default/Deployment/web": ["web-0", "web-1"], "default/Pod/bare-0": ["bare-0"]}
