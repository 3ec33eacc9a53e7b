"""podAffinity: pods whose partners are no longer in their domain. Only the pod that carries the term moves."""

from collections.abc import Iterator

import numpy as np

from resettle.model.pods import Pod, PodLabels
from resettle.model.shapes import Shape, Term
from resettle.policy.strategies import Affinity
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.plugins.inter_pod_affinity import affinity_satisfied, required_affinity
from resettle.scheduler.terms import Terms
from resettle.strategies.base import Context, Effect, Strategy, Tier, Violation, by_cost
from resettle.strategies.messages import domain_of


def _preferred(pod: Pod) -> list[Term]:
    return [term for term in pod.shape.terms if term.weight and not term.anti]


class PodAffinityStrategy(Strategy[Affinity]):
    def __init__(self, context: Context, settings: Affinity) -> None:
        super().__init__(context, settings)
        self._terms = self.state.part(Terms)

    def _others(self, pod: Pod, terms: list[Term], placed: bool, leaving: bool = False) -> Ints:
        """The pods on each node that match all the terms, but for the pod itself."""
        count = self._terms.matched_by_all(terms)
        partners = count.array() if leaving else count.active.array()
        if placed and all(self._terms.matches(term, pod) for term in terms):
            partners = partners.copy()
            partners[self.state.position(pod)] -= 1
        return partners

    def _satisfied(self, pod: Pod, placed: bool, leaving: bool = False) -> Mask:
        return affinity_satisfied(self.state, pod, self._others(pod, required_affinity(pod.shape), placed, leaving))

    def _met(self, pod: Pod, term: Term, placed: bool) -> Mask:
        return self.nodes.topology(term.topology_key).around(self._others(pod, [term], placed)) > 0

    def _missed_weight(self, pod: Pod, placed: bool) -> Ints:
        return sum((term.weight * ~self._met(pod, term, placed) for term in _preferred(pod)), self.nodes.zeros())

    def _enforces(self, term: Term) -> bool:
        return not term.anti and (self.settings.preferred if term.weight else self.settings.required)

    def suspects(self) -> Iterator[Pod]:
        for shape, pods in self.state.by_shape.items():
            if terms := [term for term in shape.terms if self._enforces(term)]:
                # Two matches in a domain are one more than the pod itself.
                crowded = self.nodes.all
                for term in terms:
                    partners = self._terms.matched_by_all([term] if term.weight else required_affinity(shape))
                    crowded = crowded & (self.context.around(partners.active, term.topology_key) > 1)
                yield from (pod for pod in pods.values() if not crowded[self.state.position(pod)])

    def violation(self, pod: Pod) -> Violation | None:
        if not pod.shape.terms:
            return None
        node, required = self.state.position(pod), required_affinity(pod.shape)
        # A partner that is still terminating may be about to come back.
        if self.settings.required and required and not self._satisfied(pod, placed=True, leaving=True)[node]:
            term = next((term for term in required if not self._met(pod, term, True)[node]), required[0])
            return Violation(Tier.HARD, f"requires {self._describe(term, node)}")
        if self.settings.preferred and _preferred(pod):
            missed = self._missed_weight(pod, placed=True)
            if (missed[self.context.eligible(pod)] < missed[node]).any():
                term = next(term for term in _preferred(pod) if not self._met(pod, term, True)[node])
                return Violation(Tier.SOFT, f"prefers {self._describe(term, node)}")
        return None

    def _describe(self, term: Term, node: int) -> str:
        return f"a pod with {term.selector} nearby, and {domain_of(self.nodes, term.topology_key, node)} has none"

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        source, none = self.state.position(original), self.nodes.none
        if self.settings.required and required_affinity(replacement.shape):
            held = not required_affinity(original.shape) or self._satisfied(original, placed=False)[source]
            satisfied = self._satisfied(replacement, placed=False)
            yield Effect(Tier.HARD, none, ~satisfied) if held else Effect(Tier.HARD, satisfied, none)
        if self.settings.preferred and _preferred(replacement):
            missed = self._missed_weight(replacement, placed=False)
            yield by_cost(Tier.SOFT, int(missed[source]), missed)
        for term, _ in list(self._terms.selecting(original)):
            if self._enforces(term) and (orphans := tuple(self._orphans(original, term))):
                codes = self.nodes.topology(term.topology_key).codes
                yield Effect(Tier.SOFT if term.weight else Tier.HARD, none, codes != codes[source], orphans)

    def _orphans(self, original: Pod, term: Term) -> Iterator[Pod]:
        """The pods in the original's domain that carry this term, and have no other partner there."""
        source, topology = self.state.position(original), self.nodes.topology(term.topology_key)
        carriers = self._terms.pods_with[term].active.array() * (topology.codes == topology.codes[source])
        alone: dict[tuple[Shape, PodLabels], bool] = {}
        for node in np.flatnonzero(carriers * topology.present).tolist():
            for pod in self.state.on_node[node].values():
                if term not in pod.shape.terms or pod.terminating:
                    continue
                if (alike := (pod.shape, pod.labels)) not in alone:
                    terms = [term] if term.weight else required_affinity(pod.shape)
                    relied = all(self._terms.matches(each, original) for each in terms)
                    alone[alike] = relied and not topology.around(self._others(pod, terms, placed=True))[node]
                if alone[alike]:
                    yield pod
