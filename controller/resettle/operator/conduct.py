"""Carries out one run of a policy, and says how it ended."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.records import RunRecord
from resettle.errors import ClusterError, InputError
from resettle.execution.runs import Interrupted, plan_cluster, run_policy
from resettle.model.durations import parse_duration
from resettle.operator import status
from resettle.operator.attempts import with_limits_left
from resettle.operator.logs import fields
from resettle.operator.permit import Permit, Stop
from resettle.operator.policies import Entry
from resettle.operator.services import Services
from resettle.operator.store import Store
from resettle.operator.supervision import Supervision
from resettle.operator.unfinished import Unfinished
from resettle.policy.schema import Policy
from resettle.report.phrases import headline
from resettle.report.value import Report
from resettle.wording import listed

_LOOK_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ended:
    run: RunRecord
    report: Report | None = None


class Conductor:
    def __init__(self, services: Services, term: int, entry: Entry, policy: Policy, run: RunRecord) -> None:
        self._services = services
        self._policy = with_limits_left(policy, run.attempts)
        self._wait_timeout = parse_duration(policy.spec.wait_timeout)
        self._permit = Permit(services, term, entry, run)
        self.store = Store(services.memory_map)
        self._supervision = Supervision(services, entry, policy, run, self._permit, self.store)

    def conduct(self) -> Ended:
        """Never raises: whatever goes wrong with one policy's run, the others go on."""
        try:
            report = self._work()
        except Interrupted:
            return self._ended(self._permit.check() or Stop("Interrupted", "The run was cut short."))
        except (ClusterError, InputError) as error:
            return self._ended(self._permit.check() or Stop("Failed", str(error), retry=is_transient(error)))
        except Exception as error:
            log.exception("The run has hit a fault in resettle.", extra=fields(policy=self._policy.name))
            return self._ended(Stop("Failed", f"A fault in resettle: {type(error).__name__}: {error}"))
        if not (ending := report.run):
            return self._ended(Stop("Completed", ""), report)
        if ending.result == "Stopped" and self._permit.stop:
            return self._ended(self._permit.stop, report)
        message = "" if ending.result == "Completed" else ending.message
        return self._ended(Stop(ending.result, message, retry=ending.result == "Failed"), report)

    def _work(self) -> Report:
        api, supervisor = self._services.api, self._supervision
        self.store.load()
        if not supervisor.run.dry_run:
            self._await_earlier_moves()
        paused = self.store.memory.backing_off(datetime.now(UTC))
        if supervisor.run.dry_run:
            return plan_cluster(api, self._policy, backing_off=paused, supervisor=supervisor)
        return run_policy(api, self._policy, backing_off=paused, supervisor=supervisor, wait_timeout=self._wait_timeout)

    def _await_earlier_moves(self) -> None:
        supervision, patience = self._supervision, timedelta(seconds=self._wait_timeout)
        waiting = [Unfinished(intent, patience, datetime.now(UTC)) for intent in self.store.memory.intents.values()]
        if waiting:
            pods = listed(f"{each.intent.namespace}/{each.intent.pod}" for each in waiting)
            supervision.progress(f"Following up the moves that an earlier run left under way: {pods}.")
        while not (reason := supervision.stop_reason()):
            waiting = [each for each in waiting if not self._is_over(each)]
            if not waiting:
                self.store.save()
                return
            self._services.stopping.wait(_LOOK_SECONDS)
            self.store.load()
        raise Interrupted(reason)

    def _is_over(self, move: Unfinished) -> bool:
        intent, intents = move.intent, self.store.memory.intents
        if intent.uid not in intents:
            return True  # The replica that led before has lived to see the end of it.
        move.intent = intent = intents[intent.uid]
        if not (ending := move.look(self._services.api, datetime.now(UTC))):
            return False
        if ending != "NotEvicted":
            self._supervision.left(intent.uid)
        if ending == "NeverReady":
            self._supervision.back_off(intent, f"Moving {intent.pod} did not help. No replacement became Ready.")
        del intents[intent.uid]
        return True

    def _ended(self, stop: Stop, report: Report | None = None) -> Ended:
        message = f"{stop.message} {headline(report)}".strip() if report else stop.message
        summary = report.summary if report else None
        now = datetime.now(UTC)
        return Ended(
            status.ended(self._supervision.run, stop.result, message, now, summary=summary, retry=stop.retry), report
        )
