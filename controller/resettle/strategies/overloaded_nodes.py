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


class _Standing(NamedTuple):
    percent: Floats
    high: Floats  # One row for each resource.
    underused: Mask


class OverloadedNodesStrategy(Strategy[OverloadedNodes]):
    def __init__(self, context: Context, settings: OverloadedNodes) -> None:
        super().__init__(context, settings)
        self.per_node = settings.per_node
        if settings.query:
            self._loads: Loads = QueriedLoads(context, settings.low, settings.query)
            # The pods' parts are estimates, so the next run has to measure what one move did.
            self.per_node = 1 if settings.per_node is None else min(1, settings.per_node)
        else:
            self._loads = (Loads if settings.source == "Requests" else MeasuredLoads)(context, settings.low)
        self._standing_at = lru_cache(1)(lambda version: self._stand(self._loads.used))
        # A node that was underused goes on taking pods up to the high thresholds.
        self._underused_at_start = self._stand(self._loads.at_start).underused

    def _stand(self, used: Floats) -> _Standing:
        loads, settings = self._loads, self.settings
        percent = loads.percent(used)
        low, high = (np.array([[given[name]] for name in loads.resources]) for given in (settings.low, settings.high))
        if settings.deviation:
            having = loads.counted & (loads.capacity > 0)
            mean = (percent * having).sum(axis=1, keepdims=True) / np.maximum(having.sum(axis=1, keepdims=True), 1)
            low, high = np.clip(mean - low, 0, 100), np.clip(mean + high, 0, 100)
        return _Standing(percent, high, (percent <= low).all(axis=0) & loads.counted & ~self.nodes.cordoned)

    def _underused(self) -> Mask:
        underused = self._underused_at_start | self._standing_at(self._loads.version).underused
        return underused if underused.sum() >= self.settings.min_underused_nodes else self.nodes.none

    def _overloaded(self) -> Mask:
        percent, high, _ = self._standing_at(self._loads.version)
        overloaded: Mask = (percent > high).any(axis=0) & self._loads.counted
        return overloaded

    def suspects(self) -> Iterator[Pod]:
        if not self._loads.problem and self._underused().any():
            for node in np.flatnonzero(self._overloaded()).tolist():
                yield from self.state.on_node[node].values()

    def violation(self, pod: Pod) -> Violation | None:
        loads, node = self._loads, self.state.position(pod)
        if loads.problem or not loads.counted[node] or pod.belongs_to_node or not loads.knows(pod):
            return None
        percent, high, _ = self._standing_at(loads.version)
        over, part = percent[:, node] - high[:, 0], 100 * loads.of(pod) / np.maximum(loads.capacity[:, node], 1)
        rows = np.flatnonzero((over > 0) & (part > 0)).tolist()
        if not rows or not (self._underused() & self.context.eligible(pod)).any():
            return None
        message = f"{pod.node} is at {loads.describe(node, rows)}, over the threshold of {high[rows[0], 0]:.0f}%"
        moves = np.ceil(np.round(over[rows] / part[rows], 6)).max()  # If all were of pods like this one.
        return Violation(Tier.SOFT, message, rank=int(min(moves, FINEST_RANK)))

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        loads, source = self._loads, self.state.position(original)
        if loads.problem:
            return
        before, taken = loads.used.copy(), loads.of(original)
        before[:, source] += taken
        percent, high, _ = self._stand(before)
        brought = loads.of(replacement)[:, None]
        worse = ((loads.percent(loads.used + brought) > high) & (brought > 0)).any(axis=0) & loads.counted
        relieves = ((percent[:, source] > high[:, 0]) & (taken > 0)).any()
        better = loads.counted & relieves
        better[source] = worse[source] = False
        yield Effect(Tier.SOFT, better, worse)

    def notes(self) -> list[str]:
        if self._loads.problem:
            return [f"overloadedNodes did nothing: {self._loads.problem.rstrip('.')}."]
        if (number := int(self._overloaded().sum())) and not self._underused().any():
            wanted = counted(self.settings.min_underused_nodes, "underused node")
            return [f"overloadedNodes leaves {counted(number, 'overloaded node')} alone: it needs {wanted}."]
        return []
