"""Builds plain values from libyaml's events.

PyYAML's own loader lets a duplicate key win in silence, has no limits, and types plain words differently from kubectl.
Its composer also holds a whole document in memory, which a large List cannot afford.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from resettle.errors import InputError, LimitError
from resettle.files import limits
from resettle.wording import printable

Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# Gets an item of a document's list or `items`, and its line. Returns whether it took the item, which is then not kept.
ItemTaker = Callable[[Any, int], bool]

_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in ((True, "true yes on y"), (False, "false no off n"), (None, "null ~"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
# A leading zero means octal to some readers and decimal to others, so such a number stays text.
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,40}|0x[0-9a-fA-F]{1,40}|0o[0-7]{1,40})")
_FLOAT = re.compile(r"[-+]?(?!0[0-9])(\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
# An alias of a long text costs as much as one of many values.
_TEXT_PER_VALUE = 100
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", *(_STANDARD + name for name in ("str", "binary", "timestamp"))}
_TYPED_TAGS = {_STANDARD + name for name in ("int", "float", "bool", "null", "map", "seq", "merge")}

_ODD_SPACE = re.compile(rb"(?m)(^ *|[:-])(\xc2\xa0|\xe3\x80\x80)")
_SLASH_COMMENT = re.compile(rb"(?m)^[ \t]*//")
# libyaml often notices a mistake only on a later line.
_LOOK_BACK_BYTES = 200
_LONGEST_LINE = 2000


@lru_cache(maxsize=4096)
def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


@dataclass
class Usage:
    """Counts what a file has used of its limits, with every text that is embedded in it."""

    aliased_values: int = 0
    embedded_bytes: int = 0


class YamlReader:
    def __init__(
        self,
        data: bytes,
        source: str,
        first_line: int = 1,
        take_item: ItemTaker | None = None,
        *,
        usage: Usage | None = None,
        depth: int = 0,
    ) -> None:
        """`depth` is that of the string which holds this text."""
        self._usage = usage or Usage()
        self._outer_depth = depth
        self._data = data
        self._source = source
        self._first_line = first_line
        self._take_item = take_item
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # The value, its size and its height.
        self._count = 0  # The values of this document that are kept.
        self._deepest = 0  # The greatest depth within the value that is being read.
        self._weight = 0  # The size of all that has been read, with aliases and long texts at their full size.

    def documents(self) -> Iterator[tuple[Any, int]]:
        """Yield each document, and the line where it starts. An empty one is None."""
        try:
            self._next = Loader(self._data).get_event
            while event := self._next():
                if isinstance(event, yaml.DocumentStartEvent):
                    self._anchors = {}
                    self._count = 0
                    first = self._next()
                    yield self._value(first, 0, items=True), self._line(first)
        except yaml.MarkedYAMLError as error:
            if "depth" in str(error.problem):  # Newer versions of libyaml have a limit of their own, which looks ahead.
                line = error.problem_mark.line if error.problem_mark else 0
                raise LimitError(f"{self._source}:{self._first_line + line}: {limits.TOO_DEEP}") from None
            line, cause = _explain_syntax_error(error, self._data)
            raise InputError(f"{self._source}:{self._first_line + line}: {printable(cause)}") from None
        except yaml.reader.ReaderError as error:
            line = self._first_line + self._data.count(b"\n", 0, error.position)
            raise InputError(f"{self._source}:{line}: has a control character, which YAML does not allow.") from None
        except UnicodeError:
            raise InputError(f"{self._source}: has an escape that stands for no character.") from None

    def _value(self, event: Any, depth: int, items: bool = False) -> Any:
        kind = type(event)
        before = self._weight
        self._count += 1
        self._weight += 1
        if kind is AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag not in _TEXT_TAGS and event.tag not in _TYPED_TAGS:
            hint = "Put quotes around a value that starts with '!'."
            raise self._error(event, f"the tag {printable(event.tag[:60])} is not supported. {hint}")
        if kind is ScalarEvent:
            self._weight += len(event.value) // _TEXT_PER_VALUE
            as_text = event.tag in _TEXT_TAGS if event.tag else event.style
            value = event.value if as_text else _typed(event.value)
            height = 0
        else:
            self._check_depth(event, depth + 1)
            outer = self._deepest
            self._deepest = depth + 1
            value = self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1, items)
            height = self._deepest - depth
            self._deepest = max(outer, self._deepest)
        if event.anchor:
            self._anchors[event.anchor] = value, self._weight - before, height
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"*{event.anchor[:60]} refers to no anchor that ends before it.")
        value, size, height = self._anchors[event.anchor]
        self._weight += size
        self._usage.aliased_values += size
        if self._usage.aliased_values > limits.ALIASED_VALUES:
            raise self._past_limit(event, f"aliases expand to more than the limit of {limits.ALIASED_VALUES:,} values.")
        self._check_depth(event, depth + height)
        self._deepest = max(self._deepest, depth + height)
        return value

    def _sequence(self, depth: int, items: bool) -> list[Any]:
        values = []
        while event := self._next():
            if type(event) is SequenceEndEvent:
                break
            before = self._count
            value = self._value(event, depth)
            if items and self._take_item and self._take_item(value, self._line(event)):
                self._count = before
            else:
                values.append(value)
                self._check_count(event)
        return values

    def _mapping(self, depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while event := self._next():
            if type(event) is MappingEndEvent:
                break
            if type(event) is not ScalarEvent:
                raise self._error(event, "a key must be plain text. Is this a template that is yet to be rendered?")
            key = event.value
            start = self._next()
            self._weight += len(key) // _TEXT_PER_VALUE
            is_items = depth == 1 and key == "items" and type(start) is SequenceStartEvent
            value = self._value(start, depth, is_items)
            if key == "<<" and not event.style:
                merged = self._merge(event, value, merged)
            elif key in values:
                hint = " Is a line with --- missing between two documents?" if key in ("apiVersion", "kind") else ""
                raise self._error(event, f"the key {printable(key[:60])} appears twice.{hint}")
            else:
                values[key] = value
            self._check_count(event)
        return merged | values if merged else values

    def _merge(self, event: Any, value: Any, earlier: dict[str, Any]) -> dict[str, Any]:
        if earlier:
            raise self._error(event, "the key << appears twice. Write <<: [*one, *other].")
        merged: dict[str, Any] = {}
        parts = value if isinstance(value, list) else [value]
        for part in reversed(parts):  # In YAML, the first to have a key wins.
            if not isinstance(part, dict):
                raise self._error(event, "<< takes a mapping, or a list of mappings.")
            merged |= part
        return merged

    def _check_depth(self, event: Any, depth: int) -> None:
        if self._outer_depth + depth > limits.DEPTH:
            raise self._past_limit(event, limits.TOO_DEEP)

    def _check_count(self, event: Any) -> None:
        if self._count > limits.VALUES:
            raise self._past_limit(event, f"one object has more than the limit of {limits.VALUES:,} values.")

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + self._first_line

    def _past_limit(self, event: Any, cause: str) -> LimitError:
        return LimitError(f"{self._source}:{self._line(event)}: {cause}")

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._source}:{self._line(event)}: {cause}")


def _explain_syntax_error(error: yaml.MarkedYAMLError, data: bytes) -> tuple[int, str]:
    """Return the line, counted from 0, where the mistake behind libyaml's error was made, and its cause."""
    number = error.problem_mark.line if error.problem_mark else 0
    start = _start_of_line(data, number)
    text = data[start : start + _LONGEST_LINE].partition(b"\n")[0]
    nearby = (max(0, start - _LOOK_BACK_BYTES), start + len(text))
    is_last_line = data.find(b"\n", start) == -1
    context = error.context or ""
    opened = error.context_mark

    if re.match(rb"[ -]*\t", text):
        return number, "is indented with a tab. YAML allows only spaces."
    if text.startswith(b"```"):
        return number, "is a Markdown fence. Remove it, and the one that closes it."
    if space := _ODD_SPACE.search(data, *nearby):
        cause = "has a no-break space, as text copied from a web page can. Type a plain one."
        return data.count(b"\n", 0, space.end()), cause
    if comment := _SLASH_COMMENT.search(data, *nearby):
        return data.count(b"\n", 0, comment.end()), "a comment starts with #, not with //."
    if opened and is_last_line and ("quoted" in context or "flow" in context):
        if "node" in context:
            return opened.line, "a value is missing. Is the file cut off?"
        return opened.line, "the quote or bracket here is never closed. Is the file cut off?"
    if opened and "simple key" in context:
        return opened.line, "expected a key and a colon. Is the file cut off, or the line misplaced?"
    if "next token" in context and re.search(rb": +@", text):
        return number, "a value that starts with '@' needs quotes."
    if "alias" in context:
        return number, "a value that starts with '*' needs quotes."
    problem = f"{error.problem} {context}" if context else error.problem
    return number, f"is not valid YAML: {problem}."


def _start_of_line(data: bytes, number: int) -> int:
    start = 0
    for _ in range(number):
        start = data.find(b"\n", start) + 1 or len(data)
    return start
