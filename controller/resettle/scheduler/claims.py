"""Follows a pod to its claims and their volumes, as the scheduler sees them, and finds the pods that use a claim."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from resettle.model.meta import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, Labels, Metadata
from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector, NodeSelectorTerm, Requirement
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume
from resettle.scheduler.parts import always_kept
from resettle.scheduler.state import State


def _default_class(snapshot: Snapshot) -> str:
    """Return the newest default StorageClass, as admission does. Among equally new ones, the first name wins."""
    defaults = [each for each in snapshot.storage_classes.values() if each.is_default]
    defaults.sort(key=lambda each: each.name)
    newest = max(defaults, key=lambda each: each.metadata.creation_timestamp or snapshot.taken_at, default=None)
    return newest.name if newest else ""


def claims_of(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, Claim | None]]:
    """Yield each claim's key, and the claim if it exists. A pod that is yet to be made gets new ephemeral claims."""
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


@always_kept
class ClaimUsers:
    """Finds the scheduled pods that mount each claim."""

    def __init__(self, state: State) -> None:
        self._users: dict[str, list[Pod]] = defaultdict(list)
        state.follow(self, state.pods.values())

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


class Migrated(NamedTuple):
    """Describes an in-tree disk, which the scheduler treats as a volume of the CSI driver that now serves it."""

    field: str  # Of a pod's volume, and of a PersistentVolume's spec.
    provisioner: str
    driver: str
    zone_key: str | None  # The driver's own zone label, where that takes the place of Kubernetes'.


MIGRATED = (
    Migrated("aws_elastic_block_store", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"),
    Migrated("gce_persistent_disk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "topology.gke.io/zone"),
    Migrated("azure_disk", "kubernetes.io/azure-disk", "disk.csi.azure.com", None),
    Migrated("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org", "topology.cinder.csi.openstack.org/zone"),
)
DRIVERS = {each.provisioner: each.driver for each in MIGRATED}


def _zone_key(rules: list[Requirement], labels: Labels) -> str:
    """Return the zone label that a volume goes by. Its node affinity counts before its labels."""
    for keys in ({rule.key for rule in rules}, labels):
        for key in (ZONE, LEGACY_ZONE):
            if key in keys:
                return key
    return ZONE


def bound_affinity(volume: PersistentVolume) -> NodeSelector | None:
    """Return the node affinity that the scheduler applies to a bound volume."""
    required = volume.spec.node_affinity.required
    labels = volume.metadata.labels
    driver_key = next((each.zone_key for each in MIGRATED if getattr(volume.spec, each.field)), None)
    if driver_key is None:
        return required

    terms = required.node_selector_terms if required else ()
    rules = [rule for term in terms for rule in term.match_expressions]
    zone_key = _zone_key(rules, labels)
    renamed = {LEGACY_REGION: REGION} if zone_key == LEGACY_ZONE else {}
    added: tuple[Requirement, ...] = ()
    if any(rule.key == zone_key and rule.values for rule in rules):
        renamed[zone_key] = driver_key
    elif zone_key in labels:
        # A regional disk lists its zones in one label, joined by two underscores.
        added = (Requirement(driver_key, "In", tuple(labels[zone_key].split("__"))),)
    elif required is None:
        return None

    def translated(term: NodeSelectorTerm) -> NodeSelectorTerm:
        own = (replace(rule, key=renamed.get(rule.key, rule.key)) for rule in term.match_expressions)
        return replace(term, match_expressions=(*own, *added))

    return NodeSelector(tuple(map(translated, terms or (NodeSelectorTerm(),))))
