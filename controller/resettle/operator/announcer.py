"""Posts events from a thread of its own, so that a slow API server holds up no run."""

import logging
import queue
import threading
from collections.abc import Mapping

from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.events import Events
from resettle.errors import ClusterError

_MOST_WAITING = 1000
_RETRY_SECONDS = (1, 3, 10)

log = logging.getLogger(__name__)


class Announcer:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._waiting: queue.Queue[tuple[Mapping[str, str], str, str, bool]] = queue.Queue(_MOST_WAITING)

    def say(self, about: Mapping[str, str], reason: str, message: str, *, warning: bool = False) -> None:
        try:
            self._waiting.put_nowait((about, reason, message, warning))
        except queue.Full:
            log.warning("Dropping events: too many wait to be posted.")

    def run(self, stop: threading.Event) -> None:
        """Returns when told to stop and nothing waits."""
        while not (stop.is_set() and self._waiting.empty()):
            try:
                about, reason, message, warning = self._waiting.get(timeout=0.2)
            except queue.Empty:
                continue
            for pause in (*_RETRY_SECONDS, None):
                try:
                    self._events.post(about, reason, message, warning=warning)
                    break
                except ClusterError as error:
                    if pause is None or not is_transient(error) or stop.wait(pause):
                        log.warning("Cannot post an event: %s", error)
                        break
