"""An intent is written down before each eviction, so that a crash cannot hide a move. This follows each to its end.

A PodMove cannot take its place: a run may lack the CRD or the right, and a namespace can refuse or lose its objects.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from textwrap import shorten

from msgspec.structs import replace

from resettle.coordination.back_off import count_chance, count_move, start_pause
from resettle.coordination.memory import IntendedRecord, Intent
from resettle.coordination.memory_store import MemoryStore
from resettle.execution.hooks import Eviction
from resettle.execution.recovery import Recovery, RecoveryResult, UnfinishedMove
from resettle.model.workloads import Workload
from resettle.planning.damage import PastMove
from resettle.policy.schema import Policy
from resettle.recording.run_records import RunRecords
from resettle.report.pod_moves import PodMove, PodMoveSpec, PodMoveStatus
from resettle.report.value import Outcome
from resettle.strategies.base import Tier

# In place of a number of Ready pods that is not known.
_ALL_REPLICAS = 2**31 - 1
_LONGEST_VIOLATION = 200
# Each save writes the whole memory, so a move that went well waits this long for the next eviction's save.
_SAVE_WITHIN = 1.0


class Intents:
    """`on_back_off` gets a workload's key and the cause, when a back-off begins."""

    def __init__(
        self, store: MemoryStore, policy: Policy, run: str, records: RunRecords, on_back_off: Callable[[str, str], None]
    ) -> None:
        self._store = store
        self._policy = policy
        self._run = run
        self._records = records
        self._on_back_off = on_back_off
        self._save_at: float | None = None

    @property
    def open(self) -> dict[str, Intent]:
        """By the pod's UID."""
        return self._store.memory.intents

    def write_down(self, eviction: Eviction) -> None:
        self.open[eviction.move.pod.uid] = self._intent_of(eviction)
        self._save()

    def withdraw(self, uid: str) -> None:
        """The request was not sent, or was refused."""
        self.open.pop(uid, None)

    def note_eviction(self, uid: str) -> None:
        if intent := self.open.get(uid):
            why = count_move(self._store.memory, uid, self._policy.spec.back_off, datetime.now(UTC))
            if why:
                self._on_back_off(intent.key, why)

    def close(self, eviction: Eviction, outcome: Outcome, past_move: PastMove | None) -> None:
        """Raises ClusterError if that cannot be saved yet."""
        if outcome.result == "Unknown":
            return  # The next live run follows it up.
        intent = self.open.pop(eviction.move.pod.uid, None) or self._intent_of(eviction)
        if past_move:
            self._store.memory.add_past_move(past_move)
        # A broken pod that stays broken on a better node was moved for good cause, unless a cure was the very goal.
        is_down = outcome.result == "NotReady" and (eviction.move.was_healthy or intent.renewal)
        if is_down or outcome.result == "Unschedulable":
            self._start_pause(intent, outcome.message)
        elif outcome.landed_unforeseen:
            self._start_pause(intent, outcome.message, soft_only=bool(intent.soft_strategy))
        elif eviction.move.chance < 100 and outcome.result == "Ready":
            why = count_chance(self._store.memory, intent, outcome, self._policy.spec.back_off, datetime.now(UTC))
            if why:
                self._on_back_off(intent.key, why)
        if outcome.result in ("Ready", "Removed") and outcome.helped is not False:
            # A crash before then is as one while the move settled: the next run follows its intent up.
            self._save_at = self._save_at or time.monotonic() + _SAVE_WITHIN
        else:
            self._save()

    def save_if_due(self, more_may_start: bool) -> None:
        """Raises ClusterError if that cannot be done yet."""
        if self._save_at and (not more_may_start or time.monotonic() >= self._save_at):
            self._save()

    def follow_up(self, recovery: Recovery) -> bool:
        """Closes those of an earlier run's intents whose moves are over. True once none is left."""
        # The process that began them may still be alive, and close some itself.
        self._store.load()
        for move, result in recovery.poll([_unfinished(intent) for intent in self.open.values()]).items():
            pod_move = _pod_move(self.open[move.uid], recovery.status_of(move, result))
            self._records.followed_up(move.workload, recovery.owner_of(move.workload), pod_move)
            if result is not RecoveryResult.NOT_EVICTED:
                self.note_eviction(move.uid)
            intent = self.open.pop(move.uid)
            if result is RecoveryResult.NEVER_READY:
                failure = recovery.what_went_wrong(move)
                self._store.memory.add_past_move(_failed(intent, recovery.revision_of(move.workload), failure))
                self._start_pause(intent, failure)
        if self.open:
            return False
        self._store.save()
        return True

    def _save(self) -> None:
        self._save_at = None
        self._store.save()

    def _intent_of(self, eviction: Eviction) -> Intent:
        move = eviction.move
        now = datetime.now(UTC)
        tier = move.cause.violation.tier
        return Intent(
            namespace=move.pod.namespace,
            pod=move.pod.name,
            uid=move.pod.uid,
            workload=str(move.workload),
            run=self._run,
            at=now,
            pod_created=move.pod.created or now,
            renewal=tier == Tier.RENEWAL,
            policy=self._policy.name,
            soft_strategy=move.cause.strategy if tier == Tier.SOFT else "",
            source=move.pod.node,
            to=move.to or "",
            ready_before=eviction.ready_before,
            revision=eviction.revision,
            pod_move=_intended_record(self._records.pod_move_of(eviction)),
        )

    def _start_pause(self, intent: Intent, what_happened: str, soft_only: bool = False) -> None:
        cause = f"Moving {intent.pod} did not help. {what_happened}"
        settings = self._policy.spec.back_off
        if why := start_pause(self._store.memory, intent, cause, settings, datetime.now(UTC), soft_only):
            self._on_back_off(intent.key, why)


def _unfinished(intent: Intent) -> UnfinishedMove:
    workload = Workload.parse(intent.key)
    return UnfinishedMove(
        workload=workload,
        pod=intent.pod,
        uid=intent.uid,
        requested_at=intent.at,
        was_healthy=intent.ready_before != 0,
        revision=intent.revision,
        surged=intent.pod_move is not None and intent.pod_move.surge,
    )


def _intended_record(move: PodMove | None) -> IntendedRecord | None:
    if move is None:
        return None
    return IntendedRecord(
        name=move.name,
        strategy=move.spec.strategy,
        violation=shorten(move.spec.violation, _LONGEST_VIOLATION),
        surge=move.spec.method == "Surge",
        keep_until=move.spec.keep_until,
    )


def _pod_move(intent: Intent, status: PodMoveStatus) -> PodMove | None:
    intended = intent.pod_move
    if intended is None:
        return None
    spec = PodMoveSpec(
        pod=intent.pod,
        pod_uid=intent.uid,
        workload=intent.workload,
        policy=intent.policy,
        run=intent.run,
        strategy=intended.strategy,
        violation=intended.violation,
        method="Surge" if intended.surge else "Evict",
        source=intent.source,
        expected_node=intent.to,
        started_at=intent.at,
        keep_until=intended.keep_until,
    )
    if intended.surge and status.outcome == "NotEvicted":
        status = replace(status, phase="TakenBack", outcome="TakenBack")
    return PodMove(namespace=intent.namespace, name=intended.name, spec=spec, status=status)


def _failed(intent: Intent, revision: str, failure: str) -> PastMove:
    return PastMove(
        namespace=intent.namespace,
        workload=intent.workload,
        pod=intent.pod,
        uid=intent.uid,
        policy=intent.policy,
        at=datetime.now(UTC),
        revision=revision,
        ready_before=intent.ready_before or _ALL_REPLICAS,
        failure=failure,
    )
