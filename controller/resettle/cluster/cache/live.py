"""A view of the cluster for a live run: listed once, and then watched."""

from collections.abc import Iterable
from concurrent.futures import wait
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec

from resettle.cluster.cache.events import add_failed_creates, add_scale_ups, read_failed_creates
from resettle.cluster.cache.listing import Forbidden
from resettle.cluster.cache.objects import Cache
from resettle.cluster.cache.reading import (
    AbortCheck,
    errors_of,
    name_all_forbidden,
    read_listings,
    read_snapshot,
    wait_for_all,
)
from resettle.cluster.cache.watching import Watch
from resettle.cluster.changes import ClusterChanges
from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import retry_read
from resettle.cluster.client.threads import in_background
from resettle.errors import ClusterError
from resettle.model.delta import Delta
from resettle.model.kinds import KINDS
from resettle.model.meta import OwnerReference
from resettle.model.nodes import Node
from resettle.model.owners import FailedCreate
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot

CONFIRM_SECONDS = 10.0
CONFIRM_PATIENCE = 2.0


class LiveCluster(ClusterChanges):
    """A context manager. Entering it lists every kind and opens the watches, unless that fails or `check` raises."""

    def __init__(self, api: Api, kinds: Iterable[str], check: AbortCheck | None = None) -> None:
        super().__init__(api)
        self.watched_kinds: set[str] = set()
        self._kinds = set(kinds)
        self._abort_check = check
        self._watches: list[Watch] = []

    def __enter__(self) -> "LiveCluster":
        snapshot, listings = read_listings(self._api, self._kinds, self._abort_check)
        self._cache = Cache(snapshot, listings)
        try:
            for name, listing in listings.items():
                if not KINDS[name].is_metrics:
                    watch = Watch(self._api, KINDS[name], listing.version, self._cache, self._stop)
                    self._watches.append(watch)
                    self.watched_kinds.add(name)
                    in_background(watch.run)
            opened = [watch.opened for watch in self._watches]
            wait_for_all(opened, self._abort_check)
            if errors := errors_of(opened):
                raise name_all_forbidden(errors)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for watch in self._watches:
            watch.abort()

    @property
    def problem(self) -> str | None:
        """Why the view may be out of date. It mends itself, and `wait` returns when it has."""
        return next(filter(None, (watch.problem for watch in self._watches)), None)

    def read_unwatched(self, metrics: set[str], check: AbortCheck) -> None:
        """Bring up to date what no watch does, for a new run: the server's version, these metrics, and events."""
        fresh = read_snapshot(self._api, metrics, check)
        owners = self._cache.snapshot(with_pods=False)
        # This reads the owners, and writes to the fresh snapshot's own notes and events.
        add_failed_creates(self._api, replace(owners, notes=fresh.notes, failed_creates=fresh.failed_creates))
        add_scale_ups(self._api, fresh, self.pods_without_node())
        self._cache.take_unwatched(fresh)

    def read_scale_ups(self) -> None:
        """Add the autoscalers' newest events to later snapshots."""
        fresh = Snapshot(datetime.now(UTC))
        add_scale_ups(self._api, fresh, self.pods_without_node())
        self._cache.add_scale_ups(fresh.scale_ups)

    def snapshot(self, with_pods: bool = True) -> Snapshot:
        """A copy that later changes do not touch. Most of its cost is in the pods."""
        return self._cache.snapshot(with_pods)

    def delta(self) -> Delta:
        """Return what has been written since the last call, or since the lists. Metrics are listed only once."""
        return self._cache.delta()

    def pods_owned_by(self, namespace: str, owner: OwnerReference) -> list[Pod]:
        return self._cache.pods_owned_by(namespace, owner)

    def pods_on(self, node: str) -> list[Pod]:
        """This passes over all pods."""
        return self._cache.pods_on(node)

    def pods_without_node(self) -> list[Pod]:
        return self._cache.pods_on("")

    def nodes(self) -> dict[str, Node]:
        """Return a copy of the table. A node that has not been written since the last call is the same object."""
        return self._cache.nodes()

    def pod(self, key: str) -> Pod | None:
        found: Pod | None = self._cache.get(KINDS["Pod"], key)
        return found

    def watched(self, kind: str, key: str) -> Any:
        return self._cache.get(KINDS[kind], key)

    def wait(self, timeout: float) -> bool:
        """Whether anything has changed since the last call. Waits up to `timeout` seconds for that."""
        changed = self._cache.changed.wait(max(timeout, 0.0))
        if changed:
            self._cache.changed.clear()
        return changed

    def confirm(self, kind: str, key: str) -> Any:
        """Asks the server for one object, as a Snapshot would hold it. None if it is gone. Raises ClusterError."""
        known = KINDS[kind]
        path = known.path(key)
        before = self._cache.get(known, key)

        def read() -> Any:
            try:
                return self._cache.found(known, self._api.request("GET", path, timeout=CONFIRM_SECONDS))
            except (msgspec.DecodeError, ValueError):
                raise self._api.garbled(path) from None

        try:
            return retry_read(read, self._stop, CONFIRM_PATIENCE)
        except ApiError as error:
            if error.status == 403:
                raise Forbidden("get", known, error) from None
            # A gateway's 404 says nothing about the object.
            if error.status != 404 or not error.is_status:
                raise
        self._cache.missed(known, key, before)
        return None

    def confirm_all(self, objects: list[tuple[str, str]]) -> list[Any]:
        """`confirm` for each kind and key, side by side. It raises the first error once all are done."""
        reads = [in_background(partial(self.confirm, kind, key)) for kind, key in objects]
        wait(reads)
        return [read.result() for read in reads]

    def failed_creates(self, namespace: str, since: datetime) -> dict[str, FailedCreate]:
        """Asks the server, and adds the answer to later snapshots. Empty if events cannot be read."""
        try:
            latest = read_failed_creates(self._api, namespace)
        except ClusterError:
            return {}
        # Their times are in whole seconds.
        events = {uid: event for uid, event in latest.items() if event.at >= since.replace(microsecond=0)}
        self._cache.add_failed_creates(events)
        return events
