"""The sample cluster's objects, as an API server would give them. Node `a1` is `worker-a1`, in zone `west-1a`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from zlib import crc32

from resettle.model.meta import HOSTNAME, ZONE

Json = dict[str, Any]

NOW = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
_CREATED = "2026-03-01T22:10:00Z"
_DRIVER = "ebs.csi.aws.com"
_CLASS = "standard"
_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
# The percent of its requests that a pod uses.
_USE = 70


def _suffix(seed: str, length: int) -> str:
    """Looks like a generated name, and is the same on every run."""
    return "".join(_NAME_LETTERS[crc32(f"{at}{seed}".encode()) % len(_NAME_LETTERS)] for at in range(length))


def _zone(node: str) -> str:
    return f"west-1{node[0]}"


def _amounts(cpu: int, memory: int, percent: int = 100) -> Json:
    return {"cpu": f"{cpu * percent // 100}m", "memory": f"{memory * percent // 100}Mi"}


def item(
    kind: str, name: str, namespace: str = "", labels: Json | None = None, owner: Json | None = None, **fields: Any
) -> Json:
    metadata = {"name": name, "namespace": namespace, "uid": f"{kind}-{namespace}-{name}", "labels": labels}
    more: Json = {"creationTimestamp": _CREATED}
    if owner:
        identity = {key: owner["metadata"][key] for key in ("name", "uid")}
        more["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": owner["kind"], "controller": True} | identity]
    return {"kind": kind, "metadata": metadata | more, **fields}


def storage_class() -> Json:
    made = item("StorageClass", _CLASS, provisioner=_DRIVER, volumeBindingMode="Immediate")
    made["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    return made


def node(short: str, labels: Json, taints: list[Json], pods: list["App"]) -> Iterator[Json]:
    name = f"worker-{short}"
    room = {"cpu": "4", "memory": "16Gi", "pods": "110"}
    status = {"allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    labels = labels | {HOSTNAME: name, ZONE: _zone(short)}
    yield item("Node", name, labels=labels, spec={"taints": taints}, status=status)
    usage = _amounts(sum(app.cpu for app in pods), sum(app.memory for app in pods), _USE)
    yield item("NodeMetrics", name, timestamp=NOW.isoformat(), usage=usage)


@dataclass(frozen=True)
class App:
    """A Deployment, unless `disks` makes it a StatefulSet or `daemon` a DaemonSet."""

    namespace: str
    name: str
    at: str  # The node of each replica.
    cpu: int  # Millicores.
    memory: int  # MiB.
    over_zones: bool = False
    one_per_node: bool = False
    node_selector: Json = field(default_factory=dict)
    budget: dict[str, int] = field(default_factory=dict)
    disks: bool = False
    daemon: bool = False

    @property
    def places(self) -> list[str]:
        return self.at.split()

    @property
    def _selector(self) -> Json:
        return {"matchLabels": {"app": self.name}}

    def objects(self) -> Iterator[Json]:
        revision = f"{self.name}-{_suffix(self.name, 9)}"
        labels = {"app": self.name}
        if self.daemon:
            owner = item("DaemonSet", self.name, self.namespace)
        elif self.disks:
            owner = self._owner("StatefulSet", self.name, labels)
            owner["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}}]
            owner["status"]["updateRevision"] = revision
            labels = labels | {"controller-revision-hash": revision}
            yield owner
        else:
            deployment = self._owner("Deployment", self.name, labels)
            labels = labels | {"pod-template-hash": revision.rpartition("-")[2]}
            owner = self._owner("ReplicaSet", revision, labels, deployment)
            yield from (deployment, owner)
        for ordinal, at in enumerate(self.places):
            ending = ordinal if self.disks else _suffix(f"{self.name}{ordinal}", 5)
            yield from self._pod(f"{owner['metadata']['name']}-{ending}", at, labels, owner)
        if self.budget:
            yield self._budget()

    def _spec(self) -> Json:
        resources = {"requests": _amounts(self.cpu, self.memory)}
        container = {"name": self.name, "image": f"{self.name}:1.4", "resources": resources, "readinessProbe": {}}
        spec: Json = {"containers": [container], "nodeSelector": self.node_selector}
        if self.over_zones:
            rule = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            spec["topologySpreadConstraints"] = [rule | {"labelSelector": self._selector}]
        if self.one_per_node:
            term = {"topologyKey": HOSTNAME, "labelSelector": self._selector}
            spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        if self.daemon:
            spec["tolerations"] = [{"operator": "Exists"}]
        return spec

    def _owner(self, kind: str, name: str, labels: Json, above: Json | None = None) -> Json:
        count = len(self.places)
        template = {"metadata": {"labels": labels}, "spec": self._spec()}
        spec = {"replicas": count, "selector": {"matchLabels": labels}, "template": template}
        status = {"replicas": count, "updatedReplicas": count}
        return item(kind, name, self.namespace, owner=above, spec=spec, status=status)

    def _pod(self, name: str, at: str, labels: Json, owner: Json) -> Iterator[Json]:
        spec = self._spec() | {"nodeName": f"worker-{at}"}
        if self.disks:
            spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}}]
            yield from self._disk(f"data-{name}", _zone(at))
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": _CREATED}
        status = {"phase": "Running", "startTime": _CREATED, "conditions": [ready]}
        yield item("Pod", name, self.namespace, labels, owner, spec=spec, status=status)
        containers = [{"usage": _amounts(self.cpu, self.memory, _USE)}]
        yield item("PodMetrics", name, self.namespace, timestamp=NOW.isoformat(), containers=containers)

    def _disk(self, claim: str, zone: str) -> Iterator[Json]:
        name = f"pvc-{crc32(claim.encode()):08x}"
        size = {"storage": "100Gi"}
        bound = {"phase": "Bound"}
        common: Json = {"accessModes": ["ReadWriteOnce"], "storageClassName": _CLASS}
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        volume = common | {
            "capacity": size,
            "claimRef": {"namespace": self.namespace, "name": claim},
            "csi": {"driver": _DRIVER, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }
        yield item("PersistentVolume", name, spec=volume, status=bound)
        request = common | {"volumeName": name, "resources": {"requests": size}}
        yield item("PersistentVolumeClaim", claim, self.namespace, spec=request, status=bound)

    def _budget(self) -> Json:
        count = len(self.places)
        desired = self.budget.get("minAvailable", count - self.budget.get("maxUnavailable", 0))
        status = {"expectedPods": count, "currentHealthy": count, "desiredHealthy": desired}
        status["disruptionsAllowed"] = count - desired
        spec = {"selector": self._selector, **self.budget}
        return item("PodDisruptionBudget", self.name, self.namespace, spec=spec, status=status)
