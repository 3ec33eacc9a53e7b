"""Takes and keeps a Lease that several processes compete for.

No process trusts another's clock. One takes over once it has itself seen the Lease stand still for its whole duration.
The holder counts itself out after two thirds of that, from when it sent its last renewal that was granted.
The kubernetes client's elector is not used: it goes by the wall clock, and sets no time-outs.
"""

import math
import secrets
import socket
import time
from collections.abc import Callable

from resettle.cluster.resources.lease import Lease, Leases


def uptime() -> float:
    """A monotonic clock that, where it can, also counts the time for which the machine was suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()


def new_identity() -> str:
    """A restarted container has the same host name, but must not pass for the process before it."""
    return f"{socket.gethostname()}_{secrets.token_hex(4)}"


class LeaseHolder:
    def __init__(self, leases: Leases, identity: str, seconds: float, clock: Callable[[], float] = uptime) -> None:
        self.identity = identity
        self.renew_every = seconds / 7.5  # Five tries to renew, before the holder counts itself out.
        self.seen: Lease | None = None
        self._leases = leases
        self._seconds = seconds
        self._clock = clock
        self._seen_since = -math.inf
        self._held = (0, -math.inf)  # The term and its end: one value, so that other threads read them together.

    @property
    def other_holder(self) -> str:
        """Who else has it, as last seen. Empty if nobody has."""
        seen = self.seen
        return seen.holder if seen and seen.holder != self.identity else ""

    def term(self) -> int | None:
        """None unless this process holds it. It changes after any lapse, since another may have held it in between."""
        term, ends = self._held
        return term if self._clock() < ends else None

    def step(self) -> None:
        """Takes or renews the Lease, if that is allowed."""
        lease = self._leases.read()
        if lease and (self.seen is None or lease.spec != self.seen.spec):
            self.seen = lease
            self._seen_since = self._clock()
        # The last Lease that was seen counts even if it has been deleted: its holder may not have noticed.
        if self.seen and self.other_holder:
            self._held = (self._held[0], -math.inf)
            if self._clock() < self._seen_since + self.seen.seconds:
                return
        sent = self._clock()
        self.seen = self._leases.hold(lease, self.identity, math.ceil(self._seconds))
        self._held = (self.term() or self._held[0] + 1, sent + self._seconds * 2 / 3)

    def release(self) -> bool:
        """Lets another take it at once, and says whether it was ours. For when no step or eviction can follow."""
        self._held = (self._held[0], -math.inf)
        if self.seen is None or self.seen.holder != self.identity:
            return False
        lease = self._leases.read()
        if lease is None or lease.holder != self.identity:
            return False
        self._leases.release(lease)
        return True
