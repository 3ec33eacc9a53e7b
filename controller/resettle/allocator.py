"""Tunes how the process frees memory. A C library other than glibc is left as it is."""

import atexit
import ctypes
import gc
import sys

_M_ARENA_MAX = -8
_FULL_COLLECTION_AFTER = 200
_SWITCH_SECONDS = 0.001


def share_one_arena() -> None:
    """Call it before any thread starts. Each would keep the room of the largest page that it has read."""
    _call("mallopt", _M_ARENA_MAX, 1)


def skip_last_collection() -> None:
    """On its way out Python would free a large cluster object by object, which takes half a second."""
    atexit.register(gc.freeze)


def give_memory_back() -> None:
    """Between runs the operator needs a fraction of what a run does, and glibc would keep the rest."""
    gc.collect()
    _call("malloc_trim", 0)


def keep_pauses_short() -> None:
    """Let a webhook answer promptly while another thread plans. Call it once all is imported."""
    # A full collection stops every thread. It now passes the modules' objects by, and mostly waits for a run's end.
    gc.freeze()
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _FULL_COLLECTION_AFTER)
    # Each answer has to get hold of the interpreter several times.
    sys.setswitchinterval(_SWITCH_SECONDS)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
