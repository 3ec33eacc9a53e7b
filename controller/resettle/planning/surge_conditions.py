"""Whether a pod may have its replacement started beside it, wherever that would land."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.model.detached import HASH_LABEL, as_detached
from resettle.model.owners import Owner
from resettle.model.pods import Pod
from resettle.model.selectors import EVERYTHING, Selector, compile_selector
from resettle.model.snapshot import Snapshot
from resettle.planning.budget_health import selector_of_budget
from resettle.planning.checks.annotations import opt_out_of_surge
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.parts import kept_until

# Each adopts any pod with no owner that its selector matches.
_KINDS_THAT_ADOPT = ("DaemonSet", "ReplicaSet", "ReplicationController", "Job")
_KINDS_THAT_SELECT = ("Service", "PodDisruptionBudget", "NetworkPolicy", "DaemonSet")
_ANY_NAMESPACE = "*"  # The peers of a NetworkPolicy may be in another.


def may_surge(simulation: Simulation, pod: Pod) -> bool:
    return simulation.spec.surge.enabled and surge_obstacle(simulation, pod) is None


def surge_obstacle(simulation: Simulation, pod: Pod) -> Refusal | None:
    """Why the pod can move only by plain eviction."""
    return next(_obstacles(simulation, pod), None)


def _obstacles(simulation: Simulation, pod: Pod) -> Iterator[Refusal]:
    snapshot = simulation.snapshot
    replica_set = snapshot.owner(pod.namespace, pod.owner) if pod.owner_kind == "ReplicaSet" else None
    above = replica_set.metadata.controller if replica_set else None
    deployment = snapshot.owner(pod.namespace, above) if above and above.kind == "Deployment" else None
    if replica_set is None or deployment is None:
        yield _no_surge("only a Deployment's pod can be replaced before it leaves.")
        return
    if not pod.ready:
        yield _no_surge("it is not Ready, so there is nothing to keep running.")
    yield from _by_its_owner(snapshot, pod, deployment)
    yield from _by_its_volumes(snapshot, pod)
    if pod.shape.spec.resource_claims:
        yield _no_surge("its devices may serve one pod at a time.")
    if replica_set.selector.matches(as_detached(pod).labels):
        yield _no_surge("its ReplicaSet does not select by {label}, and would not let go of it.", label=HASH_LABEL)
    yield from _by_selectors(simulation, pod)


def _by_its_owner(snapshot: Snapshot, pod: Pod, deployment: Owner) -> Iterator[Refusal]:
    strategy = deployment.spec.strategy
    if strategy.type == "Recreate":
        yield _no_surge("its Deployment has the strategy Recreate.")
    elif strategy.rolling_update.max_surge in (0, "0%"):
        yield _no_surge("its Deployment has maxSurge: 0.")
    if refusal := opt_out_of_surge(snapshot, pod):
        yield refusal


def _by_its_volumes(snapshot: Snapshot, pod: Pod) -> Iterator[Refusal]:
    # The replacement gets ephemeral claims of its own, so those are not among these.
    for key in pod.claims:
        claim = snapshot.claims.get(key)
        if claim is None or claim.single_node:
            ref = ObjectRef.of_key("PersistentVolumeClaim", key)
            yield _no_surge("its claim {claim} is neither ReadWriteMany nor ReadOnlyMany.", claim=ref)
    for volume in pod.shape.volumes:
        if volume.cloud_disk or volume.iscsi or volume.rbd:
            yield _no_surge("its volume {volume} is a disk for one pod at a time.", volume=volume.name)


def _by_selectors(simulation: Simulation, pod: Pod) -> Iterator[Refusal]:
    without_hash = as_detached(pod).labels
    selectors = simulation.part(_selectors_by_namespace)
    for ref, selector in (*selectors.get(pod.namespace, ()), *selectors.get(_ANY_NAMESPACE, ())):
        if selector is None:
            yield _no_surge("{object.kind} {object} could not be read, and may select it.", object=ref)
        elif ref.kind in _KINDS_THAT_ADOPT:
            if selector.matches(without_hash):
                yield _no_surge("{object.kind} {object} would adopt it once it is detached.", object=ref)
        elif selector.matches(pod.labels) != selector.matches(without_hash):
            yield _no_surge("{object.kind} {object} selects by {label}.", object=ref, label=HASH_LABEL)


def _selector_of_owner(owner: Owner) -> Selector:
    return owner.selector


@kept_until(
    "Service",
    "NetworkPolicy",
    "DaemonSet",
    PodDisruptionBudget=selector_of_budget,
    ReplicaSet=_selector_of_owner,
    ReplicationController=_selector_of_owner,
    Job=_selector_of_owner,
)
def _selectors_by_namespace(simulation: Simulation) -> dict[str, list[tuple[ObjectRef, Selector | None]]]:
    """Only those that bear on a pod that loses its hash. None stands for one that could not be read."""
    found: dict[str, list[tuple[ObjectRef, Selector | None]]] = defaultdict(list)
    for ref, selector in _selectors(simulation.snapshot):
        if _names_hash(selector):
            found[ref.namespace].append((ref, selector))
    for key, policy in sorted(simulation.snapshot.network_policies.items()):
        for selector in filter(_names_hash, map(compile_selector, policy.spec.peer_selectors)):
            found[_ANY_NAMESPACE].append((ObjectRef.of_key("NetworkPolicy", key), selector))
    for ref, selector in _adopting(simulation.snapshot):
        needs_hash = any(each.key == HASH_LABEL and not each.accepts(None) for each in selector.requirements)
        if selector != EVERYTHING and not needs_hash:
            found[ref.namespace].append((ref, selector))
    for kind, key in sorted(simulation.snapshot.unreadable):
        if kind in _KINDS_THAT_SELECT:
            ref = ObjectRef.of_key(kind, key)
            found[ref.namespace].append((ref, None))
    return found


def _selectors(snapshot: Snapshot) -> Iterator[tuple[ObjectRef, Selector]]:
    for key, service in sorted(snapshot.services.items()):
        yield ObjectRef.of_key("Service", key), Selector.of(service.spec.selector)
    for key, budget in sorted(snapshot.budgets.items()):
        yield ObjectRef.of_key("PodDisruptionBudget", key), compile_selector(budget.spec.selector)
    for key, policy in sorted(snapshot.network_policies.items()):
        yield ObjectRef.of_key("NetworkPolicy", key), compile_selector(policy.spec.pod_selector)


def _adopting(snapshot: Snapshot) -> Iterator[tuple[ObjectRef, Selector]]:
    for kind in _KINDS_THAT_ADOPT:
        for key, owner in sorted(snapshot.table(kind).items()):
            selector = owner.selector if isinstance(owner, Owner) else compile_selector(owner.spec.selector)
            yield ObjectRef.of_key(kind, key), selector


def _names_hash(selector: Selector) -> bool:
    return any(each.key == HASH_LABEL for each in selector.requirements)


def _no_surge(template: str, **facts: Fact) -> Refusal:
    return refuse("Protected", Remedy.NONE, template, **facts)
