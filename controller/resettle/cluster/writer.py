"""Makes writes from a thread of its own, so that a slow or failing one holds up no run."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.common import TIMEOUT
from resettle.errors import ClusterError

_MOST_WAITING = 5000
_RETRY_FOR = 120.0  # A live run puts up with an outage for as long.
_RETRY_SECONDS = 0.5
_POLL_SECONDS = 0.05
# This outlasts a request that gets no answer.
_PATIENCE = TIMEOUT + 3.0
# With the time to take surges back, this fits into the operator's shutdown.
_HURRIED_PATIENCE = 5.0


@dataclass(eq=False)
class _Write:
    send: Callable[[], object]
    give_up_at: float
    failures: int = 0


class Writer:
    """`on_failure` is told of each write that is given up. A write must do no harm if it goes through twice."""

    def __init__(self, on_failure: Callable[[ClusterError], None]) -> None:
        self._on_failure = on_failure
        self._changed = threading.Condition()
        self._waiting: list[_Write] = []  # A write stays here while it is being sent.
        self._last_success = 0.0
        self._last_error: ClusterError | None = None
        self._is_closed = False

    def submit(self, send: Callable[[], object]) -> None:
        with self._changed:
            if len(self._waiting) >= _MOST_WAITING:
                self._on_failure(ClusterError("Too many writes are waiting for the API server."))
                return
            self._waiting.append(_Write(send, time.monotonic() + _RETRY_FOR))
            self._changed.notify()

    def run(self) -> None:
        """Return once the writer is closed."""
        has_just_failed = False
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._is_closed)
                if self._is_closed:
                    return
                # Trouble in one namespace must not keep the others' writes waiting.
                write = min(self._waiting, key=lambda each: each.failures)
                if write.failures and has_just_failed and self._changed.wait(_RETRY_SECONDS):
                    continue
            has_just_failed = not self._try(write)
            with self._changed:
                if has_just_failed:
                    write.failures += 1
                else:
                    self._waiting.remove(write)

    def close(self, is_hurried: Callable[[], bool]) -> None:
        """Wait a while for the last writes, and give up those that are left. Unless hurried, a success adds time."""
        since = time.monotonic()
        while self._waiting:
            until = since + _HURRIED_PATIENCE if is_hurried() else max(since, self._last_success) + _PATIENCE
            if time.monotonic() >= until:
                self._on_failure(self._last_error or ClusterError("The API server did not take them in time."))
                break
            time.sleep(_POLL_SECONDS)
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _try(self, write: _Write) -> bool:
        """Return False if it is to be tried again."""
        try:
            write.send()
        except ClusterError as error:
            self._last_error = error
            if is_transient(error) and time.monotonic() < write.give_up_at:
                return False
            self._on_failure(error)
        except Exception as error:
            self._on_failure(ClusterError(f"A fault in resettle: {type(error).__name__}: {error}"))
        else:
            self._last_success = time.monotonic()
        return True
