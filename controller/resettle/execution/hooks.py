"""How the caller of a run follows it and stops it: the command line, or the operator."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from resettle.cluster.resources.records import Progress
from resettle.execution.recovery import Recovery
from resettle.model.meta import OwnerReference
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.damage import PastMove
from resettle.planning.history import Remembered
from resettle.planning.plan import Plan
from resettle.planning.verdicts import BlockedPod, PlannedMove
from resettle.report.pod_moves import PodMoveStatus
from resettle.report.value import Outcome, TakenBack

# The keys of a report's `run.evictions`.
CountedAnswer = Literal["evicted", "refused", "gone", "error", "unknown"]


class Interrupted(Exception):
    """The hooks stopped the run before there was anything to report. Nothing was evicted."""


@dataclass(frozen=True)
class Eviction:
    """A move, as the hooks are told of it."""

    move: PlannedMove
    top_owner: OwnerReference | None  # Such as the Deployment.
    revision: str  # Of its workload.

    @property
    def ready_before(self) -> int:
        """The workload's Ready pods. 0 if this one was broken, since the move can then cost nothing."""
        return self.move.others_available + 1 if self.move.was_healthy else 0

    def as_past_move(self, outcome: Outcome, policy: str, now: datetime) -> PastMove | None:
        """None if the move cannot have left its workload worse off, or if that is not known."""
        pod = self.move.pod
        has_done_its_part = outcome.result == "Ready" and pod.owner_kind == "Job"
        if not self.move.was_healthy or has_done_its_part or outcome.result in ("Removed", "Unknown"):
            return None
        return PastMove(
            namespace=pod.namespace,
            workload=str(self.move.workload),
            pod=pod.name,
            uid=pod.uid,
            policy=policy,
            at=now,
            revision=self.revision,
            ready_before=self.ready_before,
            replacement=outcome.replacement or "",
            failure="" if outcome.result == "Ready" else outcome.message,
        )


class RunHooks:
    """These do nothing and stop nothing. All calls come from the thread of the run."""

    def stop_reason(self) -> str | None:
        """Why no more evictions may start. Asked often, so it must be cheap."""
        return None

    def raise_if_stopped(self) -> None:
        if reason := self.stop_reason():
            raise Interrupted(reason)

    def must_leave(self) -> bool:
        """Whether to end now, without waiting for the moves under way."""
        return False

    def problem(self) -> str | None:
        """Why no eviction may start for the moment. Asked often, so it must be cheap."""
        return None

    def take_turn(self) -> None:
        """Before a live run reads the cluster, the place to wait until no other is under way."""

    def finish_earlier_moves(self, recovery: Recovery) -> None:
        """Before a live run plans, the place to wait for what an earlier run left under way."""

    def is_only_live_run(self) -> bool:
        """Whether whatever is detached or tainted is surely left over, although its time is not up."""
        return True

    def review_earlier_moves(self, snapshot: Snapshot) -> None:
        """A live run is about to plan on this cluster."""

    def remembered(self) -> Remembered:
        """Asked once, before the first plan."""
        return Remembered()

    def planned(self, plan: Plan) -> None:
        """A live run is about to start on this plan's moves."""

    def can_record_another_move(self) -> bool:
        """If not, none starts until one that is under way is over."""
        return True

    def before_eviction(self, eviction: Eviction) -> str | None:
        """The place to record the intent. If it returns a reason, the request is not sent and the run stops."""
        return self.stop_reason()

    def answered(self, eviction: Eviction, answer: CountedAnswer) -> None:
        """Once for each request."""

    def evicted(self, eviction: Eviction) -> None:
        """The API server granted it, or the pod was seen to leave after an unclear answer."""

    def advanced(self, eviction: Eviction, status: PodMoveStatus, replacement: Pod | None) -> None:
        """A move has begun or may have changed. A status with an outcome comes once, and again on a late failure."""

    def landed(self, helped: bool) -> None:
        """A replacement has a node, which is better or not. A surge that is then taken back counts too."""

    def finished(self, eviction: Eviction, outcome: Outcome) -> None:
        """Its move is over."""

    def concluded(self, eviction: Eviction, outcome: Outcome, past_move: PastMove | None) -> None:
        """The place to remember how it went: after `finished`, and once more if the replacement fails later."""

    def taken_back(self, eviction: Eviction, entry: TakenBack) -> None:
        """A surge is over, and has evicted nothing."""

    def counted(self, progress: Progress) -> None:
        """Several times a second, whether or not the counts have changed."""

    def pods_stay(self, snapshot: Snapshot, blocked: Sequence[BlockedPod], is_whole: bool) -> None:
        """At the end of a live run or a dry run. One that was cut short may not know of all that stay."""

    def progress(self, message: str) -> None:
        """One line for each decision, for people to read."""
