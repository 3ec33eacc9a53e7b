"""Each workload's pods, and which of them are available as a plan goes on."""

from collections import Counter
from collections.abc import Container
from functools import cached_property

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, pods_by_workload, workload_of
from resettle.planning.budget_health import is_healthy

REVISION_LABEL = "controller-revision-hash"


def is_available(snapshot: Snapshot, pod: Pod) -> bool:
    """Ready, for at least its owner's minReadySeconds, on a node that is Ready."""
    if not is_healthy(snapshot, pod):
        return False
    owner = snapshot.owner(pod.namespace, pod.owner)
    if owner is None or not owner.spec.min_ready_seconds or pod.ready_since is None:
        return True
    return (snapshot.taken_at - pod.ready_since).total_seconds() >= owner.spec.min_ready_seconds


class WorkloadPods:
    """The pods of one workload that are neither finished nor terminating."""

    def __init__(self, snapshot: Snapshot, pods: list[Pod]) -> None:
        self._snapshot = snapshot
        self.pods = pods
        self.size = len(pods)
        self.by_owner = Counter(pod.owner.name for pod in pods if pod.owner)
        self.unscheduled = [pod for pod in pods if not pod.node]
        self.revisions = {pod.labels[REVISION_LABEL] for pod in pods if REVISION_LABEL in pod.labels}
        # These two follow the plan's moves.
        self.unavailable = {pod.key: pod for pod in pods if not is_available(snapshot, pod)}
        self.moved = 0

    def others_unavailable(self, pod: Pod) -> int:
        return len(self.unavailable) - (pod.key in self.unavailable)

    def others_available(self, pod: Pod) -> int:
        return self.size - 1 - self.others_unavailable(pod)

    def unready_newest(self, ignoring: Container[str]) -> Pod | None:
        """The newest pod, if neither it nor one of the same second is Ready. `ignoring` has UIDs."""
        if not self.unavailable:
            return None
        pods = [pod for pod in self.pods if pod.created and pod.uid not in ignoring]
        latest = max((pod.created for pod in pods if pod.created), default=None)
        newest = [pod for pod in pods if pod.created == latest]
        # One that the plan has moved is no longer among the unavailable.
        if any(pod.ready or pod.key not in self.unavailable for pod in newest):
            return None
        return next(iter(newest), None)

    def replace(self, pod: Pod) -> None:
        """An available pod has taken this one's place."""
        self.moved += 1
        self.unavailable.pop(pod.key, None)

    def restore(self, pod: Pod) -> None:
        self.moved -= 1
        if not is_available(self._snapshot, pod):
            self.unavailable[pod.key] = pod


class Workloads:
    """Few workloads have a misplaced pod, so each is looked at only when it is first asked about."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._known: dict[Workload, WorkloadPods] = {}

    def of(self, pod: Pod) -> WorkloadPods:
        workload = workload_of(self._snapshot, pod)
        if workload not in self._known:
            active = [each for each in self._pods.get(workload, ()) if each.active]
            active.sort(key=lambda each: each.key)
            self._known[workload] = WorkloadPods(self._snapshot, active)
        return self._known[workload]

    @cached_property
    def _pods(self) -> dict[Workload, list[Pod]]:
        return pods_by_workload(self._snapshot)
