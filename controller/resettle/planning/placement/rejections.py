"""Groups the nodes that will not take a replacement by their cause, as the scheduler's own events do."""

from resettle.planning.placement.candidate_nodes import CandidateNodes
from resettle.planning.refusal import RejectedNodes
from resettle.scheduler.filter_result import FilterResult, by_first_filter
from resettle.scheduler.nodes import Nodes

_MOST_NAMES = 3


def rejected_nodes(nodes: Nodes, candidates: CandidateNodes, filters: list[FilterResult]) -> list[RejectedNodes]:
    """Why each node that would mend the violation will not do, the largest group first."""
    harms = [FilterResult("resettle", ~harm.nodes, harm.why) for harm in candidates.harms]
    groups = []
    for result, rejected in by_first_filter(candidates.mending, [*filters, *harms]):
        count = int(rejected.sum())
        why = result.why_at(int(rejected.argmax())) if count == 1 else result.why
        groups.append(RejectedNodes(count, nodes.named(rejected, _MOST_NAMES), why))
    return sorted(groups, key=lambda group: -group.count)
