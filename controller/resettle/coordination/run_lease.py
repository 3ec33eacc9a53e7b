"""The Lease that a live run holds from its first read to its last write, so that no two overlap."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import PATIENCE, Outage, is_transient
from resettle.cluster.resources.lease import RUN_LEASE, Leases
from resettle.coordination.lease_holder import LeaseHolder
from resettle.errors import ClusterError

SECONDS = 15.0
_ASK_EVERY = 0.5


class RunLease:
    """For one run. Until it is taken it has no problem, so a run that may not use it goes on without."""

    def __init__(self, api: Api, namespace: str, identity: str, seconds: float = SECONDS) -> None:
        self.name = f"{namespace}/{RUN_LEASE}"
        self._holder = LeaseHolder(Leases(api, namespace, seconds / 3, RUN_LEASE), identity, seconds)
        self._stop = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name="run-lease", daemon=True)
        self._transitions: int | None = None  # The Lease's count when it was taken.

    def take(self, while_waiting: Callable[[str], None]) -> ClusterError | None:
        """Waits for it, or returns the server's refusal. `while_waiting` gets the holder, and can raise to give up."""
        outage = Outage(PATIENCE)
        for attempt in count():
            try:
                self._holder.step()
                outage = Outage(PATIENCE)
            except ClusterError as error:
                is_refusal = not is_transient(error)
                # A first refusal is a missing permission. A later one may come from an API server that starts.
                is_final = outage.seconds_left(time.monotonic(), transient=not is_refusal) <= 0
                if is_refusal and (attempt == 0 or is_final) and not self._holder.other_holder:
                    return error
                if is_final:
                    raise
            if self._holder.term() and self._holder.seen:
                self._transitions = self._holder.seen.transitions
                self._renewer.start()
                break
            while_waiting(self._holder.other_holder)
            time.sleep(_ASK_EVERY)
        return None

    @property
    def is_taken(self) -> bool:
        return self._transitions is not None

    @property
    def is_lost(self) -> bool:
        """Whether another run has had it since. A mere lapse, as in an outage of the API server, does no harm."""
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
        """If that fails, it expires."""
        if self._transitions is None:
            return
        self._stop.set()
        self._renewer.join()
        with suppress(ClusterError):
            self._holder.release()

    def _renew(self) -> None:
        while not self._stop.wait(self._holder.renew_every) and not self.is_lost:
            with suppress(ClusterError):
                self._holder.step()
