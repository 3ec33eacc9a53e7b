"""Finds the largest part of an object that can be read, so that one odd value does not hide a pod's requests."""

from collections.abc import Callable
from typing import Any

# Each trial reads the whole object, so an absurd one must not have as many trials as it has fields.
_MOST_TRIALS = 500


def salvaged(given: dict[str, Any], readable: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """`given` must have a readable name and namespace."""
    kept = {"metadata": {name: given["metadata"][name] for name in ("name", "namespace")}}
    trials = 0

    def put(into: Any, key: Any, value: Any) -> bool:
        nonlocal trials
        trials += 1
        if trials > _MOST_TRIALS:
            return False
        if isinstance(into, list):
            key = len(into)
            into.append(value)
        else:
            into[key] = value
        fits = readable(kept)
        if not fits:
            del into[key]
        return fits

    # Level by level, so that the trials go to the fields that matter most.
    queue: list[tuple[Any, Any]] = [(given, kept), (given["metadata"], kept["metadata"])]
    for source, into in queue:
        entries = source.items() if isinstance(source, dict) else enumerate(source)
        for key, value in entries:
            if isinstance(into, dict) and key in into:
                continue
            if put(into, key, value):
                continue
            if isinstance(value, dict | list):
                # It cannot be read whole, so keep it empty and try its parts in a later turn.
                part = type(value)()
                if put(into, key, part):
                    queue.append((value, part))
    return kept
