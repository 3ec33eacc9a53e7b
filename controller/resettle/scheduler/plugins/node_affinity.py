"""NodeAffinity: nodeSelector, and required and preferred node affinity."""

from collections.abc import Iterable, Iterator

import numpy as np

from resettle.model.pod_spec import PreferredNodeTerm
from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector, Requirement, Selector
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.sampled_scores import RawScore, scaled_to_max
from resettle.scheduler.sampling import Sample
from resettle.scheduler.state import State


def required(nodes: Nodes, selectors: Iterable[NodeSelector]) -> Mask:
    mask = nodes.all
    for selector in selectors:
        mask = mask & nodes.selected(selector)
    return mask


def preferred(nodes: Nodes, terms: Iterable[PreferredNodeTerm]) -> Ints:
    weights = nodes.zeros()
    for term in terms:
        weights += term.weight * nodes.selected(NodeSelector((term.preference,)))
    return weights


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    if profile.node_selector:
        rules = [Requirement(key, "In", tuple(values)) for key, values in profile.node_selector.items()]
        added = Selector.of({}, *rules)
        yield FilterResult("NodeAffinity", state.nodes.matching(added), f"no match for the scheduler profile's {added}")
    for selector in pod.shape.required_nodes:
        yield FilterResult("NodeAffinity", state.nodes.selected(selector), f"no match for {selector}")


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    if not pod.shape.preferred_nodes:
        return None
    weights = preferred(state.nodes, pod.shape.preferred_nodes)[nodes]
    most = weights.max(axis=-1, keepdims=True)
    if most.max() <= 0:
        return None
    points: Ints = 100 * weights // np.maximum(most, 1)
    return points


def raw_score(state: State, pod: Pod, profile: SchedulerProfile, sample: Sample) -> RawScore | None:
    if not pod.shape.preferred_nodes:
        return None
    weights = preferred(state.nodes, pod.shape.preferred_nodes)[sample.feasible]
    return scaled_to_max(weights, sample)
