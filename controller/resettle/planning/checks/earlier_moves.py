"""Pods and workloads that are left alone because of earlier moves."""

from resettle.model.workloads import Workload
from resettle.planning.checks.candidate import Candidate
from resettle.planning.history import Pause
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.indexes import migrating_pods
from resettle.strategies.base import Tier


def run_has_not_excluded_pod(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A live run moves a pod once, and stops a workload at its first failure. `execution.run_state` says when."""
    return simulation.history.exclusion(candidate.pod, candidate.workload)


def workload_is_not_backing_off(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Without a pause, each scheduled run would repeat a move that does not help. `coordination.back_off` says when."""
    pause = simulation.history.remembered.pauses.get(candidate.workload.key)
    if pause is None or (pause.soft_only and candidate.tier != Tier.SOFT):
        return None
    return backing_off(candidate.workload, pause)


def backing_off(workload: Workload, pause: Pause) -> Refusal:
    return refuse("BackingOff", Remedy.END_PAUSE, "{cause}", cause=pause.why, workload=workload)


def violation_outlasts_migrations(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A webhook may refuse an eviction and move the pod by itself, as for a virtual machine. That move counts.

    It counts only here: the pod's room is not free for another until it has really left.
    """
    state = simulation.scheduler.state
    leaving = {pod.key: pod for pod in migrating_pods(state) if pod.key in state.pods}
    arriving = []
    for move in simulation.history.migrations:
        pod = state.pods.get(move.pod.key)
        if pod and pod.uid == move.pod.uid and pod.uid != candidate.pod.uid:
            leaving[pod.key] = pod
            if move.replacement and move.to in state.nodes.index:
                arriving.append(move.replacement)
    leaving.pop(candidate.pod.key, None)
    if not leaving:
        return None
    with state.supposing(added=arriving, removed=leaving.values()):
        if any(each.rule.strategy.violation(candidate.pod) for each in candidate.violations):
            return None
    nearest_first = sorted(leaving.values(), key=lambda pod: (pod.node != candidate.pod.node, pod.key))
    nearest = ObjectRef.of_pod(nearest_first[0])
    if nearest_first[0].is_migrating:
        return refuse("Protected", Remedy.WAIT, "{pod.key} is being migrated, which will mend this too.", pod=nearest)
    template = "a webhook refused the eviction of {pod.key}, and may have begun a migration, which would mend this too."
    return refuse("EvictionRefused", Remedy.RUN_AGAIN, template, pod=nearest)
