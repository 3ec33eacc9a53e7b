"""Models TaintToleration, and NodeUnschedulable, which treats a cordon as a taint."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from resettle.model.pods import Pod
from resettle.model.taints import CORDON, STEERING, Taint, Toleration, tolerated
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask, has_any
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.parts import kept
from resettle.scheduler.ranking import RelativeScore, ScaledToMax
from resettle.scheduler.state import State

Tolerations = tuple[frozenset[Toleration], ...]


def untolerated(taint: Taint, tolerations: Tolerations) -> bool:
    return not all(tolerated(taint, given) for given in tolerations)


@kept
class Taints:
    """Finds, for given tolerations, the allowed nodes and each node's untolerated PreferNoSchedule taints."""

    def __init__(self, state: State) -> None:
        self._nodes = state.nodes
        self.allowed = lru_cache(256)(self._allowed)
        self._by_own_taints = lru_cache(256)(self._discouraged)
        self._steered: Mask | None = None

    @contextmanager
    def steering(self, nodes: Mask) -> Iterator[None]:
        """These nodes have our taint for the length of a `with` block."""
        before = self._steered
        self._steered = nodes
        try:
            yield
        finally:
            self._steered = before

    def discouraged(self, tolerations: Tolerations) -> Ints | None:
        counts = self._by_own_taints(tolerations)
        if self._steered is None or not untolerated(STEERING, tolerations):
            return counts
        return (self._nodes.zeros() if counts is None else counts) + self._steered

    def _count(self, tolerations: Tolerations, soft: bool) -> Ints:
        counts = self._nodes.zeros()
        for taint, positions in self._nodes.tainted.items():
            if (taint.effect == "PreferNoSchedule") == soft and untolerated(taint, tolerations):
                counts[positions] += 1
        return counts

    def _allowed(self, tolerations: Tolerations) -> Mask:
        allowed: Mask = self._count(tolerations, soft=False) == 0
        return allowed

    def _discouraged(self, tolerations: Tolerations) -> Ints | None:
        counts = self._count(tolerations, soft=True)
        return counts if counts.any() else None


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    def detail(node: int) -> str:
        taints = (taint for taint in state.nodes.objects[node].spec.taints if taint.effect != "PreferNoSchedule")
        first = next(taint for taint in taints if untolerated(taint, pod.shape.tolerations))
        return f"the taint {first}"

    allowed = state.part(Taints).allowed(pod.shape.tolerations)
    yield FilterResult("TaintToleration", allowed, "an untolerated taint", detail)


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> RelativeScore | None:
    counts = state.part(Taints).discouraged(pod.shape.tolerations)
    if counts is None or not counts[nodes].any():
        return None
    return ScaledToMax(counts[nodes], reverse=True)


def filter_cordons(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    if has_any(state.nodes.cordoned) and untolerated(CORDON, pod.shape.tolerations):
        yield FilterResult("NodeUnschedulable", ~state.nodes.cordoned, "cordoned", local=True)
