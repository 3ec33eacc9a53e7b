"""The scheduler's view of the cluster: which pods are on which nodes. A plan changes it move by move."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from resettle.model.delta import ChangesByKind
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.model.quantities import Resources
from resettle.model.requests import scoring_requests_apart
from resettle.model.shapes import Shape
from resettle.model.snapshot import Snapshot
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.parts import HasParts, any_shows_in, position_of
from resettle.scheduler.pod_counts import LabelIndex

_SCORES_SIDECARS_FROM = (1, 32)
_CACHED_SHAPES = 256


class Follower(Protocol):
    """An index over the pods, which asks `State.follow` to keep it up to date."""

    def change(self, pod: Pod, node: int, step: int) -> None:
        """A pod came to a node (step 1) or left it (step -1)."""


class State(HasParts):
    """A part that depends on the pods must call `follow` when it is made."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.snapshot = snapshot
        self.nodes = Nodes(snapshot.nodes.values())
        # The pods that take up room: those on a known node that have not finished.
        self.pods: dict[str, Pod] = {}
        self.on_node: list[dict[str, Pod]] = [{} for _ in range(self.nodes.size)]
        self.by_shape: dict[Shape, dict[str, Pod]] = defaultdict(dict)
        self.labels = LabelIndex(self.nodes.index)
        # The Pending pods that are promised a node: they have preempted others there, or are being bound to it.
        self.nominated: dict[int, list[Pod]] = defaultdict(list)
        self._followers: list[Follower] = [self.labels]
        self._scored_apart: dict[Shape, Resources] = {}
        self._shares_of = lru_cache(_CACHED_SHAPES)(self._shares)
        held: dict[Shape, list[int]] = defaultdict(list)
        for pod in snapshot.pods.values():
            node = self.nodes.index.get(pod.node)
            if node is not None and not pod.finished:
                self._store(pod, node)
                self.labels.file(pod)
                held[pod.held].append(node)
            elif self._is_nominated(pod):
                self.nominated[self.nodes.index[pod.nominated]].append(pod)
        self.requested = self._sum((shape.requests | {"pods": 1}, nodes) for shape, nodes in held.items())
        self.scoring_requested = self._sum((self._scored(shape), nodes) for shape, nodes in held.items())

    def _is_nominated(self, pod: Pod) -> bool:
        return not pod.node and pod.active and pod.nominated in self.nodes.index

    def update(self, changes: ChangesByKind) -> None:
        """Follows the snapshot, which has had these changes."""
        self._update_parts(changes)
        parts = {id(part) for part in (self.labels, *self._parts.values())}
        self._followers = [follower for follower in self._followers if id(follower) in parts]
        changed_pods = changes.get("Pod", ())
        for _, before, _ in changed_pods:
            if before:
                self._forget(before)
        to_take_in = [after for _, _, after in changed_pods if after]

        changed_nodes = changes.get("Node", ())
        if any_shows_in(position_of, changed_nodes):
            self._lay_out(Nodes(self.snapshot.nodes.values()))
            to_take_in = [pod for pod in self.snapshot.pods.values() if pod.key not in self.pods]
        elif any_shows_in(Node.without_images, changed_nodes):
            self.nodes = Nodes(self.snapshot.nodes.values())
        else:
            for name, _, node in changed_nodes:
                self.nodes.objects[self.nodes.index[name]] = node
        for pod in to_take_in:
            self._take_in(pod)

    def _lay_out(self, nodes: Nodes) -> None:
        """Move what is kept by position to where it belongs among these nodes. No pod is nominated afterwards."""
        old = self.nodes
        for pod in list(self.pods_on(old.mask(name not in nodes.index for name in old.names))):
            self.remove(pod)
        # A new node takes the entry after the last, which is empty.
        came_from = [old.index.get(name, old.size) for name in nodes.names]
        self.nodes = nodes
        self.on_node = [self.on_node[node] if node < old.size else {} for node in came_from]
        for sums in (self.requested, self.scoring_requested):
            sums.update({resource: np.append(amounts, 0)[came_from] for resource, amounts in sums.items()})
        self._shares_of.cache_clear()
        self.nominated.clear()
        self.labels.lay_out(nodes.index)

    def _forget(self, pod: Pod) -> None:
        if pod.key in self.pods:
            self.remove(self.pods[pod.key])
        elif self._is_nominated(pod):
            node = self.nodes.index[pod.nominated]
            self.nominated[node].remove(pod)
            if not self.nominated[node]:
                del self.nominated[node]

    def _take_in(self, pod: Pod) -> None:
        if pod.node in self.nodes.index and not pod.finished:
            self.add(pod)
        elif self._is_nominated(pod):
            self.nominated[self.nodes.index[pod.nominated]].append(pod)

    def _scored(self, shape: Shape) -> Resources:
        """What a pod on a node counts as, in the score of NodeResourcesFit."""
        if self.snapshot.version >= _SCORES_SIDECARS_FROM or not shape.spec.init_containers:
            return shape.scoring_requests
        if shape not in self._scored_apart:
            self._scored_apart[shape] = scoring_requests_apart(shape.spec)
        return self._scored_apart[shape]

    def _sum(self, groups: Iterable[tuple[Resources, list[int]]]) -> dict[str, Ints]:
        """Each node's total of each resource. A group is one pod's requests, and the node of every pod like it."""
        positions: dict[str, list[int]] = defaultdict(list)
        amounts: dict[str, list[int]] = defaultdict(list)
        for requests, nodes in groups:
            for resource, value in requests.items():
                positions[resource].extend(nodes)
                amounts[resource].extend([value] * len(nodes))
        sums: dict[str, Ints] = defaultdict(lambda: self.nodes.zeros())
        for resource, nodes in positions.items():
            np.add.at(sums[resource], nodes, amounts[resource])
        return sums

    def follow(self, follower: Follower, present: Iterable[Pod] = ()) -> None:
        """Tell the follower of the `present` pods, and then of every pod that is added or removed.

        That lasts until the next `update`, or as long as the follower is a part.
        """
        for pod in present:
            follower.change(pod, self.position(pod), 1)
        self._followers.append(follower)

    def pods_whose_shape(self, holds: Callable[[Shape], object]) -> Iterator[Pod]:
        return (pod for shape, pods in self.by_shape.items() if holds(shape) for pod in pods.values())

    def pods_on(self, nodes: Mask) -> Iterator[Pod]:
        return (pod for node in np.flatnonzero(nodes).tolist() for pod in self.on_node[node].values())

    def position(self, pod: Pod) -> int:
        return self.nodes.index[pod.node]

    def free(self, resource: str, node: int) -> int:
        """What no pod on the node has requested. Negative if the node is overcommitted."""
        return self.nodes.allocatable(resource).item(node) - self.requested[resource].item(node)

    def has_room(self, pod: Pod, node: int) -> bool:
        return all(wanted <= self.free(resource, node) for resource, wanted in pod.shape.requests.items() if wanted)

    def add(self, pod: Pod) -> None:
        node = self.position(pod)
        self._store(pod, node)
        self._change(pod, node, 1)

    def remove(self, pod: Pod) -> None:
        node = self.position(pod)
        del self.pods[pod.key]
        del self.on_node[node][pod.key]
        del self.by_shape[pod.shape][pod.key]
        self._change(pod, node, -1)

    def _store(self, pod: Pod, node: int) -> None:
        self.pods[pod.key] = pod
        self.on_node[node][pod.key] = pod
        self.by_shape[pod.shape][pod.key] = pod

    def _shares(self, shape: Shape) -> list[tuple[memoryview, int]]:
        """Return what such a pod adds to each sum. One entry changes much faster in a view than in its array."""
        shares = [(self.requested[name].data, value) for name, value in (shape.requests | {"pods": 1}).items()]
        return shares + [(self.scoring_requested[name].data, value) for name, value in self._scored(shape).items()]

    def _change(self, pod: Pod, node: int, step: int) -> None:
        for sums, value in self._shares_of(pod.held):
            sums[node] += step * value
        for follower in self._followers:
            follower.change(pod, node, step)

    def supposing(self, added: Iterable[Pod] = (), removed: Iterable[Pod] = ()) -> AbstractContextManager[None]:
        """Makes these changes for the length of a `with` block."""
        return _Supposing(self, list(added), list(removed))


class _Supposing(NamedTuple):
    state: State
    added: list[Pod]
    removed: list[Pod]

    def __enter__(self) -> None:
        for pod in self.removed:
            self.state.remove(pod)
        for pod in self.added:
            self.state.add(pod)

    def __exit__(self, *_: object) -> None:
        for pod in self.added:
            self.state.remove(pod)
        for pod in self.removed:
            self.state.add(pod)
