"""Runs the plugins as kube-scheduler does, and says where a pod could go."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from resettle.model.delta import ChangesByKind
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.policy.scheduler import Scheduler as SchedulerSettings
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask, has_any
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins import (
    conflicts,
    image_locality,
    inter_pod_affinity,
    node_affinity,
    node_resources,
    node_volume_limits,
    pod_topology_spread,
    taint_toleration,
    volume_binding,
)
from resettle.scheduler.ranking import Ranking, RelativeScore
from resettle.scheduler.sampling import NodeOrders, Sample, Walk, sample_size
from resettle.scheduler.state import State

T = TypeVar("T")
NOMINATED_PODS = "NominatedPods"
Filter = Callable[[State, Pod, SchedulerProfile], Iterator[FilterResult]]
Fixed = Callable[[State, Pod, SchedulerProfile, Ints], Ints | None]
Relative = Callable[[State, Pod, SchedulerProfile, Ints], RelativeScore | None]

# These look at the node alone, not at its pods or at volumes.
NODE_FILTERS: dict[str, Filter] = {
    "NodeUnschedulable": taint_toleration.filter_cordons,
    "TaintToleration": taint_toleration.filter,
    "NodeAffinity": node_affinity.filter,
    "NodeDeclaredFeatures": node_affinity.filter_features,
}
FILTERS: dict[str, Filter] = NODE_FILTERS | {
    "VolumeBinding": volume_binding.filter,
    "VolumeZone": volume_binding.filter_zones,
    "NodePorts": conflicts.filter_ports,
    "NodeResourcesFit": node_resources.filter,
    "VolumeRestrictions": conflicts.filter_volumes,
    "NodeVolumeLimits": node_volume_limits.filter,
    "PodTopologySpread": pod_topology_spread.filter,
    "InterPodAffinity": inter_pod_affinity.filter,
}
# Each with the field that holds its weight in a profile.
RELATIVE_SCORES: dict[str, tuple[Relative, str]] = {
    "TaintToleration": (taint_toleration.score, "taint_toleration"),
    "NodeAffinity": (node_affinity.score, "node_affinity"),
    "PodTopologySpread": (pod_topology_spread.score, "pod_topology_spread"),
    "InterPodAffinity": (inter_pod_affinity.score, "inter_pod_affinity"),
}
# These give a node the same points, whichever others are scored.
FIXED_SCORES: dict[str, tuple[Fixed, str]] = {
    "NodeResourcesFit": (node_resources.score, "node_resources_fit"),
    "NodeResourcesBalancedAllocation": (node_resources.score_balance, "node_resources_balanced_allocation"),
    "ImageLocality": (image_locality.score, "image_locality"),
    "VolumeBinding": (volume_binding.score, "volume_binding"),
}


class Placement(NamedTuple):
    filters: list[FilterResult]
    feasible: Mask
    best: Mask  # The nodes with the top score.
    winners: Mask  # The nodes that could be chosen: more than `best` where the scheduler scores only a sample.
    # Without one, as with fewer than two feasible nodes, every feasible node counts as the best.
    ranking: Ranking | None = None

    @property
    def scores(self) -> dict[str, Ints]:
        """Weighted, for the feasible nodes in order. A plugin that scores them all alike may be absent."""
        return self.ranking.scores if self.ranking else {}

    def totals(self) -> Ints:
        """For every node: its total score, or -1 if it is not feasible."""
        totals = np.full(len(self.feasible), -1, dtype=np.int64)
        totals[self.feasible] = self.ranking.totals if self.ranking else 0
        return totals


def passing(everyone: Mask, checks: list[FilterResult]) -> Mask:
    """Those of the given nodes that every filter allows."""
    mask = everyone.copy()
    for result in checks:
        mask &= result.allowed
    return mask


class Scheduler:
    def __init__(self, snapshot: Snapshot, settings: SchedulerSettings | None = None) -> None:
        self.state = State(snapshot)
        self.nodes = self.state.nodes
        self._default = SchedulerProfile()
        self._profiles = {self._default.scheduler_name: self._default}
        if settings:
            for profile in settings.profiles:
                self._profiles[profile.scheduler_name] = profile
        self.has_default_constraints = any(profile.default_constraints for profile in self._profiles.values())

    def update(self, changes: ChangesByKind) -> None:
        self.state.update(changes)
        self.nodes = self.state.nodes

    def profile(self, pod: Pod) -> SchedulerProfile:
        """A scheduler that we do not know is taken to filter like the default one."""
        return self._profiles.get(pod.shape.scheduler_name, self._default)

    def knows_profile(self, pod: Pod) -> bool:
        return pod.shape.scheduler_name in self._profiles

    def knows_scores(self, pod: Pod) -> bool:
        return self.knows_profile(pod) and self.profile(pod).scores_known

    def _run(self, filters: dict[str, Filter], pod: Pod) -> list[FilterResult]:
        profile = self.profile(pod)
        return [result for plugin in filters.values() for result in plugin(self.state, pod, profile)]

    def eligible(self, pod: Pod) -> Mask:
        """The ready nodes that the pod's tolerations, node affinity and features allow."""
        return self.allowed(pod) & self.nodes.ready

    def allowed(self, pod: Pod) -> Mask:
        """The same, with the nodes that are not Ready."""
        return passing(self.nodes.all, self._run(NODE_FILTERS, pod))

    def filter(self, pod: Pod) -> list[FilterResult]:
        """Every filter's results for a pod that is not in the state."""
        results = self._run(FILTERS, pod)
        if self.state.nominated:
            results.append(self._beside_nominated(pod, results))
        return results

    def nominated_ahead_of(self, pod: Pod) -> Iterator[tuple[int, list[Pod]]]:
        """Yield the nodes that keep room from this pod, each with the pods that it is kept for."""
        for node, waiting in self.state.nominated.items():
            unplaced = (other for other in waiting if other.key != pod.key and other.key not in self.state.pods)
            if ahead := [other for other in unplaced if other.shape.priority >= pod.shape.priority]:
                yield node, ahead

    def _beside_nominated(self, pod: Pod, results: list[FilterResult]) -> FilterResult:
        """Filters again with the nominated pods in place, as kube-scheduler does to keep the room that they freed."""
        feasible = passing(self.nodes.all, results)
        filters = dict(FILTERS)
        if inter_pod_affinity.skipped(pod, results):
            del filters[inter_pod_affinity.NAME]
        allowed = self.nodes.all.copy()
        for node, ahead in self.nominated_ahead_of(pod):
            if feasible[node]:
                placed = [replace(other, node=other.nominated) for other in ahead]
                with self.state.supposing(added=placed):
                    allowed[node] = all(result.allowed[node] for result in self._run(filters, pod))
        why = "promised to a pod that is waiting for it"
        return FilterResult(NOMINATED_PODS, allowed, why, local=True, by_labels=True)

    def _weighted(
        self, plugins: dict[str, tuple[Callable[..., T | None], str]], pod: Pod, positions: Ints
    ) -> dict[str, tuple[int, T]]:
        profile = self.profile(pod)
        found = {}
        for name, (score, field) in plugins.items():
            weight: int = getattr(profile.weights, field)
            result = score(self.state, pod, profile, positions) if weight else None
            if result is not None:
                found[name] = (weight, result)
        return found

    def _fixed_scores(self, pod: Pod, positions: Ints) -> dict[str, Ints]:
        found = self._weighted(FIXED_SCORES, pod, positions)
        return {name: weight * points for name, (weight, points) in found.items()}

    def _ranking(self, pod: Pod, positions: Ints, sample: Sample | None) -> Ranking:
        relative = self._weighted(RELATIVE_SCORES, pod, positions)
        return Ranking(len(positions), relative, self._fixed_scores(pod, positions), sample)

    def scores(self, pod: Pod, positions: Ints) -> dict[str, Ints]:
        """Each plugin's weighted scores, if the scheduler ranks just these nodes."""
        return self._ranking(pod, positions, None).scores

    def sample_size(self, pod: Pod) -> int:
        return sample_size(self.nodes.size, self.profile(pod).percentage_of_nodes_to_score)

    def place(self, pod: Pod) -> Placement:
        """Where the scheduler would put a pod that is not in the state, without preempting."""
        return self.scored(pod, self.filtered(pod))

    def filtered(self, pod: Pod) -> Placement:
        """The first half of `place`, which is much the cheaper."""
        results = self.filter(pod)
        feasible = passing(self.nodes.all, results)
        return Placement(results, feasible, best=feasible, winners=feasible)

    def scored(self, pod: Pod, filtered: Placement) -> Placement:
        positions = filtered.feasible.nonzero()[0]
        if len(positions) < 2:
            return filtered
        size = self.sample_size(pod)
        sample = self.state.part(Walk).sample(filtered.feasible, size) if len(positions) > size else None
        return self.ranked(filtered, self._ranking(pod, positions, sample))

    def with_new_room(self, pod: Pod, feasible: Mask, ranking: Ranking) -> Ranking:
        """For when the same nodes are feasible as for this ranking, and only their room has changed since."""
        return ranking.with_fixed(self._fixed_scores(pod, feasible.nonzero()[0]))

    def ranked(self, filtered: Placement, ranking: Ranking) -> Placement:
        feasible = filtered.feasible
        best = _among(feasible, ranking.best)
        return Placement(filtered.filters, feasible, best, _among(feasible, ranking.lacking <= 0), ranking)

    def chance(self, pod: Pod, placement: Placement, wanted: Mask) -> float:
        """That the pod lands on a wanted node, from 0 to 1."""
        if not has_any(placement.winners & ~wanted):
            return 1.0
        if not has_any(placement.winners & wanted):
            return 0.0
        size = self.sample_size(pod)
        if np.count_nonzero(placement.feasible) <= size:
            return float(wanted[placement.best].mean())
        assert placement.ranking
        orders = self.state.part(NodeOrders).stretches(placement.feasible, size)
        # Which order holds is not known, so the worse one counts.
        return min(placement.ranking.chance_in(stretches, wanted[placement.feasible]) for stretches in orders)


def _among(feasible: Mask, chosen: Mask) -> Mask:
    """`chosen` has an entry for each feasible node, and the result one for every node."""
    mask = feasible.copy()
    mask[feasible] = chosen
    return mask
