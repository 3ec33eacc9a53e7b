"""Indexes and caches that are made on first use, since most plans need only a few of them.

A live run keeps one model, and brings it up to date before each look. That drops every part, unless its maker is marked
with `kept_until`. Most parts read the nodes, so a change to a node drops them unless they say otherwise.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Protocol, Self, TypeVar, TypeVarTuple, runtime_checkable

from resettle.model.delta import Change, ChangesByKind
from resettle.model.nodes import Node

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Maker = TypeVar("Maker", bound=Callable[..., Any])
# What a part reads of an object.
Reading = Callable[[Any], object]

_READS: dict[Callable[..., Any], dict[str, Reading]] = {}


def kept_until(*kinds: str, **in_part: Reading | None) -> Callable[[Maker], Maker]:
    """The part is dropped when an object of these kinds changes. Of a kind given by keyword, only that much counts.

    It must read no other objects, nor the time, unless it follows the state or catches up by itself.
    """

    def mark(make: Maker) -> Maker:
        reads: dict[str, Reading | None] = {"Node": Node.without_images, **dict.fromkeys(kinds, _whole), **in_part}
        _READS[make] = {kind: read for kind, read in reads.items() if read}
        return make

    return mark


def position_of(node: Node) -> str:
    """The names give the order of the nodes, which changes only when one joins or leaves."""
    return node.name


# This is for a part that reads nothing but the nodes.
kept = kept_until()
# These two are for a part that keeps itself up to date. The first may count by the nodes' positions.
kept_by_position = kept_until(Node=position_of)
always_kept = kept_until(Node=None)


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
    return not any(any_shows_in(read, changes.get(kind, ())) for kind, read in _READS[make].items())


def any_shows_in(read: Reading, changes: Iterable[Change]) -> bool:
    return any(before is None or after is None or read(before) != read(after) for _, before, after in changes)


def _whole(item: object) -> object:
    return item
