"""Indexes and caches that are made on first use, since most plans need only a few of them."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

T = TypeVar("T")


class HasParts:
    def __init__(self) -> None:
        self._parts: dict[Callable[[Any], Any], Any] = {}

    def part(self, make: Callable[[Self], T]) -> T:
        """What `make` gives for this object. It is made once, and all who ask share it."""
        if make not in self._parts:
            self._parts[make] = make(self)
        found: T = self._parts[make]
        return found
