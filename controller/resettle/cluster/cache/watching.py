"""Watches one kind to keep the cache current, and tells when the cache may be out of date."""

import threading
import time
from concurrent.futures import Future

import msgspec

from resettle.cluster.cache.listing import Forbidden, list_kind
from resettle.cluster.cache.objects import Cache, identify
from resettle.cluster.client.api import Api, ApiError, Unreachable
from resettle.cluster.client.failures import refusal
from resettle.cluster.client.retries import Retry, has_expired, how_to_retry, pause_after
from resettle.cluster.client.transport import Exchange
from resettle.errors import ClusterError
from resettle.model.kinds import Kind

# A quiet watch looks like a dead one. So each is short, and the server's ending it on time is the sign of life.
WATCH_SECONDS = 15
URGENT_WATCH_SECONDS = 5
URGENT_KINDS = ("Pod", "Node", "PodDisruptionBudget")
CATCH_UP_SECONDS = 1
GRACE_SECONDS = 4.0
_LONGEST_PAUSE = 32.0


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class Watch:
    def __init__(self, api: Api, kind: Kind, version: str, cache: Cache, stop: threading.Event) -> None:
        self.opened: Future[None] = Future()  # The first try. It fails only if trying again is pointless.
        self._api = api
        self._kind = kind
        self._cache = cache
        self._stop = stop
        self._version: str | None = version
        self._failure: str | None = None
        self._due = float("inf")
        self._exchange: Exchange | None = None

    @property
    def problem(self) -> str | None:
        # The clock also tells when this process has been frozen, before the watch's thread has run again.
        overdue = "The server has not been heard from." if time.monotonic() > self._due else None
        cause = self._failure or overdue
        return cause and f"The view of {self._kind.plural} may be out of date. {cause}"

    def run(self) -> None:
        failures = 0
        while not self._stop.is_set():
            try:
                self._step()
                failures = 0
            except ClusterError as error:
                self._fail(error)
                self._stop.wait(min(pause_after(error, failures), _LONGEST_PAUSE))
                failures += 1
            except Exception as error:  # A view that nobody updates must never pass for a current one.
                self._fail(ClusterError(f"Its watch has stopped with {type(error).__name__}: {error}"))
                raise

    def abort(self) -> None:
        if exchange := self._exchange:
            exchange.abort()

    def _step(self) -> None:
        if self._version is None:
            listing = list_kind(self._api, self._kind, self._stop)
            self._cache.replace(self._kind, listing)
            self._version = listing.version
        if self._failure:
            # What was missed comes first in a new watch, so the view is current once a short one has run its course.
            self._follow(self._version, CATCH_UP_SECONDS)
            self._due = time.monotonic() + GRACE_SECONDS
            self._failure = None
            self._cache.changed.set()
        else:
            self._follow(self._version, URGENT_WATCH_SECONDS if self._kind.name in URGENT_KINDS else WATCH_SECONDS)

    def _follow(self, version: str, seconds: int) -> None:
        started = time.monotonic()
        query = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        # Until the server answers, nothing is being watched.
        self._due = started + GRACE_SECONDS
        with self._api.stream(self._kind.path(), query, seconds + GRACE_SECONDS) as exchange:
            self._exchange = exchange
            self._due = started + seconds + GRACE_SECONDS
            answered = time.monotonic()
            if not self.opened.done():
                self.opened.set_result(None)
            if self._stop.is_set():
                return
            for line in exchange.lines():
                self._take(line)
        # The wait for the answer does not count, or a slow and empty one would pass for a whole watch.
        if not answered + seconds / 2 < time.monotonic() <= self._due:
            raise Unreachable("Its watch did not end when it should have.")

    def _take(self, line: bytes) -> None:
        try:
            event = msgspec.json.decode(line, type=_Event)
            if event.type == "ERROR":
                raise refusal(f"the watch on {self._kind.plural}", None, bytes(event.object))
            identity = identify(event.object)
            self._cache.apply(self._kind, event.type, identity, event.object)
        except (msgspec.DecodeError, ValueError):
            raise self._api.garbled(self._kind.path()) from None
        self._version = identity.resource_version

    def _fail(self, error: ClusterError) -> None:
        if isinstance(error, ApiError) and error.status == 403 and not isinstance(error, Forbidden):
            error = Forbidden("watch", self._kind, error)
        if has_expired(error):
            self._version = None
        self._failure = str(error)
        self._cache.changed.set()
        if not self.opened.done():
            if how_to_retry(error) is Retry.AS_IS or has_expired(error):
                self.opened.set_result(None)
            else:
                self.opened.set_exception(error)
