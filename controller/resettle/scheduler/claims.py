"""Follows a pod to its claims, and finds the pods that use a claim."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from resettle.model.meta import Metadata
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume
from resettle.scheduler.parts import kept
from resettle.scheduler.state import State


def _default_class(snapshot: Snapshot) -> str:
    """The newest of the default classes, as admission chooses. Among equally new ones, the first by name."""
    defaults = [each for each in snapshot.storage_classes.values() if each.is_default]
    defaults.sort(key=lambda each: each.name)
    newest = max(defaults, key=lambda each: each.metadata.creation_timestamp or snapshot.taken_at, default=None)
    return newest.name if newest else ""


def claims_of(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, Claim | None]]:
    """Each claim's key, and the claim if it exists. A pod that is yet to be made gets new ephemeral claims."""
    if pod.claim_volumes:
        for key in dict.fromkeys(pod.claims):
            yield key, snapshot.claims.get(key)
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
        if claim is None or not claim.bound:
            continue
        if volume := snapshot.volumes.get(claim.spec.volume_name):
            yield claim, volume


@kept
class ClaimUsers:
    """The scheduled pods that mount each claim."""

    def __init__(self, state: State) -> None:
        self._users: dict[str, list[Pod]] = defaultdict(list)
        for pod in state.pods.values():
            self.change(pod, state.position(pod), 1)
        state.follow(self)

    def change(self, pod: Pod, node: int, step: int) -> None:
        if not pod.claim_volumes:
            return
        for key in pod.claims:
            if step > 0:
                self._users[key].append(pod)
            else:
                self._users[key] = [user for user in self._users[key] if user is not pod]

    def of(self, claim: str) -> list[Pod]:
        return self._users.get(claim, [])
