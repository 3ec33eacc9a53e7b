"""What the checks share: the workloads in scope, and answers that are worked out once."""

from collections.abc import Callable, Iterable
from functools import cached_property

from resettle.advice.volume_locations import Places
from resettle.model.pods import Pod
from resettle.model.workloads import Workload, pods_by_workload, workload_of
from resettle.policy.schema import PolicySpec
from resettle.scheduler.arrays import Mask
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.scheduler import Scheduler
from resettle.scheduler.terms import Terms
from resettle.wording import listed


class AdviceContext:
    def __init__(
        self, spec: PolicySpec, scheduler: Scheduler, moved: Iterable[Pod], in_scope: Callable[[Pod], bool]
    ) -> None:
        snapshot = scheduler.state.snapshot
        self.snapshot = snapshot
        self.spec = spec
        self.scheduler = scheduler
        self.nodes = scheduler.nodes
        self.moved: dict[Workload, list[Pod]] = {}
        for pod in moved:
            self.moved.setdefault(workload_of(snapshot, pod), []).append(pod)
        self.in_scope = in_scope
        self.places = Places(snapshot, self.nodes)
        self.multi_zone = len(self.nodes.zones.domains) > 1
        everything = pods_by_workload(snapshot)
        # One pod in scope brings all its replicas in, or the evidence would be about a part of the workload.
        self.all_pods = {workload: pods for workload, pods in everything.items() if any(map(in_scope, pods))}
        self.narrowed = len(self.all_pods) < len(everything)
        self._eligible: dict[object, Mask] = {}

    @cached_property
    def workloads(self) -> dict[Workload, list[Pod]]:
        """Each workload's pods that are neither finished nor terminating. No list is empty."""
        groups = ((workload, [pod for pod in pods if pod.active]) for workload, pods in self.all_pods.items())
        return {workload: pods for workload, pods in groups if pods}

    @cached_property
    def movable(self) -> dict[Workload, list[Pod]]:
        """The same, less DaemonSets and static pods."""
        return {workload: pods for workload, pods in self.workloads.items() if not pods[0].belongs_to_node}

    @cached_property
    def with_claims(self) -> dict[Workload, list[Pod]]:
        """The movable pods that have a claim."""
        groups = ((workload, [pod for pod in pods if pod.claim_volumes]) for workload, pods in self.movable.items())
        return {workload: pods for workload, pods in groups if pods}

    def example_of(self, workload: Workload) -> Pod:
        """A run's moves may have taken all of a workload's pods out of the scope."""
        if workload in self.all_pods:
            return self.all_pods[workload][0]
        return self.moved[workload][-1]

    def eligible(self, pod: Pod) -> Mask:
        """The ready nodes that the pod's tolerations and node affinity allow."""
        key = (pod.shape.required_nodes, pod.shape.tolerations, pod.shape.scheduler_name)
        if key not in self._eligible:
            self._eligible[key] = self.scheduler.eligible(pod)
        return self._eligible[key]

    def asks_for_spread(self, pod: Pod) -> bool:
        state = self.scheduler.state
        if configured_constraints(state, pod, self.scheduler.profile(pod)):
            return True
        return any(term.anti and state.part(Terms).matches(term, pod) for term in pod.shape.terms)


def names(pods: Iterable[Pod]) -> str:
    return listed(sorted(pod.name for pod in pods))
