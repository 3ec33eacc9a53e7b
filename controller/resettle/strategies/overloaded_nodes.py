"""overloadedNodes: pods on a node over the high thresholds, while a node under the low ones could run them."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resettle.model.pods import Pod
from resettle.policy.strategies import OverloadedNodes
from resettle.scheduler.arrays import Floats, Mask
from resettle.scheduler.plugins.taint_toleration import Taints
from resettle.strategies.base import FINEST_RANK, Context, Effect, SharedFault, Strategy, Tier, Violation, why_unusable
from resettle.strategies.changes import ChangeKind
from resettle.strategies.loads import Loads, MeasuredLoads, QueriedLoads
from resettle.wording import counted, listed

# A move may leave its destination overloaded if that is this many points less so than the source was.
_REAL_RELIEF = 10
_CONDITION = f"A node must stay within the high threshold, or end {_REAL_RELIEF} points under this one's load."


class _Utilization(NamedTuple):
    percent: Floats  # A row for each resource, a column for each node.
    high: Floats  # The high thresholds, in one column.
    under_low: Mask
    overloaded: Mask


class OverloadedNodesStrategy(Strategy[OverloadedNodes]):
    concerned_by = (ChangeKind.NEW_ROOM, ChangeKind.UNSCHEDULABLE_POD)
    balances_nodes = True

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
        self._in_mean = self._nodes_in_mean()
        self._low = np.array([[settings.low[name]] for name in self._loads.resources])
        self._high = np.array([[settings.high[name]] for name in self._loads.resources])
        # A pod is taken off its node and put back several times as it is judged, so both loads are kept.
        self._utilization_of = lru_cache(2)(self._from_bytes)
        self._utilization_at = lru_cache(1)(lambda version: self._utilization_of(self._loads.used.tobytes()))
        self._underused_at = lru_cache(1)(lambda version: self._find_underused())
        # A node that was underused goes on taking pods up to the high thresholds.
        self._under_low_at_start = self._utilization(self._loads.at_start).under_low
        self._open = self._loads.counted & ~self.nodes.cordoned

    def _nodes_in_mean(self) -> Mask:
        """Idle control-plane nodes would make every worker look overloaded."""
        all_nodes = self._loads.counted
        if not self.settings.exclude_tainted_from_mean:
            return all_nodes
        untainted = all_nodes & self.state.part(Taints).allowed((frozenset(),)) & ~self.nodes.cordoned
        return untainted if untainted.any() else all_nodes

    def _from_bytes(self, used: bytes) -> _Utilization:
        return self._utilization(np.frombuffer(used).reshape(self._loads.used.shape))

    def _utilization(self, used: Floats) -> _Utilization:
        loads = self._loads
        percent = loads.percent(used)
        low = self._low
        high = self._high
        if self.settings.deviation:
            # A node without a resource, such as a GPU, must not pull that resource's mean down.
            has_resource = self._in_mean & (loads.capacity > 0)
            total = (percent * has_resource).sum(axis=1, keepdims=True)
            mean = total / np.maximum(has_resource.sum(axis=1, keepdims=True), 1)
            low = np.clip(mean - low, 0, 100)
            high = np.clip(mean + high, 0, 100)
        under_low = np.logical_and.reduce(percent <= low) & np.logical_or.reduce(loads.capacity > 0)
        overloaded = np.logical_or.reduce(percent > high) & loads.counted
        return _Utilization(percent, high, under_low, overloaded)

    def _underused(self) -> Mask:
        return self._underused_at(self._loads.version)

    def _find_underused(self) -> Mask:
        underused = self._if_enough(self._under_low_at_start | self._utilization_at(self._loads.version).under_low)
        return underused & ~self._overloaded()

    def _if_enough(self, under_low: Mask) -> Mask:
        underused = under_low & self._open
        return underused if np.count_nonzero(underused) >= self.settings.min_underused_nodes else self.nodes.none

    def _overloaded(self) -> Mask:
        return self._utilization_at(self._loads.version).overloaded

    def suspects(self) -> Iterator[Pod]:
        if not self._loads.problem and self._underused().any():
            yield from self.state.pods_on(self._overloaded())

    def violation(self, pod: Pod) -> Violation | None:
        loads = self._loads
        node = self.state.position(pod)
        percent, high, _, overloaded = self._utilization_at(loads.version)
        if loads.problem or not overloaded[node] or pod.belongs_to_node or pod.is_migrating or not loads.knows(pod):
            return None
        underused = self._underused() & self.context.eligible(pod)
        if not underused.any():
            return None
        excess = (percent[:, node] - high[:, 0]).tolist()
        pod_percent = (100 * loads.of(pod) / loads.divisor[:, node]).tolist()
        # Moving a pod helps only with the resources that it uses.
        rows = [row for row, share in enumerate(pod_percent) if share > 0 and excess[row] > 0]
        # A node without a resource, such as a GPU, is no relief for it.
        if not rows or not loads.capacity[rows][:, underused].all(axis=0).any():
            return None
        thresholds = listed(dict.fromkeys(f"{high.item(row):.0f}%" for row in rows))
        message = f"{pod.node} is at {loads.describe(percent[:, node], rows)}, over the threshold of {thresholds}"
        # How many pods like this one would have to go. Large pods rank first, so that fewer are evicted.
        moves = max(math.ceil(round(excess[row] / pod_percent[row], 6)) for row in rows)
        return Violation(Tier.SOFT, message, rank=min(moves, FINEST_RANK), condition=_CONDITION)

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        loads = self._loads
        if loads.problem:
            return
        source = self.state.position(original)
        removed = loads.of(original)
        before = loads.used.copy()
        before[:, source] += removed
        percent, high, *_ = self._utilization_of(before.tobytes())
        # How far the source was over a threshold, in the resources that the pod uses.
        excess = (percent[:, source] - high[:, 0]).tolist()
        peak = max([0, *(over for over, load in zip(excess, removed.tolist(), strict=True) if load > 0)])

        added = loads.of(replacement)
        above_after = loads.percent(loads.used + added[:, None]) - high
        excess_after = np.zeros(self.nodes.size)
        was_over = self.nodes.none
        for row in added.nonzero()[0].tolist():
            excess_after = np.maximum(excess_after, above_after[row])
            was_over = was_over | (percent[row] > high[row])
        over_after = (excess_after > 0) & loads.counted
        lowers_peak = (excess_after <= peak - _REAL_RELIEF) & ~was_over
        better = loads.counted & (~over_after | lowers_peak) if peak > 0 else self.nodes.none.copy()
        worse = over_after & ~better

        # Coming back to the same node changes nothing.
        better[source] = False
        worse[source] = False
        # Only a later run could move the replacement on, and that knows nothing of this one's start.
        underused = self._if_enough(self._utilization_at(loads.version).under_low)
        onward = underused & self.context.usable(replacement) & ~over_after
        yield Effect(Tier.SOFT, better, worse, moved_on_to=onward)

    def shared_fault(self, pod: Pod) -> SharedFault | None:
        """The moves are counted as if the node's largest pods went."""
        loads = self._loads
        node = self.state.position(pod)
        percent, high, *_ = self._utilization_at(loads.version)
        excess = (percent[:, node] - high[:, 0]) * loads.capacity[:, node] / 100
        pods = (each for each in self.state.on_node[node].values() if not each.terminating and not each.belongs_to_node)
        largest_first = -np.sort([-loads.of(each) for each in pods], axis=0)
        too_few = (largest_first.cumsum(axis=0) < excess).any(axis=1)
        return SharedFault(pod.node, int(too_few.sum()) + 1)

    def nodes_at_fault(self) -> Mask:
        return self.nodes.none if self._loads.problem else self._overloaded()

    def peak(self) -> int:
        """The highest load, in percent."""
        percent = self._utilization_at(self._loads.version).percent
        return round(float(percent.max(where=self._loads.counted, initial=0)))

    def notes(self) -> list[str]:
        if self._loads.problem:
            return [f"overloadedNodes did nothing: {self._loads.problem.rstrip('.')}."]
        overloaded = self._overloaded()
        if not overloaded.any():
            return self._about_thresholds()
        if any(self.violation(pod) for pod in self.suspects()):
            return []
        nodes = counted(int(overloaded.sum()), "overloaded node")
        return [f"overloadedNodes leaves {nodes} alone: {self._why_idle()}."]

    def _about_thresholds(self) -> list[str]:
        """As when one node has joined many, which hardly lowers the mean."""
        percent, high, under_low, _ = self._utilization_at(self._loads.version)
        idle = self.nodes.named(under_low & self._open & self._in_mean)
        if not idle or (self._loads.used != self._loads.at_start).any():
            return []
        excess = np.where(self._loads.counted, percent - high, -np.inf)
        row, node = np.unravel_index(excess.argmax(), excess.shape)
        load = self._loads.describe(percent[:, node], [int(row)])
        return [
            f"overloadedNodes has nothing for {listed(idle)}, as no node is over high. The nearest is "
            f"{self.nodes.names[node]}, at {load} against {high[row, 0]:.0f}%."
        ]

    def _why_idle(self) -> str:
        if self._underused().any():
            return f"their pods may use no underused node, as {why_unusable(self.nodes, self._underused())}"
        wanted = f"it needs {counted(self.settings.min_underused_nodes, 'underused node')}"
        shut = self._utilization_at(self._loads.version).under_low & self.context.in_scope & ~self._open
        return f"{wanted}, and {why_unusable(self.nodes, shut)}" if shut.any() else wanted
