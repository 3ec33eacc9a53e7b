"""Follows a pod to its claims, and finds the pods that use a claim."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from resettle.model.meta import Metadata
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume
from resettle.scheduler.state import State


def _default_class(snapshot: Snapshot) -> str:
    """The newest of the default classes, as admission chooses."""
    classes = sorted((c for c in snapshot.storage_classes.values() if c.is_default), key=lambda c: c.name)
    newest = max(classes, key=lambda c: c.metadata.creation_timestamp or snapshot.taken_at, default=None)
    return newest.name if newest else ""


def claims_of(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, Claim | None]]:
    """Each claim's key, and the claim if it exists. A pod that is yet to be made gets new ephemeral claims."""
    if pod.claim_volumes:
        yield from ((key, snapshot.claims.get(key)) for key in dict.fromkeys(pod.claims))
    for volume in pod.shape.volumes:
        if volume.ephemeral:
            key = f"{pod.api_key}-{volume.name}"
            claim = snapshot.claims.get(key)
            owner = claim.metadata.controller if claim else None
            if owner is None or owner.uid != pod.uid:
                spec = volume.ephemeral.volume_claim_template.spec
                if spec.storage_class_name is None:
                    spec = replace(spec, storage_class_name=_default_class(snapshot))
                claim = Claim(Metadata(f"{pod.name}-{volume.name}", pod.namespace), spec)
            yield key, claim


def bound_volumes(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[Claim, PersistentVolume]]:
    for _, claim in claims_of(snapshot, pod):
        if claim and claim.bound and (volume := snapshot.volumes.get(claim.spec.volume_name)):
            yield claim, volume


class ClaimUsers:
    def __init__(self, state: State) -> None:
        self._users: dict[str, list[Pod]] = defaultdict(list)
        for pod in state.pods.values():
            self.change(pod, 0, 1)

    def change(self, pod: Pod, node: int, step: int) -> None:
        for key in pod.claims if pod.claim_volumes else ():
            if step > 0:
                self._users[key].append(pod)
            else:
                self._users[key] = [user for user in self._users[key] if user is not pod]

    def of(self, claim: str) -> list[Pod]:
        return self._users.get(claim, [])
