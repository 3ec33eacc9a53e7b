"""A pod that a surge has taken from its ReplicaSet, and the marks by which any process can put it back."""

from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from resettle.model.meta import LONG_AGO
from resettle.model.pods import Pod, PodLabels

HASH_LABEL = "pod-template-hash"
# A label, so that such pods can be listed. Its value is the hash that was taken off.
DETACHED_LABEL = "resettle.dev/detached"
FROM_ANNOTATION = "resettle.dev/detached-from"
UNTIL_ANNOTATION = "resettle.dev/detached-until"


@dataclass(frozen=True)
class Detachment:
    template_hash: str
    replica_set: str
    replica_set_uid: str
    until: datetime  # After this, its move is over, and the pod is anyone's to put back.

    @classmethod
    def of(cls, pod: Pod) -> "Detachment | None":
        if DETACHED_LABEL not in pod.labels:
            return None
        name, _, uid = pod.annotations.detached_from.partition("/")
        return cls(pod.labels[DETACHED_LABEL], name, uid, _time_or_long_ago(pod.annotations.detached_until))

    @property
    def annotations(self) -> dict[str, str]:
        return {
            FROM_ANNOTATION: f"{self.replica_set}/{self.replica_set_uid}",
            UNTIL_ANNOTATION: f"{self.until:%Y-%m-%dT%H:%M:%SZ}",
        }


def is_detached(pod: Pod) -> bool:
    return DETACHED_LABEL in pod.labels and HASH_LABEL not in pod.labels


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
