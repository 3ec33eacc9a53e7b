"""Which of the volumes that exist a pod's unbound claims would get, on each node."""

from collections import defaultdict
from typing import NamedTuple

from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector, NodeSelectorTerm, compile_selector
from resettle.model.storage import Claim, PersistentVolume
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import claims_of
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.state import State


class Binding(NamedTuple):
    claim: Claim
    volume: PersistentVolume
    nodes: Mask  # Where the claim would get this volume.


def selected_by_volume(nodes: Nodes, required: NodeSelector | None) -> Mask:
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
                chosen = selected_by_volume(nodes, volume.spec.node_affinity.required) & ~found & ~already_used
                if chosen.any():
                    bindings.append(Binding(claim, volume, chosen))
                    found = found | chosen
                    used[volume.name] = already_used | chosen
        return bindings
