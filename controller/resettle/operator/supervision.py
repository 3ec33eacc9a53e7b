"""Follows a run for the operator: writes each eviction down before it is sent, and tells what came of it."""

import logging
from datetime import UTC, datetime

from msgspec.structs import replace

from resettle.cluster.client.retries import is_transient
from resettle.cluster.lookups import find_pod
from resettle.cluster.resources.records import PolicyStatus, RunRecord
from resettle.errors import ClusterError
from resettle.execution.supervisor import Eviction, Supervisor
from resettle.operator import status
from resettle.operator.attempts import Tally
from resettle.operator.logs import fields
from resettle.operator.memory import Intent
from resettle.operator.permit import Permit, Stop
from resettle.operator.policies import Entry
from resettle.operator.services import Services
from resettle.operator.store import Store
from resettle.policy.schema import Policy
from resettle.report.value import Move

log = logging.getLogger(__name__)


class Supervision(Supervisor):
    def __init__(
        self, services: Services, entry: Entry, policy: Policy, run: RunRecord, permit: Permit, store: Store
    ) -> None:
        self._services = services
        self._object = entry.object
        self._back_off = policy.spec.back_off
        self._permit = permit
        self._store = store
        self._tally = Tally(run.attempts)
        self._fields = fields(policy=entry.name, run=run.name)
        self.run = run

    def stop_reason(self) -> str | None:
        stop = self._permit.check()
        return stop.message if stop else None

    def must_leave(self) -> bool:
        self._permit.check()
        return self._permit.departure() is not None

    def may_evict(self, eviction: Eviction) -> str | None:
        if reason := self.stop_reason():
            return reason
        try:
            self._write_down(eviction)
        except ClusterError as error:
            message = f"An eviction could not be written down, so it was not sent: {error}"
            self._permit.withdraw(Stop("Failed", message, retry=is_transient(error)))
        # The Lease is checked after the write: whoever leads next is then sure to find the intent.
        if reason := self.stop_reason():
            self._store.memory.intents.pop(eviction.pod_uid, None)
        return reason

    def _write_down(self, eviction: Eviction) -> None:
        move = eviction.move
        pod = find_pod(self._services.api, move.namespace, move.pod, eviction.pod_uid)
        self._store.memory.intents[eviction.pod_uid] = Intent(
            namespace=move.namespace,
            pod=move.pod,
            uid=eviction.pod_uid,
            workload=move.workload,
            run=self.run.name,
            at=datetime.now(UTC),
            pod_created=pod.created if pod else eviction.at,
            renewal=eviction.renewal,
        )
        self._store.save()
        counted = replace(self.run, attempts=self._tally.add(move))

        def count(fresh: Entry) -> PolicyStatus:
            self._permit.confirm(fresh)
            return fresh.status if self._permit.stop else status.advanced(fresh, counted)

        if not self._services.policies.update(self._object, count):
            self._permit.confirm(None)
        if not self._permit.stop:
            self.run = counted

    def answered(self, eviction: Eviction, answer: str) -> None:
        self._services.metrics.evictions.labels(answer).inc()
        if answer not in ("evicted", "unknown"):
            self._store.memory.intents.pop(eviction.pod_uid, None)

    def evicted(self, eviction: Eviction) -> None:
        move, say = eviction.move, self._services.announcer.say
        why = f"from {move.source} under the policy {self._object.name} ({move.strategy}): {_explained(move)}"
        pod = {"apiVersion": "v1", "kind": "Pod", "namespace": move.namespace, "name": move.pod}
        say(pod | {"uid": eviction.pod_uid}, "Resettled", f"Evicted {why}")
        if owner := eviction.workload:
            about = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}
            say(about | {"namespace": move.namespace}, "Resettled", f"Evicted {move.pod} {why}")
        self.left(eviction.pod_uid)

    def finished(self, eviction: Eviction) -> None:
        outcome, intents = eviction.move.outcome, self._store.memory.intents
        if not outcome:
            return
        if outcome.as_predicted is not None:
            self._services.metrics.predictions.labels("held" if outcome.as_predicted else "missed").inc()
        if outcome.result == "Unknown" or not (intent := intents.pop(eviction.pod_uid, None)):
            return  # The next live run follows it up.
        if outcome.result in ("NotReady", "Unschedulable") or outcome.helped is False:
            self.back_off(intent, f"Moving {intent.pod} did not help. {outcome.message}")
        try:
            self._store.save()
        except ClusterError as error:
            log.warning("Cannot save the outcome of a move yet: %s", error, extra=self._fields)

    def progress(self, message: str) -> None:
        log.info("%s", message, extra=self._fields)

    def left(self, uid: str) -> None:
        """Notes that the pod of an intent has left."""
        if intent := self._store.memory.intents.get(uid):
            self._tell_pause(intent, self._store.memory.count_move(uid, self._back_off, datetime.now(UTC)))

    def back_off(self, intent: Intent, cause: str) -> None:
        self._tell_pause(intent, self._store.memory.pause(intent, cause, self._back_off, datetime.now(UTC)))

    def _tell_pause(self, intent: Intent, why: str | None) -> None:
        if why:
            message = f"Backing off from {intent.key}. {why}"
            log.warning("%s", message, extra=self._fields)
            self._services.metrics.back_offs.inc()
            self._services.announcer.say(self._object.reference, "BackingOff", message, warning=True)


def _explained(move: Move) -> str:
    return move.message.rstrip(".") + (f". Its replacement is expected on {move.to}." if move.to else ".")
