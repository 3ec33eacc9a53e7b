"""Gets a file's bytes, and turns them into text."""

import io
import json
import sys
from pathlib import Path
from typing import BinaryIO

from resettle.errors import InputError
from resettle.files.limits import MIB
from resettle.wording import printable

STDIN = "-"
_BYTE_ORDER_MARK = "\ufeff"
_REPLACEMENT = "\ufffd"
# How gzip, zip, zstd, xz and bzip2 files start.
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == STDIN else printable(str(path))


def read_bytes(path: str | Path, limit: int) -> bytes:
    """The path "-" is standard input."""
    source = source_name(path)
    try:
        if str(path) == STDIN:
            return _read_up_to(sys.stdin.buffer, limit, source)
        check_size(Path(path).stat().st_size, limit, source)
        with Path(path).open("rb") as stream:
            return _read_up_to(stream, limit, source)
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    except MemoryError:
        raise InputError(f"{source}: there is not enough memory to read it.") from None


def _read_up_to(stream: BinaryIO, limit: int, source: str) -> bytes:
    # A pipe has no size, and read(limit) would set the whole limit aside.
    data = io.BytesIO()
    while chunk := stream.read(MIB):
        data.write(chunk)
        check_size(data.tell(), limit, source)
    return data.getvalue()


def check_size(size: int, limit: int, source: str) -> None:
    if size > limit:
        raise InputError(f"{source}: is larger than the limit of {limit // MIB:,} MiB.")


def as_text(data: bytes, source: str) -> str:
    """The text, with no byte-order mark."""
    if data.startswith(_COMPRESSED):
        raise InputError(f"{source}: is compressed. Unpack it first.")
    encoding = json.detect_encoding(data)
    # Kubernetes' names are ASCII, so a byte that is replaced was in free text, such as a comment or an annotation.
    text = data.decode(encoding, "replace")
    if "\0" in text:
        raise InputError(f"{source}: is not text, or mixes encodings. Expected YAML or JSON.")
    # YAML that is cut short is often valid, and the part that is missing may hold the protections.
    if encoding.startswith(("utf-16", "utf-32")) and text.endswith(_REPLACEMENT):
        raise InputError(f"{source}: starts as {encoding.upper()} but does not go on so. Is it cut off?")
    # iconv keeps a file's mark beside the one that it adds, and files that were joined with cat have a mark each.
    return text.removeprefix(_BYTE_ORDER_MARK).replace("\n" + _BYTE_ORDER_MARK, "\n")
