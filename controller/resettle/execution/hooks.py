"""How the caller of a run follows it and stops it: the command line, or the operator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from resettle.execution.recovery import Recovery
from resettle.model.meta import OwnerReference
from resettle.planning.plan import Plan
from resettle.planning.verdicts import PlannedMove
from resettle.report.value import Outcome

# The keys of a report's `run.evictions`.
CountedAnswer = Literal["evicted", "refused", "gone", "error", "unknown"]


class Interrupted(Exception):
    """The hooks stopped the run before there was anything to report. Nothing was evicted."""


@dataclass(frozen=True)
class Eviction:
    """A move, as the hooks are told of it."""

    move: PlannedMove
    top_owner: OwnerReference | None  # Such as the Deployment.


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

    def finish_earlier_moves(self, recovery: Recovery) -> None:
        """Before a live run plans, the place to wait for what an earlier run left under way."""

    def backing_off(self) -> Mapping[str, str]:
        """Why to leave a workload alone, by its key. Asked once, before the first plan."""
        return {}

    def planned(self, plan: Plan) -> None:
        """A live run is about to start on this plan's moves."""

    def before_eviction(self, eviction: Eviction) -> str | None:
        """The place to record the intent. If it returns a reason, the request is not sent and the run stops."""
        return self.stop_reason()

    def answered(self, eviction: Eviction, answer: CountedAnswer) -> None:
        """Once for each request."""

    def evicted(self, eviction: Eviction) -> None:
        """The API server granted it, or the pod was seen to leave after an unclear answer."""

    def finished(self, eviction: Eviction, outcome: Outcome) -> None:
        """Its move is over."""

    def progress(self, message: str) -> None:
        """One line for each decision, for people to read."""
