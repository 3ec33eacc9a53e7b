"""Each workload's pods, and how many of them serve. Built for a workload when it is first asked about."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, pods_by_workload, workload_of


def is_available(snapshot: Snapshot, pod: Pod) -> bool:
    """Ready, for at least its owner's minReadySeconds, on a node that is."""
    node = snapshot.nodes.get(pod.node)
    if not pod.ready or not pod.active or node is None or not node.ready:
        return False
    owner = snapshot.owner(pod.namespace, pod.owner)
    if owner is None or not owner.spec.min_ready_seconds or pod.ready_since is None:
        return True
    return (snapshot.taken_at - pod.ready_since).total_seconds() >= owner.spec.min_ready_seconds


@dataclass
class Crew:
    """A workload's active pods."""

    pods: list[Pod]
    unavailable: dict[str, Pod]  # As the plan has left them.
    by_owner: Counter[str]
    moved: int = 0


class Roster:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._crews: dict[Workload, Crew] = {}

    @cached_property
    def _pods(self) -> dict[Workload, list[Pod]]:
        return pods_by_workload(self._snapshot)

    def crew(self, pod: Pod) -> Crew:
        workload = workload_of(self._snapshot, pod)
        if workload not in self._crews:
            pods = sorted((each for each in self._pods.get(workload, ()) if each.active), key=lambda each: each.key)
            unavailable = {each.key: each for each in pods if not is_available(self._snapshot, each)}
            self._crews[workload] = Crew(pods, unavailable, Counter(each.owner.name for each in pods if each.owner))
        return self._crews[workload]

    def size(self, pod: Pod) -> int:
        return len(self.crew(pod).pods)

    def siblings(self, pod: Pod) -> int:
        """The active pods of the pod's direct owner."""
        return self.crew(pod).by_owner[pod.owner.name] if pod.owner else 1

    def record(self, pod: Pod, step: int) -> None:
        """The pod was replaced by an available one (step 1), or that was undone (step -1)."""
        crew = self.crew(pod)
        crew.moved += step
        if step > 0:
            crew.unavailable.pop(pod.key, None)
        elif not is_available(self._snapshot, pod):
            crew.unavailable[pod.key] = pod
