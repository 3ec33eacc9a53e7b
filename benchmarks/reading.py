"""Measures how long a large cluster takes to read from each kind of file: python benchmarks/reading.py [PODS]"""

import json
import multiprocessing
import resource
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from resettle.cli.inputs import read_cluster_files
from resettle.files.snapshots import write_snapshot
from resettle.files.yaml_output import to_yaml

PODS_PER_NODE = 30
SINCE = "2026-03-01T12:00:00Z"
NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "NODE", "labels": {"kubernetes.io/hostname": "NODE"}},
    "status": {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}},
}
CONTAINER = {
    "name": "main",
    "image": "example.invalid/APP:1",
    "env": [{"name": f"SETTING_{number}", "value": "a value of the usual length"} for number in range(20)],
    "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
    "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}],
}
CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {
        "name": "POD",
        "namespace": "default",
        "creationTimestamp": SINCE,
        "labels": {"app": "APP"},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "APP", "controller": True}],
    },
    "spec": {"nodeName": "NODE", "containers": [CONTAINER], "volumes": [{"name": "token", "projected": {}}]},
    "status": {
        "phase": "Running",
        "conditions": [{"type": name, "status": "True", "lastTransitionTime": SINCE} for name in CONDITIONS],
        "containerStatuses": [{"name": "main", "restartCount": 0, "state": {"running": {"startedAt": SINCE}}}],
    },
}


def write_dump(path: Path, pods: int) -> None:
    """Laid out as kubectl does it."""
    if path.suffix == ".json":
        start, between, end = '{"items": [\n', ",\n", '], "kind": "List"}'
        node, pod = (textwrap.indent(json.dumps(each, indent=4), " " * 8) for each in (NODE, POD))
    else:
        start, between, end = "items:\n", "", "kind: List\n"
        node, pod = to_yaml([[NODE]]), to_yaml([[POD]])
    with path.open("w") as stream:
        for number in range(pods):
            name = f"node-{number // PODS_PER_NODE}"
            stream.write(between if number else start)
            if number % PODS_PER_NODE == 0:
                stream.write(node.replace("NODE", name) + between)
            stream.write(
                pod.replace("NODE", name).replace("POD", f"pod-{number}").replace("APP", f"app-{number % 5000}")
            )
        stream.write(end)


def measure(path: Path) -> None:
    started = time.process_time()
    snapshot = read_cluster_files([path])
    seconds, memory = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    size = path.stat().st_size
    print(f"{path.name}: {len(snapshot.pods):,} pods, {size >> 20} MiB, {seconds:.1f} CPU s, peak {memory >> 10} MiB")
    with path.with_name("snapshot.json").open("w") as stream:
        write_snapshot(snapshot, stream)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("dump.json", "dump.yaml", "snapshot.json"):
            if name.startswith("dump"):
                write_dump(Path(folder, name), int(sys.argv[1]) if sys.argv[1:] else 150_000)
            # A process each, so that one's memory does not count toward the next.
            process = multiprocessing.Process(target=measure, args=(Path(folder, name),))
            process.start()
            process.join()
