"""ImmediateBinding: classes that choose a volume's zone before its pod has a node."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.advice.finding import Finding
from resettle.advice.places import zones_of
from resettle.advice.survey import Survey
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


def immediate_binding(survey: Survey) -> Iterator[Finding]:
    classes = [c for c in survey.snapshot.storage_classes.values() if c.volume_binding_mode == "Immediate"]
    if not survey.multi_zone or not classes:
        return
    volumes: dict[str, list[PersistentVolume]] = defaultdict(list)
    for volume in survey.snapshot.volumes.values():
        volumes[volume.spec.storage_class_name].append(volume)
    claims = (survey.snapshot.claims.get(key) for pods in survey.with_claims.values() for p in pods for key in p.claims)
    used = (
        {claim.storage_class for claim in claims if claim} if survey.narrowed else set(survey.snapshot.storage_classes)
    )
    for storage_class in classes:
        relevant = storage_class.provisions and (storage_class.is_default or storage_class.name in used)
        if relevant and (evidence := _why_zonal(survey, storage_class, volumes[storage_class.name])):
            yield Finding(
                "ImmediateBinding",
                f"StorageClass/{storage_class.name}",
                f"This {'is the default class. It' if storage_class.is_default else 'class'} binds at once, and "
                f"{evidence}. Each volume gets its zone before the scheduler has looked at its pod.",
                "Delete the class and create it with this mode, which cannot be edited. Its volumes are not touched.",
                len(volumes[storage_class.name]),
                "volumeBindingMode: WaitForFirstConsumer\n",
            )


def _why_zonal(survey: Survey, storage_class: StorageClass, volumes: list[PersistentVolume]) -> str:
    allowed = storage_class.allowed_nodes
    open_zones = len(zones_of(survey.nodes, survey.nodes.selected(allowed) if allowed else survey.nodes.all))
    if open_zones < 2:
        return ""  # Waiting would give the same zone.
    if volumes:
        zonal = sum(len(survey.places.of(volume).zones) < open_zones for volume in volumes)
        return f"it has made {counted(zonal, 'zonal volume')}" if zonal else ""
    zonal_topology = any(
        "zone" in rule.key for t in storage_class.allowed_topologies for rule in t.match_label_expressions
    )
    known = storage_class.provisioner in _ZONAL_PROVISIONERS
    return f"{storage_class.provisioner} makes zonal volumes" if known or zonal_topology else ""
