"""Counts each owner's pods on each node, and finds the domains that they can be evened out over."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from resettle.model.meta import LEGACY_ZONE, ZONE
from resettle.model.pods import Pod
from resettle.scheduler.arrays import Mask
from resettle.scheduler.indexes import OwnerKey, owner_of_pod, pods_of_owner
from resettle.scheduler.parts import kept_by_position
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.state import State
from resettle.scheduler.terms import Terms
from resettle.strategies.base import Context
from resettle.strategies.skew import Domains


def owner_key(pod: Pod) -> OwnerKey | None:
    return None if pod.belongs_to_node else owner_of_pod(pod)


@kept_by_position
class Replicas:
    def __init__(self, state: State) -> None:
        self.of: dict[OwnerKey, NodeCounts] = defaultdict(lambda: NodeCounts(state.nodes.size))
        self.pods: dict[OwnerKey, dict[str, Pod]] = defaultdict(dict)
        state.follow(self, state.pods.values())

    def change(self, pod: Pod, node: int, step: int) -> None:
        owner = owner_key(pod)
        if owner is None or pod.terminating:
            return
        self.of[owner].change(node, step)
        if step > 0:
            self.pods[owner][pod.key] = pod
        else:
            del self.pods[owner][pod.key]


class ReplicaDomains:
    """Finds the domains that have a node which one of an owner's pods may use.

    They come from the snapshot, so that no move changes the measure that it is judged by.
    """

    def __init__(self, context: Context, keys: Sequence[str], excluded_kinds: Sequence[str]) -> None:
        self._context = context
        self._nodes = context.nodes
        self.keys = list(dict.fromkeys(self._as_labelled(key) for key in keys))
        self._excluded_kinds = excluded_kinds
        self._of_owner: dict[OwnerKey, list[Domains]] = {}
        self._shared: dict[tuple[str, bytes], Domains] = {}

    @cached_property
    def pods(self) -> dict[OwnerKey, list[Pod]]:
        """Return the pods of every owner that has replicas to spread."""
        owners = dict.fromkeys(map(owner_key, self._context.snapshot.pods.values()))
        return {owner: pods for owner in owners if owner and (pods := self._replicas_of(owner))}

    def _replicas_of(self, owner: OwnerKey) -> list[Pod]:
        """Return the owner's replicas, or an empty list if there are none to spread."""
        pods = [pod for pod in pods_of_owner(self._context.state, owner) if pod.active and not pod.belongs_to_node]
        if len(pods) < 2 or pods[0].owner_kind in self._excluded_kinds:
            return []
        return sorted(pods, key=lambda pod: pod.key)

    def _as_labelled(self, key: str) -> str:
        has_only_legacy_zones = not self._nodes.topology(ZONE).domains and self._nodes.topology(LEGACY_ZONE).domains
        return LEGACY_ZONE if key == ZONE and has_only_legacy_zones else key

    def of(self, owner: OwnerKey) -> list[Domains]:
        """Return the domains of each key that has two or more, and that the owner's own rules leave open."""
        if owner not in self._of_owner:
            self._of_owner[owner] = self._find(owner)
        return self._of_owner[owner]

    def _find(self, owner: OwnerKey) -> list[Domains]:
        unlike = self._unlike(owner)
        if not unlike:
            return []
        usable = self._usable_by_any(unlike)
        taken = {key for pod in unlike for key in self.keys_with_own_rule(pod)}
        found = (self.domains(key, usable) for key in self.keys if key not in taken)
        return [domains for domains in found if len(domains.codes) > 1]

    def _unlike(self, owner: OwnerKey) -> list[Pod]:
        return list({(pod.shape, pod.claim_volumes): pod for pod in self._replicas_of(owner)}.values())

    def usable_by(self, owner: OwnerKey) -> Mask:
        return self._usable_by_any(self._unlike(owner))

    def _usable_by_any(self, pods: list[Pod]) -> Mask:
        usable = self._nodes.none
        for pod in pods:
            usable = usable | self._context.usable(pod)
        return usable & ~self._nodes.virtual

    def domains(self, key: str, usable: Mask) -> Domains:
        """A pod on a node that is not usable still counts for its zone."""
        basis = (key, usable.tobytes())
        if basis not in self._shared:
            topology = self._nodes.topology(key)
            self._shared[basis] = Domains(key, topology, topology.per_domain(usable)[topology.codes] > 0)
        return self._shared[basis]

    def keys_with_own_rule(self, pod: Pod) -> set[str]:
        """Return the topology keys for which the pod itself says how it is to be placed."""
        state = self._context.state
        constraints = configured_constraints(state, pod, self._context.scheduler.profile(pod))
        keys = {constraint.topology_key for constraint in constraints}
        for term in pod.shape.terms:
            # To avoid other workloads says nothing about its own replicas.
            if not term.anti or state.part(Terms).matches(term, pod):
                keys.add(term.topology_key)
        for preferred in pod.shape.preferred_nodes:
            keys.update(requirement.key for requirement in preferred.preference.match_expressions)
        # Nodes that have both labels have the same zone in each.
        if keys & {ZONE, LEGACY_ZONE} and self._nodes.topology(LEGACY_ZONE).domains:
            keys |= {ZONE, LEGACY_ZONE}
        return keys
