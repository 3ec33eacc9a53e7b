"""Defines what a check is given and what it answers. The context works each shared answer out once."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from resettle.model.codes import AdviceCode
from resettle.model.meta import HOSTNAME, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume
from resettle.model.workloads import Workload, pods_by_workload, workload_of
from resettle.policy.schema import PolicySpec
from resettle.scheduler.arrays import Mask
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.reach import describe_location, volume_reach
from resettle.scheduler.scheduler import Scheduler
from resettle.scheduler.terms import Terms
from resettle.wording import listed

_TOPOLOGY_LABELS = (ZONE, REGION, LEGACY_ZONE, LEGACY_REGION)


class Finding(NamedTuple):
    code: AdviceCode
    object: str  # Such as shop/Deployment/web, or StorageClass/standard.
    message: str  # The evidence.
    fix: str
    pods: int  # How many it concerns, which ranks the findings of one code.
    snippet: str | None = None
    operator: str | None = None  # What manages the object, such as Cluster db.


class PendingFate(NamedTuple):
    """Tells what making room would do for a Pending pod."""

    code: AdviceCode | None  # It has none if the pod only has to wait.
    message: str
    fix: str
    is_cut_short: bool = False  # Other pods have used up the search's work, or one run's moves.


class Place(NamedTuple):
    nodes: Mask
    zones: frozenset[str]
    # The one node that the volume is tied to by name, as local disks are under any driver.
    host: str


class Disk(NamedTuple):
    """Holds a claim that outlives its pod, and its volume."""

    claim: Claim
    volume: PersistentVolume
    place: Place


class Places:
    """Finds where volumes are. Volumes with the same topology share one answer."""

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
        """Return the nodes that all of the pod's volumes reach."""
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


class AdviceContext:
    def __init__(
        self,
        spec: PolicySpec,
        scheduler: Scheduler,
        moved: Iterable[Pod],
        in_scope: Callable[[Pod], bool],
        pending_fates: Callable[[], dict[str, PendingFate]] = dict,
    ) -> None:
        snapshot = scheduler.state.snapshot
        self.snapshot = snapshot
        self.spec = spec
        self.scheduler = scheduler
        self.nodes = scheduler.nodes
        self.moved: dict[Workload, list[Pod]] = {}
        for pod in moved:
            self.moved.setdefault(workload_of(snapshot, pod), []).append(pod)
        self.in_scope = in_scope
        self.pending_fates = cache(pending_fates)
        self.places = Places(snapshot, self.nodes)
        self.multi_zone = len(self.nodes.zones.domains) > 1
        everything = pods_by_workload(snapshot)
        # One pod in scope brings all its replicas in, or the evidence would be about a part of the workload.
        self.all_pods = {workload: pods for workload, pods in everything.items() if any(map(in_scope, pods))}
        self.narrowed = len(self.all_pods) < len(everything)
        self._eligible: dict[object, Mask] = {}

    @cached_property
    def workloads(self) -> dict[Workload, list[Pod]]:
        """Return each workload's pods that are neither finished nor terminating. No list is empty."""
        groups = ((workload, [pod for pod in pods if pod.active]) for workload, pods in self.all_pods.items())
        return {workload: pods for workload, pods in groups if pods}

    @cached_property
    def movable(self) -> dict[Workload, list[Pod]]:
        """Return the same workloads, without DaemonSets and static pods."""
        return {workload: pods for workload, pods in self.workloads.items() if not pods[0].belongs_to_node}

    @cached_property
    def with_claims(self) -> dict[Workload, list[Pod]]:
        """The movable pods that have a claim."""
        groups = ((workload, [pod for pod in pods if pod.claim_volumes]) for workload, pods in self.movable.items())
        return {workload: pods for workload, pods in groups if pods}

    def example_of(self, workload: Workload) -> Pod:
        """A run's moves may have taken all of a workload's pods out of the scope."""
        if workload in self.all_pods:
            return self.all_pods[workload][0]
        return self.moved[workload][-1]

    def eligible(self, pod: Pod) -> Mask:
        """Return the ready nodes that the pod's tolerations and node affinity allow."""
        key = (pod.shape.required_nodes, pod.shape.tolerations, pod.shape.scheduler_name)
        if key not in self._eligible:
            self._eligible[key] = self.scheduler.eligible(pod)
        return self._eligible[key]

    def asks_for_spread(self, pod: Pod) -> bool:
        state = self.scheduler.state
        if configured_constraints(state, pod, self.scheduler.profile(pod)):
            return True
        return any(term.anti and state.part(Terms).matches(term, pod) for term in pod.shape.terms)


def names(pods: Iterable[Pod]) -> str:
    return listed(sorted(pod.name for pod in pods))
