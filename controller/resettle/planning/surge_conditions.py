"""Whether a pod may surge, and what can come in the way of its eviction in the minutes that its replacement takes."""

from collections.abc import Iterable, Iterator

from resettle.model.autoscalers import PodAutoscaler
from resettle.model.budgets import Budget
from resettle.model.detached import HASH_LABEL, is_detached
from resettle.model.kinds import POD_AUTOSCALER
from resettle.model.nodes import Node
from resettle.model.owners import Owner
from resettle.model.pod_moves import PodMoveSpec
from resettle.model.pods import Pod
from resettle.model.selectors import compile_selector
from resettle.model.snapshot import Snapshot
from resettle.model.taints import CORDON
from resettle.planning.budget_health import budgets_covering, is_healthy
from resettle.planning.checks.annotations import opt_out, opt_out_of_surge
from resettle.planning.checks.budgets import too_few_healthy
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.indexes import in_namespace
from resettle.scheduler.plugins.taint_toleration import untolerated


def may_surge(simulation: Simulation, pod: Pod) -> bool:
    return simulation.spec.surges and surge_obstacle(simulation, pod) is None


def surge_obstacle(simulation: Simulation, pod: Pod) -> Refusal | None:
    """Return why the pod can move only by plain eviction."""
    autoscalers = in_namespace(simulation.scheduler.state, POD_AUTOSCALER, pod.namespace)
    return next(_obstacles(simulation.snapshot, pod, autoscalers), None)


def first_surge_obstacle(snapshot: Snapshot, pod: Pod) -> Refusal | None:
    """Return the same for a single pod, with no simulation."""
    autoscalers = (each for each in snapshot.pod_autoscalers.values() if each.metadata.namespace == pod.namespace)
    return next(_obstacles(snapshot, pod, autoscalers), None)


def last_objection(snapshot: Snapshot, pod: Pod, spec: PodMoveSpec) -> Refusal | None:
    """Return why a detached pod, whose replacement has settled, may not be evicted after all."""
    if not spec.ignores_opt_outs and (refusal := opt_out(snapshot, pod)):
        return refusal
    for budget in budgets_covering(snapshot, pod):
        if pod.ready and (refusal := _refused_by(snapshot, budget, spec.allow_zero_budgets)):
            return refusal
    return None


def is_open_to(pod: Pod, node: Node) -> bool:
    """Return whether the scheduler would still put the pod on the node, room aside."""
    taints = [*node.spec.taints, CORDON] if node.spec.unschedulable else node.spec.taints
    is_barred = any(each.effect != "PreferNoSchedule" and untolerated(each, pod.shape.tolerations) for each in taints)
    return node.ready and not node.metadata.deletion_timestamp and not is_barred


def _obstacles(snapshot: Snapshot, pod: Pod, autoscalers: Iterable[PodAutoscaler]) -> Iterator[Refusal]:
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
    # The admission policy that confines the operator ties the two together by these names.
    if replica_set.name != f"{deployment.name}-{pod.labels.get(HASH_LABEL)}":
        yield _no_surge("its ReplicaSet is not named after its Deployment and its {label}.", label=HASH_LABEL)
    yield from _by_autoscalers(snapshot, autoscalers, deployment)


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


def _by_autoscalers(snapshot: Snapshot, autoscalers: Iterable[PodAutoscaler], deployment: Owner) -> Iterator[Refusal]:
    """A HorizontalPodAutoscaler counts the extra pod, and might add a replica for good."""
    for autoscaler in autoscalers:
        target = autoscaler.spec.scale_target_ref
        ref = ObjectRef.of_key(POD_AUTOSCALER, autoscaler.metadata.key)
        is_its_own = (target.kind, target.name) == ("Deployment", deployment.name)
        if (POD_AUTOSCALER, ref.key) in snapshot.unreadable and (is_its_own or not target.name):
            yield _no_surge("{object.kind} {object} could not be read, and may count the extra pod.", object=ref)
        elif is_its_own and (found := autoscaler.metric_that_adds_a_replica(deployment.spec.replicas)):
            template = (
                "{object.kind} {object} would count the extra pod and scale up: {metric} is at {share}% of its target."
            )
            yield _no_surge(template, object=ref, metric=found[0], share=round(100 * found[1]))


def _refused_by(snapshot: Snapshot, budget: Budget, allow_zero_budgets: bool) -> Refusal | None:
    """The API server counts the original as well as its replacement, so it would grant what the budget forbids."""
    selector = compile_selector(budget.spec.selector)
    neighbours = (pod for pod in snapshot.pods.values() if pod.namespace == budget.metadata.namespace)
    staying = (pod for pod in neighbours if selector.matches(pod.labels) and not is_detached(pod))
    healthy = sum(is_healthy(snapshot, pod) for pod in staying)
    needed = budget.status.desired_healthy
    has_pod_to_spare = healthy >= needed if allow_zero_budgets else healthy > needed
    if has_pod_to_spare and not budget.stale and budget.status.disruptions_allowed > 0:
        return None
    return too_few_healthy(budget, healthy).as_transient()


def _no_surge(template: str, **facts: Fact) -> Refusal:
    return refuse("Protected", Remedy.NONE, template, **facts)
