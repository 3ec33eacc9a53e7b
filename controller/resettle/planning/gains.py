"""What surge and steer would add to a plan that was made without them."""

from typing import NamedTuple

from resettle.planning.judge import judge
from resettle.planning.plan import Plan
from resettle.planning.search import Adjustments, KnownVerdicts, Search
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove

# Each pod that is tried costs several times what a plain move does.
_MOST_PODS = 200


class Gains(NamedTuple):
    more_moves: int
    outages_spared: int
    is_complete: bool  # False if there were too many pods to try them all.


def gains_of_surge_and_steer(simulation: Simulation, plan: Plan) -> Gains | None:
    """None if both are on, or would change nothing. The simulation is left as it was."""
    if simulation.spec.surges and simulation.spec.steer.enabled:
        return None
    outages = [move for move in plan.moves if move.downtime]
    helped = [each.pod.key for each in plan.blocked if each.surge_would_help]
    if not outages and not helped:
        return None

    to_try = {move.pod.key for move in outages[:_MOST_PODS]}
    spared = 0
    with simulation.with_surge_and_steer(), simulation.trial():
        search = Search(simulation, Adjustments(only=frozenset(helped[:_MOST_PODS])), KnownVerdicts(simulation))
        for move in plan.moves:
            spared += move.pod.key in to_try and _would_surge(simulation, move)
            search.apply(move)
        if helped:
            search.run()
    more_moves = sum(len(command.moves) for command in search.commands)
    if not more_moves and not spared:
        return None
    return Gains(more_moves, spared, is_complete=max(len(outages), len(helped)) <= _MOST_PODS)


def _would_surge(simulation: Simulation, move: PlannedMove) -> bool:
    violations = simulation.rules.broken_by(move.pod)
    verdict = judge(simulation, move.pod, violations.of_pod or violations.of_node) if violations else None
    return isinstance(verdict, PlannedMove) and verdict.surges
