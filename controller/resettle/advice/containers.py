"""Checks a workload's containers: CrashLooping, NoReadinessProbe, MissingRequests and RequestsFarFromUsage."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from resettle.advice.context import AdviceContext, Finding, names
from resettle.model.pod_spec import PodSpec
from resettle.model.pod_status import ContainerStatus
from resettle.model.pods import Pod
from resettle.model.quantities import Quantity, amount, show_amount
from resettle.model.snapshot import Snapshot
from resettle.model.usage import ContainerMetrics
from resettle.wording import counted, listed

_RECENT = timedelta(hours=1)
_MANY_RESTARTS = 5

_RESOURCES = ("cpu", "memory")
# One sample is weak evidence, so only a wide gap counts: by ratio, and by amount for each pod.
_TIMES_ABOVE = 5
_SPARE = {"cpu": 500, "memory": 2**30}
_TIMES_BELOW = 2
_SHORT = {"cpu": 200, "memory": 256 * 2**20}
# A pod that has just started uses more or less than it will.
_WARM_UP_SECONDS = 600


class _Crash(NamedTuple):
    pod: Pod
    container: str
    restarts: int
    last_end: str
    # The container's own memory limit, if it was killed for passing it.
    limit: Quantity | None


def crash_looping(context: AdviceContext) -> Iterator[Finding]:
    """Find restarts that would follow the pod to any node."""
    now = context.snapshot.taken_at
    for workload, pods in context.workloads.items():
        crashes = _crashes(pods, now)
        if not crashes or _may_be_the_node(crashes, pods):
            continue
        worst = min(crashes, key=lambda crash: (crash.limit is None, -crash.restarts, crash.pod.name))
        others = [crash.pod for crash in crashes if crash is not worst]
        evidence = f"Container {worst.container} of {worst.pod.name} has restarted {counted(worst.restarts, 'time')}"
        if worst.limit is not None:
            evidence += f", and was last killed at its memory limit of {worst.limit}, which is the same on any node."
            fix = "Raise the container's memory limit, or find out why it needs more."
        else:
            evidence += f"{worst.last_end}. Nothing suggests that another node would help."
            fix = "Read why it ends, with kubectl logs --previous and kubectl describe pod."
        if others:
            verb = "restarts" if len(others) == 1 else "restart"
            evidence += f" {names(others)} {verb} too."
        yield Finding("CrashLooping", workload.key, evidence, fix, len(crashes))


def _crashes(pods: list[Pod], now: datetime) -> list[_Crash]:
    found = (_crash(pod, now) for pod in pods if pod.restarts)
    return [crash for crash in found if crash]


def _crash(pod: Pod, now: datetime) -> _Crash | None:
    status = pod.status
    spec = pod.shape.spec
    failing = [c for c in status.container_statuses + status.init_container_statuses if _failing(c, pod, now)]
    if not failing:
        return None
    worst = max(failing, key=lambda container: container.restart_count)
    end = worst.state.terminated or worst.last_state.terminated
    limit = None
    last_end = ""
    if end and end.reason == "OOMKilled":
        limits = (c.resources.limits for c in spec.containers + spec.init_containers if c.name == worst.name)
        limit = (spec.resources.limits | next(limits, {})).get("memory")
        last_end = ", and was last killed for lack of memory"
    elif end:
        last_end = f", and last ended with exit code {end.exit_code}"
    return _Crash(pod, worst.name, worst.restart_count, last_end, limit)


def _failing(container: ContainerStatus, pod: Pod, now: datetime) -> bool:
    if container.state.waiting and container.state.waiting.reason == "CrashLoopBackOff":
        return True
    end = container.state.terminated or container.last_state.terminated
    if container.state.terminated and container.state.terminated.reason == "Completed":
        return False  # An init container that got there in the end.
    out_of_memory = end is not None and end.reason == "OOMKilled"
    if container.restart_count < _MANY_RESTARTS and not out_of_memory:
        return False
    # The restart count never falls, so it says nothing of a pod that has long since recovered.
    if end and end.finished_at:
        return now - end.finished_at <= _RECENT
    return not pod.ready


def _may_be_the_node(crashes: list[_Crash], pods: list[Pod]) -> bool:
    """Return whether the crashes are all on one node, while the same pod runs well on another."""
    first = crashes[0].pod
    failing = {crash.pod.key for crash in crashes}
    # A memory limit and the data on a volume follow the pod to any node.
    if any(crash.limit is not None or crash.pod.claim_volumes or crash.pod.node != first.node for crash in crashes):
        return False
    well = (pod for pod in pods if pod.ready and pod.key not in failing and pod.node != first.node)
    return not first.belongs_to_node and any(pod.shape.images == first.shape.images for pod in well)


def no_readiness_probe(context: AdviceContext) -> Iterator[Finding]:
    """Find moves whose success cannot be seen."""
    for workload, moved in context.moved.items():
        # Nothing waits for a finished pod's replacement, and a Job serves nobody.
        pods = [pod for pod in moved if not pod.finished and pod.owner_kind != "Job"]
        if pods and not _probed(context, pods[0]):
            yield Finding(
                "NoReadinessProbe",
                workload.key,
                f"The plan moves {counted(len(pods), 'pod')} of it, and it has no readiness probe. A replacement is "
                "Ready as soon as it starts, so the next pod may be evicted before that one can serve.",
                "Add a readinessProbe. Until then, minReadySeconds makes resettle wait longer.",
                len(pods),
            )


def _probed(context: AdviceContext, pod: Pod) -> bool:
    # The template describes the replacement, and leaves out a mesh's sidecar, whose probe says nothing of the app.
    owner = context.snapshot.owner(pod.namespace, pod.owner)
    spec = owner.spec.template.spec if owner and owner.spec.template else pod.shape.spec
    return any(container.readiness_probe is not None for container in spec.containers + spec.init_containers)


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
