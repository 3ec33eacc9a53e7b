"""NodeDeclaredFeatures: a pod that uses a new feature of the kubelet needs a node that declares it."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.parts import kept
from resettle.scheduler.state import State

_ON_FROM = (1, 36)


@kept
def _nodes_by_feature(state: State) -> dict[str, list[int]]:
    found = defaultdict(list)
    for position, node in enumerate(state.nodes.objects):
        for feature in node.status.declared_features:
            found[feature].append(position)
    return found


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for feature in pod.shape.node_features:
        declaring = state.part(_nodes_by_feature)
        # An older API server stores a node's features only if the gate is on.
        if declaring or state.snapshot.version >= _ON_FROM:
            allowed = state.nodes.only(declaring.get(feature, ()))
            yield FilterResult("NodeDeclaredFeatures", allowed, f"the kubelet lacks the feature {feature}")
