"""ImageLocality: prefers nodes that already have the pod's images."""

from collections import defaultdict

import numpy as np

from resettle.model.pods import Pod
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints
from resettle.scheduler.state import State

_LEAST, _MOST_PER_CONTAINER = 23 * 2**20, 1000 * 2**20


class _Images:
    def __init__(self, state: State) -> None:
        self.holders: dict[str, list[int]] = defaultdict(list)
        self.sizes: dict[str, int] = {}
        for position, node in enumerate(state.nodes.objects):
            for image in node.status.images:
                for name in image.names or ():
                    self.holders[name].append(position)
                    self.sizes.setdefault(name, min(image.size_bytes, 2**50))


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    images = state.part(_Images)
    names = (name if name.rfind(":") > name.rfind("/") else f"{name}:latest" for name in pod.shape.images)
    present = [name for name in names if name in images.sizes]
    if not present:
        return None
    sums = state.nodes.zeros()
    for name in present:
        holders = images.holders[name]
        sums[holders] += int(images.sizes[name] * (len(holders) / state.nodes.size))
    most = _MOST_PER_CONTAINER * len(pod.shape.images)
    points: Ints = 100 * (np.clip(sums[nodes], _LEAST, most) - _LEAST) // (most - _LEAST)
    return points
