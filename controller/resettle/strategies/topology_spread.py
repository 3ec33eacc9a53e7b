"""topologySpread: pods in a domain that has more than maxSkew pods over the emptiest one."""

from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.policy.strategies import TopologySpread
from resettle.strategies.base import Context, Effect, Note, SharedFault, Strategy, Tier, Violation
from resettle.strategies.changes import ChangeKind
from resettle.strategies.skew import rank_among
from resettle.strategies.spread_groups import Group, SpreadGroups


def _tier(group: Group) -> Tier:
    return Tier.HARD if group.constraint.hard else Tier.SOFT


class TopologySpreadStrategy(Strategy[TopologySpread]):
    concerned_by = (ChangeKind.NEW_ROOM, ChangeKind.RELABELLED)

    def __init__(self, context: Context, settings: TopologySpread) -> None:
        super().__init__(context, settings)
        self._groups = SpreadGroups(context.scheduler, settings.hard, settings.soft)

    def suspects(self) -> Iterator[Pod]:
        for group in self._groups:
            if group.counts.skew > group.constraint.max_skew:
                yield from self.state.labels.pods(frozenset([group.example.namespace]), group.constraint.selector)

    def _counting_itself(self, pod: Pod) -> list[Group]:
        node = self.state.position(pod)
        groups = (group for group in self._groups.declared_by(pod) if group.domains.members[node])
        return [group for group in groups if group.constraint.selector.matches(pod.labels)]

    def _is_broken_at(self, group: Group, node: int) -> bool:
        counts = group.counts
        return counts.around(node) - counts.fewest > group.constraint.max_skew

    def violation(self, pod: Pod) -> Violation | None:
        node = self.state.position(pod)
        groups = self._counting_itself(pod)
        broken = [group for group in groups if self._is_broken_at(group, node)]
        if not broken:
            return None
        first = min(broken, key=_tier)
        rank = rank_among([group.counts for group in groups], node)
        return Violation(_tier(first), self._describe(first, node), len(broken), rank, len(groups) > 1)

    def _describe(self, group: Group, node: int) -> str:
        constraint = group.constraint
        domains = group.domains
        counts = group.counts
        text = f"{domains.name_of(node)} has {counts.around(node)} of these pods"
        if len(domains.codes) < constraint.min_domains:
            return f"{text}; with fewer domains than minDomains ({constraint.min_domains}), the most is maxSkew"
        return f"{text} and {counts.emptiest()} has {counts.fewest}; maxSkew is {constraint.max_skew}"

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        left = set(self._groups.counting(original))
        joined = set(self._groups.counting(replacement))
        for group in left | joined:
            added = group.counts.added_excess(group.constraint.max_skew)[group.domains.member_codes]
            before = int(added[self.state.position(original)]) if group in left else 0
            after = added * (group in joined)
            # Escaping to a node that the constraint does not count mends nothing.
            better = (after < before) & group.domains.members
            yield Effect(_tier(group), better, after > before)

    def shared_fault(self, pod: Pod) -> SharedFault | None:
        """One move can serve all of a pod's constraints."""
        groups = self._counting_itself(pod)
        moves = max(group.counts.moves_to(group.constraint.max_skew) for group in groups)
        return SharedFault((pod.namespace, groups[0].constraint.selector), max(moves, 1))

    def notes(self) -> list[Note]:
        return [
            Note(
                f"No node has the label {key}. The scheduler ignores every ScheduleAnyway constraint of a pod that has "
                "one over it, so such a pod moves only if other scores take it to a better node.",
                "Label the nodes, or remove that constraint.",
            )
            for key in sorted(self._groups.missing_keys)
        ]
