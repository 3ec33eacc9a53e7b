"""CrashLooping: restarts that would follow the pod to any node."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from resettle.advice.finding import Finding
from resettle.advice.survey import Survey, names
from resettle.model.pods import ContainerStatus, Pod
from resettle.model.quantities import Quantity
from resettle.wording import counted

_RECENT, _MANY_RESTARTS = timedelta(hours=1), 5


class _Crash(NamedTuple):
    pod: Pod
    container: str
    restarts: int
    last_end: str
    # The container's own memory limit, if it was killed for passing it.
    limit: Quantity | None


def crash_looping(survey: Survey) -> Iterator[Finding]:
    now = survey.snapshot.taken_at
    for workload, pods in survey.workloads.items():
        crashes = [crash for pod in pods if pod.restarts and (crash := _crash(pod, now))]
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
        likewise = f" {names(others)} restart{'s' * (len(others) == 1)} too." if others else ""
        yield Finding("CrashLooping", workload.key, evidence + likewise, fix, len(crashes))


def _crash(pod: Pod, now: datetime) -> _Crash | None:
    status, spec = pod.status, pod.shape.spec
    failing = [c for c in status.container_statuses + status.init_container_statuses if _failing(c, pod, now)]
    if not failing:
        return None
    worst = max(failing, key=lambda container: container.restart_count)
    end, limit, words = worst.state.terminated or worst.last_state.terminated, None, ""
    if end and end.reason == "OOMKilled":
        limits = (c.resources.limits for c in spec.containers + spec.init_containers if c.name == worst.name)
        limit = (spec.resources.limits | next(limits, {})).get("memory")
        words = ", and was last killed for lack of memory"
    elif end:
        words = f", and last ended with exit code {end.exit_code}"
    return _Crash(pod, worst.name, worst.restart_count, words, limit)


def _failing(container: ContainerStatus, pod: Pod, now: datetime) -> bool:
    if container.state.waiting and container.state.waiting.reason == "CrashLoopBackOff":
        return True
    end = container.state.terminated or container.last_state.terminated
    if container.state.terminated and container.state.terminated.reason == "Completed":
        return False  # An init container that got there in the end.
    recent = now - end.finished_at <= _RECENT if end and end.finished_at else not pod.ready
    return recent and (container.restart_count >= _MANY_RESTARTS or (end is not None and end.reason == "OOMKilled"))


def _may_be_the_node(crashes: list[_Crash], pods: list[Pod]) -> bool:
    """Whether the crashes are all on one node, while the same pod runs well on another."""
    first, failing = crashes[0].pod, {crash.pod.key for crash in crashes}
    if any(crash.limit is not None or crash.pod.claim_volumes or crash.pod.node != first.node for crash in crashes):
        return False
    well = (pod for pod in pods if pod.ready and pod.key not in failing and pod.node != first.node)
    return not first.belongs_to_node and any(pod.shape.images == first.shape.images for pod in well)
