"""Models NodeResourcesFit and NodeResourcesBalancedAllocation, which judge a node's room for the pod's requests."""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from resettle.model.pod_spec import ResourceRequirements
from resettle.model.pods import Pod
from resettle.model.quantities import Resources, show_amount
from resettle.model.requests import pod_requests, scoring_requests
from resettle.policy.scheduler import SchedulerProfile, ShapePoint
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.parts import kept
from resettle.scheduler.state import State

NAME = "NodeResourcesFit"
_DEFAULT_WEIGHTS = {"cpu": 1, "memory": 1}

_SKIPS_BEST_EFFORT_FROM = (1, 33)
_SCORES_THE_CHANGE_FROM = (1, 36)


def _shortage(resource: str, wanted: int, free: Ints, node: int) -> str:
    left = max(0, int(free[node]))
    return f"{show_amount(resource, left)} {resource} free, of {show_amount(resource, wanted)} needed"


@lru_cache(256)
def _less_than(resource: str, wanted: int) -> str:
    return f"less than {show_amount(resource, wanted)} {resource} free"


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    yield FilterResult(NAME, state.requested["pods"] < state.nodes.allocatable("pods"), "too many pods", local=True)
    for resource, wanted in pod.shape.requests.items():
        if wanted > 0:
            free = state.nodes.allocatable(resource) - state.requested[resource]
            why = _less_than(resource, wanted)
            yield FilterResult(NAME, free >= wanted, why, partial(_shortage, resource, wanted, free), local=True)


def _is_scored(resource: str, pod: Pod) -> bool:
    """An extended resource counts only for a pod that asks for it."""
    return resource in ("cpu", "memory", "ephemeral-storage") or pod.shape.requests.get(resource, 0) > 0


def _scored_requests(state: State, pod: Pod) -> Resources:
    """This score overlooks the pod-level requests of the pod that it places, though not those of the pods on nodes."""
    spec = pod.shape.spec
    if not spec.resources.requests:
        return pod.shape.scoring_requests
    spec = replace(spec, resources=ResourceRequirements())
    return scoring_requests(spec, pod_requests(spec))


@kept
class _Allocatable:
    """Holds what the scores need of one resource, in the forms that they would otherwise work out for every pod."""

    def __init__(self, state: State, resource: str) -> None:
        self.amounts = state.nodes.allocatable(resource)
        self.present: Mask = self.amounts > 0
        self.is_everywhere = bool(self.present.all())
        self.divisor: Ints = np.maximum(self.amounts, 1)
        self.float_divisor = self.divisor.astype(np.float64)


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    strategy = profile.scoring_strategy
    wanted = _scored_requests(state, pod)
    curve = curve_of(strategy.shape) if strategy.shape else None
    total = state.nodes.zeros()
    weights: Ints | int = 0
    for resource, weight in (strategy.resources or _DEFAULT_WEIGHTS).items():
        if not _is_scored(resource, pod):
            continue
        room = state.part(_Allocatable, resource)
        used = np.minimum(room.amounts, state.scoring_requested[resource] + wanted.get(resource, 0))
        rewarded = room.amounts - used if strategy.type == "LeastAllocated" else used
        points = rewarded * 100 // room.divisor
        counted = room.is_everywhere or room.present
        if curve is not None:
            points = curve[points] * counted
            counted = points > 0
        total += weight * points
        weights = weights + weight * counted
    weights = np.maximum(weights, 1)
    if curve is None:
        return (total // weights)[nodes]
    # RequestedToCapacityRatio alone rounds to the nearest point.
    return ((2 * total + weights) // (2 * weights))[nodes]


def _balance(state: State, requests: Resources, nodes: Ints) -> Ints:
    """100 where the node's resources would be used in equal shares, and less the more the shares differ."""
    rooms = [state.part(_Allocatable, resource) for resource in requests]
    used = (state.requested[resource] + wanted for resource, wanted in requests.items())
    shares = [np.minimum(each / room.float_divisor, 1.0) for each, room in zip(used, rooms, strict=True)]
    if len(requests) == 2:
        deviation = np.abs(shares[0] - shares[1]) / 2
        for room in rooms:
            if not room.is_everywhere:
                deviation *= room.present
    else:
        counted = np.array([room.present for room in rooms])
        number = np.maximum(counted.sum(axis=0), 1)
        mean = (shares * counted).sum(axis=0) / number
        deviation = np.sqrt(((shares - mean) ** 2 * counted).sum(axis=0) / number)
    points: Ints = ((1 - deviation[nodes]) * 100).astype(np.int64)
    return points


def score_balance(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    """Prefer the nodes whose resources would be used evenly."""
    requests = {name: pod.shape.requests.get(name, 0) for name in profile.balanced_resources if _is_scored(name, pod)}
    version = state.snapshot.version
    if not requests or (version >= _SKIPS_BEST_EFFORT_FROM and not any(requests.values())):
        return None
    with_pod = _balance(state, requests, nodes)
    if version < _SCORES_THE_CHANGE_FROM:
        return with_pod
    without_pod = _balance(state, dict.fromkeys(requests, 0), nodes)
    return 50 + (50 + with_pod - without_pod) // 2


def most_gain(state: State, other: Pod, profile: SchedulerProfile, node: int) -> float:
    """Return the most weighted points that the node can gain from these two scores by holding another pod too."""
    strategy = profile.scoring_strategy
    if strategy.type != "LeastAllocated" or strategy.shape:
        return math.inf
    shares = (
        other.holds(name) / state.part(_Allocatable, name).divisor.item(node) for name in profile.balanced_resources
    )
    # The deviation changes by at most half of the largest share, and the score is rounded up to twice.
    return profile.weights.node_resources_balanced_allocation * (50 * max(shares, default=0) + 2)


def _score_at(shape: list[ShapePoint], percent: int) -> int:
    """A shape's scores run from 0 to 10, and a plugin's from 0 to 100."""
    if percent <= shape[0].utilization:
        return 10 * shape[0].score
    for low, high in pairwise(shape):
        if percent <= high.utilization:
            rise = 10 * (high.score - low.score) * (percent - low.utilization)
            # Go's division rounds toward zero, and `//` would round a falling line down.
            return 10 * low.score + int(rise / (high.utilization - low.utilization))
    return 10 * shape[-1].score


def curve_of(shape: list[ShapePoint]) -> Ints:
    """Return the score for each whole percent of utilization, along the broken line through the shape's points."""
    return np.array([_score_at(shape, percent) for percent in range(101)], dtype=np.int64)
