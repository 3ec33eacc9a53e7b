"""Where the scheduler could put a replacement, in every way that the cluster could look at that moment."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from msgspec.structs import replace

from resettle.model.detached import as_detached
from resettle.model.pods import Pod
from resettle.planning.placement.preemption import possible_victim
from resettle.scheduler.arrays import Mask
from resettle.scheduler.plugins.inter_pod_affinity import required_affinity
from resettle.scheduler.scheduler import Placement, Scheduler, passing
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
        return bool(self.placement.feasible.any())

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


def forecast(scheduler: Scheduler, handover: Handover, terminating: list[Pod], wanted: Mask | None = None) -> Forecast:
    """Call it with the original off its node. The `terminating` pods may or may not be gone by then."""
    with handover.original_in_place(scheduler):
        return _forecast(scheduler, handover, terminating, wanted)


def _forecast(scheduler: Scheduler, handover: Handover, terminating: list[Pod], wanted: Mask | None) -> Forecast:
    state = scheduler.state
    original = handover.original
    forms = handover.forms
    placements = [scheduler.place(form) for form in forms]
    worst = next((placement for placement in placements if not placement.feasible.any()), placements[0])
    result = Forecast(worst, worst.feasible, worst.winners, worst.best)
    if not result.fits:
        return result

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
        with state.supposing(added=[replace(original, deleted=state.snapshot.taken_at)]):
            for form, alone in zip(forms, placements, strict=True):
                if _original_matters(scheduler, original, form, alone):
                    beside = scheduler.place(form)
                    include(form, beside)
                    _note_beside_original(result, scheduler, original, form, beside)
    return result


def _original_matters(scheduler: Scheduler, original: Pod, form: Pod, alone: Placement) -> bool:
    """Saves scoring twice. A terminating pod bears on the scores of other nodes than its own only through affinity."""
    if alone.feasible[scheduler.state.position(original)]:
        return True
    terms = (*original.shape.terms, *form.shape.terms)
    if any(term.weight or not term.anti for term in terms):
        return True
    feasible = passing(scheduler.nodes.all, scheduler.filter(form))
    return bool((feasible != alone.feasible).any())


def _note_beside_original(
    result: Forecast, scheduler: Scheduler, original: Pod, form: Pod, placement: Placement
) -> None:
    if placement.feasible.any():
        best_either_way = result.likeliest & placement.best
        if best_either_way.any():
            result.likeliest = best_either_way
        return
    # It would be Pending until the original is gone, which is harmless unless the scheduler acts meanwhile.
    if victim := possible_victim(scheduler, form, placement.filters):
        result.hazard = Preempts(victim)
        return
    required = required_affinity(form.shape)
    if required and all(scheduler.state.part(Terms).matches(term, original) for term in required):
        result.hazard = TiedToOriginal()
