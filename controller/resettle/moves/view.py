"""What `reconcile` sees of the cluster for one move, and how that is gathered."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from resettle.cluster.eviction import Answer
from resettle.model.meta import LONG_AGO, OwnerReference
from resettle.model.nodes import Node
from resettle.model.owners import FailedCreate, Owner
from resettle.model.pod_moves import Counters, PodMove
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot, is_built_in
from resettle.moves.room import RoomView, look_at_room
from resettle.planning.refusal import Refusal
from resettle.planning.surge_conditions import last_objection


@dataclass(frozen=True)
class View:
    original: Pod | None = None
    replacement: Pod | None = None  # This is the pod that the record names, or else the one that it should name.
    node: Node | None = None  # The replacement is on it.
    is_draining: bool = False  # This is about the original's node.
    siblings: Sequence[Pod] = ()  # These are the owner's pods, except the original.
    owners: Sequence[Owner | None] = ()  # These follow `spec.owners`. None is for one that is gone or not built in.
    counters: Counters | None = None  # The workload's last move has left these.
    # These two are gathered only for a surge that has settled.
    objection: Refusal | None = None
    counts_as_disrupted: bool = False  # A budget has the original among its `disruptedPods`.
    room: RoomView | None = None  # This is for a move that makes room.
    # The rest tells what has just been done.
    is_admitted: bool = False
    is_fresh: bool = False  # The objects come from the API server, and not only from the watches.
    failed_create: FailedCreate | None = None  # Only a fresh view has the owner's event.
    answer: Answer | None = None
    put_back_waits_for: str | None = None  # It is empty once the pod is back.


class Objects(Protocol):
    """`LiveCluster` is one source of objects, and `SnapshotObjects` the other."""

    def watched(self, kind: str, key: str) -> Any: ...

    def pods_owned_by(self, namespace: str, owner: OwnerReference) -> list[Pod]: ...

    def pods_on(self, node: str) -> list[Pod]: ...

    def snapshot(self, with_pods: bool = True) -> Snapshot: ...


class SnapshotObjects:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def watched(self, kind: str, key: str) -> Any:
        return self._snapshot.table(kind).get(key)

    def pods_owned_by(self, namespace: str, owner: OwnerReference) -> list[Pod]:
        return [pod for pod in self._snapshot.pods.values() if pod.owner and pod.owner.uid == owner.uid]

    def pods_on(self, node: str) -> list[Pod]:
        return [pod for pod in self._snapshot.pods.values() if pod.node == node]

    def snapshot(self, with_pods: bool = True) -> Snapshot:
        return self._snapshot


def look(
    objects: Objects, move: PodMove, claimed: Container[str], counters: Counters | None, on_record: Iterable[PodMove]
) -> View:
    """`claimed` has the UIDs of the pods that other moves have taken for their replacements."""
    spec = move.spec
    original: Pod | None = objects.watched("Pod", move.pod_key)
    # A StatefulSet gives a new pod the name of the old one.
    if original and original.uid != spec.pod_uid:
        original = None
    owned = objects.pods_owned_by(move.namespace, spec.owners[0].reference) if spec.owners else []
    siblings = [pod for pod in owned if pod.uid != spec.pod_uid]
    replacement = _replacement(move, siblings, claimed)
    source: Node | None = objects.watched("Node", spec.source)
    objection = None
    counts_as_disrupted = False
    if original and move.status.phase == "Settled":
        snapshot = objects.snapshot()
        objection = last_objection(snapshot, original, spec)
        budgets = (budget for budget in snapshot.budgets.values() if budget.metadata.namespace == move.namespace)
        counts_as_disrupted = any(spec.pod in budget.status.disrupted_pods for budget in budgets)
    return View(
        original=original,
        replacement=replacement,
        node=objects.watched("Node", replacement.node) if replacement else None,
        is_draining=source is not None and source.is_draining,
        siblings=siblings,
        owners=[_owner(objects, move.namespace, owner.reference) for owner in spec.owners],
        counters=counters,
        objection=objection,
        counts_as_disrupted=counts_as_disrupted,
        room=look_at_room(objects.watched, objects.pods_on, move, on_record),
    )


def objects_around(move: PodMove) -> Iterator[tuple[str, str]]:
    """Yield the kind and key of each object that the move's view rests on, except its pod."""
    status = move.status
    for owner in move.spec.owners:
        if is_built_in(owner.reference):
            yield owner.kind, f"{move.namespace}/{owner.name}"
    if status.replacement:
        yield "Pod", move.replacement_key
    if status.node:
        yield "Node", status.node
    if move.is_held:
        yield "Node", move.spec.source
    if status.phase == "Settled":
        yield "Namespace", move.namespace
        for budget in move.spec.budgets:
            yield "PodDisruptionBudget", f"{move.namespace}/{budget}"


def _replacement(move: PodMove, siblings: list[Pod], claimed: Container[str]) -> Pod | None:
    """Nothing links a new pod to the one that it replaces, so it is the oldest new one that no other move has."""
    spec = move.spec
    if move.status.replacement_uid:
        return next((pod for pod in siblings if pod.uid == move.status.replacement_uid), None)
    # Both times are the API server's, so our own clock may be wrong.
    made_since = (pod for pod in siblings if (pod.created or LONG_AGO) >= (spec.newest_pod_created or LONG_AGO))
    new = [pod for pod in made_since if pod.active and pod.uid not in spec.newest_pods and pod.uid not in claimed]
    if move.owner_kind == "StatefulSet":
        new = [pod for pod in new if pod.name == spec.pod]
    return min(new, key=lambda pod: (pod.created or LONG_AGO, pod.name), default=None)


def _owner(objects: Objects, namespace: str, reference: OwnerReference) -> Owner | None:
    if not is_built_in(reference):
        return None
    owner: Owner | None = objects.watched(reference.kind, f"{namespace}/{reference.name}")
    return owner if owner and owner.metadata.uid == reference.uid else None
