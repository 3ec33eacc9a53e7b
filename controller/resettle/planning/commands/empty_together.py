"""Chooses the nodes that are emptied side by side, so that steering can keep the pods of each off all the others.

A scheduler that spreads would otherwise put them on the emptiest nodes, which are the very ones to empty next.
"""

from collections import Counter
from collections.abc import Container

from resettle.planning.commands.empty_node import EmptyNode, plan_emptying
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation


def nodes_to_empty(simulation: Simulation, rule: Rule, emptiest_first: list[str], moved: Container[str]) -> list[str]:
    """As many of these as leave room for their pods on the rest. The simulation is left as it was."""
    leaving: list[str] = []
    for node in emptiest_first:
        if len(leaving) < simulation.spec.steer.max_nodes and _can_be_emptied(simulation, rule, node, moved, []):
            leaving.append(node)

    emptied = _as_many_as_fit(simulation, rule, leaving, moved)
    # Nodes that were left over at the end may all be in one zone, so as many are also tried that are not.
    while len(leaving) > len(emptied):
        leaving.remove(_best_to_keep(simulation, leaving, leaving))
    if leaving != emptied and _as_many_as_fit(simulation, rule, leaving, moved) == leaving:
        return leaving
    return emptied


def _as_many_as_fit(simulation: Simulation, rule: Rule, emptiest_first: list[str], moved: Container[str]) -> list[str]:
    """Whenever a node's pods find no place, one more node is kept for them."""
    leaving = list(emptiest_first)
    emptied: list[str] = []
    with simulation.trial():
        while leaving:
            node = leaving[0]
            result = plan_emptying(simulation, rule, node, moved, frozenset([*emptied, *leaving]))
            if isinstance(result, EmptyNode):
                for move in result.moves:
                    simulation.apply(move)
                emptied.append(leaving.pop(0))
            elif len(leaving) > 1 and _can_be_emptied(simulation, rule, node, moved, emptied):
                leaving.remove(_best_to_keep(simulation, leaving[1:], [*emptied, *leaving]))
            else:
                leaving.pop(0)
    return emptied


def _can_be_emptied(simulation: Simulation, rule: Rule, node: str, moved: Container[str], others: list[str]) -> bool:
    return isinstance(plan_emptying(simulation, rule, node, moved, frozenset([node, *others])), EmptyNode)


def _best_to_keep(simulation: Simulation, emptiest_first: list[str], leaving: list[str]) -> str:
    """The fullest of the zone that keeps the fewest nodes in use, so that workloads can stay spread over zones."""
    scheduler = simulation.scheduler
    nodes = simulation.snapshot.nodes
    kept: Counter[str] = Counter()
    for name, pods in zip(scheduler.nodes.names, scheduler.state.on_node, strict=True):
        if name not in leaving and any(not pod.belongs_to_node for pod in pods.values()):
            kept[nodes[name].zone] += 1
    return min(reversed(emptiest_first), key=lambda name: kept[nodes[name].zone])
