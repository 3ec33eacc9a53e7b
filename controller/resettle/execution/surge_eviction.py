"""The last step of a surge: the replacement has settled, so the original is evicted, or the move is taken back."""

from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.move import Phase
from resettle.execution.retries import retry_after
from resettle.execution.run_state import RunState
from resettle.execution.started_move import StartedMove
from resettle.execution.surge import Setback, Surge
from resettle.model.pods import Pod
from resettle.planning.last_objection import last_objection
from resettle.policy.schema import PolicySpec
from resettle.report.refusals import sentence


class SurgeEvictions:
    def __init__(self, cluster: Cluster, clock: Clock, spec: PolicySpec, state: RunState) -> None:
        self._cluster = cluster
        self._clock = clock
        self._spec = spec
        self._state = state
        self._not_before: dict[Surge, float] = {}

    def evict_if_due(self, move: StartedMove, surge: Surge) -> None:
        """For a surge that has Settled."""
        if self._clock.monotonic() < self._not_before.get(surge, 0):
            return
        pod = self._original_that_may_leave(move, surge)
        if pod is None:
            return
        # This writes the intent down, which takes a moment in which the watch may show more.
        if not self._state.may_evict(move.eviction):
            return
        surge.advance()
        if surge.phase is not Phase.SETTLED:
            return

        answer = surge.evict(pod, self._spec.grace_period_seconds)
        self._state.record_answer(move, answer)
        if not surge.was_refused:
            return
        pause = retry_after(answer, surge.requests)
        if pause is not None and self._state.limits_allow_another_request(move.planned):
            self._not_before[surge] = self._clock.monotonic() + pause
            return
        self._state.give_up(move.planned, answer)
        surge.take_back(Setback.NOT_EVICTED, f"The eviction was refused: {answer.message.rstrip('.')}.")

    def _original_that_may_leave(self, move: StartedMove, surge: Surge) -> Pod | None:
        """None if the surge must wait, or has been taken back."""
        for key in move.budgets:
            self._cluster.confirm("PodDisruptionBudget", key)
        surge.read_again()
        surge.advance()
        pod = surge.find_original()
        if pod is None or surge.phase is not Phase.SETTLED:
            return None
        objection = last_objection(self._cluster.snapshot(), pod, self._cluster.pods_of(pod.namespace), self._spec)
        if objection is None:
            return pod
        if not (objection.transient and surge.may_wait_to_evict):
            surge.take_back(Setback.NOT_EVICTED, f"The original may not leave after all: {sentence(objection)}")
        return None
