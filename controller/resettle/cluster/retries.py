"""Tries a read again while its failure may pass. Writes never come here."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from resettle.cluster.api import ApiError, Unreachable
from resettle.errors import ClusterError

T = TypeVar("T")

PATIENCE = 45.0  # Enough for an API server to restart, and for the longest Retry-After that it sends.
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 2.0


def has_expired(error: ClusterError) -> bool:
    """Whether the server no longer has, or does not yet have, the version that was asked for."""
    return isinstance(error, ApiError) and (error.status == 410 or "ResourceVersionTooLarge" in error.causes)


def may_pass(error: ClusterError) -> bool:
    if isinstance(error, ApiError):
        return (error.status in (408, 429) or error.status >= 500) and not has_expired(error)
    return isinstance(error, Unreachable) and not error.lasting


def pause_after(error: ClusterError, failures: int) -> float:
    asked = error.retry_after if isinstance(error, ApiError) else None
    return max(asked or 0.0, min(FIRST_PAUSE * 2.0 ** min(failures, 10), LONGEST_PAUSE))


def persist(read: Callable[[], T], stop: threading.Event, patience: float | None = None) -> T:
    """Raises the last failure once `patience` seconds have passed since the first, or `stop` is set."""
    failures, deadline = 0, None
    while True:
        try:
            return read()
        except ClusterError as error:
            deadline = deadline or time.monotonic() + (PATIENCE if patience is None else patience)
            pause = pause_after(error, failures)
            if not (may_pass(error) or (failures and _still_starting(error))):
                raise
            if time.monotonic() + pause > deadline or stop.wait(pause):
                raise
            failures += 1


def _still_starting(error: ClusterError) -> bool:
    """A server that has just come back refuses everyone until it has loaded its roles and ServiceAccounts."""
    return isinstance(error, ApiError) and error.status in (401, 403)
