"""The cluster by zone and node, with the pods that leave, arrive and stay misplaced on each."""

from collections import Counter
from dataclasses import dataclass

from resettle.report.groups import grouped
from resettle.report.value import Move, NodeView, Report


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
