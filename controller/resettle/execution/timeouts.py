"""How long a live run waits for what, in seconds. Nearly all follow from the policy's waitTimeout."""

from dataclasses import dataclass

from resettle.planning.verdicts import PlannedMove

# The API server gives up on a request after a minute. Until then, one that got no answer may still go through.
_LONGEST_REQUEST = 60.0
# After room is freed, the scheduler tries a Pending pod again within 10 s.
_SCHEDULER_RETRY = 15.0


@dataclass(frozen=True)
class MoveTimeouts:
    in_doubt: float  # For the pod to leave, after a request that got no clear answer.
    unschedulable: float  # For a node, once the scheduler has said that it finds none.
    ready: float  # For the replacement to be Ready.
    settle: float = 0  # For which it must then stay Ready.


@dataclass(frozen=True)
class Timeouts:
    ready: float  # waitTimeout.
    new_node: float  # autoscaler.waitTimeout.
    settle: float  # settleTime, and at most `ready`.

    @property
    def transient(self) -> float:
        """For what should pass within moments, such as a budget's status catching up."""
        # A controller needs a few seconds, however short waitTimeout is. What lasts half a minute is no mere lag.
        return min(max(self.ready, 5.0), 30.0)

    @property
    def api_outage(self) -> float:
        """For the API server to be back."""
        # Long enough for a restart. After two minutes, a fresh run that lists everything again is the better try.
        return min(max(self.ready, 30.0), 120.0)

    def for_move(self, move: PlannedMove, must_settle: bool) -> MoveTimeouts:
        # A Job's pod is meant to stop being Ready.
        settle = self.settle if must_settle and move.pod.owner_kind != "Job" else 0
        if move.needs_new_node:
            # Being unschedulable is the very thing that brings the node.
            return MoveTimeouts(min(self.new_node, _LONGEST_REQUEST), self.new_node, self.new_node, settle)
        return MoveTimeouts(min(self.ready, _LONGEST_REQUEST), _SCHEDULER_RETRY, self.ready, settle)

    def for_recovery(self) -> MoveTimeouts:
        """It is not known whether a new node was awaited, so a Pending replacement has all of waitTimeout."""
        return MoveTimeouts(_LONGEST_REQUEST, self.ready, self.ready)
