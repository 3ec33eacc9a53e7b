"""The planned moves that have yet to start. Each starts when its turn has come, if it still passes every check.

A wave is one pass over the queue, in which all moves are judged on the same simulation.
"""

from dataclasses import dataclass
from enum import Enum, auto

from resettle.execution import pacing
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.freshness import first_changed
from resettle.execution.hooks import Eviction, RunHooks
from resettle.execution.independence import all_land_well, budgets_of, interact, takes_room_of
from resettle.execution.move import ActiveMove
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove, original_of
from resettle.execution.timeouts import Timeouts
from resettle.model.workloads import Workload, top_owner
from resettle.planning.plan import Command, Plan
from resettle.planning.refusal import Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, PlannedMove
from resettle.report.refusals import sentence

# How far into the queue one wave looks, in moves and in workloads that have to wait. It bounds a wave's cost.
_MOST_MOVES = 2000
_MOST_WAITING_WORKLOADS = 25
# Only these answers show that the request had no effect and may be granted soon. The limits apply to a retry too.
_MOST_REQUESTS = {"budget": 3, "throttled": 5}
_RETRY_SECONDS = 2.0
_LONGEST_RETRY = 32.0  # A gateway could ask for any Retry-After, and the run would sit idle for that long.


class _Turn(Enum):
    """What came of looking at a queued move."""

    LEAVES_QUEUE = auto()  # It has started, or it never will.
    WAITS = auto()
    ENDS_WAVE = auto()  # The simulation is out of date, so no other move may be judged on it.


@dataclass(eq=False)
class _Queued:
    command: Command
    planned: PlannedMove
    requests: int = 0
    not_before: float = 0.0
    give_up_at: float | None = None


class MoveQueue:
    def __init__(self, cluster: Cluster, clock: Clock, timeouts: Timeouts, state: RunState, hooks: RunHooks) -> None:
        self._cluster = cluster
        self._clock = clock
        self._timeouts = timeouts
        self._state = state
        self._hooks = hooks
        self._queue: list[_Queued] = []

    def __bool__(self) -> bool:
        return bool(self._queue)

    def load(self, plan: Plan) -> None:
        self._queue = [_Queued(command, move) for command in plan.commands for move in command.moves]

    def start_wave(self, simulation: Simulation) -> None:
        """Starts all the moves that may start now. One may overtake those that wait, unless it bears on them."""
        waiting: list[PlannedMove] = []
        first_waiting: dict[Workload, _Queued] = {}
        for entry in self._queue[:_MOST_MOVES]:
            if not pacing.may_start_move(self._state, simulation.spec.limits.max_in_flight):
                break
            if len(first_waiting) > _MOST_WAITING_WORKLOADS:
                break
            if self._is_behind_another(simulation, entry, first_waiting):
                turn = _Turn.WAITS
            else:
                turn = self._try_to_start(simulation, entry, waiting)
            if turn is _Turn.ENDS_WAVE:
                break
            if turn is _Turn.LEAVES_QUEUE:
                self._queue.remove(entry)
            else:
                waiting.append(entry.planned)
                first_waiting.setdefault(entry.planned.workload, entry)

    def _is_behind_another(self, simulation: Simulation, entry: _Queued, waiting: dict[Workload, _Queued]) -> bool:
        if entry.planned.workload in waiting:
            return True
        ahead: list[_Queued | StartedMove] = [*waiting.values(), *self._state.awaiting_node]
        return any(
            entry.command.keeps_order_with(other.command) or interact(simulation, entry.planned, other.planned)
            for other in ahead
        )

    def _try_to_start(self, simulation: Simulation, entry: _Queued, waiting: list[PlannedMove]) -> _Turn:
        pod = entry.planned.pod
        under_way = self._state.under_way
        if self._clock.monotonic() < entry.not_before:
            return _Turn.WAITS
        if pacing.workload_is_busy(entry.planned, budgets_of(simulation, pod), under_way):
            return _Turn.WAITS

        verdict = entry.command.check_again(simulation, entry.planned)
        if verdict is None:
            self._hooks.progress(f"{pod.key} no longer needs to move.")
            return _Turn.LEAVES_QUEUE
        if isinstance(verdict, BlockedPod):
            # Our own moves under way may be all that is in its way.
            if under_way or (verdict.refusal.transient and self._may_wait_longer(entry)):
                return _Turn.WAITS
            self._hooks.progress(f"{pod.key} stays after all: {sentence(verdict.refusal)}")
            return _Turn.LEAVES_QUEUE

        if under_way and pacing.goes_alone(verdict):
            return _Turn.WAITS
        if not all_land_well(simulation, verdict, [move.planned for move in self._state.awaiting_node]):
            return _Turn.WAITS
        if takes_room_of(simulation, verdict, waiting):
            return _Turn.WAITS

        if changed := first_changed(self._cluster, simulation, verdict):
            if self._may_wait_longer(entry):
                return _Turn.ENDS_WAVE
            template = "{object.kind} {object.key} keeps changing."
            self._state.exclude(verdict, refuse("WorkloadUnsettled", Remedy.WAIT, template, object=changed))
            return _Turn.LEAVES_QUEUE
        return self._evict(simulation, entry, verdict)

    def _evict(self, simulation: Simulation, entry: _Queued, move: PlannedMove) -> _Turn:
        eviction = Eviction(move, top_owner(simulation.snapshot, move.pod))
        if self._cluster.problem or not self._state.may_evict(eviction):
            return _Turn.ENDS_WAVE
        original = original_of(move, simulation, self._cluster)
        active = ActiveMove(original, self._cluster, self._clock, self._timeouts.for_move(move))
        started = StartedMove(entry.command, move, active, budgets_of(simulation, move.pod), eviction)

        answer = active.evict(move.pod, simulation.spec.grace_period_seconds)
        entry.requests += 1
        self._state.record_answer(started, answer)
        # The rest of this wave is judged on the same simulation, and must keep to the limits.
        simulation.evictions.add(move)

        if not active.was_refused:
            return _Turn.LEAVES_QUEUE
        if entry.requests < _MOST_REQUESTS.get(answer.result, 1):
            entry.not_before = self._clock.monotonic() + min(answer.retry_after or _RETRY_SECONDS, _LONGEST_RETRY)
            entry.give_up_at = None
            return _Turn.WAITS
        self._state.give_up(move, answer)
        return _Turn.LEAVES_QUEUE

    def _may_wait_longer(self, entry: _Queued) -> bool:
        if entry.give_up_at is None:
            entry.give_up_at = self._clock.monotonic() + self._timeouts.transient
        return self._clock.monotonic() < entry.give_up_at
