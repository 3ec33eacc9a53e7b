"""Hypothesis settings and strategies for the readers of input."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples):
    """The same examples on every run. RESETTLE_FUZZ=100 tries that many times as many, and new ones."""
    factor = int(os.environ.get("RESETTLE_FUZZ", "1"))
    return settings(
        max_examples=examples * factor,
        derandomize=factor == 1,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


_ODD = [None, True, 0, -1, 1.5, 2**31, 2**70, 1e300, "", "x", "*", "5m", "10%", "1e999", "\x1b[2J", "é😀", [], {}]
ODD_VALUES = st.sampled_from([*_ODD, *([each] for each in _ODD), *({"x": each} for each in _ODD)])
_SYNTAX = [
    b"\t",
    b"\n",
    b": ",
    b"- ",
    b"&a ",
    b"*a",
    b"<<: ",
    b"---\n",
    b"!!set ",
    b"? ",
    b"\\ud800",
    b"\xff",
    b"\xef\xbb\xbf",
]
_PIECES = st.sampled_from([*_SYNTAX, *(bytes([byte]) for byte in b"\0\r \"'[]{},#|%\\0")])


def _paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in children:
        yield (*path, step)
        yield from _paths(child, (*path, step))


def changed_values(original):
    """The value with one field removed, or replaced by something odd."""

    def change(path, new, remove):
        parent = value = copy.deepcopy(original)
        for step in path[:-1]:
            parent = parent[step]
        if remove:
            del parent[path[-1]]
        else:
            parent[path[-1]] = copy.deepcopy(new)
        return value

    return st.builds(change, st.sampled_from(list(_paths(original))), ODD_VALUES, st.sampled_from([0, 0, 0, 0, 1]))


@st.composite
def changed_bytes(draw, data):
    """The bytes with a few pieces cut out or put in."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(_PIECES) + data[start + draw(st.sampled_from([0, 1, 9, len(data)])) :]
    return data
