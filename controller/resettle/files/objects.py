"""Reads the objects of one JSON or YAML text, in whatever lists they come."""

from typing import Any

import msgspec

from resettle.errors import InputError
from resettle.files.assembly import Assembly, kind_named
from resettle.files.bundle_values import as_valid_yaml, is_redacted, without_null_words
from resettle.files.bundles import Place, Tool, is_cut_short
from resettle.files.json_values import json_documents, looks_like_json
from resettle.files.snapshots import SNAPSHOT_KIND
from resettle.files.yaml_values import YamlReader

# The apiVersion and kind that objects have unless they say.
Implied = dict[str, Any]

_NOT_AN_OBJECT = "expected a Kubernetes object or List, as kubectl get -o yaml or -o json prints. Is the file cut off?"
_NO_KIND = "an object has no kind. Is the file cut off, or not kubectl's output?"
_NO_LIST = "has items, but no kind: List. kubectl writes that last: is the file cut off?"
_INTERNAL_FORM = "is in the internal form that an old kubectl printed. Make the dump with a newer kubectl."
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw] | None).decode


class ObjectReader:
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
            if not kind_named(implied["apiVersion"], implied["kind"]):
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
