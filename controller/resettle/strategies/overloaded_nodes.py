"""overloadedNodes: pods on a node over the high thresholds, while a node under the low ones could run them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resettle.model.pods import Pod
from resettle.policy.strategies import OverloadedNodes
from resettle.scheduler.arrays import Floats, Mask
from resettle.strategies.base import FINEST_RANK, Context, Effect, Strategy, Tier, Violation
from resettle.strategies.loads import Loads, MeasuredLoads, QueriedLoads
from resettle.wording import counted


class _Utilization(NamedTuple):
    percent: Floats  # A row for each resource, a column for each node.
    high: Floats  # The high thresholds, in one column.
    underused: Mask


class OverloadedNodesStrategy(Strategy[OverloadedNodes]):
    def __init__(self, context: Context, settings: OverloadedNodes) -> None:
        super().__init__(context, settings)
        self.per_node = settings.per_node
        if settings.query:
            self._loads: Loads = QueriedLoads(context, settings.low, settings.query)
            # The pods' parts are estimates, so the next run has to measure what one move did.
            self.per_node = 1 if settings.per_node is None else min(1, settings.per_node)
        elif settings.source == "Requests":
            self._loads = Loads(context, settings.low)
        else:
            self._loads = MeasuredLoads(context, settings.low)
        self._utilization_at = lru_cache(1)(lambda version: self._utilization(self._loads.used))
        # A node that was underused goes on taking pods up to the high thresholds.
        self._underused_at_start = self._utilization(self._loads.at_start).underused

    def _utilization(self, used: Floats) -> _Utilization:
        loads = self._loads
        percent = loads.percent(used)
        low = np.array([[self.settings.low[name]] for name in loads.resources])
        high = np.array([[self.settings.high[name]] for name in loads.resources])
        if self.settings.deviation:
            # A node without a resource, such as a GPU, must not pull that resource's mean down.
            has_resource = loads.counted & (loads.capacity > 0)
            total = (percent * has_resource).sum(axis=1, keepdims=True)
            mean = total / np.maximum(has_resource.sum(axis=1, keepdims=True), 1)
            low = np.clip(mean - low, 0, 100)
            high = np.clip(mean + high, 0, 100)
        underused = (percent <= low).all(axis=0) & loads.counted & ~self.nodes.cordoned
        return _Utilization(percent, high, underused)

    def _underused(self) -> Mask:
        underused = self._underused_at_start | self._utilization_at(self._loads.version).underused
        return underused if underused.sum() >= self.settings.min_underused_nodes else self.nodes.none

    def _overloaded(self) -> Mask:
        percent, high, _ = self._utilization_at(self._loads.version)
        overloaded: Mask = (percent > high).any(axis=0) & self._loads.counted
        return overloaded

    def suspects(self) -> Iterator[Pod]:
        if not self._loads.problem and self._underused().any():
            for node in np.flatnonzero(self._overloaded()).tolist():
                yield from self.state.on_node[node].values()

    def violation(self, pod: Pod) -> Violation | None:
        loads = self._loads
        node = self.state.position(pod)
        if loads.problem or not loads.counted[node] or pod.belongs_to_node or not loads.knows(pod):
            return None
        percent, high, _ = self._utilization_at(loads.version)
        excess = percent[:, node] - high[:, 0]
        pod_percent = 100 * loads.of(pod) / np.maximum(loads.capacity[:, node], 1)
        # Moving a pod helps only with the resources that it uses.
        rows = np.flatnonzero((excess > 0) & (pod_percent > 0)).tolist()
        if not rows or not (self._underused() & self.context.eligible(pod)).any():
            return None
        message = f"{pod.node} is at {loads.describe(node, rows)}, over the threshold of {high[rows[0], 0]:.0f}%"
        # How many pods like this one would have to go. Large pods rank first, so that fewer are evicted.
        moves = np.ceil(np.round(excess[rows] / pod_percent[rows], 6)).max()
        return Violation(Tier.SOFT, message, rank=int(min(moves, FINEST_RANK)))

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        loads = self._loads
        if loads.problem:
            return
        source = self.state.position(original)
        removed = loads.of(original)
        before = loads.used.copy()
        before[:, source] += removed
        percent, high, _ = self._utilization(before)
        relieves_source = ((percent[:, source] > high[:, 0]) & (removed > 0)).any()
        better = loads.counted & relieves_source

        added = loads.of(replacement)[:, None]
        over_after = loads.percent(loads.used + added) > high
        worse = (over_after & (added > 0)).any(axis=0) & loads.counted

        # Coming back to the same node changes nothing.
        better[source] = False
        worse[source] = False
        yield Effect(Tier.SOFT, better, worse)

    def notes(self) -> list[str]:
        if self._loads.problem:
            return [f"overloadedNodes did nothing: {self._loads.problem.rstrip('.')}."]
        number = int(self._overloaded().sum())
        if number and not self._underused().any():
            wanted = counted(self.settings.min_underused_nodes, "underused node")
            return [f"overloadedNodes leaves {counted(number, 'overloaded node')} alone: it needs {wanted}."]
        return []
