"""Makes the prediction for one move: with the pods that are Pending or leaving, and with steering where that is on."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from resettle.model.pods import Pod
from resettle.planning.placement.candidate_nodes import CandidateNodes
from resettle.planning.placement.forecast import Forecast, Handover, forecast
from resettle.planning.placement.pending_pods import PendingPods
from resettle.planning.placement.prediction import Prediction
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask, has_any
from resettle.scheduler.indexes import terminating_pods
from resettle.scheduler.plugins.taint_toleration import Taints
from resettle.scheduler.scheduler import passing
from resettle.strategies.base import Tier

# Each is taken off its node and put back for every soft move, so a mass deletion must not make planning crawl.
_MOST_TERMINATING = 100
# Each round taints the nodes that could still win. The first has nearly all of them.
_MOST_ROUNDS = 4


class Placer:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._scheduler = simulation.scheduler
        self._state = simulation.scheduler.state
        evicted = (self._state.pods.get(pod.key) for pod in simulation.history.leaving)
        by_key = {pod.key: pod for pod in evicted if pod and pod.terminating}
        self.evicted = list(by_key.values())  # Those that leave because of this run, and are still there.

    def predict(self, handover: Handover, nodes: CandidateNodes, with_chance: bool) -> Prediction:
        """Call it with the original off its node."""
        return self._steered(handover, nodes, self._may_be_gone(nodes.tier), with_chance)

    def lands_well_later(self, handover: Handover, nodes: CandidateNodes, confidence: int) -> bool:
        """Whether the move only has to wait until the pods that this run has evicted are gone."""
        if not self.evicted:
            return False
        with self._simulation.without(handover.original), self._state.supposing(removed=self._may_be_gone(nodes.tier)):
            return self._steered(handover, nodes, [], confidence < 100).lands_well(confidence)

    def _steered(
        self, handover: Handover, nodes: CandidateNodes, terminating: list[Pod], with_chance: bool
    ) -> Prediction:
        def with_taints(aim: CandidateNodes, tainted: Mask) -> Prediction:
            with self._state.part(Taints).steering(tainted):
                return self._predict(handover, aim, terminating, with_chance)

        settings = self._simulation.spec.steer
        unsteered = self._predict(handover, nodes, terminating, with_chance)
        if not self._simulation.steers:
            return unsteered
        best = nodes.only_the_best()
        could_mend_less = has_any(unsteered.forecast.feasible & nodes.better & ~best.better)
        if could_mend_less and has_any(unsteered.forecast.feasible & best.better):
            aimed = self._predict(handover, best, terminating, with_chance)
            aimed = steer(aimed, partial(with_taints, best), nodes.being_emptied, settings.max_nodes)
            if aimed.lands_well(100):
                return aimed
        return steer(unsteered, partial(with_taints, nodes), nodes.being_emptied, settings.max_nodes)

    def _predict(
        self, handover: Handover, nodes: CandidateNodes, terminating: list[Pod], with_chance: bool
    ) -> Prediction:
        better = nodes.better
        scores_known = all(self._scheduler.knows_scores(form) for form in handover.forms)
        with_chance = with_chance and scores_known
        expected = forecast(self._scheduler, handover, terminating, better, with_chance)
        usable = expected.placement.feasible & better
        if not has_any(usable):
            return Prediction(expected, better)

        any_node_ok = self._any_node_ok(expected, better)
        competing = self._simulation.part(PendingPods).competing_pods(handover.original, usable, any_node_ok)
        if competing:
            with self._state.supposing(added=competing):
                crowded = forecast(self._scheduler, handover, terminating, better, with_chance)
            if not has_any(crowded.placement.feasible & better):
                return Prediction(expected, better, crowded_out_by=competing[0])
            expected.include(crowded)
            expected.hazard = expected.hazard or crowded.hazard
            expected.chance = min(expected.chance, crowded.chance)

        if not scores_known:
            # Any node that fits could win, unless the policy accepts kube-scheduler's scores as a guess.
            guessing = self._simulation.spec.allow_unpredictable
            expected.winners = expected.likeliest if guessing else expected.feasible
        chance = None
        bad_winners = expected.winners & ~better
        if with_chance and has_any(bad_winners) and not has_any(bad_winners & nodes.unbearable):
            # The estimate looks at some samples, so it is never as good as a proof.
            chance = min(99, math.floor(round(100 * expected.chance, 6)))
        return Prediction(expected, better, any_node_ok, scores_known=scores_known, chance=chance)

    def _any_node_ok(self, expected: Forecast, better: Mask) -> bool:
        # A node that is full now may have room by the time that the replacement is scheduled.
        but_for_room = [result for result in expected.placement.filters if result.plugin != "NodeResourcesFit"]
        possible = passing(self._scheduler.nodes.all, but_for_room) | expected.feasible
        return not has_any(possible & ~better)

    def _may_be_gone(self, tier: Tier) -> list[Pod]:
        # Filters keep a hard rule whoever leaves, but freed room can tip the scores that a soft one depends on.
        return self.all_terminating if tier == Tier.SOFT else self.evicted

    @cached_property
    def all_terminating(self) -> list[Pod]:
        keys = sorted(pod.key for pod in terminating_pods(self._state) if pod.key in self._state.pods)
        pods = {pod.key: pod for pod in self.evicted}
        for key in keys[:_MOST_TERMINATING]:
            pods[key] = self._state.pods[key]
        return list(pods.values())


def steer(unsteered: Prediction, predict: Callable[[Mask], Prediction], always: Mask, most_nodes: int) -> Prediction:
    """The best of the predictions with and without taints. `always` are tainted whether or not they could win."""
    if not unsteered.fits_a_better_node or unsteered.crowded_out_by or not unsteered.scores_known:
        return unsteered
    if not has_any(unsteered.bad_winners) and not has_any(always):
        return unsteered

    best = unsteered
    tainted = always | _rivals(unsteered)
    if not has_any(tainted):
        tainted = unsteered.bad_winners
    for _ in range(_MOST_ROUNDS):
        if (count := int(np.count_nonzero(tainted))) > most_nodes:
            return replace(best, nodes_to_taint=count)
        steered = replace(predict(tainted), tainted=tainted)
        if not has_any(steered.bad_winners):
            return steered
        if has_any(best.bad_winners) and (steered.chance or 0) > (best.chance or 0):
            best = steered
        if not has_any(steered.bad_winners & ~tainted):
            break
        tainted = tainted | steered.bad_winners
    return best


def _rivals(prediction: Prediction) -> Mask:
    """The nodes that are no better, and score at least as much as the best that is."""
    totals = prediction.forecast.placement.totals()
    rivals: Mask = (totals >= totals[prediction.better].max()) & ~prediction.better
    return rivals
