"""Starts the planned moves whose turn has come, each checked again against the cluster as it is by then."""

import time
from dataclasses import dataclass
from typing import Literal

from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.api import Api
from resettle.cluster.eviction import evict
from resettle.execution import freshness
from resettle.execution.flight import Flight
from resettle.execution.independence import budgets_of, interact, may_join, takes_room_of
from resettle.execution.ledger import Ledger
from resettle.execution.supervisor import Supervisor
from resettle.execution.timeouts import Timeouts
from resettle.model.durations import parse_duration
from resettle.model.workloads import Workload, top_owner
from resettle.planning.decider import Decider
from resettle.planning.emptying import in_the_way_of_emptying
from resettle.planning.plan import Refusal, Stay, Step, single
from resettle.policy.schema import PolicySpec

# How far into the queue one wave looks, in moves and in workloads that have to wait.
_WINDOW, _MOST_WAITING = 2000, 25
_MOST_REQUESTS = {"budget": 3, "throttled": 5}
_RETRY_SECONDS, _LONGEST_RETRY = 2.0, 32.0

Fate = Literal["over", "waits", "stale"]


@dataclass
class _Queued:
    step: Step
    not_before: float = 0.0
    give_up_at: float | None = None
    requests: int = 0


class Waves:
    def __init__(
        self, api: Api, live: LiveCluster, spec: PolicySpec, ledger: Ledger, supervisor: Supervisor, timeouts: Timeouts
    ) -> None:
        self._api, self._live, self._spec, self._ledger = api, live, spec, ledger
        self._supervisor, self._timeouts = supervisor, timeouts
        self._queue: list[_Queued] = []

    def __bool__(self) -> bool:
        return bool(self._queue)

    def load(self, steps: list[Step]) -> None:
        self._queue = [_Queued(step) for step in steps]

    def has_room(self) -> bool:
        """The first move goes alone, and so does any whose fate is in doubt."""
        ledger = self._ledger
        if ledger.ending or any(not f.granted or f.unplaceable or f.step.waits_for_a_node for f in ledger.flights):
            return False
        if any(flight.about_to_land for flight in self._unplaced()):
            return False  # Knowing where makes the next forecast exact.
        return len(ledger.flights) < (self._spec.limits.max_in_flight if ledger.proven else 1)

    def launch(self, decider: Decider) -> None:
        waiting: list[Step] = []
        first_waiting: dict[Workload, Step] = {}
        over = set()
        for entry in self._queue[:_WINDOW]:
            step = entry.step
            if not self.has_room() or len(first_waiting) > _MOST_WAITING:
                break
            ahead = [*first_waiting.values(), *(flight.step for flight in self._unplaced())]
            if step.workload in first_waiting or any(interact(decider, step, other) for other in ahead):
                fate: Fate = "waits"
            else:
                fate = self._try(decider, entry, waiting)
            if fate == "stale":
                break
            if fate == "over":
                over.add(id(entry))
            else:
                waiting.append(step)
                first_waiting.setdefault(step.workload, step)
        self._queue = [entry for entry in self._queue if id(entry) not in over]

    def _unplaced(self) -> list[Flight]:
        return [flight for flight in self._ledger.flights if flight.step.replacement and not flight.landed]

    def _try(self, decider: Decider, entry: _Queued, waiting: list[Step]) -> Fate:
        flights, pod = self._ledger.flights, entry.step.pod
        if time.monotonic() < entry.not_before or self._must_let_finish(decider, entry.step):
            return "waits"
        result = _check_again(decider, entry.step)
        if result is None:
            self._supervisor.progress(f"{pod.key} no longer needs to move.")
            return "over"
        if isinstance(result, Stay):
            if flights or (result.refusal.passing and self._has_patience(entry)):
                return "waits"
            self._supervisor.progress(f"{pod.key} stays after all: {result.refusal.why}")
            return "over"
        if result.waits_for_a_node and flights:
            return "waits"
        if not may_join(decider, result, self._unplaced()) or takes_room_of(decider, result, waiting):
            return "waits"
        if what := freshness.changed(self._live, decider, result):
            if self._has_patience(entry):
                return "stale"
            self._ledger.history.closed_pods[pod.uid] = Refusal("WorkloadUnsettled", f"{what} keeps changing.")
            return "over"
        return self._evict(decider, entry, result)

    def _must_let_finish(self, decider: Decider, step: Step) -> bool:
        """Only a budget lets a workload have two moves under way, and it knows nothing of minReadySeconds."""
        budgets = budgets_of(decider, step.pod)
        for flight in self._ledger.flights:
            same = flight.step.workload == step.workload
            if (same and not (budgets and step.pod.ready)) or (flight.proving and (same or budgets & flight.budgets)):
                return True
        return False

    def _has_patience(self, entry: _Queued) -> bool:
        entry.give_up_at = entry.give_up_at or time.monotonic() + self._timeouts.patience
        return time.monotonic() < entry.give_up_at

    def _evict(self, decider: Decider, entry: _Queued, step: Step) -> Fate:
        ledger, spec = self._ledger, self._spec
        if self._live.problem or not ledger.permission(step, top_owner(decider.snapshot, step.pod)):
            return "stale"
        timeout = parse_duration(spec.autoscaler.wait_timeout) if step.waits_for_a_node else self._timeouts.ready
        flight = Flight(self._live, decider, step, timeout)
        if step.replacement and (others := self._unplaced()):
            for each in (flight, *others):
                each.in_company = True
        answer = evict(self._api, step.pod, spec.grace_period_seconds)
        entry.requests += 1
        ledger.answered(flight, answer)
        decider.allowance.record(step)
        if answer.result in ("evicted", "unknown"):
            return "over"
        if entry.requests < _MOST_REQUESTS.get(answer.result, 1):
            entry.not_before = time.monotonic() + min(answer.retry_after or _RETRY_SECONDS, _LONGEST_RETRY)
            entry.give_up_at = None
            return "waits"
        ledger.refused(step, answer)
        return "over"


def _check_again(decider: Decider, planned: Step) -> Step | Stay | None:
    pod = decider.snapshot.pods.get(planned.pod.key)
    if pod is None or pod.uid != planned.pod.uid:
        return None
    findings = decider.findings(pod)
    if not planned.cause.violation.whole_node:
        own = single(findings)
        return decider.decide(pod, own, new_node=planned.waits_for_a_node) if own else None
    emptying = next((finding for finding in findings if finding.violation.whole_node), None)
    if emptying is None:
        return None
    stays = in_the_way_of_emptying(decider, emptying.rule, pod.node)
    return next(stay for stay in stays if stay.pod is pod) if stays else decider.decide(pod, [emptying])
