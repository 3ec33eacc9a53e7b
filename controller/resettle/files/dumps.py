"""Reads a cluster from files: a snapshot of ours, or what kubectl get prints."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.assembly import Assembly
from resettle.files.json_values import json_documents, looks_like_json
from resettle.files.snapshots import SNAPSHOT_KIND
from resettle.files.text import STDIN, as_utf8, read_chunks, source_name
from resettle.files.yaml_values import YamlReader
from resettle.model.snapshot import Snapshot

_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")
_NOT_AN_OBJECT = "expected a Kubernetes object or List, as kubectl get -o yaml or -o json prints. Is the file cut off?"
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw] | None).decode


def read_dump(sources: Sequence[str | Path], now: datetime) -> Snapshot:
    """Each source is a file, a folder, or "-" for standard input. A snapshot has its own time in place of `now`."""
    assembly = Assembly(now)
    for path in (path for given in sources for path in _files(given)):
        source = source_name(path)
        try:
            _read_file(assembly, path, source)
        except MemoryError:
            raise InputError(f"{source}: there is not enough memory to read it.") from None
        except RecursionError:
            raise InputError(f"{source}: is nested deeper than the limit of {limits.DEPTH} levels.") from None
    return assembly.finish(", ".join(map(source_name, sources)))


def _files(given: str | Path) -> Iterator[str | Path]:
    root = Path(given)
    try:
        if str(given) == STDIN or not root.is_dir():
            yield given
            return
        # Hidden folders hold other copies of the same files, as .git and a mounted ConfigMap's ..data do.
        found = sorted(
            path
            for path in root.rglob("*")
            if path.suffix.lower() in _SUFFIXES
            and not any(part.startswith(".") for part in path.relative_to(root).parts)
            and not path.is_dir()
        )
    except OSError as error:
        raise InputError(f"{source_name(given)}: cannot be read: {error.strerror}.") from None
    if not found:
        raise InputError(f"{source_name(given)}: has no .yaml, .yml or .json file.")
    yield from found


def _read_file(assembly: Assembly, path: str | Path, source: str) -> None:
    data = as_utf8(read_chunks(path, limits.DUMP_BYTES), source)
    if looks_like_json(data):
        _read_json(assembly, data, source)
    else:
        _read_yaml(assembly, data, source)


def _read_yaml(assembly: Assembly, data: bytes, source: str) -> None:
    def take_item(item: Any, line: int) -> bool:
        """Adds items as they are read, so that a List is never in memory whole."""
        # An item with no kind has that of its list, which may come after the items.
        if not isinstance(item, dict) or "kind" not in item:
            return False
        _add(assembly, item, f"{source}:{line}")
        return True

    for value, line in YamlReader(data, source, take_item=take_item).documents():
        if value is not None:
            _add(assembly, value, f"{source}:{line}")


def _add(assembly: Assembly, value: Any, where: str, implied: dict[str, Any] | None = None) -> None:
    """Adds a decoded object, or the items of a list."""
    if isinstance(value, list):
        items = value
    elif isinstance(value, dict) and "items" in value:
        implied = _open_list(assembly, value, where)
        items = value["items"]
        if not isinstance(items, list | None):
            raise InputError(f"{where}: items must be a list.")
    elif isinstance(value, dict):
        assembly.add_plain((implied or {}) | value, where)
        return
    else:
        raise InputError(f"{where}: {_NOT_AN_OBJECT}")
    for item in items or ():
        _add(assembly, item, where, implied)


def _open_list(assembly: Assembly, head: dict[str, Any], where: str) -> dict[str, Any]:
    """Gives the apiVersion and kind that the list's items have, unless they say."""
    kind = head.get("kind")
    metadata = head.get("metadata")
    if kind == SNAPSHOT_KIND:
        assembly.add_header(head, where)
        return {}
    if not isinstance(kind, str) or not kind.endswith("List"):
        raise InputError(f"{where}: has items, but no kind: List. kubectl writes that last: is the file cut off?")
    # Without the other pages, nodes would look emptier than they are.
    if isinstance(metadata, dict) and metadata.get("continue"):
        raise InputError(f"{where}: is one page of a longer list. Use kubectl get, which joins the pages.")
    if kind == "List":
        return {}
    implied = {"apiVersion": head.get("apiVersion", ""), "kind": kind.removesuffix("List")}
    assembly.looked_for(implied["apiVersion"], implied["kind"])
    return implied


def _read_json(assembly: Assembly, data: bytes, source: str) -> None:
    for document, line in json_documents(data, source):
        where = f"{source}:{line}"
        try:
            _add_json(assembly, document, where)
        except msgspec.DecodeError as error:
            raise InputError(f"{where}: {_NOT_AN_OBJECT} ({error})") from None


def _add_json(assembly: Assembly, document: memoryview, where: str) -> None:
    """Decodes a list's items one by one, so that it is never in memory as values."""
    if document[0] == ord("["):
        _add_json_items(assembly, _elements(document), where, {})
        return
    fields = _fields(document)
    if "items" not in fields:
        _add(assembly, msgspec.json.decode(document), where)
        return
    items = _elements(fields.pop("items"))
    head = {key: msgspec.json.decode(raw) for key, raw in fields.items()}
    implied = _open_list(assembly, head, where)
    _add_json_items(assembly, items, where, implied)


def _add_json_items(assembly: Assembly, items: list[msgspec.Raw] | None, where: str, implied: dict[str, Any]) -> None:
    for index, item in enumerate(items or ()):
        if not assembly.add_json(item, implied):
            _add(assembly, msgspec.json.decode(item), f"{where}: items[{index}]", implied)
