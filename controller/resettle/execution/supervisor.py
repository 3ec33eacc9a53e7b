"""How the caller of a live run follows it and stops it."""

from dataclasses import dataclass
from datetime import datetime

from resettle.model.meta import OwnerReference
from resettle.report.value import Move


@dataclass(frozen=True)
class Eviction:
    """A move, with what it takes to find its objects again."""

    move: Move
    pod_uid: str
    workload: OwnerReference | None  # The topmost known owner, such as the Deployment.
    renewal: bool  # Whether a fresh pod is the goal, so that the same violation is bound to return.
    at: datetime


class Supervisor:
    """Does nothing and stops nothing. All calls come from the thread of the run."""

    def stop_reason(self) -> str | None:
        """Why no more evictions may start. Asked often, so it must be cheap."""
        return None

    def must_leave(self) -> bool:
        """Whether to end now, without waiting for the moves under way."""
        return False

    def may_evict(self, eviction: Eviction) -> str | None:
        """The last word before each request is sent, and the place to record the intent. A reason stops the run."""
        return self.stop_reason()

    def answered(self, eviction: Eviction, answer: str) -> None:
        """Once for each request, with its key in the report's `run.evictions`."""

    def evicted(self, eviction: Eviction) -> None:
        """The API server granted it, or the pod was seen to leave after an unclear answer."""

    def finished(self, eviction: Eviction) -> None:
        """Its move now has an outcome."""

    def progress(self, message: str) -> None:
        """One line for each decision."""
