"""NodeResourcesFit: room for the pod's requests, and the three scoring strategies."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np
from msgspec.structs import replace

from resettle.model.pod_spec import ResourceRequirements
from resettle.model.pods import Pod
from resettle.model.quantities import Resources, show_amount
from resettle.model.requests import pod_requests, scoring_requests
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints
from resettle.scheduler.curves import curve_of
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.state import State

NAME = "NodeResourcesFit"
_DEFAULT_WEIGHTS = {"cpu": 1, "memory": 1}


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


def is_scored(resource: str, pod: Pod) -> bool:
    """An extended resource counts only for a pod that asks for it."""
    return resource in ("cpu", "memory", "ephemeral-storage") or pod.shape.requests.get(resource, 0) > 0


def _scored_requests(state: State, pod: Pod) -> Resources:
    """This score overlooks the pod-level requests of the pod that it places, though not those of the pods on nodes."""
    spec = pod.shape.spec
    if not spec.resources.requests:
        return pod.shape.scoring_requests
    spec = replace(spec, resources=ResourceRequirements())
    return scoring_requests(spec, pod_requests(spec))


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    strategy = profile.scoring_strategy
    wanted = _scored_requests(state, pod)
    curve = curve_of(strategy.shape) if strategy.shape else None
    total = np.zeros(len(nodes), dtype=np.int64)
    weights = np.zeros(len(nodes), dtype=np.int64)
    for resource, weight in (strategy.resources or _DEFAULT_WEIGHTS).items():
        if not is_scored(resource, pod):
            continue
        room = state.nodes.allocatable(resource)[nodes]
        used = np.minimum(room, state.scoring_requested[resource][nodes] + wanted.get(resource, 0))
        rewarded = room - used if strategy.type == "LeastAllocated" else used
        points = rewarded * 100 // np.maximum(room, 1)
        counted = room > 0
        if curve is not None:
            points = curve[points] * counted
            counted = points > 0
        total += weight * points
        weights += weight * counted
    weights = np.maximum(weights, 1)
    if curve is None:
        return total // weights
    # RequestedToCapacityRatio alone rounds to the nearest point.
    return (2 * total + weights) // (2 * weights)
