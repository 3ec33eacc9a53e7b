"""InterPodAffinity."""

from collections.abc import Iterator

import numpy as np

from resettle.model.meta import HOSTNAME
from resettle.model.pods import Pod
from resettle.model.shapes import Shape, Term
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.pod_counts import PodCount
from resettle.scheduler.sampled_scores import RawScore, of_the_range
from resettle.scheduler.sampling import Sample
from resettle.scheduler.state import State
from resettle.scheduler.terms import Terms

NAME = "InterPodAffinity"


def required_affinity(shape: Shape) -> list[Term]:
    return [term for term in shape.terms if not term.anti and not term.weight]


def near_partners(state: State, pod: Pod, partners: Ints) -> Mask:
    """Where the pod's required affinity holds, given each node's count of pods that match all its terms."""
    wanted, terms = required_affinity(pod.shape), state.part(Terms)
    keyed, near, anywhere = state.nodes.all, state.nodes.all, False
    for term in wanted:
        topology = state.nodes.topology(term.topology_key)
        found = topology.around(partners) > 0
        keyed, near, anywhere = keyed & topology.present, near & found, anywhere or bool(found.any())
    # The first pod of a group that attracts itself may go anywhere.
    return keyed if not anywhere and all(terms.matches(term, pod) for term in wanted) else near


def _away_from(state: State, term: Term, pods: PodCount, why: str) -> FilterResult:
    allowed = state.nodes.topology(term.topology_key).around(pods.array()) == 0
    return FilterResult(
        NAME, allowed, f"{why} {term.selector} over {term.topology_key}", local=term.topology_key == HOSTNAME
    )


def check(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    terms = state.part(Terms)
    if wanted := required_affinity(pod.shape):
        allowed = near_partners(state, pod, terms.matched_by_all(wanted).array())
        yield FilterResult(NAME, allowed, f"no pod with {wanted[0].selector} in the same {wanted[0].topology_key}")
    for term in pod.shape.terms:
        if term.anti and not term.weight:
            yield _away_from(state, term, terms.matched(term), "its anti-affinity to")
    for term, carriers in terms.aimed_at(pod):
        if term.anti and not term.weight:
            yield _away_from(state, term, carriers, "another pod's anti-affinity to")


def skipped(pod: Pod, checks: list[FilterResult]) -> bool:
    """With nothing to enforce, the scheduler drops this filter before it looks at nominated pods."""
    own = any(not term.weight for term in pod.shape.terms)
    return not own and all(check.allowed.all() for check in checks if check.plugin == NAME)


def _raw(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    terms = state.part(Terms)
    credits = [(term, terms.matched(term)) for term in pod.shape.terms if term.weight]
    if not credits and profile.ignore_preferred_terms_of_existing_pods:
        return None
    credits += [(term, carriers) for term, carriers in terms.aimed_at(pod) if term.weight or not term.anti]
    if not credits:
        return None
    raw = np.zeros(len(nodes), dtype=np.int64)
    for term, pods in credits:
        weight = -term.weight if term.anti else term.weight or profile.hard_pod_affinity_weight
        raw += weight * state.nodes.topology(term.topology_key).around(pods.array())[nodes]
    return raw


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    raw = _raw(state, pod, profile, nodes)
    if raw is None:
        return None
    least, most = int(raw.min()), int(raw.max())
    return (100 * ((raw - least) / (most - least))).astype(np.int64) if most > least else None


def raw_score(state: State, pod: Pod, profile: SchedulerProfile, sample: Sample) -> RawScore | None:
    raw = _raw(state, pod, profile, sample.feasible)
    return None if raw is None else of_the_range(raw, sample)
