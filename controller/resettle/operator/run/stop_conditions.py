"""Whether a run may go on: its replica leads, its policy is unchanged, and its time is not up."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime

from resettle.cluster.resources.policies import PolicyObject
from resettle.cluster.resources.records import RunRecord, RunResult
from resettle.operator import status
from resettle.operator.election import Elector
from resettle.operator.policies import ParsedPolicy, Policies


@dataclass(frozen=True)
class Stop:
    result: RunResult
    message: str
    retry: bool = False


_NOT_LEADING = Stop("Interrupted", "The operator lost its Lease.")


class StopConditions:
    """Once one has held, the run stays stopped, for that first reason."""

    def __init__(
        self,
        policies: Policies,
        elector: Elector,
        term: int,
        shutting_down: threading.Event,
        policy: PolicyObject,
        run: RunRecord,
    ) -> None:
        self._policies = policies
        self._elector = elector
        self._term = term
        self._shutting_down = shutting_down
        self._policy = policy
        self._run = run
        self.stop: Stop | None = None

    def check(self) -> Stop | None:
        """Sends no request."""
        if self.stop is None:
            known = self._policies.known.get(self._policy.name)
            self.stop = self.handover() or self._policy_change(known) or self._deadline()
        return self.stop

    def check_against(self, fresh: ParsedPolicy | None) -> None:
        """Takes the policy as just read, which the watch may not have shown yet."""
        self.stop = self.stop or self._policy_change(fresh)
        # Another leader has closed this run.
        if fresh and not status.is_active(fresh, self._run):
            self.stop_for(_NOT_LEADING)

    def stop_for(self, stop: Stop) -> None:
        """A condition that holds already comes first: a request that fails may only be a sign of it."""
        self.stop = self.check() or stop

    def handover(self) -> Stop | None:
        """Why this replica must leave the run, and its moves under way, to the next leader."""
        if self._shutting_down.is_set():
            return Stop("Interrupted", "The operator was shut down.")
        return None if self._elector.term() == self._term else _NOT_LEADING

    def _deadline(self) -> Stop | None:
        if datetime.now(UTC) >= self._run.deadline:
            return Stop("Stopped", "The run reached maxRunDuration.")
        return None

    def _policy_change(self, now: ParsedPolicy | None) -> Stop | None:
        if now is None or now.object.uid != self._policy.uid:
            return Stop("Stopped", "The policy was deleted.")
        if self._run.dry_run or now.object.generation <= self._run.policy_generation:
            return None
        if now.policy and now.policy.spec.suspend:
            return Stop("Stopped", "The policy was suspended.")
        if now.policy and now.policy.spec.dry_run:
            return Stop("Stopped", "The policy's dryRun was turned on.")
        # Any edit may have narrowed what can be evicted.
        return Stop("Stopped", "The policy was edited.")
