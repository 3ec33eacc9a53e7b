"""Takes and keeps a Lease that several processes compete for: the leader's, and the one by which live runs take turns.

No process trusts another's clock. One takes over once it has itself seen the Lease stand still for its whole duration.
The holder counts itself out after two thirds of that, from when it sent its last renewal that was granted.
The kubernetes client's elector is not used: it goes by the wall clock, and sets no time-outs.
"""

import math
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import PATIENCE, Outage, is_transient, retry_on_conflict
from resettle.cluster.resources.lease import RUN_LEASE, Lease, Leases
from resettle.errors import ClusterError

RUN_LEASE_SECONDS = 15.0
_ASK_EVERY = 0.5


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


class RunLease:
    """For one session. Until it is taken it has no problem, so a run that may not use it goes on without."""

    def __init__(self, api: Api, namespace: str, identity: str, seconds: float = RUN_LEASE_SECONDS) -> None:
        self.name = f"{namespace}/{RUN_LEASE}"
        self._namespace = namespace
        self._holder = LeaseHolder(Leases(api, namespace, seconds / 3, RUN_LEASE), identity, seconds)
        self._stop = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name="run-lease", daemon=True)
        self._transitions: int | None = None  # The Lease had this count when it was taken.

    def take(self, while_waiting: Callable[[str], None]) -> ClusterError | None:
        """Wait for it, or return the server's refusal. `while_waiting` gets the holder, and can raise to give up."""
        outage = Outage(PATIENCE)
        for attempt in count():
            try:
                if self.try_to_take():
                    break
                outage = Outage(PATIENCE)
            except ClusterError as error:
                is_refusal = not is_transient(error)
                # A first refusal is a missing permission. A later one may come from an API server that starts.
                is_final = outage.seconds_left(time.monotonic(), transient=not is_refusal) <= 0
                if is_refusal and (attempt == 0 or is_final) and not self._holder.other_holder:
                    return error
                if is_final:
                    raise
            while_waiting(self._holder.other_holder)
            time.sleep(_ASK_EVERY)
        return None

    def try_to_take(self) -> bool:
        if not self.is_taken:
            self._holder.step()
            if self._holder.term() and self._holder.seen:
                self._transitions = self._holder.seen.transitions
                self._renewer.start()
        return self.is_taken

    @property
    def is_taken(self) -> bool:
        return self._transitions is not None

    @property
    def holder(self) -> str:
        """Return this process's name in a PodMove, which also says whose Lease it holds."""
        identity = self._holder.identity
        return f"{self._namespace}/{identity}" if self.is_taken else identity

    def excludes(self, holder: str) -> bool:
        """Return whether a move's holder needs this very Lease to act."""
        return self.is_taken and holder.startswith(f"{self._namespace}/")

    @property
    def is_lost(self) -> bool:
        """Return whether another run has had it since. A mere lapse, as in an outage, does no harm."""
        seen = self._holder.seen
        if self._transitions is None or seen is None:
            return False
        return seen.holder != self._holder.identity or seen.transitions != self._transitions

    @property
    def problem(self) -> str | None:
        if self._transitions is None or self._holder.term():
            return None
        return f"The Lease {self.name} has not been renewed in time."

    def release(self) -> None:
        """If that fails, the Lease expires."""
        if self._transitions is None:
            return
        self._stop.set()
        self._renewer.join()
        with suppress(ClusterError):
            self._holder.release()

    def _renew(self) -> None:
        while not self._stop.wait(self._holder.renew_every) and not self.is_lost:
            with suppress(ClusterError):
                # With no CRD, this run also writes its moves to the Lease.
                retry_on_conflict(self._holder.step)
