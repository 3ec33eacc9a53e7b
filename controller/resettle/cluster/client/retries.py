"""Which failures may pass, and how long to wait for that. An eviction never comes here: it is sent once."""

import threading
import time
from collections.abc import Callable, Collection
from enum import Enum, auto
from itertools import count
from typing import TypeVar

from kubernetes.utils import DEFAULT_RETRY, on_error

from resettle.cluster.client.failures import ApiError, Unreachable
from resettle.errors import ClusterError

T = TypeVar("T")

PATIENCE = 45.0  # Enough for an API server to restart, and for the longest Retry-After that it sends.
# An API server that has just come back refuses everyone until it has loaded its roles and ServiceAccounts.
STARTUP_SECONDS = 5.0
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 2.0


class Retry(Enum):
    """How a request that failed could succeed, with nobody's help."""

    AS_IS = auto()  # The server is overloaded, restarting or out of reach.
    AFRESH = auto()  # Only with new credentials, or after reading the object or the list again.
    NEVER = auto()


def how_to_retry(error: BaseException) -> Retry:
    if isinstance(error, ApiError):
        if error.status in (401, 409) or has_expired(error):
            return Retry.AFRESH
        if error.status in (408, 429) or error.status >= 500:
            return Retry.AS_IS
        return Retry.NEVER
    if isinstance(error, Unreachable):
        return Retry.AFRESH if error.lasting else Retry.AS_IS
    return Retry.NEVER


def is_transient(error: BaseException) -> bool:
    return how_to_retry(error) is not Retry.NEVER


def may_have_happened(error: ClusterError) -> bool:
    """For a write. etcd may have stored it before the server or a gateway gave up. Webhooks are called before that."""
    if isinstance(error, ApiError):
        return error.status == 408 or (error.status >= 500 and "failed calling webhook" not in error.message)
    return isinstance(error, Unreachable) and error.sent


def has_status(error: BaseException, *statuses: int) -> bool:
    return isinstance(error, ApiError) and error.status in statuses


def has_expired(error: BaseException) -> bool:
    """Whether the server no longer has, or does not yet have, the version that was asked for."""
    return isinstance(error, ApiError) and (error.status == 410 or "ResourceVersionTooLarge" in error.causes)


def pause_after(error: ClusterError, failures: int) -> float:
    asked = error.retry_after if isinstance(error, ApiError) else None
    doubling = FIRST_PAUSE * 2.0 ** min(failures, 10)
    return max(asked or 0.0, min(doubling, LONGEST_PAUSE))


class Outage:
    """Failures in a row, and how long to put up with them. Make a new one after a success."""

    def __init__(self, patience: float, *, for_refusals: float = STARTUP_SECONDS) -> None:
        self._patience = patience
        self._for_refusals = for_refusals
        self._began: float | None = None
        self._first_refusal: float | None = None

    def seconds_left(self, now: float, *, transient: bool) -> float:
        """Takes note of a failure. One that is not `transient` passes only if the server is still starting."""
        if self._began is None:
            self._began = now
        deadline = self._began + self._patience
        if transient:
            self._first_refusal = None  # The server may be restarting, and then refuses anew.
            return deadline - now
        if self._first_refusal is None:
            self._first_refusal = now
        return min(deadline, self._first_refusal + self._for_refusals) - now


def retry_read(read: Callable[[], T], stop: threading.Event, patience: float | None = None) -> T:
    """Raises the last failure once `patience` seconds have passed since the first, or `stop` is set."""
    seconds = PATIENCE if patience is None else patience

    def may_pass(error: ClusterError, attempt: int) -> bool:
        # A first refusal is a missing permission, to be reported at once. After a failure, it is a server that starts.
        return how_to_retry(error) is Retry.AS_IS or (attempt > 1 and has_status(error, 401, 403))

    return _retry(read, stop, Outage(seconds, for_refusals=seconds), may_pass)


def retry_write(write: Callable[[], T], stop: threading.Event, outage: Outage) -> T:
    """For a write that reads what it needs itself, and does no harm if it goes through twice."""
    return _retry(write, stop, outage, lambda error, attempt: True)


def retry_on_conflict(update: Callable[[], T], statuses: Collection[int] = (409,)) -> T:
    """For a read and a write that someone else's write may come between."""
    return retry_while(lambda error: has_status(error, *statuses), update)


def retry_while(may_pass: Callable[[Exception], bool], request: Callable[[], T]) -> T:
    """Try five times in quick succession, as client-go does."""
    result: T = on_error(DEFAULT_RETRY, may_pass, request)
    return result


def _retry(
    request: Callable[[], T], stop: threading.Event, outage: Outage, may_pass: Callable[[ClusterError, int], bool]
) -> T:
    attempts = count(1)
    while True:
        try:
            return request()
        except ClusterError as error:
            attempt = next(attempts)
            pause = pause_after(error, attempt - 1)
            if stop.is_set() or not may_pass(error, attempt):
                raise
            if outage.seconds_left(time.monotonic(), transient=is_transient(error)) < pause:
                raise
            stop.wait(pause)
