"""Every check, in order. The first that refuses gives the pod's reason for staying.

To add one, write a function like the others and give it a row here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from resettle.planning.checks import (
    admission,
    availability,
    budgets,
    earlier_moves,
    landing,
    limits,
    pod_affinity,
    predictability,
    protections,
    rollouts,
    volumes,
)
from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.refusal import Refusal
from resettle.planning.simulation import Simulation

WHAT_IF = Exemption.WHAT_IF
RENEWAL = Exemption.RENEWAL
BROKEN_POD = Exemption.BROKEN_POD
BROKEN_RENEWAL = Exemption.BROKEN_RENEWAL
NEW_NODE = Exemption.NEW_NODE
SURGE = Exemption.SURGE
SEVERAL_RUNS = Exemption.SEVERAL_RUNS
NO_LANDING = Exemption.NO_LANDING


@dataclass(frozen=True, eq=False)
class Check:
    function: Callable[[Candidate, Simulation], Refusal | None]
    not_for: tuple[Exemption, ...] = ()
    # A finished pod gets no replacement, and neither does one with no owner, so few checks concern them.
    also_finished_pods: bool = False
    # Each of these builds on those before it, so a pod is told only of the first that fails.
    in_series: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__


def applying_to(candidate: Candidate, checks: tuple[Check, ...]) -> list[Check]:
    return _applying(checks, candidate.exemptions, candidate.is_replaced)


@cache
def _applying(checks: tuple[Check, ...], exemptions: frozenset[Exemption], is_replaced: bool) -> list[Check]:
    not_exempt = (check for check in checks if exemptions.isdisjoint(check.not_for))
    return [check for check in not_exempt if check.also_finished_pods or is_replaced]


# Asked for each broken rule by itself, since each profile of a policy can protect other pods.
PROTECTIONS = (
    Check(protections.pod_is_evictable, also_finished_pods=True),
    Check(protections.policy_does_not_protect_pod, not_for=(WHAT_IF,), also_finished_pods=True),
)

# Asked for all the rules of one tier together. The costly ones, which schedule the replacement, come late.
CHECKS = (
    Check(earlier_moves.workload_is_not_restricted, also_finished_pods=True),
    Check(earlier_moves.namespace_is_not_held, not_for=(WHAT_IF,), also_finished_pods=True),
    Check(earlier_moves.violation_outlasts_migrations),
    Check(predictability.objects_are_readable, also_finished_pods=True),
    Check(admission.owner_can_create_pod),
    Check(admission.quota_has_room),
    Check(admission.job_survives_eviction, not_for=(WHAT_IF,)),
    Check(rollouts.rollout_is_finished, not_for=(WHAT_IF, BROKEN_RENEWAL)),
    Check(rollouts.workload_has_all_its_pods, not_for=(WHAT_IF, BROKEN_RENEWAL)),
    Check(rollouts.returns_at_same_revision, not_for=(WHAT_IF,)),
    Check(rollouts.lower_ordinals_are_ready, not_for=(WHAT_IF,)),
    Check(predictability.claims_can_be_followed, in_series=True),
    Check(predictability.template_names_no_node, in_series=True),
    Check(predictability.scheduling_can_be_modelled, in_series=True),
    Check(predictability.devices_can_be_modelled, in_series=True),
    Check(volumes.volumes_reach_a_better_node, in_series=True),
    Check(volumes.volumes_can_change_node, not_for=(RENEWAL,), in_series=True),
    Check(budgets.budget_allows_eviction, also_finished_pods=True),
    Check(availability.downtime_is_allowed, not_for=(WHAT_IF, BROKEN_POD, SURGE)),
    Check(availability.enough_pods_are_available, not_for=(WHAT_IF, BROKEN_POD)),
    Check(availability.newest_pod_is_ready, not_for=(WHAT_IF, BROKEN_POD)),
    Check(landing.replacement_fits_a_better_node, not_for=(NEW_NODE, NO_LANDING), in_series=True),
    Check(landing.pending_pods_leave_room, not_for=(NEW_NODE, NO_LANDING), in_series=True),
    Check(landing.replacement_can_wait_for_original, not_for=(NEW_NODE, SURGE, NO_LANDING), in_series=True),
    Check(landing.scheduler_scores_are_known, not_for=(NEW_NODE, NO_LANDING), in_series=True),
    Check(landing.every_possible_node_is_better, not_for=(NEW_NODE, NO_LANDING), in_series=True),
    Check(volumes.renewal_stays_with_its_volumes, not_for=(NO_LANDING,), in_series=True),
    Check(pod_affinity.dependent_pods_can_follow, not_for=(NO_LANDING,), in_series=True),
    Check(availability.a_proven_pod_stays, not_for=(WHAT_IF, BROKEN_POD, SEVERAL_RUNS, NO_LANDING)),
    Check(limits.few_nodes_are_unready, not_for=(WHAT_IF,), also_finished_pods=True),
    Check(earlier_moves.cluster_is_not_halted, not_for=(WHAT_IF,), also_finished_pods=True),
    Check(limits.policy_is_not_frozen, not_for=(WHAT_IF,), also_finished_pods=True),
    Check(limits.team_allows_the_time, not_for=(WHAT_IF,), also_finished_pods=True),
    Check(limits.limits_are_not_reached, not_for=(WHAT_IF, SEVERAL_RUNS), also_finished_pods=True, in_series=True),
)
