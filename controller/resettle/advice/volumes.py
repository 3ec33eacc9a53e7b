"""Checks for data that one failure would take away: SingleZoneData, FragileData and ImmediateBinding."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.advice.context import AdviceContext, Finding, names, zones_of
from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.pods import Pod
from resettle.model.storage import PersistentVolume, StorageClass
from resettle.scheduler.plugins import node_affinity
from resettle.wording import counted, listed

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


def single_zone_data(context: AdviceContext) -> Iterator[Finding]:
    if not context.multi_zone:
        return
    for workload, pods in context.with_claims.items():
        bound = [pod for pod in pods if context.places.disks(pod)]
        # A single replica has to be somewhere.
        if len(bound) < 2:
            continue
        zone = _only_zone(context, bound)
        if not zone:
            continue
        # One StatefulSet for each zone is a way to spread, not a fault.
        allowed = zones_of(context.nodes, node_affinity.required(context.nodes, bound[0].shape.required_nodes))
        if others := sorted(allowed - {zone}):
            yield Finding(
                "SingleZoneData",
                workload.key,
                f"The volumes of all {len(bound):,} replicas are in zone {zone}, and none is in {listed(others)}. "
                "If that zone fails, no replica can start elsewhere. No eviction or anti-affinity can fix that.",
                "Give it a zone spread constraint and a StorageClass with WaitForFirstConsumer. Then rebuild one "
                "replica at a time on a new volume in another zone, from its peers or from a backup.",
                len(bound),
            )


def _only_zone(context: AdviceContext, pods: list[Pod]) -> str:
    found: set[str] = set()
    for pod in pods:
        zones = frozenset.intersection(*(disk.place.zones for disk in context.places.disks(pod)))
        found |= zones or {""}
        if len(found) > 1:
            return ""
    return found.pop()


def fragile_data(context: AdviceContext) -> Iterator[Finding]:
    rows = {node.name: known_keys.find(On.LABEL, Meaning.SPOT, node.metadata.labels) for node in context.nodes.objects}
    spot = {name: row.pattern for name, row in rows.items() if row}
    # Without spot nodes, only a pod with a claim can be at risk.
    workloads = context.movable if spot else context.with_claims
    for workload, pods in workloads.items():
        causes = [cause for cause in (_on_one_disk(context, pods), _on_spot_nodes(context, pods, spot)) if cause]
        if causes:
            evidence, fixes = zip(*causes, strict=True)
            yield Finding("FragileData", workload.key, " ".join(evidence), " ".join(fixes), len(pods))


def _on_one_disk(context: AdviceContext, pods: list[Pod]) -> tuple[str, str] | None:
    hosts: set[str] = set()
    claims: set[str] = set()
    for pod in pods:
        if not pod.claim_volumes:
            continue
        disks = context.places.disks(pod)
        local = [disk for disk in disks if disk.place.host or disk.volume.on_a_node_disk]
        # A hostPath volume names no node: its data is wherever the pod is.
        hosts |= {disk.place.host or pod.node for disk in local}
        claims |= {disk.claim.name for disk in local}
        if len(hosts) > 1 or (disks and not local):
            return None
    host = hosts.pop() if hosts else ""
    if not host:
        return None
    return (
        f"Its data ({listed(sorted(claims))}) is on the disk of node {host}, and it has no replica with data on "
        "another node. Losing that node loses the data.",
        "Back the data up. Then move it to network storage, or add a replica on another node.",
    )


def _on_spot_nodes(context: AdviceContext, pods: list[Pod], spot: dict[str, str]) -> tuple[str, str] | None:
    exposed = [pod for pod in pods if pod.node in spot and _stateful(context, pod)]
    if not exposed:
        return None
    hosts = sorted({pod.node for pod in exposed})
    return (
        f"It keeps state, and has {counted(len(exposed), 'pod')} ({names(exposed)}) on spot capacity "
        f"({listed(hosts)}), which can be taken away at short notice, whatever its budget says.",
        f"Keep it off nodes labelled {spot[hosts[0]]} with a required node affinity.",
    )


def _stateful(context: AdviceContext, pod: Pod) -> bool:
    if pod.owner_kind == "StatefulSet":
        return True
    return bool(pod.claim_volumes) and any(disk.claim.single_node for disk in context.places.disks(pod))


def immediate_binding(context: AdviceContext) -> Iterator[Finding]:
    """Find StorageClasses that choose a volume's zone before its pod has a node."""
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
    """Return all StorageClasses or, in a plan for a part of the cluster, those that its claims use."""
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
