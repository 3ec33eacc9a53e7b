"""Requests that mislead the scheduler: MissingRequests and RequestsFarFromUsage."""

from collections.abc import Iterator

from resettle.advice.finding import Finding
from resettle.advice.survey import Survey
from resettle.model.pod_spec import PodSpec
from resettle.model.pods import Pod
from resettle.model.quantities import Quantity, amount, show_amount
from resettle.model.usage import ContainerMetrics
from resettle.wording import counted, listed

_RESOURCES = ("cpu", "memory")
# One sample is weak evidence, so only a wide gap counts: by ratio, and by amount for each pod.
_TIMES_ABOVE, _SPARE = 5, {"cpu": 500, "memory": 2**30}
_TIMES_BELOW, _SHORT = 2, {"cpu": 200, "memory": 256 * 2**20}
_WARM_UP_SECONDS = 600


def missing_requests(survey: Survey) -> Iterator[Finding]:
    for workload, pods in survey.movable.items():
        gaps = {shape: found for shape in {pod.shape: None for pod in pods} if (found := _gaps(shape.spec))}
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


def _gaps(spec: PodSpec) -> list[str]:
    gaps = []
    for container in (*spec.containers, *(c for c in spec.init_containers if c.restart_policy == "Always")):
        # A limit stands in for a request that is not given.
        given = container.resources.limits | container.resources.requests | spec.resources.requests
        if missing := [name for name in _RESOURCES if not amount(name, given.get(name, 0))]:
            gaps.append(f"container {container.name} requests no {' or '.join(missing)}")
    return gaps


def requests_far_from_usage(survey: Survey) -> Iterator[Finding]:
    metrics, now = survey.snapshot.pod_metrics, survey.snapshot.taken_at
    for workload, pods in survey.workloads.items() if metrics else ():
        measured = [
            (pod, sample.containers)
            for pod in pods
            if pod.ready and (sample := metrics.get(pod.key)) and sample.containers and pod.age(now) >= _WARM_UP_SECONDS
        ]
        if gaps := [gap for resource in _RESOURCES if (gap := _gap(resource, measured))]:
            yield Finding(
                "RequestsFarFromUsage",
                workload.key,
                f"{' '.join(gaps)} This is one sample of {counted(len(measured), 'pod')}, and may have missed a peak.",
                "Look at its use over some days, and set the requests near it.",
                len(measured),
            )


def _gap(resource: str, measured: list[tuple[Pod, tuple[ContainerMetrics, ...]]]) -> str:
    number, asked, used, peak = 0, 0, 0.0, 0.0
    for pod, containers in measured:
        if request := pod.held.requests.get(resource):
            use = 0.0
            for container in containers:
                use += _reading(resource, container.usage.get(resource, 0))
            number, asked, used = number + 1, asked + request, used + use
            if use > peak:
                peak = use
    if not used:
        return ""  # Nothing was requested, or nothing was measured.
    wanted, mean = asked / number, used / number
    requests = f"A pod requests {show_amount(resource, round(wanted))} {resource}"
    # The busiest replica decides whether there is too much: the others may be standbys.
    if wanted >= peak * _TIMES_ABOVE and wanted - peak >= _SPARE[resource]:
        return (
            f"{requests} and the busiest uses {show_amount(resource, round(peak))}, so nodes look fuller than they are."
        )
    if mean >= wanted * _TIMES_BELOW and mean - wanted >= _SHORT[resource]:
        return (
            f"{requests} and uses {show_amount(resource, round(mean))} on average, so nodes are fuller than they look."
        )
    return ""


def _reading(resource: str, quantity: Quantity) -> float:
    """Every reading differs, so the forms that metrics-server writes skip the exact, cached parser."""
    if isinstance(quantity, str):
        if resource == "cpu" and quantity[-1] == "n":
            return float(quantity[:-1]) / 1e6
        if resource == "memory" and quantity[-2:] == "Ki":
            return float(quantity[:-2]) * 1024
    return amount(resource, quantity)
