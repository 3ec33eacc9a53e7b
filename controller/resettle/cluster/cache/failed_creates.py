"""Reads the events in which a StatefulSet or a Job says that it cannot create a pod."""

import msgspec

from resettle.cluster.client.api import Api
from resettle.errors import ClusterError
from resettle.model.creation_errors import TOLD_IN_EVENTS, lacks_pods
from resettle.model.meta import Time, Value
from resettle.model.owners import FailedCreate
from resettle.model.snapshot import Snapshot
from resettle.wording import listed

_SECONDS = 10.0


class _Involved(Value, frozen=True):
    kind: str = ""
    uid: str = ""


class _Event(Value, frozen=True):
    involved_object: _Involved = _Involved()
    message: str = ""
    last_timestamp: Time | None = None


class _Events(Value, frozen=True):
    items: list[_Event] | None = None


def add_failed_creates(api: Api, snapshot: Snapshot) -> None:
    """Asks only where an owner lacks pods, since the API server has no cache of events to answer from."""
    owners = ((kind, owner) for kind in TOLD_IN_EVENTS for owner in snapshot.table(kind).values())
    namespaces = sorted({owner.metadata.namespace for kind, owner in owners if lacks_pods(kind, owner)})
    unread = []
    for namespace in namespaces:
        try:
            snapshot.failed_creates |= read_failed_creates(api, namespace)
        except ClusterError as error:
            unread.append((namespace, error))
    if unread:
        names = listed(f"the namespace {namespace}" for namespace, _ in unread)
        snapshot.notes.append(
            f"A StatefulSet or Job lacks pods in {names}, and its events cannot be read. {unread[0][1]}"
        )


def read_failed_creates(api: Api, namespace: str) -> dict[str, FailedCreate]:
    """The latest of each owner, by its UID. Raises ClusterError."""
    path = f"/api/v1/namespaces/{namespace}/events"
    data = api.request("GET", path, query={"fieldSelector": "reason=FailedCreate"}, timeout=_SECONDS)
    try:
        events = msgspec.json.decode(data, type=_Events).items or []
    except (msgspec.DecodeError, ValueError):
        raise api.garbled(path) from None
    latest: dict[str, FailedCreate] = {}
    for event in events:
        owner = event.involved_object
        if owner.kind not in TOLD_IN_EVENTS or event.last_timestamp is None:
            continue
        if owner.uid not in latest or latest[owner.uid].at < event.last_timestamp:
            latest[owner.uid] = FailedCreate(event.last_timestamp, event.message)
    return latest
