"""podAffinity: pods with no pod in their domain that their affinity selects. Only the pod that has the term moves."""

from collections.abc import Iterator

import numpy as np

from resettle.model.pods import Pod, PodLabels
from resettle.model.shapes import Shape, Term
from resettle.policy.strategies import Affinity
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.plugins.inter_pod_affinity import affinity_satisfied, required_affinity
from resettle.scheduler.terms import Terms
from resettle.strategies.base import (
    AffinityStrategy,
    Context,
    Effect,
    Tier,
    Violation,
    by_cost,
    by_requirement,
    domain_of,
)


def _preferred(pod: Pod) -> list[Term]:
    return [term for term in pod.shape.terms if term.weight and not term.anti]


def _judged_together(term: Term, shape: Shape) -> list[Term]:
    """kube-scheduler counts a pod toward required affinity only if it matches all the required terms."""
    return [term] if term.weight else required_affinity(shape)


class PodAffinityStrategy(AffinityStrategy):
    def __init__(self, context: Context, settings: Affinity) -> None:
        super().__init__(context, settings)
        self._terms = self.state.part(Terms)

    def _others(self, pod: Pod, terms: list[Term], placed: bool, with_terminating: bool = False) -> Ints:
        """The pods on each node that match all the terms, but for the pod itself if it is `placed` in the state."""
        count = self._terms.matched_by_all(terms)
        matching = count.array() if with_terminating else count.active.array()
        if placed and all(self._terms.matches(term, pod) for term in terms):
            matching = matching.copy()
            matching[self.state.position(pod)] -= 1
        return matching

    def _satisfied(self, pod: Pod, placed: bool, with_terminating: bool = False) -> Mask:
        """Where all of the pod's required terms hold."""
        others = self._others(pod, required_affinity(pod.shape), placed, with_terminating)
        return affinity_satisfied(self.state, pod, others)

    def _met(self, pod: Pod, term: Term, placed: bool) -> Mask:
        """Where this one term holds."""
        others = self._others(pod, [term], placed)
        return self.nodes.topology(term.topology_key).around(others) > 0

    def _missed_weight(self, pod: Pod, placed: bool) -> Ints:
        missed = self.nodes.zeros()
        for term in _preferred(pod):
            missed += term.weight * ~self._met(pod, term, placed)
        return missed

    def _enforces(self, term: Term) -> bool:
        if term.anti:
            return False
        return self.settings.preferred if term.weight else self.settings.required

    def suspects(self) -> Iterator[Pod]:
        for shape, pods in self.state.by_shape.items():
            terms = [term for term in shape.terms if self._enforces(term)]
            if not terms:
                continue
            surely_met = self.nodes.all
            for term in terms:
                matching = self._terms.matched_by_all(_judged_together(term, shape))
                # One match in a domain may be the pod itself. Of two, one is another pod.
                surely_met = surely_met & (self.context.around(matching.active, term.topology_key) > 1)
            yield from (pod for pod in pods.values() if not surely_met[self.state.position(pod)])

    def violation(self, pod: Pod) -> Violation | None:
        if not pod.shape.terms:
            return None
        node = self.state.position(pod)
        required = required_affinity(pod.shape)
        # A matching pod that is still terminating may be about to come back.
        if self.settings.required and required and not self._satisfied(pod, placed=True, with_terminating=True)[node]:
            unmet = (term for term in required if not self._met(pod, term, placed=True)[node])
            term = next(unmet, required[0])
            return Violation(Tier.HARD, f"requires {self._describe(term, node)}")
        if self.settings.preferred and _preferred(pod):
            missed = self._missed_weight(pod, placed=True)
            if (missed[self.context.eligible(pod)] < missed[node]).any():
                term = next(term for term in _preferred(pod) if not self._met(pod, term, placed=True)[node])
                return Violation(Tier.SOFT, f"prefers {self._describe(term, node)}")
        return None

    def _describe(self, term: Term, node: int) -> str:
        return f"a pod with {term.selector} nearby, and {domain_of(self.nodes, term.topology_key, node)} has none"

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        source = self.state.position(original)
        if self.settings.required and required_affinity(replacement.shape):
            was_satisfied = not required_affinity(original.shape) or self._satisfied(original, placed=False)[source]
            yield by_requirement(bool(was_satisfied), self._satisfied(replacement, placed=False))
        if self.settings.preferred and _preferred(replacement):
            missed = self._missed_weight(replacement, placed=False)
            yield by_cost(Tier.SOFT, int(missed[source]), missed)
        yield from self._effects_on_dependents(original)

    def _effects_on_dependents(self, original: Pod) -> Iterator[Effect]:
        """Leaving the domain would break the affinity of the pods that depend on the original."""
        source = self.state.position(original)
        for term, _ in list(self._terms.selecting(original)):
            if not self._enforces(term):
                continue
            dependents = tuple(self._dependents(original, term))
            if dependents:
                tier = Tier.SOFT if term.weight else Tier.HARD
                codes = self.nodes.topology(term.topology_key).codes
                yield Effect(tier, better=self.nodes.none, worse=codes != codes[source], unless_followed_by=dependents)

    def _dependents(self, original: Pod, term: Term) -> Iterator[Pod]:
        """The pods in the original's domain that have this term, and no other matching pod there."""
        source = self.state.position(original)
        topology = self.nodes.topology(term.topology_key)
        same_domain = (topology.codes == topology.codes[source]) & topology.present
        with_term = self._terms.pods_with[term].active.array() * same_domain
        depends: dict[tuple[Shape, PodLabels], bool] = {}  # Replicas in one domain share the answer.
        for node in np.flatnonzero(with_term).tolist():
            for pod in self.state.on_node[node].values():
                if term not in pod.shape.terms or pod.terminating:
                    continue
                key = (pod.shape, pod.labels)
                if key not in depends:
                    terms = _judged_together(term, pod.shape)
                    selects_original = all(self._terms.matches(each, original) for each in terms)
                    depends[key] = selects_original and not topology.around(self._others(pod, terms, placed=True))[node]
                if depends[key]:
                    yield pod
