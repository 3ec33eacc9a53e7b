"""Makes a plan: searches for moves, and starts over where the result shows that another order would do better."""

from dataclasses import replace

from msgspec.structs import replace as with_values

from resettle.model.pods import Pod
from resettle.planning.checks.limits import too_many_unready_nodes
from resettle.planning.commands.empty_node import EmptyNode, plan_emptying
from resettle.planning.commands.move_pod import MovePod
from resettle.planning.judge import judge
from resettle.planning.known_verdicts import KnownVerdicts
from resettle.planning.notes import notes
from resettle.planning.obstacles import with_all_obstacles
from resettle.planning.plan import Plan
from resettle.planning.refusal import Refusal
from resettle.planning.restrictions import CLUSTER, Blocks
from resettle.planning.search import Adjustments, Search
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.strategies.base import Tier

# Each try can cost as much as the first.
_MOST_TRIES = 6


def make_plan(simulation: Simulation) -> Plan:
    """The simulation is left as it was."""
    adjustments = Adjustments()
    verdicts = KnownVerdicts(simulation)
    tries = 1
    while True:
        with simulation.trial():
            search = Search(simulation, adjustments, verdicts)
            search.run()
            adjusted = _adjust(simulation, search, adjustments) if tries < _MOST_TRIES else None
            if adjusted is None:
                search.blocked = with_all_obstacles(simulation, search.blocked)
                search.ask_for_new_nodes()
                return Plan(
                    commands=tuple(search.commands),
                    blocked=tuple(search.blocked[key] for key in sorted(search.blocked)),
                    notes=notes(simulation, any(move.surges for each in search.commands for move in each.moves)),
                    halt=cause_to_halt(simulation),
                )
        adjustments = adjusted
        tries += 1


def cause_to_halt(simulation: Simulation) -> Refusal | None:
    return too_many_unready_nodes(simulation) or simulation.restriction(CLUSTER, Blocks.EVERYTHING)


def _adjust(simulation: Simulation, search: Search, adjustments: Adjustments) -> Adjustments | None:
    """What to do otherwise in another try. None if this one is good."""
    met_a_limit = any(blocked.refusal.reason == "LimitReached" for blocked in search.blocked.values())
    if met_a_limit and search.commands and not adjustments.cheapest_first:
        return replace(adjustments, cheapest_first=True)

    # Such a pod may only have moved too early, so first it is tried last.
    moving_twice = _moving_twice(simulation, search)
    suspects = frozenset(move.pod.key for move in moving_twice) | _blocking_others(search)
    to_postpone = suspects.difference(*adjustments.postponed)
    # If going last has not helped, only a hard rule is worth two moves.
    soft = frozenset(move.pod.key for move in moving_twice if move.cause.violation.tier != Tier.HARD)
    to_bar = soft - to_postpone
    if not to_postpone and not to_bar:
        return None
    return replace(adjustments, postponed=(*adjustments.postponed, to_postpone), barred=adjustments.barred | to_bar)


def _moving_twice(simulation: Simulation, search: Search) -> list[PlannedMove]:
    """The moves of single pods whose replacements the next run would move again."""
    moves = [move for command in search.commands if isinstance(command, MovePod) for move in command.moves]
    return [move for move in moves if move.replacement and _would_move(simulation, move.pod, move.replacement)]


def _would_move(simulation: Simulation, original: Pod, replacement: Pod) -> bool:
    violations = simulation.rules.broken_by(replacement)
    if not violations:
        return False
    # By the next run, protect.minPodAge no longer keeps it.
    aged = with_values(replacement, created=original.created, packed_status=original.packed_status)
    with simulation.scheduler.state.supposing(added=[aged], removed=[replacement]):
        if violations.of_pod and isinstance(judge(simulation, aged, violations.of_pod), PlannedMove):
            return True
        emptyings = (plan_emptying(simulation, each.rule, aged.node) for each in violations.of_node)
        return any(isinstance(result, EmptyNode) for result in emptyings)


def _blocking_others(search: Search) -> frozenset[str]:
    """The moved pods whose replacements have joined a misplaced pod, and now keep it from moving."""
    needing = {key for blocked in search.blocked.values() for key in blocked.refusal.needed_by}
    moves = (move for command in search.commands for move in command.moves)
    return frozenset(move.pod.key for move in moves if move.replacement and move.replacement.key in needing)
