"""Carries a policy out: plans, moves in waves, and plans again until nothing is left to move."""

import gc
import time
from dataclasses import replace

from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import is_transient
from resettle.errors import ClusterError
from resettle.execution.ledger import Ending, Ledger
from resettle.execution.supervisor import Supervisor
from resettle.execution.timeouts import Timeouts
from resettle.execution.waves import Waves
from resettle.model.snapshot import Snapshot
from resettle.planning.decider import Decider
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.policy.schema import PolicySpec
from resettle.wording import counted

_TICK = 0.05
_LOOK_AGAIN = 0.25
# Plans in a row that lead to no request, because each was out of date by the time it was checked.
_MOST_IDLE_PLANS = 3
_LARGE = 5000  # Pods.


class Executor:
    def __init__(
        self, api: Api, live: LiveCluster, first: Snapshot, spec: PolicySpec, ledger: Ledger, supervisor: Supervisor,
        timeouts: Timeouts,
    ) -> None:  # fmt: skip
        self._live, self._spec, self._ledger, self._supervisor = live, spec, ledger, supervisor
        self._timeouts = timeouts
        self._waves = Waves(api, live, spec, ledger, supervisor, timeouts)
        # New samples would show only a part of this run's moves, so it goes by the first and adds its moves to them.
        self._samples = first.node_metrics, first.pod_metrics, first.queries
        self._is_large = len(first.pods) > _LARGE
        self.plan = Plan([], [], [])
        self._next_look = 0.0
        self._blind_since: float | None = None
        self._calm_by: float | None = None
        self._idle_plans = 0
        self._attempts_at_plan = -1

    def snapshot(self) -> Snapshot:
        nodes, pods, queries = self._samples
        return replace(self._live.snapshot(), node_metrics=nodes, pod_metrics=pods, queries=queries)

    def run(self) -> None:
        ledger = self._ledger
        while ledger.flights or not ledger.ending:
            if reason := self._supervisor.stop_reason():
                ledger.end(Ending("Stopped", reason))
            if self._supervisor.must_leave() or not self._can_see():
                break
            self._live.wait(_LOOK_AGAIN)
            time.sleep(_TICK)  # A busy cluster changes all the time.
        for flight in list(ledger.flights):
            ledger.finish(flight, flight.unknown("The run ended before this move did."))

    def _can_see(self) -> bool:
        """Does what is due. False once the cluster has been out of sight for too long."""
        problem, lasting = self._live.problem, False
        if not problem:
            try:
                self._step()
            except ClusterError as error:
                problem, lasting = str(error), not is_transient(error)
        if not problem:
            self._blind_since = None
            return True
        if self._blind_since is None:
            self._blind_since = time.monotonic()
            self._supervisor.progress(f"Holding off: {problem}")
        # An API server that has just come back refuses everyone until it has loaded its roles.
        if time.monotonic() - self._blind_since < (5.0 if lasting else self._timeouts.blind):
            return True
        self._ledger.end(Ending("Failed", problem))
        return False

    def _step(self) -> None:
        ledger = self._ledger
        self._follow_flights()
        if ledger.ending or time.monotonic() < self._next_look:
            return
        if ledger.flights and not (self._waves and self._waves.has_room()):
            return
        started = time.monotonic()
        if not self._waves:
            self._plan()
        if self._waves and self._waves.has_room():
            self._launch()
        # A model refers to itself, and has too few objects for its size to set the collector off.
        if self._is_large:
            gc.collect()
        # In a large cluster a look takes seconds, and must leave time for the watches.
        self._next_look = time.monotonic() + max(_LOOK_AGAIN, time.monotonic() - started)

    def _follow_flights(self) -> None:
        ledger = self._ledger
        for flight in list(ledger.flights):
            before = (flight.granted, flight.landed)
            taken = ledger.up_to_now().closed_pods.keys() - {flight.replacement.uid if flight.replacement else ""}
            outcome = flight.look(taken)
            if flight.granted and not before[0]:
                ledger.granted(flight)
            if outcome:
                ledger.finish(flight, outcome)
            if outcome or before != (flight.granted, flight.landed):
                self._next_look = 0.0

    def _launch(self) -> None:
        decider = Decider(self.snapshot(), self._spec, self._ledger.up_to_now())
        if outage := decider.allowance.outage:
            self._ledger.end(Ending("Halted", f"{outage}."))
        else:
            self._waves.launch(decider)

    def _plan(self) -> None:
        ledger = self._ledger
        decider = Decider(self.snapshot(), self._spec, ledger.up_to_now())
        self.plan, attempts = make_plan(decider), len(ledger.history.attempts)
        if attempts != self._attempts_at_plan:
            self._idle_plans, self._calm_by, self._attempts_at_plan = 0, None, attempts
        if outage := decider.allowance.outage:
            ledger.end(Ending("Halted", f"{outage}."))
        elif self.plan.steps and self._idle_plans < _MOST_IDLE_PLANS:
            self._idle_plans += 1
            self._supervisor.progress(f"Planned {counted(len(self.plan.steps), 'move')}.")
            self._waves.load(self.plan.steps)
        elif self.plan.steps:
            ledger.end(Ending("Halted", "The cluster changes faster than moves can be checked."))
        elif not self._worth_waiting(decider):
            ledger.ending = Ending("Completed", "")

    def _worth_waiting(self, decider: Decider) -> bool:
        if not any(stay.refusal.passing for stay in self.plan.stays):
            return False
        if any(pod.deleted and pod.deleted > decider.snapshot.taken_at for pod in decider.leaving):
            self._calm_by = None  # An evicted pod is within its grace period, and its room is needed.
        self._calm_by = self._calm_by or time.monotonic() + self._timeouts.patience
        return time.monotonic() < self._calm_by
