"""The one thread that runs policies, one after another so that no two runs overlap, and records how each ended."""

import logging
import math
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from resettle.allocator import give_memory_back
from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import Outage, retry_write
from resettle.cluster.resources.memory import MemoryMap
from resettle.cluster.resources.policies import PolicyObject
from resettle.cluster.resources.records import RunRecord
from resettle.cluster.resources.runs import create_run, find_record, prune_runs
from resettle.coordination.memory_store import MemoryStore
from resettle.coordination.run_lease import RunLease
from resettle.errors import ClusterError
from resettle.operator import status, timetable
from resettle.operator.damage_watch import DamageWatch
from resettle.operator.election import Elector
from resettle.operator.monitoring.logs import fields
from resettle.operator.monitoring.telemetry import Telemetry
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.operator.run.policy_run import PolicyRun
from resettle.operator.run.stop_conditions import StopConditions
from resettle.recording.run_records import RunRecords
from resettle.report.value import Report

_IDLE_SECONDS = 0.1
_RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        api: Api,
        policies: Policies,
        memory_map: MemoryMap,
        new_lease: Callable[[], RunLease],
        damage_watch: DamageWatch,
        elector: Elector,
        telemetry: Telemetry,
        stopping: threading.Event,
    ) -> None:
        self._api = api
        self._policies = policies
        self._memory_map = memory_map
        self._new_lease = new_lease
        self._damage_watch = damage_watch
        self._elector = elector
        self._telemetry = telemetry
        self._stopping = stopping
        self._lock = threading.Lock()
        self._offered: dict[str, datetime] = {}  # Since when, by the policy's name.

    def offer(self, policies: list[ParsedPolicy]) -> None:
        """Queues the policies that may have a run due. Whether one has is found out when its turn comes."""
        now = datetime.now(UTC)
        with self._lock:
            for parsed in policies:
                self._offered.setdefault(parsed.name, now)

    def run(self) -> None:
        while not self._stopping.is_set():
            policy = self._longest_waiting()
            if policy is None:
                self._stopping.wait(_IDLE_SECONDS)
                continue
            try:
                term = self._elector.term()
                if term and self._run_if_due(policy, term):
                    give_memory_back()
            except ClusterError as error:
                log.warning("Cannot start a run: %s", error, extra=fields(policy=policy.name))
                self._stopping.wait(_RETRY_SECONDS)
            with self._lock:
                del self._offered[policy.name]

    def _longest_waiting(self) -> PolicyObject | None:
        known = self._policies.known
        with self._lock:
            self._offered = {name: since for name, since in self._offered.items() if name in known}
            offered = [(known[name], since) for name, since in self._offered.items()]
        if not offered:
            return None
        parsed, _ = min(offered, key=lambda each: timetable.place_in_line(*each))
        return parsed.object

    def _run_if_due(self, policy: PolicyObject, term: int) -> bool:
        """Whether there was a run. It is in the status before it begins, so that a crash cannot hide it."""
        update = self._policies.update(policy, lambda fresh: status.started(fresh, datetime.now(UTC)))
        if update is None or update.after.status.active_run is None:
            return False
        parsed = update.after
        record = update.after.status.active_run
        if update.before.status.active_run or parsed.policy is None:
            self._close_abandoned(parsed, record, term)
            return False

        about = fields(policy=parsed.name, run=record.name, trigger=record.trigger)
        log.info("Starting a %s run.", "dry" if record.dry_run else "live", extra=about)
        store = MemoryStore(self._memory_map)
        conditions = StopConditions(self._policies, self._elector, term, self._stopping, parsed.object, record)
        lease = self._new_lease()
        records = RunRecords(self._api, parsed.policy, record.name, self._elector.identity, is_operator=True)
        run = PolicyRun(self._api, parsed, record, self._policies, conditions, lease, store, records, self._telemetry)
        ended, report = run.execute()
        self._write("save what was learnt of the moves", store.save)
        # Before the run is closed, so that whoever sees it closed also sees what it has cost.
        if self._elector.term() == term and not self._stopping.is_set():
            self._damage_watch.look()
        self._record(parsed, ended, report)
        lease.release()
        return True

    def _close_abandoned(self, parsed: ParsedPolicy, record: RunRecord, term: int) -> None:
        """Only the leader runs policies, and only in this thread. So while we lead, nobody is at work on this run."""
        if self._elector.term() != term:
            return
        lost = status.ended(record, "Interrupted", "The operator did not see the run to its end.", datetime.now(UTC))
        # Its operator may have lived to store the report, though not to close the status.
        self._record(parsed, find_record(self._api, record.name) or lost, None)

    def _record(self, parsed: ParsedPolicy, record: RunRecord, report: Report | None) -> None:
        """Needs no Lease: it starts nothing, and a run that another replica has closed stays as it is."""
        policy = parsed.object
        level = logging.INFO if record.result == "Completed" else logging.WARNING
        log.log(level, "%s", record.message, extra=fields(policy=policy.name, run=record.name, result=record.result))
        self._write("store the run's report", partial(self._create_run, policy, record, report))
        if parsed.policy:
            self._write("remove old runs", partial(prune_runs, self._api, policy, parsed.policy.spec.history_limit))
        # Last, so that whoever sees the run closed also finds its report.
        if not self._write("write the run's result into the status", partial(self._close, policy, record, report)):
            self._stopping.wait(_RETRY_SECONDS)

    def _create_run(self, policy: PolicyObject, record: RunRecord, report: Report | None) -> None:
        # The garbage collector would remove the run of a deleted policy, but only later.
        if self._policies.fetch(policy):
            create_run(self._api, policy, record, report)

    def _close(self, policy: PolicyObject, record: RunRecord, report: Report | None) -> None:
        update = self._policies.update(policy, lambda fresh: status.closed(fresh, record, datetime.now(UTC)))
        if update and update.after.status.last_run == record:
            self._telemetry.run_closed(policy, record, report)

    def _write(self, what: str, write: Callable[[], object]) -> bool:
        """Outlasts any outage, during which no other run could start anyway."""

        def logged() -> None:
            try:
                write()
            except ClusterError as error:
                log.warning("Cannot %s: %s", what, error)
                raise

        try:
            retry_write(logged, self._stopping, Outage(math.inf))
        except ClusterError:
            return False
        return True
