"""How many moves may be under way: in all, in one namespace and for one workload."""

from resettle.execution.move import Phase
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove
from resettle.execution.successes import SuccessRecord
from resettle.planning.verdicts import PlannedMove

# How soon a replacement usually has a node.
_USUAL_SCHEDULING = 2.0
# Each only replica that fails after it was Ready is an outage. So at most this many settle at once, or maxInFlight.
_MOST_ONLY_REPLICAS = 5
# Likewise for surges. Each is an extra pod, and a run that is stopped has only seconds to take them all back.
_MOST_SURGES = 10


class Pacing:
    """For the moves under way at one moment. Make a new one when another has started."""

    def __init__(self, state: RunState, max_in_flight: int, can_record: bool) -> None:
        self._successes = state.successes
        self._max_in_flight = max_in_flight
        self._in_flight = state.in_flight
        self._ready_in_flight = [move for move in self._in_flight if move.planned.pod.ready]
        self._of_ready_pods = [move for move in state.under_way if move.planned.pod.ready]
        self._namespaces = {move.planned.pod.namespace for move in self._of_ready_pods}
        self._workloads = {move.planned.workload for move in state.under_way}
        self._only_replicas = sum(move.planned.downtime for move in state.under_way)
        self._surges = len(state.surges)
        is_full = bool(state.under_way) and not can_record
        self.holds_all = state.ending is not None or is_full or any(map(_holds_up_others, state.under_way))

    def lets_start(self, move: PlannedMove) -> bool:
        pod = move.pod
        # A pod that was broken already holds up no healthy one.
        rivals = self._ready_in_flight if pod.ready else self._in_flight
        if self.holds_all or len(rivals) >= self._max_in_flight:
            return False
        if move.downtime and self._only_replicas >= max(_MOST_ONLY_REPLICAS, self._max_in_flight):
            return False
        if move.surges and self._surges >= max(_MOST_SURGES, self._max_in_flight):
            return False
        if pod.ready and move.workload in self._workloads and move.workload not in self._successes.settled_workloads:
            return False
        if _must_wait(self._successes.of_run, move, bool(rivals), bool(self._of_ready_pods)):
            return False
        any_in_flight = any(other.planned.pod.namespace == pod.namespace for other in rivals)
        record = self._successes.of_namespace(pod.namespace)
        return not _must_wait(record, move, any_in_flight, pod.namespace in self._namespaces)


def goes_alone(move: PlannedMove) -> bool:
    """A new node changes where every other replacement would land."""
    return move.needs_new_node


def workload_is_busy(move: PlannedMove, budgets: frozenset[str], under_way: list[StartedMove]) -> bool:
    """Whether the move must wait for one of its own workload, or of one that shares a budget with it."""
    if not move.pod.ready:
        return False
    for other in under_way:
        same_workload = other.planned.workload == move.workload
        # If a surge is taken back, the ReplicaSet must not have another new pod to remove.
        if same_workload and move.surges:
            return True
        if other.active.is_available:
            continue
        # Only a budget lets a workload be two pods short.
        if same_workload and not budgets:
            return True
        # A budget counts a pod as soon as it is Ready, and knows nothing of minReadySeconds.
        if other.active.phase is Phase.SETTLING and (same_workload or budgets & other.budgets):
            return True
    return False


def _must_wait(record: SuccessRecord, move: PlannedMove, any_in_flight: bool, any_under_way: bool) -> bool:
    """Until a move has gone well, whatever is wrong with the cluster or a namespace can cost one pod at a time."""
    # After a failure, and where a miss would be an outage, Ready is not proof enough.
    if record.has_failed or move.downtime:
        return not record.has_settled and (any_in_flight or any_under_way)
    return not record.has_been_ready and any_in_flight


def _holds_up_others(move: StartedMove) -> bool:
    in_doubt = move.active.phase in (Phase.EVICTING, Phase.TAKING_BACK) or move.active.is_unschedulable
    return in_doubt or (move.is_in_flight and goes_alone(move.planned)) or is_about_to_land(move)


def is_about_to_land(move: StartedMove) -> bool:
    """Worth a short wait, as knowing its node makes the next forecast exact."""
    # A StatefulSet makes no pod until the original is gone, which can take long.
    if not move.awaits_node or move.planned.pod.owner_kind == "StatefulSet":
        return False
    return move.active.seconds_since_request < _USUAL_SCHEDULING
