"""Which pods a policy, a profile or a strategy is about."""

from resettle.model.pods import Pod
from resettle.model.selectors import Selector
from resettle.policy.schema import PolicySpec
from resettle.policy.scope import PodScope
from resettle.scheduler.arrays import Mask
from resettle.scheduler.scheduler import Scheduler


class ScopeFilter:
    """Says whether a pod is within all the given scopes, and on one of the given nodes or on none."""

    def __init__(self, scheduler: Scheduler, nodes: Mask, scopes: list[PodScope]) -> None:
        self._snapshot = scheduler.state.snapshot
        self._positions = scheduler.nodes.index
        self._nodes = nodes
        self._scopes = scopes
        self._selector = Selector.of({}, *(each for scope in scopes for each in scope.pods.selector.requirements))
        self._namespaces: dict[str, bool] = {}

    def __call__(self, pod: Pod) -> bool:
        if pod.namespace not in self._namespaces:
            self._namespaces[pod.namespace] = self._admits(pod.namespace)
        if not self._namespaces[pod.namespace]:
            return False
        node = self._positions.get(pod.node)
        if node is not None and not self._nodes[node]:
            return False
        return self._selector.matches(pod.labels)

    def _admits(self, namespace: str) -> bool:
        snapshot = self._snapshot
        labels = snapshot.namespace_labels(namespace)
        if not all(scope.namespaces.admits(namespace, labels) for scope in self._scopes):
            return False
        if namespace in snapshot.namespaces and ("Namespace", namespace) not in snapshot.unreadable:
            return True
        # Labels that cannot be seen could be the very ones that exclude it.
        asked = (each.key for scope in self._scopes for each in scope.namespaces.selector.requirements)
        return all(key in labels for key in asked)


def policy_scope(spec: PolicySpec, scheduler: Scheduler) -> ScopeFilter:
    return ScopeFilter(scheduler, scheduler.nodes.matching(spec.scope.nodes.selector), [spec.scope])
