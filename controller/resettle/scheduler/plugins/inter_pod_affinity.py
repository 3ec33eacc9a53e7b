"""InterPodAffinity."""

from collections.abc import Iterator

import numpy as np

from resettle.model.meta import HOSTNAME
from resettle.model.pods import Pod
from resettle.model.shapes import Shape, Term
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask, largest, smallest
from resettle.scheduler.filter_result import FilterResult, Holders
from resettle.scheduler.pod_counts import PodCount
from resettle.scheduler.ranking import RawScore, RelativeScore
from resettle.scheduler.sampling import Sample
from resettle.scheduler.state import State
from resettle.scheduler.terms import Terms

NAME = "InterPodAffinity"


def required_affinity(shape: Shape) -> list[Term]:
    return [term for term in shape.terms if not term.anti and not term.weight]


def affinity_satisfied(state: State, pod: Pod, matching: Ints) -> Mask:
    """Where the pod's required affinity holds, given each node's count of pods that match all its terms."""
    required = required_affinity(pod.shape)
    terms = state.part(Terms)
    has_keys = state.nodes.all
    satisfied = state.nodes.all
    any_match = False
    for term in required:
        topology = state.nodes.topology(term.topology_key)
        match_in_domain = topology.around(matching) > 0
        has_keys = has_keys & topology.present
        satisfied = satisfied & match_in_domain
        any_match = any_match or bool(match_in_domain.any())
    # The first of some pods with affinity to each other may go anywhere, or none of them could ever start.
    if not any_match and all(terms.matches(term, pod) for term in required):
        return has_keys
    return satisfied


def _away_from(state: State, pod: Pod, term: Term, pods: PodCount, is_own: bool) -> FilterResult:
    """`pods` are those that the pod's own term matches, or else those that have the term."""
    terms = state.part(Terms)
    topology = state.nodes.topology(term.topology_key)

    def in_domain_of(node: int) -> Iterator[Pod]:
        for other in state.pods_on((topology.codes == topology.codes[node]) & (pods.array() > 0)):
            if terms.matches(term, other) if is_own else term in other.shape.terms:
                yield other

    whose = "its" if is_own else "another pod's"
    why = f"{whose} anti-affinity to {terms.selector_told_to(term, pod)} over {term.topology_key}"
    held_by = Holders(topology.around(pods.array()), in_domain_of)
    is_local = term.topology_key == HOSTNAME
    return FilterResult(NAME, held_by.numbers == 0, why, local=is_local, by_labels=not is_own, held_by=held_by)


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    terms = state.part(Terms)
    if wanted := required_affinity(pod.shape):
        allowed = affinity_satisfied(state, pod, terms.matched_by_all(wanted).array())
        yield FilterResult(NAME, allowed, f"no pod with {wanted[0].selector} in the same {wanted[0].topology_key}")
    for term in pod.shape.terms:
        if term.anti and not term.weight:
            yield _away_from(state, pod, term, terms.matched(term), is_own=True)
    for term, pods in terms.selecting(pod):
        if term.anti and not term.weight:
            yield _away_from(state, pod, term, pods, is_own=False)


def skipped(pod: Pod, results: list[FilterResult]) -> bool:
    """With nothing to enforce, the scheduler drops this filter before it looks at nominated pods."""
    own = any(not term.weight for term in pod.shape.terms)
    return not own and all(result.allowed.all() for result in results if result.plugin == NAME)


def _raw(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    terms = state.part(Terms)
    scored = [(term, terms.matched(term)) for term in pod.shape.terms if term.weight]
    if not scored and profile.ignore_preferred_terms_of_existing_pods:
        return None
    # Other pods' required affinity draws this pod too. Their required anti-affinity has already been filtered on.
    scored += [(term, pods) for term, pods in terms.selecting(pod) if term.weight or not term.anti]
    if not scored:
        return None
    raw = np.zeros(nodes.shape, dtype=np.int64)
    for term, pods in scored:
        if term.anti:
            weight = -term.weight
        elif term.weight:
            weight = term.weight
        else:
            weight = profile.hard_pod_affinity_weight
        raw += weight * state.nodes.topology(term.topology_key).around(pods.array())[nodes]
    return raw


class _Score(RelativeScore):
    """Scales raw scores, which are not all equal, to run from the smallest to the largest."""

    def scaled(self, raw: Ints, least: Ints | int, most: Ints | int) -> Ints:
        # Dividing first, in floating point, rounds as kube-scheduler does.
        share = (raw - least) / np.maximum(most - least, 1)
        points: Ints = (100 * share).astype(np.int64)
        return points

    def bounds(self, sample: Sample) -> RawScore:
        least_span = int(sample.reached(self.raw) + sample.reached(-self.raw))
        return RawScore(
            low=self.raw, high=self.raw, least_span=least_span, most_span=largest(self.raw) - smallest(self.raw)
        )


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> RelativeScore | None:
    raw = _raw(state, pod, profile, nodes)
    return None if raw is None or smallest(raw) == largest(raw) else _Score(raw)
