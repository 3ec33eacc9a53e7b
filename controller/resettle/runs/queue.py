"""The planned moves that have yet to start. Each becomes a PodMove when its turn has come and it is admitted.

A wave is one pass over the queue, in which all moves are judged on the same simulation.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial

from msgspec.structs import replace

from resettle.cluster.client.failures import Unreachable
from resettle.cluster.client.retries import is_transient
from resettle.errors import ClusterError
from resettle.model.detached import Detachment
from resettle.model.pod_moves import Cause, PodMove, PodMoveStatus
from resettle.model.pods import Pod
from resettle.model.workloads import Workload, top_owner
from resettle.moves.stores import move_name
from resettle.planning.freezes import freeze_of
from resettle.planning.plan import Plan
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.policy.schema import Policy
from resettle.report.refusals import sentence
from resettle.runs.admit import NotNow, Step, admit
from resettle.runs.freshness import first_changed
from resettle.runs.pacing import Pacing, Proof, SturdiestFirst, is_worth_awaiting
from resettle.runs.record import destinations_of, spec_of, transient_seconds
from resettle.runs.session import Session
from resettle.runs.steering import Steering

# One wave looks this far into the queue, in moves and in workloads that it tries in vain. That bounds its cost.
_MOST_MOVES = 2000
_MOST_FRUITLESS_TRIES = 25
# No move is followed during a wave, so a long one would not see that the first has gone wrong.
_MOST_STARTS = 5


class _Turn(Enum):
    """What came of looking at a queued move."""

    GOES_ON = auto()
    WAITS = auto()
    ENDS_WAVE = auto()  # The simulation is out of date, so no other move may be judged on it.


@dataclass(eq=False)
class _Queued:
    step: Step
    key: str = ""  # It has a Pending record under this key, once it has been tried.
    give_up_at: float = 0.0
    # It can start only after a move of a less sturdy workload, so that one does not wait for it.
    passed_over: bool = False


class MoveQueue:
    def __init__(self, session: Session, policy: Policy, run: str, steering: Steering) -> None:
        self.started: dict[str, Step] = {}  # This has the plan's side of each of the run's PodMoves, by its key.
        self._session = session
        self._reconciler = session.reconciler
        self._clock = session.clock
        self._policy = policy
        self._run = run
        self._steering = steering
        self._queue: list[_Queued] = []
        self._records: Counter[str] = Counter()  # This counts the run's PodMoves by the pod's UID.
        self._started_before_plan = 0
        self._proof = (-1, Proof((), ()))

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def own(self) -> list[PodMove]:
        """Return the run's PodMoves, the oldest first."""
        return [self._reconciler.moves[key] for key in self.started]

    @property
    def under_way(self) -> list[PodMove]:
        return [move for move in self._reconciler.held.values() if move.is_under_way]

    @property
    def awaited(self) -> list[str]:
        """Return the keys of the moves whose replacements are to have a node before another move starts."""
        keys = []
        for move in self.under_way:
            landing = self.started[move.key].planned.landing if move.key in self.started else None
            if is_worth_awaiting(move, landing, self._clock.now()):
                keys.append(move.key)
        return keys

    @property
    def nodes_to_empty(self) -> frozenset[str]:
        """Return the nodes that the waiting moves empty together."""
        return frozenset[str]().union(*{entry.step.command.emptied_together for entry in self._queue})

    @property
    def nodes_kept_free(self) -> set[str]:
        """Return the node on which room is being made for a Pending pod, if there is one."""
        steps = [self.started[move.key] for move in self.under_way if move.key in self.started]
        steps += [entry.step for entry in self._queue[:1]]
        return {step.planned.room_for.node for step in steps[:1] if step.planned.room_for}

    def load(self, plan: Plan) -> None:
        self._started_before_plan = len(self.started)
        self._queue = [_Queued(Step(command, move)) for command in plan.commands for move in command.moves]

    def is_wave_due(self) -> bool:
        """Return whether the pacing lets any move start. That is known without bringing the simulation up to date."""
        pacing = self._pacing()
        if pacing.holds_all:
            return False
        is_turn_of = self._turns(pacing)
        return any(pacing.lets_start(entry.step.planned) and is_turn_of(entry) for entry in self._queue[:_MOST_MOVES])

    def start_wave(self, simulation: Simulation) -> bool:
        """Start the moves that may start now, and return whether more might. One may overtake those that wait."""
        if self.nodes_to_empty and not simulation.steers:
            self._drop_all()  # These moves would keep their nodes tainted for as long as they wait.
        pacing = self._pacing()
        is_turn_of = self._turns(pacing)
        waiting: list[Step] = []
        first_waiting: dict[Workload, Step] = {}
        fruitless_tries = 0
        most_started = len(self.started) + _MOST_STARTS
        for entry in self._queue[:_MOST_MOVES]:
            planned = entry.step.planned
            turn = _Turn.WAITS
            if planned.workload not in first_waiting and pacing.lets_start(planned) and is_turn_of(entry):
                turn = self._try(simulation, entry, pacing, waiting, list(first_waiting.values()))
                fruitless_tries += turn is _Turn.WAITS
                # To start a move proves nothing.
                pacing = pacing if turn is _Turn.WAITS else self._pacing_with(pacing.proof)
            if turn is _Turn.WAITS:
                waiting.append(entry.step)
                first_waiting.setdefault(planned.workload, entry.step)
            if turn is _Turn.ENDS_WAVE or pacing.holds_all or fruitless_tries > _MOST_FRUITLESS_TRIES:
                break
            if len(self.started) >= most_started:
                return True
        return False

    def let_others_go_first(self) -> None:
        """Call it when no move has left the queue. If none is going to, the next sturdiest get their turn."""
        pacing = self._pacing()
        if pacing.holds_all or any(move.spec.pod_ready for move in pacing.under_way):
            return
        in_turn = list(filter(self._turns(pacing), self._queue[:_MOST_MOVES]))
        if all(entry.give_up_at < self._clock.monotonic() and not self._awaits_retry(entry) for entry in in_turn):
            for entry in in_turn:
                entry.passed_over = True

    @cached_property
    def _damaged_namespaces(self) -> set[str]:
        """Earlier runs' damage counts as a failure before this run's first move."""
        return {move.namespace for move in self._reconciler.moves.values() if move.is_damage}

    def _pacing(self) -> Pacing:
        changes, proof = self._proof
        if changes != self._reconciler.changes:
            proof = Proof(self.own, self._damaged_namespaces)
            self._proof = (self._reconciler.changes, proof)
        return self._pacing_with(proof)

    def _pacing_with(self, proof: Proof) -> Pacing:
        pacing = Pacing(self.under_way, proof, self._policy.spec.limits.max_in_flight)
        pacing.holds_all |= bool(self.awaited)
        pacing.holds_all |= bool(pacing.under_way) and not self._session.store.has_room
        return pacing

    def _turns(self, pacing: Pacing) -> Callable[[_Queued], bool]:
        """The function tells whether it is an entry's turn, for the queue as it is now."""
        waiting = [entry.step.planned for entry in self._queue[:_MOST_MOVES] if not entry.passed_over]
        order = SturdiestFirst(waiting, pacing.proof)
        return lambda entry: entry.passed_over or order.is_turn_of(entry.step.planned)

    def _try(
        self, simulation: Simulation, entry: _Queued, pacing: Pacing, waiting: list[Step], first_waiting: list[Step]
    ) -> _Turn:
        if self._awaits_retry(entry) or self._has_surge_of_another(simulation, entry.step.planned.pod):
            return _Turn.WAITS
        under_way = [(move, self.started[move.key]) for move in pacing.under_way if move.key in self.started]
        verdict = admit(entry.step, simulation, pacing, under_way, waiting, first_waiting)
        if verdict is NotNow.WAITS:
            return _Turn.WAITS
        if isinstance(verdict, PlannedMove):
            return self._start(simulation, entry, verdict, pacing)
        key = entry.step.planned.pod.key
        if isinstance(verdict, NotNow):
            self._session.caller.say(f"{key} no longer needs to move.")
        elif verdict.refusal.transient and self._may_wait_longer(entry):
            return _Turn.WAITS
        else:
            self._session.caller.say(f"{key} stays after all: {sentence(verdict.refusal)}")
        self._drop(entry, "Cancelled", "Its run no longer found the move needed and safe.")
        if entry.step.planned.room_for and len(self.started) > self._started_before_plan:
            # An equal pod may have taken an earlier room, and the later rooms were chosen with this one in mind.
            return self._drop_all()
        return _Turn.GOES_ON

    def _start(self, simulation: Simulation, entry: _Queued, verdict: PlannedMove, pacing: Pacing) -> _Turn:
        # The record comes before the taints too. With none, the write that announces the first action creates it.
        if verdict.tainted and not self._propose(simulation, entry, verdict, pacing, store=True):
            return self._drop(entry, "Cancelled", "")
        try:
            self._steering.keep_only(verdict.tainted)
        except ClusterError as error:
            if is_transient(error) or not verdict.tainted:
                raise
            self._drop(entry, "TaintRefused", f"The cluster has refused the steering taint. {error}")
            return self._drop_all()  # The plan counted on steering.
        if not self._steering.wait_for_scheduler():
            raise Unreachable("The watch does not show the steering taints as they were set.")

        if changed := first_changed(self._session.cluster, simulation, verdict):
            if self._may_wait_longer(entry):
                return _Turn.ENDS_WAVE
            self._propose(simulation, entry, verdict, pacing)
            return self._drop(entry, "Changing", f"{changed.kind} {changed.key} keeps changing.")
        is_time = partial(self._is_time_for, simulation, verdict.pod)
        if self._session.problem or self._session.stop() or not is_time():
            return _Turn.ENDS_WAVE

        self._propose(simulation, entry, verdict, pacing)
        # The rest of this wave is judged on the same simulation, and must keep to the limits.
        simulation.evictions.add(verdict)
        self._reconciler.advance(entry.key, is_admitted=is_time)
        move = self._reconciler.moves[entry.key]
        if entry.key in self._reconciler.held and move.status.phase == "Pending":
            entry.give_up_at = 0.0
            return _Turn.WAITS if self._awaits_retry(entry) else _Turn.ENDS_WAVE
        self._queue.remove(entry)
        if move.awaits_node:
            self._expect_any_better_node([*(each.key for each in pacing.under_way if each.awaits_node), move.key])
        # A refusal restricts other moves, which this simulation does not know yet.
        return _Turn.GOES_ON if move.is_under_way or move.status.evicted else _Turn.ENDS_WAVE

    def _is_time_for(self, simulation: Simulation, pod: Pod) -> bool:
        """A window may have closed since the simulation was made."""
        now = self._clock.now()
        return not (
            simulation.team_freeze(pod, now) or freeze_of(self._session.pause(), self._policy.spec.calendar, now)
        )

    def _propose(
        self, simulation: Simulation, entry: _Queued, verdict: PlannedMove, pacing: Pacing, store: bool = False
    ) -> bool:
        """Give the entry a Pending record of this verdict, or bring the one that it has up to date."""
        pod = verdict.pod
        pending = self._reconciler.held.get(entry.key)
        earlier = [move for move in self.own if move.spec.pod_uid == pod.uid] if self._records[pod.uid] else []
        spec = spec_of(
            verdict,
            simulation,
            self._policy,
            self._clock.now(),
            run=self._run,
            attempt=1 + sum(move.status.outcome == "TakenBack" for move in earlier),
            must_settle=pacing.proof.must_settle(verdict),
            owned=self._session.cluster.pods_owned_by(pod.namespace, pod.owner) if pod.owner else [],
        )
        if pending is None:
            name = move_name(pod.name, pod.uid, self._run, self._records[pod.uid])
            self._records[pod.uid] += 1
            pending = PodMove(namespace=pod.namespace, name=name, spec=spec, status=PodMoveStatus(phase="Pending"))
        move = replace(pending, spec=spec).with_status(destinations=destinations_of(verdict, simulation))
        entry.key = move.key
        self.started[move.key] = Step(entry.step.command, verdict)
        return self._reconciler.propose(move, store=store)

    def _expect_any_better_node(self, keys: list[str]) -> None:
        """Replacements that are scheduled together change each other's scores, so any better node may win."""
        for key in keys if len(keys) > 1 else ():
            move = self._reconciler.moves[key]
            if nodes := move.status.destinations:
                self._reconciler.record(move.with_status(destinations=replace(nodes, expected=nodes.better)))

    def _drop(self, entry: _Queued, cause: Cause, message: str) -> _Turn:
        """Take the entry out of the queue, and end its record if it has one."""
        self._queue.remove(entry)
        self._reconciler.cancel(entry.key, cause, message)
        self._reconciler.advance(entry.key)
        return _Turn.ENDS_WAVE

    def _drop_all(self) -> _Turn:
        for entry in list(self._queue):
            self._drop(entry, "Cancelled", "Its run had to plan again.")
        return _Turn.ENDS_WAVE

    def _has_surge_of_another(self, simulation: Simulation, pod: Pod) -> bool:
        """The drain guard starts surges at any time, and only their marks tell this run of them."""
        deployment = top_owner(simulation.snapshot, pod) if pod.owner_kind == "ReplicaSet" else None
        owned = self._session.cluster.pods_owned_by(pod.namespace, deployment) if deployment else []
        others = (Detachment.of(each) for each in owned if each.active and not self._records[each.uid])
        return any(marks and marks.until > self._clock.now() for marks in others)

    def _awaits_retry(self, entry: _Queued) -> bool:
        pending = self._reconciler.held.get(entry.key)
        return bool(pending and pending.status.retry_at and self._clock.now() < pending.status.retry_at)

    def _may_wait_longer(self, entry: _Queued) -> bool:
        entry.give_up_at = entry.give_up_at or self._clock.monotonic() + transient_seconds(self._policy.spec)
        return self._clock.monotonic() < entry.give_up_at
