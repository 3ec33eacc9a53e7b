"""Models VolumeBinding and VolumeZone.

They check which nodes a bound volume reaches, by its node affinity and by its zone labels, and where an unbound claim
could get a volume. VolumeBinding also scores the storage capacity that this leaves.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resettle.model.meta import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from resettle.model.pods import Pod
from resettle.model.quantities import amount
from resettle.model.selectors import NodeSelector, NodeSelectorTerm, Requirement, Selector, compile_selector
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume, StorageCapacity
from resettle.policy.scheduler import SchedulerProfile, ShapePoint
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.claims import bound_affinity, bound_volumes, claims_of
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.plugins.node_resources import curve_of
from resettle.scheduler.state import State

NAME = "VolumeBinding"
_SCORES_CAPACITY_FROM = (1, 37)
DEFAULT_SHAPE = [ShapePoint(utilization=0, score=10), ShapePoint(utilization=100, score=0)]

_MODERN = {ZONE: ZONE, REGION: REGION, LEGACY_ZONE: ZONE, LEGACY_REGION: REGION}
_UNLABELLED = Selector.of({}, *(Requirement(key, "DoesNotExist") for key in _MODERN))


class Binding(NamedTuple):
    claim: Claim
    volume: PersistentVolume
    nodes: Mask  # Where the claim would get this volume.


def _selected_by_volume(nodes: Nodes, required: NodeSelector | None) -> Mask:
    if required is None:
        return nodes.all
    mask = nodes.none
    for term in required.node_selector_terms:
        # The scheduler shows a volume's selector the node's labels alone, so its fields have no effect.
        if term.match_fields and not term.match_expressions:
            return nodes.all
        by_labels = NodeSelector((NodeSelectorTerm(term.match_expressions),))
        mask = mask | nodes.selected(by_labels)
    return mask


def _suits(volume: PersistentVolume, claim: Claim) -> bool:
    if volume.size < claim.spec.size or volume.spec.volume_mode != claim.spec.volume_mode:
        return False
    if reserved := volume.spec.claim_ref:
        return f"{reserved.namespace}/{reserved.name}" == claim.metadata.key
    selected = claim.spec.selector is None or compile_selector(claim.spec.selector).matches(volume.metadata.labels)
    modes = set(claim.spec.access_modes) <= set(volume.spec.access_modes)
    return volume.status.phase == "Available" and selected and modes


class FreeVolumes:
    """Volumes that no claim has yet, less those that planned pods would take."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._by_class: dict[str, list[PersistentVolume]] = defaultdict(list)
        self._taken: dict[str, set[str]] = {}
        for volume in state.snapshot.volumes.values():
            if volume.status.phase != "Bound" and not volume.metadata.deletion_timestamp:
                self._by_class[volume.spec.storage_class_name].append(volume)
        for volumes in self._by_class.values():
            # The scheduler takes the smallest volume that is large enough.
            volumes.sort(key=lambda volume: (volume.size, volume.name))
        state.follow(self)

    def change(self, pod: Pod, node: int, step: int) -> None:
        self._taken.pop(pod.key, None)
        if step > 0 and self._by_class and pod.has_volumes:
            unbound = [claim for _, claim in claims_of(self._state.snapshot, pod) if claim and not claim.bound]
            if unbound:
                self._taken[pod.key] = {each.volume.name for each in self.assign(unbound) if each.nodes[node]}

    def _candidates(self, claim: Claim) -> list[PersistentVolume]:
        suitable = [volume for volume in self._by_class.get(claim.storage_class, ()) if _suits(volume, claim)]
        # A volume that is reserved for the claim is the only one that it can get.
        reserved = [volume for volume in suitable if volume.spec.claim_ref]
        return reserved[:1] or suitable

    def assign(self, claims: list[Claim]) -> list[Binding]:
        """On any one node, a claim gets at most one volume, and a volume at most one claim."""
        nodes = self._state.nodes
        taken = set().union(*self._taken.values())
        bindings = []
        used: dict[str, Mask] = {}
        unplaced = (claim for claim in claims if not claim.metadata.annotations.selected_node)
        for claim in sorted(unplaced, key=lambda claim: claim.spec.size):
            found = nodes.none
            for volume in self._candidates(claim):
                if volume.name in taken:
                    continue
                already_used = used.get(volume.name, nodes.none)
                chosen = _selected_by_volume(nodes, volume.spec.node_affinity.required) & ~found & ~already_used
                if chosen.any():
                    bindings.append(Binding(claim, volume, chosen))
                    found = found | chosen
                    used[volume.name] = already_used | chosen
        return bindings


def reach(nodes: Nodes, volume: PersistentVolume) -> Mask:
    """Return the nodes that can use a bound volume."""
    return _selected_by_volume(nodes, bound_affinity(volume))


def problem(snapshot: Snapshot, key: str, claim: Claim | None) -> str | None:
    """Return why no node at all can take a pod with this claim."""
    name = key.partition("/")[2]
    if claim is None:
        return f"claim {name} was not found"
    if claim.metadata.deletion_timestamp:
        return f"claim {name} is being deleted"
    if claim.status.phase == "Lost":
        return f"claim {name} is lost"
    if claim.bound:
        missing = claim.spec.volume_name not in snapshot.volumes
        return f"volume {claim.spec.volume_name} of claim {name} was not found" if missing else None
    storage_class = snapshot.storage_classes.get(claim.storage_class)
    if claim.spec.volume_name or not storage_class or storage_class.volume_binding_mode != "WaitForFirstConsumer":
        return f"claim {name} is not bound, and does not wait for its pod to be placed"
    return None


def _capacities(state: State, claim: Claim) -> list[tuple[StorageCapacity, Mask]] | None:
    """Return the capacities that can hold the claim, each with its nodes, or None if its driver publishes none."""
    snapshot = state.snapshot
    driver = snapshot.csi_drivers.get(snapshot.storage_classes[claim.storage_class].provisioner)
    if not driver or not driver.spec.storage_capacity or not claim.spec.size:
        return None
    return [
        (capacity, state.nodes.matching(compile_selector(capacity.node_topology)))
        for capacity in snapshot.capacities.values()
        if capacity.storage_class_name == claim.storage_class and capacity.largest >= claim.spec.size
    ]


def _provisionable(state: State, claim: Claim) -> Mask:
    nodes = state.nodes
    storage_class = state.snapshot.storage_classes[claim.storage_class]
    if not storage_class.provisions:
        return nodes.none
    allowed = storage_class.allowed_nodes
    mask = nodes.selected(allowed) if allowed else nodes.all
    capacities = _capacities(state, claim)
    if capacities is None:
        return mask
    with_capacity = nodes.none
    for _, served in capacities:
        with_capacity = with_capacity | served
    return mask & with_capacity


def _unbound_claims(snapshot: Snapshot, pod: Pod) -> list[Claim]:
    claims = claims_of(snapshot, pod)
    return [claim for key, claim in claims if claim and not claim.bound and not problem(snapshot, key, claim)]


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    if not pod.has_volumes:
        return
    nodes = state.nodes
    snapshot = state.snapshot
    unbound = []
    for key, claim in claims_of(snapshot, pod):
        if why := problem(snapshot, key, claim):
            yield FilterResult(NAME, nodes.none, why)
        elif claim and claim.bound:
            volume = snapshot.volumes[claim.spec.volume_name]
            yield FilterResult(NAME, reach(nodes, volume), f"out of reach of volume {volume.name}")
        elif claim:
            unbound.append(claim)
    if not unbound:
        return
    bindings = state.part(FreeVolumes).assign(unbound)
    for claim in unbound:
        allowed = _provisionable(state, claim)
        if selected := claim.metadata.annotations.selected_node:
            allowed = allowed & nodes.mask(name == selected for name in nodes.names)
        for binding in bindings:
            if binding.claim is claim:
                allowed = allowed | binding.nodes
        yield FilterResult(NAME, allowed, f"no volume of class {claim.storage_class} can be had there")


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    shape = profile.storage_capacity_shape
    if shape is None and state.snapshot.version >= _SCORES_CAPACITY_FROM:
        shape = DEFAULT_SHAPE
    unbound = _unbound_claims(state.snapshot, pod) if shape and pod.has_volumes else []
    if not shape or not unbound:
        return None
    curve = curve_of(shape)
    total = state.nodes.zeros()
    classes = state.nodes.zeros()
    for requested, capacity in _use_by_class(state, unbound):
        percent = np.minimum(100, 100 * requested // np.maximum(capacity, 1))
        counted = requested > 0
        total += curve[percent] * counted
        classes += counted
    classes = np.maximum(classes, 1)
    # The mean over the classes, to the nearest point.
    points: Ints = (2 * total[nodes] + classes[nodes]) // (2 * classes[nodes])
    return points


def _use_by_class(state: State, claims: list[Claim]) -> list[tuple[Ints, Ints]]:
    """Return, for each StorageClass, what the claims would take on each node, and out of how much."""
    requested: dict[str, Ints] = defaultdict(state.nodes.zeros)
    capacity: dict[str, Ints] = defaultdict(state.nodes.zeros)
    gets_free_volume = state.nodes.none
    for claim, volume, where in state.part(FreeVolumes).assign(claims):
        requested[claim.storage_class][where] += claim.spec.size
        capacity[claim.storage_class][where] += volume.size
        gets_free_volume = gets_free_volume | where
    for claim in claims:
        # Volumes that are yet to be made count only where no claim finds one that exists.
        to_provision = ~gets_free_volume
        for published, served in _capacities(state, claim) or ():
            where = served & to_provision
            requested[claim.storage_class][where] += claim.spec.size
            capacity[claim.storage_class][where] = amount("storage", published.capacity)
            to_provision = to_provision & ~served
    return [(requested[name], capacity[name]) for name in requested]


def _labelled(nodes: Nodes, key: str, values: tuple[str, ...]) -> Mask:
    return nodes.matching(Selector((Requirement(key, "In", values),)))


def zone_reach(nodes: Nodes, volume: PersistentVolume) -> Mask:
    """Return the nodes that the volume's zone and region labels allow."""
    mask = nodes.all
    for key, text in volume.metadata.labels.items():
        values = tuple(value.strip() for value in text.split("__"))
        if key in _MODERN and all(values):
            exact = _labelled(nodes, key, values)
            # An old volume may have the legacy label, and a new node only its successor.
            by_successor = _labelled(nodes, _MODERN[key], values) & ~nodes.topology(key).present
            # The scheduler takes a node without any such label for part of a cluster with one zone.
            mask = mask & (exact | by_successor | nodes.matching(_UNLABELLED))
    return mask


def filter_zones(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for _, volume in bound_volumes(state.snapshot, pod):
        if volume.metadata.labels:
            yield FilterResult(
                "VolumeZone", zone_reach(state.nodes, volume), f"outside the zone of volume {volume.name}"
            )
