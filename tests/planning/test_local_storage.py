"""`localStorage: Data`, and volumes that are disposable in one workload."""

import pytest

from tests.support.offline_plans import PAIR, planned
from tests.support.snapshots import snapshot_of

DATA = {"localStorage": "Data"}
ONE = {"at": ["a1"]}
TWO = {"at": ["a1", "a2"]}
AT_DATA = {"emptyDirs": {"data": "/data"}}
HOST_PATH = {"spec": {"volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]}}
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
INIT = {"name": "init", "image": "example.invalid/init:1", "volumeMounts": [{"name": "work", "mountPath": "/work"}]}


@pytest.mark.parametrize(
    "web",
    [
        TWO | AT_DATA,
        TWO | AT_DATA | {"kind": "ReplicationController"},
        TWO | {"emptyDirs": {"conf": "/conf"}, "volume": "zone"},
        *(ONE | {"emptyDirs": {"work": path}} for path in ("/tmp", "/tmp/", "/run/app", "/var/cache/nginx")),
        TWO | {"emptyDirs": {"work": "/tmp"}, "kind": "StatefulSet"},
        ONE | {"spec": {"volumes": [{"name": "keys", "emptyDir": {"medium": "Memory"}}]}},
        ONE | {"pod": {"spec": {"volumes": [{"name": "mesh", "emptyDir": {}}]}}},
        ONE | AT_DATA | {"annotations": {SAFE: "true"}},
        ONE | AT_DATA | {"annotations": {"resettle.dev/evict": "true"}},
        ONE | AT_DATA | {"annotations": {f"{SAFE}-local-volumes": "data"}},
        TWO | HOST_PATH | {"annotations": {SAFE: "true"}},
    ],
)
def test_a_pod_that_holds_no_only_copy_moves(web):
    assert planned(PAIR, {"web": web}, protect=DATA) == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("web", "words"),
    [
        (ONE | AT_DATA, "may be the one copy: it has no other replica."),
        (TWO | AT_DATA | {"kind": "StatefulSet"}, "it is a pod of StatefulSet web with no claim."),
        (TWO | AT_DATA | {"kind": "Redis"}, "it is a pod of Redis web with no claim."),
        *((ONE | {"emptyDirs": {"work": path}}, "volume work") for path in ("/tmpdata", "/tmp/../data", "/data/tmp")),
        (ONE | {"emptyDirs": {"work": "/tmp"}, "spec": {"initContainers": [INIT]}}, "volume work"),
        (ONE | {"emptyDirs": {"work": "/tmp", "data": "/data"}}, "volume data"),
        # As in a snapshot that has no mounts.
        (ONE | {"spec": {"volumes": [{"name": "tmp", "emptyDir": {}}]}}, "volume tmp"),
        (TWO | HOST_PATH, "its hostPath volume logs would be lost."),
        (TWO | {"pod": HOST_PATH}, "its hostPath volume logs would be lost."),
    ],
)
def test_a_pod_that_may_hold_one_stays(web, words):
    plan = planned(PAIR, {"web": web}, protect=DATA | {"allowOwnerKinds": ["Redis"]})
    assert plan == {"web-0": "Protected"}
    assert words in plan.why["web-0"]


@pytest.mark.parametrize("mode", ["Disk", "Any"])
@pytest.mark.parametrize("annotation", [SAFE, "resettle.dev/evict"])
def test_the_other_modes_free_no_pod_that_they_kept(mode, annotation):
    web = TWO | {"emptyDirs": {"work": "/tmp"}, "annotations": {annotation: "true"}}
    assert planned(PAIR, {"web": web}, protect={"localStorage": mode}) == {"web-0": "Protected"}


def test_saying_that_it_is_safe_lifts_no_other_protection():
    web = ONE | AT_DATA | {"annotations": {SAFE: "true"}, "age": 10}
    assert "under protect.minPodAge" in planned(PAIR, {"web": web}, protect=DATA).why["web-0"]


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
