"""Elects one leader among the replicas.

No replica trusts another's clock. A standby takes over once it has itself seen the Lease stand still for its whole
duration. The leader counts itself out after two thirds of that, from when it sent its last renewal that was granted.
The kubernetes client's elector is not used: it goes by the wall clock, and sets no time-outs.
"""

import logging
import math
import threading
import time
from collections.abc import Callable

from resettle.cluster.client.retries import has_status
from resettle.cluster.resources.lease import Lease, Leases
from resettle.errors import ClusterError

log = logging.getLogger(__name__)


def uptime() -> float:
    """A monotonic clock that, where it can, also counts the time for which the machine was suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()


class Elector:
    def __init__(self, leases: Leases, identity: str, seconds: float, clock: Callable[[], float] = uptime) -> None:
        self._leases = leases
        self._identity = identity
        self._seconds = seconds
        self._clock = clock
        self._seen: Lease | None = None
        self._seen_since = -math.inf
        self._held = (0, -math.inf)  # The term and its end: one value, so that other threads read them together.
        self._announced: int | None = None

    def term(self) -> int | None:
        """None unless this replica leads. It changes after any lapse, since another may have led in between."""
        term, ends = self._held
        return term if self._clock() < ends else None

    def run(self, stop: threading.Event, changed: Callable[[], None]) -> None:
        while not stop.is_set():
            try:
                self.step()
            except ClusterError as error:
                if not has_status(error, 409):
                    log.warning("Cannot take or renew the Lease: %s", error)
            term = self.term()
            if term != self._announced:
                self._announced = term
                if term:
                    log.info("Leading, as %s.", self._identity)
                else:
                    log.warning("No longer leading: the Lease was not renewed in time.")
                changed()
            stop.wait(self._seconds / 7.5)  # Five tries to renew, before the leader counts itself out.

    def step(self) -> None:
        """Takes or renews the Lease, if that is allowed."""
        lease = self._leases.read()
        if lease and (self._seen is None or lease.spec != self._seen.spec):
            if lease.holder not in ("", self._identity, self._seen and self._seen.holder):
                log.info("Standing by: %s leads.", lease.holder)
            self._seen = lease
            self._seen_since = self._clock()
        # The last Lease that was seen counts even if it has been deleted: its holder may not have noticed.
        if self._seen and self._seen.holder not in ("", self._identity):
            self._held = (self._held[0], -math.inf)
            if self._clock() < self._seen_since + self._seen.seconds:
                return
        sent = self._clock()
        self._seen = self._leases.hold(lease, self._identity, math.ceil(self._seconds))
        self._held = (self.term() or self._held[0] + 1, sent + self._seconds * 2 / 3)

    def release(self) -> None:
        """Lets a standby take over at once. For when `run` has returned and no eviction can follow."""
        self._held = (self._held[0], -math.inf)
        if self._seen is None or self._seen.holder != self._identity:
            return
        try:
            lease = self._leases.read()
            if lease and lease.holder == self._identity:
                self._leases.release(lease)
                log.info("Released the Lease.")
        except ClusterError as error:
            log.warning("Cannot release the Lease, so it will expire: %s", error)
