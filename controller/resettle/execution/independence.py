"""Which moves can be scheduled at the same time, or out of the plan's order, and still land as foreseen."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.planning.placement.pending_groups import affect_each_other
from resettle.planning.placement.preemption import ROOM_PLUGINS
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove


def budgets_of(simulation: Simulation, pod: Pod) -> frozenset[str]:
    return frozenset(budget.metadata.key for budget in simulation.budgets.covering(pod))


def interact(simulation: Simulation, one: PlannedMove, other: PlannedMove) -> bool:
    """Whether they compete for anything but room."""
    if one.replacement is None or other.replacement is None:
        return False
    shared_budgets = budgets_of(simulation, one.replacement) & budgets_of(simulation, other.replacement)
    return bool(shared_budgets) or order_matters(simulation, one, other)


def order_matters(simulation: Simulation, one: PlannedMove, other: PlannedMove) -> bool:
    """Whether one's replacement bears on where the other's lands, in any way but by taking room."""
    first = one.replacement
    second = other.replacement
    if first is None or second is None:
        return False
    if one.workload == other.workload or affect_each_other(simulation.scheduler, first, second):
        return True
    return bool(_host_ports(first) & _host_ports(second))


def all_land_well(simulation: Simulation, move: PlannedMove, awaiting_node: list[PlannedMove]) -> bool:
    """Whether this move and those whose replacements have no node yet all land well, in whichever order."""
    if not awaiting_node or move.replacement is None:
        return True
    moves = [move, *awaiting_node]
    known_nodes = simulation.scheduler.nodes.index
    if not all(each.landing and each.landing.any_node_ok and each.to in known_nodes for each in moves):
        return False
    return all(_keeps_its_room(simulation, each, [other for other in moves if other is not each]) for each in moves)


def takes_room_of(simulation: Simulation, move: PlannedMove, waiting: list[PlannedMove]) -> bool:
    """Whether the move could take the room that the plan gave to earlier ones, which still wait for their turn."""
    if move.replacement is None or move.landing is None:
        return False
    promised: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for earlier in waiting:
        if earlier.replacement and earlier.to and move.landing.could_win(earlier.to):
            promised[earlier.to].update(_requests(earlier.replacement))

    state = simulation.scheduler.state
    for name, reserved in promised.items():
        node = state.nodes.index[name]
        for resource, wanted in _requests(move.replacement).items():
            if wanted and reserved[resource] and wanted + reserved[resource] > state.free(resource, node):
                return True
    return False


def _keeps_its_room(simulation: Simulation, move: PlannedMove, others: list[PlannedMove]) -> bool:
    """Whether its expected node still takes it, if all the others that could go there do so first."""
    assert move.to and move.replacement
    competing = []
    for other in others:
        if other.replacement and other.landing and not other.landing.is_no_better(move.to):
            competing.append(replace(other.replacement, node=move.to))
    if not competing:
        return True
    scheduler = simulation.scheduler
    with scheduler.state.supposing(added=competing):
        filters = scheduler.filter(move.replacement)
    node = scheduler.nodes.index[move.to]
    return all(result.allowed[node] for result in filters if result.plugin in ROOM_PLUGINS)


def _host_ports(pod: Pod) -> set[tuple[str, int]]:
    return {(port.protocol, port.port) for port in pod.shape.ports}


def _requests(pod: Pod) -> dict[str, int]:
    return {**pod.shape.requests, "pods": 1}
