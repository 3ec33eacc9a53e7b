"""What planning yields: a value, which holds no model of the cluster and changes none."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from resettle.model.pods import Pod
from resettle.planning.refusal import Refusal
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, PlannedMove, Verdict


@dataclass(frozen=True)
class Command(ABC):
    """Moves that serve one goal, in order. The kinds are in `commands`."""

    moves: tuple[PlannedMove, ...]
    # With steering: the nodes that this command and others empty, which stay tainted from one move to the next.
    emptied_together: frozenset[str] = frozenset()

    def check_again(self, simulation: Simulation, move: PlannedMove) -> Verdict | None:
        """Judges one of its moves on a newer cluster. None if the pod has left, or no longer needs to move."""
        pod = simulation.snapshot.pods.get(move.pod.key)
        # A StatefulSet gives a new pod the name of the old one.
        if pod is None or pod.uid != move.pod.uid:
            return None
        return self.verdict_on(simulation, pod)

    @abstractmethod
    def verdict_on(self, simulation: Simulation, pod: Pod) -> Verdict | None:
        """None if this kind of command has no reason to move the pod."""

    def keeps_order_with(self, other: "Command") -> bool:
        """Whether the moves of the two must not overtake each other, whatever their pods."""
        return False


@dataclass(frozen=True)
class Plan:
    commands: tuple[Command, ...] = ()
    blocked: tuple[BlockedPod, ...] = ()
    notes: tuple[str, ...] = ()
    halt: Refusal | None = None  # Why nothing at all may be evicted.

    @property
    def moves(self) -> list[PlannedMove]:
        return [move for command in self.commands for move in command.moves]
