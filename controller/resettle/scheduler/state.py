"""The scheduler's view of the cluster: which pods are on which nodes. A plan changes it move by move."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import numpy as np

from resettle.model.pods import Pod
from resettle.model.quantities import Resources
from resettle.model.requests import scoring_requests_apart
from resettle.model.shapes import Shape
from resettle.model.snapshot import Snapshot
from resettle.scheduler.arrays import Ints
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.pod_counts import LabelIndex

T = TypeVar("T")
_SCORES_SIDECARS_FROM = (1, 32)


class Follower(Protocol):
    def change(self, pod: Pod, node: int, step: int) -> None:
        """A pod came to a node (step 1) or left it (step -1)."""


class State:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.nodes = Nodes(snapshot.nodes.values())
        # The pods that take up room: those on a known node that have not finished.
        self.pods: dict[str, Pod] = {}
        self.on_node: list[dict[str, Pod]] = [{} for _ in range(self.nodes.size)]
        self.by_shape: dict[Shape, dict[str, Pod]] = defaultdict(dict)
        self.labels = LabelIndex(self.nodes.index)
        self.nominated: dict[int, list[Pod]] = defaultdict(list)
        self._parts: dict[Callable[[State], Any], Any] = {}
        self._followers: list[Follower] = [self.labels]
        self._scored_apart: dict[Shape, Resources] = {}
        held: dict[Shape, list[int]] = defaultdict(list)
        for pod in snapshot.pods.values():
            node = self.nodes.index.get(pod.node)
            if node is not None and not pod.finished:
                self.pods[pod.key] = self.on_node[node][pod.key] = self.by_shape[pod.shape][pod.key] = pod
                self.labels.file(pod)
                held[pod.held].append(node)
            elif not pod.node and pod.active and pod.nominated in self.nodes.index:
                self.nominated[self.nodes.index[pod.nominated]].append(pod)
        self.requested = self._sum((shape.requests | {"pods": 1}, nodes) for shape, nodes in held.items())
        self.scoring_requested = self._sum((self._scored(shape), nodes) for shape, nodes in held.items())

    def _scored(self, shape: Shape) -> Resources:
        """What a pod on a node counts as, in the score of NodeResourcesFit."""
        if self.snapshot.version >= _SCORES_SIDECARS_FROM or not shape.spec.init_containers:
            return shape.scoring_requests
        if shape not in self._scored_apart:
            self._scored_apart[shape] = scoring_requests_apart(shape.spec)
        return self._scored_apart[shape]

    def _sum(self, groups: Iterable[tuple[Resources, list[int]]]) -> dict[str, Ints]:
        columns: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for requests, nodes in groups:
            for resource, value in requests.items():
                columns[resource][0].extend(nodes)
                columns[resource][1].extend([value] * len(nodes))
        sums: dict[str, Ints] = defaultdict(self.nodes.zeros)
        for resource, (nodes, values) in columns.items():
            np.add.at(sums[resource], nodes, values)
        return sums

    def part(self, make: Callable[["State"], T]) -> T:
        """A plugin's own index, made on first use. One that has a `change` method then follows every move."""
        if make not in self._parts:
            made: Any = make(self)
            self._parts[make] = made
            if hasattr(made, "change"):
                self.follow(made)
        found: T = self._parts[make]
        return found

    def follow(self, follower: Follower) -> None:
        self._followers.append(follower)

    def position(self, pod: Pod) -> int:
        return self.nodes.index[pod.node]

    def add(self, pod: Pod) -> None:
        node = self.position(pod)
        self.pods[pod.key] = self.on_node[node][pod.key] = self.by_shape[pod.shape][pod.key] = pod
        self._change(pod, node, 1)

    def remove(self, pod: Pod) -> None:
        node = self.position(pod)
        del self.pods[pod.key], self.on_node[node][pod.key], self.by_shape[pod.shape][pod.key]
        self._change(pod, node, -1)

    def _change(self, pod: Pod, node: int, step: int) -> None:
        self.requested["pods"][node] += step
        for resource, value in pod.held.requests.items():
            self.requested[resource][node] += step * value
        for resource, value in self._scored(pod.held).items():
            self.scoring_requested[resource][node] += step * value
        for follower in self._followers:
            follower.change(pod, node, step)

    @contextmanager
    def supposing(self, added: Iterable[Pod] = (), removed: Iterable[Pod] = ()) -> Iterator[None]:
        added, removed = list(added), list(removed)
        for pod in removed:
            self.remove(pod)
        for pod in added:
            self.add(pod)
        try:
            yield
        finally:
            for pod in added:
                self.remove(pod)
            for pod in removed:
                self.add(pod)
