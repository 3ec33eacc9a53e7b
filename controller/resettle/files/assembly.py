"""Puts the objects of a dump into a Snapshot, and works out what the dump lacks."""

import re
from collections import Counter
from datetime import datetime
from typing import Any

import msgspec

from resettle.errors import InputError
from resettle.files.snapshots import SNAPSHOT_VERSION, Header
from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS, Kind
from resettle.model.meta import Value
from resettle.model.snapshot import Snapshot
from resettle.wording import counted, listed, printable

_GROUPED = {(kind.group, kind.name): kind for kind in KINDS.values()}
_DECODERS = {name: msgspec.json.Decoder(kind.type).decode for name, kind in KINDS.items()}
_MINOR = re.compile(r"v(1)\.([0-9]{1,3})\b")


class _Typed(Value, frozen=True):
    api_version: str = ""
    kind: str = ""


class _NodeInfo(Value, frozen=True):
    kubelet_version: str = ""


class _NodeStatus(Value, frozen=True):
    node_info: _NodeInfo = _NodeInfo()


class _VersionedNode(Value, frozen=True):
    status: _NodeStatus = _NodeStatus()


_type_of = msgspec.json.Decoder(_Typed).decode
_versioned = msgspec.json.Decoder(_VersionedNode).decode


def _kind(api_version: Any, name: Any) -> Kind | None:
    """None for a kind that planning does not read, such as another group's Service."""
    if not api_version:
        return KINDS.get(str(name))
    return _GROUPED.get((str(api_version).rpartition("/")[0], str(name)))


class Assembly:
    def __init__(self, now: datetime) -> None:
        self._snapshot = Snapshot(now)
        self._builder = SnapshotBuilder(self._snapshot)
        self._header: Header | None = None
        self._kubelets: set[str] = set()
        self._added: Counter[str] = Counter()

    def looked_for(self, api_version: Any, name: Any) -> None:
        if kind := _kind(api_version, name):
            self._snapshot.kinds.add(kind.name)

    def add_header(self, given: dict[str, Any], where: str) -> None:
        if (version := given.get("apiVersion")) != SNAPSHOT_VERSION:
            cause = f"is a snapshot of version {printable(str(version)[:60])}. This release reads {SNAPSHOT_VERSION}"
            raise InputError(f"{where}: {cause}; upgrade resettle.")
        if self._header:
            raise InputError(f"{where}: is a second snapshot. Give only one.")
        try:
            self._header = msgspec.convert(given, Header)
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: the snapshot is damaged: {printable(str(error))}.") from None

    def add_json(self, raw: msgspec.Raw, implied: dict[str, Any]) -> bool:
        """The fast way, which decodes only the fields that we read. False if the object needs a closer look."""
        try:
            typed = _type_of(raw)
            name = typed.kind or implied.get("kind")
            if not (kind := _kind(typed.api_version or implied.get("apiVersion"), name)):
                return bool(name) and not str(name).endswith("List")
            item = _DECODERS[kind.name](raw)
            if kind.name == "Node":
                self._kubelets.add(_versioned(raw).status.node_info.kubelet_version)
        except (msgspec.DecodeError, ValueError, OverflowError):
            return False
        if not item.name or bool(item.metadata.namespace) != kind.namespaced:
            return False
        if (kind.name, self._builder.add(kind, item)) in self._snapshot.unreadable:
            return False
        self._added[kind.name] += 1
        return True

    def add_plain(self, given: dict[str, Any], where: str) -> None:
        if not isinstance(given.get("kind"), str) or not given["kind"]:
            raise InputError(f"{where}: an object has no kind. Is the file cut off, or not kubectl's output?")
        if given["kind"] == "Snapshot" and str(given.get("apiVersion")).startswith("resettle.dev/"):
            raise InputError(f"{where}: the snapshot has no items. Is the file cut off?")
        if not (kind := _kind(given.get("apiVersion"), given["kind"])):
            return
        try:
            self._builder.add_plain(kind, given)
        except ValueError as error:
            raise InputError(f"{where}: {printable(str(error))}. Is the file cut off, or edited?") from None
        self._added[kind.name] += 1
        if kind.name == "Node" and isinstance(status := given.get("status"), dict):
            info = status.get("nodeInfo")
            self._kubelets.add(str(info.get("kubeletVersion")) if isinstance(info, dict) else "")

    def finish(self, sources: str) -> Snapshot:
        snapshot = self._snapshot
        snapshot.kinds |= set(self._added)
        if header := self._header:
            snapshot.taken_at, snapshot.version = header.taken_at, header.kubernetes_version
            snapshot.kinds |= set(header.kinds) & set(KINDS)
            snapshot.unreadable |= {(each.kind, each.key): each.cause for each in header.unreadable}
            snapshot.notes, snapshot.queries, snapshot.patch = header.notes, header.queries, header.kubernetes_patch
        elif missing := [KINDS[name].plural for name in ("Node", "Pod") if name not in snapshot.kinds]:
            raise InputError(f"{sources}: no {' or '.join(missing)} found. Make a dump with: {dump_command()}")
        else:
            # The control plane is never older than its newest kubelet.
            versions = [(int(found[1]), int(found[2])) for found in map(_MINOR.match, self._kubelets) if found]
            snapshot.version = max(versions, default=snapshot.version)
            snapshot.notes += self._absences()
        if repeats := sum(count - len(snapshot.table(name)) for name, count in self._added.items()):
            snapshot.notes.append(f"The files repeat {counted(repeats, 'object')}. The last copy of each was used.")
        return snapshot

    def _absences(self) -> list[str]:
        """A List does not tell a kind that the cluster has none of from one that was not asked for."""
        snapshot = self._snapshot
        owners = {pod.owner_kind for pod in snapshot.pods.values()}
        owners |= {owner.kind for each in snapshot.replica_sets.values() if (owner := each.metadata.controller)}
        claims = any(pod.claim_volumes for pod in snapshot.pods.values())
        effects = [
            (["PodDisruptionBudget"], "the plan knows of no budget, and a live run may move less"),
            (["PersistentVolumeClaim", "PersistentVolume"] * claims, "a pod whose claim cannot be followed stays"),
            (["StorageClass", "CSINode"] * claims, "binding modes or attach limits were not checked"),
            (sorted(name for name in owners if name in KINDS), "their pods' templates and rollouts are unknown"),
            (["Namespace"], "namespaces' labels and opt-outs are unknown"),
        ]
        return [
            f"The dump has no {listed(absent, 5)} objects, so {effect}."
            for names, effect in effects
            if (absent := [name for name in names if name not in snapshot.kinds])
        ]


def dump_command() -> str:
    return f"kubectl get {','.join(kind.plural for kind in KINDS.values() if not kind.optional)} -A -o json"
