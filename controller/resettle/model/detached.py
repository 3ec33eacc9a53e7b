"""A pod that a surge has taken from its ReplicaSet, and the marks by which any process can put it back."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from resettle.model.meta import LONG_AGO, OwnerReference
from resettle.model.pods import Pod, PodLabels

HASH_LABEL = "pod-template-hash"
# A label, so that such pods can be listed. Its value is the hash that was taken off.
DETACHED_LABEL = "resettle.dev/detached"
_FROM_ANNOTATION = "resettle.dev/detached-from"
_UNTIL_ANNOTATION = "resettle.dev/detached-until"
_NAME_AND_UID = re.compile(r"(?P<name>[a-z0-9][a-z0-9.-]*)/(?P<uid>[^/]+)")


@dataclass(frozen=True)
class Detachment:
    """Its patches are for a pod's metadata. The chart's admission policy allows just these."""

    template_hash: str
    replica_set: str  # Empty if someone has spoilt the mark.
    replica_set_uid: str
    until: datetime  # After this, its move is over, and the pod is anyone's to put back.

    @classmethod
    def of(cls, pod: Pod) -> "Detachment | None":
        template_hash = pod.labels.get(DETACHED_LABEL)
        if not template_hash:
            return None
        until = _time_or_long_ago(pod.annotations.detached_until)
        if owner := _NAME_AND_UID.fullmatch(pod.annotations.detached_from):
            return cls(template_hash, owner["name"], owner["uid"], until)
        # With nothing but the label, a pod of another kind of owner was never ours.
        return cls(template_hash, "", "", until) if pod.owner_kind in ("", "ReplicaSet") else None

    def to_detach(self) -> dict[str, Any]:
        annotations = {
            _FROM_ANNOTATION: f"{self.replica_set}/{self.replica_set_uid}",
            _UNTIL_ANNOTATION: f"{self.until:%Y-%m-%dT%H:%M:%SZ}",
        }
        return {"labels": {HASH_LABEL: None, DETACHED_LABEL: self.template_hash}, "annotations": annotations}

    def to_restore_hash(self) -> dict[str, Any]:
        return {"labels": {HASH_LABEL: self.template_hash}}

    def to_clear_marks(self) -> dict[str, Any]:
        return {"labels": {DETACHED_LABEL: None}, "annotations": {_FROM_ANNOTATION: None, _UNTIL_ANNOTATION: None}}

    def to_restore_owner(self, pod: Pod) -> dict[str, Any]:
        owner = OwnerReference("ReplicaSet", self.replica_set, "apps/v1", self.replica_set_uid, controller=True)
        labels = {HASH_LABEL: self.template_hash, DETACHED_LABEL: None}
        return self.to_clear_marks() | {"labels": labels, "ownerReferences": [*pod.owners, owner]}


def is_detached(pod: Pod) -> bool:
    return HASH_LABEL not in pod.labels and Detachment.of(pod) is not None


def as_detached(pod: Pod) -> Pod:
    """The pod as the scheduler sees it beside its replacement, under a key of its own."""
    labels = PodLabels({key: value for key, value in pod.labels.items() if key != HASH_LABEL})
    return replace(pod, key=f"{pod.key} (detached)", labels=labels, owners=(), owner=None)


def _time_or_long_ago(text: str) -> datetime:
    """A mark that someone has spoilt must not keep the pod detached."""
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        return LONG_AGO
