"""Runs the plugins as kube-scheduler does, and says where a pod could go."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.policy.scheduler import Scheduler as SchedulerSettings
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.node_orders import NodeOrders
from resettle.scheduler.plugins import (
    balanced_allocation,
    image_locality,
    inter_pod_affinity,
    node_affinity,
    node_declared_features,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    node_volume_limits,
    pod_topology_spread,
    taint_toleration,
    volume_binding,
    volume_restrictions,
    volume_zone,
)
from resettle.scheduler.sampled_scores import RawScore, possible_winners
from resettle.scheduler.sampling import Sample, Walk, sample_size
from resettle.scheduler.state import State

Filter = Callable[[State, Pod, SchedulerProfile], Iterator[FilterResult]]
Score = Callable[[State, Pod, SchedulerProfile, Ints], Ints | None]

# These look at the node alone, not at its pods or at volumes.
NODE_FILTERS: dict[str, Filter] = {
    "NodeUnschedulable": node_unschedulable.filter,
    "TaintToleration": taint_toleration.filter,
    "NodeAffinity": node_affinity.filter,
    "NodeDeclaredFeatures": node_declared_features.filter,
}
FILTERS: dict[str, Filter] = NODE_FILTERS | {
    "VolumeBinding": volume_binding.filter,
    "VolumeZone": volume_zone.filter,
    "NodePorts": node_ports.filter,
    "NodeResourcesFit": node_resources_fit.filter,
    "VolumeRestrictions": volume_restrictions.filter,
    "NodeVolumeLimits": node_volume_limits.filter,
    "PodTopologySpread": pod_topology_spread.filter,
    "InterPodAffinity": inter_pod_affinity.filter,
}
# Each with the field that holds its weight in a profile.
SCORES: dict[str, tuple[Score, str]] = {
    "TaintToleration": (taint_toleration.score, "taint_toleration"),
    "NodeAffinity": (node_affinity.score, "node_affinity"),
    "PodTopologySpread": (pod_topology_spread.score, "pod_topology_spread"),
    "InterPodAffinity": (inter_pod_affinity.score, "inter_pod_affinity"),
    "NodeResourcesFit": (node_resources_fit.score, "node_resources_fit"),
    "NodeResourcesBalancedAllocation": (balanced_allocation.score, "node_resources_balanced_allocation"),
    "ImageLocality": (image_locality.score, "image_locality"),
    "VolumeBinding": (volume_binding.score, "volume_binding"),
}
# The scores that depend on which other nodes are scored. Their `score` also takes several samples, one in each row.
RAW_SCORES: dict[str, Callable[[State, Pod, SchedulerProfile, Sample], RawScore | None]] = {
    "TaintToleration": taint_toleration.raw_score,
    "NodeAffinity": node_affinity.raw_score,
    "PodTopologySpread": pod_topology_spread.raw_score,
    "InterPodAffinity": inter_pod_affinity.raw_score,
}


@dataclass(frozen=True)
class Placement:
    filters: list[FilterResult]
    feasible: Mask
    # Weighted, for the feasible nodes in order. A plugin that scores them all alike may be absent.
    scores: dict[str, Ints]
    best: Mask  # The nodes with the top score.
    winners: Mask  # The nodes that could be chosen: more than `best` where the scheduler scores only a sample.

    def totals(self) -> Ints:
        """For every node: its total score, or -1 if it is not feasible."""
        totals = np.full(len(self.feasible), -1, dtype=np.int64)
        totals[self.feasible] = sum(self.scores.values())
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

    def profile(self, pod: Pod) -> SchedulerProfile:
        """A scheduler that we do not know is taken to filter like the default one."""
        return self._profiles.get(pod.shape.scheduler_name, self._default)

    def knows_scores(self, pod: Pod) -> bool:
        return pod.shape.scheduler_name in self._profiles and self.profile(pod).scores_known

    def _run(self, filters: dict[str, Filter], pod: Pod) -> list[FilterResult]:
        profile = self.profile(pod)
        return [result for plugin in filters.values() for result in plugin(self.state, pod, profile)]

    def eligible(self, pod: Pod) -> Mask:
        """The ready nodes that the pod's tolerations, node affinity and features allow."""
        return passing(self.nodes.ready, self._run(NODE_FILTERS, pod))

    def filter(self, pod: Pod) -> list[FilterResult]:
        """Every filter's results for a pod that is not in the state."""
        results = self._run(FILTERS, pod)
        if self.state.nominated:
            results.append(self._beside_nominated(pod, results))
        return results

    def _beside_nominated(self, pod: Pod, results: list[FilterResult]) -> FilterResult:
        """Filters again with the nominated pods in place, as kube-scheduler does to keep the room that they freed."""
        feasible = passing(self.nodes.all, results)
        filters = dict(FILTERS)
        if inter_pod_affinity.skipped(pod, results):
            del filters[inter_pod_affinity.NAME]
        allowed = self.nodes.all.copy()
        for node, waiting in self.state.nominated.items():
            unplaced = [other for other in waiting if other.key != pod.key and other.key not in self.state.pods]
            ahead = [other for other in unplaced if other.shape.priority >= pod.shape.priority]
            if ahead and feasible[node]:
                placed = [replace(other, node=other.nominated) for other in ahead]
                with self.state.supposing(added=placed):
                    allowed[node] = all(result.allowed[node] for result in self._run(filters, pod))
        return FilterResult("NominatedPods", allowed, "promised to a pod that is waiting for it", local=True)

    def scores(self, pod: Pod, positions: Ints, plugins: Iterable[str] = SCORES) -> dict[str, Ints]:
        """Each plugin's weighted scores, if the scheduler ranks just these nodes."""
        profile = self.profile(pod)
        scores = {}
        for name in plugins:
            score, field = SCORES[name]
            weight: int = getattr(profile.weights, field)
            if not weight:
                continue
            points = score(self.state, pod, profile, positions)
            if points is not None:
                scores[name] = weight * points
        return scores

    def sample_size(self, pod: Pod) -> int:
        return sample_size(self.nodes.size, self.profile(pod).percentage_of_nodes_to_score)

    def place(self, pod: Pod) -> Placement:
        """Where the scheduler would put a pod that is not in the state, without preempting."""
        results = self.filter(pod)
        feasible = passing(self.nodes.all, results)
        positions = np.flatnonzero(feasible)
        if len(positions) < 2:
            return Placement(results, feasible, scores={}, best=feasible, winners=feasible)

        scores = self.scores(pod, positions)
        totals = sum(scores.values(), np.zeros(len(positions), dtype=np.int64))
        best = self._at(positions[totals == totals.max()])
        winners = best
        size = self.sample_size(pod)
        if len(positions) > size:
            sample = self.state.part(Walk).sample(positions, size)
            # `best` is what a plan expects, so it stays a winner even if no sample would rank it first.
            winners = best | self._sample_winners(pod, sample, scores)
        return Placement(results, feasible, scores, best, winners)

    def chance(self, pod: Pod, placement: Placement, wanted: Mask) -> float:
        """That the pod lands on a wanted node, from 0 to 1. The state must be as it was for the placement."""
        if not (placement.winners & ~wanted).any():
            return 1.0
        if not (placement.winners & wanted).any():
            return 0.0
        size = self.sample_size(pod)
        if np.count_nonzero(placement.feasible) <= size:
            return float(wanted[placement.best].mean())
        fixed = self.nodes.zeros()
        fixed[placement.feasible] = sum(points for name, points in placement.scores.items() if name not in RAW_SCORES)
        chances = []
        for samples in self.state.part(NodeOrders).samples(placement.feasible, size):
            totals = sum(self.scores(pod, samples, RAW_SCORES).values(), fixed[samples])
            tied = totals == totals.max(axis=1, keepdims=True)
            chances.append(float(((tied & wanted[samples]).sum(axis=1) / tied.sum(axis=1)).mean()))
        # Which order holds is not known, so the worse one counts.
        return min(chances)

    def _sample_winners(self, pod: Pod, sample: Sample, scores: dict[str, Ints]) -> Mask:
        profile = self.profile(pod)
        raw_scores = []
        for name, raw_score in RAW_SCORES.items():
            _, field = SCORES[name]
            weight: int = getattr(profile.weights, field)
            if not weight:
                continue
            if found := raw_score(self.state, pod, profile, sample):
                raw_scores.append((weight, found))
        unscaled = (points for name, points in scores.items() if name not in RAW_SCORES)
        fixed = sum(unscaled, np.zeros(len(sample.feasible), dtype=np.int64))
        return self._at(sample.feasible[possible_winners(sample, fixed, raw_scores)])

    def _at(self, positions: Ints) -> Mask:
        mask = self.nodes.none.copy()
        mask[positions] = True
        return mask
