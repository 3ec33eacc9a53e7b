"""replicaSpread: replicas that are uneven over zones or nodes, although no rule of theirs asks for spread.

A workload's own rules count first, then the first key, then the second. A move that is better by one of these may be
worse by any that comes later, so runs come to rest.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from resettle.model.meta import HOSTNAME
from resettle.model.pods import Pod
from resettle.model.workloads import workload_of
from resettle.policy.strategies import Affinity, ReplicaSpread, TopologySpread
from resettle.scheduler.arrays import Mask, has_any
from resettle.scheduler.indexes import OwnerKey
from resettle.scheduler.plugins.node_affinity import required
from resettle.scheduler.pod_counts import NodeCounts
from resettle.strategies.base import (
    CACHED_ARRAYS,
    Context,
    Effect,
    Note,
    SharedFault,
    Strategy,
    Tier,
    Violation,
    why_unusable,
)
from resettle.strategies.changes import ChangeKind
from resettle.strategies.node_affinity import NodeAffinityStrategy
from resettle.strategies.pod_affinity import PodAffinityStrategy
from resettle.strategies.pod_anti_affinity import PodAntiAffinityStrategy
from resettle.strategies.replicas import ReplicaDomains, Replicas, owner_key
from resettle.strategies.skew import Counts, rank_among
from resettle.strategies.topology_spread import TopologySpreadStrategy
from resettle.wording import counted, listed

# This says where a pod is. For each key, it has the counts of its owner's pods and the code of its own domain.
_Source = tuple[tuple[Counts, int], ...]


class ReplicaSpreadStrategy(Strategy[ReplicaSpread]):
    concerned_by = (ChangeKind.NEW_ROOM, ChangeKind.RELABELLED)
    balances_nodes = True

    def __init__(self, context: Context, settings: ReplicaSpread) -> None:
        super().__init__(context, settings)
        self._replicas = self.state.part(Replicas)
        self._domains = ReplicaDomains(context, settings.topology_keys, settings.exclude_owner_kinds)
        self._counted: dict[NodeCounts, tuple[int, list[Counts]]] = {}
        # All of a workload's pods in one zone get the same answer.
        self._better_than = lru_cache(CACHED_ARRAYS)(self._find_better)
        preferences = Affinity(required=False, preferred=True)
        # They hold whether or not the policy enforces them.
        self._own_rules: list[Strategy[Any]] = [
            TopologySpreadStrategy(context, TopologySpread(soft=True)),
            NodeAffinityStrategy(context, preferences),
            PodAffinityStrategy(context, preferences),
            PodAntiAffinityStrategy(context, preferences),
        ]

    def _levels(self, owner: OwnerKey) -> list[Counts]:
        """Return how its replicas are spread over each key."""
        replicas = self._replicas.of[owner]
        version, levels = self._counted.get(replicas, (-1, []))
        if version != replicas.version:
            levels = [domains.count(replicas) for domains in self._domains.of(owner)]
            self._counted[replicas] = (replicas.version, levels)
        return levels

    def uneven(self) -> Iterator[OwnerKey]:
        for owner in self._domains.pods:
            if any(counts.skew > self.settings.max_skew for counts in self._levels(owner)):
                yield owner

    def counts(self, owner: OwnerKey) -> tuple[Pod, Counts] | None:
        """One of its pods, and how they all are spread over the first key."""
        for counts in self._levels(owner):
            if counts.domains.key == self._domains.keys[0]:
                return self._domains.pods[owner][0], counts
        return None

    def suspects(self) -> Iterator[Pod]:
        for owner in self.uneven():
            yield from self._replicas.pods[owner].values()

    def violation(self, pod: Pod) -> Violation | None:
        """It has one only if a node that it may use would be better. Some skew is forced by an earlier key."""
        owner = owner_key(pod)
        if owner is None:
            return None
        levels = self._levels(owner)
        node = self.state.position(pod)
        source: _Source = ()
        for counts in levels:
            source += ((counts, counts.domains.code_of[node]),)
            here = counts.around(node)
            if here - counts.fewest > self.settings.max_skew and self._may_use_any(pod, self._better_than(source)):
                message = (
                    f"{counts.domains.name_of(node)} has {here} of its {self._replicas.of[owner].total} replicas"
                    f" and {counts.emptiest()} has {counts.fewest}"
                )
                return Violation(Tier.SOFT, message, rank=rank_among(levels, node), has_several_keys=len(levels) > 1)
        return None

    def _find_better(self, source: _Source) -> Mask:
        """Return the nodes that are better by the last of these keys, for a pod that is still counted."""
        *_, last = self._by_key((counts.changed([(code, -1)]), code) for counts, code in source)
        return last.better

    def _may_use_any(self, pod: Pod, nodes: Mask) -> bool:
        """A node that would be worse by one of the pod's own rules does not count."""
        usable = nodes & self.context.usable(pod)
        if _has_own_rules(pod) and has_any(usable):
            with self.state.supposing(removed=[pod]):
                usable &= ~self._by_own_rules(pod, pod)[1]
        return has_any(usable)

    def _by_own_rules(self, original: Pod, replacement: Pod) -> tuple[Mask, Mask]:
        return self._any_of(effect for rule in self._own_rules for effect in rule.effects(original, replacement))

    def _by_key(self, source: Iterable[tuple[Counts, int]]) -> Iterator[Effect]:
        """Each key decides only among the nodes that the keys before it find alike."""
        undecided = self.nodes.all
        for counts, code in source:
            by_code = counts.added_excess(self.settings.max_skew)
            added = by_code[counts.domains.member_codes]
            at_source = by_code[code]
            better = undecided & (added < at_source) & counts.domains.members
            worse = undecided & (added > at_source)
            undecided = undecided & (added == at_source)
            yield Effect(Tier.SOFT, better, worse)

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        owner = owner_key(original)
        if owner is None or not (levels := self._levels(owner)):
            return
        node = self.state.position(original)
        by_key = list(self._by_key((counts, counts.domains.code_of[node]) for counts in levels))
        better, worse = self._any_of(by_key)
        best = next((effect.better for effect in by_key if has_any(effect.better)), None)
        better_by_own, worse_by_own = self._by_own_rules(original, replacement)
        yield Effect(Tier.SOFT, better & ~worse_by_own, worse & ~better_by_own, best=best)

    def _any_of(self, effects: Iterable[Effect]) -> tuple[Mask, Mask]:
        better = self.nodes.none
        worse = self.nodes.none
        for effect in effects:
            better = better | effect.better
            worse = worse | effect.worse
        return better, worse

    def shared_fault(self, pod: Pod) -> SharedFault | None:
        owner = owner_key(pod)
        assert owner
        moves = (counts.moves_to(self.settings.max_skew) for counts in self._levels(owner))
        return SharedFault(owner, max(moves))

    def notes(self) -> list[Note]:
        notes = (self._about_key(key) for key in self._domains.keys)
        return [note for note in (*notes, self._about_volumes()) if note]

    def _about_key(self, key: str) -> Note | None:
        topology = self.nodes.topology(key)
        start = f"replicaSpread cannot spread over {key}"
        if not topology.domains:
            return Note(f"{start}: no node has that label.", "Label the nodes, if they differ in that.")
        if len(topology.domains) == 1:
            finding = f"{start}: every node that has it has the value {topology.names[0]}."
            return Note(finding, "Run again once a node with another value has joined.")
        # A node that the pods may not use is common, as for the control plane. A whole zone is not.
        return None if key == HOSTNAME else self._about_closed_domains(key)

    def _about_closed_domains(self, key: str) -> Note | None:
        """Name the domains that a workload may use, but in which every node is tainted, cordoned or not Ready."""
        topology = self.nodes.topology(key)
        closed_to: dict[object, Mask] = {}
        workloads = 0
        for pods in self._domains.pods.values():
            shape = pods[0].shape
            basis = (shape.required_nodes, shape.tolerations)
            if basis not in closed_to:
                has_open_node = topology.per_domain(self.context.eligible(pods[0]))[topology.codes] > 0
                closed_to[basis] = required(self.nodes, shape.required_nodes) & topology.present & ~has_open_node
            workloads += bool(closed_to[basis].any())
        if not workloads:
            return None
        closed = np.logical_or.reduce(list(closed_to.values()))
        names = [topology.names[code] for code in np.flatnonzero(topology.per_domain(closed))]
        why = why_unusable(self.nodes, closed)
        finding = f"replicaSpread cannot take {counted(workloads, 'workload')} to {key}={listed(names)}: {why}."
        return Note(finding, "Run again once those nodes take pods.")

    def _about_volumes(self) -> Note | None:
        """Such pods are not misplaced, and yet the workload is not spread."""
        key = self._domains.keys[0]
        held = []
        for owner, pods in self._domains.pods.items():
            if not pods[0].claim_volumes or key in self._domains.keys_with_own_rule(pods[0]):
                continue
            domains = self._domains.domains(key, self.context.eligible(pods[0]))
            is_tied = all((domains.members & ~self.context.usable(pod)).any() for pod in pods)
            if is_tied and domains.count(self._replicas.of[owner]).skew > self.settings.max_skew:
                held.append(workload_of(self.context.snapshot, pods[0]).key)
        if not held:
            return None
        workloads = counted(len(held), "workload")
        finding = f"Volumes keep {workloads} uneven over {key}: {listed(sorted(held))}."
        return Note(finding, "Only moving their data can fix that.")


def _has_own_rules(pod: Pod) -> bool:
    return bool(pod.shape.spread or pod.shape.terms or pod.shape.preferred_nodes)
