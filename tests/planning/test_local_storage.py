"""Which local volumes keep a pod, under each value of `localStorage`."""

import pytest

from tests.support.objects import item
from tests.support.offline_plans import MIN_POD_AGE, PAIR, planned
from tests.support.snapshots import snapshot_of

DATA = {"localStorage": "Data"}
ONE = {"at": ["a1"]}
TWO = {"at": ["a1", "a2"]}
AT_DATA = {"emptyDirs": {"data": "/data"}}
HOST_PATH = {"spec": {"volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]}}
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
INIT = {"name": "init", "image": "example.invalid/init:1", "volumeMounts": [{"name": "work", "mountPath": "/work"}]}

IN_MEMORY = {"emptyDir": {"medium": "Memory"}}
EPHEMERAL = {"ephemeral": {"volumeClaimTemplate": {"spec": {"storageClassName": "fast"}}}}
FAST = item("storage.k8s.io/v1", "StorageClass", "fast", provisioner="x", volumeBindingMode="WaitForFirstConsumer")
SHARED = [
    item("v1", "PersistentVolume", "nfs", spec={"accessModes": ["ReadWriteMany"]}),
    item(
        "v1", "PersistentVolumeClaim", "assets", "default", spec={"volumeName": "nfs", "accessModes": ["ReadWriteMany"]}
    ),
]


def mounted(source, path, *more):
    volumes = [{"name": "data", **source}, *more]
    return {"spec": {"volumes": volumes}, "container": {"volumeMounts": [{"name": "data", "mountPath": path}]}}


def made_at(hour):
    return {"metadata": {"creationTimestamp": f"2026-03-01T{hour:02}:00:00Z"}}


@pytest.mark.parametrize(
    "web",
    [
        TWO | AT_DATA,
        TWO | AT_DATA | {"kind": "ReplicationController"},
        TWO | {"emptyDirs": {"conf": "/conf"}, "volume": "zone"},
        *(ONE | {"emptyDirs": {"work": path}} for path in ("/tmp", "/tmp/", "/run/app", "/var/cache/nginx")),
        TWO | {"emptyDirs": {"work": "/tmp"}, "kind": "StatefulSet"},
        ONE | mounted(IN_MEMORY, "/dev/shm"),
        ONE | mounted(EPHEMERAL, "/tmp"),
        TWO | mounted(EPHEMERAL, "/data"),
        TWO | AT_DATA | {"kind": "StatefulSet", "volume": "zone"},
        ONE | AT_DATA | {"owner": {"metadata": {"annotations": {"resettle.dev/evict": "true"}}}},
        ONE | {"pod": {"spec": {"volumes": [{"name": "mesh", "emptyDir": {}}]}}},
        ONE | AT_DATA | {"annotations": {SAFE: "true"}},
        ONE | AT_DATA | {"annotations": {"resettle.dev/evict": "true"}},
        ONE | AT_DATA | {"annotations": {f"{SAFE}-local-volumes": "data"}},
        TWO | HOST_PATH | {"annotations": {SAFE: "true"}},
    ],
)
def test_a_pod_that_holds_no_last_copy_moves(web):
    assert planned(PAIR, {"web": web}, objects=[FAST], protect=DATA) == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("web", "words"),
    [
        (ONE | AT_DATA, "may be the last copy: it has no other replica."),
        (TWO | AT_DATA | {"kind": "StatefulSet"}, "it is a pod of StatefulSet web with no claim of its own."),
        (TWO | AT_DATA | {"kind": "Redis"}, "it is a pod of Redis web with no claim of its own."),
        *((ONE | {"emptyDirs": {"work": path}}, "volume work") for path in ("/tmpdata", "/tmp/../data", "/data/tmp")),
        *((ONE | {"emptyDirs": {"work": path}}, "volume work") for path in ("/tmp/broker-logs", "/var/tmp/db")),
        (ONE | mounted(IN_MEMORY, "/data"), "its emptyDir volume data would be lost"),
        (ONE | mounted(EPHEMERAL, "/data"), "its ephemeral volume data would be lost"),
        (TWO | mounted(EPHEMERAL, "/data") | {"kind": "StatefulSet"}, "with no claim of its own."),
        (TWO | AT_DATA | {"pods": {0: made_at(1), 1: made_at(2)}}, "no Ready replica that stays is as old."),
        (ONE | {"emptyDirs": {"work": "/tmp"}, "spec": {"initContainers": [INIT]}}, "volume work"),
        (ONE | {"emptyDirs": {"work": "/tmp", "data": "/data"}}, "volume data"),
        # As in a snapshot that has no mounts.
        (ONE | {"spec": {"volumes": [{"name": "tmp", "emptyDir": {}}]}}, "volume tmp"),
        (TWO | HOST_PATH, "its hostPath volume logs would be lost."),
        (TWO | {"pod": HOST_PATH}, "its hostPath volume logs would be lost."),
    ],
)
def test_a_pod_that_may_hold_one_stays(web, words):
    plan = planned(PAIR, {"web": web}, objects=[FAST], protect=DATA | {"allowOwnerKinds": ["Redis"]})
    assert plan == {"web-0": "Protected"}
    assert words in plan.why["web-0"]


@pytest.mark.parametrize("kind", ["StatefulSet", "Redis"])
def test_a_shared_claim_does_not_show_that_the_data_is_elsewhere(kind):
    assets = {"name": "assets", "persistentVolumeClaim": {"claimName": "assets"}}
    web = TWO | {"kind": kind} | mounted({"emptyDir": {}}, "/data", assets)
    plan = planned(PAIR, {"web": web}, objects=SHARED, protect=DATA | {"allowOwnerKinds": ["Redis"]})
    assert plan == {"web-0": "Protected"}
    assert "with no claim of its own" in plan.why["web-0"]


@pytest.mark.parametrize(("hours", "keeper"), [((1, 2, 3), "web-0"), ((2, 1, 3), "web-1"), ((1, 1, 1), "web-2")])
def test_a_deployment_s_oldest_pod_keeps_its_copy(hours, keeper):
    web = {"at": ["a1"] * 3, "pods": dict(enumerate(map(made_at, hours)))} | AT_DATA
    plan = planned(PAIR, {"web": web}, protect=DATA)
    assert plan == dict.fromkeys(["web-0", "web-1", "web-2"], "a2") | {keeper: "Protected"}


def test_a_replica_on_a_node_that_is_being_drained_keeps_no_copy():
    nodes = PAIR | {"a3": {"taints": ["karpenter.sh/disrupted:NoSchedule"]}}
    assert planned(nodes, {"web": {"at": ["a1", "a3"]} | AT_DATA}, protect=DATA) == {"web-0": "Protected"}


def test_a_last_copy_that_an_annotation_gives_up_is_still_marked():
    web = ONE | AT_DATA | {"annotations": {"resettle.dev/evict": "true"}}
    assert [move.last_copies for move in planned(PAIR, {"web": web}, protect=DATA).report.moves] == [["data"]]


def test_an_older_pod_that_is_not_ready_keeps_no_copy_for_the_others():
    web = TWO | AT_DATA | {"pods": {0: made_at(2), 1: made_at(1)}, "unready": [1]}
    assert (
        "no Ready replica that stays is as old" in planned(PAIR, {"web": web}, protect=DATA | MIN_POD_AGE).why["web-0"]
    )


@pytest.mark.parametrize("mode", ["Disk", "Data", "Any"])
@pytest.mark.parametrize("source", [IN_MEMORY, EPHEMERAL])
def test_memory_and_ephemeral_volumes_are_local_storage_under_every_value(mode, source):
    plan = planned(PAIR, {"web": ONE | mounted(source, "/data")}, objects=[FAST], protect={"localStorage": mode})
    assert plan == {"web-0": "Protected"}


@pytest.mark.parametrize("path", ["/dev/shm", "/run", "/var/run/secrets/app", "/etc/istio/proxy"])
def test_working_memory_keeps_a_pod_only_under_any(path):
    web = {"web": ONE | mounted(IN_MEMORY, path)}
    assert planned(PAIR, web) == {"web-0": "a2"}
    assert planned(PAIR, web, protect={"localStorage": "Any"}) == {"web-0": "Protected"}


def test_a_mesh_s_injected_memory_keeps_no_pod():
    web = ONE | {"pod": {"spec": {"volumes": [{"name": "linkerd-identity-end-entity", **IN_MEMORY}]}}}
    assert planned(PAIR, {"web": web}) == {"web-0": "a2"}


def test_every_volume_but_a_host_path_can_be_given_up_and_each_last_copy_is_marked():
    workloads = {"db": ONE | mounted(EPHEMERAL, "/data"), "web": TWO | AT_DATA, "logs": TWO | HOST_PATH}
    plan = planned(PAIR, workloads, objects=[FAST], protect={"disposableVolumes": ["*"]})
    assert plan == {"db-0": "a2", "web-0": "a2", "logs-0": "Protected"}
    marks = {move.pod: (move.discards, move.last_copies) for move in plan.report.moves}
    assert marks == {"db-0": (["data"], ["data"]), "web-0": (["data"], [])}


@pytest.mark.parametrize("mode", ["Disk", "Any"])
@pytest.mark.parametrize("annotation", [SAFE, "resettle.dev/evict"])
def test_the_other_modes_free_no_pod_that_they_kept(mode, annotation):
    web = TWO | {"emptyDirs": {"work": "/tmp"}, "annotations": {annotation: "true"}}
    assert planned(PAIR, {"web": web}, protect={"localStorage": mode}) == {"web-0": "Protected"}


def test_saying_that_it_is_safe_lifts_no_other_protection():
    web = ONE | AT_DATA | {"annotations": {SAFE: "true"}, "age": 10}
    assert "under protect.minPodAge" in planned(PAIR, {"web": web}, protect=DATA | MIN_POD_AGE).why["web-0"]


def test_a_volume_can_be_disposable_in_one_workload():
    workloads = dict.fromkeys(["chart", "redis"], ONE | AT_DATA)
    plan = planned(PAIR, workloads, protect={"disposableVolumes": ["default/Deployment/chart/data"]})
    assert plan == {"chart-0": "a2", "redis-0": "Protected"}
    assert [move.discards for move in plan.report.moves] == [["data"]]


def test_replicas_share_their_shape_although_their_tokens_differ():
    def with_token(name):
        mounts = [{"name": "data", "mountPath": "/data"}, {"name": name, "mountPath": "/var/run/secrets"}]
        return {"spec": {"containers": [{"name": "main", "volumeMounts": mounts}]}}

    web = TWO | AT_DATA | {"pods": {0: with_token("token-a"), 1: with_token("token-b")}}
    snapshot = snapshot_of({"nodes": PAIR, "workloads": {"web": web}})
    assert snapshot.pods["default/web-0"].shape is snapshot.pods["default/web-1"].shape
