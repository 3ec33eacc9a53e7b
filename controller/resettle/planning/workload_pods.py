"""Each workload's pods, and which of them are available as a plan goes on."""

from collections import Counter
from collections.abc import Container, Iterator
from datetime import datetime

from resettle.model.meta import OwnerReference
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, workload_of
from resettle.planning.budget_health import is_healthy
from resettle.scheduler.indexes import pods_of_owner, replica_sets_of
from resettle.scheduler.state import State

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
        self.moved: set[str] = set()

    def others_unavailable(self, pod: Pod) -> int:
        return len(self.unavailable) - (pod.key in self.unavailable)

    def others_available(self, pod: Pod) -> int:
        return self.size - 1 - self.others_unavailable(pod)

    def ready_for(self, seconds: float) -> Iterator[Pod]:
        """Yield the available pods that have been Ready for this long, and that the plan has not moved."""
        now = self._snapshot.taken_at
        for pod in self.pods:
            if pod.key not in self.unavailable and pod.key not in self.moved:
                ready_for = (now - pod.ready_since).total_seconds() if pod.ready_since else pod.age(now)
                if ready_for >= seconds:
                    yield pod

    def first_ready_beside(self, pod: Pod) -> datetime | None:
        """Return since when another pod has been Ready. The replacements that the plan makes are Ready from now."""
        times = [self._snapshot.taken_at] if self.moved else []
        for other in self.pods:
            if other.key != pod.key and other.key not in self.unavailable and other.key not in self.moved:
                times.append(other.ready_since or other.created or self._snapshot.taken_at)
        return min(times, default=None)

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
        self.moved.add(pod.key)
        self.unavailable.pop(pod.key, None)

    def restore(self, pod: Pod) -> None:
        self.moved.discard(pod.key)
        if not is_available(self._snapshot, pod):
            self.unavailable[pod.key] = pod


class Workloads:
    """Few workloads have a misplaced pod, so each is looked at only when it is first asked about."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._snapshot = state.snapshot
        self._known: dict[Workload, WorkloadPods] = {}
        self._by_owner: dict[tuple[str, OwnerReference | str], WorkloadPods] = {}

    def of(self, pod: Pod) -> WorkloadPods:
        key = (pod.namespace, pod.owner or pod.name)
        if key not in self._by_owner:
            self._by_owner[key] = self._of_workload(workload_of(self._snapshot, pod))
        return self._by_owner[key]

    def _of_workload(self, workload: Workload) -> WorkloadPods:
        if workload not in self._known:
            own = (each for each in self._possible_pods(workload) if workload_of(self._snapshot, each) == workload)
            active = {each.key: each for each in own if each.active}
            self._known[workload] = WorkloadPods(self._snapshot, [active[key] for key in sorted(active)])
        return self._known[workload]

    def _possible_pods(self, workload: Workload) -> Iterator[Pod]:
        yield from pods_of_owner(self._state, workload)
        for replica_set in replica_sets_of(self._state, workload):
            yield from pods_of_owner(self._state, (workload.namespace, "ReplicaSet", replica_set.name))
        if workload.kind == "Pod" and (pod := self._snapshot.pods.get(f"{workload.namespace}/{workload.name}")):
            yield pod
