"""While a move has no replacement, asks its owner why: it may want none, or may be unable to create one."""

from datetime import datetime, timedelta

from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.model.creation_errors import TOLD_IN_EVENTS, CreationError, creation_error
from resettle.model.meta import OwnerReference
from resettle.model.pods import Pod
from resettle.model.snapshot import is_built_in

# Each check is a request. Nor is the first made at once: in the usual case the replacement appears before it.
_EVERY = 2.0
_CLOCK_SKEW = timedelta(seconds=5)
# An owner keeps only the text of its error. These are admission's and validation's; a fault of etcd has none of them.
_REFUSALS = ("is forbidden", "is invalid", "denied the request", "failed calling webhook")
# A quota counts the original until it is gone. The others are said while a quota or the API server is starting.
_PASSING_REFUSALS = ("exceeded quota", "status unknown for quota", "not yet ready to handle request")


class OwnerCheck:
    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        # All three are as of the last check.
        self.wants_no_more = False
        self.error: CreationError | None = None
        self.is_refused = False  # Whether that error is one that will not pass by itself.
        self._cluster = cluster
        self._clock = clock
        self._checked_at = clock.monotonic()

    def check_if_due(self, namespace: str, reference: OwnerReference, pods: list[Pod], requested_at: datetime) -> None:
        """`pods` are the owner's, but for the original."""
        # Only these owners say how many pods they want, and why they cannot make them.
        if not is_built_in(reference) or self._clock.monotonic() - self._checked_at < _EVERY:
            return
        self._checked_at = self._clock.monotonic()
        kind = reference.kind
        owner = self._cluster.confirm(kind, f"{namespace}/{reference.name}")
        if owner is None or owner.metadata.deletion_timestamp:
            self.wants_no_more = True
            return
        self.wants_no_more = kind != "Job" and owner.spec.replicas <= sum(pod.active for pod in pods)

        # The original itself may have been the only sign that an older error was mended.
        events = self._cluster.failed_creates(namespace, requested_at - _CLOCK_SKEW) if kind in TOLD_IN_EVENTS else {}
        earlier = self.error
        self.error = creation_error(kind, owner, events.get(owner.metadata.uid), pods)
        # A controller tries again at once, so an error counts when it is there at the next check too.
        self.is_refused = earlier is not None and self.error is not None and _is_lasting_refusal(self.error.message)


def _is_lasting_refusal(message: str) -> bool:
    is_refusal = any(words in message for words in _REFUSALS)
    return is_refusal and not any(words in message for words in _PASSING_REFUSALS)
