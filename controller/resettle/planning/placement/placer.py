"""Sets the scheduler's forecast beside the nodes that would be better. The checks in `landing` judge the result."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resettle.model.pods import Pod
from resettle.planning.placement.candidate_nodes import CandidateNodes
from resettle.planning.placement.forecast import Forecast, forecast
from resettle.planning.placement.pending_pods import PendingPods
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.scheduler import passing
from resettle.strategies.base import Tier

# Each is taken off its node and put back for every soft move, so a mass deletion must not make planning crawl.
_MOST_TERMINATING = 100


@dataclass(frozen=True)
class Prediction:
    forecast: Forecast
    better: Mask
    any_node_ok: bool = False  # As in Landing.
    crowded_out_by: Pod | None = None  # A Pending pod that could take the last of the better nodes.
    scores_known: bool = True
    # In percent, of a better landing. Only if asked for, and if some winners are no better but none is unbearable.
    chance: int | None = None

    @property
    def fits_a_better_node(self) -> bool:
        return bool((self.forecast.placement.feasible & self.better).any())

    @cached_property
    def bad_winners(self) -> Mask:
        """The nodes that the scheduler could choose, and that would be no improvement."""
        return self.forecast.winners & ~self.better

    def is_likely_enough(self, confidence: int) -> bool:
        return not self.bad_winners.any() or (self.chance or 0) >= confidence

    def lands_well(self, confidence: int) -> bool:
        if not self.fits_a_better_node or self.crowded_out_by or self.forecast.hazard:
            return False
        return self.is_likely_enough(confidence)

    @property
    def expected_node(self) -> int:
        """The likeliest of the better nodes that could win."""
        forecast = self.forecast
        likeliest = forecast.likeliest & self.better
        if likeliest.any():
            return int(likeliest.argmax())
        return int(np.where(forecast.winners & self.better, forecast.placement.totals(), -2).argmax())


class Placer:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._scheduler = simulation.scheduler
        self._state = simulation.scheduler.state
        evicted = (self._state.pods.get(move.original.key) for move in simulation.history.moves)
        by_key = {pod.key: pod for pod in evicted if pod and pod.terminating}
        self.evicted = list(by_key.values())  # By this run, and still terminating.

    def predict(self, original: Pod, forms: list[Pod], nodes: CandidateNodes, with_chance: bool) -> Prediction:
        """Call it with the original off its node."""
        return self._predict(original, forms, nodes, self._may_be_gone(nodes.tier), with_chance)

    def lands_well_later(self, original: Pod, forms: list[Pod], nodes: CandidateNodes, confidence: int) -> bool:
        """Whether the move only has to wait until the pods that this run has evicted are gone."""
        if not self.evicted:
            return False
        with self._simulation.without(original), self._state.supposing(removed=self._may_be_gone(nodes.tier)):
            return self._predict(original, forms, nodes, [], confidence < 100).lands_well(confidence)

    def _predict(
        self, original: Pod, forms: list[Pod], nodes: CandidateNodes, terminating: list[Pod], with_chance: bool
    ) -> Prediction:
        better = nodes.better
        scores_known = all(self._scheduler.knows_scores(form) for form in forms)
        wanted = better if with_chance and scores_known and better.any() else None
        expected = forecast(self._scheduler, original, forms, terminating, wanted)
        usable = expected.placement.feasible & better
        if not usable.any():
            return Prediction(expected, better)

        any_node_ok = self._any_node_ok(expected, better)
        competing = self._simulation.part(PendingPods).competing_pods(original, usable, any_node_ok)
        if competing:
            with self._state.supposing(added=competing):
                crowded = forecast(self._scheduler, original, forms, terminating, wanted)
            if not (crowded.placement.feasible & better).any():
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
        if wanted is not None and bad_winners.any() and not (bad_winners & nodes.unbearable).any():
            # The estimate looks at some samples, so it is never as good as a proof.
            chance = min(99, math.floor(round(100 * expected.chance, 6)))
        return Prediction(expected, better, any_node_ok, scores_known=scores_known, chance=chance)

    def _any_node_ok(self, expected: Forecast, better: Mask) -> bool:
        # A node that is full now may have room by the time that the replacement is scheduled.
        but_for_room = [result for result in expected.placement.filters if result.plugin != "NodeResourcesFit"]
        possible = passing(self._scheduler.nodes.all, but_for_room) | expected.feasible
        return not (possible & ~better).any()

    def _may_be_gone(self, tier: Tier) -> list[Pod]:
        # Filters keep a hard rule whoever leaves, but freed room can tip the scores that a soft one depends on.
        return self._all_terminating if tier == Tier.SOFT else self.evicted

    @cached_property
    def _all_terminating(self) -> list[Pod]:
        keys = sorted(key for key, pod in self._state.pods.items() if pod.deleted is not None)
        pods = {pod.key: pod for pod in self.evicted}
        for key in keys[:_MOST_TERMINATING]:
            pods[key] = self._state.pods[key]
        return list(pods.values())
