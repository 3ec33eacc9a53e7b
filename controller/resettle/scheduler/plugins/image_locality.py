"""ImageLocality: prefers nodes that already have the pod's images."""

from bisect import insort
from collections import defaultdict

import numpy as np

from resettle.model.delta import ChangesByKind
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.parts import kept_by_position
from resettle.scheduler.state import State

# kube-scheduler's range of image bytes, over which the score runs from 0 to 100.
_LEAST = 23 * 2**20
_MOST_PER_CONTAINER = 1000 * 2**20
# Keeps an absurd size from overflowing the sums.
_LARGEST_IMAGE = 2**50
_SUMS_VOLUMES_FROM = (1, 36)
_WIDENS_RANGE_FOR_VOLUMES_FROM = (1, 37)


@kept_by_position
class _Images:
    """A node lists a new image after nearly every move, so this follows such changes."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.nodes_with: dict[str, list[int]] = defaultdict(list)  # In order.
        for position, node in enumerate(state.nodes.objects):
            for name in _sizes_on(node):
                self.nodes_with[name].append(position)
        self._sizes: dict[str, int] = {}

    def catch_up(self, changes: ChangesByKind) -> None:
        self._sizes.clear()
        for key, before, after in changes.get("Node", ()):
            position = self._state.nodes.index[key]
            had = _sizes_on(before).keys()
            has = _sizes_on(after).keys()
            for name in had - has:
                self.nodes_with[name].remove(position)
            for name in has - had:
                insort(self.nodes_with[name], position)

    def size(self, name: str) -> int:
        """As the first node that has it says."""
        if name not in self._sizes:
            first = self._state.nodes.objects[self.nodes_with[name][0]]
            self._sizes[name] = min(_sizes_on(first)[name], _LARGEST_IMAGE)
        return self._sizes[name]


def _sizes_on(node: Node) -> dict[str, int]:
    return {name: image.size_bytes for image in reversed(node.status.images) for name in image.names or ()}


def with_tag(image: str) -> str:
    # A colon before the last slash belongs to the registry's port.
    has_tag = image.rfind(":") > image.rfind("/")
    return image if has_tag else f"{image}:latest"


def nodes_with_image(state: State, names: list[str]) -> Mask:
    """Return the nodes that list an image under one of these names."""
    nodes_with = state.part(_Images).nodes_with
    return state.nodes.only(position for name in names for position in nodes_with.get(name, ()))


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    images = state.part(_Images)
    version = state.snapshot.version
    with_volumes = pod.shape.images + pod.shape.volume_images
    summed = with_volumes if version >= _SUMS_VOLUMES_FROM else pod.shape.images
    counted = with_volumes if version >= _WIDENS_RANGE_FOR_VOLUMES_FROM else pod.shape.images
    present = [name for name in map(with_tag, summed) if images.nodes_with.get(name)]
    if not present:
        return None
    sums = state.nodes.zeros()
    for name in present:
        positions = images.nodes_with[name]
        # A rare image counts for less, or all pods that use it would pile onto the few nodes that have it.
        share = len(positions) / state.nodes.size
        sums[positions] += int(images.size(name) * share)
    most = _MOST_PER_CONTAINER * len(counted)
    points: Ints = 100 * (np.clip(sums[nodes], _LEAST, most) - _LEAST) // (most - _LEAST)
    return points
