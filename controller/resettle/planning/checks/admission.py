"""What would keep the replacement from being created at all, such as a ResourceQuota that has no room for it."""

from resettle.model.context import Quota
from resettle.model.pod_spec import PodSpec
from resettle.model.pods import Pod
from resettle.model.quantities import amount
from resettle.model.requests import pod_limits
from resettle.model.snapshot import Snapshot, is_built_in
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Flag
from resettle.scheduler.indexes import in_namespace, terminating_pods

# A quota's entry of such a name, with no prefix, limits requests.
_BY_REQUEST = ("cpu", "memory", "ephemeral-storage")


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
        return _job_might_fail("Job {job} is suspended.", job=ref)

    # The first rule that matches decides.
    rules = job.spec.pod_failure_policy.rules if job.spec.pod_failure_policy else ()
    for rule in rules:
        on_eviction = any(
            each.type == "DisruptionTarget" and each.status in ("", "True") for each in rule.on_pod_conditions
        )
        # An evicted pod's exit code is not known beforehand, so such a rule may match.
        on_exit_code = not rule.on_pod_conditions
        if rule.action in ("FailJob", "FailIndex") and (on_eviction or on_exit_code):
            return _job_might_fail("the podFailurePolicy of Job {job} could fail it.", job=ref)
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
    return _job_might_fail(template, job=ref, limit=limit)


def _job_might_fail(template: str, **facts: Fact) -> Refusal:
    return might_not_return(Remedy.CHANGE_JOB, template, **facts).in_drain_lifted_by(Flag.FORCE)


def might_not_return(remedy: Remedy, template: str, **facts: Fact) -> Refusal:
    return refuse("Protected", remedy, "it might not come back: " + template, **facts)


def quota_has_room(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A quota that was lowered lets running pods be, and refuses new ones."""
    quotas = in_namespace(simulation.scheduler.state, "ResourceQuota", candidate.pod.namespace)
    for quota in sorted(quotas, key=lambda quota: quota.name):
        if refusal := _refused_by(quota, simulation.snapshot, candidate, [] if candidate.surges else [candidate.pod]):
            return refusal.as_transient(candidate.surges and _has_room_soon(quota, candidate, simulation))
    return None


def _refused_by(quota: Quota, snapshot: Snapshot, candidate: Candidate, leaving: list[Pod]) -> Refusal | None:
    replacement = candidate.replacement
    # Of the scopes, only these two are told from the pod. The others are taken to apply.
    other_scope = "NotBestEffort" if replacement.shape.qos == "BestEffort" else "BestEffort"
    if other_scope in quota.spec.scopes:
        return None
    ref = ObjectRef.of_key("ResourceQuota", quota.metadata.key)
    if ("ResourceQuota", quota.metadata.key) in snapshot.unreadable:
        return might_not_return(Remedy.REPAIR_OBJECT, "the ResourceQuota {quota} could not be read.", quota=ref)
    scoped = bool(quota.spec.scopes or quota.spec.scope_selector)
    for entry, hard in quota.status.hard.items():
        resource = _resource_of(entry)
        if resource is None:
            continue
        if resource in ("cpu", "memory") and not scoped and not _sets(replacement.shape.spec, entry, resource):
            template = "the ResourceQuota {quota} refuses pods that do not set {entry}."
            return might_not_return(Remedy.SET_RESOURCES, template, quota=ref, entry=entry)
        wanted = _charge(replacement, entry, resource)
        used = amount(resource, quota.status.used.get(entry, 0))
        used_by_others = max(0, used - sum(_charge(pod, entry, resource) for pod in leaving))
        if wanted and used_by_others + wanted > amount(resource, hard):
            template = "the ResourceQuota {quota} has no room for its {entry}"
            if candidate.surges:
                return refuse("Protected", Remedy.RAISE_QUOTA, template + " twice.", quota=ref, entry=entry)
            return might_not_return(Remedy.RAISE_QUOTA, template + ".", quota=ref, entry=entry)
    return None


def _has_room_soon(quota: Quota, candidate: Candidate, simulation: Simulation) -> bool:
    """A quota counts a pod until it is gone, and for a moment longer."""
    snapshot = simulation.snapshot
    namespace = candidate.pod.namespace
    leaving = {pod.uid: pod for pod in terminating_pods(simulation.scheduler.state) if pod.namespace == namespace}
    gone = (pod for pod in simulation.history.leaving if pod.namespace == namespace and pod.key not in snapshot.pods)
    latest_gone = list(gone)[-1:]
    return _refused_by(quota, snapshot, candidate, [*leaving.values(), *latest_gone]) is None


def _resource_of(entry: str) -> str | None:
    """What an entry of a quota limits, such as cpu for limits.cpu. None if it is not about pods."""
    if entry in ("pods", "count/pods"):
        return "pods"
    if entry in _BY_REQUEST:
        return entry
    prefix, _, resource = entry.partition(".")
    if prefix == "limits" or (prefix == "requests" and resource != "storage"):
        return resource
    return None


def _sets(spec: PodSpec, entry: str, resource: str) -> bool:
    """Every container has to, unless the pod has resources of its own."""
    if spec.resources.requests or spec.resources.limits:
        return True
    given = (container.resources for container in spec.containers + spec.init_containers)
    if entry.startswith("limits."):
        return all(resource in each.limits for each in given)
    return all(resource in each.requests or resource in each.limits for each in given)


def _charge(pod: Pod, entry: str, resource: str) -> int:
    if entry in ("pods", "count/pods"):
        return 1
    if entry.startswith("limits."):
        return pod_limits(pod.shape.spec).get(resource, 0)
    return pod.shape.requests.get(resource, 0)
