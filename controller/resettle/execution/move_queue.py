"""The planned moves that have yet to start. Each starts when its turn has come, if it still passes every check.

A wave is one pass over the queue, in which all moves are judged on the same simulation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from resettle.cluster.client.failures import Unreachable
from resettle.cluster.client.retries import is_transient
from resettle.errors import ClusterError
from resettle.execution import pacing
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.freshness import first_changed
from resettle.execution.hooks import Eviction, RunHooks
from resettle.execution.independence import all_land_well, budgets_of, interact, order_matters, takes_room_of
from resettle.execution.pacing import Pacing
from resettle.execution.retries import RETRY_SECONDS, retry_after
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove, state_machine_for
from resettle.execution.steering import Steering
from resettle.execution.sturdiest_first import SturdiestFirst
from resettle.execution.surge import Surge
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
        steering: Steering,
    ) -> None:
        self._cluster = cluster
        self._clock = clock
        self._timeouts = timeouts
        self._max_in_flight = max_in_flight
        self._state = state
        self._hooks = hooks
        self._steering = steering
        self._queue: list[_Queued] = []

    def __len__(self) -> int:
        return len(self._queue)

    def load(self, plan: Plan) -> None:
        self._queue = [_Queued(command, move) for command in plan.commands for move in command.moves]

    @property
    def nodes_to_empty(self) -> frozenset[str]:
        """Those that the waiting moves empty together."""
        return frozenset[str]().union(*{entry.command.emptied_together for entry in self._queue})

    def is_wave_due(self) -> bool:
        """Whether the pacing lets any move start. That is known without bringing the simulation up to date."""
        pace = self._pacing()
        if pace.holds_all:
            return False
        is_turn_of = self._turns()
        return any(pace.lets_start(entry.planned) and is_turn_of(entry) for entry in self._queue[:_MOST_MOVES])

    def start_wave(self, simulation: Simulation) -> None:
        """Starts all the moves that may start now. One may overtake those that wait, unless it bears on them."""
        if self.nodes_to_empty and not simulation.steers:
            self._queue.clear()  # These moves would keep their nodes tainted for as long as they wait.
        is_turn_of = self._turns()
        pace = self._pacing()
        waiting: list[PlannedMove] = []
        first_waiting: dict[Workload, _Queued] = {}
        fruitless_tries = 0
        for entry in self._queue[:_MOST_MOVES]:
            turn = _Turn.WAITS
            if entry.planned.workload not in first_waiting and pace.lets_start(entry.planned) and is_turn_of(entry):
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
        in_turn = list(filter(self._turns(), self._queue[:_MOST_MOVES]))
        now = self._clock.monotonic()
        if all(max(entry.not_before, entry.give_up_at) < now for entry in in_turn):
            for entry in in_turn:
                entry.passed_over = True

    def _pacing(self) -> Pacing:
        return Pacing(self._state, self._max_in_flight, self._hooks.can_record_another_move())

    def _turns(self) -> Callable[[_Queued], bool]:
        """Tells whether it is an entry's turn, for the queue as it is now."""
        waiting = [entry.planned for entry in self._queue[:_MOST_MOVES] if not entry.passed_over]
        order = SturdiestFirst(waiting, self._state.successes)
        return lambda entry: entry.passed_over or order.is_turn_of(entry.planned)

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
        # The model takes a detached pod for one that is leaving, and the scheduler and budgets do not.
        return any(interact(simulation, entry.planned, move.planned) for move in self._state.surges)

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
            if in_flight or self._state.surges or lacks_room:
                return _Turn.WAITS
            if verdict.refusal.transient and self._may_wait_longer(entry):
                return _Turn.WAITS
            self._hooks.progress(f"{pod.key} stays after all: {sentence(verdict.refusal)}")
            return _Turn.LEAVES_QUEUE
        if entry.planned.surges and not verdict.surges and self._state.under_way:
            return _Turn.WAITS  # Those moves may be all that keeps it from a surge.
        if _paced_as(verdict) != _paced_as(entry.planned):
            # It was paced as what it no longer is.
            entry.planned = verdict.without_landing()
            entry.not_before = self._clock.monotonic() + RETRY_SECONDS
            return _Turn.WAITS

        if in_flight and pacing.goes_alone(verdict):
            return _Turn.WAITS
        if not all_land_well(simulation, verdict, [move.planned for move in self._state.awaiting_node]):
            return _Turn.WAITS
        if takes_room_of(simulation, verdict, waiting):
            return _Turn.WAITS
        # Taints bear on every pod that is being scheduled.
        if any(move.planned.tainted != verdict.tainted for move in self._state.awaiting_node):
            return _Turn.WAITS

        try:
            self._steering.keep_only(verdict.tainted)
        except ClusterError as error:
            if is_transient(error) or not verdict.tainted:
                raise
            self._state.record_refused_taint(str(error))
            self._queue.clear()  # The plan counted on steering.
            return _Turn.ENDS_WAVE
        try:
            return self._start(simulation, entry, verdict)
        except ClusterError as error:
            if is_transient(error) or not verdict.surges:
                raise
            self._state.record_refused_detachment(verdict, str(error))
            return _Turn.LEAVES_QUEUE

    def _start(self, simulation: Simulation, entry: _Queued, verdict: PlannedMove) -> _Turn:
        if not self._steering.wait_for_scheduler():
            raise Unreachable("The watch does not show the steering taints as they were set.")
        if changed := first_changed(self._cluster, simulation, verdict):
            if self._may_wait_longer(entry):
                return _Turn.ENDS_WAVE
            template = "{object.kind} {object.key} keeps changing."
            self._state.exclude(verdict, refuse("WorkloadUnsettled", Remedy.WAIT, template, object=changed))
            return _Turn.LEAVES_QUEUE

        snapshot = simulation.snapshot
        owner = top_owner(snapshot, verdict.pod)
        eviction = Eviction(verdict.without_landing(), owner, revision_of(snapshot, verdict.workload))
        if self._cluster.problem:
            return _Turn.ENDS_WAVE
        # A surge's eviction is written down only when it is due.
        may_go_ahead = self._state.may_start() if verdict.surges else self._state.may_evict(eviction)
        if not may_go_ahead:
            return _Turn.ENDS_WAVE
        timeouts = self._timeouts.for_move(verdict, self._state.successes.must_settle(verdict))
        active = state_machine_for(verdict, simulation, self._cluster, self._clock, timeouts)
        budgets = budgets_of(simulation, verdict.pod)
        started = StartedMove(entry.command, verdict, active, budgets, eviction, number=self._state.started)
        # The rest of this wave is judged on the same simulation, and must keep to the limits.
        simulation.evictions.add(verdict)
        if isinstance(active, Surge):
            active.detach()
            self._state.record_detachment(started)
            return _Turn.LEAVES_QUEUE
        return self._evict(entry, started, simulation.spec.grace_period_seconds)

    def _evict(self, entry: _Queued, move: StartedMove, grace: int | None) -> _Turn:
        answer = move.active.evict(move.planned.pod, grace)
        entry.requests += 1
        self._state.record_answer(move, answer)
        if not move.active.was_refused:
            return _Turn.LEAVES_QUEUE
        if (pause := retry_after(answer, entry.requests)) is not None:
            entry.not_before = self._clock.monotonic() + pause
            entry.give_up_at = 0.0
            return _Turn.WAITS
        self._state.give_up(move.planned, answer)
        return _Turn.LEAVES_QUEUE

    def _may_wait_longer(self, entry: _Queued) -> bool:
        entry.give_up_at = entry.give_up_at or self._clock.monotonic() + self._timeouts.transient
        return self._clock.monotonic() < entry.give_up_at


def _paced_as(move: PlannedMove) -> tuple[bool, bool, bool]:
    return move.pod.ready, move.downtime, move.surges
