"""The objects of a live cluster, as lists, watches and single reads report them. For any number of threads."""

import threading
from collections import Counter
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
from resettle.model.nodes import Node
from resettle.model.owners import FailedCreate
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot

_FEWEST_WRITES = 1000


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


class _PodIndex:
    """A run asks for an owner's pods many times in each move, and runOnChange as often for those with no node."""

    def __init__(self, pods: Iterable[Pod]) -> None:
        self.without_node: dict[str, Pod] = {}
        self._by_owner: dict[tuple[str, ...], dict[str, Pod]] = {}
        for pod in pods:
            self.replace(None, pod)

    def of_owner(self, namespace: str, owner: OwnerReference) -> list[Pod]:
        return list(self._by_owner.get(_identity(namespace, owner), {}).values())

    def replace(self, before: Pod | None, after: Pod | None) -> None:
        if before:
            self.without_node.pop(before.key, None)
            owner = _identity(before.namespace, before.owner)
            del self._by_owner[owner][before.name]
            if not self._by_owner[owner]:
                del self._by_owner[owner]
        if after:
            self._by_owner.setdefault(_identity(after.namespace, after.owner), {})[after.name] = after
            if not after.node:
                self.without_node[after.key] = after


def _identity(namespace: str, owner: OwnerReference | None) -> tuple[str, ...]:
    return (namespace, owner.uid, owner.name) if owner else (namespace,)


class Cache:
    """A single read can be ahead of the watch or behind it. Neither may undo what the other has shown."""

    def __init__(self, snapshot: Snapshot, listings: dict[str, Listing]) -> None:
        self.changed = threading.Event()
        self._lock = threading.Lock()
        self._snapshot = snapshot
        self._listings: dict[str, Listing] = {}
        self._versions: dict[str, int] = {}  # How far each kind's watch has come.
        self._ahead: dict[str, dict[str, int]] = {}  # The versions that single reads found, by kind and key.
        self._gone: dict[str, set[str]] = {}  # By kind, the UIDs that single reads have missed, until the watch does.
        self._writes: Counter[str] = Counter()  # By kind, since its shared values were last looked through.
        self._pods = _PodIndex(())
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

    def pods_on(self, node: str) -> list[Pod]:
        with self._lock:
            pods = self._snapshot.pods if node else self._pods.without_node
            return [pod for pod in pods.values() if pod.node == node]

    def nodes(self) -> dict[str, Node]:
        with self._lock:
            return dict(self._snapshot.nodes)

    def take_unwatched(self, fresh: Snapshot) -> None:
        """`fresh` has no kinds but metrics."""
        with self._lock:
            snapshot = self._snapshot
            snapshot.version = fresh.version
            snapshot.patch = fresh.patch
            snapshot.notes = fresh.notes
            snapshot.failed_creates = fresh.failed_creates
            snapshot.scale_ups = fresh.scale_ups
            for kind in KINDS.values():
                if kind.is_metrics:
                    replace_kind(snapshot, kind, fresh)
            snapshot.kinds = self._listings.keys() | fresh.kinds

    def get(self, kind: Kind, key: str) -> Any:
        with self._lock:
            return self._snapshot.table(kind.name).get(key)

    def add_failed_creates(self, events: dict[str, FailedCreate]) -> None:
        with self._lock:
            self._snapshot.failed_creates |= events

    def add_scale_ups(self, times: dict[str, datetime]) -> None:
        with self._lock:
            self._snapshot.scale_ups |= times

    def replace(self, kind: Kind, listing: Listing) -> None:
        with self._lock:
            keys = self._snapshot.table(kind.name).keys() | listing.builder.snapshot.table(kind.name).keys()
            self._written.update((kind.name, key) for key in keys)
            self._take_listing(kind, listing)
        self.changed.set()

    def _take_listing(self, kind: Kind, listing: Listing) -> None:
        replace_kind(self._snapshot, kind, listing.builder.snapshot)
        listing.builder.snapshot = self._snapshot
        self._listings[kind.name] = listing
        self._versions[kind.name] = int(listing.version) if listing.version.isdecimal() else 0
        self._ahead[kind.name] = {}
        self._gone[kind.name] = set()
        if kind.name == "Pod":
            self._pods = _PodIndex(self._snapshot.pods.values())

    def apply(self, kind: Kind, change: str, identity: Identity, data: msgspec.Raw) -> None:
        """Takes a watch's event."""
        version = int(identity.resource_version)
        ahead = self._ahead[kind.name]
        with self._lock:
            self._versions[kind.name] = version
            if change == "DELETED":
                self._gone[kind.name].discard(identity.uid)
            if change == "BOOKMARK" or version < ahead.get(identity.key, 0):
                return
            ahead.pop(identity.key, None)
            # A late event must not bring back an object that a single read has found gone.
            gone = change == "DELETED" or identity.uid in self._gone[kind.name]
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
                self._gone[kind.name].add(_uid(now))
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
        self._writes[kind.name] += 1
        # This passes over the whole kind, so it waits for as many writes.
        if self._writes[kind.name] > max(_FEWEST_WRITES, len(self._snapshot.table(kind.name))):
            self._writes[kind.name] = 0
            builder.forget_unused(kind)
        self.changed.set()


def _uid(stored: Any) -> str:
    return str(stored.uid if isinstance(stored, Pod) else stored.metadata.uid)
