"""How many moves may be under way, in all and for one workload."""

from resettle.execution.move import Phase
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove
from resettle.planning.verdicts import PlannedMove

# How soon a replacement usually has a node.
_USUAL_SCHEDULING = 2.0


def may_start_move(state: RunState, max_in_flight: int) -> bool:
    """Whether another move may start now."""
    if state.ending:
        return False
    if any(_holds_up_others(move) for move in state.under_way):
        return False
    # Until one move has gone well, whatever is wrong with the cluster can cost only one pod at a time.
    limit = max_in_flight if state.has_succeeded else 1
    return len(state.under_way) < limit


def goes_alone(move: PlannedMove) -> bool:
    """A new node changes where every other replacement would land."""
    return move.needs_new_node


def workload_is_busy(move: PlannedMove, budgets: frozenset[str], under_way: list[StartedMove]) -> bool:
    """Whether the move must wait for one of its own workload, or of one that shares a budget with it."""
    for other in under_way:
        same_workload = other.planned.workload == move.workload
        # Only a budget lets a workload have two moves under way, and a budget does not hold back an unready pod.
        if same_workload and not (budgets and move.pod.ready):
            return True
        # A budget counts a pod as soon as it is Ready, and knows nothing of minReadySeconds.
        if other.active.phase is Phase.SETTLING and (same_workload or budgets & other.budgets):
            return True
    return False


def _holds_up_others(move: StartedMove) -> bool:
    in_doubt = move.active.phase is Phase.EVICTING or move.active.is_unschedulable
    return in_doubt or goes_alone(move.planned) or _is_about_to_land(move)


def _is_about_to_land(move: StartedMove) -> bool:
    """Worth a short wait, as knowing its node makes the next forecast exact."""
    # A StatefulSet makes no pod until the original is gone, which can take long.
    if not move.awaits_node or move.planned.pod.owner_kind == "StatefulSet":
        return False
    return move.active.seconds_since_request < _USUAL_SCHEDULING
