"""Pod affinity terms: which pods a term matches, and which pods' terms match a pod."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

from resettle.model.pods import Pod
from resettle.model.selector_index import Namespaces, SelectorIndex
from resettle.model.selectors import EVERYTHING
from resettle.model.shapes import Term
from resettle.scheduler.parts import kept_until, position_of
from resettle.scheduler.pod_counts import PodCount
from resettle.scheduler.state import State


@kept_until("Namespace", Node=position_of)
class Terms:
    def __init__(self, state: State) -> None:
        self._state = state
        self._namespaces: dict[Term, Namespaces] = {}
        self._index: SelectorIndex[Term] = SelectorIndex()
        self.pods_with: dict[Term, PodCount] = {}
        self._seen_in: dict[Term, set[str]] = defaultdict(set)  # The namespaces of the pods that have had it.
        state.follow(self, state.pods_whose_shape(lambda shape: shape.terms))

    def change(self, pod: Pod, node: int, step: int) -> None:
        for term in pod.shape.terms:
            if term not in self.pods_with:
                self.pods_with[term] = PodCount(self._state.nodes.size)
                self._index.add(self.namespaces(term), term.selector, term)
            self.pods_with[term].change(pod, node, step)
            self._seen_in[term].add(pod.namespace)

    def namespaces(self, term: Term) -> Namespaces:
        if term.namespace_selector is None:
            return term.namespaces
        if term.namespace_selector == EVERYTHING:
            return None
        if term not in self._namespaces:
            snapshot = self._state.snapshot
            # A dump may hold no Namespace objects.
            known = snapshot.namespaces or {pod.namespace for pod in snapshot.pods.values()}
            chosen = (name for name in known if term.namespace_selector.matches(snapshot.namespace_labels(name)))
            self._namespaces[term] = term.namespaces.union(chosen)
        return self._namespaces[term]

    def matches(self, term: Term, pod: Pod) -> bool:
        namespaces = self.namespaces(term)
        return (namespaces is None or pod.namespace in namespaces) and term.selector.matches(pod.labels)

    def selector_told_to(self, term: Term, pod: Pod) -> str:
        """What is said of a pod reaches its team, and another team's selector may name that team's workloads."""
        is_own = term in pod.shape.terms or pod.namespace in self._seen_in[term]
        return str(term.selector) if is_own else "a selector of another namespace"

    def matched(self, term: Term) -> PodCount:
        """The scheduled pods that the term selects."""
        return self._state.labels.count(self.namespaces(term), term.selector)

    def matched_by_all(self, terms: Sequence[Term]) -> PodCount:
        if len(terms) == 1:
            return self.matched(terms[0])
        limited = [names for names in map(self.namespaces, terms) if names is not None]
        namespaces = reduce(and_, limited) if limited else None
        selector = reduce(and_, (term.selector for term in terms))
        return self._state.labels.count(namespaces, selector)

    def selecting(self, pod: Pod) -> Iterator[tuple[Term, PodCount]]:
        """The terms of scheduled pods that match this pod, each with the pods that have it."""
        for term in self._index.matching(pod.namespace, pod.labels):
            if self.pods_with[term].total:
                yield term, self.pods_with[term]
