"""How loaded each node is: by requests, by metrics.k8s.io, or by a Prometheus query."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from resettle.model.durations import show_duration
from resettle.model.pods import Pod
from resettle.model.quantities import amount
from resettle.model.shapes import Shape
from resettle.scheduler.arrays import Floats
from resettle.scheduler.indexes import balloons, migrating_pods, terminating_pods
from resettle.strategies.base import Context
from resettle.wording import listed

# metrics-server samples every minute or faster.
_STALE_AFTER = 300


class Loads:
    """One row for each resource, one column for each node. Balloons and pods that are leaving do not count."""

    # Why there is nothing to go by.
    problem = ""

    def __init__(self, context: Context, resources: Iterable[str]) -> None:
        self._context = context
        self._state = context.state
        self._nodes = context.nodes
        self.resources = sorted(resources)
        self._of_shape: dict[Shape, Floats] = {}
        self.counted = context.in_scope & self._nodes.ready
        self.capacity = np.array([self._capacity(resource) for resource in self.resources], dtype=np.float64)
        self.divisor = np.maximum(self.capacity, 1)
        self.used, self.at_start = self._measure()
        for pod in migrating_pods(self._state):
            if pod.key in self._state.pods:
                self.used[:, self._state.position(pod)] -= self.of(pod)
                self.at_start[:, self._state.position(pod)] -= self.of(pod)
        self.version = 0  # Lets callers cache what they derive.
        self._state.follow(self)

    def _capacity(self, resource: str) -> Floats:
        return self._nodes.allocatable(resource).astype(np.float64)

    def _measure(self) -> tuple[Floats, Floats]:
        """The load now, and before the run's first move."""
        used = np.array([self._state.requested[resource] for resource in self.resources], dtype=np.float64)
        uncounted = {pod.key: pod for pod in (*terminating_pods(self._state), *balloons(self._state))}
        for pod in uncounted.values():
            if pod.key in self._state.pods:
                used[:, self._state.position(pod)] -= self.of(pod)
        return used, used - self._moved()

    def _moved(self) -> Floats:
        """What the run's earlier moves have changed."""
        change = np.zeros_like(self.capacity)
        for original, landed in self._context.earlier:
            for name, sign in ((original.node, -1), (landed, 1)):
                if name in self._nodes.index and not original.finished:
                    change[:, self._nodes.index[name]] += sign * self.of(original)
        return change

    def of(self, pod: Pod) -> Floats:
        """The pod's load, with an entry for each resource. Callers must not write to it."""
        if pod.held not in self._of_shape:
            requests = pod.held.requests | {"pods": 1}
            self._of_shape[pod.held] = np.array([requests.get(name, 0) for name in self.resources], float)
        return self._of_shape[pod.held]

    def knows(self, pod: Pod) -> bool:
        """Whether the pod's load is known well enough to move it for that."""
        return True

    def change(self, pod: Pod, node: int, step: int) -> None:
        if pod.deleted is None and not pod.is_balloon and not pod.is_migrating:
            for row, load in enumerate(self.of(pod).tolist()):
                self.used[row, node] += step * load
            self.version += 1

    def percent(self, used: Floats) -> Floats:
        """Rounded, so that a load exactly at a threshold is not pushed over it by floating point."""
        shares: Floats = (100 * used / self.divisor).round(6)
        return shares

    def percent_at(self, node: int) -> list[float]:
        shares: list[float] = (100 * self.used[:, node] / self.divisor[:, node]).round(6).tolist()
        return shares

    def describe(self, percent: Sequence[float], rows: Iterable[int]) -> str:
        """`percent` is one node's."""
        return listed(f"{percent[row]:.0f}% {self.resources[row]}" for row in rows)

    def _lacking(self, source: str, known: Iterable[str]) -> str:
        missing = sorted(set(self._nodes.named(self.counted)).difference(known))
        return f"{source} has no recent sample for {listed(missing)}" if missing else ""


class MeasuredLoads(Loads):
    """The samples are from before the run's first move. A moved pod is taken to use what it did."""

    def _is_recent(self, moment: datetime | None) -> bool:
        return moment is not None and (self._context.snapshot.taken_at - moment).total_seconds() <= _STALE_AFTER

    def _measure(self) -> tuple[Floats, Floats]:
        snapshot = self._context.snapshot
        samples = {name: sample for name, sample in snapshot.node_metrics.items() if self._is_recent(sample.timestamp)}
        if not snapshot.node_metrics or not snapshot.pod_metrics:
            self.problem = "metrics.k8s.io gave no samples"
        elif lacking := self._lacking("metrics.k8s.io", samples):
            self.problem = f"{lacking} (one from the last {show_duration(_STALE_AFTER)})"
        moved = self._moved()
        at_start = np.zeros_like(self.capacity)
        for row, resource in enumerate(self.resources):
            if resource == "pods":
                at_start[row] = self._state.requested["pods"] - moved[row]
            else:
                given = (samples[name].usage.get(resource, 0) if name in samples else 0 for name in self._nodes.names)
                at_start[row] = [amount(resource, quantity) for quantity in given]
        return at_start + moved, at_start

    def knows(self, pod: Pod) -> bool:
        sample = self._context.snapshot.pod_metrics.get(pod.api_key)
        return sample is not None and self._is_recent(sample.timestamp)

    def of(self, pod: Pod) -> Floats:
        if not self.knows(pod):
            return super().of(pod)
        total = self._context.snapshot.pod_metrics[pod.api_key].total | {"pods": 1}
        return np.array([total.get(name, 0) for name in self.resources], dtype=np.float64)


class QueriedLoads(Loads):
    """The query knows nodes alone. A pod's part of the load is taken to be its part of the node's cpu requests."""

    def __init__(self, context: Context, resources: Iterable[str], query: str) -> None:
        self._result = context.snapshot.queries.get(query)
        self._evicted = {move.original.api_key: move.original for move in context.earlier}
        super().__init__(context, resources)

    def _capacity(self, resource: str) -> Floats:
        return super()._capacity("cpu")

    def _measure(self) -> tuple[Floats, Floats]:
        result = self._result
        loads = result.loads if result else {}
        if result:
            self.problem = result.problem or self._lacking("Prometheus", loads)
        else:
            self.problem = "Prometheus was not asked"
        at_start = self.capacity * [loads.get(name, 0.0) for name in self._nodes.names]
        requested = np.maximum(self._state.scoring_requested["cpu"], 1)
        self._per_request: list[float] = (at_start[0] / requested).tolist()
        return at_start + self._moved(), at_start

    def of(self, pod: Pod) -> Floats:
        """A replacement is taken to use what its original did."""
        original = self._evicted.get(pod.api_key) or self._context.snapshot.pods.get(pod.api_key)
        if original is None or original.finished or original.node not in self._nodes.index:
            return np.zeros(1)
        per_request = self._per_request[self._nodes.index[original.node]]
        return np.array([per_request * original.held.scoring_requests.get("cpu", 0)])
