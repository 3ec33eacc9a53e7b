"""What the operator tells of policies, runs and moves, each in all the places that need it: log, events and metrics.

The metrics' names and labels are public.
A policy's events lie in the namespace default, where a team may read them. So they name nothing of other namespaces.
"""

import logging
import math
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from resettle.cluster.resources.events import DEFAULT_NAMESPACE, Event
from resettle.cluster.resources.policies import PolicyObject
from resettle.cluster.resources.records import RunRecord, RunResult
from resettle.cluster.rights import PATCH_RIGHTS
from resettle.model.codes import FreezeReason, Reason
from resettle.model.pod_moves import GUARD, CountedAnswer, PodMove
from resettle.model.workloads import Workload
from resettle.moves import telling
from resettle.moves.guarding import Answer
from resettle.operator.logs import fields
from resettle.operator.policies import ParsedPolicy
from resettle.operator.status import MISSING_RIGHTS
from resettle.planning.refusal import Refusal
from resettle.report.headline import in_counts
from resettle.report.value import Report

_BUCKETS = (1, 5, 15, 60, 300, 900, 1800, 3600, 7200)
_GOALS = ("NodesToEmpty", "UnevenWorkloads", "OverloadedNodes", "PodsOffPreferredNodes", "PendingPods")

log = logging.getLogger(__name__)


class PolicyGauges(Collector):
    """Read from the policies' status, so that a new leader goes on with the same values."""

    def __init__(self, policies: Callable[[], Iterable[ParsedPolicy]]) -> None:
        self._policies = policies

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"resettle_{name}", text, labels=["policy", *labels])

        ready = gauge("policy_ready", "Whether the policy is valid, and the operator has the rights that it needs.")
        success = gauge("last_success_timestamp_seconds", "When a run last completed, or 0.")
        upcoming = gauge("next_run_timestamp_seconds", "When the next scheduled run is due.")
        violations = gauge("violations", "Misplaced pods that the last run found.", "strategy")
        blocked = gauge("blocked_pods", "Misplaced pods that the last run left alone.", "reason")
        remaining = gauge("goal_remaining", "Nodes, workloads or pods that the last run left to do.", "goal")
        downtime = gauge("planned_downtime_moves", "Moves with downtime that the last run made, or would make.")
        stuck = gauge("no_progress", "Whether the last live run moved nothing, and left work that time will not do.")
        frozen = gauge("policy_frozen", "Whether a pause, a freeze or a closed window lets no move start.", "reason")
        for parsed in self._policies():
            status = parsed.status
            is_active = parsed.policy is not None and not parsed.policy.spec.suspend
            stuck.add_metric([parsed.name], bool(is_active and status.last_run and status.last_run.is_stuck))
            for cause in get_args(FreezeReason):
                frozen.add_metric([parsed.name, cause], bool(status.freeze and status.freeze.reason == cause))
            lacks_rights = any(condition.reason == MISSING_RIGHTS for condition in status.conditions)
            ready.add_metric([parsed.name], parsed.policy is not None and not lacks_rights)
            success.add_metric([parsed.name], status.last_success_time.timestamp() if status.last_success_time else 0)
            if status.next_run_time:
                upcoming.add_metric([parsed.name], status.next_run_time.timestamp())
            summary = status.last_run.summary if status.last_run else None
            if status.last_run and not summary:
                continue  # The run could not tell, and a zero would say that all is well.
            by_strategy = dict.fromkeys(parsed.policy.spec.strategies_that_move if parsed.policy else [], 0)
            for strategy, count in (by_strategy | (summary.by_strategy if summary else {})).items():
                violations.add_metric([parsed.name, strategy], count)
            for reason, count in (dict.fromkeys(get_args(Reason), 0) | (summary.by_reason if summary else {})).items():
                blocked.add_metric([parsed.name, reason], count)
            for goal, count in (dict.fromkeys(_GOALS, 0) | (summary.remaining if summary else {})).items():
                remaining.add_metric([parsed.name, goal], count)
            downtime.add_metric([parsed.name], summary.downtime_moves if summary else 0)
        yield from (ready, success, upcoming, violations, blocked, remaining, downtime, stuck, frozen)


class DamageGauge(Collector):
    """It also has the policies that `resettle run` read from a file, and those that have been deleted."""

    def __init__(self, policies: Callable[[], Iterable[ParsedPolicy]], damage: Callable[[], Iterable[PodMove]]) -> None:
        self._policies = policies
        self._damage = damage

    def collect(self) -> Iterator[GaugeMetricFamily]:
        workloads: dict[str, set[Workload]] = {parsed.name: set() for parsed in self._policies()}
        for move in self._damage():
            workloads.setdefault(move.spec.policy, set()).add(move.workload)
        gauge = GaugeMetricFamily("resettle_damaged_workloads", "Workloads that a move has damaged.", labels=["policy"])
        for policy, damaged in workloads.items():
            gauge.add_metric([policy], len(damaged))
        yield gauge


class Metrics:
    def __init__(
        self,
        leading: Callable[[], bool],
        policies: Callable[[], Iterable[ParsedPolicy]],
        damage: Callable[[], Iterable[PodMove]],
        unproven: Callable[[], Container[str]],
        unguarded: Callable[[], bool] = bool,
        pause: Callable[[], Refusal | None] = lambda: None,
    ) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        ProcessCollector(registry=registry)
        Info("resettle_build", "The operator's version.", registry=registry).info({"version": version("resettle")})
        Gauge("resettle_leader", "Whether this replica leads.", registry=registry).set_function(leading)
        # A standby leaves these out, so that a sum over the replicas is right.
        registry.register(PolicyGauges(lambda: policies() if leading() else []))
        registry.register(DamageGauge(lambda: policies() if leading() else [], lambda: damage() if leading() else []))

        def is_unconfined(feature: str) -> bool:
            return leading() and feature in unproven()

        about = "Whether the operator has the feature's right to patch, with no proof that it is confined."
        unconfined = Gauge("resettle_right_unconfined", about, ["feature"], registry=registry)
        for feature in PATCH_RIGHTS:
            unconfined.labels(feature).set_function(partial(is_unconfined, feature))

        about = "Whether this replica has the drain guard on, and lets every eviction through."
        Gauge("resettle_drain_guard_down", about, registry=registry).set_function(unguarded)

        def paused_until() -> float:
            found = pause() if leading() else None
            if found is None:
                return 0
            return found.until.timestamp() if found.until else math.inf

        Gauge("resettle_paused", "Whether the whole cluster is paused.", registry=registry).set_function(
            lambda: paused_until() > 0
        )
        about = "When the pause ends, or 0."
        Gauge("resettle_paused_until_timestamp_seconds", about, registry=registry).set_function(paused_until)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"resettle_{name}", text, labels, registry=registry)

        self._runs = counter("runs", "Runs that have ended.", "policy", "result")
        self.missed = counter("missed_runs", "Times that a run passed its starting deadline.", "policy")
        self.evictions = counter("evictions", "Requests to the Eviction API, by answer.", "result")
        self.predictions = counter("predictions", "Replacements, by whether they landed as predicted.", "result")
        self.landings = counter("landings", "Replacements, by whether their node is better.", "result")
        self.taken_back = counter("surges_taken_back", "Surges that were given up, with the original left running.")
        self.downtime = counter(
            "planned_downtime_seconds", "How long moves with downtime left a workload no Ready pod."
        )
        self.back_offs = counter("back_offs", "Times that a workload began to be left alone.")
        self.holds = counter("held_evictions", "Evictions that the drain guard began to hold.")
        self.guard_answers = counter("drain_guard_answers", "The drain guard's answers, repeats included.", "answer")
        self._duration = Histogram(
            "resettle_run_duration_seconds", "How long runs took.", ["policy"], buckets=_BUCKETS, registry=registry
        )
        for answer in get_args(CountedAnswer):
            self.evictions.labels(answer)
        for each in Answer:
            self.guard_answers.labels(each)
        for result in ("held", "missed"):
            self.predictions.labels(result)
        for result in ("better", "no_better"):
            self.landings.labels(result)
        self._tracked: set[str] = set()

    def track(self, policies: Iterable[str]) -> None:
        """Starts the series of new policies at zero, and drops those of deleted ones."""
        names = set(policies)
        for name in names - self._tracked:
            self._duration.labels(name)
            self.missed.labels(name)
            for result in get_args(RunResult):
                self._runs.labels(name, result)
        for name in self._tracked - names:
            self._duration.remove(name)
            self.missed.remove(name)
            for result in get_args(RunResult):
                self._runs.remove(name, result)
        self._tracked = names

    def count_run(self, policy: str, run: RunRecord) -> None:
        if policy not in self._tracked:
            return
        self._runs.labels(policy, run.result).inc()
        # An interrupted run may have been found long after it ended.
        if run.finished_at and run.result != "Interrupted":
            self._duration.labels(policy).observe((run.finished_at - run.started_at).total_seconds())


class Telemetry:
    def __init__(self, post: Callable[[Event], None], metrics: Metrics) -> None:
        self._post = post
        self.metrics = metrics

    def warn(self, policy: PolicyObject, reason: str, message: str, *, in_event: str = "") -> None:
        log.warning("%s", message, extra=fields(policy=policy.name))
        self._post(Event(policy.reference, reason, in_event or message, warning=True))

    def policy_invalid(self, policy: PolicyObject, problem: str) -> None:
        in_event = "The policy will not run. Its condition Ready has the cause."
        self.warn(policy, "InvalidPolicy", f"The policy will not run: {problem}", in_event=in_event)

    def run_missed(self, policy: PolicyObject) -> None:
        self.metrics.missed.labels(policy.name).inc()
        self.warn(policy, "RunMissed", "A scheduled run could not start within startingDeadline, and was skipped.")

    def run_closed(self, policy: PolicyObject, run: RunRecord, report: Report | None) -> None:
        self.metrics.count_run(policy.name, run)
        sentences = [in_counts(report)] if report else []
        if report and report.damage:
            sentences.append("A move has damaged a workload, which the report names.")
        if run.result != "Completed":
            sentences.append("The policy's condition LastRunSucceeded says why the run ended early.")
        self._post(Event(policy.reference, f"Run{run.result}", " ".join(sentences), run.result != "Completed"))

    def eviction_held(self, move: PodMove) -> None:
        self.metrics.holds.inc()
        log.info("Holding the eviction of %s: %s.", move.pod_key, move.spec.violation, extra=fields(policy=GUARD))
        for event in telling.hold_events(move):
            self._post(event)

    def guard_move_changed(self, before: PodMove, after: PodMove) -> None:
        for line in telling.lines(before, after):
            log.info("%s", line, extra=fields(policy=GUARD))
        for event in telling.events(before, after):
            self._post(event)
        self.move_changed(before, after, None)

    def move_changed(self, before: PodMove, after: PodMove, policy: PolicyObject | None) -> None:
        old = before.status
        new = after.status
        metrics = self.metrics
        for answer in new.answers[len(old.answers) :]:
            metrics.evictions.labels(answer).inc()
        if new.helped is not None and old.helped is None:
            metrics.landings.labels("better" if new.helped else "no_better").inc()
        # The downtime is over when the replacement is first Ready, or when the move gives up on it.
        is_over = before.is_open and not old.ready_since and (new.ready_since or not after.is_open)
        if is_over and after.spec.downtime and new.evicted and new.phase_since and new.eviction_requested_at:
            metrics.downtime.inc(max(0.0, (new.phase_since - new.eviction_requested_at).total_seconds()))
        if before.is_open and new.outcome == "TakenBack":
            metrics.taken_back.inc()
        elif before.is_open and not after.is_open and new.as_predicted is not None:
            metrics.predictions.labels("held" if new.as_predicted else "missed").inc()
        if new.back_off == old.back_off:
            return
        metrics.back_offs.inc()
        message = "Backing off from a workload. The operator's log says which, and why."
        if after.namespace == DEFAULT_NAMESPACE:
            message = f"Backing off from {after.workload.key}. {new.back_off}"
        if policy:
            self._post(Event(policy.reference, "BackingOff", message, warning=True))
