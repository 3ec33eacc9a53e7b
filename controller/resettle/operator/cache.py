"""The operator's one lasting cache of the cluster. The drain guard, runOnChange and the runs all read it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from resettle.allocator import give_memory_back
from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.api import Api
from resettle.cluster.rights import may_watch_autoscalers
from resettle.errors import ClusterError
from resettle.model.kinds import KINDS, POD_AUTOSCALER

_REVIEW_SECONDS = 60.0
_SOON_SECONDS = 3.0

log = logging.getLogger(__name__)


class SharedCache:
    """It is open only while it is needed. Otherwise a run lists the cluster for itself, and gives the memory back."""

    def __init__(self, api: Api, is_needed: Callable[[], bool], stopping: threading.Event) -> None:
        self.cluster: LiveCluster | None = None  # Any thread may read it. Only a run may take its changes.
        self._api = api
        self._is_needed = is_needed
        self._stopping = stopping
        self._lock = threading.Lock()
        self._lent: LiveCluster | None = None
        self._review_at = 0.0
        self._had_problem = False

    @contextmanager
    def lend(self) -> Iterator[LiveCluster | None]:
        """It stays open until the run is over."""
        with self._lock:
            self._lent = self.cluster
        try:
            yield self._lent
        finally:
            with self._lock:
                if self._lent and self._lent is not self.cluster:
                    self._lent.__exit__()
                self._lent = None

    def keep_up(self) -> None:
        """Open, replace or close it. One thread calls this, often."""
        if not self._is_needed():
            self._replace(None)
        elif self.cluster is None or time.monotonic() >= self._review_at:
            self._review()
        with self._lock:
            if self.cluster and self.cluster is not self._lent:
                self.cluster.delta()  # Nobody reads the changes, which would pile up.

    def review_soon(self) -> None:
        self._review_at = min(self._review_at, time.monotonic() + _SOON_SECONDS)

    def _review(self) -> None:
        """List again only if the rights have changed, or a watch has not mended itself since the last review."""
        kinds = {name for name, kind in KINDS.items() if not kind.optional}
        if may_watch_autoscalers(self._api):
            kinds.add(POD_AUTOSCALER)
        cluster = self.cluster
        has_problem = bool(cluster and cluster.problem)
        if cluster is None or cluster.watched_kinds != kinds or (has_problem and self._had_problem):
            self._replace(LiveCluster(self._api, kinds, self._raise_if_stopping).__enter__())
            log.info("Watching the cluster.")
        self._had_problem = has_problem
        self._review_at = time.monotonic() + _REVIEW_SECONDS

    def _replace(self, cluster: LiveCluster | None) -> None:
        with self._lock:
            earlier = self.cluster
            self.cluster = cluster
            if earlier is None or earlier is self._lent:
                return
        earlier.__exit__()
        del earlier
        give_memory_back()

    def _raise_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise ClusterError("The operator is shutting down.")
