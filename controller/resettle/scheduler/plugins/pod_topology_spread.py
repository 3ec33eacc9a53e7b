"""PodTopologySpread, with the default constraints that pods without any of their own get."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resettle.model.meta import HOSTNAME, ZONE, OwnerReference
from resettle.model.pods import Pod, PodLabels
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import EVERYTHING, Selector
from resettle.model.shapes import Shape, Spread
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask, has_any, largest, smallest
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.parts import kept, kept_until
from resettle.scheduler.plugins import node_affinity
from resettle.scheduler.plugins.taint_toleration import Taints
from resettle.scheduler.ranking import RawScore, RelativeScore
from resettle.scheduler.sampling import Sample, Stretches
from resettle.scheduler.state import State

_SPREAD_BY_DEFAULT = ("ReplicaSet", "StatefulSet", "ReplicationController")
_CACHED_DOMAINS = 16


@kept_until("Service", Node=None)
def _service_selectors(state: State) -> SelectorIndex[Selector]:
    index: SelectorIndex[Selector] = SelectorIndex()
    for service in state.snapshot.services.values():
        if service.spec.selector:
            selector = Selector.of(service.spec.selector)
            index.add(frozenset([service.metadata.namespace]), selector, selector)
    return index


class _DefaultSelectors:
    """A default constraint has no selector of its own. It takes those of the pod's Services and of its controller."""

    def __init__(self, state: State) -> None:
        self._snapshot = state.snapshot
        self._services = state.part(_service_selectors)
        self._known: dict[tuple[str, PodLabels, OwnerReference | None], Selector] = {}

    def of(self, pod: Pod) -> Selector:
        key = (pod.namespace, pod.labels, pod.owner)
        selector = self._known.get(key)
        if selector is None:
            selector = self._combine(pod)
            self._known[key] = selector
        return selector

    def _combine(self, pod: Pod) -> Selector:
        selectors = list(self._services.matching(pod.namespace, pod.labels))
        if pod.owner_kind in _SPREAD_BY_DEFAULT:
            owner = self._snapshot.owner(pod.namespace, pod.owner)
            if owner:
                selectors.append(owner.selector)
        requirements = [rule for selector in selectors for rule in selector.requirements]
        return Selector.of({}, *requirements)


def configured_constraints(state: State, pod: Pod, profile: SchedulerProfile) -> Sequence[Spread]:
    """The pod's own constraints, or else the profile's. The built-in defaults are not among them."""
    if pod.shape.spread or not profile.default_constraints:
        return pod.shape.spread
    selector = state.part(_DefaultSelectors).of(pod)
    if selector == EVERYTHING:
        return []
    return [
        Spread(
            topology_key=given.topology_key,
            max_skew=given.max_skew,
            hard=given.when_unsatisfiable == "DoNotSchedule",
            selector=selector,
            min_domains=given.min_domains,
            honor_affinity=given.node_affinity_policy == "Honor",
            honor_taints=given.node_taints_policy == "Honor",
        )
        for given in profile.default_constraints
    ]


def with_all_keys(state: State, constraints: Sequence[Spread]) -> Mask:
    mask = state.nodes.all
    for constraint in constraints:
        mask = mask & state.nodes.topology(constraint.topology_key).present
    return mask


def included(state: State, shape: Shape, constraint: Spread, has_keys: Mask) -> Mask:
    """The nodes that form the constraint's domains."""
    if constraint.honor_affinity and shape.required_nodes:
        has_keys = has_keys & node_affinity.required(state.nodes, shape.required_nodes)
    if constraint.honor_taints:
        has_keys = has_keys & state.part(Taints).allowed(shape.tolerations)
    return has_keys


def matching_pods(state: State, namespace: str, constraint: Spread) -> Ints:
    if constraint.selector == EVERYTHING:
        # The scheduler counts no pod for an empty selector, but for the nominated ones that it supposes on a node.
        counts = state.nodes.zeros()
        for node, waiting in state.nominated.items():
            counts[node] = sum(pod.namespace == namespace and pod.key in state.pods for pod in waiting)
        return counts
    return state.labels.count(frozenset([namespace]), constraint.selector).active.array()


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    constraints = [constraint for constraint in configured_constraints(state, pod, profile) if constraint.hard]
    has_keys = with_all_keys(state, constraints)
    for constraint in constraints:
        key = constraint.topology_key
        topology = state.nodes.topology(key)
        members = included(state, pod.shape, constraint, has_keys)
        counts = topology.per_domain(matching_pods(state, pod.namespace, constraint) * members)
        domains = counts[topology.per_domain(members) > 0]
        # Until there are minDomains domains, the emptiest is taken to have no pod.
        fewest = domains.min() if len(domains) >= max(1, constraint.min_domains) else 0
        counts_itself = constraint.selector.matches(pod.labels)
        within = counts + counts_itself - fewest <= constraint.max_skew
        why = f"the skew over {key} would pass {constraint.max_skew}"
        if len(domains) < constraint.min_domains:
            why += f" (minDomains is {constraint.min_domains}, and there are {len(domains)})"
        yield FilterResult("PodTopologySpread", topology.present, f"no label {key}")
        yield FilterResult("PodTopologySpread", within[topology.codes] | ~topology.present, why, local=key == HOSTNAME)


class _ScoredDomains(NamedTuple):
    """Holds what a ScheduleAnyway constraint's score takes from the nodes alone, for each feasible node."""

    has_key: Mask
    codes: Ints
    domains: Ints  # This has the codes again, with -1 for a node that is not scored.
    size: int  # The scored nodes have so many domains.


@kept
class _KnownDomains:
    """Most pods fit the same nodes as the one before."""

    def __init__(self, state: State) -> None:
        self._nodes = state.nodes
        self.of = lru_cache(_CACHED_DOMAINS)(self._of)

    def _of(self, key: str, feasible: bytes, has_keys: bytes) -> _ScoredDomains:
        topology = self._nodes.topology(key)
        nodes = np.frombuffer(feasible, np.int64)
        codes = nodes if key == HOSTNAME else topology.codes[nodes]
        domains = np.where(np.frombuffer(has_keys, bool)[nodes], codes, -1)
        size = np.count_nonzero(np.bincount(domains + 1)[1:])
        return _ScoredDomains(topology.present[nodes], codes, domains, int(size))


class _Soft(NamedTuple):
    """One ScheduleAnyway constraint. The arrays have an entry for each feasible node."""

    near: Ints  # The matching pods in the node's domain.
    max_skew: int
    has_key: Mask
    domains: Ints
    size: int


def _soft(state: State, pod: Pod, constraint: Spread, has_keys: Mask, nodes: Ints) -> _Soft:
    key = constraint.topology_key
    scored = state.part(_KnownDomains).of(key, nodes.tobytes(), has_keys.tobytes())
    counts = matching_pods(state, pod.namespace, constraint)
    if key != HOSTNAME:
        counts = state.nodes.topology(key).per_domain(counts * included(state, pod.shape, constraint, has_keys))
    return _Soft(counts[scored.codes], constraint.max_skew, scored.has_key, scored.domains, scored.size)


def _raw(constraints: Iterable[_Soft], sizes: Sequence[Ints | int], scored: Mask) -> Ints:
    """Less is better. A pod weighs more, the more domains its constraint has among the scored nodes."""
    raw = np.zeros(scored.shape)
    for constraint, size in zip(constraints, sizes, strict=True):
        raw += (constraint.near * np.log(size + 2) + (constraint.max_skew - 1)) * constraint.has_key
    rounded: Ints = (raw + 0.5).astype(np.int64) * scored
    return rounded


class _Score(RelativeScore):
    """Only a node that has the constraints' keys is scored."""

    def __init__(self, constraints: list[_Soft], scored: Mask) -> None:
        super().__init__(_raw(constraints, [each.size for each in constraints], scored))
        self._constraints = constraints
        self._scored = scored
        self._all_are_scored = not has_any(~scored)
        self._between: tuple[Ints, Ints] | None = None

    def scaled(self, raw: Ints, least: Ints | int, most: Ints | int) -> Ints:
        # If every raw score is 0, every node gets 100.
        most = np.maximum(most, 1)
        points: Ints = 100 * (most + least - raw) // most
        return points

    def points(self) -> Ints:
        return super().points() if self._all_are_scored else self._points_of(self.raw, self._scored)

    def _points_of(self, raw: Ints, scored: Mask) -> Ints:
        most = raw.max(axis=-1, keepdims=True)
        least = raw.min(axis=-1, keepdims=True, where=scored, initial=raw.max())
        points: Ints = self.scaled(raw, least, most) * scored
        return points

    def _raw_between(self, sample: Sample) -> tuple[Ints, Ints]:
        """The raw score grows with the number of domains in the sample, so it is known only between two bounds."""
        if self._between is None:
            fewest_domains = [sample.fewest_domains(each.domains) for each in self._constraints]
            most_domains = [min(each.size, sample.size) for each in self._constraints]
            least = _raw(self._constraints, fewest_domains, self._scored)
            most = least if most_domains == fewest_domains else _raw(self._constraints, most_domains, self._scored)
            self._between = (least, most)
        return self._between

    def bounds(self, sample: Sample) -> RawScore:
        least, most = self._raw_between(sample)
        lowest = smallest(least[self._scored])
        least_span = max(int(sample.reached(least)), lowest)
        most_span = largest(most)
        if self._all_are_scored:
            high = -least
            return RawScore(high if most is least else -most, high, least_span, most_span)
        # A node that lacks a key scores 0, as one would whose raw score were the sample's largest plus its smallest.
        low = np.where(self._scored, -most, -2 * most_span - 1)
        high = np.where(self._scored, -least, -least_span - lowest)
        return RawScore(low, high, least_span, most_span)

    def points_in(self, stretches: Stretches, sample: Sample) -> Ints:
        least, most = self._raw_between(sample)
        if least is most and self._all_are_scored:
            return self.scaled_in(stretches, least)
        scored = stretches.of(self._scored)
        sizes = [_count_distinct(stretches.of(each.domains)) for each in self._constraints]
        in_rows = (
            each._replace(near=stretches.of(each.near), has_key=stretches.of(each.has_key))
            for each in self._constraints
        )
        return self._points_of(_raw(in_rows, sizes, scored), scored)


def _count_distinct(codes: Ints) -> Ints:
    """In each row, leaving -1 out."""
    met = np.zeros((len(codes), codes.max() + 2), dtype=bool)
    np.put_along_axis(met, codes, True, axis=-1)
    counts: Ints = met[:, :-1].sum(axis=-1, keepdims=True)
    return counts


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> RelativeScore | None:
    if not pod.shape.spread and profile.default_constraints is None:
        selector = state.part(_DefaultSelectors).of(pod)
        if selector == EVERYTHING:
            return None
        # kube-scheduler's built-in defaults. Unlike other constraints, they also score a node that lacks a key.
        constraints = [
            Spread(HOSTNAME, max_skew=3, hard=False, selector=selector),
            Spread(ZONE, max_skew=5, hard=False, selector=selector),
        ]
        has_keys = state.nodes.all
    else:
        constraints = [constraint for constraint in configured_constraints(state, pod, profile) if not constraint.hard]
        has_keys = with_all_keys(state, constraints)
    scored = has_keys[nodes]
    if not constraints or not has_any(scored):
        return None
    return _Score([_soft(state, pod, constraint, has_keys, nodes) for constraint in constraints], scored)
