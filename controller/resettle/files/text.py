"""Gets a file's bytes, and brings them to UTF-8."""

import codecs
import io
import sys
from pathlib import Path
from typing import BinaryIO

from resettle.errors import InputError
from resettle.files.limits import MIB
from resettle.wording import printable

STDIN = "-"
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")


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


def as_utf8(data: bytes, source: str) -> bytes:
    """The text, with no byte-order mark."""
    if data.startswith(_PACKED):
        raise InputError(f"{source}: is compressed. Unpack it first.")
    if encoding := _wide_encoding(data):
        try:
            data = data.decode(encoding).encode()
        except UnicodeError:
            cause = f"starts as {encoding.upper()} but does not go on so. Is it cut off?"
            raise InputError(f"{source}: {cause}") from None
    if b"\0" in data:
        raise InputError(f"{source}: is not text, or mixes encodings. Expected YAML or JSON.")
    if data.isascii():
        return data
    # Files that were joined with cat have a mark each.
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    # Kubernetes' names are ASCII, so a wrong guess at a legacy code page can only garble comments and annotations.
    return data if _is_utf8(data) else data.decode("cp1252", "replace").encode()


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in data[:4]]
    return "utf-16-le" if zeros == [False, True] * 2 else "utf-16-be" if zeros == [True, False] * 2 else None


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), MIB):
            decoder.decode(data[start : start + MIB], final=start + MIB >= len(data))
    except UnicodeDecodeError:
        return False
    return True
