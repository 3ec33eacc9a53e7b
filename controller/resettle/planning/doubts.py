"""What the model cannot follow."""

from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.plan import Refusal
from resettle.scheduler.claims import claims_of
from resettle.scheduler.plugins import volume_binding

OPT_IN = "allowUnpredictable would move it all the same."


def unreadable(snapshot: Snapshot, pod: Pod) -> Refusal | None:
    """An object that the pod depends on could be read only in part."""
    for kind, key in _objects(snapshot, pod) if snapshot.unreadable else ():
        if problem := snapshot.unreadable.get((kind, key)):
            return Refusal("Unpredictable", f"{kind} {key} could not be understood ({problem}).")
    return None


def _objects(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, str]]:
    yield from (("Pod", pod.key), ("Node", pod.node), ("Namespace", pod.namespace))
    owner = snapshot.owner(pod.namespace, pod.owner)
    for reference in filter(None, (pod.owner, owner.metadata.controller if owner else None)):
        yield reference.kind, f"{pod.namespace}/{reference.name}"
    for key, claim in claims_of(snapshot, pod):
        yield "PersistentVolumeClaim", key
        if claim:
            yield from (("PersistentVolume", claim.spec.volume_name), ("StorageClass", claim.storage_class))


def beyond_the_model(snapshot: Snapshot, pod: Pod, replacement: Pod, allowed: bool) -> Refusal | None:
    spec = replacement.shape.spec
    for key, claim in claims_of(snapshot, replacement):
        if problem := volume_binding.problem(snapshot, key, claim):
            return Refusal("Unpredictable", f"there is no telling where its data is, since {problem}.")
    owner = snapshot.owner(pod.namespace, pod.owner)
    if owner and owner.spec.template and (node := owner.spec.template.spec.node_name):
        return Refusal("WouldReturn", f"its owner's template sets nodeName: {node}, which bypasses the scheduler.")
    if spec.scheduling_gates:
        return Refusal("Unpredictable", "its replacement would wait behind a scheduling gate.")
    if spec.resource_claims and not allowed:
        return Refusal("Unpredictable", f"resettle cannot tell where its device claims can be met. {OPT_IN}")
    return None
