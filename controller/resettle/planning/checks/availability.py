"""Whether a workload can spare a pod, apart from what a PodDisruptionBudget says."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from resettle.model.durations import parse_duration
from resettle.model.pods import Pod
from resettle.model.selectors import Selector
from resettle.model.snapshot import Snapshot
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Flag
from resettle.scheduler.indexes import in_namespace


def downtime_is_allowed(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Unlike a protection, this holds for a hard rule too, and no annotation lifts it."""
    if simulation.spec.allow_downtime or candidate.workload_pods.size != 1:
        return None
    template = "it is its workload's only replica, and would be down while it moves"
    template += "." if candidate.rule.drain else " (allowDowntime)."
    refusal = refuse("Protected", Remedy.RELAX_PROTECTION, template).lifted_by("allowDowntime", True)
    return refusal.in_drain_lifted_by(Flag.ALLOW_DOWNTIME)


def enough_pods_are_available(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Without a budget, a workload may be one pod short. With one, it still keeps its last available pod."""
    pod = candidate.pod
    pods = candidate.workload_pods
    missing = pods.others_unavailable(pod)
    if not missing:
        return None
    is_last_available = pod.key not in pods.unavailable and not pods.others_available(pod)
    if candidate.budgets and not is_last_available:
        return None
    unavailable = sorted(pods.unavailable.values(), key=lambda each: each.name)
    refusal = refuse(
        "WorkloadUnsettled",
        Remedy.REPAIR_WORKLOAD,
        "{workload} is already {missing:pod} short ({unavailable}).",
        workload=candidate.workload,
        missing=missing,
        unavailable=[ObjectRef.of_pod(each) for each in unavailable if each.key != pod.key],
    ).in_drain_lifted_by(Flag.ALLOW_DOWNTIME)
    return refusal.as_transient(all(_only_lacks_min_ready_seconds(simulation.snapshot, each) for each in unavailable))


def newest_pod_is_ready(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """The newest pod is the best sign of how a replacement would fare, and a budget knows nothing of that."""
    pod = candidate.workload_pods.unready_newest(ignoring=simulation.unsettled)
    if pod is None:
        return None
    return refuse(
        "WorkloadUnsettled",
        Remedy.REPAIR_WORKLOAD,
        "the newest pod of {workload}, {newest}, is not Ready, so a replacement might not be either.",
        workload=candidate.workload,
        newest=ObjectRef.of_pod(pod),
    ).in_drain_lifted_by(Flag.ALLOW_DOWNTIME)


def a_proven_pod_stays(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """New pods can fail long after they have settled, and would then leave the workload with no Ready pod."""
    min_age = candidate.rule.protect.min_pod_age
    seconds = parse_duration(min_age)
    pods = candidate.workload_pods
    if not seconds or pods.size == 1:
        return None
    proven = pods.ready_for(seconds)
    if [pod.key for pod in islice(proven, 2)] != [candidate.pod.key]:
        return None
    template = (
        "it is the last pod of {workload} that has been Ready for protect.minPodAge ({min_age}). "
        "It can move once a new one has."
    )
    refusal = refuse("Protected", Remedy.WAIT_FOR_NEW_PODS, template, workload=candidate.workload, min_age=min_age)
    ready_since = pods.first_ready_beside(candidate.pod)
    return refusal.ending_at(ready_since and ready_since + timedelta(seconds=seconds))


def services_of(simulation: Simulation, pod: Pod) -> Iterator[str]:
    """Yield the names of the Services that select the pod."""
    for service in in_namespace(simulation.scheduler.state, "Service", pod.namespace):
        if service.spec.selector and Selector.of(service.spec.selector).matches(pod.labels):
            yield service.name


def _only_lacks_min_ready_seconds(snapshot: Snapshot, pod: Pod) -> bool:
    node = snapshot.nodes.get(pod.node)
    return pod.ready and node is not None and node.ready
