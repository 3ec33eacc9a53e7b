"""Reads the events that planning needs: that an owner cannot create a pod, and that an autoscaler adds a node."""

from collections.abc import Container, Iterable
from datetime import datetime
from itertools import product

import msgspec

from resettle.cluster.client.api import Api
from resettle.errors import ClusterError
from resettle.model.creation_errors import TOLD_IN_EVENTS, lacks_pods
from resettle.model.meta import Time, Value
from resettle.model.owners import FailedCreate
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.wording import listed

_SECONDS = 10.0
_FEW_NAMESPACES = 3
# Cluster Autoscaler and Karpenter post these on a Pending pod.
_SCALE_UP_REASONS = ("TriggeredScaleUp", "Nominated")


class _Involved(Value, frozen=True):
    kind: str = ""
    uid: str = ""


class _Event(Value, frozen=True):
    involved_object: _Involved = _Involved()
    message: str = ""
    last_timestamp: Time | None = None


class _Events(Value, frozen=True):
    items: list[_Event] | None = None


def add_scale_ups(api: Api, snapshot: Snapshot, pods: Iterable[Pod]) -> None:
    """Ask only where one of these pods fits nowhere, or else once for all namespaces."""
    namespaces = sorted({pod.namespace for pod in pods if pod.is_unschedulable})
    try:
        for namespace, reason in product(namespaces if len(namespaces) <= _FEW_NAMESPACES else [""], _SCALE_UP_REASONS):
            for uid, (time, _) in _latest(api, namespace, reason, ("Pod",)).items():
                snapshot.scale_ups[uid] = max(time, snapshot.scale_ups.get(uid, time))
    except ClusterError as error:
        snapshot.notes.append(f"Events cannot be read, so an autoscaler may be adding nodes for Pending pods. {error}")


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
    return {uid: FailedCreate(*event) for uid, event in _latest(api, namespace, "FailedCreate", TOLD_IN_EVENTS).items()}


def _latest(api: Api, namespace: str, reason: str, kinds: Container[str]) -> dict[str, tuple[datetime, str]]:
    """Return the time and the message of each object's last event with this reason, by the object's UID."""
    path = f"/api/v1/namespaces/{namespace}/events" if namespace else "/api/v1/events"
    data = api.request("GET", path, query={"fieldSelector": f"reason={reason}"}, timeout=_SECONDS)
    try:
        events = msgspec.json.decode(data, type=_Events).items or []
    except (msgspec.DecodeError, ValueError):
        raise api.garbled(path) from None
    latest: dict[str, tuple[datetime, str]] = {}
    for event in events:
        about = event.involved_object
        if about.kind not in kinds or event.last_timestamp is None:
            continue
        if about.uid not in latest or latest[about.uid][0] < event.last_timestamp:
            latest[about.uid] = (event.last_timestamp, event.message)
    return latest
