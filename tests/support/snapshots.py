"""A case (see objects.py) as the settled cluster that it describes, with no control plane."""

import math
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import msgspec

from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS
from resettle.model.selectors import LabelSelector, compile_selector
from resettle.model.snapshot import Snapshot
from tests.support.objects import item, merged, namespaces, node, timestamp
from tests.support.workloads import is_ready, reference, workloads_of

NOW = datetime(2026, 3, 2, 12, 0, tzinfo=UTC)
LONG_AGO = timestamp(NOW - timedelta(days=30))
SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
BOUND = {"status": {"phase": "Bound"}}
BIND_COMPLETED = {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}}


def snapshot_of(case):
    """Metrics count as looked for only if the case has some among its `objects`."""
    snapshot = Snapshot(NOW, kinds={name for name, kind in KINDS.items() if not kind.optional})
    snapshot.version = case.get("version", snapshot.version)
    builder = SnapshotBuilder(snapshot)
    for each in objects_of(case):
        if kind := KINDS.get(each["kind"]):
            builder.add_plain(kind, each)
            snapshot.kinds.add(kind.name)
    return snapshot


def objects_of(case):
    """What `kubectl get` would list, at the moment NOW."""
    classes = [item("scheduling.k8s.io/v1", "PriorityClass", name, value=v) for name, v in SYSTEM_PRIORITIES.items()]
    found = [*namespaces(case, always=["default", "kube-system"]), *classes, *case.get("objects", [])]
    found += [node(name, given) for name, given in case.get("nodes", {}).items()]
    for workload in workloads_of(case):
        found += _workload_objects(workload)
    found = [_stored(each) for each in found]

    by_kind = defaultdict(list)
    for each in found:
        by_kind[each["kind"]].append(each)
    priorities = {each["metadata"]["name"]: each["value"] for each in by_kind["PriorityClass"]}
    for pod in by_kind["Pod"]:
        if (name := pod.get("spec", {}).get("priorityClassName")) in priorities:
            pod["spec"] = {"priority": priorities[name]} | pod["spec"]
    if budgets := by_kind["PodDisruptionBudget"]:
        controller = DisruptionController(found)
        for budget in budgets:
            budget["status"] = controller.status(budget) | budget.get("status", {})
    return found


def _workload_objects(workload):
    count = len(workload.at)
    status = {"observedGeneration": 1, "replicas": count, "updatedReplicas": count}
    if workload.kind == "StatefulSet":
        status |= {"currentRevision": workload.revision, "updateRevision": workload.revision}
    above = None
    for owner in workload.owners():
        owner = _stored(merged({"metadata": {"ownerReferences": above and [above]}, "status": status}, owner))
        above = reference(owner)
        yield owner
    yield from workload.pods(NOW, above)
    for each in workload.storage():
        yield merged(each, BOUND | (BIND_COMPLETED if each["kind"] == "PersistentVolumeClaim" else {}))
    yield from workload.budgets()


def _stored(given):
    """The object with the metadata that the API server adds."""
    meta, kind = given["metadata"], KINDS.get(given["kind"])
    added = {"namespace": meta.get("namespace", "default")} if kind and kind.namespaced else {}
    added["uid"] = "-".join(["uid", given["kind"].lower(), *added.values(), meta["name"]])
    meta = added | {"generation": 1, "creationTimestamp": LONG_AGO} | meta
    if given["kind"] == "Namespace":
        meta["labels"] = {"kubernetes.io/metadata.name": meta["name"]} | meta.get("labels", {})
    return given | {"metadata": meta}


class DisruptionController:
    """Works out a budget's status as kube-controller-manager does."""

    def __init__(self, found):
        self.by_uid = {each["metadata"]["uid"]: each for each in found}
        self.pods = defaultdict(list)
        for pod in (each for each in found if each["kind"] == "Pod"):
            for label in (None, *pod["metadata"].get("labels", {}).items()):
                self.pods[pod["metadata"]["namespace"], label].append(pod)

    def status(self, budget):
        spec, pods = budget["spec"], self._selected(budget)
        if isinstance(spec.get("minAvailable"), int):
            expected, desired = len(pods), spec["minAvailable"]
        elif "minAvailable" in spec:
            expected = self._scale(pods)
            desired = _scaled(spec["minAvailable"], expected)
        elif "maxUnavailable" in spec:
            expected = self._scale(pods)
            desired = max(0, expected - _scaled(spec["maxUnavailable"], expected))
        else:
            expected = desired = 0
        healthy = sum(is_ready({"status": {}} | pod) for pod in pods)
        return {
            "observedGeneration": 1,
            "expectedPods": expected,
            "desiredHealthy": desired,
            "currentHealthy": healthy,
            "disruptionsAllowed": max(0, healthy - desired) if expected else 0,
        }

    def _selected(self, budget):
        given = budget["spec"].get("selector")
        if given is None:
            return []
        selector = compile_selector(msgspec.convert(given, LabelSelector))
        label = next(iter(given.get("matchLabels", {}).items()), None)
        candidates = self.pods[budget["metadata"]["namespace"], label]
        return [pod for pod in candidates if selector.matches(pod["metadata"].get("labels", {}))]

    def _scale(self, pods):
        """The replicas that the pods' topmost owners want; none if one of them has no scale."""
        replicas = {}
        for pod in pods:
            top = pod
            while references := top["metadata"].get("ownerReferences"):
                top = self.by_uid.get(references[0].get("uid"), {"metadata": {}})
            if top is not pod:
                if "replicas" not in top.get("spec", {}):
                    return 0
                replicas[top["metadata"]["uid"]] = top["spec"]["replicas"]
        return sum(replicas.values())


def _scaled(value, total):
    return value if isinstance(value, int) else math.ceil(int(value.rstrip("%")) * total / 100)
