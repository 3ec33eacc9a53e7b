"""The last look before an eviction: a watch can fall behind without a sign, and a single read cannot."""

from collections.abc import Iterator
from typing import Any

from resettle.execution.cluster import Cluster
from resettle.planning.checks.annotations import evict_values
from resettle.planning.refusal import ObjectRef
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove


def first_changed(cluster: Cluster, simulation: Simulation, move: PlannedMove) -> ObjectRef | None:
    """The first object that is no longer as the verdict took it to be."""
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
    yield ObjectRef("Namespace", pod.namespace)
    owner = simulation.snapshot.owner(pod.namespace, pod.owner)
    if pod.owner and owner:
        yield ObjectRef(pod.owner.kind, owner.name, pod.namespace)
        above = owner.metadata.controller
        if above and simulation.snapshot.owner(pod.namespace, above):
            yield ObjectRef(above.kind, above.name, pod.namespace)
    for budget in simulation.budgets.covering(pod):
        yield ObjectRef("PodDisruptionBudget", budget.name, pod.namespace)


def _what_matters(kind: str, it: Any) -> object:
    """The parts that a verdict rests on. Others, such as heartbeats, change all the time."""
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
    opt_outs = (*evict_values(owner.annotations, owner.labels), owner.annotations.surge)
    return owner.uid, owner.generation, owner.deletion_timestamp, opt_outs
