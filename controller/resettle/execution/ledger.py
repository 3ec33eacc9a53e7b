"""What a live run has done, what it has learnt, and whether it may go on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from resettle.cluster.eviction import Answer
from resettle.execution.flight import NEEDS_NO_REPLACEMENT, Flight
from resettle.execution.supervisor import Eviction, Supervisor
from resettle.model.meta import OwnerReference
from resettle.planning.history import History
from resettle.planning.plan import Refusal, Step
from resettle.report.entries import move_of
from resettle.report.value import Move, Outcome
from resettle.strategies.base import EarlierMove, Tier
from resettle.wording import counted

Counted = Literal["evicted", "refused", "gone", "error", "unknown"]
_COUNTED_AS: dict[str, Counted] = {
    "evicted": "evicted",
    "gone": "gone",
    "unknown": "unknown",
    "error": "error",
    "forbidden": "error",
}
_MOVED_ONCE = Refusal("LimitReached", "this run has just made it, and moves no pod twice. A later run can.")


class Ending(NamedTuple):
    result: Literal["Completed", "Halted", "Stopped", "Failed"]
    message: str


class Ledger:
    def __init__(self, supervisor: Supervisor, backing_off: Mapping[str, str], max_failures: int) -> None:
        self._supervisor, self._max_failures = supervisor, max_failures
        self.history = History(backing_off)
        self.flights: list[Flight] = []
        self.ending: Ending | None = None
        self.answers: Counter[Counted] = Counter()
        self.proven = False  # Whether a move has gone well.
        self._done: list[EarlierMove] = []
        self._failures = 0
        self._evicted: dict[str, tuple[Step, Outcome | None]] = {}
        self._owners: dict[str, OwnerReference | None] = {}

    @property
    def steps(self) -> list[Step]:
        return [step for step, _ in self._evicted.values()]

    @property
    def moves(self) -> list[Move]:
        return [move_of(step, outcome) for step, outcome in self._evicted.values()]

    def has_evicted(self, uid: str) -> bool:
        return uid in self._evicted

    def up_to_now(self) -> History:
        under_way = [EarlierMove(flight.step.pod, flight.landed) for flight in self.flights]
        self.history.moves = self._done + under_way
        for flight in self.flights:
            if flight.replacement:
                self.history.closed_pods[flight.replacement.uid] = _MOVED_ONCE
        return self.history

    def end(self, ending: Ending) -> None:
        if self.ending is None:
            self.ending = ending
            self._supervisor.progress(f"{ending.result}: {ending.message}")

    def permission(self, step: Step, owner: OwnerReference | None) -> bool:
        self._owners[step.pod.uid] = owner
        if reason := self._supervisor.may_evict(self._eviction(step)):
            self.end(Ending("Stopped", reason))
        return self.ending is None

    def answered(self, flight: Flight, answer: Answer) -> None:
        step = replace(flight.step, landing=None)
        self.history.attempts.append(step)
        counted_as = _COUNTED_AS.get(answer.result, "refused")
        self.answers[counted_as] += 1
        self._supervisor.answered(self._eviction(step), counted_as)
        if answer.result in ("evicted", "unknown"):
            flight.mark_sent(granted=answer.result == "evicted")
            self.flights.append(flight)
            self._evicted[step.pod.uid] = step, None
            self.history.closed_pods[step.pod.uid] = Refusal("LimitReached", "this run has asked to evict it already.")
        if answer.result == "evicted":
            self.granted(flight)
            if step.replacement is None:
                self.finish(flight, NEEDS_NO_REPLACEMENT)
        elif answer.result == "unknown":
            self._supervisor.progress(f"No clear answer for {step.pod.key}, so watching it: {answer.message}")
        else:
            self._supervisor.progress(f"{step.pod.key} was not evicted: {answer.message}")

    def granted(self, flight: Flight) -> None:
        step = flight.step
        where = f" for {step.to}" if step.to else ""
        self._supervisor.progress(f"Evicted {step.pod.key} from {step.pod.node}{where} ({step.cause.strategy}).")
        self._supervisor.evicted(self._eviction(step))

    def refused(self, step: Step, answer: Answer) -> None:
        """Gives the pod up. A webhook may have started something all the same, so its workload is left alone too."""
        said = answer.message.rstrip(".")
        reason: Literal["DisruptionBudget", "EvictionRefused"] = (
            "DisruptionBudget" if answer.result == "budget" else "EvictionRefused"
        )
        self.history.closed_pods[step.pod.uid] = Refusal(reason, f"its eviction was refused: {said}.")
        if answer.result != "gone":
            why = f"the eviction of {step.pod.name}, of the same workload, was refused: {said}."
            self.history.closed_workloads[step.workload] = Refusal(reason, why)
        if answer.result == "forbidden":
            self.end(Ending("Failed", f"{said}."))
        elif answer.result in ("error", "throttled"):
            self._count_failure(f"The last: {said}.")

    def finish(self, flight: Flight, outcome: Outcome) -> None:
        step, closed = replace(flight.step, landing=None), self.history.closed_workloads
        self.up_to_now()
        self.flights.remove(flight)
        self._done.append(EarlierMove(step.pod, flight.landed))
        self._evicted[step.pod.uid] = step, outcome
        self._supervisor.progress(f"{step.pod.key}: {outcome.message}")
        self._supervisor.finished(self._eviction(step, outcome))
        cause = f"{step.pod.name}, of the same workload, was moved first, and that went wrong. {outcome.message}"
        if outcome.result == "Ready":
            self.proven |= outcome.helped is not False
            if outcome.helped is False:
                closed[step.workload] = Refusal("WouldReturn", cause)
                self._count_failure(f"The last: {outcome.message}")
        elif outcome.result != "Removed":
            closed[step.workload] = Refusal("WorkloadUnsettled", cause)
            if outcome.result == "NotReady":
                self._count_failure(f"The last: {outcome.message}")
            else:
                self.end(Ending("Halted", f"Moving {step.pod.key} went wrong. {outcome.message}"))

    def _count_failure(self, last: str) -> None:
        self._failures += 1
        if self._failures >= self._max_failures:
            self.end(Ending("Halted", f"{counted(self._failures, 'move')} went wrong (limits.maxFailures). {last}"))

    def _eviction(self, step: Step, outcome: Outcome | None = None) -> Eviction:
        renewal = step.cause.violation.tier == Tier.RENEWAL
        return Eviction(move_of(step, outcome), step.pod.uid, self._owners[step.pod.uid], renewal, datetime.now(UTC))
