"""Whether a workload's controller is at rest, and would make the same pod again at once."""

from resettle.model.owners import Owner
from resettle.model.pods import Pod
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.planning.workload_pods import REVISION_LABEL
from resettle.policy.drain import Flag
from resettle.scheduler.indexes import replica_sets_of


def rollout_is_finished(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A rollout places pods by itself, and an eviction would add to what it takes down."""
    owner = _owner_with_replicas(candidate)
    if owner is None:
        return None
    top = candidate.deployment or owner
    if owner.stale or top.stale:
        template = "{workload} has a change that its controller has yet to act on."
        return _unsettled(candidate, Remedy.WAIT, template).as_transient()
    if (
        len(candidate.workload_pods.by_owner) > 1
        or _is_updating(candidate, owner)
        or _has_sibling(candidate, simulation)
    ):
        return _unsettled(candidate, Remedy.FINISH_ROLLOUT, "{workload} is in a rollout.")
    return None


def workload_has_all_its_pods(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """While it scales, or a pod of it has no node, the replacement might not be wanted or might find no room."""
    pods = candidate.workload_pods
    if owner := _owner_with_replicas(candidate):
        for each in (candidate.deployment or owner, owner):
            if each.spec.replicas != pods.size:
                template = "{workload} has {pods:pod} and wants {wanted}."
                return _unsettled(candidate, Remedy.WAIT, template, pods=pods.size, wanted=each.spec.replicas)
    if pods.unscheduled:
        pending = [ObjectRef.of_pod(pod) for pod in pods.unscheduled]
        template = "{workload} already waits for a node for {pending}."
        return _unsettled(candidate, Remedy.ADD_ROOM, template, pending=pending)
    return None


def returns_at_same_revision(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """With the update strategy OnDelete, evicting a StatefulSet's pod would also upgrade it."""
    owner = _stateful_set(candidate)
    if owner is None or owner.spec.update_strategy.type != "OnDelete":
        return None
    revision = owner.status.update_revision
    if not revision or candidate.pod.labels.get(REVISION_LABEL, revision) == revision:
        return None
    template = "it would come back at another revision, {revision}."
    return _unsettled(candidate, Remedy.UPDATE_POD, template, revision=revision).in_drain_lifted_by(Flag.FORCE)


def lower_ordinals_are_ready(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """An OrderedReady StatefulSet makes a pod only once all those before it are available."""
    owner = _stateful_set(candidate)
    if owner is None or owner.spec.pod_management_policy != "OrderedReady":
        return None
    ordinal = _ordinal(candidate.pod)
    lower = [pod for pod in candidate.workload_pods.unavailable.values() if _ordinal(pod) < ordinal]
    if not lower:
        return None
    unready = [ObjectRef.of_pod(pod) for pod in sorted(lower, key=lambda pod: pod.name)]
    template = "{workload} would not make it again until {unready} is Ready."
    return _unsettled(candidate, Remedy.REPAIR_WORKLOAD, template, unready=unready)


def _unsettled(candidate: Candidate, remedy: Remedy, template: str, **facts: Fact) -> Refusal:
    refusal = refuse("WorkloadUnsettled", remedy, template, workload=candidate.workload, **facts)
    return refusal.in_drain_lifted_by(Flag.ALLOW_DOWNTIME)


def _owner_with_replicas(candidate: Candidate) -> Owner | None:
    return None if candidate.pod.owner_kind == "Job" else candidate.owner


def _stateful_set(candidate: Candidate) -> Owner | None:
    return candidate.owner if candidate.pod.owner_kind == "StatefulSet" else None


def _is_updating(candidate: Candidate, owner: Owner) -> bool:
    if candidate.pod.owner_kind == "StatefulSet":
        revision = owner.status.update_revision
        if not revision or owner.spec.update_strategy.type == "OnDelete":
            return False
        return any(each != revision for each in candidate.workload_pods.revisions)
    deployment = candidate.deployment
    if deployment is None or deployment.spec.paused:
        return False
    # The new ReplicaSet of a rollout may not have made a pod yet.
    return deployment.status.replicas > 0 and deployment.status.updated_replicas == 0


def _has_sibling(candidate: Candidate, simulation: Simulation) -> bool:
    """An Argo Rollout is not read, so only a second ReplicaSet that wants pods shows that it is under way."""
    if candidate.pod.owner_kind != "ReplicaSet" or candidate.deployment:
        return False
    replica_sets = replica_sets_of(simulation.scheduler.state, candidate.workload)
    return sum(replica_set.spec.replicas > 0 for replica_set in replica_sets) > 1


def _ordinal(pod: Pod) -> int:
    tail = pod.name.rpartition("-")[2]
    return int(tail) if tail.isascii() and tail.isdigit() else 0
