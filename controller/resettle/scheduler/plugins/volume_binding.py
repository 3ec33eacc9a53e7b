"""VolumeBinding: where bound volumes reach, and where unbound claims could get a volume."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector, NodeSelectorTerm, compile_selector
from resettle.model.snapshot import Snapshot
from resettle.model.storage import Claim, PersistentVolume, StorageClass
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import claims_of
from resettle.scheduler.csi_migration import bound_affinity
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.state import State

NAME = "VolumeBinding"


def reach(nodes: Nodes, volume: PersistentVolume) -> Mask:
    """The nodes that can use a bound volume."""
    return _selected(nodes, bound_affinity(volume))


def _selected(nodes: Nodes, required: NodeSelector | None) -> Mask:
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


def _suits(volume: PersistentVolume, claim: Claim) -> bool:
    if volume.size < claim.spec.size or volume.spec.volume_mode != claim.spec.volume_mode:
        return False
    if reserved := volume.spec.claim_ref:
        return f"{reserved.namespace}/{reserved.name}" == claim.metadata.key
    selected = claim.spec.selector is None or compile_selector(claim.spec.selector).matches(volume.metadata.labels)
    modes = set(claim.spec.access_modes) <= set(volume.spec.access_modes)
    return volume.status.phase == "Available" and selected and modes


class _FreeVolumes:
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
                _, used = self.assign(unbound)
                self._taken[pod.key] = {name for name, where in used.items() if where[node]}

    def _candidates(self, claim: Claim) -> list[PersistentVolume]:
        suitable = [volume for volume in self._by_class.get(claim.storage_class, ()) if _suits(volume, claim)]
        # A volume that is reserved for the claim is the only one that it can get.
        reserved = [volume for volume in suitable if volume.spec.claim_ref]
        return reserved[:1] or suitable

    def assign(self, claims: list[Claim]) -> tuple[dict[str, Mask], dict[str, Mask]]:
        """The nodes on which each claim finds a volume, and those on which each volume would be used."""
        nodes = self._state.nodes
        taken = set().union(*self._taken.values())
        found: dict[str, Mask] = {}
        used: dict[str, Mask] = {}
        unplaced = (claim for claim in claims if not claim.metadata.annotations.selected_node)
        for claim in sorted(unplaced, key=lambda claim: claim.spec.size):
            found[claim.name] = nodes.none
            for volume in self._candidates(claim):
                if volume.name in taken:
                    continue
                already_used = used.get(volume.name, nodes.none)
                reachable = _selected(nodes, volume.spec.node_affinity.required)
                chosen = reachable & ~found[claim.name] & ~already_used
                found[claim.name] = found[claim.name] | chosen
                used[volume.name] = already_used | chosen
        return found, used


def _provisionable(state: State, claim: Claim, storage_class: StorageClass) -> Mask:
    nodes = state.nodes
    snapshot = state.snapshot
    if not storage_class.provisions:
        return nodes.none
    allowed = storage_class.allowed_nodes
    mask = nodes.selected(allowed) if allowed else nodes.all
    driver = snapshot.csi_drivers.get(storage_class.provisioner)
    if not driver or not driver.spec.storage_capacity or not claim.spec.size:
        return mask
    with_capacity = nodes.none
    for capacity in snapshot.capacities.values():
        if capacity.storage_class_name == storage_class.name and capacity.largest >= claim.spec.size:
            with_capacity = with_capacity | nodes.matching(compile_selector(capacity.node_topology))
    return mask & with_capacity


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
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
    found, _ = state.part(_FreeVolumes).assign(unbound)
    for claim in unbound:
        allowed = _provisionable(state, claim, snapshot.storage_classes[claim.storage_class])
        if selected := claim.metadata.annotations.selected_node:
            allowed = allowed & nodes.mask(name == selected for name in nodes.names)
        else:
            allowed = allowed | found[claim.name]
        yield FilterResult(NAME, allowed, f"no volume of class {claim.storage_class} can be had there")
