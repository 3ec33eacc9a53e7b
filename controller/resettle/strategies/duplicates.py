"""duplicates: nodes with more than their even share of one owner's pods."""

import math
from collections.abc import Iterator

import numpy as np

from resettle.model.pods import Pod
from resettle.policy.strategies import Duplicates
from resettle.scheduler.pod_counts import NodeCounts
from resettle.strategies.base import Effect, SharedFault, Strategy, Tier, Violation, by_cost
from resettle.strategies.changes import ChangeKind
from resettle.strategies.replicas import Replicas, owner_key


class DuplicatesStrategy(Strategy[Duplicates]):
    concerned_by = (ChangeKind.NEW_ROOM, ChangeKind.RELABELLED)
    balances_nodes = True

    def _replicas(self, pod: Pod) -> NodeCounts | None:
        owner = owner_key(pod)
        if owner is None or pod.owner_kind in self.settings.exclude_owner_kinds:
            return None
        return self.state.part(Replicas).of[owner]

    def _share(self, pod: Pod, replicas: NodeCounts, more: int = 0) -> int:
        """The most of these pods that a node would have if they were spread evenly."""
        total = replicas.total + more
        if self.nodes.virtual.any():
            total -= int(replicas.array()[self.nodes.virtual].sum())
        nodes = int(np.count_nonzero(self.context.eligible(pod) & self.context.in_scope))
        return math.ceil(total / max(nodes, 1))

    def suspects(self) -> Iterator[Pod]:
        replicas = self.state.part(Replicas)
        for owner, on_nodes in list(replicas.of.items()):
            if on_nodes.total > len(on_nodes.counts):
                pods = replicas.pods[owner].values()
                yield from (pod for pod in pods if on_nodes.counts[self.state.position(pod)] > 1)

    def violation(self, pod: Pod) -> Violation | None:
        replicas = self._replicas(pod)
        if replicas is None:
            return None
        here = replicas.counts[self.state.position(pod)]
        if here < 2:
            return None
        share = self._share(pod, replicas)
        if here <= share:
            return None
        message = f"{pod.node} has {here} of its owner's {replicas.total} pods; an even share is {share}"
        return Violation(Tier.SOFT, message, rank=0)

    def shared_fault(self, pod: Pod) -> SharedFault | None:
        replicas = self._replicas(pod)
        assert replicas
        here = replicas.counts[self.state.position(pod)]
        return SharedFault((owner_key(pod), pod.node), here - self._share(pod, replicas))

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        if replicas := self._replicas(original):
            # The original is out of the state, so one is added for its replacement.
            share = self._share(original, replicas, more=1)
            excess = np.maximum(0, replicas.array() + 1 - share)
            yield by_cost(Tier.SOFT, int(excess[self.state.position(original)]), excess)
