"""The cron loop: keeps each policy's status current, and hands those with work to the worker."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial

from resettle.cluster.resources.records import PolicyStatus
from resettle.cluster.rights import Right, missing_rights
from resettle.errors import ClusterError
from resettle.operator import status, timetable
from resettle.operator.election import Elector
from resettle.operator.logs import fields
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.operator.telemetry import Telemetry
from resettle.planning.refusal import Refusal
from resettle.report.refusals import obstacle_alone

# Longer than any one request can take with its retries, so that an outage of the API server restarts no pod.
STUCK_SECONDS = 120.0
# kopf's events make changes take effect at once. A list catches what they miss, such as a deletion in a watch's gap.
_LIST_EVERY_SECONDS = 15.0
_READ_PAUSE_SECONDS = 3.0
_TICK_SECONDS = 0.5
_RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class CronLoop:
    def __init__(
        self,
        policies: Policies,
        elector: Elector,
        telemetry: Telemetry,
        offer: Callable[[list[ParsedPolicy]], None],
        require_current_crds: Callable[[], None],
        read_pause: Callable[[], Refusal | None],
        may: Callable[[Right], bool],
        stopping: threading.Event,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.pause: Refusal | None = None  # This is for the status and the metrics. Each run looks for itself.
        self._read_pause = read_pause
        # All policies share the answers, until the next list of the policies.
        self._may = cache(partial(_unless_denied, may))
        self._policies = policies
        self._elector = elector
        self._telemetry = telemetry
        self._offer = offer
        self._require_current_crds = require_current_crds
        self._stopping = stopping
        self._clock = clock
        self._heartbeat = clock()
        self._list_at = clock()
        self._read_pause_at = clock()
        self._unready: str | None = "The policies have not been read yet."

    def stuck(self) -> str | None:
        """The liveness probe."""
        silent = self._clock() - self._heartbeat
        return f"The cron loop has not turned for {silent:.0f}s." if silent > STUCK_SECONDS else None

    def unready(self) -> str | None:
        """The readiness probe."""
        return "The operator is shutting down." if self._stopping.is_set() else self._unready

    def list_again(self) -> None:
        """Brings the next list forward, as when this replica has begun to lead."""
        self._list_at = self._clock()
        self._policies.changed.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            if self.turn():
                self._policies.changed.wait(_TICK_SECONDS)
            else:
                self._stopping.wait(_RETRY_SECONDS)

    def turn(self) -> bool:
        """False if a request failed."""
        self._heartbeat = self._clock()
        self._policies.changed.clear()
        if self._clock() >= self._list_at and not self._list():
            return False
        if self._elector.term() and self._clock() >= self._read_pause_at:
            self._look_for_pause()
        known = self._policies.known
        self._telemetry.metrics.track(known)
        all_well = True
        with_work = []
        # One time for all, so that policies with the same schedule are offered together.
        now = datetime.now(UTC)
        for parsed in known.values():
            if not self._elector.term() or self._stopping.is_set():
                break
            self._heartbeat = self._clock()
            try:
                if self._reconcile(parsed, now):
                    with_work.append(parsed)
            except ClusterError as error:
                log.warning("Cannot write the status: %s", error, extra=fields(policy=parsed.name))
                self.list_again()  # That tells the readiness probe, if the API server is out of reach.
                all_well = False
            except Exception:
                # One policy must not hold up the others, or end the drain guard.
                log.exception("Cannot look after a policy, for a fault in resettle.", extra=fields(policy=parsed.name))
                all_well = False
        self._offer(with_work)
        return all_well

    def _list(self) -> bool:
        try:
            self._policies.list_again()
            if self._unready:
                self._require_current_crds()
        except ClusterError as error:
            self._unready = f"Cannot run the policies: {error}"
            log.warning("%s", self._unready)
            return False
        if self._unready:
            log.info("Ready. Policies: %d.", len(self._policies.known))
        self._unready = None
        self._may.cache_clear()
        self._list_at = self._clock() + _LIST_EVERY_SECONDS
        return True

    def _look_for_pause(self) -> None:
        self._read_pause_at = self._clock() + _READ_PAUSE_SECONDS
        try:
            pause = self._read_pause()
        except ClusterError as error:
            log.warning("Cannot tell whether resettle is paused: %s", error)
            return
        if pause != self.pause:
            log.info("%s", obstacle_alone(pause) if pause else "The pause has ended.")
        self.pause = pause

    def _reconcile(self, parsed: ParsedPolicy, now: datetime) -> bool:
        """Return whether the policy has work for the worker."""
        if self._observed(parsed, now) != parsed.status:
            update = self._policies.update(parsed.object, lambda fresh: self._observed(fresh, now))
            if update is None:
                return False
            self._announce_news(update.before, now)
            parsed = update.after
        # The worker also closes an active run that its operator did not live to finish.
        return bool(parsed.status.active_run or timetable.due(parsed, now))

    def _observed(self, parsed: ParsedPolicy, now: datetime) -> PolicyStatus:
        missing = missing_rights(parsed.policy.spec, self._may) if parsed.policy else ""
        return status.observed(parsed, now, self.pause, missing)

    def _announce_news(self, before: ParsedPolicy, now: datetime) -> None:
        """Says what the status that has just been replaced did not know. So each thing is said once."""
        policy = before.object
        if before.status.observed_generation != policy.generation:
            if before.policy:
                log.info("Read generation %d.", policy.generation, extra=fields(policy=policy.name))
            else:
                self._telemetry.policy_invalid(policy, before.problem)
        if timetable.has_missed(before, now):
            self._telemetry.run_missed(policy)
        if before.policy and before.policy.spec.suspend and timetable.is_requested(before):
            message = "resettle.dev/run-now starts no run while the policy is suspended."
            self._telemetry.warn(policy, "RunNowIgnored", message)


def _unless_denied(may: Callable[[Right], bool], right: Right) -> bool:
    """A question that gets no answer must not keep a policy from running."""
    try:
        return may(right)
    except ClusterError as error:
        log.warning("Cannot tell whether the operator may %s: %s", right, error)
        return True
