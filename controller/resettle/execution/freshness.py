"""The last look before an eviction: a watch can fall behind without a sign, and a single read cannot."""

from collections.abc import Callable, Iterator
from typing import Any

from resettle.cluster.cache.live import LiveCluster
from resettle.planning.decider import Decider
from resettle.planning.plan import Step


def _owner(owner: Any) -> object:
    return owner.metadata.uid, owner.metadata.generation, owner.metadata.deletion_timestamp


# For each kind, the parts of an object that a decision rests on.
_ESSENCE: dict[str, Callable[[Any], object]] = {
    "Pod": lambda pod: (pod.uid, pod.node, pod.deleted, pod.phase, pod.ready, pod.labels, pod.annotations, pod.owners),
    "Node": lambda node: (node.metadata, node.spec, node.ready, node.status.allocatable),
    "Namespace": lambda namespace: namespace.metadata,
    "PodDisruptionBudget": lambda budget: (budget.spec, budget.status.disruptions_allowed > 0),
}


def _objects(decider: Decider, step: Step) -> Iterator[tuple[str, str]]:
    pod, snapshot = step.pod, decider.snapshot
    yield from (("Node", name) for name in dict.fromkeys([pod.node, step.to]) if name)
    yield "Namespace", pod.namespace
    reference = pod.owner
    for _ in ("ReplicaSet", "Deployment"):
        if reference and (owner := snapshot.owner(pod.namespace, reference)):
            yield reference.kind, owner.metadata.key
            reference = owner.metadata.controller
    yield from (("PodDisruptionBudget", budget.metadata.key) for budget in decider.budgets.covering(pod))
    yield "Pod", pod.key


def changed(live: LiveCluster, decider: Decider, step: Step) -> str | None:
    """The first object that is no longer as the decision took it to be."""
    for kind, key in _objects(decider, step):
        essence = _ESSENCE.get(kind, _owner)
        then, now = decider.snapshot.table(kind).get(key), live.confirm(kind, key)
        if (then and essence(then)) != (now and essence(now)):
            return f"{kind} {key}"
    return None
