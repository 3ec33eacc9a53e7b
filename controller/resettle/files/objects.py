"""Reads the Kubernetes objects of a dump's files into a Snapshot."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from resettle.errors import InputError
from resettle.files.bundles import (
    REDACTED,
    Place,
    Tool,
    as_valid_yaml,
    is_cut_short,
    is_redacted,
    redacted_objects,
    without_null_words,
)
from resettle.files.gaps import Gaps, dump_command
from resettle.files.json_values import json_documents, looks_like_json
from resettle.files.snapshots import SNAPSHOT_KIND, SNAPSHOT_VERSION, Header
from resettle.files.yaml_values import YamlReader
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

# The apiVersion and kind that objects have unless they say.
Implied = dict[str, Any]

_NOT_AN_OBJECT = "expected a Kubernetes object or List, as kubectl get -o yaml or -o json prints. Is the file cut off?"
_NO_KIND = "an object has no kind. Is the file cut off, or not kubectl's output?"
_NO_LIST = "has items, but no kind: List. kubectl writes that last: is the file cut off?"
_INTERNAL_FORM = "is in the internal form that an old kubectl printed. Make the dump with a newer kubectl."
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw] | None).decode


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


def _kind_named(api_version: Any, name: Any) -> Kind | None:
    """Return the kind, or None for one that planning does not read, such as another group's Service."""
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
    """Collects the objects of all the files of a dump in one Snapshot."""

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
        """Return how many objects and lists have been of use to planning."""
        return self._added.total() + self._lists

    def looked_for(self, api_version: Any, name: Any) -> None:
        if kind := _kind_named(api_version, name):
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
        """Add an object by decoding only the fields that planning reads. Return False if it needs `add_plain`."""
        try:
            typed = _type_of(raw)
            name = typed.kind or implied.get("kind")
            kind = _kind_named(typed.api_version or implied.get("apiVersion"), name)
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
        kind = _kind_named(given.get("apiVersion"), given["kind"])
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
        snapshot.scale_ups = header.scale_ups

    def _kubelet_versions(self) -> Iterator[tuple[int, int]]:
        for text in self._kubelets:
            if found := _MINOR.match(text):
                yield int(found[1]), int(found[2])


class ObjectReader:
    """Reads the objects of one JSON or YAML text into an Assembly, in whatever lists they come."""

    def __init__(self, assembly: Assembly, source: str, place: Place | None, reads_on: bool) -> None:
        """If it `reads_on` past a value that is no object, the caller decides what `stray` means."""
        self._assembly = assembly
        self._source = source
        self._place = place
        self._reads_on = reads_on
        self._implied: Implied = {}
        if place and place.kind:
            self._implied = {"apiVersion": place.kind.api_version, "kind": place.kind.name}
        self._has_null_words = place is not None and place.tool is Tool.RANCHER
        self._held: list[tuple[bytes, int]] = []
        self.is_json = False
        self.objects = 0  # Of any kind.
        self.lists: list[str] = []  # The kind of each, which is empty for an array.
        self.stray: InputError | None = None  # About the first value that is no object.

    def read(self, data: bytes) -> None:
        redacted = is_redacted(data)
        self._assembly.redacted |= redacted
        if looks_like_json(data):
            self._read_json(data)
        else:
            self._read_yaml(as_valid_yaml(data) if redacted else data)

    def _read_yaml(self, data: bytes) -> None:
        for given, line in YamlReader(data, self._source, take_item=self._take_item).documents():
            where = f"{self._source}:{line}"
            value = self._as_collected(given)
            if _is_list(value):
                implied = self._add_list(value, where)
                self._add_held(implied)
            elif value is not None:
                if self._place and is_cut_short(value, self._place):
                    raise InputError(f"{where}: the object's status is missing or incomplete. Is the file cut off?")
                self._add(value, where, self._implied)
                self._add_held(self._implied)
            elif self._implied and data.strip() == b"null":
                self.lists.append("")  # Go writes an empty array so.

    def _take_item(self, given: Any, line: int) -> bool:
        """Takes items as they are read, so that a List is never in memory as values."""
        item = self._as_collected(given)
        if item is None:
            return False
        if isinstance(item, dict) and item.get("kind") and item.get("apiVersion"):
            self._add(item, f"{self._source}:{line}", {})
        else:
            # It has the kind or the group of its list, which may come after the items.
            self._held.append((msgspec.json.encode(item), line))
        return True

    def _add_held(self, implied: Implied) -> None:
        for item, line in self._held:
            if self._assembly.add_json(item, implied):
                self.objects += 1
            else:
                self._add(msgspec.json.decode(item), f"{self._source}:{line}", implied)
        self._held.clear()

    def _as_collected(self, value: Any) -> Any:
        return without_null_words(value) if self._has_null_words else value

    def _read_json(self, data: bytes) -> None:
        for document, line in json_documents(data, self._source):
            self.is_json = True
            where = f"{self._source}:{line}"
            try:
                self._add_json(document, where)
            except msgspec.DecodeError as error:
                self._add_stray(f"{where}: {_NOT_AN_OBJECT} ({error})")

    def _add_json(self, document: memoryview, where: str) -> None:
        """Decodes a list's items one by one, so that it is never in memory as values."""
        if document[0] == ord("["):
            self.lists.append("")
            self._add_json_items(_elements(document), where, self._implied)
            return
        fields = _fields(document)
        if "items" not in fields:
            self._add(msgspec.json.decode(document), where, self._implied)
            return
        items = _elements(fields.pop("items"))
        head = {key: msgspec.json.decode(raw) for key, raw in fields.items()}
        self._add_json_items(items, where, self._open_list(head, where))

    def _add_json_items(self, items: list[msgspec.Raw] | None, where: str, implied: Implied) -> None:
        for index, item in enumerate(items or ()):
            if self._assembly.add_json(item, implied):
                self.objects += 1
            else:
                self._add(msgspec.json.decode(item), f"{where}: items[{index}]", implied)

    def _add(self, value: Any, where: str, implied: Implied) -> None:
        """Adds a decoded object, or the items of a list."""
        if isinstance(value, list):
            # Not [None], which is what the first dash of --- reads as.
            if not value:
                self.lists.append("")
            for item in value:
                self._add(item, where, implied)
        elif _is_list(value):
            self._add_list(value, where)
        elif isinstance(value, dict):
            self._add_object(value, where, implied)
        elif value is not None:
            self._add_stray(f"{where}: {_NOT_AN_OBJECT}")

    def _add_list(self, value: dict[str, Any], where: str) -> Implied:
        implied = self._open_list(value, where)
        if not isinstance(value["items"], list | None):
            self._add_stray(f"{where}: items must be a list.")
            return implied
        for item in value["items"] or ():
            self._add(item, where, implied)
        return implied

    def _add_object(self, value: dict[str, Any], where: str, implied: Implied) -> None:
        if "Items" in value and "resourceVersion" in value:
            self._add_stray(f"{where}: {_INTERNAL_FORM}")
            return
        given = value | {key: name for key, name in implied.items() if not value.get(key)}
        if not isinstance(given.get("kind"), str) or not given["kind"]:
            self._add_stray(f"{where}: {_NO_KIND}")
            return
        if given["kind"] == "Status":
            return  # The API server's error, which stands where objects should be.
        try:
            self._assembly.add_plain(given, where)
        except InputError as error:
            if "metadata" in given or "apiVersion" in given:
                raise
            self._add_stray(str(error))  # Discovery documents name kinds so.
        else:
            self.objects += 1

    def _open_list(self, head: dict[str, Any], where: str) -> Implied:
        kind = head.get("kind")
        if kind == SNAPSHOT_KIND:
            self._assembly.add_header(head, where)
            self.lists.append(kind)
            return {}
        if kind is None and self.is_json and self._implied:
            kind = "List"  # Go's clients drop a list's kind, and JSON that is cut off does not get here.
        if not isinstance(kind, str) or not kind.endswith("List"):
            self._add_stray(f"{where}: {_NO_LIST}")
            return {}
        self.lists.append(kind)
        implied = self._implied
        if kind != "List":
            implied = {"apiVersion": head.get("apiVersion", ""), "kind": kind.removesuffix("List")}
            if not _kind_named(implied["apiVersion"], implied["kind"]):
                return implied
            self._assembly.looked_for(implied["apiVersion"], implied["kind"])
        # Without the other pages, nodes would look emptier than they are.
        metadata = head.get("metadata")
        if isinstance(metadata, dict) and metadata.get("continue"):
            raise InputError(f"{where}: is one page of a longer list. Use kubectl get, which joins the pages.")
        return implied

    def _add_stray(self, message: str) -> None:
        if not self._reads_on:
            raise InputError(message)
        self.stray = self.stray or InputError(message)


def _is_list(value: Any) -> bool:
    return isinstance(value, dict) and "items" in value
