"""All that is in a blocked pod's way. Planning stops at the first thing, and a user wants to mend them in one go."""

from collections.abc import Iterator

from msgspec.structs import replace

from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.checks.landing import replacement_fits_a_better_node
from resettle.planning.checks.local_storage import last_copies
from resettle.planning.checks.protections import all_protections
from resettle.planning.checks.table import CHECKS, applying_to
from resettle.planning.judge import judge
from resettle.planning.refusal import Refusal, Remedy
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation
from resettle.planning.surge_conditions import may_surge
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
    candidate = Candidate(simulation, blocked.pod, of_tier, _as_it_was_judged(simulation, blocked), judge)
    if refusal := replacement_fits_a_better_node(candidate, simulation):
        later = refusal.preceded_by("once the other pods that are kept have moved, ")
        return replace(blocked, further_refusals=(*blocked.further_refusals, later))
    if candidate.prediction.lands_well(candidate.confidence):
        simulation.apply(candidate.move)
    return blocked


def _as_it_was_judged(simulation: Simulation, blocked: BlockedPod) -> frozenset[Exemption]:
    """A pod that stays because of another has not been judged, and would be tried as a surge first."""
    surges = blocked.as_surge if blocked.failed_check else may_surge(simulation, blocked.pod)
    cases = {Exemption.SURGE: surges, Exemption.NO_LANDING: blocked.refusal.is_first_look}
    return frozenset(exemption for exemption, holds in cases.items() if holds)


def _only_holds_it_back(refusal: Refusal) -> bool:
    """Whether it is lifted by a setting or a budget, and says nothing against the landing."""
    return refusal.reason == "DisruptionBudget" or (refusal.reason == "Protected" and refusal.setting is not None)


def _by_itself(simulation: Simulation, blocked: BlockedPod) -> BlockedPod:
    broken = simulation.rules.broken_by(blocked.pod)
    cause = blocked.cause
    reported = [each for each in broken.all if (each.rule.name, each.rule.profile) == (cause.strategy, cause.profile)]
    if not reported:
        return blocked
    rule, violation, *_ = reported[0]
    if reported[0] in broken.of_pod:
        others = (each for each in broken.of_pod if each.rule is not rule and each.rule.protect == rule.protect)
        reported += [each for each in others if each.violation.tier == violation.tier]
    candidate = Candidate(simulation, blocked.pod, reported, _as_it_was_judged(simulation, blocked), judge)
    if blocked.failed_check:
        further = _worth_telling(rule, blocked.refusal, _refusals_after(blocked.failed_check, candidate, simulation))
    elif reported[0] in broken.of_node:
        # Its node stays whole because of another pod, and it may have obstacles of its own.
        own = _worth_telling(rule, blocked.refusal, _refusals_after("", candidate, simulation))
        told = (blocked.refusal.remedy, blocked.refusal.setting)
        further = (each for each in own if (each.remedy, each.setting) != told)
    else:
        further = iter(())
    return replace(
        blocked,
        last_copies=last_copies(simulation, blocked.pod),
        further_refusals=tuple(further),
        shared_fault=rule.strategy.shared_fault(blocked.pod),
    )


def _worth_telling(rule: Rule, first: Refusal, refusals: Iterator[Refusal]) -> Iterator[Refusal]:
    def is_final(refusal: Refusal) -> bool:
        return refusal.remedy in _FINAL and not (rule.drain and refusal.flag)

    if is_final(first):
        return
    reasons = {first.reason}
    for refusal in refusals:
        # One unsettled workload fails several checks, and is mended once.
        is_told = refusal == first or (refusal.reason == "WorkloadUnsettled" and refusal.reason in reasons)
        # A limit is reached by other pods' moves, and a later run has a new one.
        if not is_told and refusal.remedy is not Remedy.RAISE_LIMIT:
            reasons.add(refusal.reason)
            yield refusal
        if is_final(refusal):
            return


def _refusals_after(failed_check: str, candidate: Candidate, simulation: Simulation) -> Iterator[Refusal]:
    """The checks before that one have passed. A protection can be one of several, so those are all asked again."""
    failed = next((check for check in CHECKS if check.name == failed_check), None)
    if failed is None and Exemption.WHAT_IF not in candidate.exemptions:
        found = all_protections(simulation, candidate.pod, candidate.rule, candidate.tier, candidate.surges)
        yield from filter(candidate.heeds, found)
    series_has_failed = failed is not None and failed.in_series
    later = CHECKS[CHECKS.index(failed) + 1 :] if failed else CHECKS
    for check in applying_to(candidate, later):
        if check.in_series and series_has_failed:
            continue
        refusal = check.function(candidate, simulation)
        if refusal and candidate.heeds(refusal):
            series_has_failed |= check.in_series
            yield refusal
