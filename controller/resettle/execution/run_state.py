"""What a live run has done, and what follows from that: which pods it leaves alone, and when it halts."""

from collections import ChainMap, Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from resettle.cluster.eviction import Answer, AnswerKind
from resettle.execution.hooks import CountedAnswer, Eviction, RunHooks
from resettle.execution.started_move import StartedMove
from resettle.model.codes import Reason
from resettle.model.workloads import Workload
from resettle.planning.eviction_counts import EvictionCounts
from resettle.planning.history import RunHistory
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.verdicts import PlannedMove
from resettle.report.value import Outcome
from resettle.strategies.base import EarlierMove
from resettle.wording import counted

_COUNTED_AS: dict[AnswerKind, CountedAnswer] = {
    "evicted": "evicted",
    "gone": "gone",
    "budget": "refused",
    "throttled": "refused",
    "refused": "refused",
    "forbidden": "error",
    "error": "error",
    "unknown": "unknown",
}
_ALREADY_ASKED = refuse("LimitReached", Remedy.RUN_AGAIN, "this run has asked to evict it already.")
_JUST_MADE = refuse(
    "LimitReached", Remedy.RUN_AGAIN, "this run has just made it, and moves no pod twice. A later run can."
)


class RunEnding(NamedTuple):
    result: Literal["Completed", "Halted", "Stopped", "Failed"]
    message: str


class RunState:
    """Others read its attributes, and change them only through its methods."""

    def __init__(self, hooks: RunHooks, max_failures: int) -> None:
        self.under_way: list[StartedMove] = []
        self.ending: RunEnding | None = None  # Once it is set, no further move starts.
        self.answers: Counter[CountedAnswer] = Counter()
        self.has_succeeded = False  # Whether any replacement has become available on a better node.
        # The moves whose eviction was granted or got no clear answer, by the pod's UID. No outcome while under way.
        self.requested: dict[str, tuple[PlannedMove, Outcome | None]] = {}
        self._hooks = hooks
        self._max_failures = max_failures
        self._backing_off = hooks.backing_off()
        self._requests = EvictionCounts()
        self._finished: list[EarlierMove] = []
        self._failures = 0
        self._excluded_pods: dict[str, Refusal] = {}
        self._excluded_workloads: dict[Workload, Refusal] = {}
        self._scheduled_with_others: set[StartedMove] = set()

    @property
    def awaiting_node(self) -> list[StartedMove]:
        return [move for move in self.under_way if move.awaits_node]

    def excluded_pods(self) -> Mapping[str, Refusal]:
        """By UID: the pods that were asked for, and their replacements."""
        replacements = (move.active.replacement for move in self.under_way)
        return ChainMap({pod.uid: _JUST_MADE for pod in replacements if pod}, self._excluded_pods)

    def history(self) -> RunHistory:
        """What the next simulation must know."""
        under_way = [EarlierMove(move.planned.pod, move.active.node) for move in self.under_way]
        return RunHistory(
            backing_off=self._backing_off,
            requests=self._requests,
            moves=self._finished + under_way,
            excluded_pods=self.excluded_pods(),
            excluded_workloads=self._excluded_workloads,
        )

    def complete(self) -> None:
        self.ending = self.ending or RunEnding("Completed", "")

    def end_early(self, result: Literal["Halted", "Stopped", "Failed"], message: str) -> None:
        """The first cause counts. Moves under way are still followed, unless the run must leave or cannot see them."""
        if self.ending is None:
            self.ending = RunEnding(result, message)
            self._hooks.progress(f"{result}: {message}")

    def may_evict(self, eviction: Eviction) -> bool:
        if reason := self._hooks.before_eviction(eviction):
            self.end_early("Stopped", reason)
        return self.ending is None

    def exclude(self, move: PlannedMove, refusal: Refusal) -> None:
        self._excluded_pods[move.pod.uid] = refusal

    def record_answer(self, move: StartedMove, answer: Answer) -> None:
        pod = move.planned.pod
        # A refused request counts against the limits too, since a webhook may have acted on it.
        self._requests.add(move.planned)
        self.answers[_COUNTED_AS[answer.result]] += 1
        self._hooks.answered(move.eviction, _COUNTED_AS[answer.result])
        if answer.result not in ("evicted", "unknown"):
            self._hooks.progress(f"{pod.key} was not evicted: {answer.message}")
            return

        if move.awaits_node and self.awaiting_node:
            self._scheduled_with_others.update([move, *self.awaiting_node])
        self.under_way.append(move)
        self.requested[pod.uid] = (move.planned.without_landing(), None)
        self.exclude(move.planned, _ALREADY_ASKED)
        if answer.result == "unknown":
            self._hooks.progress(f"No clear answer for {pod.key}, so watching it: {answer.message}")
            return
        self.record_eviction(move)
        if move.active.is_over:
            self.record_outcome(move)

    def record_eviction(self, move: StartedMove) -> None:
        planned = move.planned
        where = f" for {planned.to}" if planned.to else ""
        self._hooks.progress(f"Evicted {planned.pod.key} from {planned.pod.node}{where} ({planned.cause.strategy}).")
        self._hooks.evicted(move.eviction)

    def give_up(self, move: PlannedMove, answer: Answer) -> None:
        """The eviction was refused, and will not be asked for again."""
        said = answer.message.rstrip(".")
        reason: Reason = "DisruptionBudget" if answer.result == "budget" else "EvictionRefused"
        self.exclude(move, refuse(reason, Remedy.ALLOW_EVICTION, "its eviction was refused: {said}.", said=said))
        if answer.result != "gone":
            # A webhook that refuses may have started something all the same, such as a migration.
            template = "the eviction of {sibling}, of the same workload, was refused: {said}."
            refusal = refuse(reason, Remedy.ALLOW_EVICTION, template, sibling=ObjectRef.of_pod(move.pod), said=said)
            self._excluded_workloads[move.workload] = refusal
        if answer.result == "forbidden":
            self.end_early("Failed", f"{said}.")
        elif answer.result in ("error", "throttled"):
            self._count_failure(f"{said}.")

    def record_outcome(self, move: StartedMove) -> None:
        """The move is Done, or has Failed."""
        planned = move.planned.without_landing()
        outcome = move.outcome(scheduled_with_others=move in self._scheduled_with_others)
        self._scheduled_with_others.discard(move)
        self.under_way.remove(move)
        self._finished.append(EarlierMove(planned.pod, move.active.node))
        self.requested[planned.pod.uid] = (planned, outcome)
        if move.active.replacement:
            self._excluded_pods[move.active.replacement.uid] = _JUST_MADE
        self._hooks.progress(f"{planned.pod.key}: {outcome.message}")
        self._hooks.finished(move.eviction, outcome)
        self._draw_consequences(planned, outcome)

    def _draw_consequences(self, move: PlannedMove, outcome: Outcome) -> None:
        """The table "When a move goes wrong" in docs/planning.md."""
        if outcome.result == "Removed":
            return
        if outcome.result == "Ready" and outcome.helped is not False:
            self.has_succeeded = True
        elif outcome.result == "Ready":
            self._exclude_workload(move, outcome, "WouldReturn", Remedy.REQUIRE_BETTER_NODE)
            self._count_failure(outcome.message)
        elif outcome.result == "NotReady":
            self._exclude_workload(move, outcome, "WorkloadUnsettled", Remedy.REPAIR_WORKLOAD)
            self._count_failure(outcome.message)
        else:
            # The model was wrong about the cluster, or the cluster's state is unknown. No other move can be trusted.
            self._exclude_workload(move, outcome, "WorkloadUnsettled", Remedy.REPAIR_WORKLOAD)
            self.end_early("Halted", f"Moving {move.pod.key} went wrong. {outcome.message}")

    def _exclude_workload(self, move: PlannedMove, outcome: Outcome, reason: Reason, remedy: Remedy) -> None:
        template = "{sibling}, of the same workload, was moved first, and that went wrong. {outcome}"
        refusal = refuse(reason, remedy, template, sibling=ObjectRef.of_pod(move.pod), outcome=outcome.message)
        self._excluded_workloads[move.workload] = refusal

    def _count_failure(self, message: str) -> None:
        self._failures += 1
        if self._failures >= self._max_failures:
            failed = counted(self._failures, "move")
            self.end_early("Halted", f"{failed} went wrong (limits.maxFailures). The last: {message}")
