"""PodTopologySpread, with the default constraints that pods without any of their own get."""

from collections.abc import Iterator, Sequence

import numpy as np

from resettle.model.meta import HOSTNAME, ZONE, OwnerReference
from resettle.model.pods import Pod, PodLabels
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import EVERYTHING, Selector
from resettle.model.shapes import Shape, Spread
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.parts import kept_until
from resettle.scheduler.plugins import node_affinity
from resettle.scheduler.plugins.taint_toleration import Taints
from resettle.scheduler.sampled_scores import RawScore
from resettle.scheduler.sampling import Sample
from resettle.scheduler.state import State

_SPREAD_BY_DEFAULT = ("ReplicaSet", "StatefulSet", "ReplicationController")


@kept_until("Service")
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


class _SoftSpread:
    """The raw score, where less is better. Only a node that has the constraints' keys is `scored`."""

    def __init__(self, state: State, pod: Pod, constraints: list[Spread], has_keys: Mask, nodes: Ints) -> None:
        self.scored = has_keys[nodes]
        self.domains: list[Ints] = []  # For each constraint, each node's domain, or -1 if it is not scored.
        self.sizes: list[Ints] = []  # For each constraint, how many domains the scored nodes have.
        self._parts: list[tuple[Ints, int, Mask]] = []
        for constraint in constraints:
            topology = state.nodes.topology(constraint.topology_key)
            counts = matching_pods(state, pod.namespace, constraint)
            if constraint.topology_key == HOSTNAME:
                near = counts[nodes]
                self.domains.append(np.where(self.scored, nodes, -1))
                self.sizes.append(self.scored.sum(axis=-1, keepdims=True))
            else:
                codes = topology.codes[nodes]
                near = topology.per_domain(counts * included(state, pod.shape, constraint, has_keys))[codes]
                self.domains.append(np.where(self.scored, codes, -1))
                self.sizes.append(_count_distinct(self.domains[-1], len(topology.domains) + 1))
            self._parts.append((near, constraint.max_skew, topology.present[nodes]))

    def raw(self, sizes: Sequence[Ints | int]) -> Ints:
        """A pod weighs more, the more domains its constraint has among the scored nodes."""
        raw = np.zeros(self.scored.shape)
        for (near, max_skew, present), size in zip(self._parts, sizes, strict=True):
            raw += (near * np.log(size + 2) + (max_skew - 1)) * present
        rounded: Ints = (raw + 0.5).astype(np.int64) * self.scored
        return rounded

    def smallest(self, raw: Ints) -> Ints:
        smallest: Ints = raw.min(axis=-1, keepdims=True, where=self.scored, initial=raw.max())
        return smallest


def _count_distinct(codes: Ints, bound: int) -> Ints:
    """In each row, leaving -1 out."""
    met = np.zeros((*codes.shape[:-1], bound + 1), dtype=bool)
    np.put_along_axis(met, codes, True, axis=-1)
    counts: Ints = met[..., :-1].sum(axis=-1, keepdims=True)
    return counts


def _soft_spread(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> _SoftSpread | None:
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
    if not constraints or not has_keys[nodes].any():
        return None
    return _SoftSpread(state, pod, constraints, has_keys, nodes)


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    spread = _soft_spread(state, pod, profile, nodes)
    if spread is None:
        return None
    raw = spread.raw(spread.sizes)
    most = raw.max(axis=-1, keepdims=True)
    points = np.where(most > 0, 100 * (most + spread.smallest(raw) - raw) // np.maximum(most, 1), 100)
    scored: Ints = points * spread.scored
    return scored


def raw_score(state: State, pod: Pod, profile: SchedulerProfile, sample: Sample) -> RawScore | None:
    spread = _soft_spread(state, pod, profile, sample.feasible)
    if spread is None:
        return None
    # The raw score grows with the number of domains in the sample, so it is known only between two bounds.
    fewest_domains = [sample.fewest_domains(codes) for codes in spread.domains]
    most_domains = [min(size.item(), sample.size) for size in spread.sizes]
    least = spread.raw(fewest_domains)
    most = least if most_domains == fewest_domains else spread.raw(most_domains)
    smallest = spread.smallest(least).item()
    least_span = max(int(sample.reached(least)), smallest)
    most_span = int(most.max())
    # A node that lacks a key scores 0, as one would whose raw score were the sample's largest plus its smallest.
    low = np.where(spread.scored, -most, -2 * most_span - 1)
    high = np.where(spread.scored, -least, -least_span - smallest)
    return RawScore(low, high, least_span, most_span)
