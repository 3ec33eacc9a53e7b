"""The small cluster, as kubectl cluster-info dump and the tools for support bundles would save it."""

import json

import yaml

from resettle.files.dumps import read_dump
from resettle.model.kinds import KINDS
from resettle.report.build import plan_report
from tests.files.clusters import OBJECTS, listing
from tests.support.objects import SYSTEM_NAMESPACES, item, merged
from tests.support.offline_plans import hard_rules
from tests.support.snapshots import NOW

NAMESPACES = sorted(["data", *SYSTEM_NAMESPACES])
# In kubectl's order, with the names of its files.
DUMPED = {
    "Event": "events",
    "ReplicationController": "replication-controllers",
    "Service": "services",
    "DaemonSet": "daemonsets",
    "Deployment": "deployments",
    "ReplicaSet": "replicasets",
    "Pod": "pods",
}
TROUBLESHOOT_NAMES = {
    "PodDisruptionBudget": "pod-disruption-budgets",
    "PersistentVolume": "pvs",
    "PersistentVolumeClaim": "pvcs",
    "StorageClass": "storage-classes",
}
PRESENT = [KINDS[name] for name in KINDS if any(each["kind"] == name for each in OBJECTS)]


def as_json(value):
    return json.dumps(value, indent=4) + "\n"


def as_yaml(value):
    """With sorted keys, so that a list's kind follows its items."""
    return yaml.dump(json.loads(json.dumps(value)), Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))


def of_kind(kind, namespace=None):
    return [each for each in OBJECTS if (each["kind"], each["metadata"].get("namespace")) == (kind, namespace)]


def bare(objects):
    return [merged(each, {"kind": None, "apiVersion": None}) for each in objects]


def typed_list(kind, namespace=None, items=None):
    version = KINDS[kind].api_version if kind in KINDS else "v1"
    items = bare(of_kind(kind, namespace)) if items is None else items
    return {"kind": f"{kind}List", "apiVersion": version, "metadata": {"resourceVersion": "7"}, "items": items or None}


def marker(word, pod="default/web-0"):
    return f"==== {word} logs for container main of pod {pod} ====\n".encode()


def cluster_info_output(form="json", log=b"started\n", namespaces=NAMESPACES):
    def later(value):
        return (as_json(value) if form == "json" else f"---\n{as_yaml(value)}").encode()

    output = later(typed_list("Node")).removeprefix(b"---\n")
    for namespace in namespaces:
        output += b"".join(later(typed_list(kind, namespace)) for kind in DUMPED)
        for pod in of_kind("Pod", namespace):
            key = f"{namespace}/{pod['metadata']['name']}"
            output += marker("START", key) + (log if key == "data/db-1" else b"started\n") + marker("END", key)
    return output


def cluster_info_folder(form="json", namespaces=NAMESPACES):
    write = as_json if form == "json" else as_yaml
    files = {f"nodes.{form}": write(typed_list("Node"))}
    for namespace in namespaces:
        files |= {f"{namespace}/{name}.{form}": write(typed_list(kind, namespace)) for kind, name in DUMPED.items()}
        files |= {f"{namespace}/{pod['metadata']['name']}/logs.txt": "{" for pod in of_kind("Pod", namespace)}
    return files


def _scopes():
    for kind in PRESENT:
        for namespace in NAMESPACES if kind.namespaced else [None]:
            yield kind, namespace


def troubleshoot(arrays=False):
    """Older releases write arrays of objects that have no kind."""
    files = {}
    for kind, namespace in _scopes():
        name = "/".join(filter(None, [TROUBLESHOOT_NAMES.get(kind.name, kind.plural), namespace]))
        content = typed_list(kind.name, namespace)
        files[f"cluster-resources/{name}.json"] = as_json(content["items"] if arrays else content)
    return files


def must_gather():
    files = {}
    for kind, namespace in _scopes():
        objects = of_kind(kind.name, namespace)
        place = f"{kind.group or 'core'}/{kind.plural}"
        if namespace:
            files[f"image/namespaces/{namespace}/{place}.yaml"] = as_yaml(typed_list(kind.name, namespace, objects))
        for each in objects:
            name = each["metadata"]["name"]
            if kind.name == "Pod":
                files[f"image/namespaces/{namespace}/pods/{name}/{name}.yaml"] = f"---\n{as_yaml(each)}"
            elif kind.name == "Namespace":
                files[f"image/namespaces/{name}/{name}.yaml"] = as_yaml(each | {"status": {"phase": "Active"}})
            elif not namespace:
                files[f"image/cluster-scoped-resources/{place}/{name}.yaml"] = as_yaml(each)
    return files


def rancher():
    """It leaves out empty lists, and writes "null" for null and for an empty text."""
    files = {"metadata.yaml": "bundlename: sample\n", "bundleGenerationError.log": ""}
    for namespace in NAMESPACES:
        account = item("v1", "ServiceAccount", "default", namespace)
        files[f"yamls/namespaced/{namespace}/v1/serviceaccounts.yaml"] = as_yaml(listing([account]))
    for kind, namespace in _scopes():
        objects = of_kind(kind.name, namespace)
        if objects:
            text = json.dumps({"apiVersion": "v1", "kind": "List", "metadata": {"continue": ""}, "items": objects})
            text = text.replace('""', '"null"').replace('"metadata": {', '"metadata": {"deletionTimestamp": "null", ')
            scope = f"namespaced/{namespace}" if namespace else "cluster"
            files[f"yamls/{scope}/{kind.api_version}/{kind.plural}.yaml"] = as_yaml(json.loads(text))
    return files


def read_folder(folder, files):
    """A file whose content is None is left out."""
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dump([folder], NOW)


def outcome(snapshot):
    """Where each pod goes, or why it stays."""
    report = plan_report(snapshot, hard_rules())
    return {move.pod: move.to for move in report.moves} | {entry.pod: entry.reason for entry in report.blocked}
