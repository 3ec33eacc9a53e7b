"""What does not change about the nodes during a plan, as arrays. Callers must not write to the arrays."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from resettle.model.nodes import Node
from resettle.model.pod_spec import PreferredNodeTerm
from resettle.model.quantities import amount
from resettle.model.selectors import NodeSelector, NodeSelectorTerm, Requirement, Selector
from resettle.model.taints import Taint
from resettle.scheduler.arrays import Ints, Mask

# Every local volume has a selector of its own, so the cache of masks needs a bound.
_CACHED_MASKS = 1024
_CACHED_WEIGHTS = 128


@dataclass(frozen=True)
class Topology:
    """The domains that one label forms. Nodes that lack the label share the code `len(domains)`."""

    domains: dict[str, int]
    codes: Ints
    present: Mask

    @staticmethod
    def of(values: list[str | None]) -> "Topology":
        names = sorted({value for value in values if value is not None})
        domains = {name: code for code, name in enumerate(names)}
        codes = np.array([len(domains) if value is None else domains[value] for value in values], dtype=np.int64)
        return Topology(domains, codes, codes < len(domains))

    @cached_property
    def names(self) -> list[str]:
        return list(self.domains)

    def per_domain(self, per_node: Ints | Mask) -> Ints:
        """Sums by code. The entry for nodes without the label is 0."""
        sums = np.bincount(self.codes, per_node, len(self.domains) + 1).astype(np.int64)
        sums[-1] = 0
        return sums

    def around(self, per_node: Ints) -> Ints:
        """For each node, the sum over its domain."""
        return self.per_domain(per_node)[self.codes]

    def accepted(self, requirement: Requirement) -> Mask:
        """The nodes whose value of this label meets the requirement."""
        if requirement.operator in ("In", "NotIn"):
            # The hostname label has a domain for every node, so look up the few values instead of trying each domain.
            named = np.zeros(len(self.domains) + 1, dtype=bool)
            named[[self.domains[value] for value in requirement.values if value in self.domains]] = True
            return named[self.codes] if requirement.operator == "In" else ~named[self.codes]
        by_code = np.array([requirement.accepts(value) for value in (*self.domains, None)], dtype=bool)
        return by_code[self.codes]


class Nodes:
    """The nodes in the order of their names. A node's position in that order is its index in every array."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.objects = sorted(nodes, key=lambda node: node.name)
        self.names = [node.name for node in self.objects]
        self.index = {name: position for position, name in enumerate(self.names)}
        self.size = len(self.names)
        self.all = np.ones(self.size, dtype=bool)
        self.none = ~self.all
        self.cordoned = self.mask(node.spec.unschedulable for node in self.objects)
        self.ready = self.mask(node.ready for node in self.objects)
        self.topology = lru_cache(None)(self._topology)
        self.allocatable = lru_cache(None)(self._allocatable)
        self.matching = lru_cache(_CACHED_MASKS)(self._matching)
        self.selected = lru_cache(_CACHED_MASKS)(self._selected)
        self.preferred = lru_cache(_CACHED_WEIGHTS)(self._preferred)

    def mask(self, values: Iterable[bool]) -> Mask:
        return np.fromiter(values, dtype=bool, count=self.size)

    def zeros(self) -> Ints:
        return np.zeros(self.size, dtype=np.int64)

    def only(self, positions: Iterable[int]) -> Mask:
        mask = self.none.copy()
        if listed := list(positions):
            mask[listed] = True
        return mask

    def named(self, mask: Mask, most: int | None = None) -> list[str]:
        return [self.names[position] for position in mask.nonzero()[0][:most].tolist()]

    def _topology(self, key: str) -> Topology:
        return Topology.of([node.metadata.labels.get(key) for node in self.objects])

    def _allocatable(self, resource: str) -> Ints:
        given = (node.status.allocatable.get(resource, 0) for node in self.objects)
        return np.array([amount(resource, quantity) for quantity in given], dtype=np.int64)

    def _matching(self, selector: Selector) -> Mask:
        mask = self.all
        for requirement in selector.requirements:
            mask = mask & self.topology(requirement.key).accepted(requirement)
        return mask

    def _term(self, term: NodeSelectorTerm) -> Mask:
        # Unlike an empty label selector, an empty node selector term matches nothing.
        if not term.match_expressions and not term.match_fields:
            return self.none
        mask = self.matching(Selector(term.match_expressions))
        for field in term.match_fields:
            valid = field.key == "metadata.name" and field.operator in ("In", "NotIn") and len(field.values) == 1
            mask = mask & (self._by_name.accepted(field) if valid else self.none)
        return mask

    def _selected(self, selector: NodeSelector) -> Mask:
        mask = self.none
        for term in selector.node_selector_terms:
            mask = mask | self._term(term)
        return mask

    def _preferred(self, terms: tuple[PreferredNodeTerm, ...]) -> Ints:
        """The sum of the weights of the terms that each node matches."""
        weights = self.zeros()
        for term in terms:
            weights += term.weight * self.selected(NodeSelector((term.preference,)))
        return weights

    @cached_property
    def _by_name(self) -> Topology:
        return Topology.of(list(self.names))

    @cached_property
    def virtual(self) -> Mask:
        return self.mask(node.virtual for node in self.objects)

    @cached_property
    def zones(self) -> Topology:
        return Topology.of([node.zone or None for node in self.objects])

    @cached_property
    def tainted(self) -> dict[Taint, Ints]:
        """The positions of the nodes that have each taint."""
        found = defaultdict(list)
        for position, node in enumerate(self.objects):
            for taint in node.spec.taints:
                found[taint].append(position)
        return {taint: np.array(positions, dtype=np.int64) for taint, positions in found.items()}
