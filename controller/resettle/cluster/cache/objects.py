"""The objects of a live cluster, as lists, watches and single reads report them. For any number of threads."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec

from resettle.cluster.cache.listing import Listing, add_raw
from resettle.cluster.cache.reading import replace_kind
from resettle.model.delta import Delta
from resettle.model.kinds import KINDS, Kind
from resettle.model.meta import OwnerReference
from resettle.model.owners import FailedCreate
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot


class Identity(msgspec.Struct, rename="camel"):
    resource_version: str
    name: str = ""
    namespace: str = ""
    uid: str = ""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class _Identified(msgspec.Struct):
    metadata: Identity


def identify(data: bytes | msgspec.Raw) -> Identity:
    return msgspec.json.decode(data, type=_Identified).metadata


class _PodsByOwner:
    """A run asks for an owner's pods many times in each move, and a namespace can have most of a cluster's."""

    def __init__(self, pods: Iterable[Pod]) -> None:
        self._namespaces: defaultdict[str, dict[tuple[str, str] | None, dict[str, Pod]]] = defaultdict(dict)
        for pod in pods:
            self.replace(None, pod)

    def of_owner(self, namespace: str, owner: OwnerReference) -> list[Pod]:
        return list(self._namespaces[namespace].get(_identity(owner), {}).values())

    def replace(self, before: Pod | None, after: Pod | None) -> None:
        if before:
            owners = self._namespaces[before.namespace]
            owner = _identity(before.owner)
            del owners[owner][before.name]
            if not owners[owner]:
                del owners[owner]
        if after:
            self._namespaces[after.namespace].setdefault(_identity(after.owner), {})[after.name] = after


def _identity(owner: OwnerReference | None) -> tuple[str, str] | None:
    return (owner.uid, owner.name) if owner else None


class Cache:
    """A single read can be ahead of the watch or behind it. Neither may undo what the other has shown."""

    def __init__(self, snapshot: Snapshot, listings: dict[str, Listing]) -> None:
        self.changed = threading.Event()
        self._lock = threading.Lock()
        self._snapshot = snapshot
        self._listings: dict[str, Listing] = {}
        self._versions: dict[str, int] = {}  # How far each kind's watch has come.
        self._ahead: dict[str, dict[str, int]] = {}  # The versions that single reads found, by kind and key.
        self._gone: set[str] = set()  # The UIDs of objects that single reads did not find.
        self._pods = _PodsByOwner(())
        # By kind and key, what was written since the last `delta`.
        self._written: set[tuple[str, str]] = set()
        for name, listing in listings.items():
            self._take_listing(KINDS[name], listing)

    def snapshot(self, with_pods: bool = True) -> Snapshot:
        with self._lock:
            copy = (self._snapshot if with_pods else replace(self._snapshot, pods={})).copy()
        copy.taken_at = datetime.now(UTC)
        return copy

    def delta(self) -> Delta:
        """For one reader, as it has only what was written since the last call."""
        with self._lock:
            delta = Delta.of(self._snapshot, self._written, datetime.now(UTC))
            self._written = set()
        return delta

    def pods_owned_by(self, namespace: str, owner: OwnerReference) -> list[Pod]:
        with self._lock:
            return self._pods.of_owner(namespace, owner)

    def get(self, kind: Kind, key: str) -> Any:
        with self._lock:
            return self._snapshot.table(kind.name).get(key)

    def add_failed_creates(self, events: dict[str, FailedCreate]) -> None:
        with self._lock:
            self._snapshot.failed_creates |= events

    def replace(self, kind: Kind, listing: Listing) -> None:
        with self._lock:
            keys = self._snapshot.table(kind.name).keys() | listing.builder.snapshot.table(kind.name).keys()
            self._written.update((kind.name, key) for key in keys)
            self._take_listing(kind, listing)
        self.changed.set()

    def _take_listing(self, kind: Kind, listing: Listing) -> None:
        replace_kind(self._snapshot, kind, listing)
        listing.builder.snapshot = self._snapshot
        self._listings[kind.name] = listing
        self._versions[kind.name] = int(listing.version) if listing.version.isdecimal() else 0
        self._ahead[kind.name] = {}
        if kind.name == "Pod":
            self._pods = _PodsByOwner(self._snapshot.pods.values())

    def apply(self, kind: Kind, change: str, identity: Identity, data: msgspec.Raw) -> None:
        """Takes a watch's event."""
        version = int(identity.resource_version)
        ahead = self._ahead[kind.name]
        with self._lock:
            self._versions[kind.name] = version
            if change == "BOOKMARK" or version < ahead.get(identity.key, 0):
                return
            ahead.pop(identity.key, None)
            # A late event must not bring back an object that a single read has found gone.
            gone = change == "DELETED" or identity.uid in self._gone
            self._store(kind, identity.key, None if gone else data)

    def found(self, kind: Kind, data: bytes) -> Any:
        """Takes the answer to a single read, and returns the newest that is known of the object."""
        identity = identify(data)
        version = int(identity.resource_version)
        with self._lock:
            ahead = self._ahead[kind.name]
            if version > max(self._versions[kind.name], ahead.get(identity.key, 0)):
                ahead[identity.key] = version
                self._store(kind, identity.key, data)
            return self._snapshot.table(kind.name).get(identity.key)

    def missed(self, kind: Kind, key: str, before: Any) -> None:
        """Takes a 404. `before` is what was known when the read was sent; a namesake seen since is left alone."""
        with self._lock:
            now = self._snapshot.table(kind.name).get(key)
            if before is not None and now is not None and _uid(now) == _uid(before):
                self._gone.add(_uid(now))
                self._store(kind, key, None)

    def _store(self, kind: Kind, key: str, data: bytes | msgspec.Raw | None) -> None:
        builder = self._listings[kind.name].builder
        before = self._snapshot.table(kind.name).get(key)
        if data is None:
            builder.remove(kind, key)
        else:
            add_raw(builder, kind, data)
        self._written.add((kind.name, key))
        if kind.name == "Pod":
            self._pods.replace(before, self._snapshot.pods.get(key))
        self.changed.set()


def _uid(stored: Any) -> str:
    return str(stored.uid if isinstance(stored, Pod) else stored.metadata.uid)
