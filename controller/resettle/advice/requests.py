"""Requests that mislead the scheduler: MissingRequests and RequestsFarFromUsage."""

from collections.abc import Iterator

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.model.pod_spec import PodSpec
from resettle.model.pods import Pod
from resettle.model.quantities import Quantity, amount, show_amount
from resettle.model.snapshot import Snapshot
from resettle.model.usage import ContainerMetrics
from resettle.wording import counted, listed

_RESOURCES = ("cpu", "memory")
# One sample is weak evidence, so only a wide gap counts: by ratio, and by amount for each pod.
_TIMES_ABOVE = 5
_SPARE = {"cpu": 500, "memory": 2**30}
_TIMES_BELOW = 2
_SHORT = {"cpu": 200, "memory": 256 * 2**20}
# A pod that has just started uses more or less than it will.
_WARM_UP_SECONDS = 600


def missing_requests(context: AdviceContext) -> Iterator[Finding]:
    for workload, pods in context.movable.items():
        gaps = {}
        for shape in {pod.shape for pod in pods}:
            if missing := _missing(shape.spec):
                gaps[shape] = missing
        if gaps:
            number = sum(pod.shape in gaps for pod in pods)
            what = listed(sorted({gap for found in gaps.values() for gap in found}))
            yield Finding(
                "MissingRequests",
                workload.key,
                f"In {counted(number, 'pod')}, {what}. The scheduler sets nothing aside for what is not requested.",
                "Set resources.requests near normal use, or give the namespace a LimitRange with defaultRequest.",
                number,
            )


def _missing(spec: PodSpec) -> list[str]:
    gaps = []
    sidecars = [container for container in spec.init_containers if container.restart_policy == "Always"]
    for container in (*spec.containers, *sidecars):
        # A limit stands in for a request that is not given.
        given = container.resources.limits | container.resources.requests | spec.resources.requests
        missing = [name for name in _RESOURCES if not amount(name, given.get(name, 0))]
        if missing:
            gaps.append(f"container {container.name} requests no {' or '.join(missing)}")
    return gaps


def requests_far_from_usage(context: AdviceContext) -> Iterator[Finding]:
    if not context.snapshot.pod_metrics:
        return
    for workload, pods in context.workloads.items():
        measured = _measured(context.snapshot, pods)
        found = (_gap(resource, measured) for resource in _RESOURCES)
        gaps = [gap for gap in found if gap]
        if gaps:
            yield Finding(
                "RequestsFarFromUsage",
                workload.key,
                f"{' '.join(gaps)} This is one sample of {counted(len(measured), 'pod')}, and may have missed a peak.",
                "Look at its use over some days, and set the requests near it.",
                len(measured),
            )


def _measured(snapshot: Snapshot, pods: list[Pod]) -> list[tuple[Pod, tuple[ContainerMetrics, ...]]]:
    measured = []
    for pod in pods:
        sample = snapshot.pod_metrics.get(pod.key)
        if pod.ready and sample and sample.containers and pod.age(snapshot.taken_at) >= _WARM_UP_SECONDS:
            measured.append((pod, sample.containers))
    return measured


def _gap(resource: str, measured: list[tuple[Pod, tuple[ContainerMetrics, ...]]]) -> str:
    number = 0
    asked = 0
    used = 0.0
    peak = 0.0
    for pod, containers in measured:
        if request := pod.held.requests.get(resource):
            use = 0.0
            for container in containers:
                use += _reading(resource, container.usage.get(resource, 0))
            number += 1
            asked += request
            used += use
            if use > peak:
                peak = use
    if not used:
        return ""  # Nothing was requested, or nothing was measured.
    wanted = asked / number
    mean = used / number
    requests = f"A pod requests {show_amount(resource, round(wanted))} {resource}"
    # The busiest replica decides whether there is too much: the others may be standbys.
    if wanted >= peak * _TIMES_ABOVE and wanted - peak >= _SPARE[resource]:
        busiest = show_amount(resource, round(peak))
        return f"{requests} and the busiest uses {busiest}, so nodes look fuller than they are."
    if mean >= wanted * _TIMES_BELOW and mean - wanted >= _SHORT[resource]:
        average = show_amount(resource, round(mean))
        return f"{requests} and uses {average} on average, so nodes are fuller than they look."
    return ""


def _reading(resource: str, quantity: Quantity) -> float:
    """Every reading differs, so the forms that metrics-server writes skip the exact, cached parser."""
    if isinstance(quantity, str):
        if resource == "cpu" and quantity[-1] == "n":
            return float(quantity[:-1]) / 1e6
        if resource == "memory" and quantity[-2:] == "Ki":
            return float(quantity[:-2]) * 1024
    return amount(resource, quantity)
