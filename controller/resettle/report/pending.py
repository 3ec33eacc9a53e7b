"""What the preset make-room would do for the Pending pods, where the policy itself makes no room."""

from collections.abc import Container, Iterator

from resettle.advice.context import PendingFate
from resettle.planning.history import History
from resettle.planning.refusal import Refusal, Remedy
from resettle.planning.room.queue import make_rooms
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.policy.presets import preset
from resettle.policy.strategies import PendingPods, Strategies
from resettle.report.refusals import sentence
from resettle.wording import listed

_PRESET = "make-room"
_COMMAND = f"To see the moves: resettle plan --preset {_PRESET}"


def pending_fates(simulation: Simulation, keys: Container[str]) -> dict[str, PendingFate]:
    """Return the fates of those pods with these keys that the scheduler has found no node for."""
    at_once = Strategies(pendingPods=PendingPods(minWait="0s"))
    spec = preset(_PRESET).spec.model_copy(update={"strategies": at_once, "autoscaler": simulation.spec.autoscaler})
    history = History(
        moves=simulation.moves, ignored_owners=simulation.history.ignored_owners, home=simulation.history.home
    )
    rooms = make_rooms(simulation.under(spec, history), keys)
    fates = {key: _of_refusal(blocked.refusal) for key, blocked in rooms.blocked.items()}
    for command in rooms.commands:
        fates |= fates_of_moves(command.moves)
    return fates


def fates_of_moves(moves: tuple[PlannedMove, ...]) -> Iterator[tuple[str, PendingFate]]:
    for count, move in enumerate(moves, start=1):
        for pod in move.lets_in:
            message = f"moving {listed(each.pod.key for each in moves[:count])} would make room on {pod.node}."
            yield pod.key, PendingFate("RoomCanBeMade", message, _COMMAND)


def _of_refusal(refusal: Refusal) -> PendingFate:
    if refusal.reason == "Waiting":
        return PendingFate(None, sentence(refusal), "")
    if refusal.remedy is Remedy.ADD_ROOM:
        return PendingFate("NoRoom", sentence(refusal), "Add a node that suits it, or lower what it asks for.")
    return PendingFate("NoRoom", sentence(refusal), f"To see what would free it: resettle plan --preset {_PRESET}")
