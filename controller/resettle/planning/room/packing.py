"""Whether some pods could all go elsewhere, one after another, so that a Pending pod fits.

This runs only the scheduler's filters, so it costs far less than judging the moves.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.planning.placement.candidate_nodes import CandidateNodes, find_candidate_nodes
from resettle.planning.placement.forecast import Handover
from resettle.planning.placement.replacement import Replacements
from resettle.planning.room.shortage import ends_if_pods_leave
from resettle.planning.rules import Rule, RuleViolation
from resettle.planning.simulation import Simulation
from resettle.planning.surge_conditions import may_surge
from resettle.scheduler.arrays import Mask
from resettle.scheduler.scheduler import passing
from resettle.strategies.base import Tier, Violation

# Each pod is tried on this many nodes, and one set of pods is given up after this many placements.
_MOST_NODES = 4
_MOST_PLACEMENTS = 40
# This many of the nodes that later moves may need are tried one by one. The rest count as needed.
_MOST_CONTESTED = 8


class Room(NamedTuple):
    """A way to let a Pending pod run."""

    waiting: Pod  # It is on the node that it is to get.
    pods: tuple[Pod, ...]  # They move in this order.
    # The next Pending pods will want these nodes, so replacements are steered off them where that works.
    spared: frozenset[str] = frozenset()


class Packing(NamedTuple):
    """Has a replacement for each pod. If it is not complete, it ends before the pod that has found no node."""

    replacements: tuple[Pod, ...]
    is_complete: bool


def in_the_way(rule: Rule, wanted: Mask, message: str = "") -> RuleViolation:
    """Return what a pod that is to give way is judged for. The move may harm no other rule, as for a preference."""
    hint = "Steering would keep it off the nodes whose room is needed."
    return RuleViolation(rule, Violation(Tier.SOFT, message, hint=hint), wanted=wanted)


class Packer:
    """It holds for one state of the plan. Make another once moves have been kept."""

    def __init__(self, simulation: Simulation, rule: Rule) -> None:
        self.placements = 0  # This counts the work done.
        self._simulation = simulation
        self._scheduler = simulation.scheduler
        self._state = simulation.scheduler.state
        self._rule = rule
        self._candidates: dict[str, CandidateNodes] = {}
        self._give_up_at = 0

    def replacement(self, pod: Pod) -> Pod:
        return self._simulation.part(Replacements).of(pod)[0]

    def candidates(self, pod: Pod) -> CandidateNodes:
        """Return the other nodes, with the harm that the pod's replacement would do on each."""
        if pod.key not in self._candidates:
            simulation = self._simulation
            others = ~self._scheduler.nodes.only([self._state.position(pod)])
            handover = Handover(pod, [self.replacement(pod)], may_surge(simulation, pod))
            with simulation.without(pod):
                self._candidates[pod.key] = find_candidate_nodes(simulation, handover, [in_the_way(self._rule, others)])
        return self._candidates[pod.key]

    def pack(self, room: Room) -> Packing:
        allowed = [self.candidates(pod).better for pod in room.pods]
        with self._state.supposing(added=[room.waiting], removed=room.pods):
            allowed = [nodes & self._has_room(pod) for pod, nodes in zip(room.pods, allowed, strict=True)]
        self._give_up_at = self.placements + _MOST_PLACEMENTS
        return self._pack_from(room, allowed, ())

    def harmless_nodes(self, room: Room, packing: Packing) -> Mask:
        """Return the nodes on which the first pod's replacement may land, and the other moves would still work."""
        first, *rest = room.pods
        nodes = self._scheduler.nodes
        later = packing.replacements[1:]
        with self._state.supposing(added=[room.waiting], removed=room.pods):
            possible = self._has_room(first) & ~nodes.only([self._state.position(first)])
            if not later:
                return possible
            with self._state.supposing(added=later):
                harmless = possible & self._has_room(first) & ~nodes.only(map(self._state.position, later))
        harmless[self._state.position(packing.replacements[0])] = True
        with self._simulation.without(first):
            for node in np.flatnonzero(possible & ~harmless & self._fitting(first))[:_MOST_CONTESTED].tolist():
                with self._state.supposing(added=[self._on(node, first)]):
                    harmless[node] = self.pack(Room(room.waiting, tuple(rest))).is_complete
        return harmless

    def _pack_from(self, room: Room, allowed: list[Mask], placed: tuple[Pod, ...]) -> Packing:
        if len(placed) == len(room.pods):
            self.placements += 1
            node = self._state.position(room.waiting)
            fits = all(result.allowed[node] for result in self._scheduler.filter(room.waiting))
            return Packing(placed if fits else placed[:-1], fits)
        pod = room.pods[len(placed)]
        furthest = Packing(placed, False)
        with self._simulation.without(pod):
            for node in self._fullest_first(pod, allowed[len(placed)] & self._fitting(pod)):
                replacement = self._on(node, pod)
                with self._state.supposing(added=[replacement]):
                    packing = self._pack_from(room, allowed, (*placed, replacement))
                if packing.is_complete or len(packing.replacements) > len(furthest.replacements):
                    furthest = packing
                if packing.is_complete or self.placements > self._give_up_at:
                    break
        return furthest

    def _fitting(self, pod: Pod) -> Mask:
        self.placements += 1
        return self._scheduler.filtered(self.replacement(pod)).feasible

    def _has_room(self, pod: Pod) -> Mask:
        """Spread and affinity are left out, since they depend on the order of the moves."""
        self.placements += 1
        results = self._scheduler.filter(self.replacement(pod))
        return passing(self._scheduler.nodes.all, list(filter(ends_if_pods_leave, results)))

    def _fullest_first(self, pod: Pod, among: Mask) -> list[int]:
        """The tightest fit leaves the most for the pods that follow."""
        positions = np.flatnonzero(among)
        spare = np.zeros(len(positions))
        for resource, amount in pod.shape.requests.items():
            if amount:
                size = self._scheduler.nodes.allocatable(resource)[positions]
                spare += (size - self._state.requested[resource][positions]) / np.maximum(size, 1)
        fullest: list[int] = positions[np.argsort(spare, kind="stable")[:_MOST_NODES]].tolist()
        return fullest

    def _on(self, node: int, pod: Pod) -> Pod:
        return replace(self.replacement(pod), node=self._scheduler.nodes.names[node])
