"""The cron loop: keeps each policy's status current, and hands those with work to the worker."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from resettle.errors import ClusterError
from resettle.operator import status, timetable
from resettle.operator.logs import fields
from resettle.operator.policies import Entry
from resettle.operator.services import Services

# Longer than any one request can take with its retries, so that an outage of the API server restarts no pod.
STUCK_SECONDS = 120.0
# The watch makes changes take effect at once. This catches what it misses, such as a deletion while it was broken.
_REREAD_SECONDS = 15.0
_TICK_SECONDS = 0.5
_RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class CronLoop:
    def __init__(
        self, services: Services, offer: Callable[[Entry], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._services = services
        self._offer = offer
        self._clock = clock
        self._beat = clock()
        self._reread_at = self._beat
        self._unready: str | None = "The policies have not been read yet."

    def stuck(self) -> str | None:
        silent = self._clock() - self._beat
        return f"The cron loop has not turned for {silent:.0f}s." if silent > STUCK_SECONDS else None

    def unready(self) -> str | None:
        return "The operator is shutting down." if self._services.stopping.is_set() else self._unready

    def run(self) -> None:
        while not self._services.stopping.is_set():
            if self.turn():
                self._services.changed.wait(_TICK_SECONDS)
            else:
                self._services.stopping.wait(_RETRY_SECONDS)

    def turn(self) -> bool:
        """False if a request failed."""
        services = self._services
        self._beat = self._clock()
        if (services.changed.is_set() or self._unready or self._beat >= self._reread_at) and not self._reread():
            return False
        all_well = True
        for entry in services.policies.known.values():
            if not services.elector.term() or services.stopping.is_set():
                break
            self._beat = self._clock()
            try:
                self._tend(entry, datetime.now(UTC))
            except ClusterError as error:
                log.warning("Cannot write the status: %s", error, extra=fields(policy=entry.name))
                all_well = False
        return all_well

    def _reread(self) -> bool:
        services = self._services
        services.changed.clear()
        try:
            services.policies.refresh()
        except ClusterError as error:
            self._unready = f"Cannot read the policies: {error}"
            log.warning("%s", self._unready)
            return False
        services.metrics.track(services.policies.known)
        if self._unready:
            log.info("Ready. Policies: %d.", len(services.policies.known))
        self._unready = None
        self._reread_at = self._clock() + _REREAD_SECONDS
        return True

    def _tend(self, entry: Entry, now: datetime) -> None:
        if status.observed(entry, now) != entry.status:
            written = self._services.policies.update(entry.object, lambda fresh: status.observed(fresh, now))
            self._services.changed.set()
            if not written:
                return
            self._tell(written[0], now)
            entry = written[1]
        if entry.status.active_run or timetable.due(entry, now):
            self._offer(entry)

    def _tell(self, entry: Entry, now: datetime) -> None:
        """Says what the status that has just been replaced did not know."""

        def warn(reason: str, message: str) -> None:
            log.warning("%s", message, extra=fields(policy=entry.name))
            self._services.announcer.say(entry.object.reference, reason, message, warning=True)

        if entry.status.observed_generation != entry.object.generation:
            if entry.policy:
                log.info("Read generation %d.", entry.object.generation, extra=fields(policy=entry.name))
            else:
                warn("InvalidPolicy", f"The policy will not run: {entry.problem}")
        if timetable.has_missed(entry, now):
            self._services.metrics.missed.labels(entry.name).inc()
            warn("RunMissed", "A scheduled run could not start within startingDeadline, and was skipped.")
        if entry.policy and entry.policy.spec.suspend and timetable.is_requested(entry):
            warn("RunNowIgnored", "resettle.dev/run-now starts no run while the policy is suspended.")
