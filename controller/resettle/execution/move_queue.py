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
from resettle.execution.independence import all_land_well, budgets_of, interact, order_matters, takes_room_of
from resettle.execution.move import ActiveMove
from resettle.execution.pacing import Pacing
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove, original_of
from resettle.execution.sturdiest_first import SturdiestFirst
from resettle.execution.timeouts import Timeouts
from resettle.model.workloads import Workload, top_owner
from resettle.planning.damage import revision_of
from resettle.planning.plan import Command, Plan
from resettle.planning.refusal import Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, PlannedMove
from resettle.report.refusals import sentence

# How far into the queue one wave looks, in moves and in workloads that it tries in vain. It bounds a wave's cost.
_MOST_MOVES = 2000
_MOST_FRUITLESS_TRIES = 25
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
    give_up_at: float = 0.0
    # It can start only after a move of a less sturdy workload, so that one does not wait for it.
    passed_over: bool = False


class MoveQueue:
    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        timeouts: Timeouts,
        max_in_flight: int,
        state: RunState,
        hooks: RunHooks,
    ) -> None:
        self._cluster = cluster
        self._clock = clock
        self._timeouts = timeouts
        self._max_in_flight = max_in_flight
        self._state = state
        self._hooks = hooks
        self._queue: list[_Queued] = []

    def __len__(self) -> int:
        return len(self._queue)

    def load(self, plan: Plan) -> None:
        self._queue = [_Queued(command, move) for command in plan.commands for move in command.moves]

    def is_wave_due(self) -> bool:
        """Whether the pacing lets any move start. That is known without a simulation, which is costly to make."""
        pace = self._pacing()
        return not pace.holds_all and any(pace.lets_start(entry.planned) for entry in self._in_turn())

    def start_wave(self, simulation: Simulation) -> None:
        """Starts all the moves that may start now. One may overtake those that wait, unless it bears on them."""
        in_turn = set(self._in_turn())
        pace = self._pacing()
        waiting: list[PlannedMove] = []
        first_waiting: dict[Workload, _Queued] = {}
        fruitless_tries = 0
        for entry in self._queue[:_MOST_MOVES]:
            turn = _Turn.WAITS
            if entry in in_turn and entry.planned.workload not in first_waiting and pace.lets_start(entry.planned):
                if not self._is_behind_another(simulation, entry, list(first_waiting.values())):
                    turn = self._try_to_start(simulation, entry, waiting)
                    pace = self._pacing()
                fruitless_tries += turn is _Turn.WAITS
            if turn is _Turn.LEAVES_QUEUE:
                self._queue.remove(entry)
            else:
                waiting.append(entry.planned)
                first_waiting.setdefault(entry.planned.workload, entry)
            if turn is _Turn.ENDS_WAVE or pace.holds_all or fruitless_tries > _MOST_FRUITLESS_TRIES:
                break

    def let_others_go_first(self) -> None:
        """For when no move has left the queue. If none is going to, the next sturdiest get their turn."""
        if self._pacing().holds_all or any(move.planned.pod.ready for move in self._state.under_way):
            return
        in_turn = self._in_turn()
        now = self._clock.monotonic()
        if all(max(entry.not_before, entry.give_up_at) < now for entry in in_turn):
            for entry in in_turn:
                entry.passed_over = True

    def _pacing(self) -> Pacing:
        return Pacing(self._state, self._max_in_flight)

    def _in_turn(self) -> list[_Queued]:
        entries = self._queue[:_MOST_MOVES]
        order = SturdiestFirst((entry.planned for entry in entries if not entry.passed_over), self._state.successes)
        return [entry for entry in entries if entry.passed_over or order.is_turn_of(entry.planned)]

    def _is_behind_another(self, simulation: Simulation, entry: _Queued, waiting: list[_Queued]) -> bool:
        command = entry.command
        for other in waiting:
            in_order = other.command is not command and command.keeps_order_with(other.command)
            if in_order or order_matters(simulation, entry.planned, other.planned):
                return True
        for move in self._state.awaiting_node:
            # A broken pod has taken nothing from a budget that the two may share.
            bears_on = interact if move.planned.pod.ready else order_matters
            if command.keeps_order_with(move.command) or bears_on(simulation, entry.planned, move.planned):
                return True
        return False

    def _try_to_start(self, simulation: Simulation, entry: _Queued, waiting: list[PlannedMove]) -> _Turn:
        pod = entry.planned.pod
        in_flight = self._state.in_flight
        if self._clock.monotonic() < entry.not_before:
            return _Turn.WAITS
        if pacing.workload_is_busy(entry.planned, budgets_of(simulation, pod), self._state.under_way):
            return _Turn.WAITS

        verdict = entry.command.check_again(simulation, entry.planned)
        if verdict is None:
            self._hooks.progress(f"{pod.key} no longer needs to move.")
            return _Turn.LEAVES_QUEUE
        if isinstance(verdict, BlockedPod):
            # Our own moves in flight may be all that is in its way, and those that it would overtake may make room.
            lacks_room = bool(waiting) and verdict.refusal.reason in ("NoNodeFits", "NoBetterNode", "WouldReturn")
            if in_flight or lacks_room or (verdict.refusal.transient and self._may_wait_longer(entry)):
                return _Turn.WAITS
            self._hooks.progress(f"{pod.key} stays after all: {sentence(verdict.refusal)}")
            return _Turn.LEAVES_QUEUE
        if verdict.pod.ready != pod.ready or verdict.downtime != entry.planned.downtime:
            # It was paced as what it no longer is.
            entry.planned = verdict.without_landing()
            entry.not_before = self._clock.monotonic() + _RETRY_SECONDS
            return _Turn.WAITS

        if in_flight and pacing.goes_alone(verdict):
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
        snapshot = simulation.snapshot
        eviction = Eviction(move.without_landing(), top_owner(snapshot, move.pod), revision_of(snapshot, move.workload))
        if self._cluster.problem or not self._state.may_evict(eviction):
            return _Turn.ENDS_WAVE
        original = original_of(move, simulation, self._cluster)
        timeouts = self._timeouts.for_move(move, self._state.successes.must_settle(move))
        active = ActiveMove(original, self._cluster, self._clock, timeouts)
        budgets = budgets_of(simulation, move.pod)
        started = StartedMove(entry.command, move, active, budgets, eviction, number=self._state.answers.total())

        answer = active.evict(move.pod, simulation.spec.grace_period_seconds)
        entry.requests += 1
        self._state.record_answer(started, answer)
        # The rest of this wave is judged on the same simulation, and must keep to the limits.
        simulation.evictions.add(move)

        if not active.was_refused:
            return _Turn.LEAVES_QUEUE
        if entry.requests < _MOST_REQUESTS.get(answer.result, 1):
            entry.not_before = self._clock.monotonic() + min(answer.retry_after or _RETRY_SECONDS, _LONGEST_RETRY)
            entry.give_up_at = 0.0
            return _Turn.WAITS
        self._state.give_up(move, answer)
        return _Turn.LEAVES_QUEUE

    def _may_wait_longer(self, entry: _Queued) -> bool:
        entry.give_up_at = entry.give_up_at or self._clock.monotonic() + self._timeouts.transient
        return self._clock.monotonic() < entry.give_up_at
