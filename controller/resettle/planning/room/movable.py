"""Which pods could give way to a Pending pod, and at what cost. A pod is checked only once a search comes to it."""

from collections.abc import Container, Iterable
from itertools import islice

import numpy as np

from resettle.model.pods import Pod
from resettle.model.shapes import Shape
from resettle.planning.judge import free_to_leave
from resettle.planning.order import Order, SortKey
from resettle.planning.placement.candidate_nodes import rejected_nodes
from resettle.planning.refusal import JUST_MOVED, OUT_OF_SCOPE, Refusal, Remedy, refuse
from resettle.planning.room.packing import Packer, in_the_way
from resettle.planning.room.shortage import Shortage
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.scheduler import passing

_MOST_LOOKS = 3


class Movable:
    """A pod moves `directly` if another node has room for it now. Any other needs room made for it first."""

    def __init__(self, simulation: Simulation, rule: Rule, usable: Mask) -> None:
        self.packer = Packer(simulation, rule)
        self.corrections = 0  # This counts the pods that have turned out harder to move than they looked.
        self._simulation = simulation
        self._state = simulation.scheduler.state
        self._rule = rule
        self._usable = usable
        self._order = Order(simulation)
        self._obstacles: dict[str, Refusal | None] = {}
        self._costs: dict[str, SortKey] = {}
        self._why_no_node: dict[str, Refusal | None] = {}
        self._sums: dict[tuple[str, bool], Ints] = {}

        # Each table has a row for each node, and a column for each of its pods.
        rows = [[pod for pod in pods.values() if self._is_worth_checking(pod)] for pods in self._state.on_node]
        self._cells = {pod.key: (row, column) for row, pods in enumerate(rows) for column, pod in enumerate(pods)}
        examples: dict[Shape, Pod] = {pod.held: pod for pods in rows for pod in pods}
        numbers = {shape: number for number, shape in enumerate(examples, start=1)}
        shapes = np.zeros((len(rows), max([1, *map(len, rows)])), dtype=np.int64)
        for row, pods in enumerate(rows):
            shapes[row, : len(pods)] = [numbers[pod.held] for pod in pods]
        resources = {"pods"}.union(*(shape.requests for shape in examples))
        self._held = {
            name: np.array([0, *(pod.holds(name) for pod in examples.values())])[shapes] for name in resources
        }
        self._may_leave: Mask = shapes > 0
        self._may_fit = self._small_enough()

    def have_moved(self, pods: Iterable[Pod]) -> None:
        """Call it once the moves are applied."""
        for pod in pods:
            self._may_leave[self._cells[pod.key]] = False
        self.packer = Packer(self._simulation, self._rule)
        self._may_fit = self._small_enough()
        self._why_no_node = {}
        self._sums = {}

    @property
    def any_fits_elsewhere(self) -> bool:
        return bool((self._may_leave & self._may_fit).any())

    def within(self, shortage: Shortage, moves: int, directly: bool) -> Mask:
        """Return the nodes where this many moves might make room."""
        return shortage.nodes & (self.fewest(shortage, directly) <= moves)

    def fewest(self, shortage: Shortage, directly: bool) -> Ints:
        """Return for each node how many pods would have to leave at least. It is huge if all would not do."""
        fewest = np.maximum(1, shortage.fewest_conflicts)
        for resource, lack in shortage.lack.items():
            if (lack > 0).any():
                sums = self._largest_summed(resource, directly)
                needed = 1 + (sums < lack[:, None]).sum(axis=1)
                fewest = np.maximum(fewest, np.where(sums[:, -1] < lack, np.iinfo(np.int32).max, needed))
        return fewest

    def nearest(self, shortage: Shortage, directly: bool) -> list[int]:
        """Return the nodes where moves could make room, with those that need the fewest first."""
        positions = np.flatnonzero(shortage.nodes)
        fewest = self.fewest(shortage, directly)
        nearest: list[int] = positions[np.lexsort((shortage.share[positions], fewest[positions]))].tolist()
        return nearest

    def likeliest(self, shortage: Shortage, others: Container[int]) -> int | None:
        """Return the node, apart from these others, on which a search would most likely make the room."""
        for node in islice((each for each in self.nearest(shortage, directly=True) if each not in others), _MOST_LOOKS):
            pods = list(self._state.on_node[node].values())
            if not shortage.lack_without(node, [pod for pod in pods if self.may_move(pod, directly=True)]):
                return node
        return None

    def may_move(self, pod: Pod, directly: bool) -> bool:
        """For `directly`, this goes by what is known so far. `why_no_node` finds out."""
        cell = self._cells.get(pod.key)
        return cell is not None and (not directly or self._may_fit[cell]) and self.obstacle(pod) is None

    def obstacle(self, pod: Pod) -> Refusal | None:
        """Return what keeps the pod in place, wherever it could go."""
        if pod.key not in self._obstacles:
            self._obstacles[pod.key] = self._check(pod)
            if self._obstacles[pod.key] and pod.key in self._cells:
                self._correct(self._may_leave, pod)
        return self._obstacles[pod.key]

    def cost(self, pod: Pod) -> SortKey:
        """The pod must have no obstacle."""
        return self._costs[pod.key]

    def why_no_node(self, pod: Pod) -> Refusal | None:
        """Return None if the pod can move directly. Call it with no trial of other moves under way."""
        if pod.key not in self._why_no_node:
            self._why_no_node[pod.key] = self._look_for_node(pod)
            if self._why_no_node[pod.key]:
                self._correct(self._may_fit, pod)
        return self._why_no_node[pod.key]

    def _is_worth_checking(self, pod: Pod) -> bool:
        return pod.owner is not None and not pod.left_by_drain and self._is_running(pod) and self._rule.in_scope(pod)

    def _is_running(self, pod: Pod) -> bool:
        """Return False for a pod that only the plan has put on its node."""
        return self._simulation.snapshot.pods.get(pod.key) is pod

    def _check(self, pod: Pod) -> Refusal | None:
        if not self._is_running(pod):
            return JUST_MOVED
        if not self._rule.in_scope(pod):
            return OUT_OF_SCOPE
        others = ~self._state.nodes.only([self._state.position(pod)])
        found = free_to_leave(self._simulation, pod, in_the_way(self._rule, others))
        if isinstance(found, BlockedPod):
            return found.refusal
        size = (pod.holds("cpu"), pod.holds("memory"))
        self._costs[pod.key] = (found.has_downtime, not found.surges, *self._order.cost(pod), *size)
        return None

    def _look_for_node(self, pod: Pod) -> Refusal | None:
        scheduler = self._simulation.scheduler
        candidates = self.packer.candidates(pod)
        self.packer.placements += 1
        with self._simulation.without(pod):
            filters = scheduler.filter(self.packer.replacement(pod))
            if passing(candidates.better, filters).any():
                return None
            rejected = rejected_nodes(scheduler.nodes, candidates, filters)
        template = "no other node can take its replacement ({rejected})." if rejected else "there is no other node."
        return refuse("NoNodeFits", Remedy.ADD_ROOM, template, rejected=rejected)

    def _correct(self, table: Mask, pod: Pod) -> None:
        if table[self._cells[pod.key]]:
            table[self._cells[pod.key]] = False
            self.corrections += 1
            self._sums = {}

    def _small_enough(self) -> Mask:
        """Return the pods that ask for no more of any resource than some node has free."""
        fits = np.ones_like(self._may_leave)
        for resource, amounts in self._held.items():
            free = self._state.nodes.allocatable(resource) - self._state.requested[resource]
            fits &= amounts <= free.max(where=self._usable, initial=0)
        return fits

    def _largest_summed(self, resource: str, directly: bool) -> Ints:
        """Column n has what a node's n + 1 largest pods would free."""
        if (resource, directly) not in self._sums:
            counted = self._may_leave & self._may_fit if directly else self._may_leave
            amounts = self._held.get(resource, 0) * counted
            self._sums[resource, directly] = -np.sort(-amounts, axis=1).cumsum(axis=1)
        return self._sums[resource, directly]
