"""How long a live run waits for what, in seconds. Nearly all follow from the policy's waitTimeout."""

from dataclasses import dataclass

from resettle.planning.moves import PlannedMove

# The API server gives up on a request after a minute. Until then, one that got no answer may still go through.
_LONGEST_REQUEST = 60.0
# After room is freed, the scheduler tries a Pending pod again within 10 s.
_SCHEDULER_RETRY = 15.0


@dataclass(frozen=True)
class MoveTimeouts:
    in_doubt: float  # For the pod to leave, after a request that got no clear answer.
    unschedulable: float  # For a node, once the scheduler has said that it finds none.
    ready: float  # For the replacement to be Ready.


@dataclass(frozen=True)
class Timeouts:
    ready: float  # waitTimeout.
    new_node: float  # autoscaler.waitTimeout.

    @property
    def patience(self) -> float:
        """For what should pass within moments, such as a budget's status catching up."""
        return min(max(self.ready, 5.0), 30.0)

    @property
    def blind(self) -> float:
        """For the API server to be back."""
        return min(max(self.ready, 30.0), 120.0)

    def for_move(self, move: PlannedMove) -> MoveTimeouts:
        if move.needs_new_node:
            # Being unschedulable is the very thing that brings the node.
            return MoveTimeouts(min(self.new_node, _LONGEST_REQUEST), self.new_node, self.new_node)
        return MoveTimeouts(min(self.ready, _LONGEST_REQUEST), _SCHEDULER_RETRY, self.ready)

    def for_recovery(self) -> MoveTimeouts:
        """Giving up lets new moves start, so nothing is cut short. Nor is it known whether a new node was awaited."""
        return MoveTimeouts(_LONGEST_REQUEST, self.ready, self.ready)
