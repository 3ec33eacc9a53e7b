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
# How gzip, zip, zstd, xz, bzip2 and 7-Zip files start.
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"7z\xbc\xaf")
# What a tar file has after its first member's name and attributes.
_TAR = (b"ustar\0", b"ustar  \0")
_TAR_OFFSET = 257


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


def as_utf8(chunks: Iterable[bytes], source: str) -> bytes:
    data, problem = decoded(chunks)
    check_text(data, problem, source)
    return data


def decoded(chunks: Iterable[bytes]) -> tuple[bytes, str]:
    """The text with no byte-order mark, and what is wrong with it, for check_text."""
    rest = iter(chunks)
    first = next(rest, b"")
    if first.startswith(_COMPRESSED):
        return b"", "is compressed. Unpack it first."
    if first.startswith(_TAR, _TAR_OFFSET):
        return b"", "is a tar archive. Unpack it first."
    encoding = json.detect_encoding(first)
    utf8 = io.BytesIO()
    # Chunk by chunk, since a whole dump as a str can take four times its size.
    # Kubernetes' names are ASCII, so a byte that is replaced was in free text, such as a comment or an annotation.
    for text in codecs.iterdecode(chain([first], rest), encoding, "replace"):
        utf8.write(text.encode())
    data = utf8.getvalue()

    problem = ""
    # YAML that is cut short is often valid, and the part that is missing may hold the protections.
    if encoding.startswith(("utf-16", "utf-32")) and data.endswith(_REPLACEMENT):
        problem = f"starts as {encoding.upper()} but does not go on so. Is it cut off?"
    # A search for one byte is many times faster than one for the mark.
    if codecs.BOM_UTF8[0] not in data:
        return data, problem
    # iconv keeps a file's mark beside the one that it adds, and files that were joined with cat have a mark each.
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n"), problem


def check_text(data: bytes, problem: str, source: str) -> None:
    """Apart from decoding, since the logs in a dump may hold any byte."""
    if b"\0" in data:
        raise InputError(f"{source}: is not text, or mixes encodings. Expected YAML or JSON.")
    if problem:
        raise InputError(f"{source}: {problem}")
