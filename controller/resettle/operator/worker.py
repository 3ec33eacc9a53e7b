"""The one thread that carries moves out. It runs the policies one after another, and records how each run ended.

Between runs, it finishes the moves that another process has left open.
"""

import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from resettle.allocator import give_memory_back
from resettle.cluster.client.retries import Outage, retry_write
from resettle.cluster.resources.policies import PolicyObject
from resettle.cluster.resources.records import RunRecord
from resettle.cluster.resources.runs import create_run, find_record, prune_runs
from resettle.errors import ClusterError
from resettle.moves.home import Home
from resettle.operator import status, timetable
from resettle.operator.cache import SharedCache
from resettle.operator.election import Elector
from resettle.operator.logs import fields
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.operator.policy_run import NOT_LEADING, Leader, PolicyRun
from resettle.operator.sweep import Sweep, attempt
from resettle.operator.telemetry import Telemetry
from resettle.planning.history import EvictionCounts
from resettle.report.value import Report
from resettle.runs.leases import RunLease
from resettle.runs.policies import recover
from resettle.runs.session import Interrupted, Stop

_IDLE_SECONDS = 0.1
_RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        home: Home,
        policies: Policies,
        new_lease: Callable[[], RunLease],
        cache: SharedCache,
        sweep: Sweep,
        elector: Elector,
        telemetry: Telemetry,
        stopping: threading.Event,
    ) -> None:
        self._home = home
        self._api = home.api
        self._policies = policies
        self._new_lease = new_lease
        self._cache = cache
        self._sweep = sweep
        self._elector = elector
        self._telemetry = telemetry
        self._stopping = stopping
        self._lock = threading.Lock()
        # A Lease expires only for one who has watched it stand still, so the same is tried until it is taken.
        self._lease = new_lease()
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
                has_open_moves = self._sweep.has_open_moves.is_set()
                if has_open_moves:
                    attempt("finish the moves that are left open", self._recover)
                self._stopping.wait(_RETRY_SECONDS if has_open_moves else _IDLE_SECONDS)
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
        because = f", because {record.cause}" if record.cause else ""
        log.info("Starting a %s run%s.", "dry" if record.dry_run else "live", because, extra=about)
        with self._cache.lend() as cluster:
            run = PolicyRun(partial(self._handover, term), self._policies, self._telemetry, cluster, parsed, record)
            ended, report = run.execute(self._home, self._lease)
        if self._lease.is_taken:
            self._lease = self._new_lease()
        # This comes first, so that whoever sees the run closed also sees what it has cost.
        if not self._handover(term):
            attempt("tell which workloads are damaged", self._sweep.review)
        self._record(parsed, self._with_attempts(parsed, ended), report)
        return True

    def _recover(self) -> None:
        """While a run of the command line holds the Lease, the open moves are its own."""
        term = self._elector.term()
        if not term or not self._lease.try_to_take():
            return
        lease = self._lease
        self._lease = self._new_lease()
        self._sweep.has_open_moves.clear()
        try:
            if self._home.store().load_open():
                with self._cache.lend() as cluster:
                    leader = Leader(partial(self._handover, term), self._policies, self._telemetry, cluster)
                    for problem in recover(self._home, lease, leader):
                        log.error("%s To try with other credentials: resettle undo", problem)
                give_memory_back()
        except Interrupted as error:
            log.warning("Cannot finish the moves that are left open: %s", error)
        finally:
            lease.release()

    def _handover(self, term: int) -> Stop | None:
        """Return why this replica must leave its moves to the next leader."""
        if self._stopping.is_set():
            return Stop("Interrupted", "The operator was shut down.", leaves=True)
        return None if self._elector.term() == term else NOT_LEADING

    def _with_attempts(self, parsed: ParsedPolicy, record: RunRecord) -> RunRecord:
        """Sum the requests up from the PodMoves, which also tell of a run that died."""
        since = status.counting_since(parsed)
        with suppress(ClusterError):
            if since and not record.dry_run:
                moves = (move for move in self._home.store().load() if move.spec.policy == parsed.name)
                return status.with_attempts(record, EvictionCounts.of(m for m in moves if m.spec.started_at >= since))
        return record

    def _close_abandoned(self, parsed: ParsedPolicy, record: RunRecord, term: int) -> None:
        """Only the leader runs policies, and only in this thread. So while we lead, nobody is at work on this run."""
        if self._elector.term() != term:
            return
        lost = status.ended(record, "Interrupted", "The operator did not see the run to its end.", datetime.now(UTC))
        # Its operator may have lived to store the report, though not to close the status.
        self._record(parsed, find_record(self._api, record.name) or self._with_attempts(parsed, lost), None)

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
        update = self._policies.update(policy, lambda fresh: status.closed(fresh, record, datetime.now(UTC), report))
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
