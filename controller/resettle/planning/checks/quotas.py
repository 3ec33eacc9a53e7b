"""ResourceQuotas, judged as admission would judge the replacement."""

from resettle.model.context import Quota
from resettle.model.pod_spec import PodSpec
from resettle.model.pods import Pod
from resettle.model.quantities import amount
from resettle.model.requests import pod_limits
from resettle.model.snapshot import Snapshot
from resettle.planning.checks.admission import might_not_return
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.indexes import in_namespace, terminating_pods

# A quota's entry of such a name, with no prefix, limits requests.
_BY_REQUEST = ("cpu", "memory", "ephemeral-storage")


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
            return might_not_return(Remedy.CHANGE_TEMPLATE, template, quota=ref, entry=entry)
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
