"""What a filter plugin answers."""

from collections.abc import Callable
from typing import NamedTuple

from resettle.scheduler.arrays import Mask


class FilterResult(NamedTuple):
    plugin: str
    allowed: Mask
    # Why the other nodes refuse, to follow "2 nodes:".
    why: str
    # The same for one node, where there is more to say.
    detail: Callable[[int], str] | None = None
    # Whether the refusal comes from the node's present state, so that a new node of its kind would pass.
    local: bool = False

    def why_at(self, node: int) -> str:
        return self.detail(node) if self.detail else self.why
