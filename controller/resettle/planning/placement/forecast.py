"""Where the scheduler could put a replacement, in every way that the cluster could look at that moment."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from resettle.model.detached import as_detached
from resettle.model.pods import Pod
from resettle.planning.placement.preemption import possible_victim
from resettle.scheduler.arrays import Mask, has_any
from resettle.scheduler.plugins.inter_pod_affinity import required_affinity
from resettle.scheduler.plugins.node_resources import most_gain
from resettle.scheduler.scheduler import Placement, Scheduler
from resettle.scheduler.terms import Terms


@dataclass(frozen=True)
class Preempts:
    """While the original terminates, the replacement fits nowhere and might push this pod out."""

    victim: Pod


@dataclass(frozen=True)
class TiedToOriginal:
    """The terminating original satisfies the replacement's affinity, which then allows only the original's domain."""


@dataclass
class Forecast:
    # Once the original is gone, or beside it in a surge, for the form of the replacement that fits worst.
    placement: Placement
    # These two cover all the ways that were tried.
    feasible: Mask
    winners: Mask
    likeliest: Mask
    # Why it must not be tried, although a node fits in the end.
    hazard: Preempts | TiedToOriginal | None = None
    # Of landing on a wanted node, in the way that is worst for that. 1 unless some nodes are given as wanted.
    chance: float = 1.0

    @property
    def fits(self) -> bool:
        return has_any(self.placement.feasible)

    def include(self, other: "Placement | Forecast") -> None:
        self.feasible = self.feasible | other.feasible
        self.winners = self.winners | other.winners


@dataclass(frozen=True)
class Handover:
    """A pod, and what is to take its place."""

    original: Pod
    forms: list[Pod]  # Of the replacement.
    surges: bool = False  # Whether the original still runs when the replacement is scheduled.

    def original_in_place(self, scheduler: Scheduler) -> AbstractContextManager[None]:
        """In a surge, the original is back on its node meanwhile, detached. This can be nested."""
        if not self.surges:
            return nullcontext()
        detached = as_detached(self.original)
        return nullcontext() if detached.key in scheduler.state.pods else scheduler.state.supposing(added=[detached])


def forecast(
    scheduler: Scheduler,
    handover: Handover,
    terminating: list[Pod],
    better: Mask | None = None,
    with_chance: bool = False,
) -> Forecast:
    """Call it with the original off its node. The `terminating` pods may or may not be gone by then.

    If `better` is given and none of these nodes fits, no node is scored, and every one that fits counts as a winner.
    """
    with handover.original_in_place(scheduler):
        filtered = [scheduler.filtered(form) for form in handover.forms]
        worst = min(filtered, key=lambda placement: has_any(placement.feasible))
        usable = worst.feasible if better is None else worst.feasible & better
        if not has_any(usable):
            return Forecast(worst, worst.feasible, worst.winners, worst.best)
        placements = [scheduler.scored(form, each) for form, each in zip(handover.forms, filtered, strict=True)]
        return _forecast(scheduler, handover, placements, terminating, better if with_chance else None)


def _forecast(
    scheduler: Scheduler, handover: Handover, placements: list[Placement], terminating: list[Pod], wanted: Mask | None
) -> Forecast:
    state = scheduler.state
    original = handover.original
    forms = handover.forms
    first = placements[0]
    result = Forecast(first, first.feasible, first.winners, first.best)

    def include(form: Pod, placement: Placement) -> None:
        result.include(placement)
        if wanted is not None and result.chance:
            result.chance = min(result.chance, scheduler.chance(form, placement, wanted))

    for form, placement in zip(forms, placements, strict=True):
        include(form, placement)
    if terminating:
        with state.supposing(removed=terminating):
            for form in forms:
                include(form, scheduler.place(form))
    # Only a StatefulSet is sure to wait until the original is gone.
    if original.owner_kind != "StatefulSet" and not handover.surges:
        source = state.position(original)
        for form, alone in zip(forms, placements, strict=True):
            if not _original_can_matter(scheduler, original, form, alone):
                continue
            with state.supposing(added=[replace(original, deleted=state.snapshot.taken_at)]):
                if beside := _beside_original(scheduler, original, form, alone):
                    if beside.only_source_is_lower and wanted is not None and not wanted[source]:
                        # Fewer points for an unwanted node can only raise the chance, and the lowest counts.
                        result.include(beside.placement)
                    else:
                        include(form, beside.placement)
                    _note_beside_original(result, scheduler, original, form, beside.placement)
    return result


def _original_can_matter(scheduler: Scheduler, original: Pod, form: Pod, alone: Placement) -> bool:
    """A plain pod that terminates only takes room. That changes nothing if its node still fits, and is far behind."""
    state = scheduler.state
    if state.nominated or any(pod.shape.terms or pod.shape.ports or pod.has_volumes for pod in (original, form)):
        return True
    source = state.position(original)
    if not alone.feasible[source]:
        return False
    needed = form.shape.requests | {"pods": 1}
    if alone.ranking is None or any(state.free(name, source) < original.holds(name) + needed[name] for name in needed):
        return True
    lacking = alone.ranking.lacking.item(np.count_nonzero(alone.feasible[:source]))
    return lacking <= most_gain(state, original, scheduler.profile(form), source)


class _Beside(NamedTuple):
    placement: Placement
    only_source_is_lower: bool = False  # Whether all that differs is that the original's node scores less.


def _beside_original(scheduler: Scheduler, original: Pod, form: Pod, alone: Placement) -> _Beside | None:
    """None if the same nodes would win. A terminating pod bears on other nodes' scores only through affinity."""
    filtered = scheduler.filtered(form)
    terms = (*original.shape.terms, *form.shape.terms)
    if any(term.weight or not term.anti for term in terms) or has_any(filtered.feasible != alone.feasible):
        return _Beside(scheduler.scored(form, filtered))
    source = scheduler.state.position(original)
    if not alone.feasible[source] or alone.ranking is None:
        return None
    ranking = scheduler.with_new_room(form, alone.feasible, alone.ranking)
    row = np.count_nonzero(alone.feasible[:source])
    gain = ranking.fixed[row] - alone.ranking.fixed[row]
    if gain == 0 or (gain < 0 and not alone.winners[source]):
        return None
    return _Beside(scheduler.ranked(filtered, ranking), only_source_is_lower=gain < 0)


def _note_beside_original(
    result: Forecast, scheduler: Scheduler, original: Pod, form: Pod, placement: Placement
) -> None:
    if has_any(placement.feasible):
        best_either_way = result.likeliest & placement.best
        if has_any(best_either_way):
            result.likeliest = best_either_way
        return
    # It would be Pending until the original is gone, which is harmless unless the scheduler acts meanwhile.
    if victim := possible_victim(scheduler, form, placement.filters):
        result.hazard = Preempts(victim)
        return
    required = required_affinity(form.shape)
    if required and all(scheduler.state.part(Terms).matches(term, original) for term in required):
        result.hazard = TiedToOriginal()
