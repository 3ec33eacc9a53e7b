"""CrashLooping: restarts that would follow the pod to any node."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from resettle.advice.context import AdviceContext, names
from resettle.advice.finding import Finding
from resettle.model.pod_status import ContainerStatus
from resettle.model.pods import Pod
from resettle.model.quantities import Quantity
from resettle.wording import counted

_RECENT = timedelta(hours=1)
_MANY_RESTARTS = 5


class _Crash(NamedTuple):
    pod: Pod
    container: str
    restarts: int
    last_end: str
    # The container's own memory limit, if it was killed for passing it.
    limit: Quantity | None


def crash_looping(context: AdviceContext) -> Iterator[Finding]:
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
    """Whether the crashes are all on one node, while the same pod runs well on another."""
    first = crashes[0].pod
    failing = {crash.pod.key for crash in crashes}
    # A memory limit and the data on a volume follow the pod to any node.
    if any(crash.limit is not None or crash.pod.claim_volumes or crash.pod.node != first.node for crash in crashes):
        return False
    well = (pod for pod in pods if pod.ready and pod.key not in failing and pod.node != first.node)
    return not first.belongs_to_node and any(pod.shape.images == first.shape.images for pod in well)
