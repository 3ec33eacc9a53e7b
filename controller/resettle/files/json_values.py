"""Splits a large JSON text into documents without decoding them."""

import re
from collections.abc import Iterator

import msgspec

from resettle.errors import InputError
from resettle.files import limits

_START = re.compile(rb'\s*(?:---\s*)?(\{\s*["}]|\[\s*[{\]])')
_BLANK = re.compile(rb"(?:\s+|---)*+")
_POSITION = re.compile(r" \(byte (\d+)\)")
_whole = msgspec.json.Decoder(msgspec.Raw).decode


def looks_like_json(data: bytes) -> bool:
    return _START.match(data) is not None


def json_documents(data: bytes, source: str) -> Iterator[tuple[memoryview, int]]:
    """Each document and the line where it starts. There are several when commands appended to one file."""
    view, start, line = memoryview(data), 0, 1
    while (blank := _BLANK.match(data, start)) and blank.end() < len(data):
        line, start = line + data.count(b"\n", start, blank.end()), blank.end()
        try:
            _whole(view[start:])
            end = len(data)
        except RecursionError:
            raise InputError(f"{source}:{line}: is nested deeper than the limit of {limits.DEPTH} levels.") from None
        except msgspec.DecodeError as error:
            found = _POSITION.search(str(error))
            end = start + int(found[1]) if found else len(data)
            if "trailing characters" not in str(error):
                cause = f"{_POSITION.sub('', str(error))}." if found else "ends in the middle. Is the file cut off?"
                line += data.count(b"\n", start, end)
                raise InputError(f"{source}:{line}: {cause}") from None
            end -= 1
        yield view[start:end], line
        line, start = line + data.count(b"\n", start, end), end
