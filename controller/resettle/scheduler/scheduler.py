"""Runs the plugins as kube-scheduler does, and says where a pod could go."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.policy.scheduler import Scheduler as SchedulerSettings
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins import (
    balanced_allocation,
    image_locality,
    inter_pod_affinity,
    node_affinity,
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
    "NodeUnschedulable": node_unschedulable.check,
    "TaintToleration": taint_toleration.check,
    "NodeAffinity": node_affinity.check,
}
FILTERS: dict[str, Filter] = NODE_FILTERS | {
    "VolumeBinding": volume_binding.check,
    "VolumeZone": volume_zone.check,
    "NodePorts": node_ports.check,
    "NodeResourcesFit": node_resources_fit.check,
    "VolumeRestrictions": volume_restrictions.check,
    "NodeVolumeLimits": node_volume_limits.check,
    "PodTopologySpread": pod_topology_spread.check,
    "InterPodAffinity": inter_pod_affinity.check,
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
}
# The scores that depend on which other nodes are scored.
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


def passing(everyone: Mask, checks: list[FilterResult]) -> Mask:
    mask = everyone.copy()
    for check in checks:
        mask &= check.allowed
    return mask


class Scheduler:
    def __init__(self, snapshot: Snapshot, settings: SchedulerSettings | None = None) -> None:
        self.state = State(snapshot)
        self.nodes = self.state.nodes
        self._default = SchedulerProfile()
        self._profiles = {self._default.scheduler_name: self._default}
        self._profiles |= {profile.scheduler_name: profile for profile in (settings.profiles if settings else ())}

    def profile(self, pod: Pod) -> SchedulerProfile:
        """A scheduler that we do not know is taken to filter like the default one."""
        return self._profiles.get(pod.shape.scheduler_name, self._default)

    def knows_scores(self, pod: Pod) -> bool:
        return pod.shape.scheduler_name in self._profiles and self.profile(pod).scores_known

    def _run(self, filters: dict[str, Filter], pod: Pod) -> list[FilterResult]:
        profile = self.profile(pod)
        return [check for run in filters.values() for check in run(self.state, pod, profile)]

    def eligible(self, pod: Pod) -> Mask:
        """The ready nodes that the pod's tolerations and node affinity allow."""
        return passing(self.nodes.ready, self._run(NODE_FILTERS, pod))

    def filter(self, pod: Pod) -> list[FilterResult]:
        """Every filter's verdicts on a pod that is not in the state."""
        checks = self._run(FILTERS, pod)
        if self.state.nominated:
            checks.append(self._beside_nominated(pod, checks))
        return checks

    def _beside_nominated(self, pod: Pod, checks: list[FilterResult]) -> FilterResult:
        allowed, feasible, filters = self.nodes.all.copy(), passing(self.nodes.all, checks), dict(FILTERS)
        if inter_pod_affinity.skipped(pod, checks):
            del filters[inter_pod_affinity.NAME]
        for node, waiting in self.state.nominated.items():
            ahead = [other for other in waiting if other.shape.priority >= pod.shape.priority and other.key != pod.key]
            if ahead and feasible[node]:
                with self.state.supposing(added=[replace(other, node=other.nominated) for other in ahead]):
                    allowed[node] = all(check.allowed[node] for check in self._run(filters, pod))
        return FilterResult("NominatedPods", allowed, "promised to a pod that is waiting for it", local=True)

    def scores(self, pod: Pod, positions: Ints) -> dict[str, Ints]:
        """Each plugin's weighted scores, if the scheduler ranks just these nodes."""
        profile, scores = self.profile(pod), {}
        for name, (score, field) in SCORES.items():
            weight: int = getattr(profile.weights, field)
            if weight and (points := score(self.state, pod, profile, positions)) is not None:
                scores[name] = weight * points
        return scores

    def sample_size(self, pod: Pod) -> int:
        return sample_size(self.nodes.size, self.profile(pod).percentage_of_nodes_to_score)

    def place(self, pod: Pod) -> Placement:
        """Where the scheduler would put a pod that is not in the state, without preempting."""
        checks = self.filter(pod)
        feasible = passing(self.nodes.all, checks)
        positions = np.flatnonzero(feasible)
        if len(positions) < 2:
            return Placement(checks, feasible, {}, feasible, feasible)
        scores = self.scores(pod, positions)
        totals = sum(scores.values(), np.zeros(len(positions), dtype=np.int64))
        best = winners = self._at(positions[totals == totals.max()])
        if len(positions) > (size := self.sample_size(pod)):
            # `best` is what a plan expects, so it stays a winner even if no sample would rank it first.
            winners = best | self._sample_winners(pod, self.state.part(Walk).sample(positions, size), scores)
        return Placement(checks, feasible, scores, best, winners)

    def _sample_winners(self, pod: Pod, sample: Sample, scores: dict[str, Ints]) -> Mask:
        profile, raw_scores = self.profile(pod), []
        for name, raw_score in RAW_SCORES.items():
            weight: int = getattr(profile.weights, SCORES[name][1])
            if weight and (found := raw_score(self.state, pod, profile, sample)):
                raw_scores.append((weight, found))
        unscaled = (points for name, points in scores.items() if name not in RAW_SCORES)
        fixed = sum(unscaled, np.zeros(len(sample.feasible), dtype=np.int64))
        return self._at(sample.feasible[possible_winners(sample, fixed, raw_scores)])

    def _at(self, positions: Ints) -> Mask:
        mask = self.nodes.none.copy()
        mask[positions] = True
        return mask
