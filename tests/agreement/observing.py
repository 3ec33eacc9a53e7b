"""Has the real scheduler place a cluster's waiting pods, and records what it did.

The scheduler starts once every object exists, and no controller runs, so nothing races with its caches.
"""

import io
import json
import subprocess
import threading
from contextlib import closing

import msgspec

from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.files.snapshots import write_snapshot
from resettle.model.kinds import KINDS
from tests.agreement.generator.clusters import random_cluster
from tests.agreement.generator.profiles import HEADER
from tests.agreement.trace import LOG_FLAG, Attempt, read_attempts
from tests.support.admin import ApiError, path_of
from tests.support.control_plane import SERVERS_OWN
from tests.support.objects import item, merged
from tests.support.processes import ProcessGroup, until

_PATIENCE_SECONDS = 600
_CAPACITY_GATE_FROM = (1, 33)


class Recording(msgspec.Struct):
    name: str
    snapshot: dict  # As resettle read it before the scheduler started, in the form of its snapshot files.
    configuration: dict
    attempts: list[Attempt]
    scores_capacity: bool = False  # Whether the scheduler had the gate StorageCapacityScoring on.


def observe(plane, name, objects, configuration=None, scores_capacity=False):
    """Leaves the cluster as it was, but with no scheduler and no controllers.

    An object may have a `status`, and `terminating: True`. Owner references need no UID.
    """
    plane.stop("kube-controller-manager")
    plane.stop("kube-scheduler")
    before = _keys(plane)
    configuration = HEADER | (configuration or {})
    try:
        ephemeral_claims = _create_all(plane, objects)
        with closing(Api.connect(plane.kubeconfig("admin"))) as api:
            snapshot = read_snapshot(api, [kind.name for kind in KINDS.values() if not kind.optional])
        assert not snapshot.unreadable
        for key in ephemeral_claims:  # A plan has to foresee these.
            del snapshot.claims[key]
        waiting = [key for key, pod in snapshot.pods.items() if not pod.node]
        flags = ["--feature-gates=StorageCapacityScoring=true"] if scores_capacity else []
        attempts = _schedule(plane, configuration, flags, waiting)
    finally:
        plane.etcd.delete(sorted(_keys(plane) - before))
    written = io.BytesIO()
    write_snapshot(snapshot, written)
    return Recording(name, json.loads(written.getvalue()), configuration, attempts, scores_capacity)


def observe_random(plane, seed, **shape):
    info = plane.call("GET", "/version")
    version = (int(info["major"]), int(info["minor"]))
    scores_capacity = seed % 2 == 1 and version >= _CAPACITY_GATE_FROM
    objects, configuration = random_cluster(seed, version, scores_capacity=scores_capacity, **shape)
    return observe(plane, f"seed {seed}", objects, configuration, scores_capacity)


def _keys(plane):
    return {key for key in plane.etcd.read("/registry/", keys_only=True) if not key.startswith(SERVERS_OWN)}


def _create_all(plane, objects):
    """Returns the keys of the claims that it made for ephemeral volumes."""
    uids = {}
    claims = []
    for given in objects:
        meta = given["metadata"]
        owners = [each | {"uid": uids[each["kind"], each["name"]]} for each in meta.get("ownerReferences", ())]
        uid = _create(plane, merged(given, {"metadata": {"ownerReferences": owners}}))
        uids[given["kind"], meta["name"]] = uid
        if given["kind"] != "Pod":
            continue
        for volume in given["spec"].get("volumes", ()):
            if "ephemeral" in volume:
                name = f"{meta['name']}-{volume['name']}"
                spec = volume["ephemeral"]["volumeClaimTemplate"]["spec"]
                claim = item("v1", "PersistentVolumeClaim", name, meta["namespace"], spec=spec)
                owner = {"apiVersion": "v1", "kind": "Pod", "name": meta["name"], "uid": uid, "controller": True}
                _create(plane, merged(claim, {"metadata": {"ownerReferences": [owner]}}))
                claims.append(f"{meta['namespace']}/{name}")
    return claims


def _create(plane, given):
    def created():
        try:
            return plane.create(merged(given, {"terminating": None}))
        except ApiError as error:
            if "no PriorityClass" not in str(error):  # Admission has yet to see a new class.
                raise

    uid = until(created, "a PriorityClass", 20)["metadata"]["uid"]
    if "status" in given and given["kind"] != "Node":
        plane.call("PATCH", f"{path_of(given)}/status", {"status": given["status"]})
    if given.get("terminating"):
        plane.call("DELETE", path_of(given))  # No kubelet or controller finishes it.
    return uid


def _schedule(plane, configuration, flags, pods):
    connection = {"kubeconfig": str(plane.kubeconfig("admin")), "qps": 500, "burst": 500}
    running = {"clientConnection": connection, "leaderElection": {"leaderElect": False}}
    path = plane.dir / "observed-scheduler.json"
    path.write_text(json.dumps(configuration | running))
    with ProcessGroup() as group:
        command = [plane.bin / "kube-scheduler", f"--config={path}", "--secure-port=0", LOG_FLAG, *flags]
        process = group.spawn(command, stderr=subprocess.PIPE, text=True)
        deadline = threading.Timer(_PATIENCE_SECONDS, process.kill)
        deadline.start()
        try:
            return read_attempts(process.stderr, pods)
        finally:
            deadline.cancel()
