"""`resettle drain` on a cluster: it plans the whole drain, cordons the nodes, and empties them one after another."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile

from resettle.model.durations import parse_duration
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.drain import drain_rules, simulate_drain, stopping_drain
from resettle.planning.history import History
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.planning.refusal import Remedy
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod
from resettle.policy.drain import Drain
from resettle.policy.schema import Policy
from resettle.report.build import drain_report, with_drain
from resettle.report.refusals import obstacle_alone
from resettle.report.value import Report
from resettle.runs.record import transient_seconds
from resettle.runs.results import carry_out
from resettle.runs.run import LiveRun
from resettle.runs.session import Interrupted, Session, Stop
from resettle.wording import counted, listed

# The obstacles with these remedies often end by themselves, as when another drain's replacement gets Ready.
_PASSING = (Remedy.WAIT, Remedy.WAIT_FOR_BUDGET, Remedy.FINISH_ROLLOUT, Remedy.REPAIR_WORKLOAD, Remedy.ALLOW_UNHEALTHY)
_PLAN_AGAIN_SECONDS = 1.0


class DrainRun(LiveRun):
    def __init__(
        self, session: Session, policy: Policy, name: str, first: Snapshot, ignored_owners: frozenset[str], drain: Drain
    ) -> None:
        rules = partial(drain_rules, drain)
        super().__init__(session, policy, name, first, ignored_owners=ignored_owners, make_rules=rules)
        self._drain = drain
        self._first_notes = first.notes
        self._patience = drain.timeout or parse_duration(policy.spec.wait_timeout)
        self._said: set[str] = set()
        self._idle_since: float | None = None

    def execute(self, started_at: datetime) -> tuple[Report, Stop]:
        simulation, plan = self._plan_all()
        if simulation.freeze or (stopping_drain(plan) and not self._drain.skips_blocked):
            return drain_report(self._policy, self._drain, simulation, plan, is_refused=True), Stop("Completed")
        self._cordon()
        report, stop = carry_out(self._session, self, self._policy, self._name, started_at)
        snapshot = self._cluster.snapshot()
        left = self._pods_left(snapshot)
        self._say_which_are_empty(left)
        return with_drain(report, self._drain, snapshot, left), stop

    def _plan_all(self) -> tuple[Simulation, Plan]:
        """Plan before anything is changed. Wait a while if nothing but passing obstacles are in the way."""
        give_up_at = self._clock.monotonic() + (self._drain.timeout or transient_seconds(self._policy.spec))
        # The watch may not show yet that the moves of an earlier drain have just ended.
        self._cluster.confirm_all([("Pod", move.pod_key) for move in self._session.adopted])
        history = History(list(self._reconciler.moves.values()), self._ignored_owners, self._session.home)
        while True:
            snapshot = replace(self._cluster.snapshot(), notes=self._first_notes)
            simulation = simulate_drain(snapshot, self._policy.spec, self._drain, history)
            plan = make_plan(simulation)
            blocked = stopping_drain(plan)
            may_pass = blocked and all(map(_may_pass, blocked)) and not self._drain.skips_blocked
            if not may_pass or self._session.stop() or self._clock.monotonic() >= give_up_at:
                return simulation, plan
            self._say_waiting_for(blocked)
            self._session.remind(partial(_waiting_until_free, blocked[0]))
            self._clock.sleep(_PLAN_AGAIN_SECONDS)

    def _cordon(self) -> None:
        """All nodes are cordoned first, so that no pod lands on one that is still to be drained."""
        for name in self._drain.nodes:
            if stop := self._session.stop():
                raise Interrupted(stop)
            if pause := self._session.pause():
                raise Interrupted(Stop("Stopped", obstacle_alone(pause)))
            node = self._cluster.confirm("Node", name)
            if node and not node.spec.unschedulable:
                self._cluster.cordon(name)
                self._cluster.confirm("Node", name)
                self._session.caller.say(f"Cordoned {name}.")

    def _reconcile(self) -> None:
        for name in self._drain.nodes:
            node = self._cluster.watched("Node", name)
            if node and not node.spec.unschedulable and not self.stop:
                self._end(Stop("Stopped", f"Someone has uncordoned {name}."))
        super()._reconcile()

    def _to_start(self, simulation: Simulation) -> Plan:
        """Return the moves from one node, once the pods that are leaving the nodes before it have gone."""
        left = self._pods_left(simulation.snapshot)
        self._say_which_are_empty(left)
        if not self.plan.commands:
            return self.plan
        node = self.plan.moves[0].pod.node
        leaving = {move.spec.source for move in self.queue.under_way} | {
            pod.node for pod in self._awaited(simulation.snapshot)
        }
        if not leaving.isdisjoint(takewhile(lambda name: name != node, self._drain.nodes)):
            return Plan()
        self._idle_since = None
        pods = counted(sum(pod.node == node for pod in left), "pod")
        self._say_once(f"Draining {node}, which has {pods} to move.", key=f"draining {node}")
        return Plan(tuple(takewhile(lambda command: command.moves[0].pod.node == node, self.plan.commands)))

    def _is_worth_waiting(self, simulation: Simulation) -> bool:
        """As kubectl does, wait for pods that terminate, and for budgets that allow no eviction just now."""
        terminating = self._awaited(simulation.snapshot)
        # Operators such as CloudNativePG lift their budgets once they see the cordon.
        passing = [each for each in self.plan.blocked if _may_pass(each, Remedy.ASK_OPERATOR)]
        if self._reconciler.held:
            self._idle_since = None
            return bool(self.plan.commands or terminating or passing)
        if self._idle_since is None:
            self._idle_since = self._clock.monotonic()
        idle = self._clock.monotonic() - self._idle_since
        if terminating:
            for pod in terminating if idle > _PLAN_AGAIN_SECONDS else ():
                self._say_once(f"Waiting for {pod.key} to terminate on {pod.node}.")
            return True
        patience = self._patience
        if self._drain.skips_blocked:
            patience = self._drain.timeout or transient_seconds(self._policy.spec)
        if passing and idle < patience:
            self._say_waiting_for(passing if idle > _PLAN_AGAIN_SECONDS else [])
            return True
        return False

    def _what_is_awaited(self) -> str:
        if terminating := self._awaited(self._cluster.snapshot()):
            return f"Waiting for {listed(pod.key for pod in terminating)} to terminate."
        passing = next((each for each in self.plan.blocked if _may_pass(each, Remedy.ASK_OPERATOR)), None)
        return _waiting_until_free(passing) if passing else super()._what_is_awaited()

    def _awaited(self, snapshot: Snapshot) -> list[Pod]:
        """Return the terminating pods that are still worth the wait. One that is stuck holds no other node up."""
        # The watch may not show yet that a pod has been evicted.
        evicted = {
            move.spec.pod_uid: move.status.eviction_requested_at for move in self.queue.own if move.status.evicted
        }
        oldest = snapshot.taken_at - timedelta(seconds=self._patience)
        return [pod for pod in self._pods_left(snapshot) if (pod.deleted or evicted.get(pod.uid) or oldest) > oldest]

    def _pods_left(self, snapshot: Snapshot) -> list[Pod]:
        longest = self._drain.skip_wait_after or float("inf")
        pods = filter(self._drain.takes, snapshot.pods.values())
        return [
            pod for pod in pods if (snapshot.taken_at - (pod.deleted or snapshot.taken_at)).total_seconds() < longest
        ]

    def _say_which_are_empty(self, left: list[Pod]) -> None:
        in_use = {pod.node for pod in left}
        for name in self._drain.nodes:
            if name not in in_use:
                self._say_once(f"{name} is drained.")

    def _say_waiting_for(self, blocked: list[BlockedPod]) -> None:
        for each in blocked:
            self._say_once(_waiting_until_free(each), key=each.pod.key)

    def _say_once(self, message: str, key: str = "") -> None:
        if (key or message) not in self._said:
            self._said.add(key or message)
            self._session.caller.say(message)


def _waiting_until_free(blocked: BlockedPod) -> str:
    return f"Waiting until {blocked.pod.key} can leave: {obstacle_alone(blocked.refusal)}"


def _may_pass(blocked: BlockedPod, *also: Remedy) -> bool:
    return all(refusal.transient or refusal.remedy in (*_PASSING, *also) for refusal in blocked.refusals)
