"""The loop of a live run: follow the moves under way, start more, and plan again until nothing is left to move."""

from resettle.cluster.client.retries import Outage, is_transient
from resettle.cluster.resources.records import Progress
from resettle.errors import ClusterError
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.current_simulation import CurrentSimulation
from resettle.execution.hooks import RunHooks
from resettle.execution.leaving import leave
from resettle.execution.move import Phase
from resettle.execution.move_queue import MoveQueue
from resettle.execution.pacing import is_about_to_land
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove
from resettle.execution.steering import Steering
from resettle.execution.surge import Setback
from resettle.execution.surge_eviction import SurgeEvictions
from resettle.execution.timeouts import Timeouts
from resettle.model.snapshot import Snapshot
from resettle.planning.placement.placer import Placer
from resettle.planning.plan import Plan
from resettle.planning.planner import cause_to_halt, make_plan
from resettle.planning.simulation import Simulation
from resettle.policy.schema import Policy
from resettle.report.refusals import sentence
from resettle.wording import counted

_TICK = 0.05
_TICK_UNTIL_LANDED = 0.002
_LOOK_AGAIN = 0.25
# Plans in a row that lead to no request, because each was out of date by the time it was checked.
_MOST_FRUITLESS_PLANS = 3


class Executor:
    def __init__(
        self, cluster: Cluster, clock: Clock, first: Snapshot, policy: Policy, timeouts: Timeouts, hooks: RunHooks
    ) -> None:
        self.state = RunState(policy, first, clock, hooks)
        self.plan = Plan()  # The latest.
        self._cluster = cluster
        self._clock = clock
        self.simulation = CurrentSimulation(cluster, first, policy.spec, self.state)
        self._timeouts = timeouts
        self._hooks = hooks
        self._steering = Steering(cluster, clock)
        max_in_flight = policy.spec.limits.max_in_flight
        self._queue = MoveQueue(cluster, clock, timeouts, max_in_flight, self.state, hooks, self._steering)
        self._surge_evictions = SurgeEvictions(cluster, clock, policy.spec, self.state)
        self._next_look = 0.0
        self._outage: Outage | None = None
        # How many moves were over when a plan last moved nothing.
        self._finished_at_empty_plan: int | None = None
        # These two start afresh whenever a plan has led to a request.
        self._fruitless_plans = 0
        self._wait_until: float | None = None
        self._started_at_last_plan = 0

    def run(self) -> None:
        try:
            self._loop()
        finally:
            leave(self.state, self._steering, self._clock)

    def _loop(self) -> None:
        state = self.state
        while state.under_way or not state.ending:
            if reason := self._hooks.stop_reason():
                state.end_early("Stopped", reason)
            if self._hooks.must_leave() or not self._step_or_hold_off():
                break
            self._pause()

    def _pause(self) -> None:
        """A busy cluster changes all the time, and would keep the loop spinning."""
        about_to_land = [move.active for move in self.state.under_way if is_about_to_land(move)]
        if not about_to_land or not self._queue or self._outage:
            self._cluster.wait(_LOOK_AGAIN)
            self._clock.sleep(_TICK)
            return
        # The next move waits for nothing else, so any delay here adds to every move of the run.
        claimed = self.state.excluded_pods()
        until = self._clock.monotonic() + _LOOK_AGAIN
        while (seconds_left := until - self._clock.monotonic()) > 0:
            self._cluster.wait(seconds_left)
            self._clock.sleep(_TICK_UNTIL_LANDED)
            if any(move.is_seen_on_a_node(claimed) for move in about_to_land):
                return

    def _step_or_hold_off(self) -> bool:
        """Nothing is decided on a view that may be behind. False once that has lasted too long."""
        if problem := self._cluster.problem or self._hooks.problem():
            return self._hold_off(problem, transient=True)
        try:
            self._step()
        except ClusterError as error:
            return self._hold_off(str(error), transient=is_transient(error))
        self._outage = None
        self._hooks.counted(self._progress())
        return True

    def _progress(self) -> Progress:
        state = self.state
        done = len(state.finished) + len(state.taken_back.entries)
        return Progress(done=done, under_way=len(state.under_way), planned=0 if state.ending else len(self._queue))

    def _hold_off(self, problem: str, transient: bool) -> bool:
        if self._outage is None:
            self._outage = Outage(self._timeouts.api_outage)
            self._hooks.progress(f"Holding off: {problem}")
        if self._outage.seconds_left(self._clock.monotonic(), transient=transient) > 0:
            return True
        self.state.end_early("Failed", problem)
        return False

    def _step(self) -> None:
        claimed = set(self.state.excluded_pods())
        for move in list(self.state.under_way):
            self._follow(move, claimed)
        self._look_for_late_failures()
        self._steering.keep_only(self._nodes_still_steered())
        if self.state.ending or self._clock.monotonic() < self._next_look:
            return

        began = self._clock.monotonic()
        if self._is_plan_due():
            self._make_plan()
        queued = len(self._queue)
        if self._queue.is_wave_due():
            self._start_wave()
        if len(self._queue) == queued:
            self._queue.let_others_go_first()
        # In a large cluster a plan takes seconds, and must leave as much time for the watches.
        ended = self._clock.monotonic()
        self._next_look = ended + max(_LOOK_AGAIN, ended - began)

    def _follow(self, move: StartedMove, claimed: set[str]) -> None:
        active = move.active
        was_evicted = active.evicted
        was_available = active.is_available
        has_landed = bool(active.node)
        if move.surge and move.surge.can_be_taken_back and self.state.ending:
            move.surge.take_back(Setback.STOPPED, self.state.ending.message)
        while active.advance(claimed):
            if active.evicted and not was_evicted:
                was_evicted = True
                self.state.record_eviction(move)
            if active.node and not has_landed:
                has_landed = True
                self.state.record_landing(move)
            if move.landed_no_better and not move.missed_as_allowed:
                active.skip_settling()
            if active.is_over:
                self.state.record_outcome(move)
            # Any other phase may let the next move start.
            if active.phase is not Phase.SETTLING:
                self._next_look = 0.0
        if active.replacement:
            claimed.add(active.replacement.uid)
        if active.is_available and not was_available and active.phase is Phase.SETTLING:
            self.state.record_available(move)
            self._next_look = 0.0
        if move.surge and active.phase is Phase.SETTLED:
            self._surge_evictions.evict_if_due(move, move.surge)
            if active.is_over:
                self._next_look = 0.0
        self.state.record_phase(move)

    def _nodes_still_steered(self) -> frozenset[str]:
        """Taints last until their move's replacement is bound, or until the nodes that are emptied together are."""
        tainted = self._steering.tainted
        to_empty = self._queue.nodes_to_empty if tainted and not self.state.ending else None
        if to_empty and to_empty <= tainted:
            return tainted
        return tainted & frozenset[str]().union(*(move.planned.tainted for move in self.state.awaiting_node))

    def _look_for_late_failures(self) -> None:
        for key, (_, uid) in list(self.state.watched.items()):
            pod = self._cluster.pod(key)
            if pod and pod.uid == uid and not pod.ready and not pod.terminating and pod.phase != "Succeeded":
                self.state.record_late_failure(key)

    def _is_plan_due(self) -> bool:
        """A new plan waits until no move is in flight, so that it starts from where the replacements really are."""
        state = self.state
        if self._queue or state.in_flight:
            return False
        if self._finished_at_empty_plan is None or not state.under_way:
            return True
        # One plan will do for all that settle. A pod that was broken may take much longer, and is not waited for.
        is_settling = any(move.active.is_available for move in state.under_way)
        return not is_settling and len(state.finished) > self._finished_at_empty_plan

    def _start_wave(self) -> None:
        simulation = self.simulation.get()
        if refusal := cause_to_halt(simulation):
            self.state.end_early("Halted", sentence(refusal))
        else:
            self._queue.start_wave(simulation)

    def _make_plan(self) -> None:
        if self.state.started != self._started_at_last_plan:
            self._started_at_last_plan = self.state.started
            self._fruitless_plans = 0
            self._wait_until = None
        self._hooks.counted(self._progress())  # A plan can take long, and the hooks may have outcomes to save.
        simulation = self.simulation.get()
        self.plan = make_plan(simulation)

        self._finished_at_empty_plan = None
        if self.plan.halt:
            self.state.end_early("Halted", sentence(self.plan.halt))
        elif not self.plan.commands:
            if self._is_worth_waiting(simulation):
                return
            if self.state.under_way:
                self._finished_at_empty_plan = len(self.state.finished)
            else:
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
