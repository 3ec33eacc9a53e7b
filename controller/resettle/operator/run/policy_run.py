"""Carries out one run of a policy. As the executor's hooks, it has the last word before each eviction."""

import logging
import time
from datetime import UTC, datetime

from msgspec.structs import replace

from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.records import PolicyStatus, Progress, RunRecord
from resettle.cluster.rights import require_confined_rights
from resettle.coordination.memory_store import MemoryStore
from resettle.coordination.run_lease import RunLease
from resettle.coordination.shared_run import LEASE_LOST, SharedRun
from resettle.errors import ClusterError, InputError
from resettle.execution.hooks import CountedAnswer, Eviction, Interrupted
from resettle.execution.runs import run_policy
from resettle.operator import status
from resettle.operator.monitoring.logs import fields
from resettle.operator.monitoring.telemetry import Telemetry
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.operator.run.attempts import attempts_after, with_limits_left
from resettle.operator.run.stop_conditions import Stop, StopConditions
from resettle.planning.eviction_counts import EvictionCounts
from resettle.planning.verdicts import PlannedMove
from resettle.recording.run_records import RunRecords
from resettle.report.phrases import headline
from resettle.report.value import Outcome, Report, TakenBack

_PROGRESS_SECONDS = 1.0

log = logging.getLogger(__name__)


class PolicyRun(SharedRun):
    def __init__(
        self,
        api: Api,
        parsed: ParsedPolicy,
        record: RunRecord,
        policies: Policies,
        conditions: StopConditions,
        lease: RunLease,
        store: MemoryStore,
        records: RunRecords,
        telemetry: Telemetry,
    ) -> None:
        assert parsed.policy
        super().__init__(parsed.policy, record.name, lease, store, records)
        self._api = api
        self._object = parsed.object
        self._policy = with_limits_left(parsed.policy, record.attempts)
        self._record = record
        self._earlier_attempts = record.attempts
        self._requests = EvictionCounts()
        self._policies = policies
        self._conditions = conditions
        self._telemetry = telemetry
        self._log_fields = fields(policy=parsed.name, run=record.name)
        self._shown = status.NO_PROGRESS
        self._next_showing = 0.0

    def execute(self) -> tuple[RunRecord, Report | None]:
        """The record of how it ended. Never raises: whatever goes wrong with one policy's run, the others go on."""
        report = None
        try:
            if self._record.dry_run:
                # A live run does these once it has the Lease.
                self._store.load()
                self._records.open()
            report = run_policy(self._api, self._policy, hooks=self)
            stop = self._ending_of(report)
        except Interrupted:
            stop = self._conditions.check() or Stop("Interrupted", "The run was cut short.")
        except (ClusterError, InputError) as error:
            stop = self._conditions.check() or Stop("Failed", str(error), retry=is_transient(error))
        except Exception as error:
            log.exception("The run has hit a fault in resettle.", extra=fields(policy=self._policy.name))
            stop = Stop("Failed", f"A fault in resettle: {type(error).__name__}: {error}")

        self.close_records()
        report = self.with_notes(report) if report else None
        message = f"{stop.message} {headline(report)}".strip() if report else stop.message
        summary = report.summary if report else None
        ended = status.ended(self._record, stop.result, message, datetime.now(UTC), summary=summary, retry=stop.retry)
        return ended, report

    def take_turn(self) -> None:
        super().take_turn()
        # The wait for the Lease can be long, so the proof comes after it.
        require_confined_rights(self._api, self._policy.spec)

    def stop_reason(self) -> str | None:
        if self._lease.is_lost:
            self._conditions.stop_for(Stop("Interrupted", LEASE_LOST))
        stop = self._conditions.check()
        return stop.message if stop else None

    def must_leave(self) -> bool:
        # Checked first, so that the handover is also the reason that the run records.
        self._conditions.check()
        return self._conditions.handover() is not None or self._lease.is_lost

    def write_down(self, eviction: Eviction) -> None:
        super().write_down(eviction)
        self._count_attempt(eviction.move)

    def give_up(self, message: str, may_pass: bool) -> None:
        self._conditions.stop_for(Stop("Failed", message, retry=may_pass))

    def answered(self, eviction: Eviction, answer: CountedAnswer) -> None:
        self._telemetry.answered(answer)
        super().answered(eviction, answer)

    def landed(self, helped: bool) -> None:
        self._telemetry.landed(helped)

    def finished(self, eviction: Eviction, outcome: Outcome) -> None:
        self._telemetry.move_finished(outcome)

    def taken_back(self, eviction: Eviction, entry: TakenBack) -> None:
        self._telemetry.taken_back()
        super().taken_back(eviction, entry)

    def counted(self, progress: Progress) -> None:
        super().counted(progress)
        if progress == self._shown or time.monotonic() < self._next_showing:
            return
        began = time.monotonic()
        try:
            self._policies.update(self._object, lambda fresh: status.with_progress(fresh, self._record, progress))
            self._shown = progress
        except ClusterError as error:
            self.warn(f"Cannot write the run's progress into the status: {error}")
        # A slow API server must not have the run spend its time on this.
        self._next_showing = time.monotonic() + max(_PROGRESS_SECONDS, 10 * (time.monotonic() - began))

    def backing_off(self, workload: str, why: str) -> None:
        self._telemetry.backing_off(self._object, self._record.name, workload, why)

    def warn(self, message: str) -> None:
        log.warning("%s", message, extra=self._log_fields)

    def progress(self, message: str) -> None:
        log.info("%s", message, extra=self._log_fields)

    def _count_attempt(self, move: PlannedMove) -> None:
        """Writes it into the status. That write fails if the policy has changed, so it is the last check of it too."""
        self._requests.add(move)
        counted = replace(self._record, attempts=attempts_after(self._earlier_attempts, self._requests))

        def with_attempt(fresh: ParsedPolicy) -> PolicyStatus:
            self._conditions.check_against(fresh)
            return fresh.status if self._conditions.stop else status.advanced(fresh, counted)

        if self._policies.update(self._object, with_attempt) is None:
            self._conditions.check_against(None)
        if not self._conditions.stop:
            self._record = counted

    def _ending_of(self, report: Report) -> Stop:
        run = report.run
        if run is None or run.result == "Completed":
            return Stop("Completed", "")
        # The executor knows only that it was told to stop. The conditions know whether to resume.
        if run.result == "Stopped" and self._conditions.stop:
            return self._conditions.stop
        return Stop(run.result, run.message, retry=run.result == "Failed")
