"""Models NodeAffinity and NodeDeclaredFeatures, which match what a pod asks for with a node's labels and features."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector, Requirement, Selector
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.parts import kept
from resettle.scheduler.ranking import RelativeScore, ScaledToMax
from resettle.scheduler.state import State

_CHECKS_FEATURES_FROM = (1, 36)


def required(nodes: Nodes, selectors: Iterable[NodeSelector]) -> Mask:
    mask = nodes.all
    for selector in selectors:
        mask = mask & nodes.selected(selector)
    return mask


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    if profile.node_selector:
        rules = [Requirement(key, "In", tuple(values)) for key, values in profile.node_selector.items()]
        added = Selector.of({}, *rules)
        yield FilterResult("NodeAffinity", state.nodes.matching(added), f"no match for the scheduler profile's {added}")
    for selector in pod.shape.required_nodes:
        yield FilterResult("NodeAffinity", state.nodes.selected(selector), f"no match for {selector}")


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> RelativeScore | None:
    if not pod.shape.preferred_nodes:
        return None
    weights = state.nodes.preferred(pod.shape.preferred_nodes)[nodes]
    return ScaledToMax(weights) if weights.max() > 0 else None


@kept
def _nodes_by_feature(state: State) -> dict[str, list[int]]:
    found = defaultdict(list)
    for position, node in enumerate(state.nodes.objects):
        for feature in node.status.declared_features:
            found[feature].append(position)
    return found


def filter_features(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    """A pod that uses a new feature of the kubelet needs a node that declares it."""
    for feature in pod.shape.node_features:
        declaring = state.part(_nodes_by_feature)
        # An older API server stores a node's features only if the gate is on.
        if declaring or state.snapshot.version >= _CHECKS_FEATURES_FROM:
            allowed = state.nodes.only(declaring.get(feature, ()))
            yield FilterResult("NodeDeclaredFeatures", allowed, f"the kubelet lacks the feature {feature}")
