"""Groups the nodes that will not take a replacement by their cause, as the scheduler's own events do."""

from collections.abc import Iterable

from resettle.planning.placement.candidate_nodes import CandidateNodes
from resettle.planning.refusal import RejectedNodes
from resettle.scheduler.arrays import Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes

_MOST_NAMES = 3


def by_first_filter(among: Mask, filters: Iterable[FilterResult]) -> list[tuple[FilterResult, Mask]]:
    """The nodes, each under the first filter that rejects it."""
    groups = []
    for result in filters:
        rejected = among & ~result.allowed
        if rejected.any():
            groups.append((result, rejected))
            among = among & result.allowed
    return groups


def rejected_nodes(nodes: Nodes, candidates: CandidateNodes, filters: list[FilterResult]) -> list[RejectedNodes]:
    """Why each node that would mend the violation will not do, the largest group first."""
    harms = [FilterResult("resettle", ~harm.nodes, harm.why) for harm in candidates.harms]
    groups = []
    for result, rejected in by_first_filter(candidates.mending, [*filters, *harms]):
        count = int(rejected.sum())
        why = result.why_at(int(rejected.argmax())) if count == 1 else result.why
        groups.append(RejectedNodes(count, nodes.named(rejected, _MOST_NAMES), why))
    return sorted(groups, key=lambda group: -group.count)
