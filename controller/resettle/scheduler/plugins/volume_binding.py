"""VolumeBinding: where bound volumes reach, where unbound claims could get one, and how much room that leaves."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from resettle.model.pods import Pod
from resettle.model.quantities import amount
from resettle.model.selectors import compile_selector
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume, StorageCapacity
from resettle.policy.scheduler import SchedulerProfile, ShapePoint
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.claims import claims_of
from resettle.scheduler.csi_migration import bound_affinity
from resettle.scheduler.curves import curve_of
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.free_volumes import FreeVolumes, selected_by_volume
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.state import State

NAME = "VolumeBinding"
_SCORES_CAPACITY_FROM = (1, 37)
DEFAULT_SHAPE = [ShapePoint(utilization=0, score=10), ShapePoint(utilization=100, score=0)]


def reach(nodes: Nodes, volume: PersistentVolume) -> Mask:
    """The nodes that can use a bound volume."""
    return selected_by_volume(nodes, bound_affinity(volume))


def problem(snapshot: Snapshot, key: str, claim: Claim | None) -> str | None:
    """Why no node at all can take a pod with this claim."""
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
    """Those that are large enough for the claim, each with its nodes. None if its driver publishes none."""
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
    """For each storage class: what the claims would take on each node, and out of how much."""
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
