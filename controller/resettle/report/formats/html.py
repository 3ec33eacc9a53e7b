"""The report as one page that needs nothing else, with its totals and its picture of the cluster.

Every row is in the markup. The script only filters and folds.
"""

import base64
import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from resettle.report import phrases
from resettle.report.groups import advice_groups, grouped, urgent_first
from resettle.report.headline import headline, other_goals
from resettle.report.next_step import is_ending_told, next_step
from resettle.report.phrases import went_wrong
from resettle.report.value import Blocked, Move, NodeView, Report
from resettle.wording import counted, listed, printable

# Up to this many nodes, each is drawn with its name and its pods. Beyond it, each is one cell.
_DETAILED_NODES = 36
_ROWS_AT_FIRST = 25


@dataclass(frozen=True)
class Tile:
    node: NodeView
    leaving: int
    arriving: int
    staying: int
    drained: bool

    @property
    def states(self) -> list[str]:
        node = self.node
        flags = {
            "drained": self.drained,
            "not Ready": not node.ready,
            "cordoned": node.cordoned,
            "tainted": bool(node.taints),
        }
        return [word for word, holds in flags.items() if holds]


@dataclass(frozen=True)
class Zone:
    name: str
    tiles: list[Tile]

    @property
    def before(self) -> int:
        return sum(tile.node.before.pods for tile in self.tiles)

    @property
    def after(self) -> int:
        return sum(tile.node.after.pods for tile in self.tiles)


class NamespaceTotal(NamedTuple):
    namespace: str
    moves: int
    failed: int  # Of the moves.
    blocked: int
    reasons: list[tuple[str, int]]


class CauseTotal(NamedTuple):
    strategy: str
    reason: str  # Empty for the pods that move.
    pods: int
    workloads: int
    namespaces: list[str]


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup(files("resettle.report").joinpath("page", name).read_text(encoding="utf-8"))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("resettle.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        headline=headline, other_goals=other_goals, next_step=next_step, is_ending_told=is_ending_told
    )
    environment.globals.update(phrases=phrases, counted=counted, landing=landing, rows_at_first=_ROWS_AT_FIRST)
    environment.filters["listed"] = listed
    environment.filters["number"] = "{:,}".format
    return environment.get_template("page.html")


def write(report: Report, stream: TextIO) -> None:
    script = _asset("filter.js")
    # The page's Content-Security-Policy allows this one script, by its hash.
    digest = hashlib.sha256(script.encode()).digest()
    page = _template().render(
        report=report,
        headings=phrases.headings(report),
        namespaces=by_namespace(report),
        causes=by_cause(report),
        moves=urgent_first(report.moves),
        advice=advice_groups(report.advice),
        zones=zones(report),
        detailed=len(report.nodes) <= _DETAILED_NODES,
        style=_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(digest).decode(),
    )
    # As ASCII, the page is right whatever the stream's encoding.
    stream.write(page.encode("ascii", "xmlcharrefreplace").decode() + "\n")


def by_namespace(report: Report) -> list[NamespaceTotal]:
    totals = []
    for entries in grouped(_entries(report), lambda entry: entry.namespace):
        moves = [entry for entry in entries if isinstance(entry, Move)]
        reasons = Counter(filter(None, map(_reason, entries)))
        failed = sum(map(went_wrong, moves))
        totals.append(NamespaceTotal(entries[0].namespace, len(moves), failed, reasons.total(), reasons.most_common()))
    return sorted(totals, key=lambda total: (-total.failed, -total.moves - total.blocked, total.namespace))


def by_cause(report: Report) -> list[CauseTotal]:
    totals = []
    for entries in grouped(_entries(report), lambda entry: (entry.strategy, _reason(entry))):
        first = entries[0]
        workloads = {(entry.namespace, entry.workload) for entry in entries}
        namespaces = [name for name, _ in Counter(entry.namespace for entry in entries).most_common()]
        totals.append(CauseTotal(first.strategy, _reason(first), len(entries), len(workloads), namespaces))
    return sorted(totals, key=lambda total: (-total.pods, total.strategy, total.reason))


def _entries(report: Report) -> list[Move | Blocked]:
    return [*report.moves, *report.blocked]


def _reason(entry: Move | Blocked) -> str:
    return entry.reason if isinstance(entry, Blocked) else ""


def landing(move: Move) -> str | None:
    """The node that a pod went to in a live run, or would go to in a plan."""
    return move.outcome.landed if move.outcome else move.to


def zones(report: Report) -> list[Zone]:
    """In the order of their names, with the nodes that have no zone last."""
    leaving = Counter(move.source for move in report.moves)
    arriving = Counter(map(landing, report.moves))
    # A pod may be listed once for each strategy that objects to it.
    staying = Counter({(pod.namespace, pod.pod): pod.node for pod in report.blocked}.values())
    drained = set(report.drained)
    # Shorter names first, so that node-9 comes before node-10.
    nodes = sorted(report.nodes, key=lambda node: (not node.zone, node.zone, len(node.name), node.name))
    tiles = [
        Tile(node, leaving[node.name], arriving[node.name], staying[node.name], node.name in drained) for node in nodes
    ]
    return [Zone(group[0].node.zone, group) for group in grouped(tiles, lambda tile: tile.node.zone)]
