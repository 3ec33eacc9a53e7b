"""topologySpread: pods in a domain that has more than maxSkew pods over the emptiest one.

A constraint's fault is the sum, over all pairs of its domains, of how far their difference passes maxSkew. Unlike the
skew itself, that falls with every useful move, also where two domains are too full or two are empty.
"""

from collections.abc import Iterator

import numpy as np

from resettle.model.meta import HOSTNAME, ZONE
from resettle.model.pods import Pod
from resettle.policy.strategies import TopologySpread
from resettle.scheduler.arrays import Ints
from resettle.strategies.base import Context, Effect, Strategy, Tier, Violation
from resettle.strategies.spread_groups import Counts, Group, SpreadGroups

_NOUNS = {ZONE: "zone ", HOSTNAME: "node "}


def _added_fault(group: Group, counts: Counts) -> Ints:
    """For each node, how the fault changes when it gets one more pod."""
    skew, levels = group.constraint.max_skew, np.arange(counts.ascending[-1] + 1)
    far_below = np.searchsorted(counts.ascending, levels - skew, side="right")
    far_above = len(counts.ascending) - np.searchsorted(counts.ascending, levels + skew, side="right")
    change: Ints = (far_below - far_above)[counts.by_code][group.domains.topology.codes] * group.domains.members
    return change


class TopologySpreadStrategy(Strategy[TopologySpread]):
    def __init__(self, context: Context, settings: TopologySpread) -> None:
        super().__init__(context, settings)
        self._groups = SpreadGroups(context.scheduler, settings.hard, settings.soft)

    def suspects(self) -> Iterator[Pod]:
        for group in self._groups:
            if self._groups.counts(group).skew > group.constraint.max_skew:
                yield from self.state.labels.pods(frozenset([group.example.namespace]), group.constraint.selector)

    def violation(self, pod: Pod) -> Violation | None:
        node, broken = self.state.position(pod), []
        for group in self._groups.carried_by(pod):
            counts = self._groups.counts(group)
            here = int(counts.by_code[group.domains.topology.codes[node]])
            too_many = here - counts.ascending[0] > group.constraint.max_skew
            if too_many and group.domains.members[node] and group.constraint.selector.matches(pod.labels):
                # A pod from a domain at or under the mean may have to be made up for later.
                rank = 0 if here == counts.ascending[-1] else 1 if here - 1 >= counts.ascending.mean() else 2
                broken.append((not group.constraint.hard, rank, self._describe(group, counts, node)))
        if not broken:
            return None
        soft, rank, message = min(broken)
        return Violation(Tier.SOFT if soft else Tier.HARD, message, len(broken), rank)

    def _describe(self, group: Group, counts: Counts, node: int) -> str:
        constraint, topology, codes = group.constraint, group.domains.topology, group.domains.codes
        noun = _NOUNS.get(constraint.topology_key, f"{constraint.topology_key}=")
        here, emptiest = topology.codes[node], codes[counts.by_code[codes].argmin()]
        text = f"{noun}{topology.names[here]} has {counts.by_code[here]} of these pods"
        if len(codes) < constraint.min_domains:
            return f"{text}; with fewer domains than minDomains ({constraint.min_domains}), the most is maxSkew"
        return (
            f"{text} and {noun}{topology.names[emptiest]} has {counts.ascending[0]}; maxSkew is {constraint.max_skew}"
        )

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        left, joined = set(self._groups.counting(original)), set(self._groups.counting(replacement))
        for group in left | joined:
            added = _added_fault(group, self._groups.counts(group))
            before = int(added[self.state.position(original)]) if group in left else 0
            after = added * (group in joined)
            # Escaping to a node that the constraint does not count mends nothing.
            better = (after < before) & group.domains.members
            yield Effect(Tier.HARD if group.constraint.hard else Tier.SOFT, better, after > before)
