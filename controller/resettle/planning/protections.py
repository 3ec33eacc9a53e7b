"""Which pods stay because of what they are, wherever they could go."""

from collections.abc import Iterator

from resettle.model.durations import parse_duration, show_duration
from resettle.model.pods import Pod
from resettle.model.shapes import SYSTEM_CRITICAL
from resettle.model.snapshot import Snapshot, is_built_in
from resettle.planning.annotations import opt_out, opts_in
from resettle.planning.roster import Roster
from resettle.policy.safety import Protect
from resettle.scheduler.claims import claims_of
from resettle.strategies.base import Tier, Violation
from resettle.wording import counted

_COME_BACK = ("ReplicaSet", "StatefulSet", "ReplicationController")
_OWN_LABEL = ("app.kubernetes.io/name", "resettle")


class Protections:
    def __init__(self, snapshot: Snapshot, settings: Protect) -> None:
        self._snapshot, self._settings = snapshot, settings
        self._min_age = parse_duration(settings.min_pod_age)

    def of(self, pod: Pod, violation: Violation | None, roster: Roster, has_budget: bool) -> Iterator[str]:
        """Everything that protects the pod, the most lasting first."""
        yield from self._absolute(pod)
        if not opts_in(pod):
            yield from self._by_owner(pod)
            yield from self._by_priority(pod)
            yield from self._by_storage(pod)
            yield from self._by_workload(pod, violation, roster, has_budget)
            yield from self._by_age(pod)

    def _absolute(self, pod: Pod) -> Iterator[str]:
        """What neither a policy nor an opt-in can lift."""
        if pod.static:
            yield "it is a static pod, which its kubelet runs."
        elif pod.owner is None and (pod.phase != "Failed" or (self._settings.failed_bare_pods and not opts_in(pod))):
            yield "it has no owner, so nothing would replace it."
        if why := opt_out(self._snapshot, pod):
            yield f"{why}."
        if pod.labels.get(_OWN_LABEL[0]) == _OWN_LABEL[1]:
            yield "it is resettle's own pod."
        if pod.terminating or pod.annotations.eviction_in_progress is not None:
            yield "it is already on its way out."
        if (node := self._snapshot.nodes.get(pod.node)) and not node.ready:
            yield "its node is not Ready, so an evicted pod might never finish terminating."

    def _by_owner(self, pod: Pod) -> Iterator[str]:
        allowed, kind = self._settings.allow_owner_kinds, pod.owner_kind
        if pod.owner is None or kind in allowed or (kind in _COME_BACK and is_built_in(pod.owner)):
            return
        if kind == "DaemonSet":
            yield f"it belongs to DaemonSet {pod.owner.name}, which would put it back on the same node."
        elif "*" not in allowed and not pod.finished:
            yield f"its owner, {kind} {pod.owner.name}, may not replace it. protect.allowOwnerKinds can allow {kind}."

    def _by_priority(self, pod: Pod) -> Iterator[str]:
        priority, threshold = pod.shape.priority, self._settings.priority_threshold
        if self._settings.system_critical and priority >= SYSTEM_CRITICAL:
            yield "it is system-critical (protect.systemCritical)."
        if threshold:
            named = self._snapshot.priority_classes.get(threshold.class_name or "")
            unreadable = ("PriorityClass", threshold.class_name) in self._snapshot.unreadable
            value = named.value if named and not unreadable else threshold.value
            if value is None:
                yield f"protect.priorityThreshold names the PriorityClass {threshold.class_name}, which was not found."
            elif priority >= value:
                yield f"its priority, {priority}, is not under protect.priorityThreshold ({value})."

    def _by_storage(self, pod: Pod) -> Iterator[str]:
        settings = self._settings
        for name, kind in self._local_volumes(pod):
            yield f"its {kind} volume {name} would be lost. protect.disposableVolumes can name it."
        for key, claim in claims_of(self._snapshot, pod) if settings.claims or settings.storage_classes else ():
            name = key.partition("/")[2]
            if settings.claims:
                yield f"it has the claim {name} (protect.claims)."
            elif claim is None:
                yield f"its claim {name} was not found, and could be of a class in protect.storageClasses."
            elif not claim.storage_class:
                yield f"its claim {name} has no class, so protect.storageClasses cannot rule it out."
            elif claim.storage_class in settings.storage_classes:
                yield f"its claim {name} is of the class {claim.storage_class} (protect.storageClasses)."
        if settings.resource_claims and pod.shape.spec.resource_claims:
            yield "it has a ResourceClaim (protect.resourceClaims)."

    def _local_volumes(self, pod: Pod) -> Iterator[tuple[str, str]]:
        mode = self._settings.local_storage
        local = [volume for volume in pod.shape.spec.volumes if volume.empty_dir or volume.host_path]
        if mode == "None" or not local:
            return
        disposable = set(self._settings.disposable_volumes)
        if mode == "Disk":
            disposable.update(name.strip() for name in pod.annotations.safe_local_volumes.split(","))
            disposable.update(
                v.name for v in local if v.empty_dir and v.empty_dir.medium.startswith(("Memory", "Huge"))
            )
            owner = self._snapshot.owner(pod.namespace, pod.owner)
            if owner and owner.spec.template:
                # What the template lacks was injected, as by a service mesh, and will be again.
                disposable.update({v.name for v in local} - {v.name for v in owner.spec.template.spec.volumes})
        yield from ((v.name, "hostPath" if v.host_path else "emptyDir") for v in local if v.name not in disposable)

    def _by_workload(self, pod: Pod, violation: Violation | None, roster: Roster, has_budget: bool) -> Iterator[str]:
        settings = self._settings
        if settings.without_budget and not has_budget:
            yield "no PodDisruptionBudget covers it (protect.withoutBudget)."
        if pod.owner is None:
            return
        if settings.min_replicas > 1 and (number := roster.siblings(pod)) < settings.min_replicas:
            yield f"its owner has {counted(number, 'pod')}, under protect.minReplicas ({settings.min_replicas})."
        excused = violation and (violation.tier == Tier.HARD or (violation.tier == Tier.RENEWAL and not pod.ready))
        if settings.only_replica and not excused and pod.active and roster.size(pod) == 1:
            yield "it is its workload's only replica, which moves only for a hard rule (protect.onlyReplica)."

    def _by_age(self, pod: Pod) -> Iterator[str]:
        if not self._min_age:
            return
        now, started = self._snapshot.taken_at, pod.status.start_time
        age = min(pod.age(now), max(0.0, (now - started).total_seconds())) if started else pod.age(now)
        if pod.node and not started and pod.phase == "Pending":
            yield "its kubelet has not started it yet (protect.minPodAge)."
        elif age < self._min_age:
            yield f"it is {show_duration(age)} old, under protect.minPodAge ({self._settings.min_pod_age})."
