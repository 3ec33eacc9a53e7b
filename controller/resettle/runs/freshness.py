"""Keeps what a run decides on current: its one simulation, and the objects that an eviction rests on."""

import gc
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from resettle.cluster.cache.live import LiveCluster
from resettle.model.pause import pause_namespaces
from resettle.model.snapshot import Snapshot
from resettle.planning.checks.annotations import evict_values
from resettle.planning.history import History
from resettle.planning.refusal import ObjectRef
from resettle.planning.rules import MakeRules, policy_rules
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.policy.schema import PolicySpec

_MANY_PODS = 5000


class CurrentSimulation:
    """It follows the watches, so a look costs only as much as has changed."""

    def __init__(
        self, cluster: LiveCluster, first: Snapshot, spec: PolicySpec, make_rules: MakeRules = policy_rules
    ) -> None:
        self._cluster = cluster
        self._spec = spec
        self._make_rules = make_rules
        self._queries = first.queries
        self._notes = first.notes
        self._is_large = len(first.pods) > _MANY_PODS
        self._simulation: Simulation | None = None

    def get(self, history: History) -> Simulation:
        """Return the cluster as the watches show it now. What an earlier call gave must no longer be used."""
        # This is taken before any snapshot, so that no change falls between the two.
        delta = self._cluster.delta()
        if self._simulation and not self._simulation.update(delta, history):
            self._simulation = None
            if self._is_large:
                # A simulation refers to itself, and has too few objects for its size to set the collector off.
                gc.collect()
        if self._simulation is None:
            # New samples would show only a part of this run's moves, so it goes by the first and adds its moves.
            snapshot = replace(self._cluster.snapshot(), queries=self._queries, notes=self._notes)
            self._simulation = Simulation(snapshot, self._spec, history, self._make_rules)
        return self._simulation


def first_changed(cluster: LiveCluster, simulation: Simulation, move: PlannedMove) -> ObjectRef | None:
    """Return the first object that is no longer as the verdict took it. A watch can lag unseen, and a read cannot."""
    # The pod comes last, so that it is the freshest however long the others take.
    for objects in (list(_objects_around(simulation, move)), [ObjectRef.of_pod(move.pod)]):
        found = cluster.confirm_all([(each.kind, each.key) for each in objects])
        for each, fresh in zip(objects, found, strict=True):
            judged = simulation.snapshot.table(each.kind).get(each.key)
            if _what_matters(each.kind, judged) != _what_matters(each.kind, fresh):
                return each
    return None


def _objects_around(simulation: Simulation, move: PlannedMove) -> Iterator[ObjectRef]:
    pod = move.pod
    yield ObjectRef("Node", pod.node)
    if move.to and move.to != pod.node:
        yield ObjectRef("Node", move.to)
    for namespace in dict.fromkeys([pod.namespace, *pause_namespaces(simulation.history.home)]):
        yield ObjectRef("Namespace", namespace)
    owner = simulation.snapshot.owner(pod.namespace, pod.owner)
    if pod.owner and owner:
        yield ObjectRef(pod.owner.kind, owner.name, pod.namespace)
        above = owner.metadata.controller
        if above and simulation.snapshot.owner(pod.namespace, above):
            yield ObjectRef(above.kind, above.name, pod.namespace)
    for budget in simulation.budgets.covering(pod):
        yield ObjectRef("PodDisruptionBudget", budget.name, pod.namespace)


def _what_matters(kind: str, it: Any) -> object:
    """Return the parts that a verdict rests on. Others, such as heartbeats, change all the time."""
    if it is None:
        return None
    if kind == "Pod":
        return it.uid, it.node, it.deleted, it.phase, it.ready, it.labels, it.annotations, it.owners
    if kind == "Node":
        return it.metadata, it.without_steering_taint().spec, it.ready, it.status.allocatable
    if kind == "Namespace":
        return it.metadata
    if kind == "PodDisruptionBudget":
        return it.spec, it.status.disruptions_allowed > 0
    owner = it.metadata
    # A new annotation or label does not raise an owner's generation.
    given = owner.annotations
    opt_outs = (*evict_values(given, owner.labels), given.surge, given.window, given.not_before)
    return owner.uid, owner.generation, owner.deletion_timestamp, opt_outs
