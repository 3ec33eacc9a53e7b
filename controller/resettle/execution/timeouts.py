"""How long a live run waits for what, in seconds. Nearly all follow from the policy's waitTimeout."""

from dataclasses import dataclass

from resettle.planning.verdicts import PlannedMove

# The API server gives up on a request after a minute. Until then, one that got no answer may still go through.
_LONGEST_REQUEST = 60.0
# It gives up on a write after 34 s. A surge must have this much time left, so that nobody puts its pod back meanwhile.
EVICTION_IN_DOUBT = 40.0
# After room is freed, the scheduler tries a Pending pod again within 10 s.
_SCHEDULER_RETRY = 15.0


@dataclass(frozen=True)
class MoveTimeouts:
    in_doubt: float  # For the pod to leave, after a request that got no clear answer.
    unschedulable: float  # For a node, once the scheduler has said that it finds none.
    ready: float  # For the replacement to be Ready.
    settle: float = 0  # For which it must then stay Ready.
    transient: float = 0  # In a surge: for a budget to allow the eviction, and for the ReplicaSet to take the pod back.

    @property
    def longest_surge(self) -> float:
        """With a few seconds for a busy run to notice each step."""
        return self.ready + self.settle + self.transient + EVICTION_IN_DOUBT + 5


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
        ready = self.new_node if move.needs_new_node else self.ready
        # Being unschedulable is the very thing that brings a new node.
        unschedulable = ready if move.needs_new_node else _SCHEDULER_RETRY
        in_doubt = EVICTION_IN_DOUBT if move.surges else min(ready, _LONGEST_REQUEST)
        return MoveTimeouts(in_doubt, unschedulable, ready, settle, self.transient)

    def for_recovery(self) -> MoveTimeouts:
        """It is not known whether a new node was awaited, so a Pending replacement has all of waitTimeout."""
        return MoveTimeouts(_LONGEST_REQUEST, self.ready, self.ready)
