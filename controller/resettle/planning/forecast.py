"""Where a replacement could land, in every way that the moment of its scheduling could look."""

from dataclasses import dataclass

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.planning.preemption import possible_victim
from resettle.scheduler.arrays import Mask
from resettle.scheduler.plugins.inter_pod_affinity import required_affinity
from resettle.scheduler.scheduler import Placement, Scheduler, passing
from resettle.scheduler.terms import Terms


@dataclass
class Forecast:
    # Of the most demanding form that fits worst, once the original is gone.
    placement: Placement
    feasible: Mask  # In any of the ways.
    winners: Mask
    likeliest: Mask
    # Why it must not be tried although a node fits in the end.
    hazard: str | None = None

    @property
    def fits(self) -> bool:
        return bool(self.placement.feasible.any())

    def include(self, placement: Placement) -> None:
        self.feasible = self.feasible | placement.feasible
        self.winners = self.winners | placement.winners


def forecast(scheduler: Scheduler, original: Pod, forms: list[Pod], leaving: list[Pod]) -> Forecast:
    """`original` is out of the state. `leaving` are terminating pods that may be gone by then."""
    state, placements = scheduler.state, [scheduler.place(form) for form in forms]
    worst = next((placement for placement in placements if not placement.feasible.any()), placements[0])
    result = Forecast(worst, worst.feasible, worst.winners, worst.best)
    if not result.fits:
        return result
    for placement in placements[1:]:
        result.include(placement)
    if leaving:
        with state.supposing(removed=leaving):
            for form in forms:
                result.include(scheduler.place(form))
    # Only a StatefulSet is sure to wait until the original is gone.
    if original.owner_kind != "StatefulSet":
        with state.supposing(added=[replace(original, deleted=state.snapshot.taken_at)]):
            for form, alone in zip(forms, placements, strict=True):
                if not _changes_nothing(scheduler, original, form, alone):
                    _beside_the_original(scheduler, original, form, result)
    return result


def _changes_nothing(scheduler: Scheduler, original: Pod, form: Pod, alone: Placement) -> bool:
    """Saves scoring twice. A terminating pod bears on the scores of other nodes than its own only through affinity."""
    scored = (term for pod in (original, form) for term in pod.shape.terms if term.weight or not term.anti)
    if alone.feasible[scheduler.state.position(original)] or any(scored):
        return False
    return bool((passing(scheduler.nodes.all, scheduler.filter(form)) == alone.feasible).all())


def _beside_the_original(scheduler: Scheduler, original: Pod, form: Pod, result: Forecast) -> None:
    placement = scheduler.place(form)
    result.include(placement)
    if placement.feasible.any():
        if (both := result.likeliest & placement.best).any():
            result.likeliest = both
        return
    # It would be Pending until the original is gone, which is harmless unless the scheduler acts meanwhile.
    wanted = required_affinity(form.shape)
    if victim := possible_victim(scheduler, form, placement.filters):
        result.hazard = f"no node fits while the original terminates, so its replacement might preempt {victim.key}"
    elif wanted and all(scheduler.state.part(Terms).matches(term, original) for term in wanted):
        result.hazard = "its affinity to its own kind ties its replacement to the terminating original, where none fits"
