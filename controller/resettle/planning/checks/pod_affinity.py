"""Pods that have an affinity to the one that would move."""

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.rules import RuleViolation
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod
from resettle.strategies.base import Tier


def dependent_pods_can_follow(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A pod may leave those that need it only if they are misplaced as well, and can move after it."""
    landing = candidate.move.landing
    possible_nodes = landing.winners if landing else simulation.scheduler.nodes.all
    dependents = candidate.nodes.left_behind_from(possible_nodes)
    if not dependents:
        return None
    stuck = _first_well_placed(dependents, simulation) or _first_blocked(dependents, candidate, simulation)
    if stuck is None:
        return None
    template = "{dependent.key} has an affinity to it, and would not follow."
    refusal = refuse("NoBetterNode", Remedy.MOVE_PODS_TOGETHER, template, dependent=ObjectRef.of_pod(stuck))
    return replace(refusal, needed_by=tuple(pod.key for pod in dependents))


def _first_well_placed(pods: list[Pod], simulation: Simulation) -> Pod | None:
    """The move would make such a pod misplaced, and so cause another."""
    return next((pod for pod in pods if not simulation.rules.broken_by(pod)), None)


def _first_blocked(pods: list[Pod], candidate: Candidate, simulation: Simulation) -> Pod | None:
    with simulation.trial([candidate.move]):
        for pod in pods:
            if simulation.scheduler.state.pods.get(pod.key) is not pod:
                continue  # It has moved in this trial.
            violations = _sure_to_move_it(pod, candidate, simulation)
            if not violations:
                return pod
            verdict = candidate.judge(simulation, pod, violations)
            if isinstance(verdict, BlockedPod):
                return pod
            simulation.apply(verdict)
    return None


def _sure_to_move_it(dependent: Pod, candidate: Candidate, simulation: Simulation) -> list[RuleViolation]:
    """Return the violations that only this pod's own move can mend. Another pod's move could mend a soft one."""
    moved_for = candidate.violations[0]
    if moved_for.rule.strategy.empties_nodes and dependent.node == candidate.pod.node:
        return [moved_for]
    broken = simulation.rules.broken_by(dependent).of_pod
    return [each for each in broken if each.violation.tier == Tier.HARD or each.rule.name == "podAffinity"]
