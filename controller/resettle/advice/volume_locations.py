"""Where volumes are. Volumes with the same topology share one answer."""

from typing import NamedTuple

import numpy as np

from resettle.model.meta import HOSTNAME, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume
from resettle.scheduler.arrays import Mask
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.reach import describe_location, volume_reach

_TOPOLOGY_LABELS = (ZONE, REGION, LEGACY_ZONE, LEGACY_REGION)


class Place(NamedTuple):
    nodes: Mask
    zones: frozenset[str]
    # The one node that the volume is tied to by name, as local disks are under any driver.
    host: str


class Disk(NamedTuple):
    """A claim that outlives its pod, and its volume."""

    claim: Claim
    volume: PersistentVolume
    place: Place


class Places:
    def __init__(self, snapshot: Snapshot, nodes: Nodes) -> None:
        self._snapshot = snapshot
        self._nodes = nodes
        self._places: dict[object, Place] = {}
        self._disks: dict[str, list[Disk]] = {}

    def of(self, volume: PersistentVolume) -> Place:
        labels = volume.metadata.labels
        key = (volume.spec.node_affinity.required, *map(labels.get, _TOPOLOGY_LABELS))
        place = self._places.get(key)
        if place is None:
            mask = volume_reach(self._nodes, volume)
            place = Place(mask, zones_of(self._nodes, mask), self._host(volume, mask))
            self._places[key] = place
        return place

    def _host(self, volume: PersistentVolume, mask: Mask) -> str:
        required = volume.spec.node_affinity.required
        if required is None or np.count_nonzero(mask) != 1:
            return ""
        # A zonal disk in a zone of one node reaches one node too, but it does not name that node.
        name = self._nodes.names[int(mask.argmax())]
        rules = (rule for term in required.node_selector_terms for rule in term.match_expressions)
        return name if any(rule.key == HOSTNAME or rule.values == (name,) for rule in rules) else ""

    def disks(self, pod: Pod) -> list[Disk]:
        if pod.key not in self._disks:
            self._disks[pod.key] = self._find_disks(pod)
        return self._disks[pod.key]

    def _find_disks(self, pod: Pod) -> list[Disk]:
        disks = []
        for key in dict.fromkeys(pod.claims):
            claim = self._snapshot.claims.get(key)
            if claim is None or not claim.bound:
                continue
            if volume := self._snapshot.volumes.get(claim.spec.volume_name):
                disks.append(Disk(claim, volume, self.of(volume)))
        return disks

    def reach(self, pod: Pod) -> Mask:
        """The nodes that all of the pod's volumes reach."""
        mask = self._nodes.all
        for disk in self.disks(pod):
            mask = mask & disk.place.nodes
        return mask

    def describe(self, disk: Disk) -> str:
        """Such as 'claim data-db-0 is bound to pv-7, which exists only in zone a'."""
        if not disk.place.nodes.any():
            where = "which no present node can reach"
        elif disk.place.host:
            where = f"which exists only on node {disk.place.host}"
        else:
            where = f"which exists only {describe_location(self._nodes, disk.place.nodes)}"
        return f"claim {disk.claim.name} is bound to {disk.volume.name}, {where}"


def zones_of(nodes: Nodes, mask: Mask) -> frozenset[str]:
    return frozenset(nodes.zones.names[code] for code in np.flatnonzero(nodes.zones.per_domain(mask)))
