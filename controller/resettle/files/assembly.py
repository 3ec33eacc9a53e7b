"""Puts the objects of a dump into a Snapshot."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from resettle.errors import InputError
from resettle.files.bundle_values import REDACTED, redacted_objects
from resettle.files.gaps import Gaps, dump_command
from resettle.files.snapshots import SNAPSHOT_VERSION, Header
from resettle.model.budgets import ALL_BUDGETS
from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS, Kind
from resettle.model.meta import Value, api_group
from resettle.model.snapshot import Snapshot
from resettle.wording import counted, printable

_GROUPED = {(kind.group, kind.name): kind for kind in KINDS.values()}
_DECODERS = {name: msgspec.json.Decoder(kind.type).decode for name, kind in KINDS.items()}
# A slash divides the parts of a key, and a space marks the key of a planned replacement. Kubernetes allows neither.
_BREAKS_KEY = re.compile("[/ ]")
_MINOR = re.compile(r"v(1)\.([0-9]{1,3})\b")


class _Typed(Value, frozen=True):
    api_version: str = ""
    kind: str = ""


class _NodeInfo(Value, frozen=True):
    kubelet_version: str = ""
    container_runtime_version: str = ""


class _NodeStatus(Value, frozen=True):
    node_info: _NodeInfo = _NodeInfo()


class _VersionedNode(Value, frozen=True):
    status: _NodeStatus = _NodeStatus()


_type_of = msgspec.json.Decoder(_Typed).decode
_versioned = msgspec.json.Decoder(_VersionedNode).decode


def kind_named(api_version: Any, name: Any) -> Kind | None:
    """None for a kind that planning does not read, such as another group's Service."""
    if not api_version:
        return KINDS.get(str(name))
    return _GROUPED.get((api_group(str(api_version)), str(name)))


def _check_names(kind: Kind, metadata: Any) -> None:
    if not isinstance(metadata, dict):
        return
    for field in ("name", "namespace") if kind.namespaced else ("name",):
        value = metadata.get(field)
        if isinstance(value, str) and (found := _BREAKS_KEY.search(value)):
            subject = f"the {kind.name} {str(metadata.get('name'))[:253]}"
            raise ValueError(f"{subject} has the {field} {value[:253]!r}, but no {field} may hold {found[0]!r}")


class Assembly:
    def __init__(self, now: datetime) -> None:
        self._snapshot = Snapshot(now)
        self._builder = SnapshotBuilder(self._snapshot)
        self._header: Header | None = None
        self._kubelets: set[str] = set()
        self._added: Counter[str] = Counter()
        self._lists = 0
        self.gaps = Gaps(self._snapshot)
        self.redacted = False  # Whether any file has a redacted value.

    @property
    def taken(self) -> int:
        """How many objects and lists have been of use to planning."""
        return self._added.total() + self._lists

    def looked_for(self, api_version: Any, name: Any) -> None:
        if kind := kind_named(api_version, name):
            self._snapshot.kinds.add(kind.name)
            self._lists += 1

    def add_header(self, given: dict[str, Any], where: str) -> None:
        self._lists += 1
        version = given.get("apiVersion")
        if version != SNAPSHOT_VERSION:
            cause = f"is a snapshot of version {printable(str(version)[:60])}. This release reads {SNAPSHOT_VERSION}"
            raise InputError(f"{where}: {cause}; upgrade resettle.")
        if self._header:
            raise InputError(f"{where}: is a second snapshot. Give only one.")
        try:
            self._header = msgspec.convert(given, Header)
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: the snapshot is damaged: {printable(str(error))}.") from None

    def add_json(self, raw: msgspec.Raw | bytes, implied: dict[str, Any]) -> bool:
        """The fast way, which decodes only the fields that we read. False if the object needs a closer look."""
        try:
            typed = _type_of(raw)
            name = typed.kind or implied.get("kind")
            kind = kind_named(typed.api_version or implied.get("apiVersion"), name)
            if not kind:
                # A kind that planning does not read is done with. A nested List, or an object with no kind, is not.
                return bool(name) and not str(name).endswith("List")
            item = _DECODERS[kind.name](raw)
            info = _versioned(raw).status.node_info if kind.name == "Node" else None
        except (msgspec.DecodeError, ValueError, OverflowError):
            return False
        if not item.name or bool(item.metadata.namespace) != kind.namespaced:
            return False
        if _BREAKS_KEY.search(item.name + item.metadata.namespace):
            return False
        key = self._builder.add(kind, item)
        if info:
            self._add_node_info(key, info)
        if (kind.name, key) in self._snapshot.unreadable:
            return False
        self._added[kind.name] += 1
        return True

    def add_plain(self, given: dict[str, Any], where: str) -> None:
        """`given` must have a kind."""
        if given["kind"] == "Snapshot" and str(given.get("apiVersion")).startswith("resettle.dev/"):
            raise InputError(f"{where}: the snapshot has no items. Is the file cut off?")
        kind = kind_named(given.get("apiVersion"), given["kind"])
        if not kind:
            return
        try:
            _check_names(kind, given.get("metadata"))
            key = self._builder.add_plain(kind, given)
        except ValueError as error:
            raise InputError(f"{where}: {printable(str(error))}. Is the file cut off, or edited?") from None
        self._added[kind.name] += 1
        status = given.get("status")
        if kind.name == "Node" and isinstance(status, dict) and isinstance(info := status.get("nodeInfo"), dict):
            self._add_node_info(
                key, _NodeInfo(str(info.get("kubeletVersion")), str(info.get("containerRuntimeVersion")))
            )

    def _add_node_info(self, name: str, info: _NodeInfo) -> None:
        self._kubelets.add(info.kubelet_version)
        # A kubelet writes it as containerd://2.1.4. A simulated node has another form, or none.
        if "://" in info.container_runtime_version:
            self.gaps.add_node_with_runtime(name)

    def finish(self, sources: str, hint: str, allow_partial: bool) -> Snapshot:
        snapshot = self._snapshot
        snapshot.kinds |= set(self._added)
        if self._header:
            self._apply_header(self._header)
        elif missing := [KINDS[name].plural for name in ("Node", "Pod") if name not in snapshot.kinds]:
            raise InputError(f"{sources}: no {' or '.join(missing)} found.{hint} Make a dump with: {dump_command()}")
        else:
            # The control plane is never older than its newest kubelet.
            snapshot.version = max(self._kubelet_versions(), default=snapshot.version)
            for namespace, cause in self.gaps.unknown_budgets():
                snapshot.unreadable["PodDisruptionBudget", f"{namespace}/{ALL_BUDGETS}"] = cause
            if self.redacted:
                self._mark_redacted(sources)
            snapshot.notes += self.gaps.notes(sources, allow_partial)
        if repeats := sum(map(self._repeats, self._added)):
            snapshot.notes.append(f"The files repeat {counted(repeats, 'object')}. The last copy of each was used.")
        return snapshot

    def _repeats(self, kind: str) -> int:
        return self._added[kind] - len(self._snapshot.table(kind))

    def _mark_redacted(self, sources: str) -> None:
        """Two values that differ look the same once they are redacted."""
        for kind, key, field in redacted_objects(self._snapshot):
            if REDACTED in key and (kind == "Node" or (kind in ("Pod", "PodDisruptionBudget") and self._repeats(kind))):
                cause = f"the names of {KINDS[kind].plural} are redacted, so they cannot be told apart."
                raise InputError(f"{sources}: {cause} Collect it again without redaction, or use kubectl get.")
            self._snapshot.unreadable.setdefault((kind, key), f"{field} is redacted")

    def _apply_header(self, header: Header) -> None:
        snapshot = self._snapshot
        snapshot.taken_at = header.taken_at
        snapshot.version = header.kubernetes_version
        snapshot.patch = header.kubernetes_patch
        snapshot.kinds |= set(header.kinds) & set(KINDS)
        snapshot.unreadable |= {(each.kind, each.key): each.cause for each in header.unreadable}
        snapshot.notes = header.notes
        snapshot.queries = header.queries
        snapshot.failed_creates = header.failed_creates

    def _kubelet_versions(self) -> Iterator[tuple[int, int]]:
        for text in self._kubelets:
            if found := _MINOR.match(text):
                yield int(found[1]), int(found[2])
