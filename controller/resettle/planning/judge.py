"""Puts one misplaced pod through the checks, and says whether it moves or why it stays."""

from itertools import groupby, takewhile

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.checks.landing import replacement_fits_a_better_node
from resettle.planning.checks.table import CHECKS, PROTECTIONS, Check, applying_to
from resettle.planning.refusal import Remedy
from resettle.planning.rules import RuleViolation
from resettle.planning.simulation import Simulation
from resettle.planning.surge_conditions import may_surge, surge_obstacle
from resettle.planning.verdicts import BlockedPod, PlannedMove, Verdict
from resettle.scheduler.terms import Terms

_PLACE_IN_TABLE = {check.name: place for place, check in enumerate((*PROTECTIONS, *CHECKS))}
_AFTER_LANDING = {
    check.name for check in takewhile(lambda check: Exemption.NO_LANDING not in check.not_for, CHECKS[::-1])
}
_BEFORE_LANDING = (*PROTECTIONS, *takewhile(lambda check: check.function is not replacement_fits_a_better_node, CHECKS))


def judge(
    simulation: Simulation, pod: Pod, violations: list[RuleViolation], exemptions: frozenset[Exemption] = frozenset()
) -> Verdict:
    """`violations` come most pressing first. The simulation is left as it was."""
    if not simulation.spec.surges or pod.finished or pod.owner is None:
        return _verdict(simulation, pod, violations, exemptions)
    if obstacle := surge_obstacle(simulation, pod):
        return replace(_verdict(simulation, pod, violations, exemptions), why_no_surge=obstacle)

    as_surge = _verdict(simulation, pod, violations, exemptions | {Exemption.SURGE})
    # What passes in a moment is no reason to take the pod down, and neither is what its own last try has left.
    was_tried = pod.uid in simulation.surged
    if isinstance(as_surge, PlannedMove) or as_surge.refusal.transient or was_tried:
        return as_surge
    plain = _verdict(simulation, pod, violations, exemptions)
    if isinstance(plain, BlockedPod) and _nearness_to_move(plain) <= _nearness_to_move(as_surge):
        return as_surge
    return replace(plain, why_no_surge=as_surge.refusal)


def first_look(simulation: Simulation, pod: Pod, violations: list[RuleViolation]) -> BlockedPod | None:
    """Return why the pod stays wherever it could land, or None if that has to be found out."""
    # The planner orders other moves by what a full look finds of the pods that need this one nearby.
    if any(not term.anti for term, _ in simulation.scheduler.state.part(Terms).selecting(pod)):
        return None
    verdict = judge(simulation, pod, violations, frozenset([Exemption.NO_LANDING]))
    if isinstance(verdict, PlannedMove):
        return None
    if not is_held_back(verdict) or verdict.pod.finished:
        return verdict
    refusal = verdict.refusal.followed_by(" resettle has not looked for a better node for it.")
    return replace(verdict, refusal=replace(refusal, is_first_look=True))


def is_held_back(verdict: Verdict) -> bool:
    """Return whether the check that has refused the pod is a limit, a freeze or a halt, which come last."""
    return isinstance(verdict, BlockedPod) and verdict.failed_check in _AFTER_LANDING


def free_to_leave(simulation: Simulation, pod: Pod, violation: RuleViolation) -> Candidate | BlockedPod:
    """Ask only the checks that need no landing, which are the cheap ones. What passes in a moment is no obstacle."""
    ways = [frozenset([Exemption.SURGE])] if may_surge(simulation, pod) else []
    blocked = []
    for exemptions in (*ways, frozenset[Exemption]()):
        candidate = Candidate(simulation, pod, [violation], exemptions, judge)
        stays = _first_failure(_BEFORE_LANDING, candidate, simulation)
        if stays is None or stays.refusal.transient:
            return candidate
        blocked.append(stays)
    return blocked[0]


def _nearness_to_move(blocked: BlockedPod) -> tuple[bool, bool, int]:
    refusal = blocked.refusal
    return refusal.transient, refusal.remedy is Remedy.EVICT_FOR_NEW_NODE, _PLACE_IN_TABLE[blocked.failed_check]


def _verdict(
    simulation: Simulation, pod: Pod, violations: list[RuleViolation], exemptions: frozenset[Exemption]
) -> Verdict:
    blocked = []
    unprotected = []
    for violation in violations:
        candidate = Candidate(simulation, pod, [violation], exemptions, judge)
        if stays := _first_failure(PROTECTIONS, candidate, simulation):
            blocked.append(stays)
        else:
            unprotected.append(violation)

    # A pod that cannot move for a hard rule may still move for a soft one, for which other nodes are better.
    for _, of_one_tier in groupby(unprotected, key=lambda each: each.violation.tier):
        candidate = Candidate(simulation, pod, list(of_one_tier), exemptions, judge)
        stays = _first_failure(CHECKS, candidate, simulation)
        if stays is None:
            return candidate.move
        blocked.append(stays)
    return _to_report(blocked)


def _first_failure(checks: tuple[Check, ...], candidate: Candidate, simulation: Simulation) -> BlockedPod | None:
    for check in applying_to(candidate, checks):
        refusal = check.function(candidate, simulation)
        if refusal and candidate.heeds(refusal):
            cause = candidate.violations[0].cause
            return BlockedPod(candidate.pod, candidate.workload, cause, refusal, check.name, candidate.surges)
    return None


def _to_report(blocked: list[BlockedPod]) -> BlockedPod:
    """The report gives the refusal for the most pressing rule. Within a tier, any other is preferred to Protected."""
    chosen = min(blocked, key=lambda each: (each.cause.violation.tier, each.refusal.reason == "Protected"))
    # The planner reorders moves by these, whichever refusal is reported.
    needed_by = tuple(key for each in blocked for key in each.refusal.needed_by)
    if not needed_by:
        return chosen
    return replace(chosen, refusal=replace(chosen.refusal, needed_by=needed_by))
