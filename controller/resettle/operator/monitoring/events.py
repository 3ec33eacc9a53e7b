"""Posts Kubernetes events from a thread of its own, so that a slow API server holds up no run."""

import logging
import queue
import threading
from collections.abc import Callable, Mapping
from functools import partial

from resettle.cluster.client.retries import Outage, retry_write
from resettle.cluster.resources.events import Events
from resettle.errors import ClusterError

_MOST_WAITING = 1000
_PATIENCE = 15.0

log = logging.getLogger(__name__)


class EventRecorder:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._waiting: queue.Queue[Callable[[], None]] = queue.Queue(_MOST_WAITING)

    def record(self, about: Mapping[str, str], reason: str, message: str, *, warning: bool = False) -> None:
        try:
            self._waiting.put_nowait(partial(self._events.post, about, reason, message, warning=warning))
        except queue.Full:
            log.warning("Dropping events: too many wait to be posted.")

    def run(self, stop: threading.Event) -> None:
        """Returns when told to stop and nothing waits."""
        while not (stop.is_set() and self._waiting.empty()):
            try:
                post = self._waiting.get(timeout=0.2)
            except queue.Empty:
                continue
            try:
                # A refusal, as in a namespace that is being deleted, must not hold up the events behind it.
                retry_write(post, stop, Outage(_PATIENCE, for_refusals=0))
            except ClusterError as error:
                log.warning("Cannot post an event: %s", error)
