"""NodeResourcesBalancedAllocation: prefers nodes whose resources would be used evenly."""

import numpy as np

from resettle.model.pods import Pod
from resettle.model.quantities import Resources
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints
from resettle.scheduler.plugins.node_resources_fit import is_scored
from resettle.scheduler.state import State

_SKIPS_BEST_EFFORT_FROM = (1, 33)
_SCORES_THE_CHANGE_FROM = (1, 36)


def _balance(state: State, requests: Resources, nodes: Ints) -> Ints:
    """100 where the node's resources would be used in equal shares, and less the more the shares differ."""
    room = np.array([state.nodes.allocatable(resource)[nodes] for resource in requests])
    used = np.array([state.requested[resource][nodes] + wanted for resource, wanted in requests.items()])
    counted = room > 0
    shares = np.minimum(1, used / np.maximum(room, 1))
    if len(requests) == 2:
        deviation = np.abs(shares[0] - shares[1]) / 2 * (counted[0] & counted[1])
    else:
        number = np.maximum(counted.sum(axis=0), 1)
        mean = (shares * counted).sum(axis=0) / number
        deviation = np.sqrt(((shares - mean) ** 2 * counted).sum(axis=0) / number)
    points: Ints = ((1 - deviation) * 100).astype(np.int64)
    return points


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    requests = {name: pod.shape.requests.get(name, 0) for name in profile.balanced_resources if is_scored(name, pod)}
    version = state.snapshot.version
    if not requests or (version >= _SKIPS_BEST_EFFORT_FROM and not any(requests.values())):
        return None
    with_pod = _balance(state, requests, nodes)
    if version < _SCORES_THE_CHANGE_FROM:
        return with_pod
    without_pod = _balance(state, dict.fromkeys(requests, 0), nodes)
    return 50 + (50 + with_pod - without_pod) // 2
