"""The one gate that a move passes before it leaves Pending: the checks, restrictions and limits, and the pacing.

The checks are the planner's own, on the cluster as it is now, so a dry run and a live run cannot drift apart.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.planning.checks.availability import services_of
from resettle.planning.placement.pending_pods import affect_each_other
from resettle.planning.placement.preemption import ROOM_PLUGINS
from resettle.planning.plan import Command
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, PlannedMove
from resettle.runs.pacing import Pacing
from resettle.scheduler.indexes import in_namespace


class Step(NamedTuple):
    """One move of a plan, with the command that can judge it again."""

    command: Command
    planned: PlannedMove


class NotNow(Enum):
    WAITS = auto()
    NOT_NEEDED = auto()  # The pod has left, or breaks no rule any more.


def admit(
    step: Step,
    simulation: Simulation,
    pacing: Pacing,
    under_way: Sequence[tuple[PodMove, Step]],
    overtaken: Sequence[Step],
    first_overtaken: Sequence[Step],
) -> PlannedMove | BlockedPod | NotNow:
    """Return the move as it may start now, or why it does not.

    `overtaken` are the plan's earlier moves that still wait, and `first_overtaken` has the first of each workload's.
    """
    awaiting_node = [other for move, other in under_way if move.awaits_node]
    surges = [other.planned for move, other in under_way if move.surges]
    if not pacing.lets_start(step.planned) or _is_behind(simulation, step, first_overtaken, awaiting_node, surges):
        return NotNow.WAITS
    if _could_disturb_room(step, under_way, overtaken) or _waits_for_neighbour(simulation, pacing, step.planned):
        return NotNow.WAITS

    verdict = step.command.check_again(simulation, step.planned)
    if verdict is None:
        return NotNow.NOT_NEEDED
    if isinstance(verdict, BlockedPod):
        # Our own moves in flight may be all that is in its way, and those that it would overtake may make room.
        lacks_room = bool(overtaken) and verdict.refusal.reason in ("NoNodeFits", "NoBetterNode", "WouldReturn")
        return NotNow.WAITS if pacing.in_flight or surges or lacks_room else verdict
    if step.planned.surges and not verdict.surges and under_way:
        return NotNow.WAITS  # Those moves may be all that keeps it from a surge.

    # The verdict may differ from the plan in how it is paced, as when its pod has become an only replica.
    if not pacing.lets_start(verdict) or _waits_for_neighbour(simulation, pacing, verdict):
        return NotNow.WAITS
    if pacing.in_flight and verdict.needs_new_node:
        return NotNow.WAITS
    unscheduled = [other.planned for other in awaiting_node]
    if not _all_land_well(simulation, verdict, unscheduled) or _takes_room_of(simulation, verdict, overtaken):
        return NotNow.WAITS
    # Taints bear on every pod that is being scheduled.
    if any(other.tainted != verdict.tainted for other in unscheduled):
        return NotNow.WAITS
    return verdict


def _could_disturb_room(step: Step, under_way: Sequence[tuple[PodMove, Step]], overtaken: Sequence[Step]) -> bool:
    """The moves for one Pending pod start in order, and no other is under way until that pod is bound."""
    # Surges can still be taken back together. An eviction cannot, so it waits until the earlier moves are over.
    beside = (other for _, other in under_way if other.command is not step.command or not step.planned.surges)
    others = [*overtaken, *beside]
    return bool(others) and any(each.planned.room_for for each in (step, *others))


def _waits_for_neighbour(simulation: Simulation, pacing: Pacing, move: PlannedMove) -> bool:
    budgets = {budget.name for budget in simulation.budgets.covering(move.pod)}
    services = set(services_of(simulation, move.pod)) if move.downtime else set()
    return pacing.waits_for_neighbour(move, budgets, services)


def _is_behind(
    simulation: Simulation, step: Step, waiting: Sequence[Step], awaiting_node: list[Step], surges: list[PlannedMove]
) -> bool:
    """Return whether an earlier move bears on where this one lands, and has yet to land itself."""
    command, move = step
    for other in waiting:
        in_order = other.command is not command and command.keeps_order_with(other.command)
        if in_order or _order_matters(simulation, move, other.planned):
            return True
    for other in awaiting_node:
        # A broken pod has taken nothing from a budget that the two may share.
        bears_on = _interact if other.planned.pod.ready else _order_matters
        if command.keeps_order_with(other.command) or bears_on(simulation, move, other.planned):
            return True
        if _share_spare_quota(simulation, move, other.planned):
            return True
    # The model takes a detached pod for one that is leaving, and the scheduler and budgets do not.
    return any(_interact(simulation, move, other) for other in surges)


def _share_spare_quota(simulation: Simulation, one: PlannedMove, other: PlannedMove) -> bool:
    """A ResourceQuota shows a replacement only once that exists, so the two could count on the same part of it."""
    namespace = one.pod.namespace
    if namespace != other.pod.namespace or not in_namespace(simulation.scheduler.state, "ResourceQuota", namespace):
        return False
    return any(
        each.surges or (each.replacement and each.replacement.shape is not each.pod.shape) for each in (one, other)
    )


def _interact(simulation: Simulation, one: PlannedMove, other: PlannedMove) -> bool:
    """Return whether the two compete for anything but room."""
    if one.replacement is None or other.replacement is None:
        return False
    shared_budgets = _budgets_of(simulation, one.replacement) & _budgets_of(simulation, other.replacement)
    return bool(shared_budgets) or _order_matters(simulation, one, other)


def _order_matters(simulation: Simulation, one: PlannedMove, other: PlannedMove) -> bool:
    """Return whether one's replacement bears on where the other's lands, in any way but by taking room."""
    first = one.replacement
    second = other.replacement
    if first is None or second is None:
        return False
    if one.workload == other.workload or affect_each_other(simulation.scheduler, first, second):
        return True
    return bool(_host_ports(first) & _host_ports(second))


def _all_land_well(simulation: Simulation, move: PlannedMove, awaiting_node: list[PlannedMove]) -> bool:
    """Return whether this move and those whose replacements have no node yet all land well, in whichever order."""
    if not awaiting_node or move.replacement is None:
        return True
    moves = [move, *awaiting_node]
    known_nodes = simulation.scheduler.nodes.index
    if not all(each.landing and each.landing.any_node_ok and each.to in known_nodes for each in moves):
        return False
    return all(_keeps_its_room(simulation, each, [other for other in moves if other is not each]) for each in moves)


def _takes_room_of(simulation: Simulation, move: PlannedMove, overtaken: Sequence[Step]) -> bool:
    """Return whether the move could take the room that the plan gave to earlier ones, which still wait."""
    if move.replacement is None or move.landing is None:
        return False
    promised: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, earlier in overtaken:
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
    """Return whether its expected node still takes it, if all the others that could go there do so first."""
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


def _budgets_of(simulation: Simulation, pod: Pod) -> set[str]:
    return {budget.metadata.key for budget in simulation.budgets.covering(pod)}


def _host_ports(pod: Pod) -> set[tuple[str, int]]:
    return {(port.protocol, port.port) for port in pod.shape.ports}


def _requests(pod: Pod) -> dict[str, int]:
    return {**pod.shape.requests, "pods": 1}
