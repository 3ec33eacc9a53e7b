"""What would keep the replacement from being made at all."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from resettle.model.context import Quota
from resettle.model.pods import Pod
from resettle.model.quantities import amount
from resettle.model.snapshot import Snapshot, is_built_in
from resettle.planning.plan import Refusal
from resettle.planning.roster import Roster

_BY_REQUEST = ("cpu", "memory", "ephemeral-storage")


def _charge(pod: Pod, name: str) -> tuple[str, int] | None:
    """The resource and the amount for which an entry of a quota charges this pod. None if it is not about pods."""
    if name in ("pods", "count/pods"):
        return "pods", 1
    prefix, _, resource = name.partition(".")
    if prefix == "limits":
        limits = (container.resources.limits.get(resource, 0) for container in pod.shape.spec.containers)
        return resource, sum(amount(resource, limit) for limit in limits)
    if name in _BY_REQUEST or (prefix == "requests" and resource != "storage"):
        return resource or name, pod.shape.requests.get(resource or name, 0)
    return None


class Creation:
    def __init__(self, snapshot: Snapshot, roster: Roster) -> None:
        self._snapshot, self._roster = snapshot, roster

    def refusal(self, pod: Pod, replacement: Pod, imposed: bool) -> Refusal | None:
        """An `imposed` eviction, as in a drain, takes no care of a Job's failures."""
        if why := next(self._obstacles(pod, replacement), None) or (None if imposed else self._of_job(pod)):
            return Refusal("Protected", f"it might not come back: {why}.")
        return None

    def _obstacles(self, pod: Pod, replacement: Pod) -> Iterator[str]:
        snapshot, spec = self._snapshot, replacement.shape.spec
        if (namespace := snapshot.namespaces.get(pod.namespace)) and namespace.metadata.deletion_timestamp:
            yield "its namespace is being deleted"
        if owner := snapshot.owner(pod.namespace, pod.owner):
            top = snapshot.owner(pod.namespace, owner.metadata.controller) or owner
            if owner.metadata.deletion_timestamp or top.metadata.deletion_timestamp:
                yield "its owner is being deleted"
        elif pod.owner and is_built_in(pod.owner) and pod.owner_kind in snapshot.kinds:
            yield f"its owner, {pod.owner_kind} {pod.owner.name}, is gone"
        for kind, name in (("PriorityClass", spec.priority_class_name), ("RuntimeClass", spec.runtime_class_name)):
            if name and kind in snapshot.kinds and name not in snapshot.table(kind):
                yield f"its {kind} {name} is gone"
        for quota in self._quotas.get(pod.namespace, ()):
            yield from self._of_quota(pod, replacement, quota)

    def _of_job(self, pod: Pod) -> str | None:
        job = self._snapshot.owner(pod.namespace, pod.owner)
        if job is None or pod.owner_kind != "Job":
            return None
        name, spec = f"Job {job.name}", job.spec
        if spec.suspend:
            return f"{name} is suspended"
        for rule in spec.pod_failure_policy.rules if spec.pod_failure_policy else ():
            evicted = any(c.type == "DisruptionTarget" and c.status in ("", "True") for c in rule.on_pod_conditions)
            # An evicted pod's exit code is not known beforehand.
            if rule.action in ("FailJob", "FailIndex") and (evicted or not rule.on_pod_conditions):
                return f"the podFailurePolicy of {name} could fail it"
            if evicted and rule.action == "Ignore":
                return None
            if evicted or (rule.action == "Count" and not rule.on_pod_conditions):
                break
        limit = spec.backoff_limit if spec.backoff_limit_per_index is None else spec.backoff_limit_per_index
        if job.status.failed + self._roster.crew(pod).moved >= limit:
            return f"an eviction counts as a failure, and one more would pass the backoffLimit of {name} ({limit})"
        return None

    @cached_property
    def _quotas(self) -> dict[str, list[Quota]]:
        quotas = defaultdict(list)
        for key in sorted(self._snapshot.quotas):
            quotas[key.partition("/")[0]].append(self._snapshot.quotas[key])
        return quotas

    def _of_quota(self, pod: Pod, replacement: Pod, quota: Quota) -> Iterator[str]:
        # Of the scopes, only these two are told from the pod. The others are taken to apply.
        if ("NotBestEffort" if replacement.shape.qos == "BestEffort" else "BestEffort") in quota.spec.scopes:
            return
        if ("ResourceQuota", quota.metadata.key) in self._snapshot.unreadable:
            yield f"the ResourceQuota {quota.name} could not be read"
        scoped = bool(quota.spec.scopes or quota.spec.scope_selector)
        for name, hard in quota.status.hard.items():
            if (new := _charge(replacement, name)) is None or (old := _charge(pod, name)) is None:
                continue
            resource, wanted = new
            if not wanted and resource in ("cpu", "memory") and not scoped:
                yield f"the ResourceQuota {quota.name} refuses pods that do not set {name}"
            used = amount(resource, quota.status.used.get(name, 0))
            if wanted and max(0, used - old[1]) + wanted > amount(resource, hard):
                yield f"the ResourceQuota {quota.name} has no room for its {name}"
