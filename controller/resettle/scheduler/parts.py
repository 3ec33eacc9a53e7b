"""Indexes and caches that are made on first use, since most plans need only a few of them.

A live run keeps one model, and brings it up to date before each look. That drops every part, unless its maker is marked
with `kept_until`. No part outlasts a change to a node's labels, spec, conditions or size: the model is then made anew.
"""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, Self, TypeVar, TypeVarTuple, runtime_checkable

from resettle.model.delta import Change, ChangesByKind

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Maker = TypeVar("Maker", bound=Callable[..., Any])
# What a part reads of an object.
Reading = Callable[[Any], object]

_READS: dict[Callable[..., Any], dict[str, Reading]] = {}


def kept_until(*kinds: str, **in_part: Reading) -> Callable[[Maker], Maker]:
    """The part is dropped when an object of these kinds changes. Of a kind given by keyword, only that much counts.

    It must read no other objects, nor the time, unless it follows the state or catches up by itself.
    """

    def mark(make: Maker) -> Maker:
        _READS[make] = dict.fromkeys(kinds, _whole) | in_part
        return make

    return mark


# For a part that reads nothing but the nodes, or that keeps itself up to date.
kept = kept_until()


@runtime_checkable
class CatchesUp(Protocol):
    def catch_up(self, changes: ChangesByKind) -> None:
        """Called on a part that is kept."""


class HasParts:
    def __init__(self) -> None:
        self._parts: dict[tuple[Callable[..., Any], tuple[Hashable, ...]], Any] = {}

    def part(self, make: Callable[[Self, *Arguments], T], *arguments: *Arguments) -> T:
        """What `make` gives for this object and these arguments. It is made once, and all who ask share it."""
        key = (make, arguments)
        if key not in self._parts:
            self._parts[key] = make(self, *arguments)
        found: T = self._parts[key]
        return found

    def _update_parts(self, changes: ChangesByKind) -> None:
        self._parts = {key: part for key, part in self._parts.items() if _outlasts(key[0], changes)}
        for part in self._parts.values():
            if isinstance(part, CatchesUp):
                part.catch_up(changes)


def _outlasts(make: Callable[..., Any], changes: ChangesByKind) -> bool:
    if make not in _READS:
        return False
    return not any(_matters(change, read) for kind, read in _READS[make].items() for change in changes.get(kind, ()))


def _matters(change: Change, read: Reading) -> bool:
    return change.before is None or change.after is None or read(change.before) != read(change.after)


def _whole(item: object) -> object:
    return item
