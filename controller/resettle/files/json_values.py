"""Splits a JSON text into documents without decoding them."""

import re
from collections.abc import Iterator

import msgspec

from resettle.errors import InputError, LimitError
from resettle.files import limits

_START = re.compile(rb'\s*(?:---\s*)?(\{\s*["}]|\[\s*(?:[{\]]|null\b))')
# YAML's ---, before the end of the line or a document's first key. Neither can follow it inside a JSON string.
# The bound keeps a long string of dashes from taking quadratic time.
_SEPARATOR = re.compile(rb'---(?=[- \t\r\[\]{]{0,200}+(?:\n|\Z|"\w))')
_NOT_BLANK = re.compile(rb"\S")
_POSITION = re.compile(r" \(byte (\d+)\)")
# Despite its name, it also takes documents that span lines or share one.
_split = msgspec.json.Decoder(msgspec.Raw).decode_lines


def looks_like_json(data: bytes) -> bool:
    return _START.match(data) is not None


def json_documents(data: bytes, source: str, first_line: int = 1) -> Iterator[tuple[memoryview, int]]:
    """Each document and the line where it starts. There are several when commands appended to one file."""
    line = first_line
    counted_to = 0
    for start, end in _documents(data, source, first_line):
        line += data.count(b"\n", counted_to, start)
        counted_to = start
        yield memoryview(data)[start:end], line


def _documents(data: bytes, source: str, first_line: int) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    for start, end in _sections(data):
        try:
            documents = _split(memoryview(data)[start:end])
        except RecursionError:
            line = first_line + data.count(b"\n", 0, _skip_blanks(data, start))
            raise LimitError(f"{source}:{line}: {limits.TOO_DEEP}") from None
        except msgspec.DecodeError as error:
            position, cause = _explain(error, start, end)
            line = first_line + data.count(b"\n", 0, position)
            raise InputError(f"{source}:{line}: {cause}") from None
        for document in documents:
            start = _skip_blanks(data, start)
            yield start, start + len(document)
            start += len(document)


def _sections(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each stretch between separators starts and ends."""
    start = 0
    for separator in _SEPARATOR.finditer(data):
        yield start, separator.start()
        start = separator.end()
    yield start, len(data)


def _skip_blanks(data: bytes, position: int) -> int:
    found = _NOT_BLANK.search(data, position)
    return found.start() if found else len(data)


def _explain(error: msgspec.DecodeError, start: int, end: int) -> tuple[int, str]:
    """Where a section is wrong, and how."""
    # msgspec tells the position only in its text. Nothing but the message depends on it.
    if found := _POSITION.search(str(error)):
        return start + int(found[1]), f"{_POSITION.sub('', str(error))}."
    return end, "ends in the middle. Is the file cut off?"
