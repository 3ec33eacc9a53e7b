"""A move of a live run: what was planned, beside the state machine that says what is happening."""

from dataclasses import dataclass
from datetime import datetime

from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.hooks import Eviction
from resettle.execution.move import ActiveMove, Original, Phase
from resettle.execution.surge import RUN_ENDED, Setback, Surge
from resettle.execution.timeouts import MoveTimeouts
from resettle.planning.plan import Command
from resettle.planning.refusal import ObjectRef
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.report.pod_moves import LastPhase, OpenPhase, PodMoveStatus
from resettle.report.value import Outcome

_OPEN_PHASES: dict[Phase, OpenPhase] = {
    Phase.DETACHED: "Detached",
    Phase.EVICTING: "Evicting",
    Phase.SCHEDULING: "Scheduling",
    Phase.STARTING: "Starting",
    Phase.SETTLING: "Settling",
    Phase.SETTLED: "Settled",
    Phase.TAKING_BACK: "TakingBack",
}
_LAST_PHASES: dict[str, LastPhase] = {
    "Ready": "Done",
    "Removed": "Done",
    "NotReady": "Failed",
    "Unschedulable": "Failed",
    "Unknown": "Unknown",
}


@dataclass(frozen=True, eq=False)
class StartedMove:
    command: Command
    planned: PlannedMove  # As it was last checked.
    active: ActiveMove
    budgets: frozenset[str]  # The keys of those that cover its pod.
    eviction: Eviction  # As the run's hooks know it.
    number: int  # How many moves the run had started before.

    @property
    def surge(self) -> Surge | None:
        return self.active if isinstance(self.active, Surge) else None

    @property
    def awaits_node(self) -> bool:
        return self.planned.replacement is not None and not self.active.node

    @property
    def is_in_flight(self) -> bool:
        """Whether it takes a place among `maxInFlight`. A pod that was broken may stay so, and gives its place up."""
        return not self.active.is_available if self.planned.pod.ready else self.awaits_node

    @property
    def landed_no_better(self) -> bool:
        landing = self.planned.landing
        return landing is not None and landing.is_no_better(self.active.node)

    @property
    def missed_as_allowed(self) -> bool:
        """Whether it was made on a chance, and landed on one of the nodes that made it a chance."""
        landing = self.planned.landing
        return landing is not None and self.landed_no_better and landing.could_win(self.active.node)

    @property
    def helped(self) -> bool | None:
        """None until it has landed, and for a move that waited for a new node."""
        return not self.landed_no_better if self.active.node and self.planned.landing else None

    def status(self) -> PodMoveStatus | None:
        """None once it is over."""
        active = self.active
        if active.phase not in _OPEN_PHASES:
            return None
        replacement = active.replacement.name if active.replacement else ""
        phase = _OPEN_PHASES[active.phase]
        return PodMoveStatus(phase=phase, replacement=replacement, node=active.node, helped=self.helped)

    def status_taken_back(self, surge: Surge, now: datetime) -> PodMoveStatus:
        return PodMoveStatus(
            phase="TakenBack",
            replacement=surge.replacement.name if surge.replacement else "",
            node=surge.node,
            helped=self.helped,
            outcome="TakenBack",
            # Why a run has ended may name the pods of other namespaces.
            message=RUN_ENDED if surge.setback is Setback.STOPPED else surge.message,
            finished_at=now,
        )

    def outcome(self, scheduled_with_others: bool) -> Outcome:
        """For a move that is over."""
        active = self.active
        landing = self.planned.landing
        assert active.result
        as_predicted = None
        if active.node and landing:
            # Other replacements change the scores, so among them any better node may win.
            as_predicted = landing.is_better(active.node) if scheduled_with_others else landing.could_win(active.node)
        message = active.message
        if self.helped is False:
            message += " That node is no improvement."
        if self.missed_as_allowed:
            message += f" The chance of a better one was {self.planned.chance}%."
        return Outcome(
            result=active.result,
            message=message,
            replacement=active.replacement.name if active.replacement else None,
            landed=active.node or None,
            as_predicted=as_predicted,
            helped=self.helped,
        )


def last_status(outcome: Outcome, now: datetime) -> PodMoveStatus:
    return PodMoveStatus(
        phase=_LAST_PHASES[outcome.result],
        replacement=outcome.replacement or "",
        node=outcome.landed or "",
        helped=outcome.helped,
        outcome=outcome.result,
        message=outcome.message,
        finished_at=now,
    )


def state_machine_for(
    move: PlannedMove, simulation: Simulation, cluster: Cluster, clock: Clock, timeouts: MoveTimeouts
) -> ActiveMove:
    """Call it just before the first request, so that every pod that is not the replacement is known."""
    original = _original_of(move, simulation, cluster)
    if not move.surges:
        return ActiveMove(original, cluster, clock, timeouts)
    assert original.owner
    refs = [
        ObjectRef("Deployment", move.workload.name, original.namespace),
        ObjectRef("ReplicaSet", original.owner.name, original.namespace),
    ]
    owners = {ref: simulation.snapshot.table(ref.kind)[ref.key] for ref in refs}
    # A move that waits for a new node is for a hard rule, which the scheduler keeps on any node.
    is_better = move.landing.is_better if move.landing else lambda _: True
    return Surge(move.pod, original, owners, is_better, cluster, clock, timeouts)


def _original_of(move: PlannedMove, simulation: Simulation, cluster: Cluster) -> Original:
    pod = move.pod
    if move.replacement is None or pod.owner is None:
        return Original(pod.namespace, pod.name, pod.uid)
    owner = simulation.snapshot.owner(pod.namespace, pod.owner)
    return Original(
        namespace=pod.namespace,
        name=pod.name,
        uid=pod.uid,
        owner=pod.owner,
        min_ready_seconds=owner.spec.min_ready_seconds if owner else 0,
        siblings=frozenset(each.uid for each in cluster.pods_owned_by(pod.namespace, pod.owner)),
    )
