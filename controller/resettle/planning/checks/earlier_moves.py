"""Pods and workloads that are left alone because of earlier moves."""

from resettle.model.workloads import Workload
from resettle.planning.checks.candidate import Candidate
from resettle.planning.history import Pause
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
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
    leaving = []
    arriving = []
    for move in simulation.history.migrations:
        pod = state.pods.get(move.pod.key)
        if pod and pod.uid == move.pod.uid and pod.uid != candidate.pod.uid:
            leaving.append(pod)
            if move.replacement and move.to in state.nodes.index:
                arriving.append(move.replacement)
    if not leaving:
        return None
    with state.supposing(added=arriving, removed=leaving):
        if any(each.rule.strategy.violation(candidate.pod) for each in candidate.violations):
            return None
    nearest_first = sorted(leaving, key=lambda pod: pod.node != candidate.pod.node)
    return refuse(
        "EvictionRefused",
        Remedy.RUN_AGAIN,
        "a webhook refused the eviction of {pods}, and may have begun a migration, which would mend this too.",
        pods=[ObjectRef.of_pod(pod) for pod in nearest_first],
    )
