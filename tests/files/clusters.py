"""A small cluster with a little of everything, and ways to read and compare it."""

import io
import json

from resettle.files.dumps import read_dump
from resettle.files.snapshots import write_snapshot
from tests.support.objects import item
from tests.support.snapshots import NOW, objects_of

SECRET = "hunter2"
CASE = {
    "nodes": {"a1": {"taints": ["retiring:NoSchedule"]}, "a2": {"labels": {"version": "1.10", "spot": "no"}}, "b1": {}},
    "workloads": {
        "web": {
            "at": ["a1", "a2"],
            "spread": [{"over": "host"}],
            "budgets": [{"maxUnavailable": "50%"}],
            "annotations": {"note": f"größer 😀 {SECRET}"},
            "container": {
                "command": ["serve", SECRET],
                "args": [SECRET],
                "env": [{"name": "PASSWORD", "value": SECRET}],
                "readinessProbe": {"exec": {"command": [SECRET]}},
            },
        },
        "db": {"at": ["a1", "b1"], "volume": "node", "namespace": "data"},
        "cache": {"at": ["a1", "b1"], "annotations": {"resettle.dev/evict": "false"}, "apart": "zone"},
    },
    "objects": [
        item("v1", "ConfigMap", "settings", "default", data={"password": SECRET}),
        item("v1", "Service", "web", "default", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]}),
        item("storage.k8s.io/v1", "StorageClass", "fast", provisioner="disk.example", parameters={"key": SECRET}),
        item("storage.k8s.io/v1", "CSINode", "a1", spec={"drivers": None}),
    ],
}
OBJECTS = objects_of(CASE)


def listing(objects):
    """With its keys in kubectl's order."""
    return {"apiVersion": "v1", "items": objects, "kind": "List", "metadata": {"resourceVersion": ""}}


def read(folder, content, now=NOW, **options):
    """`content` is bytes, text, or a value to write as JSON."""
    content = content if isinstance(content, str | bytes) else json.dumps(content, indent=4)
    path = folder / "dump"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dump([path], now, **options)


def written(snapshot):
    stream = io.StringIO()
    write_snapshot(snapshot, stream)
    return stream.getvalue()


def contents(snapshot):
    """All objects, in a form that can be compared."""
    return json.loads(written(snapshot))["items"]
