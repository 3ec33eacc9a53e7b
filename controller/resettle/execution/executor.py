"""The loop of a live run: follow the moves under way, start more, and plan again until nothing is left to move."""

import gc
from dataclasses import replace

from resettle.cluster.client.retries import Outage, is_transient
from resettle.errors import ClusterError
from resettle.execution import pacing
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.hooks import RunHooks
from resettle.execution.move import Phase
from resettle.execution.move_queue import MoveQueue
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove
from resettle.execution.timeouts import Timeouts
from resettle.model.snapshot import Snapshot
from resettle.planning.checks.limits import too_many_unready_nodes
from resettle.planning.placement.placer import Placer
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.planning.simulation import Simulation
from resettle.policy.schema import PolicySpec
from resettle.report.refusals import sentence
from resettle.wording import counted

_TICK = 0.05
_LOOK_AGAIN = 0.25
# Plans in a row that lead to no request, because each was out of date by the time it was checked.
_MOST_FRUITLESS_PLANS = 3
_MANY_PODS = 5000


class Executor:
    def __init__(
        self, cluster: Cluster, clock: Clock, first: Snapshot, spec: PolicySpec, timeouts: Timeouts, hooks: RunHooks
    ) -> None:
        self.state = RunState(hooks, spec.limits.max_failures)
        self.plan = Plan()  # The latest.
        self._cluster = cluster
        self._clock = clock
        self._spec = spec
        self._timeouts = timeouts
        self._hooks = hooks
        self._queue = MoveQueue(cluster, clock, timeouts, self.state, hooks)
        # New samples would show only a part of this run's moves, so it goes by the first and adds its moves to them.
        self._node_metrics = first.node_metrics
        self._pod_metrics = first.pod_metrics
        self._queries = first.queries
        self._is_large = len(first.pods) > _MANY_PODS
        self._next_look = 0.0
        self._outage: Outage | None = None
        # These two start afresh whenever a plan has led to a request.
        self._fruitless_plans = 0
        self._wait_until: float | None = None
        self._requests_at_last_plan = 0

    def run(self) -> None:
        state = self.state
        while state.under_way or not state.ending:
            if reason := self._hooks.stop_reason():
                state.end_early("Stopped", reason)
            if self._hooks.must_leave() or not self._step_or_hold_off():
                break
            self._cluster.wait(_LOOK_AGAIN)
            self._clock.sleep(_TICK)  # A busy cluster changes all the time, and would keep the loop spinning.
        for move in list(state.under_way):
            move.active.abandon("The run ended before this move did.")
            state.record_outcome(move)

    def snapshot(self) -> Snapshot:
        watched = self._cluster.snapshot()
        return replace(watched, node_metrics=self._node_metrics, pod_metrics=self._pod_metrics, queries=self._queries)

    def _step_or_hold_off(self) -> bool:
        """Nothing is decided on a view that may be behind. False once that has lasted too long."""
        if problem := self._cluster.problem:
            return self._hold_off(problem, transient=True)
        try:
            self._step()
        except ClusterError as error:
            return self._hold_off(str(error), transient=is_transient(error))
        self._outage = None
        return True

    def _hold_off(self, problem: str, transient: bool) -> bool:
        if self._outage is None:
            self._outage = Outage(self._timeouts.api_outage)
            self._hooks.progress(f"Holding off: {problem}")
        if self._outage.seconds_left(self._clock.monotonic(), transient=transient) > 0:
            return True
        self.state.end_early("Failed", problem)
        return False

    def _step(self) -> None:
        for move in list(self.state.under_way):
            self._follow(move)
        if self.state.ending or self._clock.monotonic() < self._next_look:
            return
        # With an empty queue no more can start. So a new plan waits until no move is under way, and starts from
        # where the replacements really are.
        if self.state.under_way and not self._can_start_more():
            return

        began = self._clock.monotonic()
        if not self._queue:
            self._make_plan()
        if self._can_start_more():
            self._start_wave()
        if self._is_large:
            # A simulation refers to itself, and has too few objects for its size to set the collector off.
            gc.collect()
        # In a large cluster a look takes seconds, and must leave as much time for the watches.
        ended = self._clock.monotonic()
        self._next_look = ended + max(_LOOK_AGAIN, ended - began)

    def _follow(self, move: StartedMove) -> None:
        active = move.active
        was_evicted = active.evicted
        while active.advance(claimed=self.state.excluded_pods()):
            if active.evicted and not was_evicted:
                was_evicted = True
                self.state.record_eviction(move)
            if active.is_over:
                self.state.record_outcome(move)
            # Any other phase may let the next move start.
            if active.phase is not Phase.SETTLING:
                self._next_look = 0.0

    def _can_start_more(self) -> bool:
        return bool(self._queue) and pacing.may_start_move(self.state, self._spec.limits.max_in_flight)

    def _simulation(self) -> Simulation:
        return Simulation(self.snapshot(), self._spec, self.state.history())

    def _start_wave(self) -> None:
        simulation = self._simulation()
        if refusal := too_many_unready_nodes(simulation):
            self.state.end_early("Halted", sentence(refusal))
        else:
            self._queue.start_wave(simulation)

    def _make_plan(self) -> None:
        if self.state.answers.total() != self._requests_at_last_plan:
            self._requests_at_last_plan = self.state.answers.total()
            self._fruitless_plans = 0
            self._wait_until = None
        simulation = self._simulation()
        self.plan = make_plan(simulation)

        if self.plan.unready_nodes:
            self.state.end_early("Halted", sentence(self.plan.unready_nodes))
        elif not self.plan.commands:
            if not self._is_worth_waiting(simulation):
                self.state.complete()
        elif self._fruitless_plans == _MOST_FRUITLESS_PLANS:
            self.state.end_early("Halted", "The cluster changes faster than moves can be checked.")
        else:
            self._fruitless_plans += 1
            self._hooks.progress(f"Planned {counted(len(self.plan.moves), 'move')}.")
            self._hooks.planned(self.plan)
            self._queue.load(self.plan)

    def _is_worth_waiting(self, simulation: Simulation) -> bool:
        """Whether a plan that moves nothing may move something in a moment."""
        if not any(blocked.refusal.transient for blocked in self.plan.blocked):
            return False
        # The room of an evicted pod may be needed, so the time starts only once its grace period is over.
        now = simulation.snapshot.taken_at
        in_grace_period = any(pod.deleted and pod.deleted > now for pod in simulation.part(Placer).evicted)
        if self._wait_until is None or in_grace_period:
            self._wait_until = self._clock.monotonic() + self._timeouts.transient
        return self._clock.monotonic() < self._wait_until
