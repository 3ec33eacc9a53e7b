"""Reads a cluster into a Snapshot: every kind that was asked for, or an error."""

import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from datetime import UTC, datetime
from functools import partial
from typing import Any

from resettle.cluster.cache.events import add_failed_creates, add_scale_ups
from resettle.cluster.cache.listing import Forbidden, Listing, list_kind
from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import retry_read
from resettle.cluster.client.threads import in_background
from resettle.cluster.resources.common import get_or_none
from resettle.errors import ClusterError
from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS, METRICS_API, Kind
from resettle.model.owners import Owner
from resettle.model.snapshot import Snapshot

# Called often while a read is waited for, in the caller's thread. It aborts the read by raising.
AbortCheck = Callable[[], object]

SIDE_BY_SIDE = 4
# A wrong address is likelier than a restart at just this moment, and should be reported at once.
FIRST_CONTACT_PATIENCE = 1.5
FIRST_CONTACT_SECONDS = 15.0
_POLL_SECONDS = 0.1


def read_snapshot(api: Api, kinds: Iterable[str], check: AbortCheck | None = None) -> Snapshot:
    return read_listings(api, kinds, check)[0]


def read_listings(api: Api, kinds: Iterable[str], check: AbortCheck | None) -> tuple[Snapshot, dict[str, Listing]]:
    wanted = set(kinds)
    stop = threading.Event()
    try:
        asking = in_background(lambda: _server_version(api, stop))
        wait_for_all([asking], check)
        version, patch = asking.result()
        snapshot = Snapshot(datetime.now(UTC), version, patch=patch)
        futures = _list_all(api, [kind for kind in KINDS.values() if kind.name in wanted], stop, check)
    finally:
        stop.set()
    listings = {}
    for name, future in futures.items():
        error = future.exception()
        if isinstance(error, ClusterError) and KINDS[name].optional:
            # That it is not served at all is usual, and is told by whatever needed it.
            absent = isinstance(error, ApiError) and error.status == 404
            note = f"Real use is unknown, because {METRICS_API} cannot be read. {error}"
            if KINDS[name].is_metrics and not absent and note not in snapshot.notes:
                snapshot.notes.append(note)
        else:
            listings[name] = future.result()
            replace_kind(snapshot, KINDS[name], listings[name].builder.snapshot)
    add_failed_creates(api, snapshot)
    add_scale_ups(api, snapshot, snapshot.pods.values())
    snapshot.taken_at = datetime.now(UTC)
    return snapshot, listings


def read_workloads(api: Api, namespace: str, stop: threading.Event) -> Snapshot:
    """The pods of one namespace, and their owners. It is not enough to plan on."""
    snapshot = Snapshot(datetime.now(UTC))
    for kind in KINDS.values():
        if kind.name == "Pod" or kind.type is Owner:
            replace_kind(snapshot, kind, list_kind(api, kind, stop, namespace).builder.snapshot)
    add_failed_creates(api, snapshot)
    return snapshot


def add_object(api: Api, snapshot: Snapshot, kind: Kind, key: str) -> None:
    """Reads one object into the snapshot, unless it is gone."""
    if body := get_or_none(api, kind.path(key)):
        SnapshotBuilder(snapshot).add_plain(kind, body)


def replace_kind(snapshot: Snapshot, kind: Kind, listed: Snapshot) -> None:
    """Make the listed table the snapshot's own."""
    setattr(snapshot, kind.field, listed.table(kind.name))
    others = {key: why for key, why in snapshot.unreadable.items() if key[0] != kind.name}
    snapshot.unreadable = others | listed.unreadable
    snapshot.kinds.add(kind.name)


def wait_for_all(futures: list[Future[Any]], check: AbortCheck | None) -> None:
    while not _done_soon(futures, check):
        pass


def errors_of(futures: Iterable[Future[Any]]) -> list[BaseException]:
    """Of those that are done."""
    outcomes = [future.exception() for future in futures if future.done()]
    return [error for error in outcomes if error]


def _done_soon(futures: Iterable[Future[Any]], check: AbortCheck | None) -> bool:
    """Waits a moment for all of them."""
    if check:
        check()
    return not wait(futures, _POLL_SECONDS).not_done


def name_all_forbidden(errors: list[BaseException]) -> BaseException:
    """The error to report, which names every missing permission so that one edit of the role is enough."""
    forbidden = [error for error in errors if isinstance(error, Forbidden)]
    if len(forbidden) < 2:
        return (forbidden or errors)[0]
    permissions = ", ".join(error.permission for error in forbidden)
    text = f"resettle lacks these permissions in the whole cluster: {permissions}. The API server said: "
    return ApiError(text + forbidden[0].message, 403, "Forbidden")


def _server_version(api: Api, stop: threading.Event) -> tuple[tuple[int, int], int | None]:
    """Also its patch release, if it tells one."""
    info = retry_read(lambda: api.json("GET", "/version", timeout=FIRST_CONTACT_SECONDS), stop, FIRST_CONTACT_PATIENCE)
    version = _minor_version(info) if isinstance(info, dict) else None
    if not version:
        raise ClusterError(f"The server at {api.url} tells no Kubernetes version. Is it an API server?")
    return version, _patch_release(info, version)


def _minor_version(info: dict[str, Any]) -> tuple[int, int] | None:
    # A server that emulates an older version also schedules like it.
    found = (
        re.match(r"([1-9]\d*)\.(\d+)", f"{info.get('emulationMajor')}.{info.get('emulationMinor')}")
        or re.match(r"v([1-9]\d*)\.(\d+)", str(info.get("gitVersion")))
        or re.match(r"(\d+)\.(\d+)", f"{info.get('major')}.{info.get('minor')}")
    )
    return (int(found[1]), int(found[2])) if found else None


def _patch_release(info: dict[str, Any], version: tuple[int, int]) -> int | None:
    """None if the server emulates another version than the one that it was built as."""
    major, minor = version
    # A development build calls itself v0.0.0, which is no release.
    found = re.match(rf"v(?!0){major}\.{minor}\.(\d{{1,6}})", str(info.get("gitVersion")))
    return int(found[1]) if found else None


def _list_all(
    api: Api, kinds: list[Kind], stop: threading.Event, check: AbortCheck | None
) -> dict[str, Future[Listing]]:
    """Returns when all are done, and raises soon after one that is needed has failed."""
    slots = threading.Semaphore(SIDE_BY_SIDE)

    def in_turn(kind: Kind) -> Listing:
        with slots:
            return list_kind(api, kind, stop)

    futures = {kind.name: in_background(partial(in_turn, kind)) for kind in kinds}
    needed = [futures[kind.name] for kind in kinds if not kind.optional]
    deadline = None
    while True:
        finished = _done_soon(futures.values(), check)
        if errors := errors_of(needed):
            deadline = deadline or time.monotonic() + 2  # Time to learn what else is forbidden.
            if finished or time.monotonic() > deadline or not isinstance(errors[0], Forbidden):
                raise name_all_forbidden(errors)
        elif finished:
            return futures
