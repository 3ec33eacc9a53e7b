"""underusedNodes: the pods of a node under the low thresholds. They all leave, or none does."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from resettle.model.known_keys import Meaning, Row
from resettle.model.pods import Pod
from resettle.policy.strategies import UnderusedNodes
from resettle.scheduler.arrays import Floats, Mask
from resettle.scheduler.indexes import balloons
from resettle.scheduler.parts import kept, kept_by_position
from resettle.scheduler.state import State
from resettle.strategies.base import Context, Effect, Note, Strategy, Tier, Violation
from resettle.strategies.changes import ChangeKind
from resettle.strategies.loads import Loads
from resettle.wording import listed

_SPREADS = "The scheduler prefers empty nodes (LeastAllocated); packing needs steer, or one set to MostAllocated."


@kept
def _never_scaled_down(state: State) -> dict[str, Row]:
    """By node, the annotation that says so."""
    rows = ((node.name, node.metadata.annotations.find(Meaning.NEVER_SCALED_DOWN)) for node in state.nodes.objects)
    return {name: row for name, row in rows if row}


@kept_by_position
class _PodsToMove:
    """How many pods keep each node in use. If `resources` are given, only those count that request one of them."""

    def __init__(self, state: State, resources: tuple[str, ...] | None) -> None:
        self._resources = resources
        self.counts = state.nodes.zeros()
        state.follow(self, state.pods.values())

    def includes(self, pod: Pod) -> bool:
        """Whether the node cannot be removed while this pod is on it."""
        if pod.terminating or pod.is_migrating or pod.belongs_to_node:
            return False
        return self._resources is None or any(name == "pods" or pod.held.requests.get(name) for name in self._resources)

    def change(self, pod: Pod, node: int, step: int) -> None:
        self.counts[node] += step * self.includes(pod)


class UnderusedNodesStrategy(Strategy[UnderusedNodes]):
    concerned_by = (ChangeKind.NEW_ROOM,)
    balances_nodes = True
    empties_nodes = True

    def __init__(self, context: Context, settings: UnderusedNodes) -> None:
        super().__init__(context, settings)
        self._loads = Loads(context, settings.low)
        self._low = np.array([[settings.low[name]] for name in self._loads.resources])
        self._underused_at = lru_cache(1)(lambda version: self._under(self._loads.used))
        self._kept_by = self.state.part(_never_scaled_down)
        # Emptying a cordoned node would be a drain, and emptying one that no autoscaler removes would gain nothing.
        self._may_be_emptied = ~self.nodes.cordoned & ~self.nodes.only(self.nodes.index[name] for name in self._kept_by)
        # A node with a balloon is shrunk instead.
        with_balloon = (self.state.position(pod) for pod in balloons(self.state) if pod.key in self.state.pods)
        self._may_be_emptied &= ~self.nodes.only(with_balloon)
        # A node without a resource, such as a GPU, uses none of it however busy it is.
        self._has_resources: Mask = np.logical_and.reduce(self._loads.capacity > 0)
        self._may_be_emptied &= self._has_resources
        # A node that has filled up with this run's moves still counts, or another would be left half empty.
        self._underused_at_start = self._under(self._loads.at_start) & self._may_be_emptied
        requested = tuple(self._loads.resources) if settings.only_pods_requesting else None
        self._to_move = self.state.part(_PodsToMove, requested)

    def _under(self, used: Floats) -> Mask:
        under: Mask = (self._loads.percent(used) <= self._low).all(axis=0) & self._loads.counted
        return under

    def _underused(self) -> Mask:
        underused: Mask = self._underused_at(self._loads.version) & self._may_be_emptied
        enough = (underused | self._underused_at_start).sum() >= self.settings.min_underused_nodes
        return underused if enough else self.nodes.none

    def suspects(self) -> Iterator[Pod]:
        return self.state.pods_on(self._underused())

    def violation(self, pod: Pod) -> Violation | None:
        node = self.state.position(pod)
        loads = self._loads
        if not self._to_move.includes(pod) or not self._underused()[node]:
            return None
        # The last node in use has nothing to be packed onto.
        if np.count_nonzero(self._to_move.counts) < 2:
            return None
        load = loads.describe(loads.percent_at(node), range(len(loads.resources)))
        message = f"{pod.node} is at {load}, and could be emptied"
        emptiest_first = int(1000 * (loads.used[:, node] / np.maximum(loads.capacity[:, node], 1)).max())
        hint = _SPREADS if self.context.scheduler.profile(pod).scoring_strategy.type == "LeastAllocated" else ""
        return Violation(Tier.SOFT, message, rank=emptiest_first, hint=hint)

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        if self._to_move.includes(original):
            better = self._to_move.counts > 0
            worse = ~better & self._under(self._loads.used + self._loads.of(replacement)[:, None])
            source = self.state.position(original)
            better[source] = False
            worse[source] = False
            yield Effect(Tier.SOFT, better, worse)

    def nodes_at_fault(self) -> Mask:
        at_fault: Mask = self._underused() & (self._to_move.counts > 0)
        return at_fault

    def notes(self) -> list[Note]:
        in_use = self._under(self._loads.at_start) & (self._to_move.counts > 0)
        kept: dict[str, list[str]] = defaultdict(list)
        for name in self.nodes.named(in_use & self._has_resources):
            if row := self._kept_by.get(name):
                kept[f"with {row.pattern}, no autoscaler would remove the node"].append(name)
        for resource, capacity in zip(self._loads.resources, self._loads.capacity, strict=True):
            if names := self.nodes.named(in_use & (capacity == 0)):
                kept[f"low names {resource}, and the node has none"] = names
        notes = [Note(f"underusedNodes does not empty {listed(names)}: {why}.") for why, names in kept.items()]
        return notes or self._about_thresholds()

    def _about_thresholds(self) -> list[Note]:
        """Say why there is no node to empty. After a plan's moves that is no news."""
        loads = self._loads
        in_use = (self._to_move.counts > 0) & self._may_be_emptied & loads.counted
        if not in_use.any() or self.context.earlier or (loads.used != loads.at_start).any():
            return []
        if np.count_nonzero(self._to_move.counts) < 2:
            return [Note(f"Only {self.nodes.named(in_use)[0]} is in use, so its pods have no node to be packed onto.")]
        if self.nodes_at_fault().any():
            return []
        if (in_use & self._under(loads.used)).any():
            finding = f"Fewer than {self.settings.min_underused_nodes} nodes are underused, so none is emptied."
            return [Note(finding, "To empty them all the same, lower strategies.underusedNodes.minUnderusedNodes.")]
        excess = (loads.percent(loads.used) - self._low).max(axis=0)
        node = int(np.where(in_use, excess, np.inf).argmin())
        load = loads.describe(loads.percent_at(node), range(len(loads.resources)))
        low = loads.describe(self._low[:, 0].tolist(), range(len(loads.resources)))
        finding = f"No node in use is underused: the emptiest, {self.nodes.names[node]}, is at {load}."
        return [Note(finding, f"To empty fuller nodes, raise strategies.underusedNodes.low from {low}.")]
