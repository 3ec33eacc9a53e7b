"""A pod that is being judged, and the facts that several checks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

from resettle.model.budgets import Budget
from resettle.model.owners import Owner
from resettle.model.pods import Pod
from resettle.model.topology_labels import bound_to
from resettle.model.workloads import Workload, workload_of
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.checks.local_storage import last_copies
from resettle.planning.damage import is_crash_looping
from resettle.planning.placement.candidate_nodes import CandidateNodes, find_candidate_nodes
from resettle.planning.placement.forecast import Handover
from resettle.planning.placement.placer import Placer
from resettle.planning.placement.prediction import Prediction
from resettle.planning.placement.replacement import Replacements
from resettle.planning.refusal import Refusal
from resettle.planning.restrictions import CLUSTER, Blocks
from resettle.planning.rules import RuleViolation
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import Landing, PlannedMove, Verdict
from resettle.planning.workload_pods import WorkloadPods
from resettle.policy.drain import Flag
from resettle.strategies.base import Tier

_MOST_ALTERNATIVES = 3
# From this chance up, one of a surge's three tries is more likely than not to land well.
_FAIR_CHANCE_FOR_SURGE = 25


class Candidate:
    """Each fact is worked out when a check first asks, so a pod that an early check stops costs little."""

    def __init__(
        self,
        simulation: Simulation,
        pod: Pod,
        violations: list[RuleViolation],
        exemptions: frozenset[Exemption],
        judge: Callable[[Simulation, Pod, list[RuleViolation]], Verdict],
    ) -> None:
        self._simulation = simulation
        self.pod = pod
        self.violations = violations  # All of one tier.
        self.rule = violations[0].rule
        self.tier = violations[0].violation.tier
        self.exemptions = exemptions | self.rule.exemptions
        if self.tier == Tier.RENEWAL:
            self.exemptions |= {Exemption.RENEWAL}
        if not pod.ready:
            self.exemptions |= {Exemption.BROKEN_POD}
        if self.tier == Tier.RENEWAL and not pod.ready:
            self.exemptions |= {Exemption.BROKEN_RENEWAL}
        self.surges = Exemption.SURGE in self.exemptions
        self.judge = judge  # For a check that depends on whether other pods could move.

    @property
    def is_replaced(self) -> bool:
        return not self.pod.finished and self.pod.owner is not None

    def heeds(self, refusal: Refusal) -> bool:
        """Return False if this is a drain, and one of its flags lifts the refusal."""
        drain = self.rule.drain
        if drain is None or refusal.transient:
            return True
        takes_no_ready_pod = self.surges or not self.pod.ready
        return refusal.flag not in drain.flags and not (refusal.flag is Flag.ALLOW_DOWNTIME and takes_no_ready_pod)

    @cached_property
    def workload(self) -> Workload:
        return workload_of(self._simulation.snapshot, self.pod)

    @cached_property
    def workload_pods(self) -> WorkloadPods:
        return self._simulation.workloads.of(self.pod)

    @property
    def has_downtime(self) -> bool:
        is_last = self.workload_pods.size == 1 or not self.workload_pods.others_available(self.pod)
        return self.pod.ready and is_last and not self.surges

    @cached_property
    def owner(self) -> Owner | None:
        """Its direct owner, such as a ReplicaSet, if that is one of Kubernetes' own kinds and exists."""
        return self._simulation.snapshot.owner(self.pod.namespace, self.pod.owner)

    @cached_property
    def deployment(self) -> Owner | None:
        """The owner of its owner."""
        if self.owner is None:
            return None
        return self._simulation.snapshot.owner(self.pod.namespace, self.owner.metadata.controller)

    @cached_property
    def budgets(self) -> list[Budget]:
        return self._simulation.budgets.covering(self.pod)

    @cached_property
    def handover(self) -> Handover:
        return Handover(self.pod, self._simulation.part(Replacements).of(self.pod), self.surges)

    @contextmanager
    def as_scheduled(self) -> Iterator[None]:
        """Meanwhile the model is as the scheduler will find the cluster: the pod has left, or is detached."""
        with self._simulation.without(self.pod), self.handover.original_in_place(self._simulation.scheduler):
            yield

    @property
    def replacement(self) -> Pod:
        """In its most demanding form."""
        return self.handover.forms[0]

    @cached_property
    def nodes(self) -> CandidateNodes:
        """Which nodes would be better."""
        with self._simulation.without(self.pod):
            return find_candidate_nodes(self._simulation, self.handover, self.violations)

    @cached_property
    def may_miss(self) -> bool:
        """Whether any `confidence` could let it move on a chance. A miss must cost no more than a restart."""
        is_cheap = self.surges or (self.tier == Tier.SOFT and self.workload_pods.size > 1)
        if not is_cheap or self._simulation.restriction(CLUSTER, Blocks.CHANCES):
            return False
        # One miss would keep the node in use or too full, and waste the moves of all its other pods.
        return not self.rule.strategy.empties_nodes and self.violations[0].wanted is None

    @property
    def confidence(self) -> int:
        """The least chance of a better landing that will do for it."""
        if not self.may_miss:
            return 100
        wanted = self._simulation.spec.confidence
        return min(wanted, _FAIR_CHANCE_FOR_SURGE) if self.surges else wanted

    @cached_property
    def prediction(self) -> Prediction:
        """Where the scheduler would put the replacement."""
        with self._simulation.without(self.pod):
            return self._simulation.part(Placer).predict(self.handover, self.nodes, self.may_miss)

    @cached_property
    def move(self) -> PlannedMove:
        """The move, for when the checks on its landing have passed."""
        cause = self.violations[0].cause
        lost = last_copies(self._simulation, self.pod)
        if not self.is_replaced:
            return PlannedMove(self.pod, self.workload, cause, last_copies=lost)
        move_with = partial(
            PlannedMove,
            pod=self.pod,
            workload=self.workload,
            downtime=self.has_downtime,
            last_copies=lost,
            surges=self.surges,
            others_available=self.workload_pods.others_available(self.pod),
            is_crash_looping=is_crash_looping(self.pod, self._simulation.snapshot.taken_at),
        )
        if Exemption.NEW_NODE in self.exemptions:
            return move_with(cause=cause, replacement=self.replacement)

        if Exemption.NO_LANDING in self.exemptions:
            # Of several rules, the one that it would move for may have no limit of its own.
            surely_limited = cause if len(self.violations) == 1 else cause._replace(per_node=None)
            return move_with(cause=surely_limited, replacement=self.replacement)

        nodes = self._simulation.scheduler.nodes
        forecast = self.prediction.forecast
        position = self.prediction.expected_node
        to = nodes.names[position]
        tainted = self.prediction.tainted
        good_winners = forecast.winners & self.nodes.better
        others = [name for name in nodes.named(good_winners, _MOST_ALTERNATIVES + 1) if name != to]
        return move_with(
            cause=self.nodes.mended_at(position).cause,
            replacement=bound_to(self._simulation.snapshot, self.replacement, to),
            alternatives=tuple(others[:_MOST_ALTERNATIVES]),
            chance=self.prediction.chance or 100,
            landing=Landing(nodes.index, forecast.winners, self.nodes.better, self.prediction.any_node_ok),
            tainted=frozenset(() if tainted is None else nodes.named(tainted)),
        )
