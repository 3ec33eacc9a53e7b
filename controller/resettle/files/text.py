"""Gets a file's bytes, and turns them into text."""

import codecs
import io
import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from resettle.errors import InputError
from resettle.files.limits import MIB
from resettle.wording import printable

STDIN = "-"
_REPLACEMENT = "\ufffd".encode()


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == STDIN else printable(str(path))


def read_bytes(path: str | Path, limit: int) -> bytes:
    return b"".join(read_chunks(path, limit))


def read_chunks(path: str | Path, limit: int) -> Iterator[bytes]:
    """The path "-" is standard input."""
    source = source_name(path)
    try:
        if str(path) == STDIN:
            yield from _chunks(sys.stdin.buffer, limit, source)
            return
        check_size(Path(path).stat().st_size, limit, source)
        with Path(path).open("rb") as stream:
            yield from _chunks(stream, limit, source)
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _chunks(stream: BinaryIO, limit: int, source: str) -> Iterator[bytes]:
    # A pipe has no size to check beforehand.
    size = 0
    while chunk := stream.read(MIB):
        size += len(chunk)
        check_size(size, limit, source)
        yield chunk


def check_size(size: int, limit: int, source: str) -> None:
    if size > limit:
        raise InputError(f"{source}: is larger than the limit of {limit // MIB:,} MiB.")


def as_utf8(chunks: Iterable[bytes]) -> bytes:
    """Return the text in UTF-8. It is decoded chunk by chunk, since a whole dump as a str can take 4 times its size."""
    rest = iter(chunks)
    first = next(rest, b"")
    utf8 = io.BytesIO()
    # Kubernetes' names are ASCII, so a byte that is replaced was in free text, such as a comment or an annotation.
    for text in codecs.iterdecode(chain([first], rest), json.detect_encoding(first), "replace"):
        # Files that were joined with cat have a byte-order mark each.
        utf8.write(text.replace("\ufeff", "").encode())
    return utf8.getvalue()


def check_text(data: bytes, source: str) -> None:
    """Raise InputError unless the result of `as_utf8` is a whole text. A dump's logs must be removed first."""
    if b"\0" in data:
        cause = "is not text, or mixes encodings. If it is compressed or an archive, unpack it first."
        raise InputError(f"{source}: {cause}")
    # YAML that is cut short is often valid, and the part that is missing may hold the protections.
    if data.endswith(_REPLACEMENT):
        raise InputError(f"{source}: ends in the middle of a character. Is it cut off? If not, save it as UTF-8.")
