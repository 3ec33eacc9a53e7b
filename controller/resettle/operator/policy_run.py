"""One run of a policy under the operator: what may stop it, and how it shows in the status, the log and the metrics."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from msgspec.structs import replace as with_values

from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.records import Progress, RunRecord
from resettle.errors import ClusterError, InputError
from resettle.model.pod_moves import PodMove
from resettle.moves.home import Home
from resettle.operator import status, timetable
from resettle.operator.logs import fields
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.operator.telemetry import Telemetry
from resettle.report.headline import headline
from resettle.report.value import Report
from resettle.runs.leases import RunLease
from resettle.runs.policies import plan_cluster, run_policy
from resettle.runs.session import Caller, Interrupted, Stop

NOT_LEADING = Stop("Interrupted", "The operator lost its Lease.", leaves=True)
_PROGRESS_SECONDS = 1.0

log = logging.getLogger(__name__)


class Leader(Caller):
    """The leader as the caller of a session. With no run, it only finishes the moves that others have left open."""

    must_be_confined = True

    def __init__(
        self, handover: Callable[[], Stop | None], policies: Policies, telemetry: Telemetry, cluster: LiveCluster | None
    ) -> None:
        """`handover` says why this replica must leave its moves to the next leader."""
        self.cluster = cluster
        self._handover = handover
        self._policies = policies
        self._telemetry = telemetry
        self._log_fields = fields()

    def stop(self, *, ask_server: bool = False) -> Stop | None:
        return self._handover()

    def say(self, message: str, level: int = logging.INFO) -> None:
        log.log(level, "%s", message, extra=self._log_fields)

    def observe(self, before: PodMove, after: PodMove) -> None:
        parsed = self._policies.known.get(after.spec.policy)
        self._telemetry.move_changed(before, after, parsed.object if parsed else None)


class PolicyRun(Leader):
    def __init__(
        self,
        handover: Callable[[], Stop | None],
        policies: Policies,
        telemetry: Telemetry,
        cluster: LiveCluster | None,
        parsed: ParsedPolicy,
        record: RunRecord,
    ) -> None:
        super().__init__(handover, policies, telemetry, cluster)
        self._parsed = parsed
        self._record = record
        self._log_fields = fields(policy=parsed.name, run=record.name)
        self._stop: Stop | None = None
        self._shown = status.NO_PROGRESS
        self._next_showing = 0.0

    def execute(self, home: Home, lease: RunLease) -> tuple[RunRecord, Report | None]:
        """Return how it ended. Whatever goes wrong with one policy's run, the others go on, so this never raises."""
        policy = self._parsed.policy
        record = self._record
        assert policy
        if record.trigger in timetable.FOR_RUN_ON_CHANGE:
            # That advice needs a list of every pod's metrics, and such a run is to list nothing.
            policy = replace(policy, spec=policy.spec.without_advice("RequestsFarFromUsage"))
        report = None
        try:
            if record.dry_run:
                report = plan_cluster(home, policy, record.name, self, lease.holder)
                stop = Stop("Completed")
            else:
                since = status.counting_since(self._parsed) if record.resumes else None
                report, stop = run_policy(home, policy, record.name, lease, self, since)
        except Interrupted as error:
            stop = error.stop
        except (ClusterError, InputError) as error:
            # A request that fails may only be a sign that the run had to stop.
            stop = self.stop() or Stop("Failed", str(error), retry=is_transient(error))
        except Exception as error:
            log.exception("The run has hit a fault in resettle.", extra=fields(policy=policy.name))
            stop = Stop("Failed", f"A fault in resettle: {type(error).__name__}: {error}")
        message = f"{stop.message} {headline(report)}".strip() if report else stop.message
        if report and record.cause:
            report = with_values(report, notes=[status.why_started(record), *report.notes])
        return status.ended(record, stop.result, message, datetime.now(UTC), report=report, retry=stop.retry), report

    def stop(self, *, ask_server: bool = False) -> Stop | None:
        """Once a condition has held, the run stays stopped, for that first reason."""
        if ask_server and not self._stop:
            # The watch may not have shown a change yet.
            fresh = self._policies.fetch(self._parsed.object)
            if fresh and not status.is_active(fresh, self._record):
                self._stop = NOT_LEADING  # Another leader has closed this run.
        handover = self._handover()
        self._stop = self._stop or handover or self._policy_change() or self._deadline()
        return replace(self._stop, leaves=True) if self._stop and handover else self._stop

    def show(self, progress: Progress) -> None:
        if progress == self._shown or time.monotonic() < self._next_showing:
            return
        began = time.monotonic()
        try:
            self._policies.update(
                self._parsed.object, lambda fresh: status.with_progress(fresh, self._record, progress)
            )
            self._shown = progress
        except ClusterError as error:
            self.say(f"Cannot write the run's progress into the status: {error}", logging.WARNING)
        # A slow API server must not have the run spend its time on this.
        self._next_showing = time.monotonic() + max(_PROGRESS_SECONDS, 10 * (time.monotonic() - began))

    def _deadline(self) -> Stop | None:
        if datetime.now(UTC) >= self._record.deadline:
            return Stop("Stopped", "The run reached maxRunDuration.")
        return None

    def _policy_change(self) -> Stop | None:
        now = self._policies.known.get(self._parsed.name)
        if now is None or now.object.uid != self._parsed.object.uid:
            return Stop("Stopped", "The policy was deleted.")
        if self._record.dry_run or now.object.generation <= self._record.policy_generation:
            return None
        if now.policy and now.policy.spec.suspend:
            return Stop("Stopped", "The policy was suspended.")
        if now.policy and now.policy.spec.dry_run:
            return Stop("Stopped", "The policy's dryRun was turned on.")
        # Any edit may have narrowed what can be evicted.
        return Stop("Stopped", "The policy was edited.")
