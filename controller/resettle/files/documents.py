"""The documents of a small YAML or JSON file, each able to say on which line a value was written."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import yaml

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.json_values import json_documents
from resettle.files.text import as_utf8, check_size, check_text
from resettle.files.yaml_values import Loader, Usage, YamlReader
from resettle.wording import printable

FieldPath = tuple[str | int, ...]
# The node that names a child, and the child.
_Child = tuple[yaml.Node, yaml.Node]
# A surrogate pair, or any other escape, so that an escaped backslash never starts a pair.
_ESCAPE = re.compile(rb"(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})|\\.")


@dataclass(frozen=True)
class _Text:
    data: bytes
    first_line: int
    usage: Usage
    depth: int  # Of the string that holds this text, counted from the top of the file.
    _keys: dict[yaml.Node, dict[str, _Child]] = field(default_factory=dict)

    @cached_property
    def roots(self) -> list[yaml.Node]:
        """Compose the YAML nodes, which only messages need."""
        try:
            return list(yaml.compose_all(self.data, Loader))
        except yaml.YAMLError:  # An anchor that is defined twice is legal, but PyYAML refuses it.
            return []

    def child(self, node: yaml.Node, step: str | int) -> _Child | None:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            return node.value[step], node.value[step]
        if not isinstance(node, yaml.MappingNode):
            return None
        if node not in self._keys:
            self._keys[node] = {str(key.value): (key, value) for key, value in node.value}
        return self._keys[node].get(str(step))


@dataclass(frozen=True)
class Document:
    value: Any
    source: str = ""
    text: _Text | None = None
    index: int = 0
    path: FieldPath = ()  # Of `value`, in the whole document.

    def get(self, *path: str | int) -> "Document":
        """Return the part at this path. Its value is None if the document, whatever its shape, has no such field."""
        value = self.value
        for step in path:
            value = value[step] if _has(value, step) else None
        return replace(self, value=value, path=self.path + path)

    def entries(self, *path: str) -> list["Document"]:
        """Return the items of the list at this path, if there is one."""
        found = self.get(*path)
        return [found.get(index) for index in range(len(found.value))] if isinstance(found.value, list) else []

    def string(self, *path: str) -> str:
        """Return the text at this path, if there is one."""
        value = self.get(*path).value
        return value if isinstance(value, str) else ""

    def embedded(self, *path: str | int, text: str | None = None) -> list["Document"]:
        """Return the documents inside a string, as a ConfigMap holds them. `text` is the string, once decoded."""
        written = self.get(*path).value if text is None else text
        data = written.encode(errors="replace")
        usage = self.text.usage if self.text else Usage()
        usage.embedded_bytes += len(data)
        if usage.embedded_bytes > limits.EMBEDDED_BYTES:
            limit = f"{limits.EMBEDDED_BYTES // limits.MIB} MiB"
            raise self.error(path, f"the texts within this file add up to more than the limit of {limit}.")
        whole_path = self.path + path
        depth = len(whole_path) + (self.text.depth if self.text else 0)
        node, line = self._find(path)
        # Only in a literal block are the string's lines also the file's.
        if isinstance(node, yaml.ScalarNode) and node.style == "|" and node.value.count("\n") == written.count("\n"):
            assert self.text
            # The block may be elsewhere than its key, under an anchor.
            return _read(data, self.source, self.text.first_line + node.start_mark.line + 1, usage, depth)
        place = f"{self.source}:{line}" if line else self.source
        return _read(data, f"{place} ({printable(str(whole_path[-1])[:100])})", 1, usage, depth)

    def line(self, path: FieldPath = ()) -> int:
        """Return the line of the field, or of the nearest one around it, or 0 if it is not known."""
        return self._find(path)[1]

    def written(self, path: FieldPath) -> str | None:
        """Return a scalar as it was typed."""
        node = self._find(path)[0]
        return str(node.value) if isinstance(node, yaml.ScalarNode) else None

    def describe(self, path: FieldPath, cause: str) -> str:
        line = self.line(path)
        place = f"{self.source}:{line}" if line else self.source
        parts = (place, dotted(self.path + path), cause)
        return printable(": ".join(filter(None, parts)))

    def error(self, path: FieldPath, cause: str) -> InputError:
        return InputError(self.describe(path, cause))

    def _find(self, path: FieldPath) -> tuple[yaml.Node | None, int]:
        if not self.text or not self.text.roots:
            return None, 0
        node = self.text.roots[self.index]
        line = node.start_mark.line
        for step in self.path + path:
            found = self.text.child(node, step)
            if not found:
                return None, line + self.text.first_line
            key, node = found
            line = key.start_mark.line
        return node, line + self.text.first_line


def existing_part(value: Any, path: FieldPath) -> FieldPath:
    """Return the longest start of the path that the value has."""
    for count, step in enumerate(path):
        if not _has(value, step):
            return path[:count]
        value = value[step]
    return path


def _has(value: Any, step: str | int) -> bool:
    if isinstance(value, list):
        return isinstance(step, int) and step < len(value)
    return isinstance(value, dict) and step in value


def dotted(path: FieldPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in path).removeprefix(".")


def read_documents(data: bytes, source: str) -> list[Document]:
    """Leaves out empty documents, and gives a List's items in its place."""
    check_size(len(data), limits.POLICY_BYTES, source)
    return _read(data, source, 1, Usage(), 0)


def _read(data: bytes, source: str, first_line: int, usage: Usage, depth: int) -> list[Document]:
    documents: list[Document] = []
    data = as_utf8([data])
    check_text(data, source)
    for part, line in _texts(data, source, first_line):
        text = _Text(part, line, usage, depth)
        reader = YamlReader(part, source, line, usage=usage, depth=depth)
        for index, (value, _) in enumerate(reader.documents()):
            if value is not None:
                documents += _unlisted(Document(value, source, text, index))
    return documents


def _unlisted(document: Document) -> Iterator[Document]:
    value = document.value
    if isinstance(value, list):
        items = document
    elif isinstance(value, dict) and "items" in value:
        if value.get("kind") == "Snapshot":
            raise document.error((), "is a snapshot of a cluster, which goes with --from.")
        if not str(value.get("kind")).endswith("List"):
            raise document.error((), "has items, but no kind: List. kubectl writes that last: is the file cut off?")
        items = document.get("items")
    else:
        yield document
        return
    if not isinstance(items.value, list | None):
        raise items.error((), "must be a list.")
    for index in range(len(items.value or ())):
        yield from _unlisted(items.get(index))


def _texts(data: bytes, source: str, first_line: int) -> list[tuple[bytes, int]]:
    """JSON is read as YAML, which knows lines and duplicate keys, but not appended documents or surrogate pairs."""
    if data.lstrip().startswith((b"{", b"[")):
        # What is not JSON may still be YAML in flow style. If it is neither, the YAML reader says why.
        with suppress(InputError):
            documents = json_documents(data.decode().rstrip().encode(), source, first_line)
            return [(_ESCAPE.sub(_join_surrogates, document), line) for document, line in documents]
    return [(data, first_line)]


def _join_surrogates(escape: re.Match[bytes]) -> bytes:
    if pair := escape[1]:
        return str(json.loads(b'"' + pair + b'"')).encode()
    return escape[0]
