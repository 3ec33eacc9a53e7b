"""Whether a run may go on: its replica leads, its policy is unchanged, and its time is not up."""

from dataclasses import dataclass
from datetime import UTC, datetime

from resettle.cluster.resources.records import RunRecord, RunResult
from resettle.operator.policies import Entry
from resettle.operator.services import Services


@dataclass(frozen=True)
class Stop:
    result: RunResult
    message: str
    retry: bool = False


_NOT_LEADING = Stop("Interrupted", "The operator lost its Lease.")


class Permit:
    """Once withdrawn it stays so, for the first reason."""

    def __init__(self, services: Services, term: int, entry: Entry, run: RunRecord) -> None:
        self._services = services
        self._term = term
        self._policy = entry.object
        self._run = run
        self.stop: Stop | None = None

    def withdraw(self, stop: Stop) -> None:
        """A reason that holds already comes first: a request that fails may only be a sign of it."""
        self.stop = self.check() or stop

    def check(self) -> Stop | None:
        """Sends no request."""
        if not self.stop:
            self.stop = self.departure() or self._change(self._services.policies.known.get(self._policy.name))
        if not self.stop and datetime.now(UTC) >= self._run.deadline:
            self.stop = Stop("Stopped", "The run reached maxRunDuration.")
        return self.stop

    def departure(self) -> Stop | None:
        """Why this replica must leave the run, and its moves under way, to the next leader."""
        if self._services.stopping.is_set():
            return Stop("Interrupted", "The operator was shut down.")
        return None if self._services.elector.term() == self._term else _NOT_LEADING

    def confirm(self, fresh: Entry | None) -> None:
        """Takes the policy as just read, which the watch may not have shown yet."""
        self.stop = self.stop or self._change(fresh)
        if fresh and (fresh.status.active_run is None or fresh.status.active_run.name != self._run.name):
            self.withdraw(_NOT_LEADING)

    def _change(self, entry: Entry | None) -> Stop | None:
        if entry is None or entry.object.uid != self._policy.uid:
            return Stop("Stopped", "The policy was deleted.")
        if self._run.dry_run or entry.object.generation <= self._run.policy_generation:
            return None
        if entry.policy and entry.policy.spec.suspend:
            return Stop("Stopped", "The policy was suspended.")
        if entry.policy and entry.policy.spec.dry_run:
            return Stop("Stopped", "The policy's dryRun was turned on.")
        # Any edit may have narrowed what can be evicted.
        return Stop("Stopped", "The policy was edited.")
