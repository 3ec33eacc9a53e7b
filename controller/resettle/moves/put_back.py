"""Undoes what a move changes: it gives a detached pod back to its ReplicaSet, and removes steering taints.

Each step follows from what the API server shows, so any process can go on after a crash, with or without a record.
"""

from collections.abc import Callable, Iterable

from resettle.clock import Clock
from resettle.cluster.changes import ClusterChanges
from resettle.cluster.client.retries import has_status, is_transient
from resettle.errors import ClusterError
from resettle.model.detached import HASH_LABEL, Detachment, Marks, is_detached
from resettle.model.meta import DELETION_COST, LONG_AGO
from resettle.model.owners import Owner
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod

# Among Ready pods, a ReplicaSet removes the one with the lowest cost. Else it would choose one that shares a node.
# This cost is near the least that is allowed, and odd enough to be known as ours.
_OUR_COST = "-2147483641"
# The ReplicaSet controller usually takes milliseconds.
_PATIENCE = 15.0
_POLL_SECONDS = 0.2


def put_back(
    cluster: ClusterChanges, key: str, uid: str, marks: Detachment, replacement: str = "", *, may_evict: bool = False
) -> str:
    """Take one step, and return what is still to happen. Return nothing once the pod is back. Raise ClusterError."""
    namespace = key.partition("/")[0]
    pod: Pod | None = cluster.confirm("Pod", key)
    # Someone may have taken the label off a pod that is still detached.
    has_lost_marks = pod is not None and pod.owner_kind == "Deployment" and Detachment.of(pod) is None
    if pod is None or pod.uid != uid or pod.terminating or (Detachment.of(pod) != marks and not has_lost_marks):
        _clear_costs(cluster, namespace, marks, replacement)
        return ""

    # The name counts and not the UID, since a Deployment makes a deleted ReplicaSet anew.
    name = marks.replica_set or next((each.name for each in pod.owners if each.kind == "ReplicaSet"), "")
    replica_set = _existing(cluster, "ReplicaSet", namespace, name)
    pods = [each for each in _pods_with_hash(cluster, namespace, marks) if each.owner and each.owner.name == name]
    if is_detached(pod) or has_lost_marks:
        if name and replica_set is None:
            deployment = name.removesuffix(f"-{marks.template_hash}")
            return _remove_if_replaced(cluster, pod, deployment) if may_evict else "Its ReplicaSet is gone."
        if replica_set and pods and len(pods) >= replica_set.spec.replicas:
            # The replacement may not be known, and the newest pod is the likeliest.
            surplus = max(pods, key=lambda each: (each.name == replacement, each.created or LONG_AGO, each.name))
            if surplus.annotations.deletion_cost is None:
                _set_cost(cluster, surplus, _OUR_COST)
        cluster.patch_pod(pod, marks.to_restore(pod, replica_set.metadata.uid if replica_set else ""))
        return f"ReplicaSet {name} has not taken it back."
    # Someone who has changed its other labels has taken it from the ReplicaSet for good.
    if pod.owner is None and pod.active and replica_set and replica_set.selector.matches(pod.labels):
        return f"ReplicaSet {name} has not adopted it."
    if replica_set and len(pods) > replica_set.spec.replicas:
        return f"ReplicaSet {name} has not removed its extra pod."
    _clear_costs(cluster, namespace, marks, replacement)
    cluster.patch_pod(pod, marks.to_clear_marks())
    return ""


def unclaimed(marks: Marks, moves: Iterable[PodMove]) -> Marks:
    """Return the marks that no open move needs."""
    open_moves = [move for move in moves if move.is_open and move.is_complete]
    pods = {move.spec.pod_uid for move in open_moves}
    nodes = {node for move in open_moves for node in move.tainted}
    return Marks(
        [(pod, detachment) for pod, detachment in marks.pods if pod.uid not in pods],
        {name: until for name, until in marks.nodes.items() if name not in nodes},
    )


def undo(cluster: ClusterChanges, clock: Clock, marks: Marks, say: Callable[[str], None]) -> list[str]:
    """Say each mark that is undone, and return a sentence for each that could not be."""
    problems = []
    for name, until in sorted(marks.nodes.items()):
        try:
            cluster.untaint(name, due_by=until)
            say(f"Removed the steering taint from {name}.")
        except ClusterError as error:
            problems.append(f"{name} still has the steering taint. {error}")

    left = {pod.key: (pod, detachment) for pod, detachment in marks.pods}
    waits_for = {}
    give_up_at = clock.monotonic() + _PATIENCE
    while left and clock.monotonic() < give_up_at:
        for key, (pod, detachment) in list(left.items()):
            try:
                waits_for[key] = put_back(cluster, key, pod.uid, detachment, may_evict=True)
            except ClusterError as error:
                waits_for[key] = str(error)
                # After a 404 or a 422 the pod has changed since it was read, and the next step will see that.
                if not is_transient(error) and not has_status(error, 404, 422):
                    del left[key]
            if not waits_for[key]:
                del left[key]
                say(f"{key} is no longer detached.")
        clock.sleep(_POLL_SECONDS if left else 0)
    return problems + [still_detached(key, why) for key, why in waits_for.items() if why]


def still_detached(key: str, why: str) -> str:
    return f"{key} is not back with its ReplicaSet. {why}"


def _remove_if_replaced(cluster: ClusterChanges, pod: Pod, deployment_name: str) -> str:
    """The pod's ReplicaSet is gone. It may be the only pod that serves, so it stays until its Deployment has enough."""
    deployment = _existing(cluster, "Deployment", pod.namespace, pod.owner.name if pod.owner else deployment_name)
    if deployment is None and pod.owner:
        return "Its Deployment is gone, and the garbage collector has yet to remove it."
    if deployment and pod.ready:
        others = (each for each in cluster.list_pods(pod.namespace, HASH_LABEL) if each.owner_kind == "ReplicaSet")
        ready = sum(each.ready and each.active and deployment.selector.matches(each.labels) for each in others)
        if ready < deployment.spec.replicas:
            return "Its ReplicaSet is gone, and its Deployment has too few Ready pods to do without it."
    answer = cluster.evict(pod, None)
    if answer.result not in ("evicted", "gone"):
        raise ClusterError(f"Its ReplicaSet is gone, and its eviction has failed. {answer.message}")
    return "Its ReplicaSet is gone, so it is evicted."


def _existing(cluster: ClusterChanges, kind: str, namespace: str, name: str) -> Owner | None:
    found: Owner | None = cluster.confirm(kind, f"{namespace}/{name}") if name else None
    return None if found is None or found.metadata.deletion_timestamp else found


def _pods_with_hash(cluster: ClusterChanges, namespace: str, marks: Detachment) -> list[Pod]:
    return [pod for pod in cluster.list_pods(namespace, f"{HASH_LABEL}={marks.template_hash}") if pod.active]


def _clear_costs(cluster: ClusterChanges, namespace: str, marks: Detachment, replacement: str) -> None:
    """The ReplicaSet keeps the replacement if another of its pods was not Ready."""
    for pod in _pods_with_hash(cluster, namespace, marks):
        if pod.owner and pod.owner.name == marks.replica_set and pod.annotations.deletion_cost == _OUR_COST:
            _set_cost(cluster, pod, None)
    if replacement:
        # This read keeps a watched view from showing the pod for longer.
        cluster.confirm("Pod", f"{namespace}/{replacement}")


def _set_cost(cluster: ClusterChanges, pod: Pod, cost: str | None) -> None:
    """A refusal must not keep the original detached. The ReplicaSet then chooses by itself."""
    try:
        cluster.patch_pod(pod, {"annotations": {DELETION_COST: cost}})
    except ClusterError as error:
        if is_transient(error):
            raise
