"""What would keep the replacement from being created at all."""

from resettle.model.snapshot import is_built_in
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation


def owner_can_create_pod(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A running pod outlives the things that a new one needs, so nothing shows that they are gone."""
    snapshot = simulation.snapshot
    pod = candidate.pod
    namespace = snapshot.namespaces.get(pod.namespace)
    if namespace and namespace.metadata.deletion_timestamp:
        return might_not_return(Remedy.NONE, "its namespace is being deleted.")
    if any(owner and owner.metadata.deletion_timestamp for owner in (candidate.owner, candidate.deployment)):
        return might_not_return(Remedy.NONE, "its owner is being deleted.")
    # Where a dump has no objects of a kind at all, a missing one proves nothing.
    if pod.owner and candidate.owner is None and is_built_in(pod.owner) and pod.owner_kind in snapshot.kinds:
        owner = ObjectRef(pod.owner_kind, pod.owner.name, pod.namespace)
        return might_not_return(Remedy.REPAIR_OBJECT, "its owner, {owner.kind} {owner}, is gone.", owner=owner)
    spec = candidate.replacement.shape.spec
    for kind, name in (("PriorityClass", spec.priority_class_name), ("RuntimeClass", spec.runtime_class_name)):
        if name and kind in snapshot.kinds and name not in snapshot.table(kind):
            missing = ObjectRef(kind, name)
            return might_not_return(Remedy.REPAIR_OBJECT, "its {missing.kind} {missing} is gone.", missing=missing)
    return None


def job_survives_eviction(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A Job counts an evicted pod as failed, unless its podFailurePolicy says otherwise."""
    job = candidate.owner
    if job is None or candidate.pod.owner_kind != "Job":
        return None
    ref = ObjectRef("Job", job.name, candidate.pod.namespace)
    if job.spec.suspend:
        return might_not_return(Remedy.CHANGE_JOB, "Job {job} is suspended.", job=ref)

    # The first rule that matches decides.
    rules = job.spec.pod_failure_policy.rules if job.spec.pod_failure_policy else ()
    for rule in rules:
        on_eviction = any(
            each.type == "DisruptionTarget" and each.status in ("", "True") for each in rule.on_pod_conditions
        )
        # An evicted pod's exit code is not known beforehand, so such a rule may match.
        on_exit_code = not rule.on_pod_conditions
        if rule.action in ("FailJob", "FailIndex") and (on_eviction or on_exit_code):
            return might_not_return(Remedy.CHANGE_JOB, "the podFailurePolicy of Job {job} could fail it.", job=ref)
        if rule.action == "Ignore" and on_eviction:
            return None
        if on_eviction or (rule.action == "Count" and on_exit_code):
            break

    limit = job.spec.backoff_limit_per_index
    if limit is None:
        limit = job.spec.backoff_limit
    if job.status.failed + len(candidate.workload_pods.moved) < limit:
        return None
    template = "an eviction counts as a failure, and one more would pass the backoffLimit of Job {job} ({limit})."
    return might_not_return(Remedy.CHANGE_JOB, template, job=ref, limit=limit)


def might_not_return(remedy: Remedy, template: str, **facts: Fact) -> Refusal:
    return refuse("Protected", remedy, "it might not come back: " + template, **facts)
