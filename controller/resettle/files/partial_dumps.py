"""Finds the signs that a dump has only a part of its cluster. kubectl get does not record its -n or -l.

kubectl lists one kind after another while the cluster changes, so small contradictions are no such sign.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from resettle.model.kinds import KINDS
from resettle.model.known_keys import EKS_COMPUTE_TYPE
from resettle.model.meta import LONG_AGO
from resettle.model.owners import Owner
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, pods_by_workload
from resettle.wording import counted, listed

# Every cluster has these. The last two hold nothing that a dump lists.
BUILT_IN_NAMESPACES = {"default", "kube-system", "kube-public", "kube-node-lease"}
# A Job is left out, because its pods come and go too quickly.
_OWNER_KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")
_LONGEST_DUMP = timedelta(minutes=5)
# Workloads that are deleted or scaled to zero during a dump can explain this share of the pods.
_MOST_CHURN = 0.01
# Workloads that are scaled during a dump can explain this share.
_MOST_SCALING = 0.1


def signs_and_doubts(snapshot: Snapshot, nodes_with_runtime: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the sentences that show the dump to be partial, and the notes on what only suggests it."""
    filled = _namespaces_with_objects(snapshot)
    missing, short = _missing_pods(snapshot)
    return list(_signs(snapshot, nodes_with_runtime, filled, missing, short)), list(_doubts(filled, missing))


def _signs(
    snapshot: Snapshot,
    nodes_with_runtime: Iterable[str],
    filled: set[str],
    missing: Counter[Workload],
    short: Counter[Workload],
) -> Iterator[str]:
    """Yield a sentence for each sign. Only a node with a container runtime is real, and not simulated."""
    if _lacks_system_pods(snapshot, nodes_with_runtime):
        yield "Its nodes are real, but it has no pod of kube-system."
    if snapshot.services and not any(key.startswith("default/") for key in snapshot.services):
        yield "It has Services, but not default/kubernetes, which every cluster has."
    if len(filled) == 1 and (others := snapshot.namespaces.keys() - filled - BUILT_IN_NAMESPACES):
        yield f"It has objects of only one namespace, and none of {listed(sorted(others))}."
    lacking = missing.total()
    lacks_a_namespace = {each.namespace for each in missing} - {pod.namespace for pod in snapshot.pods.values()}
    if lacks_a_namespace or lacking > _MOST_CHURN * len(snapshot.pods):
        yield f"It has no pod of {_names(missing)}, whose status counts {counted(lacking, 'pod')}."
    if short.total() > max(1, _MOST_SCALING * len(snapshot.pods)):
        yield f"It lacks {counted(short.total(), 'pod')} that the status of {_names(short)} counts."
    in_use = {pod.node for pod in snapshot.pods.values() if pod.node and pod.active and not pod.belongs_to_node}
    # The pods of a deleted node stay for a minute or so.
    absent = in_use - snapshot.nodes.keys()
    if len(absent) > 1 and 2 * len(absent) > len(in_use):
        yield f"It lacks most of the nodes that its pods run on: {listed(sorted(absent))}."


def _doubts(filled: set[str], missing: Counter[Workload]) -> Iterator[str]:
    """Yield a note for each thing that a partial dump would show, but that a whole one can show too."""
    effect = "nodes look emptier than they are, and a drain may stall on pods that are not in it."
    if len(filled) == 1:
        (namespace,) = filled
        yield f"The dump has objects of only one namespace, {namespace}. If it was made without -A, {effect}"
    if missing:
        yield f"The dump has no pod of {_names(missing)}, whose status counts some. If they still run, {effect}"


def newest_pod_time(snapshot: Snapshot) -> datetime:
    """Return when the newest pod was created. The pods were listed no earlier than that."""
    return max((pod.created or LONG_AGO for pod in snapshot.pods.values()), default=LONG_AGO)


def _namespaces_with_objects(snapshot: Snapshot) -> set[str]:
    tables = (snapshot.table(kind.name) for kind in KINDS.values() if kind.namespaced)
    return {key.partition("/")[0] for table in tables for key in table}


def _lacks_system_pods(snapshot: Snapshot, nodes_with_runtime: Iterable[str]) -> bool:
    """OpenShift keeps its system pods in namespaces of its own, and the nodes of EKS Auto Mode need none."""
    namespaces = {pod.namespace for pod in snapshot.pods.values()}
    if "kube-system" in namespaces or sum(name.startswith("openshift-") for name in namespaces) > 1:
        return False
    return any(snapshot.nodes[name].metadata.labels.get(EKS_COMPUTE_TYPE) != "auto" for name in nodes_with_runtime)


def _missing_pods(snapshot: Snapshot) -> tuple[Counter[Workload], Counter[Workload]]:
    """Return how many pods are missing of the workloads that have none, and of those that have some."""
    found: Counter[Workload] = Counter()
    for workload, pods in pods_by_workload(snapshot).items():
        found[workload] += len(pods)
        if workload.kind == "ReplicaSet":
            # Where the dump has no ReplicaSet, its name still tells the Deployment.
            found[Workload(workload.namespace, "Deployment", workload.name.rpartition("-")[0])] += len(pods)
    lacking = _pods_in_status(snapshot) - found
    missing = Counter({workload: count for workload, count in lacking.items() if workload not in found})
    return missing, lacking - missing


def _pods_in_status(snapshot: Snapshot) -> Counter[Workload]:
    owners = [(kind, owner) for kind in _OWNER_KINDS for owner in snapshot.table(kind).values()]
    newest_pod = newest_pod_time(snapshot)
    newest_owner = max((owner.metadata.creation_timestamp or LONG_AGO for _, owner in owners), default=LONG_AGO)
    expected: Counter[Workload] = Counter()
    for kind, owner in owners:
        workload = Workload(owner.metadata.namespace, kind, owner.name)
        if kind == "ReplicaSet" and (controller := owner.metadata.controller):
            workload = Workload(workload.namespace, controller.kind, controller.name)
            if snapshot.owner(workload.namespace, controller):
                continue  # The Deployment's own status counts these pods.
        created = owner.metadata.creation_timestamp or LONG_AGO
        may_be_newer_than_pod_list = created > newest_pod and newest_owner - created < _LONGEST_DUMP
        if _should_have_pods(owner) and not may_be_newer_than_pod_list:
            expected[workload] += owner.status.replicas
    return expected


def _should_have_pods(owner: Owner) -> bool:
    """An owner that is starting, stopping or being changed may count pods that the list of pods lacks."""
    if owner.metadata.deletion_timestamp or owner.stale:
        return False
    if any(each.type == "Available" and each.status == "False" for each in owner.status.conditions):
        return False
    return owner.spec.replicas > 0 and owner.status.replicas > 0


def _names(workloads: Iterable[Workload]) -> str:
    return listed(f"{each.kind} {each.namespace}/{each.name}" for each in sorted(workloads))
