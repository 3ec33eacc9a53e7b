"""duplicates: nodes with more than their even share of one owner's pods."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from resettle.model.pods import Pod
from resettle.policy.strategies import Duplicates
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.state import State
from resettle.strategies.base import Effect, Strategy, Tier, Violation, by_cost

_Owner = tuple[str, str, str]


def _owner(pod: Pod) -> _Owner | None:
    if pod.owner is None or pod.belongs_to_node:
        return None
    return (pod.namespace, pod.owner.kind, pod.owner.name)


class _Replicas:
    """Each owner's pods on each node."""

    def __init__(self, state: State) -> None:
        self.of: dict[_Owner, NodeCounts] = defaultdict(lambda: NodeCounts(state.nodes.size))
        for pod in state.pods.values():
            self.change(pod, state.position(pod), 1)
        state.follow(self)

    def change(self, pod: Pod, node: int, step: int) -> None:
        if pod.terminating:
            return
        if owner := _owner(pod):
            self.of[owner].change(node, step)


class DuplicatesStrategy(Strategy[Duplicates]):
    def _replicas(self, pod: Pod) -> NodeCounts | None:
        owner = _owner(pod)
        if owner is None or pod.owner_kind in self.settings.exclude_owner_kinds:
            return None
        return self.state.part(_Replicas).of[owner]

    def _share(self, pod: Pod, total: int) -> int:
        """The most of these pods that a node would have if they were spread evenly."""
        nodes = int(np.count_nonzero(self.context.eligible(pod) & self.context.in_scope))
        return math.ceil(total / max(nodes, 1))

    def suspects(self) -> Iterator[Pod]:
        for owner, replicas in list(self.state.part(_Replicas).of.items()):
            for node, number in replicas.counts.items():
                if number > 1:
                    yield from (pod for pod in self.state.on_node[node].values() if _owner(pod) == owner)

    def violation(self, pod: Pod) -> Violation | None:
        replicas = self._replicas(pod)
        if replicas is None:
            return None
        here = replicas.counts[self.state.position(pod)]
        if here < 2:
            return None
        share = self._share(pod, replicas.total)
        if here <= share:
            return None
        message = f"{pod.node} has {here} of its owner's {replicas.total} pods; an even share is {share}"
        return Violation(Tier.SOFT, message, rank=0)

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        if replicas := self._replicas(original):
            # The original is out of the state, so one is added for its replacement.
            share = self._share(original, replicas.total + 1)
            excess = np.maximum(0, replicas.array() + 1 - share)
            yield by_cost(Tier.SOFT, int(excess[self.state.position(original)]), excess)
