"""What the operator tells of policies and runs, each in all the places that need it: log, events and metrics."""

import logging

from resettle.cluster.resources.policies import PolicyObject
from resettle.cluster.resources.records import RunRecord
from resettle.execution.hooks import CountedAnswer, Eviction
from resettle.operator.monitoring.events import EventRecorder
from resettle.operator.monitoring.logs import fields
from resettle.operator.monitoring.metrics import Metrics
from resettle.report import phrases
from resettle.report.entries import move_of
from resettle.report.value import Outcome, TakenBack

log = logging.getLogger(__name__)


class Telemetry:
    def __init__(self, events: EventRecorder, metrics: Metrics) -> None:
        self._events = events
        self.metrics = metrics

    def warn(self, policy: PolicyObject, reason: str, message: str, **about: str) -> None:
        log.warning("%s", message, extra=fields(policy=policy.name, **about))
        self._events.record(policy.reference, reason, message, warning=True)

    def run_missed(self, policy: PolicyObject) -> None:
        self.metrics.missed.labels(policy.name).inc()
        self.warn(policy, "RunMissed", "A scheduled run could not start within startingDeadline, and was skipped.")

    def run_closed(self, policy: PolicyObject, run: RunRecord) -> None:
        self.metrics.count_run(policy.name, run)
        self._events.record(policy.reference, f"Run{run.result}", run.message, warning=run.result != "Completed")

    def answered(self, answer: CountedAnswer) -> None:
        self.metrics.evictions.labels(answer).inc()

    def evicted(self, policy: PolicyObject, eviction: Eviction) -> None:
        pod = eviction.move.pod
        move = move_of(eviction.move)
        why = f"from {move.source} under the policy {policy.name} ({move.strategy}): {move.message.rstrip('.')}."
        if move.surge:
            why += " Its replacement is Ready."
        elif move.to:
            why += f" Its replacement is expected on {move.to}."
        if details := phrases.details(move):
            why += f" This move: {', '.join(details)}."
        self._tell_pod_and_owner(eviction, "Resettled", f"Evicted {why}", f"Evicted {pod.name} {why}")

    def taken_back(self, policy: PolicyObject, eviction: Eviction, entry: TakenBack) -> None:
        self.metrics.taken_back.inc()
        message = f"The policy {policy.name} started a replacement for {entry.pod}, and took that back. {entry.message}"
        self._tell_pod_and_owner(eviction, "MoveTakenBack", message, message)

    def _tell_pod_and_owner(self, eviction: Eviction, reason: str, to_pod: str, to_owner: str) -> None:
        pod = eviction.move.pod
        about = {"apiVersion": "v1", "kind": "Pod", "namespace": pod.namespace, "name": pod.name, "uid": pod.uid}
        self._events.record(about, reason, to_pod)
        # The pod's own events can hardly be found once it is gone.
        if owner := eviction.top_owner:
            about = about | {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}
            self._events.record(about, reason, to_owner)

    def move_finished(self, outcome: Outcome) -> None:
        if outcome.as_predicted is not None:
            self.metrics.predictions.labels("held" if outcome.as_predicted else "missed").inc()

    def backing_off(self, policy: PolicyObject, run: str, workload: str, why: str) -> None:
        self.metrics.back_offs.inc()
        self.warn(policy, "BackingOff", f"Backing off from {workload}. {why}", run=run)
