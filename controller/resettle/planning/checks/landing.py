"""The promise itself: the replacement fits, and every node that the scheduler could choose for it is better."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from resettle.model.codes import Reason
from resettle.model.known_keys import Meaning
from resettle.model.taints import STEERING
from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.new_node import needs_new_node
from resettle.planning.checks.volumes import out_of_reach
from resettle.planning.placement.candidate_nodes import MOST_NAMES, rejected_nodes
from resettle.planning.placement.forecast import Preempts
from resettle.planning.placement.placer import Placer
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Flag
from resettle.scheduler.arrays import has_any
from resettle.scheduler.plugins.taint_toleration import untolerated
from resettle.scheduler.scheduler import passing

_VOLUME_PLUGINS = ("VolumeBinding", "VolumeZone")
# No `confidence` is suggested under which most moves would miss.
_FAIR_CHANCE = 50


def replacement_fits_a_better_node(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """It must fit as things are. Room that preemption would make does not count."""
    # Taken off its node once for both steps.
    with simulation.without(candidate.pod):
        if candidate.prediction.fits_a_better_node:
            return None
        # The filters' details are read from the model, so it must be as it was when they ran.
        with candidate.handover.original_in_place(simulation.scheduler):
            return _why_none_fits(candidate, simulation)


def _why_none_fits(candidate: Candidate, simulation: Simulation) -> Refusal:
    refusal = _for_now(_no_better_node(candidate, simulation), candidate, simulation)
    for_autoscaler = needs_new_node(refusal, candidate, simulation)
    if for_autoscaler and for_autoscaler.remedy is not refusal.remedy:
        return for_autoscaler
    if pinned := _pinned(candidate, simulation):
        return pinned.as_transient(refusal.transient)
    return for_autoscaler or refusal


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
        refusal = refuse("NoNodeFits", Remedy.RELAX_OWN_AFFINITY, template)
    return _for_now(refusal, candidate, simulation)


def scheduler_scores_are_known(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A scheduler that we do not know could choose any node that fits. That matters unless all of those are better."""
    prediction = candidate.prediction
    if prediction.scores_known or simulation.spec.allow_unpredictable or not has_any(prediction.bad_winners):
        return None
    refusal = refuse(
        "Unpredictable",
        Remedy.DESCRIBE_SCHEDULER,
        "resettle does not know how {scheduler} scores, and not every node that fits is better.",
        scheduler=candidate.replacement.shape.scheduler_name,
    ).in_drain_lifted_by(Flag.ALLOW_UNPREDICTABLE)
    return _for_now(refusal.lifted_by("allowUnpredictable", True), candidate, simulation)


def every_possible_node_is_better(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """The scheduler breaks ties at random, so one bad node that could win is enough, unless `confidence` allows it."""
    if candidate.prediction.is_likely_enough(candidate.confidence):
        return None
    return _for_now(_would_return(candidate, simulation), candidate, simulation)


def _for_now(refusal: Refusal, candidate: Candidate, simulation: Simulation) -> Refusal:
    """The refusal, marked as transient if it ends once the pods that this run has evicted are gone."""
    placer = simulation.part(Placer)
    later = placer.lands_well_later(candidate.handover, candidate.nodes, candidate.confidence)
    return refusal.as_transient(later)


def _no_better_node(candidate: Candidate, simulation: Simulation) -> Refusal:
    mending = candidate.nodes.mending
    placement = candidate.prediction.forecast.placement
    if not has_any(mending):
        reason: Reason = "NoBetterNode" if has_any(placement.feasible) else "NoNodeFits"
        refusal = refuse(reason, Remedy.ADD_ROOM, "no node in the cluster would fix that.")
        return _with_hints(refusal, (each.violation.condition for each in candidate.violations))
    rejected = rejected_nodes(simulation.scheduler.nodes, candidate.nodes, placement.filters)
    if has_any(fitting := mending & placement.feasible):
        # The remedy is for the harm that rules out the most of these nodes.
        harm = max(candidate.nodes.harms, key=lambda each: np.count_nonzero(each.nodes & fitting))
        names = simulation.scheduler.nodes.named(harm.nodes & fitting, MOST_NAMES)
        template = "its replacement fits on a node that would fix that, but none will do ({rejected})."
        return refuse("NoBetterNode", harm.remedy, template, rejected=rejected, fitting=names, harm=harm.why)
    template = "no better node can take its replacement{when} ({rejected})."
    when = " while it runs" if candidate.surges else ""
    has_grown = candidate.replacement.shape.requests != candidate.pod.shape.requests
    if has_grown and candidate.pod.annotations.find(Meaning.RESIZED_AT_ADMISSION):
        template += " Under its VerticalPodAutoscaler, the replacement may be larger than this pod."
    return refuse("NoNodeFits", Remedy.ADD_ROOM, template, when=when, rejected=rejected)


def _pinned(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Blames a volume if it rules out all the better nodes that would do, given room."""
    filters = candidate.prediction.forecast.placement.filters
    lasting = [result for result in filters if not result.local and result.plugin not in _VOLUME_PLUGINS]
    return out_of_reach(candidate, simulation, passing(candidate.nodes.better, lasting))


def _would_return(candidate: Candidate, simulation: Simulation) -> Refusal:
    nodes = simulation.scheduler.nodes
    forecast = candidate.prediction.forecast
    node = _bad_node_to_name(candidate, simulation)
    could_land_well = has_any(forecast.winners & candidate.nodes.better)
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
    if (
        could_land_well
        and candidate.workload_pods.size == 1
        and simulation.spec.confidence < 100
        and not candidate.surges
    ):
        refusal = refusal.followed_by(" An only replica is never moved on a chance.")
    chance = candidate.prediction.chance
    if chance:
        refusal = refusal.followed_by(" The chance of a better node is {chance}%.", chance=chance)
    if chance and chance >= _FAIR_CHANCE:
        return replace(refusal, remedy=Remedy.LOWER_CONFIDENCE).lifted_by("confidence", chance - chance % 5)
    return _with_what_steering_does(refusal, candidate, simulation)


def _with_what_steering_does(refusal: Refusal, candidate: Candidate, simulation: Simulation) -> Refusal:
    settings = simulation.spec.steer
    if needed := candidate.prediction.nodes_to_taint:
        template = " Steering would taint {needed:node}, more than steer.maxNodes ({most})."
        refusal = refusal.followed_by(template, needed=needed, most=settings.max_nodes)
        return replace(refusal, remedy=Remedy.STEER_MORE_NODES).lifted_by("steer.maxNodes", needed)
    if settings.enabled and not simulation.steers:
        return replace(refusal, remedy=Remedy.RESUME_STEERING).followed_by(" Steering is off for now.")
    if settings.enabled:
        tolerates = not untolerated(STEERING, candidate.replacement.shape.tolerations)
        return refusal.followed_by(" It tolerates the steering taint." if tolerates else " Steering would not do.")
    hints = [each.violation.hint for each in candidate.violations]
    if not any(hints):
        return refusal
    return _with_hints(replace(refusal, remedy=Remedy.STEER), hints).lifted_by("steer.enabled", True)


def _with_hints(refusal: Refusal, hints: Iterable[str]) -> Refusal:
    text = " ".join(dict.fromkeys(filter(None, hints)))
    return refusal.followed_by(" {hints}", hints=text) if text else refusal


def _bad_node_to_name(candidate: Candidate, simulation: Simulation) -> int:
    """One that rules out a chance, or the pod's own if that could win, or else one with the top score."""
    bad = candidate.prediction.bad_winners
    if candidate.confidence < 100 and has_any(bad & candidate.nodes.unbearable):
        bad = bad & candidate.nodes.unbearable
    source = simulation.scheduler.state.position(candidate.pod)
    if bad[source]:
        return source
    top_scoring = bad & candidate.prediction.forecast.placement.best
    return int(top_scoring.argmax() if has_any(top_scoring) else bad.argmax())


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
