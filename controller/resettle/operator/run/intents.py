"""An intent is written down before each eviction, so that a crash cannot hide a move. This follows each to its end."""

from collections.abc import Callable
from datetime import UTC, datetime

from resettle.execution.recovery import Recovery, RecoveryResult, UnfinishedMove
from resettle.model.workloads import Workload
from resettle.operator.memory import Intent
from resettle.operator.memory_store import MemoryStore
from resettle.planning.verdicts import PlannedMove
from resettle.policy.safety import BackOff
from resettle.report.value import Outcome
from resettle.strategies.base import Tier


class Intents:
    """`on_back_off` gets a workload's key and the cause, when a back-off begins."""

    def __init__(
        self, store: MemoryStore, run: str, back_off: BackOff, on_back_off: Callable[[str, str], None]
    ) -> None:
        self._store = store
        self._run = run
        self._back_off = back_off
        self._on_back_off = on_back_off

    @property
    def open(self) -> dict[str, Intent]:
        """By the pod's UID."""
        return self._store.memory.intents

    def write_down(self, move: PlannedMove) -> None:
        now = datetime.now(UTC)
        self.open[move.pod.uid] = Intent(
            namespace=move.pod.namespace,
            pod=move.pod.name,
            uid=move.pod.uid,
            workload=str(move.workload),
            run=self._run,
            at=now,
            pod_created=move.pod.created or now,
            renewal=move.cause.violation.tier == Tier.RENEWAL,
        )
        self._store.save()

    def withdraw(self, uid: str) -> None:
        """The request was not sent, or was refused."""
        self.open.pop(uid, None)

    def note_eviction(self, uid: str) -> None:
        if intent := self.open.get(uid):
            why = self._store.memory.count_move(uid, self._back_off, datetime.now(UTC))
            if why:
                self._on_back_off(intent.key, why)

    def close(self, uid: str, outcome: Outcome) -> None:
        """Raises ClusterError if that cannot be saved yet."""
        if outcome.result == "Unknown" or uid not in self.open:
            return  # The next live run follows it up.
        intent = self.open.pop(uid)
        if outcome.result in ("NotReady", "Unschedulable") or outcome.helped is False:
            self._start_back_off(intent, outcome.message)
        self._store.save()

    def follow_up(self, recovery: Recovery) -> bool:
        """Closes those of an earlier run's intents whose moves are over. True once none is left."""
        # The replica that led before may still be alive, and close some itself.
        self._store.load()
        for move, result in recovery.poll([_unfinished(intent) for intent in self.open.values()]).items():
            if result is not RecoveryResult.NOT_EVICTED:
                self.note_eviction(move.uid)
            intent = self.open.pop(move.uid)
            if result is RecoveryResult.NEVER_READY:
                self._start_back_off(intent, "No replacement became Ready.")
        if self.open:
            return False
        self._store.save()
        return True

    def _start_back_off(self, intent: Intent, what_happened: str) -> None:
        cause = f"Moving {intent.pod} did not help. {what_happened}"
        if why := self._store.memory.back_off(intent, cause, self._back_off, datetime.now(UTC)):
            self._on_back_off(intent.key, why)


def _unfinished(intent: Intent) -> UnfinishedMove:
    kind, _, name = intent.workload.partition("/")
    return UnfinishedMove(Workload(intent.namespace, kind, name), intent.pod, intent.uid, intent.at)
