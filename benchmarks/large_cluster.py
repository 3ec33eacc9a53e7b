"""A large cluster that has drifted: 2% of its nodes are tainted, and one spread workload in ten lacks a zone."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from tests.support import objects
from tests.support.admin import path_of
from tests.support.workloads import Workload, reference

PODS_PER_NODE, REPLICAS, NAMESPACES = 30, 15, 50
SPREAD = {"spread": [{"over": "zone"}]}
RULES = [{}, {}, SPREAD, SPREAD, {"apart": "host"}, {"needs": {"disk": "ssd"}}]
PROBE = {"httpGet": {"path": "/healthz", "port": 8080}}
# Real pods are mostly fields that planning does not read.
CONTAINER = {
    "env": [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(8)],
    "ports": [{"containerPort": 8080}],
    "readinessProbe": PROBE,
    "livenessProbe": PROBE,
}
SINCE = "2026-01-01T00:00:00Z"
CONDITIONS = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
STARTED = {"name": "main", "ready": True, "restartCount": 0, "state": {"running": {"startedAt": SINCE}}}
RUNNING = {
    "phase": "Running",
    "startTime": SINCE,
    "conditions": [{"type": kind, "status": "True", "lastTransitionTime": SINCE} for kind in CONDITIONS],
    "containerStatuses": [STARTED | {"image": "example.invalid/app:1", "imageID": "sha256:" + "0" * 64}],
}
PLUGINS = {
    "RemovePodsViolatingNodeTaints": {},
    "RemovePodsViolatingNodeAffinity": {"nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]},
    "RemovePodsViolatingInterPodAntiAffinity": {},
    "RemovePodsViolatingTopologySpreadConstraint": {},
}


def load(plane, size):
    names = [f"{'abc'[i % 3]}{i}" for i in range(size)]
    tainted = set(random.Random(0).sample(names, size // 50))
    for index, name in enumerate(names):
        given = {"cpu": 16, "memory": "64Gi", "labels": {"disk": "hdd" if index % 2 else "ssd"}}
        plane.create(objects.node(name, given | {"taints": ["retiring:NoSchedule"] * (name in tainted)}))
    for index in range(NAMESPACES):
        plane.create(objects.item("v1", "Namespace", f"team{index}"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: _add(plane, _workload(index, names)), range(size * PODS_PER_NODE // REPLICAS)))


def _workload(index, names):
    dice, rules = random.Random(index), RULES[index % len(RULES)]
    at = dice.sample(names[::2] if "needs" in rules else names, REPLICAS)
    if "spread" in rules:
        zones = 2 if dice.random() < 0.1 else 3
        at = [dice.choice(names[i % zones :: 3]) for i in range(REPLICAS)]
    given = {"at": at, "cpu": dice.choice(["50m", "100m", "250m", "500m"]), "container": CONTAINER}
    return Workload(f"app{index}", rules | given | {"kind": "ReplicaSet", "namespace": f"team{index % NAMESPACES}"})


def _add(plane, workload):
    (replica_set,) = workload.owners()
    for pod in workload.pods(datetime.now(UTC), reference(plane.create(replica_set))):
        plane.create(pod)
        plane.call("PATCH", f"{path_of(pod)}/status", {"status": RUNNING})
    status = dict.fromkeys(["replicas", "readyReplicas", "availableReplicas"], REPLICAS) | {"observedGeneration": 1}
    plane.call("PATCH", f"{path_of(replica_set)}/status", {"status": status})
