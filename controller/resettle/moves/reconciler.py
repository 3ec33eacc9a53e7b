"""Drives open moves through `reconcile`: it gathers each view, stores each status, and carries each action out.

Detached, Evicting and TakingBack are stored before their actions. Every other phase follows from the cluster, so its
write may lag: a process that adopts the move works it out again.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from resettle.clock import Clock
from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.api import ApiError
from resettle.cluster.client.retries import is_transient, may_have_happened
from resettle.errors import ClusterError
from resettle.model.creation_errors import TOLD_IN_EVENTS
from resettle.model.pod_moves import Cancel, Cause, Counters, PodMove
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload
from resettle.moves.put_back import put_back
from resettle.moves.reconcile import Action, Step, adopted, reconcile
from resettle.moves.stores import MoveStore
from resettle.moves.view import SnapshotObjects, View, look, objects_around
from resettle.planning.back_off import last_counted

# It gets a move before and after each change. It cannot veto, and must not raise.
Observer = Callable[[PodMove, PodMove], None]

RUN_ENDED = "The run ended before this move did."
_BY_WEBHOOK = re.compile(r'(failed calling|admission) webhook "')
_WRITE_EVERY = 0.5
_CLOCK_SKEW = timedelta(seconds=5)


class Reconciler:
    """For one thread. Its methods raise ClusterError while the API server fails, and go on when called again."""

    def __init__(
        self,
        cluster: LiveCluster,
        clock: Clock,
        store: MoveStore,
        holder: str,
        may_act: Callable[[], bool],
        observe: Observer,
    ) -> None:
        """`may_act` has the last word, between the write that announces a detachment or an eviction and the request."""
        self.moves: dict[str, PodMove] = {}  # This has all moves on record, by key, as far as this process knows.
        self.held: dict[str, PodMove] = {}  # This process carries these open moves out.
        self.changes = 0
        self.write_error: ClusterError | None = None  # The last write that could not be made got this.
        self._cluster = cluster
        self._clock = clock
        self._store = store
        self._holder = holder
        self._may_act = may_act
        self._observe = observe
        self._claimed: set[str] = set()
        self._counters: dict[Workload, Counters] = {}
        self._look_again: dict[str, datetime] = {}
        self._unwritten: set[str] = set()
        self._write_at = 0.0

    def load(self) -> None:
        for move in self._store.load():
            is_ours = move.status.holder == self._holder
            if not is_ours or (move.key not in self.held and move.key not in self._unwritten):
                self.held.pop(move.key, None)
                self._unwritten.discard(move.key)
                self._remember(move)

    def adopt(self, move: PodMove) -> None:
        """Take an open move over. The write fails if its last holder has written since, whose next write fails else."""
        taken = adopted(move, self._look(move), self._holder, self._clock.now())
        if move.status.phase == "Pending" and not move.is_held:
            # Only its own run could have admitted it.
            taken = taken.with_status(cancel=Cancel(cause="Cancelled", message=RUN_ENDED))
        self.held[move.key] = move
        self._remember(move)
        try:
            self._write(taken)
        except ClusterError as error:
            if _is_outage(error):
                del self.held[move.key]
                raise
            # One namespace's refusal must not keep pods detached. With no write, no eviction can follow.
            self.record(taken)

    def propose(self, move: PodMove, *, store: bool = False) -> bool:
        """Take a Pending move. Return False if it was to be stored at once, and could not be."""
        move = move.with_status(holder=self._holder)
        self.held[move.key] = move
        self._remember(move)
        return not store or self._store_first(move, move)

    def cancel(self, key: str, cause: Cause, message: str) -> None:
        """Have the pod stay, if it still can."""
        move = self.held.get(key)
        if move and not move.status.cancel and (move.can_be_taken_back or move.status.phase == "Pending"):
            self.record(move.with_status(cancel=Cancel(cause=cause, message=message)))

    def record(self, move: PodMove) -> None:
        """Take a changed status, tell the observer, and have it written soon."""
        before = self.moves[move.key]
        self._remember(move)
        self._unwritten.add(move.key)
        if move.status.phase in ("Failed", "TakenBack"):
            self._write_at = 0.0
        self._observe(before, move)

    def step(self, keys: Iterable[str] | None = None) -> None:
        for key in list(self.held if keys is None else keys):
            self.advance(key)
        if self._clock.monotonic() >= self._write_at:
            self.flush()

    def advance(self, key: str, *, is_admitted: Callable[[], bool] = bool) -> None:
        """Reconcile one move until it has to wait. `is_admitted` is asked again just before its pod is touched."""
        now = self._clock.now()
        done: dict[str, Any] = {"is_admitted": is_admitted()}
        if key in self.held and self._look_again.get(key, now + timedelta.resolution) <= now:
            done |= self._read(self.held[key])
        while move := self.held.get(key):
            step = reconcile(move, replace(self._look(move), **done), self._clock.now())
            if step.look_again is None:
                self._look_again.pop(key, None)
            else:
                self._look_again.setdefault(key, step.look_again)
            if step.action is Action.READ:
                done |= self._read(move)
            elif step.action is Action.PUT_BACK:
                done["put_back_waits_for"] = self._put_back(move)
            elif step.action:
                self._act(move, step, done, is_admitted)
                done = {}
                if self.held.get(key) == move:
                    return
            elif step.move == move:
                return
            else:
                self._change(move, step.move)
                if step.move.status.phase != move.status.phase:
                    done = {}  # The next phase rests on other objects.

    def flush(self) -> None:
        """Write what has changed. A write that fails is tried again, and holds no move up."""
        began = self._clock.monotonic()
        keys = sorted(self._unwritten)
        size = self._store.batch_size
        for start in range(0, len(keys), size):
            try:
                self._write(*(self.moves[key] for key in keys[start : start + size]))
            except ClusterError as error:
                self.write_error = error
                if _is_outage(error):
                    break
                # Its report says that this record was refused.
                self._unwritten -= {key for key in keys if self.moves[key].status.cause == "NotRecorded"}
                # The drain guard would try for ever, as when the record's namespace has been deleted.
                ended = (self.moves[key] for key in keys[start : start + size] if not self.moves[key].is_open)
                self._unwritten -= {move.key for move in ended if move.is_held and not is_transient(error)}
        # A slow API server must not have the loop spend its time on this.
        self._write_at = self._clock.monotonic() + max(_WRITE_EVERY, 2 * (self._clock.monotonic() - began))

    @property
    def unwritten(self) -> list[PodMove]:
        return [self.moves[key] for key in sorted(self._unwritten)]

    def _act(self, move: PodMove, step: Step, done: dict[str, Any], is_admitted: Callable[[], bool]) -> None:
        """Store the step's status, and then detach or evict the pod."""
        announced = step.move
        if not self._store_first(move, announced):
            return
        # The Lease is checked after the write, so whoever holds it next is sure to find the record.
        try:
            # The write took a moment, in which the watches may have shown more.
            done["is_admitted"] = is_admitted()
            view = replace(self._look(move), **done)
            may_act = self._may_act() and reconcile(move, view, self._clock.now()).action is step.action
        except ClusterError:
            self._withdraw(move)
            raise
        if not may_act or view.original is None:
            self._withdraw(move)
        elif step.action is Action.EVICT:
            answer = self._cluster.evict(view.original, move.spec.grace_period_seconds)
            self._remember(move)
            self._change(announced, reconcile(announced, replace(view, answer=answer), self._clock.now()).move)
        else:
            self._detach(move, announced, view)

    def _detach(self, move: PodMove, announced: PodMove, view: View) -> None:
        assert view.original
        try:
            self._cluster.patch_pod(view.original, move.detachment.to_detach(move.spec.owners[1].reference))
        except ClusterError as error:
            if not may_have_happened(error):
                self._withdraw(move)
                if _is_outage(error):
                    raise
                self.cancel(move.key, "PatchRefused", str(error))
                return
        else:
            announced = announced.with_status(detached=True)
        self._remember(move)
        self.record(announced)

    def _store_first(self, move: PodMove, announced: PodMove) -> bool:
        """Return whether the status is stored and the move is still ours. If it cannot be stored, the pod stays."""
        try:
            self._write(announced)
        except ClusterError as error:
            if may_have_happened(error):
                self._withdraw(move)
            if _is_outage(error):
                raise
            self.cancel(move.key, "NotRecorded", str(error))
            return False
        return move.key in self.held

    def _withdraw(self, move: PodMove) -> None:
        """Go back to the status from before an action that was announced, and has had no effect."""
        self._remember(move)
        self._unwritten.add(move.key)
        self._write_at = 0.0

    def _change(self, move: PodMove, changed: PodMove) -> None:
        self.record(changed)
        if changed.status.phase in ("TakingBack", "Failed") and changed.status.phase != move.status.phase:
            for other in filter(changed.makes_room_with, list(self.held.values())):
                self.cancel(other.key, "Overtaken", "Another move for the same Pending pod has failed.")
        if changed.status.phase == "TakingBack" and move.status.phase != "TakingBack":
            # The pod is put back even if this write fails. An eviction by a later holder could then not land.
            self.flush()

    def _put_back(self, move: PodMove) -> str:
        try:
            return put_back(self._cluster, move.pod_key, move.spec.pod_uid, move.detachment, move.status.replacement)
        except ClusterError as error:
            return str(error)

    def _read(self, move: PodMove) -> dict[str, Any]:
        """Bring the watched objects up to date from the API server. The pod comes last, so that it is the freshest."""
        self._cluster.confirm_all(list(objects_around(move)))
        self._cluster.confirm("Pod", move.pod_key)
        self._look_again.pop(move.key, None)
        event = None
        if move.owner_kind in TOLD_IN_EVENTS and not move.status.replacement:
            # The original itself may have been the only sign that an older error was mended.
            events = self._cluster.failed_creates(move.namespace, move.spec.started_at - _CLOCK_SKEW)
            event = events.get(move.spec.owners[0].uid)
        return {"is_fresh": True, "failed_create": event}

    def _look(self, move: PodMove) -> View:
        return look(self._cluster, move, self._claimed, self._counters.get(move.workload), self.moves.values())

    def _write(self, *moves: PodMove) -> None:
        for move, stored in zip(moves, self._store.save(moves), strict=True):
            self._unwritten.discard(move.key)
            if stored != move:
                self.held.pop(move.key, None)  # Another process has adopted or changed it.
            self._remember(stored)

    def _remember(self, move: PodMove) -> None:
        self.moves[move.key] = move
        self.changes += 1
        if not move.is_open:
            self.held.pop(move.key, None)
            self._look_again.pop(move.key, None)
        elif move.key in self.held:
            self.held[move.key] = move
        self._claimed.add(move.status.replacement_uid)
        counters = move.status.counters
        known = self._counters.get(move.workload)
        if counters and (known is None or known.updated <= counters.updated):
            self._counters[move.workload] = counters


def as_of(moves: Sequence[PodMove], snapshot: Snapshot) -> list[PodMove]:
    """Return the moves as far as the snapshot settles them. So a dry run knows what an interrupted move has cost."""
    objects = SnapshotObjects(snapshot)
    result = list(moves)
    for position, move in enumerate(moves):
        if not move.is_under_way or not move.is_complete:
            continue
        claimed = {each.status.replacement_uid for each in result}
        last = last_counted(result).get(move.workload)
        counters = last.status.counters if last else None
        event = snapshot.failed_creates.get(move.spec.owners[0].uid) if move.spec.owners else None
        step = Step(
            adopted(move, look(objects, move, claimed, counters, result), move.status.holder, move.status.adopted_at)
        )
        while step.action is None:
            result[position] = step.move
            view = replace(look(objects, step.move, claimed, counters, result), is_fresh=True, failed_create=event)
            step = reconcile(step.move, view, snapshot.taken_at)
            if step.move == result[position]:
                break
    return result


def _is_outage(error: ClusterError) -> bool:
    """A webhook that is down concerns only the namespaces that it guards, so it must not hold the others up."""
    return is_transient(error) and not (isinstance(error, ApiError) and _BY_WEBHOOK.search(error.message))
