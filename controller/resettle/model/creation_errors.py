"""Owners that want a pod and cannot create it, as when Pod Security, a webhook or a quota refuses it."""

from collections.abc import Iterable, Iterator
from textwrap import shorten
from typing import NamedTuple

from resettle.model.owners import FailedCreate, Owner
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot

# These have the condition ReplicaFailure.
TOLD_IN_STATUS = ("ReplicaSet", "ReplicationController")
# These have no such condition, and only post an event.
TOLD_IN_EVENTS = ("StatefulSet", "Job")
_LONGEST_MESSAGE = 700


class CreationError(NamedTuple):
    kind: str
    owner: Owner
    message: str  # The controller's own words.

    def __str__(self) -> str:
        said = shorten(self.message, _LONGEST_MESSAGE).rstrip(".")
        return f"{self.kind} {self.owner.name} cannot create pods: {said}"


def creation_errors(snapshot: Snapshot) -> Iterator[CreationError]:
    for kind in (*TOLD_IN_STATUS, *TOLD_IN_EVENTS):
        for owner in snapshot.table(kind).values():
            event = snapshot.failed_creates.get(owner.metadata.uid)
            if error := creation_error(kind, owner, event, snapshot.pods.values()):
                yield error


def creation_error(kind: str, owner: Owner, event: FailedCreate | None, pods: Iterable[Pod]) -> CreationError | None:
    """`event` is the owner's latest of its kind, and `pods` has at least the owner's own."""
    if not lacks_pods(kind, owner):
        return None
    for condition in owner.status.conditions:
        if (condition.type, condition.status, condition.reason) == ("ReplicaFailure", "True", "FailedCreate"):
            return CreationError(kind, owner, condition.message)
    if event is None:
        return None
    # An event stays for an hour after its cause is mended.
    own = (pod for pod in pods if pod.owner and pod.owner.uid == owner.metadata.uid)
    if any(pod.created and pod.created > event.at for pod in own):
        return None
    return CreationError(kind, owner, event.message)


def lacks_pods(kind: str, owner: Owner) -> bool:
    """By its controller's own count."""
    spec = owner.spec
    status = owner.status
    if owner.metadata.deletion_timestamp:
        return False
    if kind != "Job":
        return status.replicas < spec.replicas
    if spec.suspend or owner.finished:
        return False
    if spec.completions is None:
        # Once one of its pods has succeeded, such a Job starts no more.
        return not status.succeeded and status.active < spec.parallelism
    return status.active < min(spec.parallelism, spec.completions - status.succeeded)
