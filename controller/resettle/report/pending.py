"""What the preset make-room would do for the Pending pods, where the policy itself makes no room."""

from collections.abc import Container, Iterator

from resettle.advice.context import PendingFate
from resettle.planning.refusal import Refusal, Remedy
from resettle.planning.room.queue import make_rooms
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.policy.presets import preset
from resettle.policy.strategies import PendingPods, Strategies
from resettle.report.refusals import sentence
from resettle.wording import listed

_PRESET = "make-room"
_LOOK_AT_ONE = "For a longer search for one pod: resettle explain NAMESPACE/POD"


def pending_fates(simulation: Simulation, keys: Container[str]) -> dict[str, PendingFate]:
    """Return the fates of those pods with these keys that the scheduler has found no node for."""
    at_once = Strategies(pendingPods=PendingPods(minWait="0s"))
    spec = preset(_PRESET).spec.model_copy(update={"strategies": at_once, "autoscaler": simulation.spec.autoscaler})
    rooms = make_rooms(simulation.under(spec), keys)
    # The preset does not describe the scheduler as this policy does.
    is_described = bool(simulation.spec.scheduler.profiles)
    how = "plan with pendingPods and steer in this policy." if is_described else f"resettle plan --preset {_PRESET}"
    fates = {key: _of_refusal(blocked.refusal, how) for key, blocked in rooms.blocked.items()}
    for command in rooms.commands:
        for key, message in rooms_made_by(command.moves):
            fates[key] = PendingFate("RoomCanBeMade", message, f"To see the moves: {how}")
    return fates


def rooms_made_by(moves: tuple[PlannedMove, ...]) -> Iterator[tuple[str, str]]:
    """Yield the key of each Pending pod that the moves let run, with a sentence."""
    for count, move in enumerate(moves, start=1):
        for pod in move.lets_in:
            yield pod.api_key, f"moving {listed(each.pod.key for each in moves[:count])} would make room on {pod.node}."


def _of_refusal(refusal: Refusal, how: str) -> PendingFate:
    if refusal.reason == "Waiting":
        return PendingFate(None, sentence(refusal), "")
    if refusal.remedy is Remedy.RAISE_LIMIT:
        return PendingFate(None, sentence(refusal), "", is_cut_short=True)
    if refusal.reason == "SearchStopped":
        return PendingFate("NoRoom", sentence(refusal), _LOOK_AT_ONE, is_cut_short=True)
    if refusal.remedy is Remedy.ADD_ROOM:
        return PendingFate(
            "NoRoom", sentence(refusal), "Add a node that suits it, or change what keeps it off the nodes."
        )
    return PendingFate("NoRoom", sentence(refusal), f"To see what would free it: {how}")
