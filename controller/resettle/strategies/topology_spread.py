"""topologySpread: pods in a domain that has more than maxSkew pods over the emptiest one.

A move is judged by a constraint's excess skew: the sum, over all pairs of its domains, of how far their difference
passes maxSkew. Unlike the skew itself, that falls with every useful move, also where two domains are too full or two
are empty.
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


def _added_excess(group: Group, counts: Counts) -> Ints:
    """For each node, how the excess skew changes when it gets one more pod."""
    max_skew = group.constraint.max_skew
    # For a domain of each size: one more pod widens the gap to those far below, and narrows it to those far above.
    sizes = np.arange(counts.ascending[-1] + 1)
    far_below = np.searchsorted(counts.ascending, sizes - max_skew, side="right")
    far_above = len(counts.ascending) - np.searchsorted(counts.ascending, sizes + max_skew, side="right")
    by_domain = (far_below - far_above)[counts.by_code]
    by_node: Ints = by_domain[group.domains.topology.codes] * group.domains.members
    return by_node


def _rank(in_domain: int, counts: Counts) -> int:
    """The fullest domain first. A pod from one that would fall under the mean may have to be made up for later."""
    if in_domain == counts.ascending[-1]:
        return 0
    if in_domain - 1 >= counts.ascending.mean():
        return 1
    return 2


class TopologySpreadStrategy(Strategy[TopologySpread]):
    def __init__(self, context: Context, settings: TopologySpread) -> None:
        super().__init__(context, settings)
        self._groups = SpreadGroups(context.scheduler, settings.hard, settings.soft)

    def suspects(self) -> Iterator[Pod]:
        for group in self._groups:
            if self._groups.counts(group).skew > group.constraint.max_skew:
                yield from self.state.labels.pods(frozenset([group.example.namespace]), group.constraint.selector)

    def violation(self, pod: Pod) -> Violation | None:
        node = self.state.position(pod)
        broken = []
        for group in self._groups.declared_by(pod):
            counts = self._groups.counts(group)
            here = int(counts.by_code[group.domains.topology.codes[node]])
            too_many = here - counts.ascending[0] > group.constraint.max_skew
            if too_many and group.domains.members[node] and group.constraint.selector.matches(pod.labels):
                tier = Tier.HARD if group.constraint.hard else Tier.SOFT
                broken.append((tier, _rank(here, counts), self._describe(group, counts, node)))
        if not broken:
            return None
        tier, rank, message = min(broken)
        return Violation(tier, message, len(broken), rank)

    def _describe(self, group: Group, counts: Counts, node: int) -> str:
        constraint = group.constraint
        topology = group.domains.topology
        codes = group.domains.codes
        noun = _NOUNS.get(constraint.topology_key, f"{constraint.topology_key}=")
        here = topology.codes[node]
        text = f"{noun}{topology.names[here]} has {counts.by_code[here]} of these pods"
        if len(codes) < constraint.min_domains:
            return f"{text}; with fewer domains than minDomains ({constraint.min_domains}), the most is maxSkew"
        emptiest = topology.names[codes[counts.by_code[codes].argmin()]]
        return f"{text} and {noun}{emptiest} has {counts.ascending[0]}; maxSkew is {constraint.max_skew}"

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        left = set(self._groups.counting(original))
        joined = set(self._groups.counting(replacement))
        for group in left | joined:
            added = _added_excess(group, self._groups.counts(group))
            before = int(added[self.state.position(original)]) if group in left else 0
            after = added * (group in joined)
            # Escaping to a node that the constraint does not count mends nothing.
            better = (after < before) & group.domains.members
            yield Effect(Tier.HARD if group.constraint.hard else Tier.SOFT, better, after > before)
