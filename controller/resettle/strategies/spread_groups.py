"""The spread constraints in a cluster. Pods whose constraints count the same pods on the same nodes share one."""

from collections.abc import Iterator
from dataclasses import dataclass

from resettle.model.delta import ChangesByKind
from resettle.model.pods import Pod
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import EVERYTHING
from resettle.model.shapes import Shape, Spread
from resettle.scheduler.indexes import filed
from resettle.scheduler.parts import kept_by_position
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints, included, with_all_keys
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.scheduler import Scheduler
from resettle.scheduler.state import State
from resettle.strategies.skew import Counts, Domains


@dataclass(eq=False)
class Group:
    constraint: Spread
    domains: Domains
    pods: NodeCounts  # Those that the constraint's selector matches.
    example: Pod  # The first, by name, of the pods that have the constraint.

    @property
    def counts(self) -> Counts:
        return self.domains.count(self.pods, self.constraint.min_domains)


@kept_by_position
class _ShapesWithSpread:
    """The pods of the snapshot that have constraints of their own, and are on a node."""

    def __init__(self, state: State) -> None:
        self._nodes = state.nodes
        self.pods: dict[Shape, dict[str, Pod]] = {}
        self.by_selector: SelectorIndex[Shape] = SelectorIndex()
        for pod in state.snapshot.pods.values():
            if pod.shape.spread:
                self._add(pod)

    def catch_up(self, changes: ChangesByKind) -> None:
        for key, before, after in changes.get("Pod", ()):
            if before and before.shape in self.pods:
                self.pods[before.shape].pop(key, None)
            if after and after.shape.spread:
                self._add(after)

    def _add(self, pod: Pod) -> None:
        if pod.finished or pod.node not in self._nodes.index:
            return
        if pod.shape not in self.pods:
            self.pods[pod.shape] = {}
            for constraint in pod.shape.spread:
                self.by_selector.add(frozenset([pod.namespace]), constraint.selector, pod.shape)
        self.pods[pod.shape][pod.key] = pod


def _namespace_if_without_spread(pod: Pod) -> str | None:
    return None if pod.shape.spread or pod.finished else pod.namespace


class SpreadGroups:
    """A group is made when it is first needed, since a live run asks about a few pods at a time."""

    def __init__(self, scheduler: Scheduler, hard: bool = True, soft: bool = True) -> None:
        self._scheduler = scheduler
        self._state = scheduler.state
        self._hard = hard
        self._soft = soft
        self._shapes = self._state.part(_ShapesWithSpread)
        self._missing_keys: set[str] = set()
        self._domains: dict[object, Domains] = {}
        self._groups: dict[tuple[str, Spread, Domains], Group] = {}
        self._declared: dict[object, list[Group]] = {}
        self._index: SelectorIndex[Group] = SelectorIndex()
        self._with_defaults_added: set[str] = set()  # Namespaces.

    def __iter__(self) -> Iterator[Group]:
        self._add_all()
        return iter(list(self._groups.values()))

    @property
    def missing_keys(self) -> set[str]:
        """Those that no node has, of soft constraints that come with others."""
        self._add_all()
        return self._missing_keys

    def _add_all(self) -> None:
        for shape in self._shapes.pods:
            self._add_own(shape)
        if self._scheduler.has_default_constraints:
            for namespace in sorted({shape.namespace for shape in self._state.by_shape}):
                self._add_defaults(namespace)

    def _add_own(self, shape: Shape) -> None:
        if shape not in self._declared and (pods := self._shapes.pods.get(shape)):
            self._declared[shape] = self._find_groups(pods[min(pods)])

    def _add_defaults(self, namespace: str) -> None:
        if namespace in self._with_defaults_added:
            return
        self._with_defaults_added.add(namespace)
        pods = filed(self._state, "Pod", _namespace_if_without_spread, namespace)
        for pod in sorted(pods, key=lambda pod: pod.key):
            if pod.node in self._state.nodes.index:
                self.declared_by(pod)

    def declared_by(self, pod: Pod) -> list[Group]:
        """The pod's own constraints, or the default ones of its scheduler profile."""
        key: object
        if pod.shape.spread:
            self._add_own(pod.shape)
            key = pod.shape
        elif self._scheduler.profile(pod).default_constraints:
            self._add_defaults(pod.namespace)
            # A default constraint takes its selector from the pod's Services and owner.
            key = (pod.shape, pod.labels, pod.owner)
        else:
            return []
        if key not in self._declared:
            self._declared[key] = self._find_groups(pod)
        return self._declared[key]

    def _find_groups(self, pod: Pod) -> list[Group]:
        constraints = configured_constraints(self._state, pod, self._scheduler.profile(pod))
        groups = []
        for constraint in constraints:
            wanted = self._hard if constraint.hard else self._soft
            # The scheduler counts no pod for an empty selector.
            if not wanted or constraint.selector == EVERYTHING:
                continue
            alongside = [other for other in constraints if other.hard == constraint.hard]
            if not constraint.hard:
                alongside = [other for other in alongside if other is constraint or self._has_domains(other)]
            group = self._group(pod, constraint, self._domains_of(pod, constraint, alongside))
            if len(group.domains.codes):
                groups.append(group)
        return groups

    def _has_domains(self, constraint: Spread) -> bool:
        """A soft constraint that has none turns the scheduler's spreading off. The pod's others are still meant."""
        if self._state.nodes.topology(constraint.topology_key).domains:
            return True
        self._missing_keys.add(constraint.topology_key)
        return False

    def counting(self, pod: Pod) -> tuple[Group, ...]:
        """The constraints, of any pod, whose selector matches this one."""
        for shape in self._shapes.by_selector.matching(pod.namespace, pod.labels):
            self._add_own(shape)
        if self._scheduler.has_default_constraints:
            self._add_defaults(pod.namespace)
        return self._index.matching(pod.namespace, pod.labels)

    def _domains_of(self, pod: Pod, constraint: Spread, alongside: list[Spread]) -> Domains:
        """The scheduler counts only the nodes that also have the keys of the constraints `alongside` this one."""
        basis = (
            constraint.topology_key,
            frozenset(other.topology_key for other in alongside),
            pod.shape.required_nodes if constraint.honor_affinity else None,
            pod.shape.tolerations if constraint.honor_taints else None,
        )
        if basis not in self._domains:
            topology = self._state.nodes.topology(constraint.topology_key)
            members = included(self._state, pod.shape, constraint, with_all_keys(self._state, alongside))
            self._domains[basis] = Domains(constraint.topology_key, topology, members)
        return self._domains[basis]

    def _group(self, pod: Pod, constraint: Spread, domains: Domains) -> Group:
        key = (pod.namespace, constraint, domains)
        if known := self._groups.get(key):
            known.example = min(known.example, pod, key=lambda each: each.key)
            return known
        namespaces = frozenset([pod.namespace])
        matching = self._state.labels.count(namespaces, constraint.selector)
        group = Group(constraint, domains, matching.active, pod)
        if len(group.domains.codes):
            self._groups[key] = group
            self._index.add(namespaces, constraint.selector, group)
        return group
