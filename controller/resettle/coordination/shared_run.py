"""The hooks that tie a run to the Lease, the memory and its records. The operator and the command line add theirs."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec.structs import replace

from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.records import Progress
from resettle.coordination.intents import Intents
from resettle.coordination.memory_store import MemoryStore
from resettle.coordination.run_lease import RunLease
from resettle.errors import ClusterError
from resettle.execution.hooks import CountedAnswer, Eviction, RunHooks
from resettle.execution.recovery import Recovery
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.damage import PastMove
from resettle.planning.history import Remembered
from resettle.planning.verdicts import BlockedPod
from resettle.policy.schema import Policy
from resettle.recording.run_records import RunRecords
from resettle.report.pod_moves import PodMoveStatus
from resettle.report.value import Outcome, Report, TakenBack
from resettle.wording import listed

LEASE_LOST = "Another run has taken the Lease."
_FOLLOW_UP_SECONDS = 1.0


class SharedRun(RunHooks, ABC):
    """Afterwards the caller saves the memory and closes the records, and only then releases the Lease."""

    def __init__(self, policy: Policy, run: str, lease: RunLease, store: MemoryStore, records: RunRecords) -> None:
        self._lease = lease
        self._store = store
        self._records = records
        self._intents = Intents(store, policy, run, records, self._begin_back_off)
        self._notes: list[str] = []
        self._waiting_for = ""

    def take_turn(self) -> None:
        if refusal := self._lease.take(self.wait_for_lease):
            self.note(f"This run has no Lease, so another could overlap with it. {refusal}")
        self._store.load()
        self._records.open()

    def wait_for_lease(self, holder: str) -> None:
        self.raise_if_stopped()
        if holder not in ("", self._waiting_for):
            self._waiting_for = holder
            self.progress(f"Waiting for another live run to end: {holder} has the Lease {self._lease.name}.")

    def problem(self) -> str | None:
        return self._lease.problem

    def finish_earlier_moves(self, recovery: Recovery) -> None:
        if not self._intents.open:
            return
        pods = listed(f"{intent.namespace}/{intent.pod}" for intent in self._intents.open.values())
        self.progress(f"Following up the moves that an earlier run left under way: {pods}.")
        self.raise_if_stopped()
        while not self._intents.follow_up(recovery):
            time.sleep(_FOLLOW_UP_SECONDS)
            self.raise_if_stopped()

    def is_only_live_run(self) -> bool:
        return self._lease.is_taken

    def review_earlier_moves(self, snapshot: Snapshot) -> None:
        self._store.memory.review(snapshot)
        if self.is_only_live_run():
            self._records.close_abandoned(snapshot)

    def remembered(self) -> Remembered:
        return self._store.memory.for_planning(datetime.now(UTC))

    def can_record_another_move(self) -> bool:
        return self._store.has_room_for_an_intent

    def before_eviction(self, eviction: Eviction) -> str | None:
        if reason := self.stop_reason():
            return reason
        try:
            self.write_down(eviction)
        except ClusterError as error:
            self.give_up(f"An eviction could not be written down, so it was not sent: {error}", is_transient(error))
        # The Lease is checked after the write: whoever holds it next is then sure to find the intent.
        if problem := self.problem():
            self.give_up(problem, may_pass=True)
        reason = self.stop_reason()
        if reason:
            self._intents.withdraw(eviction.move.pod.uid)
        return reason

    def write_down(self, eviction: Eviction) -> None:
        self._intents.write_down(eviction)

    @abstractmethod
    def give_up(self, message: str, may_pass: bool) -> None:
        """The run has failed. From now on, `stop_reason` must give a reason."""

    def answered(self, eviction: Eviction, answer: CountedAnswer) -> None:
        if answer not in ("evicted", "unknown"):
            self._intents.withdraw(eviction.move.pod.uid)

    def evicted(self, eviction: Eviction) -> None:
        self._records.evicted(eviction)
        self._intents.note_eviction(eviction.move.pod.uid)

    def advanced(self, eviction: Eviction, status: PodMoveStatus, replacement: Pod | None) -> None:
        self._records.advanced(eviction, status, replacement)

    def concluded(self, eviction: Eviction, outcome: Outcome, past_move: PastMove | None) -> None:
        with self._warning_if_not_saved():
            self._intents.close(eviction, outcome, past_move)

    def counted(self, progress: Progress) -> None:
        with self._warning_if_not_saved():
            self._intents.save_if_due(more_may_start=progress.planned > 0)

    @contextmanager
    def _warning_if_not_saved(self) -> Iterator[None]:
        try:
            yield
        except ClusterError as error:
            self.warn(f"Cannot save the outcome of a move yet: {error}")

    def taken_back(self, eviction: Eviction, entry: TakenBack) -> None:
        self._intents.withdraw(eviction.move.pod.uid)

    def pods_stay(self, snapshot: Snapshot, blocked: Sequence[BlockedPod], is_whole: bool) -> None:
        self._records.pods_stay(snapshot, blocked, is_whole)

    def close_records(self) -> None:
        for note in self._records.close(self.must_leave):
            self.note(note)

    def backing_off(self, workload: str, why: str) -> None:
        self.warn(f"Backing off from {workload}. {why}")

    def warn(self, message: str) -> None:
        self.progress(message)

    def note(self, message: str) -> None:
        """Says it now, and again in the report."""
        self._notes.append(message)
        self.warn(message)

    def with_notes(self, report: Report) -> Report:
        return replace(report, notes=[*self._notes, *report.notes])

    def _begin_back_off(self, workload: str, why: str) -> None:
        self._records.backing_off(workload, why)
        self.backing_off(workload, why)
