"""Pods and workloads that are left alone because of earlier moves."""

from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation


def run_has_not_excluded_pod(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A live run moves a pod once, and stops a workload at its first failure. `execution.run_state` says when."""
    return simulation.history.exclusion(candidate.pod, candidate.workload)


def workload_is_not_backing_off(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Without a pause, each scheduled run would repeat a move that does not help. `operator.memory` says when."""
    cause = simulation.history.backing_off.get(candidate.workload.key)
    if not cause:
        return None
    return refuse("BackingOff", Remedy.WAIT, "{cause}", cause=cause, workload=candidate.workload)
