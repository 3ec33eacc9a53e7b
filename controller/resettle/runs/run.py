"""The loop of a live run: it reconciles the moves under way, starts more, and plans again until nothing is left."""

from contextlib import suppress
from datetime import datetime, timedelta

from resettle.cluster.client.threads import in_background
from resettle.cluster.resources.records import Progress
from resettle.errors import ClusterError
from resettle.model.durations import parse_duration, show_duration
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.moves.put_back import still_detached
from resettle.moves.reconcile import EVICTION_IN_DOUBT, UNANSWERED
from resettle.planning.checks.limits import limit_reached
from resettle.planning.freezes import freeze_of
from resettle.planning.history import EvictionCounts, History
from resettle.planning.placement.placer import Placer
from resettle.planning.plan import Plan
from resettle.planning.planner import cause_to_halt, make_plan
from resettle.planning.refusal import Refusal
from resettle.planning.restrictions import CLUSTER, Blocks
from resettle.planning.rules import MakeRules, policy_rules
from resettle.planning.simulation import Simulation
from resettle.policy.schema import Policy
from resettle.report.refusals import obstacle_alone, sentence, whole_sentence
from resettle.runs.admit import Step
from resettle.runs.freshness import CurrentSimulation
from resettle.runs.pacing import is_in_flight
from resettle.runs.queue import MoveQueue
from resettle.runs.record import transient_seconds
from resettle.runs.session import LOOK_AGAIN, PAUSED, TICK, Session, Stop
from resettle.runs.steering import Steering
from resettle.strategies.base import EarlierMove
from resettle.wording import counted, listed

_TICK_UNTIL_LANDED = 0.002
# This many plans in a row may lead to no request, because each was out of date by the time it was checked.
_MOST_FRUITLESS_PLANS = 3
# No watch shows that an autoscaler has begun to add a node for a Pending pod.
_READ_EVENTS_EVERY = 5.0


class LiveRun:
    def __init__(
        self,
        session: Session,
        policy: Policy,
        name: str,
        first: Snapshot,
        *,
        ignored_owners: frozenset[str] = frozenset(),
        resumes_since: datetime | None = None,
        make_rules: MakeRules = policy_rules,
    ) -> None:
        """The policy's moves since `resumes_since` belong to runs that were cut short, and count against the limits."""
        self.stop: Stop | None = None
        self.freeze: Refusal | None = None  # This is set if the run has ended for a pause, a freeze or a window.
        self.plan = Plan()  # This is the latest.
        self.left_undone: list[str] = []  # This has a sentence for each pod or node that could not be put back.
        self._session = session
        self._cluster = session.cluster
        self._clock = session.clock
        self._reconciler = session.reconciler
        self._policy = policy
        self._name = name
        self._ignored_owners = ignored_owners
        self._simulation = CurrentSimulation(session.cluster, first, policy.spec, make_rules)
        self._steering = Steering(session.cluster, session.clock)
        earlier = (move for move in self._reconciler.moves.values() if move.spec.policy == policy.name)
        self._resumed = [move for move in earlier if resumes_since and move.spec.started_at >= resumes_since]
        self._adopted_pods = [pod for move in session.adopted if (pod := self._cluster.pod(move.pod_key))]
        self._replacements: dict[str, Pod] = {}  # These are of surges, by the move's key, as they were last seen.
        self._takes_chances = True
        self._next_look = 0.0
        self._has_more_to_start = False
        self._read_events_at = 0.0
        self._changes_at_last_look = 0
        self._failed_at_last_look = 0
        self._over_at_empty_plan: int | None = None  # So many moves were over when a plan last moved nothing.
        # These two start afresh whenever a plan has led to a request.
        self._fruitless_plans = 0
        self._wait_until: float | None = None
        self._started_at_last_plan = 0
        # This is long enough for a restart. After two minutes, a fresh run that lists everything is the better try.
        session.outage_seconds = min(max(parse_duration(policy.spec.wait_timeout), 30.0), 120.0)
        self.queue = MoveQueue(session, policy, name, self._steering)

    def carry_out(self) -> None:
        try:
            self._loop()
        finally:
            self._leave()

    def look(self) -> Simulation:
        """Return the cluster as it is now, and record which finished moves have failed or recovered since."""
        history = self._history()
        simulation = self._simulation.get(history)
        for before, reviewed in zip(history.moves, simulation.moves, strict=True):
            if reviewed is not before:
                self._reconciler.record(reviewed)
        return simulation

    def _history(self) -> History:
        own = self.queue.own
        started = self.queue.started
        moved = (move for move in own if move.is_under_way or move.status.evicted)
        taken_back = (move.key for move in own if move.status.outcome == "TakenBack")
        return History(
            moves=list(self._reconciler.moves.values()),
            ignored_owners=self._ignored_owners,
            home=self._session.home,
            run=self._name,
            limited=[*self._resumed, *own],
            moved=[EarlierMove(started[move.key].planned.pod, move.status.node) for move in moved],
            also_leaving=[*self._adopted_pods, *filter(None, map(self._replacements.get, taken_back))],
            migrations=[started[move.key].planned for move in own if move.status.cause == "Migrating"],
        )

    def _loop(self) -> None:
        while not self.stop or any(not self._is_unanswered(move) for move in self._reconciler.held.values()):
            self._has_more_to_start = False
            for stop in (self._session.stop, lambda: self._session.attempt(self._step)):
                if found := stop():
                    self._end(found)
                    if found.leaves:
                        return
            if self._session.problem or not (self._has_more_to_start or self._follow_until_landed()):
                self._session.wait(self._what_is_awaited)

    def _what_is_awaited(self) -> str:
        """Say what the run waits for while no move is under way."""
        if self.queue:
            return f"Waiting until the next of {counted(len(self.queue), 'planned move')} may start."
        waiting = next((blocked for blocked in self.plan.blocked if blocked.refusal.transient), None)
        if waiting:
            return f"Waiting until {waiting.pod.key} can move: {obstacle_alone(waiting.refusal)}"
        return "Planning the next moves."

    def _end(self, stop: Stop) -> None:
        """The first cause counts. Surges are taken back, and other moves under way are still followed."""
        if self.stop is None:
            self.stop = stop
            if stop.result != "Completed":
                self._session.caller.say(
                    f"{'Stopped' if stop.result == 'Interrupted' else stop.result}: {stop.message}"
                )
        self._session.cancel()

    def _end_for_freeze(self, freeze: Refusal) -> None:
        """Moves under way finish. But whoever pauses wants no more pods to leave, so surges are then taken back."""
        is_pause = freeze.reason == "Paused"
        if self.stop is None:
            self.freeze = freeze
            self.stop = Stop("Stopped" if is_pause else "Completed", whole_sentence(freeze))
            self._session.caller.say(self.stop.message)
        for key, move in list(self._reconciler.held.items()):
            if is_pause or move.status.phase == "Pending":
                self._reconciler.cancel(key, "Cancelled", PAUSED if is_pause else self.stop.message)

    def _step(self) -> None:
        self._reconcile()
        if not self.stop:
            self._start_moves()
        under_way = len(self.queue.under_way)
        progress = Progress(done=self._over(), under_way=under_way, planned=0 if self.stop else len(self.queue))
        self._session.caller.show(progress)

    def _reconcile(self) -> None:
        """This needs no simulation, so it goes on while a plan is being made."""
        before = dict(self._reconciler.held)
        pause = self._session.pause() if before else None
        if pause and (freeze := freeze_of(pause, self._policy.spec.calendar, self._clock.now())):
            self._end_for_freeze(freeze)
        self._cancel_retries_over_the_limits()
        self._reconciler.step()
        for key in before:
            self._note_change(before[key], self._reconciler.moves[key])
        self._steering.keep_only(self._nodes_still_steered())

    def _note_change(self, before: PodMove, move: PodMove) -> None:
        status = move.status
        if move.surges and (pod := self._cluster.pod(move.replacement_key)):
            self._replacements[move.key] = pod
        if self._is_unanswered(move):
            self._end(Stop("Halted", f"Moving {move.pod_key} went wrong. {UNANSWERED}"))
        # Any phase but Settling may let the next move start, and so may a replacement that has become available.
        if status.available != before.status.available or status.phase not in (before.status.phase, "Settling"):
            self._next_look = 0.0
        if not move.is_open and move.key in self.queue.started:
            command, planned = self.queue.started[move.key]
            self.queue.started[move.key] = Step(command, planned.without_landing())
            if status.outcome != "TakenBack":
                self._replacements.pop(move.key, None)

    def _start_moves(self) -> None:
        if self._clock.monotonic() < self._next_look:
            return
        began = self._clock.monotonic()
        if self._has_new_failure() and self._halts(self.look()):
            return
        if self._is_plan_due():
            self._make_plan()
        queued = len(self.queue)
        if not self.stop and self.queue.is_wave_due() and not self._halts(simulation := self.look()):
            self._has_more_to_start = self.queue.start_wave(simulation)
        if len(self.queue) == queued:
            self.queue.let_others_go_first()
        # In a large cluster a plan takes seconds, and must leave as much time for the watches.
        ended = self._clock.monotonic()
        self._next_look = 0.0 if self._has_more_to_start else ended + max(LOOK_AGAIN, ended - began)

    def _has_new_failure(self) -> bool:
        """A failure may halt the run at once, although no other move could start."""
        if self._changes_at_last_look == self._reconciler.changes:
            return False
        self._changes_at_last_look = self._reconciler.changes
        before = self._failed_at_last_look
        self._failed_at_last_look = sum(
            move.status.phase == "Failed" or move.landed_unforeseen for move in self.queue.own
        )
        return self._failed_at_last_look > before

    def _halts(self, simulation: Simulation) -> bool:
        if self._takes_chances and (refusal := simulation.restriction(CLUSTER, Blocks.CHANCES)):
            self._takes_chances = False
            self._session.caller.say(obstacle_alone(refusal))
        if forbidden := next((move for move in self.queue.own if move.status.cause == "Forbidden"), None):
            self._end(Stop("Failed", forbidden.status.message))
        elif refusal := cause_to_halt(simulation):
            self._end(Stop("Halted", sentence(refusal)))
        elif simulation.freeze:
            self._end_for_freeze(simulation.freeze)
        return self.stop is not None

    def _is_plan_due(self) -> bool:
        """A new plan waits until no move is in flight, so that it starts from where the replacements really are."""
        under_way = self.queue.under_way
        if self.queue or any(map(is_in_flight, under_way)):
            return False
        if self._over_at_empty_plan is None or not under_way:
            return True
        # One plan will do for all that settle. A pod that was broken may take much longer, and is not waited for.
        return not any(move.status.available for move in under_way) and self._over() > self._over_at_empty_plan

    def _make_plan(self) -> None:
        if len(self.queue.started) != self._started_at_last_plan:
            self._started_at_last_plan = len(self.queue.started)
            self._fruitless_plans = 0
            self._wait_until = None
        if "pendingPods" in self._policy.spec.strategies_that_move and self._clock.monotonic() >= self._read_events_at:
            self._cluster.read_scale_ups()
            self._read_events_at = self._clock.monotonic() + _READ_EVENTS_EVERY
        simulation = self.look()
        over = self._over()
        was_idle = not self._reconciler.held
        # In a large cluster a plan takes seconds, and a surge must not wait for it.
        planning = in_background(lambda: make_plan(simulation))
        while not self._clock.wait_for(planning, TICK):
            if stop := self._session.stop() or self._session.attempt(self._reconcile):
                self._end(stop)
            self._session.remind(lambda: "Planning the next moves.")
        self.plan = planning.result()

        self._over_at_empty_plan = None
        if self._halts(simulation):
            return
        next_moves = self._to_start(simulation)
        if not next_moves.commands:
            if self._is_worth_waiting(simulation):
                return
            if was_idle:
                self._end(Stop("Completed"))
            self._over_at_empty_plan = over
        elif self._fruitless_plans == _MOST_FRUITLESS_PLANS:
            self._end(Stop("Halted", "The cluster changes faster than moves can be checked."))
        else:
            self._fruitless_plans += 1
            self._session.caller.say(f"Planned {counted(len(next_moves.moves), 'move')}.")
            self.queue.load(next_moves)

    def _to_start(self, simulation: Simulation) -> Plan:
        """Return the part of the latest plan whose turn has come."""
        return self.plan

    def _is_worth_waiting(self, simulation: Simulation) -> bool:
        """Return whether a plan that moves nothing may move something in a moment."""
        passing = [blocked for blocked in self.plan.blocked if blocked.refusal.transient]
        if not passing:
            return False
        # The room of an evicted pod may be needed, so the time starts only once its grace period is over.
        now = simulation.snapshot.taken_at
        in_grace_period = any(pod.deleted and pod.deleted > now for pod in simulation.part(Placer).evicted)
        if self._wait_until is None or in_grace_period:
            last = max(passing, key=lambda blocked: blocked.refusal.until or now)
            seconds = ((last.refusal.until or now) - now).total_seconds()
            if seconds > 0 and self._wait_until is None:
                self._session.caller.say(
                    f"Waiting {show_duration(seconds)} for {last.pod.key}: {sentence(last.refusal)}"
                )
            self._wait_until = self._clock.monotonic() + seconds + transient_seconds(self._policy.spec)
        return self._clock.monotonic() < self._wait_until

    def _follow_until_landed(self) -> bool:
        """The next move waits for nothing but a node, so any delay here adds to every move of the run."""
        keys = self.queue.awaited
        if not keys or not self.queue or self.stop:
            return False
        until = self._clock.monotonic() + LOOK_AGAIN
        while (seconds_left := until - self._clock.monotonic()) > 0:
            self._cluster.wait(seconds_left)
            self._clock.sleep(_TICK_UNTIL_LANDED)
            # The next pass of the loop meets the same error.
            with suppress(ClusterError):
                self._reconciler.step(keys)
            if not all(self._reconciler.moves[key].awaits_node for key in keys):
                self._next_look = 0.0
                break
        return True

    def _nodes_still_steered(self) -> frozenset[str]:
        """Taints last until their move's replacement is bound, or until their nodes are empty or have their pod."""
        tainted = self._steering.tainted
        to_empty = self.queue.nodes_to_empty if tainted and not self.stop else None
        if to_empty and to_empty <= tainted:
            return tainted
        kept_free = self.queue.nodes_kept_free if tainted and not self.stop else ()
        return tainted & frozenset(kept_free).union(*(move.tainted for move in self.queue.under_way))

    def _cancel_retries_over_the_limits(self) -> None:
        """A plain eviction is admitted again for each request. A surge is not, and its requests count too."""
        for move in self.queue.under_way:
            if move.status.retry_at and move.key in self.queue.started:
                used = EvictionCounts.of([*self._resumed, *self.queue.own])
                if refusal := limit_reached(self.queue.started[move.key].planned, self._policy.spec.limits, used):
                    message = f"The eviction was refused, and {obstacle_alone(refusal)}"
                    self._reconciler.cancel(move.key, "Cancelled", message)

    def _is_unanswered(self, move: PodMove) -> bool:
        """Return whether the run has given up on a plain eviction with no clear answer. The record may stay open."""
        status = move.status
        if move.surges or status.phase != "Evicting" or not status.eviction_requested_at:
            return not move.surges and status.cause == "Unanswered"
        patience = min(EVICTION_IN_DOUBT, timedelta(seconds=parse_duration(self._policy.spec.wait_timeout)))
        return self._clock.now() - status.eviction_requested_at >= patience

    def _over(self) -> int:
        return sum(move.status.outcome not in (None, "NotEvicted") for move in self.queue.own)

    def _leave(self) -> None:
        """However the run ends, it takes its surges back and removes its taints."""
        self.left_undone += self._session.leave()
        for move in self.queue.own:
            if not move.is_open and move.status.left_detached:
                self.left_undone.append(still_detached(move.pod_key, move.status.left_detached))
        self._steering.remove_all()
        if tainted := sorted(self._steering.tainted):
            self.left_undone.append(f"The steering taint could not be removed from {listed(tainted)}.")
