"""podAntiAffinity: pods that share a domain although a term of either forbids it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from resettle.model.pods import Pod
from resettle.model.shapes import Term
from resettle.policy.strategies import Affinity
from resettle.scheduler.arrays import Ints
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.terms import Terms
from resettle.strategies.base import FINEST_RANK, Context, Effect, Strategy, Tier, Violation, by_cost
from resettle.strategies.messages import domain_of
from resettle.wording import counted


class PodAntiAffinityStrategy(Strategy[Affinity]):
    def __init__(self, context: Context, settings: Affinity) -> None:
        super().__init__(context, settings)
        self._terms = self.state.part(Terms)
        self._tiers = [tier for tier, on in ((Tier.HARD, settings.required), (Tier.SOFT, settings.preferred)) if on]

    def _rivals(self, pod: Pod, tier: Tier) -> Iterator[tuple[Term, NodeCounts, bool]]:
        """Each term between this pod and others, with those others, and whether this pod carries it."""
        for term in pod.shape.terms:
            if term.anti and _tier(term) == tier:
                yield term, self._terms.matched(term).active, True
        for term, carriers in self._terms.selecting(pod):
            if term.anti and _tier(term) == tier:
                yield term, carriers.active, False

    def _is_among(self, pod: Pod, term: Term, own: bool) -> bool:
        return self._terms.matches(term, pod) if own else term in pod.shape.terms

    def _conflicts(self, pod: Pod, tier: Tier, placed: bool = False) -> Ints:
        """For each node, the weight of the conflicts that the pod would have there."""
        total = self.nodes.zeros()
        for term, others, own in self._rivals(pod, tier):
            near = self.context.around(others, term.topology_key)
            if placed and self._is_among(pod, term, own):
                topology = self.nodes.topology(term.topology_key)
                near = near - ((topology.codes == topology.codes[self.state.position(pod)]) & topology.present)
            total += (term.weight or 1) * near
        return total

    def suspects(self) -> Iterator[Pod]:
        carrying: dict[Term, list[Pod]] = defaultdict(list)
        for shape, pods in self.state.by_shape.items():
            for term in shape.terms:
                if term.anti and _tier(term) in self._tiers:
                    carrying[term] += pods.values()
        for term, carriers in carrying.items():
            matched = self.state.labels.pods(self._terms.namespaces(term), term.selector)
            ours, theirs = self._by_domain(term, carriers), self._by_domain(term, matched)
            for domain in ours.keys() & theirs.keys():
                if len(together := ours[domain] | theirs[domain]) > 1:
                    yield from together.values()

    def _by_domain(self, term: Term, pods: Iterable[Pod]) -> dict[str, dict[str, Pod]]:
        found: dict[str, dict[str, Pod]] = defaultdict(dict)
        for pod in pods:
            if (domain := self.context.snapshot.nodes[pod.node].metadata.labels.get(term.topology_key)) is not None:
                found[domain][pod.key] = pod
        return found

    def violation(self, pod: Pod) -> Violation | None:
        node = self.state.position(pod)
        for tier in self._tiers:
            found = [
                (number, own, term)
                for term, others, own in self._rivals(pod, tier)
                if (number := self.context.near(others, term.topology_key, node) - self._is_among(pod, term, own)) > 0
            ]
            if not found:
                continue
            if tier == Tier.SOFT:
                conflicts = self._conflicts(pod, tier, placed=True)
                if not (conflicts[self.context.eligible(pod)] < conflicts[node]).any():
                    continue
            number, own, term = max(found, key=lambda entry: (entry[0], entry[1], str(entry[2].selector)))
            verb, others = "must" if tier == Tier.HARD else "would rather", counted(number, "other pod")
            shares = f"shares {domain_of(self.nodes, term.topology_key, node)} with {others}"
            whose = f"that it {verb} avoid" if own else f"that {verb} avoid it"
            return Violation(tier, f"{shares} {whose} ({term.selector})", number, rank=-min(number, FINEST_RANK))
        return None

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        source = self.state.position(original)
        for tier in self._tiers:
            rivals = list(self._rivals(original, tier))
            if rivals or any(self._rivals(replacement, tier)):
                before = sum((t.weight or 1) * self.context.near(pods, t.topology_key, source) for t, pods, _ in rivals)
                yield by_cost(tier, before, self._conflicts(replacement, tier))


def _tier(term: Term) -> Tier:
    return Tier.SOFT if term.weight else Tier.HARD
