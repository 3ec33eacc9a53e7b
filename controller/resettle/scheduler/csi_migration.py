"""In-tree disks, which the scheduler treats as volumes of the CSI drivers that now serve them."""

from typing import NamedTuple

from msgspec.structs import replace

from resettle.model.meta import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, Labels
from resettle.model.selectors import NodeSelector, NodeSelectorTerm, Requirement
from resettle.model.storage import PersistentVolume


class Migrated(NamedTuple):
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
    """The zone label that a volume goes by. Its node affinity counts before its labels."""
    for keys in ({rule.key for rule in rules}, labels):
        for key in (ZONE, LEGACY_ZONE):
            if key in keys:
                return key
    return ZONE


def bound_affinity(volume: PersistentVolume) -> NodeSelector | None:
    """The node affinity that the scheduler applies to a bound volume."""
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
