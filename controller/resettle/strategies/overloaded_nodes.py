"""overloadedNodes: pods on a node over the high thresholds, while a node under the low ones could run them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resettle.model.pods import Pod
from resettle.policy.strategies import OverloadedNodes
from resettle.scheduler.arrays import Floats, Mask, has_any
from resettle.scheduler.plugins.taint_toleration import Taints
from resettle.strategies.base import (
    FINEST_RANK,
    Context,
    Effect,
    Note,
    SharedFault,
    Strategy,
    Tier,
    Violation,
    why_unusable,
)
from resettle.strategies.changes import ChangeKind
from resettle.strategies.loads import Loads, MeasuredLoads, QueriedLoads
from resettle.wording import counted, listed

# A move may leave its destination overloaded if that is this many points less so than the source was.
_REAL_RELIEF = 10
_CACHED_BY_NODE = 4096
_CACHED_LANDINGS = 32
_CONDITION = f"A node must stay within the high threshold, or end {_REAL_RELIEF} points under this one's load."


_ByResource = tuple[float, ...]


@dataclass(eq=False)
class _Utilization:
    # These two have a row for each resource, and a column for each node.
    used: Floats
    percent: Floats
    high: _ByResource
    under_low: Mask
    overloaded: Mask
    moves_off: dict[str, int] = field(default_factory=dict)  # This has the nodes that have been asked about.


class _Overload(NamedTuple):
    """Says what one pod has to do with its node's load."""

    rows: list[int]  # The pod uses these resources, and the node is over high in them.
    peak: float
    message: str
    rank: int


class _Landings(NamedTuple):
    """Says what one pod's load would do to each node."""

    better: Mask
    worse: Mask
    over_after: Mask


def _peak(percent: Iterable[float], high: Iterable[float], load: Iterable[float]) -> float:
    """Return how far a node is over a threshold, in the resources that a pod with this load uses."""
    by_resource = zip(percent, high, load, strict=True)
    return max([0, *(used - threshold for used, threshold, of_pod in by_resource if of_pod > 0)])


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
        self._has_resource = self._loads.capacity > 0
        self._has_any_resource = self._has_resource.any(axis=0)
        self._in_mean = self._nodes_in_mean()
        self._low = np.array([[settings.low[name]] for name in self._loads.resources])
        self._high = np.array([[settings.high[name]] for name in self._loads.resources])
        # A pod is taken off its node and put back several times as it is judged, so both loads are kept.
        self._utilization_of = lru_cache(2)(self._from_bytes)
        self._utilization_at = lru_cache(1)(lambda version: self._utilization_of(self._loads.used.tobytes()))
        # Pods of one size get the same from these, for as long as none of them moves.
        self._underused = lru_cache(1)(self._find_underused)
        self._overload = lru_cache(_CACHED_BY_NODE)(self._find_overload)
        self._landings = lru_cache(_CACHED_LANDINGS)(self._find_landings)
        # A node that was underused goes on taking pods up to the high thresholds.
        self._under_low_at_start = self._utilization(self._loads.at_start).under_low
        self._open = self._loads.counted & ~self.nodes.cordoned

    def _nodes_in_mean(self) -> Mask:
        """Idle control-plane nodes would make every worker look overloaded."""
        all_nodes = self._loads.counted
        if not self.settings.exclude_tainted_from_mean:
            return all_nodes
        untainted = all_nodes & self.state.part(Taints).allowed((frozenset(),)) & ~self.nodes.cordoned
        return untainted if has_any(untainted) else all_nodes

    def _from_bytes(self, used: bytes) -> _Utilization:
        return self._utilization(np.frombuffer(used).reshape(self._loads.used.shape))

    def _utilization(self, used: Floats) -> _Utilization:
        loads = self._loads
        percent = loads.percent(used)
        low = self._low
        high = self._high
        if self.settings.deviation:
            # A node without a resource, such as a GPU, must not pull that resource's mean down.
            has_resource = self._in_mean & self._has_resource
            total = (percent * has_resource).sum(axis=1, keepdims=True)
            mean = total / np.maximum(has_resource.sum(axis=1, keepdims=True), 1)
            low = np.clip(mean - low, 0, 100)
            high = np.clip(mean + high, 0, 100)
        under_low = np.logical_and.reduce(percent <= low) & self._has_any_resource
        overloaded = np.logical_or.reduce(percent > high) & loads.counted
        return _Utilization(used, percent, tuple(high[:, 0].tolist()), under_low, overloaded)

    def _now(self) -> _Utilization:
        return self._utilization_at(self._loads.version)

    def _find_underused(self, utilization: _Utilization) -> Mask:
        return self._if_enough(self._under_low_at_start | utilization.under_low) & ~utilization.overloaded

    def _if_enough(self, under_low: Mask) -> Mask:
        underused = under_low & self._open
        return underused if np.count_nonzero(underused) >= self.settings.min_underused_nodes else self.nodes.none

    def suspects(self) -> Iterator[Pod]:
        if not self._loads.problem and has_any(self._underused(self._now())):
            yield from self.state.pods_on(self._now().overloaded)

    def violation(self, pod: Pod) -> Violation | None:
        loads = self._loads
        node = self.state.position(pod)
        now = self._now()
        if loads.problem or not now.overloaded[node] or pod.belongs_to_node or pod.is_migrating or not loads.knows(pod):
            return None
        load = tuple(loads.of(pod).tolist())
        overload = self._overload(node, tuple(now.percent[:, node].tolist()), now.high, load)
        if overload is None:
            return None
        relieving = self._underused(now) & self.context.eligible(pod)
        for row in overload.rows:
            # A node without a resource, such as a GPU, is no relief for it.
            relieving &= self._has_resource[row]
        if not has_any(relieving):
            return None
        # A pod that no node can take now waits for the other moves, so that it is not judged after each of them.
        turn = 0 if has_any(self._landings(now, load, overload.peak).better) else 1
        return Violation(Tier.SOFT, overload.message, rank=overload.rank, condition=_CONDITION, turn=turn)

    def _find_overload(self, node: int, percent: _ByResource, high: _ByResource, load: _ByResource) -> _Overload | None:
        """Moving a pod helps only with the resources that it uses, so return None if those are within `high`."""
        loads = self._loads
        pod_percent = [100 * amount / loads.divisor.item(row, node) for row, amount in enumerate(load)]
        rows = [row for row, share in enumerate(pod_percent) if share > 0 and percent[row] > high[row]]
        if not rows:
            return None
        thresholds = listed(dict.fromkeys(f"{high[row]:.0f}%" for row in rows))
        message = f"{self.nodes.names[node]} is at {loads.describe(percent, rows)}, over the threshold of {thresholds}"
        # How many pods like this one would have to go. Large pods rank first, so that fewer are evicted.
        moves = max(math.ceil(round((percent[row] - high[row]) / pod_percent[row], 6)) for row in rows)
        return _Overload(rows, _peak(percent, high, load), message, min(moves, FINEST_RANK))

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        loads = self._loads
        if loads.problem:
            return
        source = self.state.position(original)
        removed = loads.of(original)
        used = loads.used.copy()
        used[:, source] += removed
        before = self._utilization_of(used.tobytes())
        peak = _peak(before.percent[:, source].tolist(), before.high, removed.tolist())
        better, worse, over_after = self._landings(before, tuple(loads.of(replacement).tolist()), peak)
        # Coming back to the same node changes nothing.
        elsewhere = self.nodes.all.copy()
        elsewhere[source] = False

        def onward() -> Mask:
            # Only a later run could move the replacement on, and that knows nothing of this one's start.
            return self._if_enough(self._now().under_low) & self.context.usable(replacement) & ~over_after

        yield Effect(Tier.SOFT, better & elsewhere, worse & elsewhere, moved_on_to=onward)

    def _find_landings(self, before: _Utilization, added: _ByResource, peak: float) -> _Landings:
        loads = self._loads
        percent_after = loads.percent(before.used + np.array(added)[:, None])
        excess_after = np.zeros(self.nodes.size)
        was_over = self.nodes.none
        for row, load in enumerate(added):
            if load:
                excess_after = np.maximum(excess_after, percent_after[row] - before.high[row])
                was_over = was_over | (before.percent[row] > before.high[row])
        over_after = (excess_after > 0) & loads.counted
        lowers_peak = (excess_after <= peak - _REAL_RELIEF) & ~was_over
        better = loads.counted & (~over_after | lowers_peak) if peak > 0 else self.nodes.none
        return _Landings(better, over_after & ~better, over_after)

    def shared_fault(self, pod: Pod) -> SharedFault | None:
        now = self._now()
        if pod.node not in now.moves_off:
            now.moves_off[pod.node] = self._count_moves_off(now, self.state.position(pod))
        return SharedFault(pod.node, now.moves_off[pod.node])

    def _count_moves_off(self, now: _Utilization, node: int) -> int:
        """The moves are counted as if the node's largest pods went."""
        loads = self._loads
        excess = (now.percent[:, node] - now.high) * loads.capacity[:, node] / 100
        pods = (each for each in self.state.on_node[node].values() if not each.terminating and not each.belongs_to_node)
        largest_first = np.sort([loads.of(each) for each in pods], axis=0)[::-1]
        too_few = (largest_first.cumsum(axis=0) < excess).any(axis=1)
        return int(too_few.sum()) + 1

    def nodes_at_fault(self) -> Mask:
        return self.nodes.none if self._loads.problem else self._now().overloaded

    def peak(self) -> int:
        """The highest load, in percent."""
        percent = self._now().percent
        return round(float(percent.max(where=self._loads.counted, initial=0)))

    def notes(self) -> list[Note]:
        if self._loads.problem:
            return [
                Note(f"overloadedNodes did nothing: {self._loads.problem.rstrip('.')}.", "Run again once it has loads.")
            ]
        overloaded = self._now().overloaded
        if not has_any(overloaded):
            return self._about_thresholds()
        if any(self.violation(pod) for pod in self.suspects()):
            return []
        nodes = counted(int(overloaded.sum()), "overloaded node")
        return [
            Note(f"overloadedNodes leaves {nodes} alone: {self._why_idle()}.", "Add a node that their pods may use.")
        ]

    def _about_thresholds(self) -> list[Note]:
        """One node that joins many hardly lowers the mean, so none counts as overloaded."""
        now = self._now()
        idle = self.nodes.named(now.under_low & self._open & self._in_mean)
        if not idle or has_any(self._loads.used != self._loads.at_start):
            return []
        excess = np.where(self._loads.counted, now.percent - np.array(now.high)[:, None], -np.inf)
        row, node = np.unravel_index(excess.argmax(), excess.shape)
        load = self._loads.describe(now.percent[:, node].tolist(), [int(row)])
        finding = (
            f"No node is overloaded, so no load goes to {listed(idle)}. The fullest node is "
            f"{self.nodes.names[node]}, at {load} against {now.high[row]:.0f}%."
        )
        return [Note(finding, "To move pods all the same, lower strategies.overloadedNodes.high.")]

    def _why_idle(self) -> str:
        underused = self._underused(self._now())
        if has_any(underused):
            return f"their pods may use no underused node, as {why_unusable(self.nodes, underused)}"
        wanted = f"it needs {counted(self.settings.min_underused_nodes, 'underused node')}"
        shut = self._now().under_low & self.context.in_scope & ~self._open
        return f"{wanted}, and {why_unusable(self.nodes, shut)}" if has_any(shut) else wanted
