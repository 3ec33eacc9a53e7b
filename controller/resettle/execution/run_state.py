"""What a live run has done, and what follows from that: which pods it leaves alone, and when it halts."""

from collections import ChainMap, Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from msgspec.structs import replace as with_values

from resettle.cluster.eviction import Answer, AnswerKind
from resettle.execution.clock import Clock
from resettle.execution.hooks import CountedAnswer, Eviction, RunHooks
from resettle.execution.misses import MOST_MISSES, MOST_MISSES_OF_RUN, Misses
from resettle.execution.started_move import StartedMove, last_status
from resettle.execution.successes import Successes
from resettle.execution.surge import Setback, Surge
from resettle.execution.taken_back import TakenBackMoves, has_failed, refusal_for_siblings
from resettle.execution.undo import still_detached
from resettle.model.codes import Reason
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload
from resettle.planning.checks.limits import limit_reached
from resettle.planning.damage import PastMove, damage_among
from resettle.planning.eviction_counts import EvictionCounts
from resettle.planning.history import RunHistory
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.verdicts import PlannedMove
from resettle.policy.schema import Policy
from resettle.report import phrases
from resettle.report.entries import move_of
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

    def __init__(self, policy: Policy, first: Snapshot, clock: Clock, hooks: RunHooks) -> None:
        self.under_way: list[StartedMove] = []
        self.ending: RunEnding | None = None  # Once it is set, no further move starts.
        self.answers: Counter[CountedAnswer] = Counter()
        self.started = 0  # Each try counts: a first request to evict, or a pod that was detached.
        self.successes = Successes()
        self.taken_back = TakenBackMoves()
        self.left_undone: list[str] = []  # A sentence for each pod or node that could not be put back.
        # The moves whose eviction was granted or got no clear answer, by the pod's UID. No outcome while under way.
        self.requested: dict[str, tuple[PlannedMove, Outcome | None]] = {}
        self.finished: list[EarlierMove] = []
        # By key, the replacements that were Ready when their moves ended: each with its move, and its UID.
        self.watched: dict[str, tuple[Eviction, str]] = {}
        self._policy = policy
        self._clock = clock
        self._hooks = hooks
        self._remembered = hooks.remembered()
        self.past_moves: dict[str, PastMove] = {move.uid: move for move in self._remembered.past_moves}
        self._requests = EvictionCounts()
        self._migrations: list[PlannedMove] = []
        self._excluded_pods: dict[str, Refusal] = {}
        self._excluded_workloads: dict[Workload, Refusal] = {}
        self._scheduled_with_others: set[StartedMove] = set()
        self._surged: set[str] = set()
        self._left_detached: set[str] = set()
        self._steering_refused = ""
        self._failures = 0
        self._misses = Misses()
        self._earlier_damage = damage_among(self._remembered.past_moves, first)
        for move in self._earlier_damage:
            self.successes.note_failure(move.namespace, next_move=0)

    @property
    def in_flight(self) -> list[StartedMove]:
        return [move for move in self.under_way if move.is_in_flight]

    @property
    def awaiting_node(self) -> list[StartedMove]:
        return [move for move in self.under_way if move.awaits_node]

    @property
    def surges(self) -> list[StartedMove]:
        return [move for move in self.under_way if move.surge]

    def excluded_pods(self) -> Mapping[str, Refusal]:
        """By UID: the pods that were asked for, and their replacements."""
        return ChainMap(dict.fromkeys(self._replacements_under_way(), _JUST_MADE), self._excluded_pods)

    def history(self) -> RunHistory:
        """What the next simulation must know."""
        under_way = [EarlierMove(move.planned.pod, move.active.node) for move in self.under_way]
        return RunHistory(
            remembered=replace(self._remembered, past_moves=list(self.past_moves.values())),
            requests=self._requests,
            moves=self.finished + under_way,
            under_way=self._replacements_under_way(),
            migrations=self._migrations,
            excluded_pods=self.excluded_pods(),
            excluded_workloads=self._excluded_workloads,
            surges_only=self.taken_back.surges_only,
            surged=self._surged,
            left_detached=self._left_detached,
            surplus=self.taken_back.replacements,
            takes_chances=self._misses.allow_more_chances,
            steering_refused=self._steering_refused,
        )

    def complete(self) -> None:
        self.ending = self.ending or RunEnding("Completed", "")

    def end_early(self, result: Literal["Halted", "Stopped", "Failed"], message: str) -> None:
        """The first cause counts. Moves under way are still followed, unless the run must leave or cannot see them."""
        if self.ending is None:
            self.ending = RunEnding(result, message)
            self._hooks.progress(f"{result}: {message}")

    def may_start(self) -> bool:
        if reason := self._hooks.stop_reason():
            self.end_early("Stopped", reason)
        return self.ending is None and not self._hooks.problem()

    def may_evict(self, eviction: Eviction) -> bool:
        if reason := self._hooks.before_eviction(eviction):
            self.end_early("Stopped", reason)
        return self.ending is None

    def limits_allow_another_request(self, move: PlannedMove) -> bool:
        return limit_reached(move, self._policy.spec.limits, self._requests) is None

    def exclude(self, move: PlannedMove, refusal: Refusal) -> None:
        self._excluded_pods[move.pod.uid] = refusal

    def record_detachment(self, move: StartedMove) -> None:
        self.started += 1
        # It counts against the limits from now, or more surges could start than may end in an eviction.
        self._requests.add(move.planned)
        self._surged.add(move.planned.pod.uid)
        self._put_under_way(move)
        self._hooks.progress(f"Moving {_describe(move.planned)}.")

    def record_refused_taint(self, message: str) -> None:
        """Some clusters, such as AKS Automatic, refuse every taint, so the rest of the run is not steered."""
        self.started += 1
        self._steering_refused = f"The cluster has refused the steering taint. {message}"
        self._hooks.progress(f"Going on without steering. {self._steering_refused}")

    def record_refused_detachment(self, move: PlannedMove, message: str) -> None:
        self.started += 1
        self._hooks.progress(f"{move.pod.key} stays: {message}")
        template = "a change that its move needs was refused. {said}"
        self._excluded_workloads[move.workload] = refuse(
            "EvictionRefused", Remedy.ALLOW_CHANGES, template, said=message
        )

    def record_answer(self, move: StartedMove, answer: Answer) -> None:
        pod = move.planned.pod
        self.started += not move.surge
        # A refused request counts against the limits too, since a webhook may have acted on it.
        if not move.surge or move.active.requests > 1:
            self._requests.add(move.planned)
        self.answers[_COUNTED_AS[answer.result]] += 1
        self._hooks.answered(move.eviction, _COUNTED_AS[answer.result])
        if answer.result not in ("evicted", "unknown"):
            self._hooks.progress(f"{pod.key} was not evicted: {answer.message}")
            return

        if not move.surge:
            self._put_under_way(move)
        self.requested[pod.uid] = (move.eviction.move, None)
        if answer.result == "unknown":
            self._hooks.progress(f"No clear answer for {pod.key}, so watching it: {answer.message}")
            return
        self.record_eviction(move)
        if move.active.is_over:
            self.record_outcome(move)

    def record_eviction(self, move: StartedMove) -> None:
        pod = move.planned.pod
        # A surge was described when it began.
        what = f"{pod.key} from {pod.node}" if move.surge else _describe(move.planned)
        self._hooks.progress(f"Evicted {what}.")
        self._hooks.evicted(move.eviction)

    def record_phase(self, move: StartedMove) -> None:
        if status := move.status():
            self._hooks.advanced(move.eviction, status, move.active.replacement)

    def record_landing(self, move: StartedMove) -> None:
        """Its replacement has a node. One miss is no failure, but many in a row mean that the chances are wrong."""
        if move.helped is not None:
            self._hooks.landed(move.helped)
        # A surge that misses is tried again, and counts only when it has missed every time.
        if move.planned.chance < 100 and not (move.surge and move.landed_no_better):
            self._count_chance(move.planned.workload, has_missed=move.landed_no_better)

    def _count_chance(self, workload: Workload, has_missed: bool) -> None:
        was_taking_chances = self._misses.allow_more_chances
        self._misses.count(workload, has_missed)
        if self._misses.are_steady(workload):
            template = "{misses} moves of {workload} in a row have landed on a node that is no better."
            refusal = refuse("WouldReturn", Remedy.RUN_AGAIN, template, misses=MOST_MISSES, workload=workload)
            self._excluded_workloads[workload] = refusal
        if was_taking_chances and not self._misses.allow_more_chances:
            self._hooks.progress(f"{MOST_MISSES_OF_RUN} moves in a row have missed, so this run makes only sure ones.")

    def record_available(self, move: StartedMove) -> None:
        """Its replacement is Ready, and has yet to settle."""
        self.successes.note_ready(move)
        self._hooks.progress(f"{move.planned.pod.key}: {move.active.settling_message}")

    def give_up(self, move: PlannedMove, answer: Answer) -> None:
        """The eviction was refused, and will not be asked for again."""
        said = answer.message.rstrip(".")
        reason: Reason = "DisruptionBudget" if answer.result == "budget" else "EvictionRefused"
        self.exclude(move, refuse(reason, Remedy.ALLOW_EVICTION, "its eviction was refused: {said}.", said=said))
        if answer.result != "gone":
            template = "the eviction of {sibling}, of the same workload, was refused: {said}."
            refusal = refuse(reason, Remedy.ALLOW_EVICTION, template, sibling=ObjectRef.of_pod(move.pod), said=said)
            self._excluded_workloads[move.workload] = refusal
        if answer.may_migrate:
            self._migrations.append(move.without_landing())
        if answer.result == "forbidden":
            self.end_early("Failed", f"{said}.")
        elif answer.result in ("error", "throttled"):
            self._count_failure(move, f"{said}.")

    def record_outcome(self, move: StartedMove) -> None:
        """The move is over."""
        if move.surge and move.surge.left_undone:
            self.left_undone.append(still_detached(move.planned.pod, move.surge.left_undone))
            self._left_detached.add(move.planned.pod.uid)
        if move.surge and move.surge.setback:
            self._record_take_back(move, move.surge)
            return
        outcome = move.outcome(scheduled_with_others=move in self._scheduled_with_others)
        replacement = move.active.replacement
        self._scheduled_with_others.discard(move)
        self.under_way.remove(move)
        self.finished.append(EarlierMove(move.planned.pod, move.active.node))
        if replacement:
            self._excluded_pods[replacement.uid] = _JUST_MADE
        if replacement and outcome.result == "Ready" and move.planned.pod.owner_kind != "Job":
            self.watched[replacement.key] = (move.eviction, replacement.uid)
        if outcome.result == "Ready" and not outcome.landed_unforeseen:
            self.successes.note_settled(move)
        self._hooks.finished(move.eviction, outcome)
        self._conclude(move.eviction, outcome, replacement)

    def record_late_failure(self, replacement_key: str) -> None:
        """A replacement that was Ready when its move ended is no longer."""
        eviction, _ = self.watched.pop(replacement_key)
        _, outcome = self.requested[eviction.move.pod.uid]
        assert outcome
        message = f"{outcome.replacement} was Ready on {outcome.landed}, and is no longer."
        self._conclude(eviction, with_values(outcome, result="NotReady", message=message), None)

    def _put_under_way(self, move: StartedMove) -> None:
        if move.awaits_node and self.awaiting_node:
            self._scheduled_with_others.update([move, *self.awaiting_node])
        self.under_way.append(move)
        self.exclude(move.planned, _ALREADY_ASKED)
        self.record_phase(move)

    def _record_take_back(self, move: StartedMove, surge: Surge) -> None:
        """The table "When a surge is taken back" in docs/surge-and-steer.md."""
        planned = move.planned
        self._scheduled_with_others.discard(move)
        self.under_way.remove(move)
        self.requested.pop(planned.pod.uid, None)
        if not surge.requests:
            self._requests.add(planned, -1)
        entry = self.taken_back.add(planned, surge)
        self._hooks.progress(f"Took the move of {planned.pod.key} back. {entry.message}")
        self._hooks.advanced(move.eviction, move.status_taken_back(surge, self._clock.now()), surge.replacement)
        self._hooks.taken_back(move.eviction, entry)

        refusal = self.taken_back.why_not_again(planned, surge)
        if refusal is None:
            del self._excluded_pods[planned.pod.uid]
            return
        self.exclude(planned, refusal)
        if surge.setback is Setback.MISSED:
            self._count_chance(planned.workload, has_missed=True)
            return
        self._excluded_workloads.setdefault(planned.workload, refusal_for_siblings(refusal, entry))
        if has_failed(surge):
            self.successes.note_failure(planned.pod.namespace, next_move=self.started)

    def _conclude(self, eviction: Eviction, outcome: Outcome, replacement: Pod | None) -> None:
        move = eviction.move
        self.requested[move.pod.uid] = (move, outcome)
        past_move = eviction.as_past_move(outcome, self._policy.name, self._clock.now())
        if past_move:
            self.past_moves[past_move.uid] = past_move
        self._hooks.progress(f"{move.pod.key}: {outcome.message}")
        self._hooks.advanced(eviction, last_status(outcome, self._clock.now()), replacement)
        self._hooks.concluded(eviction, outcome, past_move)
        self._draw_consequences(move, outcome)

    def _draw_consequences(self, move: PlannedMove, outcome: Outcome) -> None:
        """The table "In a run" in docs/failures.md."""
        if outcome.result in ("Unschedulable", "Unknown"):
            # The model was wrong about the cluster, or the cluster's state is unknown. No other move can be trusted.
            self._exclude_workload(move, outcome, "WorkloadUnsettled", Remedy.REPAIR_WORKLOAD)
            self.end_early("Halted", f"Moving {move.pod.key} went wrong. {outcome.message}")
        elif outcome.result == "NotReady" and move.was_healthy:
            self._exclude_workload(move, outcome, "WorkloadUnsettled", Remedy.REPAIR_WORKLOAD)
            self._count_failure(move, outcome.message)
        elif outcome.landed_unforeseen:
            self._exclude_workload(move, outcome, "WouldReturn", Remedy.REQUIRE_BETTER_NODE)
            self._count_failure(move, outcome.message)
        elif outcome.result == "NotReady":
            # It was broken before, so nothing is lost.
            self._exclude_workload(move, outcome, "WorkloadUnsettled", Remedy.REPAIR_WORKLOAD)

    def _exclude_workload(self, move: PlannedMove, outcome: Outcome, reason: Reason, remedy: Remedy) -> None:
        template = "{sibling}, of the same workload, was moved first, and that went wrong. {outcome}"
        refusal = refuse(reason, remedy, template, sibling=ObjectRef.of_pod(move.pod), outcome=outcome.message)
        self._excluded_workloads[move.workload] = refusal

    def _count_failure(self, move: PlannedMove, message: str) -> None:
        self._failures += 1
        self.successes.note_failure(move.pod.namespace, next_move=self.started)
        earlier = len(self._earlier_damage)
        if self._failures + earlier >= self._policy.spec.limits.max_failures:
            failed = counted(self._failures + earlier, "move")
            when = f", {earlier} of them in earlier runs" if earlier else ""
            self.end_early("Halted", f"{failed} went wrong{when} (limits.maxFailures). The last: {message}")

    def _replacements_under_way(self) -> set[str]:
        return {move.active.replacement.uid for move in self.under_way if move.active.replacement}


def _describe(move: PlannedMove) -> str:
    """Such as 'shop/web-0 from a1 for b1 (nodeTaints)'."""
    where = f" for {move.to}" if move.to else ""
    about = ", ".join([move.cause.strategy, *phrases.details(move_of(move))])
    return f"{move.pod.key} from {move.pod.node}{where} ({about})"
