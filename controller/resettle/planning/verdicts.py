"""The two verdicts on a misplaced pod: it moves, or it is blocked."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.workloads import Workload
from resettle.planning.refusal import Refusal
from resettle.policy.drain import Flag
from resettle.scheduler.arrays import Mask
from resettle.strategies.base import SharedFault, Violation

_FOR_DOWNTIME = ("protect.onlyReplica", "allowDowntime", Flag.ALLOW_DOWNTIME)


class Cause(NamedTuple):
    """Why a pod should move. It holds no Rule, as that would keep a whole model of the cluster in memory."""

    strategy: str
    profile: int
    per_node: int | None  # The strategy's own limit on evictions from one node.
    violation: Violation


class Landing(Struct, frozen=True):
    """Where a replacement is expected, by which its real node is judged."""

    positions: Mapping[str, int]  # Of the nodes in the masks.
    winners: Mask  # The nodes that the scheduler could choose.
    better: Mask  # The nodes that would be an improvement.
    # Whether every node that it could fit is better, so that neither the scores nor freed room can spoil the move.
    any_node_ok: bool

    def could_win(self, node: str) -> bool:
        return node in self.positions and bool(self.winners[self.positions[node]])

    def is_better(self, node: str) -> bool:
        return node in self.positions and bool(self.better[self.positions[node]])

    def is_no_better(self, node: str) -> bool:
        """Of a node that has joined since, neither this nor the opposite is known."""
        return node in self.positions and not self.is_better(node)


class PlannedMove(Struct, frozen=True):
    """One eviction, and the replacement that is expected of it."""

    pod: Pod
    workload: Workload
    cause: Cause
    # On the likeliest node, or on none if it is to wait for a new one. A finished pod has no replacement.
    replacement: Pod | None = None
    alternatives: tuple[str, ...] = ()
    chance: int = 100  # In percent, of a better landing.
    downtime: bool = False
    last_copies: tuple[str, ...] = ()  # Those of the volumes that it discards whose data may be nowhere else.
    others_available: int = 0  # The pods that its workload has left during the move.
    is_crash_looping: bool = False  # The pod may be Ready just now all the same.
    landing: Landing | None = None
    surges: bool = False
    why_no_surge: Refusal | None = None  # Set if the policy has surge on, and this is a plain eviction.
    tainted: frozenset[str] = frozenset()  # The nodes that have our taint until the replacement is bound.
    # The rest is for a move that makes room. These Pending pods are on the nodes that they are to get.
    room_for: Pod | None = None
    lets_in: tuple[Pod, ...] = ()  # The scheduler binds these once the pod has left.
    rival: Pod | None = None  # This Pending pod of the same priority could get the room in place of `room_for`.

    @property
    def completes_room(self) -> bool:
        return self.room_for is not None and any(pod.key == self.room_for.bound_key for pod in self.lets_in)

    @property
    def to(self) -> str | None:
        if self.replacement is None or not self.replacement.node:
            return None
        return self.replacement.node

    @property
    def needs_new_node(self) -> bool:
        return self.replacement is not None and not self.replacement.node

    @property
    def was_healthy(self) -> bool:
        """Whether a replacement that does not run would be a loss."""
        return self.pod.ready and not self.is_crash_looping

    @property
    def discards(self) -> list[str]:
        return [volume.name for volume in self.pod.discarded_volumes]

    def without_landing(self) -> "PlannedMove":
        """For keeping: the masks of thousands of moves would take too much memory."""
        return self if self.landing is None else replace(self, landing=None)

    def blocked_by(self, refusal: Refusal) -> "BlockedPod":
        return BlockedPod(self.pod, self.workload, self.cause, refusal)


class BlockedPod(Struct, frozen=True):
    """A misplaced pod that is left alone."""

    pod: Pod
    workload: Workload
    cause: Cause
    refusal: Refusal
    failed_check: str = ""  # The name of the check that gave the refusal, if one of the pod's own did.
    as_surge: bool = False  # Whether it was a surge that was refused.
    why_no_surge: Refusal | None = None  # As for a move.
    # These three are known only once the plan is complete.
    last_copies: tuple[str, ...] = ()  # As for a move.
    further_refusals: tuple[Refusal, ...] = ()
    shared_fault: SharedFault | None = None

    @property
    def surge_would_help(self) -> bool:
        """Whether it stays for its downtime or for a likely miss, which a surge does not mind."""
        setting = self.refusal.setting
        is_for_downtime = setting is not None and setting.path in _FOR_DOWNTIME
        return is_for_downtime or self.refusal.reason == "WouldReturn"

    @property
    def refusals(self) -> tuple[Refusal, ...]:
        return (self.refusal, *self.further_refusals)

    @property
    def until(self) -> datetime | None:
        """Return when the last of its obstacles ends, if only time is in its way."""
        ends = [refusal.until for refusal in self.refusals]
        return max(filter(None, ends)) if all(ends) else None


Verdict = PlannedMove | BlockedPod
