"""Which pods stay because of what they are, wherever they could go."""

from collections.abc import Iterator
from datetime import timedelta

from resettle.model.detached import is_detached
from resettle.model.durations import parse_duration, show_duration
from resettle.model.known_keys import DAEMON_SET_POD
from resettle.model.operators import operator_of_pod
from resettle.model.pods import Pod
from resettle.model.shapes import SYSTEM_CRITICAL
from resettle.model.snapshot import Snapshot, is_built_in, is_known_to_replace
from resettle.planning.checks.annotations import opt_out, opts_in
from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.local_storage import volumes_that_keep
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Flag
from resettle.policy.safety import Protect
from resettle.scheduler.claims import claims_of
from resettle.strategies.base import Tier

_OWNERS_THAT_REPLACE = ("ReplicaSet", "StatefulSet", "ReplicationController")


def pod_is_evictable(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Neither a policy nor an opt-in can lift these, except to remove a Failed pod that has no owner."""
    found = _fixed_protections(simulation.snapshot, candidate.pod, candidate.rule, candidate.tier)
    return next(filter(candidate.heeds, found), None)


def policy_does_not_protect_pod(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """The settings under `protect`, which the upstream evict annotation lifts for one pod."""
    found = _policy_protections(simulation, candidate.pod, candidate.rule, candidate.tier, candidate.surges)
    return next(filter(candidate.heeds, found), None)


def all_protections(simulation: Simulation, pod: Pod, rule: Rule, tier: Tier | None, surges: bool) -> list[Refusal]:
    """The most lasting first. `tier` is that of the rule that the pod breaks, if any."""
    return [
        *_fixed_protections(simulation.snapshot, pod, rule, tier),
        *_policy_protections(simulation, pod, rule, tier, surges),
    ]


def _fixed_protections(snapshot: Snapshot, pod: Pod, rule: Rule, tier: Tier | None) -> Iterator[Refusal]:
    if pod.static:
        yield refuse("Protected", Remedy.NONE, "it is a static pod, which its kubelet runs.")
    elif is_detached(pod):
        yield refuse("Protected", Remedy.NONE, "a surge has detached it, and it is yet to leave or to be put back.")
    elif pod.owner is None and pod.phase == "Failed" and not _is_disposable_bare_pod(pod, rule):
        yield _by_setting("failedBarePods", False, "it has failed, and has no owner (protect.failedBarePods).")
    elif pod.owner is None and not _is_disposable_bare_pod(pod, rule):
        refusal = refuse("Protected", Remedy.ADD_OWNER, "it has no owner, so nothing would replace it.")
        yield refusal.in_drain_lifted_by(Flag.FORCE)
    # Other tools' opt-outs guard running work, and those tools pass a finished pod by too.
    if opted_out := opt_out(snapshot, pod, only_ours=bool(rule.drain) and pod.finished):
        yield opted_out
    # The operator's move interrupts its own run.
    if pod.is_resettle and tier != Tier.HARD:
        yield refuse("Protected", Remedy.NONE, "it is resettle's own pod, which moves only for a hard rule.")
    if pod.terminating or pod.is_migrating:
        yield refuse("Protected", Remedy.WAIT, "it is already on its way out.")
    node = snapshot.nodes.get(pod.node)
    if node and not node.ready and not rule.drain:
        yield refuse(
            "Protected",
            Remedy.REPAIR_NODES,
            "its node is not Ready, so an evicted pod might never finish terminating.",
            node=ObjectRef("Node", pod.node),
        )


def _is_disposable_bare_pod(pod: Pod, rule: Rule) -> bool:
    """Only a pod that has finished loses nothing by having no replacement."""
    if rule.drain:
        return pod.finished
    return pod.phase == "Failed" and (opts_in(pod) or not rule.protect.failed_bare_pods)


def _policy_protections(
    simulation: Simulation, pod: Pod, rule: Rule, tier: Tier | None, surges: bool
) -> Iterator[Refusal]:
    if opts_in(pod):
        return
    snapshot = simulation.snapshot
    protect = rule.protect
    if pod.belongs_to_node and not pod.left_by_drain and not rule.drain:
        yield refuse("Protected", Remedy.NONE, "it comes and goes with its node ({key}).", key=DAEMON_SET_POD)
    if rule.drain and pod.finished and not pod.discarded_volumes:
        return
    if not (rule.drain and pod.owner and is_known_to_replace(pod.owner)):
        yield from _by_owner(snapshot, pod, protect)
    yield from _by_priority(snapshot, pod, protect)
    yield from volumes_that_keep(simulation, pod, protect)
    yield from _by_claims(snapshot, pod, protect)
    yield from _by_workload(simulation, pod, protect)
    if not surges:
        yield from _as_only_replica(simulation, pod, protect, tier)
    yield from _by_age(snapshot, pod, protect)


def _by_setting(field: str, lifted_at: bool | int | None, template: str, **facts: Fact) -> Refusal:
    refusal = refuse("Protected", Remedy.RELAX_PROTECTION, template, **facts)
    return refusal.lifted_by(f"protect.{field}", lifted_at)


def _by_owner(snapshot: Snapshot, pod: Pod, protect: Protect) -> Iterator[Refusal]:
    if pod.owner is None or pod.owner_kind in protect.allow_owner_kinds:
        return
    if pod.owner_kind in _OWNERS_THAT_REPLACE and is_built_in(pod.owner):
        return
    owner = ObjectRef(pod.owner_kind, pod.owner.name, pod.namespace)
    if pod.owner_kind == "DaemonSet":
        template = "it belongs to DaemonSet {owner}, which would put it back on the same node."
        yield refuse("Protected", Remedy.NONE, template, owner=owner)
    elif "*" not in protect.allow_owner_kinds and not pod.finished:
        template = "its owner, {owner.kind} {owner}, may not replace it."
        refusal = refuse("Protected", Remedy.ALLOW_OWNER_KIND, template, owner=owner)
        operator = operator_of_pod(snapshot, pod)
        if operator and operator.own_way:
            refusal = refusal.followed_by(" {how}", how=operator.own_way)
        yield refusal.lifted_by("protect.allowOwnerKinds", owner.kind).in_drain_lifted_by(Flag.FORCE)


def _by_priority(snapshot: Snapshot, pod: Pod, protect: Protect) -> Iterator[Refusal]:
    priority = pod.shape.priority
    if protect.system_critical and priority >= SYSTEM_CRITICAL:
        yield _by_setting("systemCritical", False, "it is system-critical (protect.systemCritical).")
    if protect.priority_threshold is None:
        return
    threshold = protect.priority_threshold.value
    name = protect.priority_threshold.class_name or ""
    if name in snapshot.priority_classes and ("PriorityClass", name) not in snapshot.unreadable:
        threshold = snapshot.priority_classes[name].value
    if threshold is None:
        # A misspelt name must not turn the protection off.
        template = "protect.priorityThreshold names the PriorityClass {missing}, which was not found."
        yield refuse("Protected", Remedy.REPAIR_OBJECT, template, missing=ObjectRef("PriorityClass", name))
    elif priority >= threshold:
        template = "its priority, {priority}, is not under protect.priorityThreshold ({threshold})."
        yield _by_setting("priorityThreshold", None, template, priority=priority, threshold=threshold)


def _by_claims(snapshot: Snapshot, pod: Pod, protect: Protect) -> Iterator[Refusal]:
    if protect.claims or protect.storage_classes:
        for key, claim in claims_of(snapshot, pod):
            ref = ObjectRef.of_key("PersistentVolumeClaim", key)
            if protect.claims:
                yield _by_setting("claims", False, "it has the claim {claim} (protect.claims).", claim=ref)
            elif claim is None:
                template = "its claim {claim} was not found, and could be of a class in protect.storageClasses."
                yield _by_setting("storageClasses", None, template, claim=ref)
            elif not claim.storage_class:
                template = "its claim {claim} has no class, so protect.storageClasses cannot rule it out."
                yield _by_setting("storageClasses", None, template, claim=ref)
            elif claim.storage_class in protect.storage_classes:
                template = "its claim {claim} is of the class {storage_class} (protect.storageClasses)."
                storage_class = ObjectRef("StorageClass", claim.storage_class)
                yield _by_setting("storageClasses", None, template, claim=ref, storage_class=storage_class)
    if protect.resource_claims and pod.has_device_claims:
        yield _by_setting("resourceClaims", False, "it has a ResourceClaim (protect.resourceClaims).")


def _by_workload(simulation: Simulation, pod: Pod, protect: Protect) -> Iterator[Refusal]:
    if protect.without_budget and not simulation.budgets.covering(pod):
        yield _by_setting("withoutBudget", False, "no PodDisruptionBudget covers it (protect.withoutBudget).")
    if pod.owner is None or protect.min_replicas <= 1:
        return
    replicas = simulation.workloads.of(pod).by_owner[pod.owner.name]
    if replicas < protect.min_replicas:
        template = "its owner has {replicas:pod}, under protect.minReplicas ({fewest})."
        yield _by_setting("minReplicas", replicas, template, replicas=replicas, fewest=protect.min_replicas)


def _as_only_replica(simulation: Simulation, pod: Pod, protect: Protect, tier: Tier | None) -> Iterator[Refusal]:
    if pod.owner is None:
        return
    # For a hard rule allowDowntime alone decides, and a pod that is not Ready is down already.
    worth_downtime = tier == Tier.HARD or (tier == Tier.RENEWAL and not pod.ready)
    if protect.only_replica and pod.active and simulation.workloads.of(pod).size == 1 and not worth_downtime:
        template = "it is its workload's only replica, and no hard rule calls for taking it down (protect.onlyReplica)."
        yield _by_setting("onlyReplica", False, template)


def _by_age(snapshot: Snapshot, pod: Pod, protect: Protect) -> Iterator[Refusal]:
    min_age = parse_duration(protect.min_pod_age)
    if not min_age:
        return
    started = pod.status.start_time
    if started is None and pod.node and pod.phase == "Pending":
        refusal = refuse("Protected", Remedy.WAIT, "its kubelet has not started it yet (protect.minPodAge).")
        # A pod that has not started for so long may never do, and must not have its policy run again and again.
        is_new = pod.age(snapshot.taken_at) < min_age
        yield refusal.ending_at(snapshot.taken_at + timedelta(seconds=min_age) if is_new else None)
        return
    age = pod.age(snapshot.taken_at)
    if started:
        # A pod that waited long for a node has only just been placed.
        age = min(age, max(0.0, (snapshot.taken_at - started).total_seconds()))
    if age < min_age:
        template = "it is {age} old, under protect.minPodAge ({min_age})."
        refusal = refuse("Protected", Remedy.WAIT, template, age=show_duration(age), min_age=protect.min_pod_age)
        old_enough_at = snapshot.taken_at + timedelta(seconds=min_age - age)
        yield refusal.lifted_by("protect.minPodAge", "0s").ending_at(old_enough_at)
