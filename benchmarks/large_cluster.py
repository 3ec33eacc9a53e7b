"""A large cluster that has drifted: 2% of its nodes are tainted, and one spread workload in ten lacks a zone."""

import random
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tests.support import objects
from tests.support.admin import path_of
from tests.support.control_plane import Plane
from tests.support.kubelet import Kubelet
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
STRATEGIES = {"topologySpread": {}, "nodeAffinity": {}, "podAntiAffinity": {}, "nodeTaints": {}}
START_SECONDS, STOP_SECONDS = 0.7, 0.2  # Of a pod.


def add_arguments(parser):
    parser.add_argument("--nodes", type=int, default=1000, help=f"with {PODS_PER_NODE} pods each; at least 30")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "resettle", help="keeps the cluster")


def etcd_folder(options):
    """Loads the cluster, unless it is there from an earlier time."""
    folder = options.cache / f"scale-{options.nodes}"
    loaded = folder / "loaded"
    if not loaded.exists():
        print(f"Loading the cluster into {folder}, which takes minutes for each 1,000 nodes.", flush=True)
        shutil.rmtree(folder / "etcd", ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        with Plane(folder / "etcd") as plane:
            _load(plane, options.nodes)
            time.sleep(2)  # Lets etcd write its last batch.
        loaded.touch()
    return folder / "etcd"


@contextmanager
def running_copy(options):
    """A plane and a kubelet for a copy of the cluster, in which evicted pods are replaced."""
    with (
        tempfile.TemporaryDirectory(prefix="resettle-copy-") as folder,
        Plane(shutil.copytree(etcd_folder(options), Path(folder) / "etcd")) as plane,
        Kubelet(plane, START_SECONDS, STOP_SECONDS, changes_only=True) as kubelet,
    ):
        plane.start_controllers()
        plane.start_scheduler()
        plane.wait_for_controllers()
        yield plane, kubelet


def _load(plane, size):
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
