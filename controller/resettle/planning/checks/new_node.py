"""When a pod that fits nowhere may be evicted all the same, so that an autoscaler adds a node for it."""

from msgspec.structs import replace

from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.placement.autoscaler import Help, new_node_for, pod_waiting_for_new_node
from resettle.planning.placement.unsafe_nodes import unable_to_start
from resettle.planning.refusal import ObjectRef, Refusal, Remedy
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Flag
from resettle.strategies.base import Tier


def new_node_would_help(candidate: Candidate, simulation: Simulation) -> Help:
    # A new node takes minutes. Only a hard rule is worth that, and only while some replica serves.
    if candidate.tier != Tier.HARD or _leaves_none_serving(candidate):
        return Help.NO
    # With the autoscaler off, the answer is only for naming that setting, which a what-if has no use for.
    if not simulation.spec.autoscaler.enabled and Exemption.WHAT_IF in candidate.exemptions:
        return Help.NO
    forecast = candidate.prediction.forecast
    # If any node fits, the replacement would go there, and no autoscaler would act.
    if forecast.fits:
        return Help.NO
    allowed = candidate.rule.destinations
    for _, unfit in unable_to_start(simulation, candidate.pod, candidate.replacement, candidate.surges):
        allowed = allowed & ~unfit
    with candidate.as_scheduled():
        return new_node_for(simulation, candidate.replacement, forecast.placement.filters, allowed, candidate.rule)


def needs_new_node(refusal: Refusal, candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """The refusal with the remedy that an autoscaler offers, if there is one."""
    found = Help.NO if refusal.transient else new_node_would_help(candidate, simulation)
    is_enabled = simulation.spec.autoscaler.enabled
    if found is Help.WITH_LABELS:
        return replace(refusal, remedy=Remedy.DESCRIBE_NEW_NODES).lifted_by("autoscaler.nodeLabels")
    if found is Help.WITH_EVERY_ZONE and is_enabled:
        return for_every_zone(refusal)
    if is_enabled and found is Help.NO and _stays_as_last_available(candidate):
        return refusal.followed_by(" Its workload's last available pod never waits for a new node.")
    if found is not Help.YES:
        return None
    # A pod that waits already suggests that no node is coming.
    if pending := simulation.part(pod_waiting_for_new_node):
        return refusal.followed_by(" {pending.key} already waits for a new node.", pending=ObjectRef.of_pod(pending))
    if is_enabled:
        return replace(refusal, remedy=Remedy.EVICT_FOR_NEW_NODE)
    return replace(refusal, remedy=Remedy.ENABLE_AUTOSCALER, flag=Flag.WAIT_FOR_AUTOSCALER).lifted_by(
        "autoscaler.enabled", True
    )


def for_every_zone(refusal: Refusal) -> Refusal:
    return replace(refusal, remedy=Remedy.EXPECT_EVERY_ZONE).lifted_by("autoscaler.everyZone", True)


def _stays_as_last_available(candidate: Candidate) -> bool:
    return _leaves_none_serving(candidate) and candidate.tier == Tier.HARD and not candidate.prediction.forecast.fits


def _leaves_none_serving(candidate: Candidate) -> bool:
    return not candidate.surges and candidate.workload_pods.others_available(candidate.pod) < 1
