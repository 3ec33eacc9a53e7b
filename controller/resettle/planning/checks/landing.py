"""The promise itself: the replacement fits, and every node that the scheduler could choose for it is better."""

from dataclasses import replace

import numpy as np

from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.volumes import out_of_reach
from resettle.planning.placement import autoscaler
from resettle.planning.placement.forecast import Preempts
from resettle.planning.placement.placer import Placer
from resettle.planning.placement.rejections import rejected_nodes
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.scheduler import passing
from resettle.strategies.base import Tier

_VOLUME_PLUGINS = ("VolumeBinding", "VolumeZone")


def replacement_fits_a_better_node(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """It must fit as things are. Room that preemption would make does not count."""
    if candidate.prediction.fits_a_better_node:
        return None
    # The filters' details are read from the model, so it must be as it was when they ran.
    with simulation.without(candidate.pod):
        if _new_node_would_help(candidate, simulation):
            return _needs_new_node(candidate, simulation)
        refusal = _pinned(candidate, simulation) or _no_node_fits(candidate, simulation)
        return _for_now(refusal, candidate, simulation)


def pending_pods_leave_room(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Pods that are Pending already are ahead of the replacement in the scheduler's queue."""
    pending = candidate.prediction.crowded_out_by
    if pending is None:
        return None
    template = "{pending.key} is Pending, and could take its replacement's place."
    refusal = refuse("NoNodeFits", Remedy.ADD_ROOM, template, pending=ObjectRef.of_pod(pending))
    return _for_now(refusal, candidate, simulation)


def replacement_can_wait_for_original(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """If it fits only once the original is gone, the scheduler must do no harm in the meantime."""
    hazard = candidate.prediction.forecast.hazard
    if hazard is None:
        return None
    if isinstance(hazard, Preempts):
        template = "no node fits while the original terminates, so its replacement might preempt {victim.key}."
        refusal = refuse("NoNodeFits", Remedy.ADD_ROOM, template, victim=ObjectRef.of_pod(hazard.victim))
    else:
        template = "its affinity to its own kind ties its replacement to the terminating original, where none fits."
        refusal = refuse("NoNodeFits", Remedy.CHANGE_TEMPLATE, template)
    return _for_now(refusal, candidate, simulation)


def scheduler_scores_are_known(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A scheduler that we do not know could choose any node that fits. That matters unless all of those are better."""
    prediction = candidate.prediction
    if prediction.scores_known or simulation.spec.allow_unpredictable or not prediction.bad_winners.any():
        return None
    refusal = refuse(
        "Unpredictable",
        Remedy.DESCRIBE_SCHEDULER,
        "resettle does not know how {scheduler} scores, and not every node that fits is better.",
        scheduler=candidate.replacement.shape.scheduler_name,
    )
    return _for_now(refusal, candidate, simulation)


def every_possible_node_is_better(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """The scheduler breaks ties at random, so one bad node among those that could win is enough to refuse."""
    if not candidate.prediction.bad_winners.any():
        return None
    return _for_now(_would_return(candidate, simulation), candidate, simulation)


def _for_now(refusal: Refusal, candidate: Candidate, simulation: Simulation) -> Refusal:
    """The refusal, marked as transient if it ends once the pods that this run has evicted are gone."""
    placer = simulation.part(Placer)
    return refusal.as_transient(placer.lands_well_later(candidate.pod, candidate.replacement_forms, candidate.nodes))


def _no_node_fits(candidate: Candidate, simulation: Simulation) -> Refusal:
    if not candidate.nodes.mending.any():
        return refuse("NoNodeFits", Remedy.ADD_ROOM, "no node in the cluster would mend that.")
    filters = candidate.prediction.forecast.placement.filters
    rejected = rejected_nodes(simulation.scheduler.nodes, candidate.nodes, filters)
    template = "no better node can take its replacement ({rejected})."
    return refuse("NoNodeFits", Remedy.ADD_ROOM, template, rejected=rejected)


def _pinned(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Blames a volume if it rules out all the better nodes that would do, given room."""
    filters = candidate.prediction.forecast.placement.filters
    lasting = [result for result in filters if not result.local and result.plugin not in _VOLUME_PLUGINS]
    return out_of_reach(candidate, simulation, passing(candidate.nodes.better, lasting))


def _new_node_would_help(candidate: Candidate, simulation: Simulation) -> bool:
    forecast = candidate.prediction.forecast
    # If any node fits, the replacement would go there, and no autoscaler would act.
    if not simulation.spec.autoscaler.enabled or forecast.fits:
        return False
    # A new node takes minutes. Only a hard rule is worth that, and only while another replica serves.
    if candidate.tier != Tier.HARD or candidate.workload_pods.others_available(candidate.pod) < 1:
        return False
    return autoscaler.could_help(
        simulation.scheduler, candidate.replacement, forecast.placement.filters, candidate.rule.destinations
    )


def _needs_new_node(candidate: Candidate, simulation: Simulation) -> Refusal:
    refusal = _for_now(_no_node_fits(candidate, simulation), candidate, simulation)
    # A pod that waits already suggests that no node is coming.
    if pending := simulation.part(autoscaler.pod_waiting_for_new_node):
        return refusal.followed_by(" {pending.key} already waits for a new node.", pending=ObjectRef.of_pod(pending))
    if refusal.transient:
        return refusal
    return replace(refusal, remedy=Remedy.EVICT_FOR_NEW_NODE)


def _would_return(candidate: Candidate, simulation: Simulation) -> Refusal:
    nodes = simulation.scheduler.nodes
    forecast = candidate.prediction.forecast
    node = _bad_node_to_name(candidate, simulation)
    could_land_well = bool((forecast.winners & candidate.nodes.better).any())
    refusal = refuse(
        "WouldReturn",
        Remedy.REQUIRE_BETTER_NODE,
        "the scheduler {verb} put its replacement ",
        verb="might" if could_land_well else "would",
        node=ObjectRef("Node", nodes.names[node]),
    )
    if nodes.names[node] == candidate.pod.node:
        refusal = refusal.followed_by("back on {node}")
    else:
        refusal = refusal.followed_by("on {node} ({harm})", harm=candidate.nodes.harm_at(node))
    refusal = _with_its_advantage(refusal, candidate, simulation, node).followed_by(".")
    hints = dict.fromkeys(each.violation.hint for each in candidate.violations if each.violation.hint)
    return refusal.followed_by(" {hints}", hints=" ".join(hints)) if hints else refusal


def _bad_node_to_name(candidate: Candidate, simulation: Simulation) -> int:
    """The pod's own if that could win, and else one with the top score."""
    bad = candidate.prediction.bad_winners
    source = simulation.scheduler.state.position(candidate.pod)
    if bad[source]:
        return source
    top_scoring = bad & candidate.prediction.forecast.placement.best
    return int(top_scoring.argmax() if top_scoring.any() else bad.argmax())


def _with_its_advantage(refusal: Refusal, candidate: Candidate, simulation: Simulation, node: int) -> Refusal:
    """Adds what lets this node win over the best of the better ones."""
    placement = candidate.prediction.forecast.placement
    if not placement.feasible[node] or not placement.scores:
        return refusal
    # The scores have one entry for each feasible node.
    feasible = np.flatnonzero(placement.feasible)
    totals = np.sum(list(placement.scores.values()), axis=0)
    row = int(np.searchsorted(feasible, node))
    best_row = int(np.where(candidate.nodes.better[feasible], totals, -1).argmax())
    better = ObjectRef("Node", simulation.scheduler.nodes.names[feasible[best_row]])
    if totals[row] > totals[best_row]:
        leads = {plugin: points[row] - points[best_row] for plugin, points in placement.scores.items()}
        plugin = max(leads, key=leads.__getitem__)
        return refusal.followed_by(", which outscores {better} on {plugin}", better=better, plugin=plugin)
    if totals[row] == totals[best_row]:
        return refusal.followed_by(", which ties with {better}", better=better)
    if placement.winners[node]:
        return refusal.followed_by(", since it scores only a sample of the nodes")
    return refusal
