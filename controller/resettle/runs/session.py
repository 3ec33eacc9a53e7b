"""The time for which one process holds the run Lease, and carries out the moves that it starts or adopts."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from resettle.clock import Clock
from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.retries import Outage, is_transient
from resettle.cluster.resources.records import Progress, RunResult
from resettle.errors import ClusterError
from resettle.model.detached import Marks
from resettle.model.durations import show_duration
from resettle.model.pause import USUAL_NAMESPACE
from resettle.model.pod_moves import PodMove
from resettle.moves import telling
from resettle.moves.put_back import still_detached, unclaimed, undo
from resettle.moves.reconciler import RUN_ENDED, Reconciler
from resettle.moves.stores import MoveStore
from resettle.planning.freezes import pause_of
from resettle.planning.refusal import Refusal
from resettle.runs.events import RunEvents
from resettle.runs.leases import RunLease
from resettle.wording import listed

PAUSED = "resettle was paused."
TICK = 0.05
LOOK_AGAIN = 0.25
REMIND_SECONDS = 15.0
# This is well within the time that the operator gets to shut down.
_PATIENCE_TO_LEAVE = 10.0
_RELOAD_SECONDS = 1.0
# A holder whose Lease cannot be seen has this long on top of its move's own time.
_MARGIN_FOR_STRANGERS = timedelta(minutes=1)


@dataclass(frozen=True)
class Stop:
    """How a run ends. Once it has one, no further move starts."""

    result: RunResult
    message: str = ""
    retry: bool = False  # The cause may pass, so the operator resumes the run.
    leaves: bool = False  # The process does not wait for the moves under way.


class Interrupted(Exception):
    """The run has ended before there was anything to report."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.message)
        self.stop = stop


class Caller:
    """The command line and the operator each follow and stop a run through one of these, from the run's thread."""

    # The operator uses a right to patch only once it has proven that an admission policy confines it.
    must_be_confined = False
    # A run uses this cache where it can, and lists nothing again.
    cluster: LiveCluster | None = None

    def stop(self, *, ask_server: bool = False) -> Stop | None:
        """This is asked often. Only with `ask_server`, just before a pod is touched, may it make a request."""
        return None

    def say(self, message: str, level: int = logging.INFO) -> None:
        """Receive one line for each decision, for people to read."""

    def observe(self, before: PodMove, after: PodMove) -> None:
        """Receive each change of a move."""

    def show(self, progress: Progress) -> None:
        """Receive the run's counts of moves on every pass of its loop."""

    def raise_if_stopped(self) -> None:
        if stop := self.stop():
            raise Interrupted(stop)


class Session:
    def __init__(
        self,
        cluster: LiveCluster,
        clock: Clock,
        store: MoveStore,
        lease: RunLease,
        caller: Caller,
        events: RunEvents,
        home: str = USUAL_NAMESPACE,
    ) -> None:
        self.cluster = cluster
        self.clock = clock
        self.store = store
        self.caller = caller
        self.events = events
        self.home = home
        self.heeds_pause = True
        self.reconciler = Reconciler(cluster, clock, store, lease.holder, self._may_act, self._observe)
        self.adopted: list[PodMove] = []
        self.outage_seconds = 120.0
        self._lease = lease
        self._outage: Outage | None = None
        self._remind_at = clock.monotonic() + REMIND_SECONDS

    @property
    def problem(self) -> str | None:
        """Return why nothing may be decided for the moment."""
        return self.cluster.problem or self._lease.problem

    def pause(self) -> Refusal | None:
        find_namespace = partial(self.cluster.watched, "Namespace")
        return pause_of(find_namespace, self.home, self.clock.now()) if self.heeds_pause else None

    def stop(self) -> Stop | None:
        stop = self.caller.stop()
        if self._lease.is_lost and not (stop and stop.leaves):
            return Stop("Interrupted", "Another run has taken the Lease.", leaves=True)
        return stop

    def attempt(self, step: Callable[[], None]) -> Stop | None:
        """Take the step unless the view may be behind. Return a Stop once that, or an error, has lasted too long."""
        problem = self.problem
        may_pass = True
        if problem is None:
            try:
                step()
            except ClusterError as error:
                problem = str(error)
                may_pass = is_transient(error)
        if problem is None:
            self._outage = None
            return None
        if self._outage is None:
            self._outage = Outage(self.outage_seconds)
            self.caller.say(f"Holding off: {problem}")
        has_time = self._outage.seconds_left(self.clock.monotonic(), transient=may_pass) > 0
        return None if has_time else Stop("Failed", problem, retry=may_pass, leaves=True)

    def wait(self, waiting_for: Callable[[], str]) -> None:
        """A busy cluster changes all the time, and would keep a loop spinning."""
        self.remind(waiting_for)
        self.cluster.wait(LOOK_AGAIN)
        self.clock.sleep(TICK)

    def remind(self, waiting_for: Callable[[], str]) -> None:
        """Say what the run waits for, if no move has had news for a while. Silence looks like a hang."""
        if self.clock.monotonic() >= self._remind_at:
            self._remind_at = self.clock.monotonic() + REMIND_SECONDS
            self.caller.say(self._what_is_awaited(waiting_for))

    def _what_is_awaited(self, waiting_for: Callable[[], str]) -> str:
        if problem := self.problem:
            return f"Still holding off: {problem}"
        moves = sorted(self.reconciler.held.values(), key=lambda move: move.spec.started_at)
        if not moves:
            return waiting_for()
        oldest = moves[0]
        awaited = telling.awaited(oldest, self.cluster.pod(oldest.pod_key), self.cluster.pod(oldest.replacement_key))
        age = show_duration((self.clock.now() - oldest.spec.started_at).total_seconds())
        others = f", and is the oldest of {len(moves):,} under way" if len(moves) > 1 else ""
        return f"Waiting for {awaited}. The move of {oldest.pod_key} began {age} ago{others}."

    def recover(self, migrate: Callable[[], None], *, take_back: bool = False) -> list[str]:
        """Finish the moves that others have left open, and undo the marks that no move needs. Return what is left.

        With `take_back`, it cancels the surges, and leaves the plain evictions to a later run.
        """
        reconciler = self.reconciler
        reload_at = 0.0
        waited_for: set[str] = set()
        undone_for = None
        problems: list[str] = []

        def left() -> list[PodMove]:
            found = (move for move in reconciler.moves.values() if move.is_open and move.is_complete)
            if take_back:
                return [move for move in found if move.can_be_taken_back or move.tainted]
            # The drain guard's moves go on beside any run.
            return [
                move for move in found if move.key in reconciler.held or not is_left_to_guard(move, self.clock.now())
            ]

        def step() -> None:
            nonlocal reload_at, undone_for, problems
            if self.clock.monotonic() >= reload_at and (not reload_at or len(left()) > len(reconciler.held)):
                migrate()
                reconciler.load()
                reload_at = self.clock.monotonic() + _RELOAD_SECONDS
                self._adopt(left(), waited_for, take_back)
            if take_back:
                self.cancel("`resettle undo` has asked for that.")
            elif self.pause():
                self.cancel(PAUSED)
            reconciler.step()
            # Taints come off as soon as their replacement has a node.
            needed = {(move.key, move.tainted) for move in left()}
            if needed != undone_for:
                problems = self._undo_marks(take_back)
                undone_for = needed

        while True:
            if stop := self.stop() or self.attempt(step):
                raise Interrupted(stop)
            if undone_for is not None and not any(move.can_be_taken_back or not take_back for move in left()):
                return problems
            self.wait(lambda: f"Waiting for the moves of another run: {listed(move.pod_key for move in left())}.")

    def cancel(self, message: str = RUN_ENDED) -> None:
        for key in list(self.reconciler.held):
            self.reconciler.cancel(key, "Cancelled", message)

    def leave(self) -> list[str]:
        """Take the surges back and write the records. Other moves stay open. Return which pods stay detached."""
        reconciler = self.reconciler
        self.cancel()
        give_up_at = self.clock.monotonic() + _PATIENCE_TO_LEAVE

        def ending() -> list[str]:
            return [
                key for key, move in reconciler.held.items() if move.status.cancel and move.status.phase != "Evicting"
            ]

        while (ending() or reconciler.unwritten) and self.clock.monotonic() < give_up_at:
            for key in ending():
                with suppress(ClusterError):
                    reconciler.advance(key)
            reconciler.flush()
            self.clock.sleep(2 * TICK if ending() or reconciler.unwritten else 0)
        surges = (move for move in reconciler.held.values() if move.can_be_taken_back)
        unclear = "The API server has given no clear answer."
        return [still_detached(move.pod_key, move.status.left_detached or unclear) for move in surges]

    def _adopt(self, moves: list[PodMove], waited_for: set[str], take_back: bool) -> None:
        """A holder that shared our Lease has lost it. Any other may be at work, so it has until its move is overdue."""
        now = self.clock.now()
        others = [move for move in moves if move.key not in self.reconciler.held]
        free = [
            move
            for move in others
            if self._lease.excludes(move.status.holder) or _is_overdue(move, now) or (take_back and move.is_held)
        ]
        if free:
            pods = listed(move.pod_key for move in free)
            self.caller.say(f"Following up the moves that an earlier run left under way: {pods}.")
        for move in free:
            self.reconciler.adopt(move)
            self.adopted.append(move)
        for holder in {move.status.holder for move in others if move not in free} - waited_for:
            waited_for.add(holder)
            self.caller.say(f"Waiting for the moves of {holder}, which does not share this run's Lease.")

    def _undo_marks(self, all_taints: bool) -> list[str]:
        snapshot = self.cluster.snapshot()
        found = Marks.among(snapshot.pods.values(), snapshot.nodes.values())
        if found.pods:
            self.reconciler.load()  # The drain guard may have begun a surge since the last read.
        marks = unclaimed(found, self.reconciler.moves.values())
        if all_taints:
            marks = Marks(marks.pods, found.nodes)
        if self._lease.is_taken:
            return undo(self.cluster, self.clock, marks, self.caller.say)
        # With no Lease, a run that keeps no records may still need them.
        due = marks.due_by(self.clock.now())
        problems = undo(self.cluster, self.clock, due, self.caller.say)
        if due != marks:
            problems.append(f"Another run may need its marks until {max(marks.deadlines):%H:%M:%S} UTC, so they stay.")
        return problems

    def _may_act(self) -> bool:
        return not (self.caller.stop(ask_server=True) or self.stop() or self.problem or self.pause())

    def _observe(self, before: PodMove, after: PodMove) -> None:
        for line in telling.lines(before, after):
            self.caller.say(line)
            self._remind_at = self.clock.monotonic() + REMIND_SECONDS
        self.events.post(telling.events(before, after))
        if after.status.back_off != before.status.back_off:
            self.caller.say(f"Backing off from {after.workload.key}. {after.status.back_off}", logging.WARNING)
            self.events.post_stays(telling.back_off_events(after))
        self.caller.observe(before, after)


def is_left_to_guard(move: PodMove, now: datetime) -> bool:
    """A move that is overdue shows that no guard is at work any more."""
    return move.is_with_guard and not _is_overdue(move, now)


def _is_overdue(move: PodMove, now: datetime) -> bool:
    return now > move.deadline + _MARGIN_FOR_STRANGERS


@contextmanager
def leaving_in_order(session: Session) -> Iterator[None]:
    """Take the surges back also after an interruption, or a fault in resettle."""
    try:
        yield
    except BaseException:
        for problem in session.leave():
            session.caller.say(f"{problem} To undo that: resettle undo", logging.ERROR)
        raise
