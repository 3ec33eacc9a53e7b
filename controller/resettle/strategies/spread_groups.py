"""The spread constraints in a cluster. Pods whose constraints count the same pods on the same nodes share one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resettle.model.pods import Pod
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import EVERYTHING
from resettle.model.shapes import Spread
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.nodes import Topology
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints, included, with_all_keys
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import CACHED_ARRAYS


@dataclass(frozen=True, eq=False)
class Domains:
    topology: Topology
    members: Mask  # The nodes that count.
    codes: Ints  # Of the domains that have such a node.


@dataclass(eq=False)
class Group:
    constraint: Spread
    domains: Domains
    tally: NodeCounts
    example: Pod  # The first, by name, of the pods that carry the constraint.


class Counts(NamedTuple):
    by_code: Ints
    # Of the domains that count, with an empty one for as long as there are fewer than minDomains.
    ascending: Ints

    @property
    def skew(self) -> int:
        return int(self.ascending[-1] - self.ascending[0])


class SpreadGroups:
    def __init__(self, scheduler: Scheduler, hard: bool = True, soft: bool = True) -> None:
        self._scheduler, self._state = scheduler, scheduler.state
        self._wanted = {True: hard, False: soft}
        self._domains: dict[object, Domains] = {}
        self._groups: dict[tuple[str, Spread, Domains], Group] = {}
        self._of: dict[object, tuple[Pod, list[Group]]] = {}
        self._index: SelectorIndex[Group] = SelectorIndex()
        self._counts = lru_cache(CACHED_ARRAYS)(self._count)
        for shape, pods in list(self._state.by_shape.items()):
            first = next(iter(pods.values()), None)
            if first and shape.spread:
                self.carried_by(pods[min(pods)])
            elif first and scheduler.profile(first).default_constraints:
                for key in sorted(pods):
                    self.carried_by(pods[key])

    def __iter__(self) -> Iterator[Group]:
        return iter(list(self._groups.values()))

    def carried_by(self, pod: Pod) -> list[Group]:
        if not pod.shape.spread and not self._scheduler.profile(pod).default_constraints:
            return []
        key = pod.shape if pod.shape.spread else (pod.shape, pod.labels, id(pod.owner))
        if key not in self._of:
            given = configured_constraints(self._state, pod, self._scheduler.profile(pod))
            groups = [
                self._group(pod, constraint, [other for other in given if other.hard == constraint.hard])
                for constraint in given
                # The scheduler counts no pod for an empty selector.
                if self._wanted[constraint.hard] and constraint.selector != EVERYTHING
            ]
            # Keeping the pod keeps the identities in the key from being used again.
            self._of[key] = pod, [group for group in groups if len(group.domains.codes)]
        return self._of[key][1]

    def counting(self, pod: Pod) -> Iterator[Group]:
        """The constraints, of any pod, whose selector matches this one."""
        return self._index.matching(pod.namespace, pod.labels)

    def counts(self, group: Group) -> Counts:
        return self._counts(group, group.tally.version)

    def _group(self, pod: Pod, constraint: Spread, alongside: list[Spread]) -> Group:
        basis = (
            constraint.topology_key,
            frozenset(other.topology_key for other in alongside),
            pod.shape.required_nodes if constraint.honor_affinity else None,
            pod.shape.tolerations if constraint.honor_taints else None,
        )
        if basis not in self._domains:
            topology = self._state.nodes.topology(constraint.topology_key)
            members = included(self._state, pod.shape, constraint, with_all_keys(self._state, alongside))
            self._domains[basis] = Domains(topology, members, np.flatnonzero(topology.per_domain(members)))
        key = (pod.namespace, constraint, self._domains[basis])
        if known := self._groups.get(key):
            known.example = min(known.example, pod, key=lambda each: each.key)
            return known
        namespaces = frozenset([pod.namespace])
        group = Group(constraint, key[2], self._state.labels.count(namespaces, constraint.selector).active, pod)
        if len(group.domains.codes):
            self._groups[key] = group
            self._index.add(namespaces, constraint.selector, group)
        return group

    def _count(self, group: Group, version: int) -> Counts:
        domains = group.domains
        by_code = domains.topology.per_domain(group.tally.array() * domains.members)
        counted = by_code[domains.codes]
        return Counts(
            by_code, np.sort(np.append(counted, 0) if len(counted) < group.constraint.min_domains else counted)
        )
