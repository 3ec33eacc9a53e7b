"""All that is in a blocked pod's way. Planning stops at the first thing, and a user wants to mend them in one go."""

from collections.abc import Iterator
from dataclasses import replace

from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.checks.landing import replacement_fits_a_better_node
from resettle.planning.checks.protections import all_protections, pod_is_evictable
from resettle.planning.checks.table import CHECKS
from resettle.planning.judge import judge
from resettle.planning.refusal import Refusal, Remedy
from resettle.planning.rules import RuleViolation
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod

# With one of these, there is no replacement to ask the later checks about.
_FINAL = (Remedy.NONE, Remedy.ADD_OWNER, Remedy.REPAIR_OBJECT)


def with_all_obstacles(simulation: Simulation, blocked: dict[str, BlockedPod]) -> dict[str, BlockedPod]:
    """Call it on the simulation as the plan leaves it."""
    alone = {key: _by_itself(simulation, blocked[key]) for key in sorted(blocked)}
    with simulation.trial():
        return {key: _after_the_others(simulation, each) for key, each in alone.items()}


def _after_the_others(simulation: Simulation, blocked: BlockedPod) -> BlockedPod:
    """Pods that are freed together compete for room. This applies the move that the pod would then make."""
    if blocked.shared_fault or blocked.pod.finished or not all(map(_only_holds_it_back, blocked.refusals)):
        return blocked
    violations = simulation.rules.broken_by(blocked.pod).of_pod
    of_tier = [each for each in violations if each.violation.tier == blocked.cause.violation.tier]
    if not of_tier:
        return blocked
    candidate = Candidate(simulation, blocked.pod, of_tier, frozenset(), judge, for_report=True)
    if refusal := replacement_fits_a_better_node(candidate, simulation):
        later = refusal.preceded_by("once the other pods that are kept have moved, ")
        return replace(blocked, further_refusals=(*blocked.further_refusals, later))
    if candidate.prediction.lands_well(candidate.confidence):
        simulation.apply(candidate.move)
    return blocked


def _only_holds_it_back(refusal: Refusal) -> bool:
    """Whether it is lifted by a setting or a budget, and says nothing against the landing."""
    return refusal.reason == "DisruptionBudget" or (refusal.reason == "Protected" and refusal.setting is not None)


def _by_itself(simulation: Simulation, blocked: BlockedPod) -> BlockedPod:
    broken = simulation.rules.broken_by(blocked.pod)
    cause = blocked.cause
    reported = [each for each in broken.all if (each.rule.name, each.rule.profile) == (cause.strategy, cause.profile)]
    if not reported:
        return blocked
    blocked = replace(blocked, shared_fault=reported[0].rule.strategy.shared_fault(blocked.pod))
    if reported[0] in broken.of_node:
        # Its node stays whole because of one pod, which may be another.
        found = list(_obstacles(simulation, blocked, reported))
        return replace(blocked, further_refusals=tuple(each for each in found if not _alike(each, blocked.refusal)))

    tier = reported[0].violation.tier
    alongside = [each for each in broken.of_pod if each.violation.tier == tier and each not in reported]
    same_protection = [each for each in alongside if each.rule.protect == reported[0].rule.protect]
    found = list(_obstacles(simulation, blocked, reported + same_protection))
    # The same check has now also worked out its remedy.
    if found and found[0].reason == blocked.refusal.reason:
        return replace(blocked, refusal=found[0], further_refusals=tuple(found[1:]))
    return blocked


def _alike(one: Refusal, other: Refusal) -> bool:
    return (one.reason, one.remedy, one.setting) == (other.reason, other.remedy, other.setting)


def _obstacles(simulation: Simulation, blocked: BlockedPod, violations: list[RuleViolation]) -> Iterator[Refusal]:
    candidate = Candidate(simulation, blocked.pod, violations, frozenset(), judge, for_report=True)
    for refusal in _refusals(simulation, candidate):
        # A limit is reached by other pods' moves, and a later run has a new one.
        if refusal.remedy is not Remedy.RAISE_LIMIT or blocked.refusal.remedy is Remedy.RAISE_LIMIT:
            yield refusal
        if refusal.remedy in _FINAL:
            return


def _refusals(simulation: Simulation, candidate: Candidate) -> Iterator[Refusal]:
    if Exemption.DRAIN not in candidate.exemptions:
        yield from all_protections(simulation, candidate.pod, candidate.rule.protect, candidate.tier)
    elif refusal := pod_is_evictable(candidate, simulation):
        yield refusal
    series_has_failed = False
    reasons = set()
    for check in CHECKS:
        if not check.applies_to(candidate) or (check.in_series and series_has_failed):
            continue
        refusal = check.function(candidate, simulation)
        if refusal is None:
            continue
        series_has_failed |= check.in_series
        # One unsettled workload fails several checks, and is mended once.
        if refusal.reason != "WorkloadUnsettled" or refusal.reason not in reasons:
            yield refusal
        reasons.add(refusal.reason)
