"""Puts into words why nodes would not take a replacement, or why it would land on a wrong one."""

from collections.abc import Iterable

import numpy as np

from resettle.planning.destinations import Prospects
from resettle.planning.forecast import Forecast
from resettle.planning.plan import Refusal
from resettle.scheduler.arrays import Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.wording import counted, listed

_MOST_CAUSES = 4


def first_causes(among: Mask, checks: Iterable[FilterResult]) -> list[tuple[FilterResult, Mask]]:
    """The nodes, each under the first check that refuses it."""
    causes = []
    for check in checks:
        if (refused := among & ~check.allowed).any():
            causes.append((check, refused))
            among = among & check.allowed
    return causes


def harm_checks(prospects: Prospects) -> list[FilterResult]:
    return [FilterResult("resettle", ~nodes, why) for why, nodes in prospects.harms]


def _causes(nodes: Nodes, among: Mask, checks: list[FilterResult]) -> str:
    parts = []
    for check, refused in sorted(first_causes(among, checks), key=lambda cause: -int(cause[1].sum())):
        if (number := int(refused.sum())) == 1:
            parts.append(f"{nodes.named(refused)[0]}: {check.why_at(int(refused.argmax()))}")
        else:
            parts.append(f"{listed(nodes.named(refused)) if number <= 3 else counted(number, 'node')}: {check.why}")
    return "; ".join(parts[:_MOST_CAUSES]) + ("; and more" if len(parts) > _MOST_CAUSES else "")


def no_node_fits(nodes: Nodes, prospects: Prospects, forecast: Forecast) -> Refusal:
    if not prospects.better.any():
        return Refusal("NoNodeFits", "no node in the cluster would mend that.")
    causes = _causes(nodes, prospects.better, [*forecast.placement.filters, *harm_checks(prospects)])
    return Refusal("NoNodeFits", f"no better node can take its replacement ({causes}).")


def would_return(nodes: Nodes, source: int, prospects: Prospects, forecast: Forecast, wrong: Mask) -> Refusal:
    placement = forecast.placement
    ranked = wrong & placement.best
    node = source if wrong[source] else int((ranked if ranked.any() else wrong).argmax())
    if node == source:
        what = f"put its replacement back on {nodes.names[node]}"
    else:
        harm = next((why for why, harmed in prospects.harms if harmed[node]), "no better")
        what = f"put its replacement on {nodes.names[node]} ({harm})"
    certain = not (forecast.winners & prospects.good).any()
    why = f"the scheduler {'would' if certain else 'might'} {what}{_edge(nodes, node, prospects, forecast)}."
    hints = (finding.violation.hint for finding, _ in prospects.mending)
    return Refusal("WouldReturn", " ".join(dict.fromkeys(filter(None, [why, *hints]))))


def _edge(nodes: Nodes, node: int, prospects: Prospects, forecast: Forecast) -> str:
    """What lets this node win over the best of the good ones."""
    placement = forecast.placement
    positions = np.flatnonzero(placement.feasible)
    if not placement.feasible[node] or not placement.scores:
        return ""
    totals = np.sum(list(placement.scores.values()), axis=0)
    ours, rival = int(np.searchsorted(positions, node)), int(np.where(prospects.good[positions], totals, -1).argmax())
    name = nodes.names[positions[rival]]
    if totals[ours] > totals[rival]:
        plugin = max(
            placement.scores, key=lambda plugin: placement.scores[plugin][ours] - placement.scores[plugin][rival]
        )
        return f", which outscores {name} on {plugin}"
    if totals[ours] == totals[rival]:
        return f", which ties with {name}"
    return ", since it scores only a sample of the nodes" if placement.winners[node] else ""
