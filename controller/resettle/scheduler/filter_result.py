"""What a filter plugin answers."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from resettle.model.pods import Pod
from resettle.scheduler.arrays import Ints, Mask, has_any


class Holders(NamedTuple):
    """The pods that keep a pod off each node, whatever their size."""

    numbers: Ints
    pods: Callable[[int], Iterable[Pod]]


class FilterResult(NamedTuple):
    plugin: str
    allowed: Mask
    # Why the other nodes refuse, to follow "2 nodes:".
    why: str
    # The same for one node, where there is more to say.
    detail: Callable[[int], str] | None = None
    # Whether the refusal comes from the node's present state, so that a new node of its kind would pass.
    local: bool = False
    # Whether it comes from the rules of other pods, so that a pod with other labels might pass.
    by_labels: bool = False
    held_by: Holders | None = None

    def why_at(self, node: int) -> str:
        return self.detail(node) if self.detail else self.why


def by_first_filter(among: Mask, filters: Iterable[FilterResult]) -> list[tuple[FilterResult, Mask]]:
    """The nodes, each under the first filter that rejects it."""
    groups = []
    for result in filters:
        rejected = among & ~result.allowed
        if has_any(rejected):
            groups.append((result, rejected))
            among = among & result.allowed
    return groups
