import bz2
import gzip
import lzma
from functools import partial

import pytest

from resettle.errors import InputError
from resettle.files.documents import read_documents
from resettle.files.text import as_utf8

TEXT = "note: größer 😀\n"


def test_a_stray_byte_does_not_garble_the_rest():
    [document] = read_documents(b"# caf\xe9\n" + TEXT.encode(), "given")
    assert document.value == {"note": "größer 😀"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32", "utf-32-le"])
@pytest.mark.parametrize("missing", [1, 2, 3])
def test_a_file_that_ends_inside_a_character_is_refused(encoding, missing):
    data = TEXT.rstrip().encode(encoding)[:-missing]
    with pytest.raises(InputError, match="cut off"):
        read_documents(data, "given")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_character_may_span_two_chunks(encoding):
    data = TEXT.encode(encoding)
    assert {as_utf8([data[:cut], data[cut:]]) for cut in range(4, len(data))} == {TEXT.encode()}


@pytest.mark.parametrize(
    "data",
    [
        *(compress(TEXT.encode()) for compress in (partial(gzip.compress, mtime=0), bz2.compress, lzma.compress)),
        b"k8s\0\n\x0f",
        b"\x7fELF\x02\x01\x01\0",
        bytes(64),
        b"a: 1\n" + TEXT.encode("utf-16"),
    ],
)
def test_a_file_that_is_not_text_is_refused(data):
    with pytest.raises(InputError, match=r"is not text, or mixes encodings\. If it is compressed or an archive"):
        read_documents(data, "given")
