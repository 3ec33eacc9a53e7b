"""The marks that resettle leaves on a pod or a node during a move, by which any process can undo the change.

A surge detaches a pod: it makes the Deployment the pod's controller, and the ReplicaSet a plain owner. The ReplicaSet
then makes a replacement. The pod keeps its labels, and the garbage collector keeps it while either owner exists.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from resettle.model.meta import LONG_AGO, OwnerReference
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.model.taints import steering_deadline

HASH_LABEL = "pod-template-hash"
# The label lets such pods be listed. Cilium leaves a key with this start out of a pod's identity.
DETACHED_LABEL = "pod-template-hash.resettle.dev/detached"
# An earlier release set this label, took the hash off the pod, and so left the pod with no owner.
HASH_TAKEN_LABEL = "resettle.dev/detached"
_FROM_ANNOTATION = "resettle.dev/detached-from"
_UNTIL_ANNOTATION = "resettle.dev/detached-until"
_NAME_AND_UID = re.compile(r"(?P<name>[a-z0-9][a-z0-9.-]*)/(?P<uid>[^/]+)")


@dataclass(frozen=True)
class Detachment:
    """Its methods give strategic merge patches for a pod's metadata. The chart's admission policy allows just these."""

    template_hash: str
    replica_set: str  # This is empty if someone has spoilt the mark.
    replica_set_uid: str
    until: datetime  # After this, the move is over, and any process may put the pod back.

    @classmethod
    def of(cls, pod: Pod) -> "Detachment | None":
        template_hash = pod.labels.get(DETACHED_LABEL) or pod.labels.get(HASH_TAKEN_LABEL)
        if not template_hash:
            return None
        until = _time_or_long_ago(pod.annotations.detached_until)
        if owner := _NAME_AND_UID.fullmatch(pod.annotations.detached_from):
            return cls(template_hash, owner["name"], owner["uid"], until)
        # With nothing but the label, a pod of another kind of owner was never ours.
        return cls(template_hash, "", "", until) if pod.owner_kind in ("", "ReplicaSet", "Deployment") else None

    def to_detach(self, deployment: OwnerReference) -> dict[str, Any]:
        annotations = {
            _FROM_ANNOTATION: f"{self.replica_set}/{self.replica_set_uid}",
            _UNTIL_ANNOTATION: f"{self.until:%Y-%m-%dT%H:%M:%SZ}",
        }
        owners = [{"uid": self.replica_set_uid, "controller": False}, replace(deployment, controller=True)]
        return {"labels": {DETACHED_LABEL: self.template_hash}, "annotations": annotations, "ownerReferences": owners}

    def to_restore(self, pod: Pod, replica_set_uid: str) -> dict[str, Any]:
        """Give the pod back to the ReplicaSet with this UID. One that was made anew adopts the pod by itself."""
        if pod.owner is None or HASH_LABEL not in pod.labels:
            return {"labels": {HASH_LABEL: self.template_hash}}
        owners: list[dict[str, Any]] = [{"uid": pod.owner.uid, "$patch": "delete"}]
        for owner in pod.owners:
            if owner.kind == "ReplicaSet" and not owner.controller:
                # With only a deleted owner left, the garbage collector would remove the pod.
                change = {"controller": True} if owner.uid == replica_set_uid else {"$patch": "delete"}
                owners.append({"uid": owner.uid, **change})
        return {"ownerReferences": owners}

    def to_clear_marks(self) -> dict[str, Any]:
        labels = {DETACHED_LABEL: None, HASH_TAKEN_LABEL: None}
        return {"labels": labels, "annotations": {_FROM_ANNOTATION: None, _UNTIL_ANNOTATION: None}}


@dataclass(frozen=True)
class Marks:
    """The marked pods and the tainted nodes of a cluster, each with the time by which it must be undone."""

    pods: list[tuple[Pod, Detachment]]
    nodes: dict[str, datetime]

    @classmethod
    def among(cls, pods: Iterable[Pod], nodes: Iterable[Node]) -> "Marks":
        marked = [(pod, marks) for pod in pods if not pod.terminating and (marks := Detachment.of(pod))]
        tainted = {node.name: steering_deadline(taint.value) for node in nodes if (taint := node.steering_taint)}
        return cls(marked, tainted)

    @property
    def deadlines(self) -> list[datetime]:
        return [*(marks.until for _, marks in self.pods), *self.nodes.values()]

    def due_by(self, moment: datetime) -> "Marks":
        """Leave out the marks that may belong to a process that is still at work."""
        pods = [(pod, marks) for pod, marks in self.pods if marks.until <= moment]
        return Marks(pods, {name: until for name, until in self.nodes.items() if until <= moment})


def is_detached(pod: Pod) -> bool:
    return (pod.owner_kind == "Deployment" or HASH_LABEL not in pod.labels) and Detachment.of(pod) is not None


def as_detached(pod: Pod) -> Pod:
    """Return the pod as the scheduler sees it beside its replacement, under a key of its own."""
    return replace(pod, key=f"{pod.key} (detached)", owners=(), owner=None)


def _time_or_long_ago(text: str) -> datetime:
    """A mark that someone has spoilt must not keep the pod detached."""
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        return LONG_AGO
