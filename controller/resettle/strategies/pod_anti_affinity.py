"""podAntiAffinity: pods that share a domain although a term of either forbids it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from resettle.model.pods import Pod
from resettle.model.shapes import Term
from resettle.policy.strategies import Affinity
from resettle.scheduler.arrays import Ints
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.terms import Terms
from resettle.strategies.base import (
    FINEST_RANK,
    AffinityStrategy,
    Context,
    Effect,
    SharedFault,
    Tier,
    Violation,
    by_cost,
    domain_of,
)
from resettle.wording import counted


class _Conflict(NamedTuple):
    term: Term
    pods: int  # How many others are in the domain.
    own: bool  # Whether the term is the pod's own, or theirs.


class PodAntiAffinityStrategy(AffinityStrategy):
    def __init__(self, context: Context, settings: Affinity) -> None:
        super().__init__(context, settings)
        self._terms = self.state.part(Terms)
        self._tiers: list[Tier] = []
        if settings.required:
            self._tiers.append(Tier.HARD)
        if settings.preferred:
            self._tiers.append(Tier.SOFT)

    def _terms_involving(self, pod: Pod, tier: Tier) -> Iterator[tuple[Term, NodeCounts, bool]]:
        """Each term between this pod and others, with those others, and whether the term is this pod's own."""
        for term in pod.shape.terms:
            if term.anti and _tier(term) == tier:
                yield term, self._terms.matched(term).active, True
        for term, others in self._terms.selecting(pod):
            if term.anti and _tier(term) == tier:
                yield term, others.active, False

    def _is_among(self, pod: Pod, term: Term, own: bool) -> bool:
        """Whether the pod itself is counted among the others, as a replica that avoids its own kind is."""
        return self._terms.matches(term, pod) if own else term in pod.shape.terms

    def _conflict_weights(self, pod: Pod, tier: Tier, placed: bool = False) -> Ints:
        """For each node, the weight of the conflicts that the pod would have there."""
        total = self.nodes.zeros()
        for term, others, own in self._terms_involving(pod, tier):
            near = self.context.around(others, term.topology_key)
            if placed and self._is_among(pod, term, own):
                topology = self.nodes.topology(term.topology_key)
                same_domain = topology.codes == topology.codes[self.state.position(pod)]
                near = near - (same_domain & topology.present)
            total += (term.weight or 1) * near
        return total

    def suspects(self) -> Iterator[Pod]:
        pods_with: dict[Term, list[Pod]] = defaultdict(list)
        for shape, pods in self.state.by_shape.items():
            for term in shape.terms:
                if term.anti and _tier(term) in self._tiers:
                    pods_with[term] += pods.values()
        for term, with_term in pods_with.items():
            selected = self.state.labels.pods(self._terms.namespaces(term), term.selector)
            avoiding = self._by_domain(term, with_term)
            avoided = self._by_domain(term, selected)
            for domain in avoiding.keys() & avoided.keys():
                together = avoiding[domain] | avoided[domain]
                if len(together) > 1:
                    yield from together.values()

    def _by_domain(self, term: Term, pods: Iterable[Pod]) -> dict[str, dict[str, Pod]]:
        found: dict[str, dict[str, Pod]] = defaultdict(dict)
        for pod in pods:
            domain = self.context.snapshot.nodes[pod.node].metadata.labels.get(term.topology_key)
            if domain is not None:
                found[domain][pod.key] = pod
        return found

    def violation(self, pod: Pod) -> Violation | None:
        node = self.state.position(pod)
        for tier in self._tiers:
            conflicts = self._conflicts_at(pod, tier, node)
            if not conflicts:
                continue
            # With more replicas than domains, a preference cannot be met anywhere, and that is no fault.
            if tier == Tier.SOFT and not self._has_better_node(pod, node):
                continue
            worst = _worst(conflicts)
            message = self._describe(pod, worst, tier, node)
            return Violation(tier, message, worst.pods, rank=-min(worst.pods, FINEST_RANK))
        return None

    def shared_fault(self, pod: Pod) -> SharedFault | None:
        """Of the pods that share a domain, one may stay."""
        node = self.state.position(pod)
        conflicts = next(found for tier in self._tiers if (found := self._conflicts_at(pod, tier, node)))
        term, others, own = _worst(conflicts)
        domain = domain_of(self.nodes, term.topology_key, node)
        if self._is_among(pod, term, own):
            return SharedFault((term, domain), others)
        # Two kinds of pod: either all of one kind leave, or all of the other.
        kinds = (self._terms.matched(term), self._terms.pods_with[term])
        fewest = min(self.context.near(each.active, term.topology_key, node) for each in kinds)
        return SharedFault((term, domain), fewest)

    def _conflicts_at(self, pod: Pod, tier: Tier, node: int) -> list[_Conflict]:
        conflicts = []
        for term, others, own in self._terms_involving(pod, tier):
            number = self.context.near(others, term.topology_key, node) - self._is_among(pod, term, own)
            if number > 0:
                conflicts.append(_Conflict(term, number, own))
        return conflicts

    def _has_better_node(self, pod: Pod, node: int) -> bool:
        weights = self._conflict_weights(pod, Tier.SOFT, placed=True)
        return bool((weights[self.context.eligible(pod)] < weights[node]).any())

    def _describe(self, pod: Pod, conflict: _Conflict, tier: Tier, node: int) -> str:
        domain = domain_of(self.nodes, conflict.term.topology_key, node)
        verb = "must" if tier == Tier.HARD else "would rather"
        whose = f"that it {verb} avoid" if conflict.own else f"that {verb} avoid it"
        selector = self._terms.selector_told_to(conflict.term, pod)
        return f"shares {domain} with {counted(conflict.pods, 'other pod')} {whose} ({selector})"

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        source = self.state.position(original)
        for tier in self._tiers:
            involved = list(self._terms_involving(original, tier))
            if involved or any(self._terms_involving(replacement, tier)):
                before = 0
                for term, others, _ in involved:
                    before += (term.weight or 1) * self.context.near(others, term.topology_key, source)
                yield by_cost(tier, before, self._conflict_weights(replacement, tier))


def _worst(conflicts: list[_Conflict]) -> _Conflict:
    return max(conflicts, key=lambda each: (each.pods, each.own, str(each.term.selector)))


def _tier(term: Term) -> Tier:
    return Tier.SOFT if term.weight else Tier.HARD
