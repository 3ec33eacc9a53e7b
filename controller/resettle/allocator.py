"""Keeps glibc from holding on to memory that has been freed. Another C library is left as it is."""

import ctypes
import gc
import sys

_M_ARENA_MAX = -8


def share_one_arena() -> None:
    """Call it before any thread starts. Each would keep the room of the largest page that it has read."""
    _call("mallopt", _M_ARENA_MAX, 1)


def give_memory_back() -> None:
    """Between runs the operator needs a fraction of what a run does, and glibc would keep the rest."""
    gc.collect()
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
