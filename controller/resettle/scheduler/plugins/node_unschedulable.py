"""NodeUnschedulable: cordons."""

from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.model.taints import CORDON, tolerated
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.state import State


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    if state.nodes.cordoned.any() and not all(tolerated(CORDON, given) for given in pod.shape.tolerations):
        yield FilterResult("NodeUnschedulable", ~state.nodes.cordoned, "cordoned", local=True)
