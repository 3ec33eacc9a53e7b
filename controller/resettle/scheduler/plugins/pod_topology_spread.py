"""PodTopologySpread, with the default constraints that pods without any of their own get."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from resettle.model.meta import HOSTNAME, ZONE
from resettle.model.pods import Pod, PodLabels
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import EVERYTHING, Selector
from resettle.model.shapes import Shape, Spread
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins import node_affinity
from resettle.scheduler.plugins.taint_toleration import Taints
from resettle.scheduler.sampled_scores import RawScore
from resettle.scheduler.sampling import Sample
from resettle.scheduler.state import State

_SPREAD_BY_DEFAULT = ("ReplicaSet", "StatefulSet", "ReplicationController")


class _DefaultSelectors:
    def __init__(self, state: State) -> None:
        self._snapshot = state.snapshot
        self._services: SelectorIndex[Selector] = SelectorIndex()
        self._known: dict[tuple[str, PodLabels, int], tuple[Pod, Selector]] = {}
        for service in state.snapshot.services.values():
            if service.spec.selector:
                selector = Selector.of(service.spec.selector)
                self._services.add(frozenset([service.metadata.namespace]), selector, selector)

    def of(self, pod: Pod) -> Selector:
        key = (pod.namespace, pod.labels, id(pod.owner))
        if key not in self._known:
            parts = list(self._services.matching(pod.namespace, pod.labels))
            if pod.owner_kind in _SPREAD_BY_DEFAULT and (owner := self._snapshot.owner(pod.namespace, pod.owner)):
                parts.append(owner.selector)
            # Keeping the pod keeps the identities in the key from being used again.
            self._known[key] = pod, Selector.of({}, *(rule for part in parts for rule in part.requirements))
        return self._known[key][1]


def configured_constraints(state: State, pod: Pod, profile: SchedulerProfile) -> Sequence[Spread]:
    """The pod's own constraints, or else the profile's. The built-in defaults are not among them."""
    if pod.shape.spread or not profile.default_constraints:
        return pod.shape.spread
    selector = state.part(_DefaultSelectors).of(pod)
    return [
        Spread(
            given.topology_key,
            given.max_skew,
            given.when_unsatisfiable == "DoNotSchedule",
            selector,
            given.min_domains,
            given.node_affinity_policy == "Honor",
            given.node_taints_policy == "Honor",
        )
        for given in profile.default_constraints
        if selector != EVERYTHING
    ]


def with_all_keys(state: State, constraints: Sequence[Spread]) -> Mask:
    mask = state.nodes.all
    for constraint in constraints:
        mask = mask & state.nodes.topology(constraint.topology_key).present
    return mask


def included(state: State, shape: Shape, constraint: Spread, keyed: Mask) -> Mask:
    """The nodes that form the constraint's domains."""
    if constraint.honor_affinity and shape.required_nodes:
        keyed = keyed & node_affinity.required(state.nodes, shape.required_nodes)
    return keyed & state.part(Taints).allowed(shape.tolerations) if constraint.honor_taints else keyed


def matching_pods(state: State, namespace: str, constraint: Spread) -> Ints:
    if constraint.selector == EVERYTHING:
        # The scheduler counts no pod for an empty selector, but for the nominated ones that it supposes on a node.
        counts = state.nodes.zeros()
        for node, waiting in state.nominated.items():
            counts[node] = sum(pod.namespace == namespace and pod.key in state.pods for pod in waiting)
        return counts
    return state.labels.count(frozenset([namespace]), constraint.selector).active.array()


def check(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    constraints = [constraint for constraint in configured_constraints(state, pod, profile) if constraint.hard]
    keyed = with_all_keys(state, constraints)
    for constraint in constraints:
        key = constraint.topology_key
        topology, members = state.nodes.topology(key), included(state, pod.shape, constraint, keyed)
        counts = topology.per_domain(matching_pods(state, pod.namespace, constraint) * members)
        domains = counts[topology.per_domain(members) > 0]
        fewest = domains.min() if len(domains) >= max(1, constraint.min_domains) else 0
        within = counts + constraint.selector.matches(pod.labels) - fewest <= constraint.max_skew
        why = f"the skew over {key} would pass {constraint.max_skew}"
        if len(domains) < constraint.min_domains:
            why += f" (minDomains is {constraint.min_domains}, and there are {len(domains)})"
        yield FilterResult("PodTopologySpread", topology.present, f"no label {key}")
        yield FilterResult("PodTopologySpread", within[topology.codes] | ~topology.present, why, local=key == HOSTNAME)


class _Crowding:
    """The raw score, where less is better, of those nodes that have the keys of the pod's soft constraints."""

    def __init__(self, state: State, pod: Pod, constraints: list[Spread], keyed: Mask, nodes: Ints) -> None:
        self.scored = keyed[nodes]
        chosen = nodes[self.scored]
        self.domains: list[Ints] = []  # For each constraint, each scored node's domain.
        self._parts: list[tuple[Ints, int, Mask]] = []
        for constraint in constraints:
            topology = state.nodes.topology(constraint.topology_key)
            counts = matching_pods(state, pod.namespace, constraint)
            if constraint.topology_key == HOSTNAME:
                codes, near = chosen, counts[chosen]
            else:
                codes = topology.codes[chosen]
                near = topology.per_domain(counts * included(state, pod.shape, constraint, keyed))[codes]
            self.domains.append(codes)
            self._parts.append((near, constraint.max_skew, topology.present[chosen]))
        self.sizes = [int(np.count_nonzero(np.bincount(codes))) for codes in self.domains]

    def raw(self, sizes: list[int]) -> Ints:
        """A pod weighs more, the more domains its constraint has among the scored nodes."""
        raw = np.zeros(len(self.domains[0]))
        for (near, max_skew, present), size in zip(self._parts, sizes, strict=True):
            raw += (near * math.log(size + 2) + (max_skew - 1)) * present
        return (raw + 0.5).astype(np.int64)


def _crowding(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> _Crowding | None:
    if not pod.shape.spread and profile.default_constraints is None:
        selector = state.part(_DefaultSelectors).of(pod)
        if selector == EVERYTHING:
            return None
        constraints = [Spread(HOSTNAME, 3, False, selector), Spread(ZONE, 5, False, selector)]
        keyed = state.nodes.all
    else:
        constraints = [constraint for constraint in configured_constraints(state, pod, profile) if not constraint.hard]
        keyed = with_all_keys(state, constraints)
    return _Crowding(state, pod, constraints, keyed, nodes) if constraints and keyed[nodes].any() else None


def score(state: State, pod: Pod, profile: SchedulerProfile, nodes: Ints) -> Ints | None:
    crowding = _crowding(state, pod, profile, nodes)
    if crowding is None:
        return None
    raw = crowding.raw(crowding.sizes)
    most, points = int(raw.max()), np.zeros(len(nodes), dtype=np.int64)
    points[crowding.scored] = 100 * (most + raw.min() - raw) // most if most else 100
    return points


def raw_score(state: State, pod: Pod, profile: SchedulerProfile, sample: Sample) -> RawScore | None:
    crowding = _crowding(state, pod, profile, sample.feasible)
    if crowding is None:
        return None

    def spread_out(values: Ints, others: int) -> Ints:
        if len(values) == len(sample.feasible):
            return values
        everywhere = np.full(len(sample.feasible), others, dtype=np.int64)
        everywhere[crowding.scored] = values
        return everywhere

    fewest = [sample.fewest_domains(spread_out(codes, -1)) for codes in crowding.domains]
    limits = [min(size, sample.size) for size in crowding.sizes]
    least = crowding.raw(fewest)
    most = least if limits == fewest else crowding.raw(limits)
    least_span, most_span = max(int(sample.reached(spread_out(least, 0))), int(least.min())), int(most.max())
    # A node that lacks a key scores 0, as one would whose raw score were the sample's largest plus its smallest.
    low, high = spread_out(-most, -2 * most_span - 1), spread_out(-least, -least_span - int(least.min()))
    return RawScore(low, high, least_span, most_span)
