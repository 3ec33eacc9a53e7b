"""NodeResourcesFit: room for the pod's requests, and the three scoring strategies."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from resettle.model.pod_spec import ResourceRequirements
from resettle.model.pods import Pod
from resettle.model.quantities import Resources, show_amount
from resettle.model.requests import pod_requests, scoring_requests
from resettle.policy.scheduler import SchedulerProfile, ShapePoint
from resettle.scheduler.arrays import Ints
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.state import State

NAME = "NodeResourcesFit"
_DEFAULT_WEIGHTS = {"cpu": 1, "memory": 1}


def _shortage(resource: str, wanted: int, free: Ints, node: int) -> str:
    return (
        f"{show_amount(resource, max(0, int(free[node])))} {resource} free, of {show_amount(resource, wanted)} needed"
    )


def check(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    yield FilterResult(NAME, state.requested["pods"] < state.nodes.allocatable("pods"), "too many pods", local=True)
    for resource, wanted in pod.shape.requests.items():
        if wanted > 0:
            free = state.nodes.allocatable(resource) - state.requested[resource]
            why = f"less than {show_amount(resource, wanted)} {resource} free"
            yield FilterResult(NAME, free >= wanted, why, partial(_shortage, resource, wanted, free), local=True)


def is_scored(resource: str, pod: Pod) -> bool:
    """An extended resource counts only for a pod that asks for it."""
    return resource in ("cpu", "memory", "ephemeral-storage") or pod.shape.requests.get(resource, 0) > 0


def _curve(shape: list[ShapePoint]) -> Ints:
    """The score for each whole percent, with Go's division, which rounds toward zero."""

    def at(percent: int) -> int:
        for low, high in zip([None, *shape], shape, strict=False):
            if percent <= high.utilization:
                if low is None:
                    return 10 * high.score
                rise = 10 * (high.score - low.score) * (percent - low.utilization)
                return 10 * low.score + int(rise / (high.utilization - low.utilization))
        return 10 * shape[-1].score

    return np.array([at(percent) for percent in range(101)], dtype=np.int64)


def _scored_requests(state: State, pod: Pod) -> Resources:
    """This score overlooks the pod-level requests of the pod that it places, though not those of the pods on nodes."""
    spec = pod.shape.spec
    if not spec.resources.requests:
        return pod.shape.scoring_requests
    spec = replace(spec, resources=ResourceRequirements())
    return scoring_requests(spec, pod_requests(spec))


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    strategy, wanted = profile.scoring_strategy, _scored_requests(state, pod)
    curve = _curve(strategy.shape) if strategy.shape else None
    total, weights = np.zeros(len(nodes), dtype=np.int64), np.zeros(len(nodes), dtype=np.int64)
    for resource, weight in (strategy.resources or _DEFAULT_WEIGHTS).items():
        if not is_scored(resource, pod):
            continue
        room = state.nodes.allocatable(resource)[nodes]
        used = np.minimum(room, state.scoring_requested[resource][nodes] + wanted.get(resource, 0))
        points = (room - used if strategy.type == "LeastAllocated" else used) * 100 // np.maximum(room, 1)
        counted = room > 0
        if curve is not None:
            points = curve[points] * counted
            counted = points > 0
        total += weight * points
        weights += weight * counted
    weights = np.maximum(weights, 1)
    return total // weights if curve is None else (2 * total + weights) // (2 * weights)
