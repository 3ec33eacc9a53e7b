"""ImmediateBinding: classes that choose a volume's zone before its pod has a node."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.advice.volume_locations import zones_of
from resettle.model.storage import PersistentVolume, StorageClass
from resettle.wording import counted

# Consulted only for a class that has made no volume yet.
_ZONAL_PROVISIONERS = {
    "ebs.csi.aws.com",
    "ebs.csi.eks.amazonaws.com",
    "kubernetes.io/aws-ebs",
    "pd.csi.storage.gke.io",
    "kubernetes.io/gce-pd",
    "disk.csi.azure.com",
    "kubernetes.io/azure-disk",
    "cinder.csi.openstack.org",
    "kubernetes.io/cinder",
}


def immediate_binding(context: AdviceContext) -> Iterator[Finding]:
    classes = [c for c in context.snapshot.storage_classes.values() if c.volume_binding_mode == "Immediate"]
    if not context.multi_zone or not classes:
        return
    volumes: dict[str, list[PersistentVolume]] = defaultdict(list)
    for volume in context.snapshot.volumes.values():
        volumes[volume.spec.storage_class_name].append(volume)
    used = _classes_in_scope(context)
    for storage_class in classes:
        relevant = storage_class.provisions and (storage_class.is_default or storage_class.name in used)
        if not relevant:
            continue
        if evidence := _why_zonal(context, storage_class, volumes[storage_class.name]):
            subject = "This is the default class. It" if storage_class.is_default else "This class"
            yield Finding(
                "ImmediateBinding",
                f"StorageClass/{storage_class.name}",
                f"{subject} binds at once, and "
                f"{evidence}. Each volume gets its zone before the scheduler has looked at its pod.",
                "Delete the class and create it with this mode, which cannot be edited. Its volumes are not touched.",
                len(volumes[storage_class.name]),
                "volumeBindingMode: WaitForFirstConsumer\n",
            )


def _classes_in_scope(context: AdviceContext) -> set[str]:
    """All of them, or in a plan for a part of the cluster, those that its claims use."""
    if not context.narrowed:
        return set(context.snapshot.storage_classes)
    keys = (key for pods in context.with_claims.values() for pod in pods for key in pod.claims)
    claims = map(context.snapshot.claims.get, keys)
    return {claim.storage_class for claim in claims if claim}


def _why_zonal(context: AdviceContext, storage_class: StorageClass, volumes: list[PersistentVolume]) -> str:
    allowed = storage_class.allowed_nodes
    nodes = context.nodes.selected(allowed) if allowed else context.nodes.all
    allowed_zones = len(zones_of(context.nodes, nodes))
    if allowed_zones < 2:
        return ""  # Waiting would give the same zone.
    if volumes:
        zonal = sum(len(context.places.of(volume).zones) < allowed_zones for volume in volumes)
        return f"it has made {counted(zonal, 'zonal volume')}" if zonal else ""
    rules = (rule for term in storage_class.allowed_topologies for rule in term.match_label_expressions)
    zonal_topology = any("zone" in rule.key for rule in rules)
    known = storage_class.provisioner in _ZONAL_PROVISIONERS
    return f"{storage_class.provisioner} makes zonal volumes" if known or zonal_topology else ""
