"""How many moves may be under way, and which go first, so that whatever keeps new pods from running costs little."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from resettle.model.meta import LONG_AGO
from resettle.model.pod_moves import PodMove
from resettle.model.workloads import Workload
from resettle.planning.restrictions import is_failure
from resettle.planning.verdicts import Landing, PlannedMove

# A replacement usually has a node within this many seconds.
_USUAL_SCHEDULING = 2.0
# Where this many nodes are better and no other could take a pod, pace counts for more than an exact forecast.
_MANY_NODES = 100
# Each only replica that fails after it was Ready is an outage. So at most this many settle at once, or maxInFlight.
_MOST_ONLY_REPLICAS = 5
# Likewise for surges. Each is an extra pod, and a run that is stopped has only seconds to take them all back.
_MOST_SURGES = 10


@dataclass
class _Evidence:
    """What the moves since the last failure have shown about new pods."""

    failed_at: datetime | None = None
    has_been_ready: bool = False
    has_settled: bool = False
    settled_evictions: int = 0

    @property
    def is_proof(self) -> bool:
        """After a failure, Ready is not proof enough."""
        return self.has_settled if self.failed_at else self.has_been_ready


class Proof:
    """What a run's moves have shown so far about whether new pods run: anywhere, in a namespace, and in a workload."""

    def __init__(self, own: Sequence[PodMove], damaged_namespaces: Iterable[str]) -> None:
        self.of_run = _Evidence()
        self.of_namespace: defaultdict[str, _Evidence] = defaultdict(_Evidence)
        self.settled_workloads: set[Workload] = set()
        failures = [(namespace, LONG_AGO) for namespace in damaged_namespaces]
        for move in own:
            if move.status.finished_at and (is_failure(move) or move.status.cause in ("NotCreated", "NotRunning")):
                failures += [(move.namespace, move.status.finished_at)] if move.spec.ready_before else []
        for namespace, at in failures:
            for evidence in (self.of_run, self.of_namespace[namespace]):
                evidence.failed_at = max(at, evidence.failed_at or at)
        for move in own:
            if move.status.available and move.status.outcome in (None, "Ready") and not move.landed_unforeseen:
                self._count(move)

    def must_settle(self, move: PlannedMove) -> bool:
        """A workload's first replacement must settle, and so must the first after a failure."""
        is_proven = self.of_run.is_proof and self.of_namespace[move.pod.namespace].is_proof
        return move.workload not in self.settled_workloads or not is_proven

    def _count(self, move: PodMove) -> None:
        if not move.is_open:
            self.settled_workloads.add(move.workload)
        # A Job's pod is not made to settle, so it shows nothing of how long new pods last.
        has_settled = not move.is_open and move.owner_kind != "Job"
        for evidence in (self.of_run, self.of_namespace[move.namespace]):
            if move.spec.started_at >= (evidence.failed_at or LONG_AGO):
                evidence.has_been_ready = True
                evidence.has_settled |= has_settled
                evidence.settled_evictions += has_settled and not move.surges and move.spec.seconds.settle > 0


class Pacing:
    """This is for the moves under way at one moment, whoever holds them. Make a new one when another has started."""

    def __init__(self, under_way: Sequence[PodMove], proof: Proof, max_in_flight: int) -> None:
        self.under_way = under_way
        self.proof = proof
        self.in_flight = [move for move in under_way if is_in_flight(move)]
        self.holds_all = any(map(_holds_up_others, under_way))
        self._max_in_flight = max_in_flight
        self._ready_in_flight = [move for move in self.in_flight if move.spec.pod_ready]
        self._of_ready_pods = [move for move in under_way if move.spec.pod_ready]
        self._namespaces = {move.namespace for move in self._of_ready_pods}
        self._workloads = {move.workload for move in under_way}
        self._only_replicas = sum(move.spec.downtime for move in under_way)
        self._surges = sum(move.surges for move in under_way)

    def lets_start(self, move: PlannedMove) -> bool:
        """This needs no Simulation, so it is cheap enough to ask of every waiting move."""
        pod = move.pod
        # A pod that was broken already holds up no healthy one.
        rivals = self._ready_in_flight if pod.ready else self.in_flight
        if self.holds_all or len(rivals) >= self._max_in_flight:
            return False
        # The operator takes its other surges back when it is evicted.
        if pod.is_resettle and self._of_ready_pods:
            return False
        if pod.ready and move.workload in self._workloads and move.workload not in self.proof.settled_workloads:
            return False
        if move.surges:
            # A surge that fails costs nothing, so it needs no proof. Broken workloads then starve no healthy one.
            return self._surges < max(_MOST_SURGES, self._max_in_flight)
        if move.downtime and self._only_replicas >= max(_MOST_ONLY_REPLICAS, self._max_in_flight):
            return False
        # A replacement that fails while it settles costs its pod. Each that has settled allows one more at once.
        unproven = len(self._of_ready_pods) - self._surges
        if pod.ready and unproven >= self._max_in_flight + self.proof.of_run.settled_evictions:
            return False
        if _must_wait(self.proof.of_run, move, bool(rivals), bool(self._of_ready_pods)):
            return False
        any_in_flight = any(other.namespace == pod.namespace for other in rivals)
        evidence = self.proof.of_namespace[pod.namespace]
        return not _must_wait(evidence, move, any_in_flight, pod.namespace in self._namespaces)

    def waits_for_neighbour(self, move: PlannedMove, budgets: set[str], services: set[str]) -> bool:
        """Return whether the move must wait for one that shares its workload, a budget or a Service."""
        if not move.pod.ready:
            return False
        for other in self.under_way:
            if other.namespace != move.pod.namespace:
                continue
            same_workload = other.workload == move.workload
            # If a surge is taken back, the ReplicaSet must not have another new pod to remove.
            if same_workload and (move.surges or other.surges):
                return True
            # Only replicas behind one Service stand in for each other.
            if services.intersection(other.spec.services):
                return True
            if other.status.available:
                continue
            # Only a budget lets a workload be two pods short.
            if same_workload and not budgets:
                return True
            # A budget counts a pod as soon as it is Ready, and knows nothing of minReadySeconds.
            if other.status.phase == "Settling" and (same_workload or budgets.intersection(other.spec.budgets)):
                return True
        return False


def is_in_flight(move: PodMove) -> bool:
    """Return whether it counts toward `maxInFlight`. A pod that was broken may stay so, and gives its place up."""
    if move.completes_room:
        return True  # The next plan must know who has got the room.
    return not move.status.available if move.spec.pod_ready else move.awaits_node


def is_worth_awaiting(move: PodMove, landing: Landing | None, now: datetime) -> bool:
    """Return whether its replacement is about to have a node, and knowing that node makes the next forecast exact."""
    # A StatefulSet makes no pod until the original is gone, which can take long.
    if not move.awaits_node or move.owner_kind == "StatefulSet":
        return False
    if landing and landing.any_node_ok and np.count_nonzero(landing.better) >= _MANY_NODES:
        return False
    return (now - (move.status.eviction_requested_at or move.spec.started_at)).total_seconds() < _USUAL_SCHEDULING


def _must_wait(evidence: _Evidence, move: PlannedMove, any_in_flight: bool, any_under_way: bool) -> bool:
    """Until a move has gone well, whatever is wrong with the cluster or a namespace can cost one pod at a time."""
    # After a failure, and where a miss would be an outage, Ready is not proof enough.
    if evidence.failed_at or move.downtime:
        return not evidence.has_settled and (any_in_flight or any_under_way)
    return not evidence.has_been_ready and any_in_flight


def _holds_up_others(move: PodMove) -> bool:
    status = move.status
    in_doubt = status.phase in ("Evicting", "TakingBack") or (move.surges and not status.detached)
    # A new node changes where every other replacement would land.
    awaits_new_node = move.spec.needs_new_node and is_in_flight(move)
    return in_doubt or status.unschedulable or awaits_new_node


class _Group(IntEnum):
    HAS_OTHER_REPLICAS = 0
    ONLY_REPLICA = 1
    NEEDS_NEW_NODE = 2  # The plan has these last, since they take whatever room the others would need.
    RESETTLE = 3  # The operator's own move ends its run.


class _Risk(NamedTuple):
    """Lower is sturdier."""

    group: _Group
    evicts_first: bool
    fewer_left: int
    keeps_data: bool
    priority: int


class SturdiestFirst:
    """Orders the moves that wait at one moment, so that a failure hits the workloads that can best bear it."""

    def __init__(self, waiting: Iterable[PlannedMove], proof: Proof) -> None:
        self._waiting = waiting
        self._proof = proof

    @cached_property
    def _by_namespace(self) -> dict[str, _Risk]:
        lowest: dict[str, _Risk] = {}
        for move in self._waiting:
            if move.pod.ready:
                risk = _risk(move)
                lowest[move.pod.namespace] = min(risk, lowest.get(move.pod.namespace, risk))
        return lowest

    @cached_property
    def _lowest(self) -> _Risk:
        return min(self._by_namespace.values())

    def is_turn_of(self, move: PlannedMove) -> bool:
        """A surge, and a pod that is not Ready, can cost nothing, so they wait for no other."""
        if not move.pod.ready or (move.surges and not move.needs_new_node and not move.pod.is_resettle):
            return True
        risk = _risk(move)
        if not self._proof.of_run.is_proof:
            return risk == self._lowest
        # Most moves of a long run are of the first group, and so need no look at the others.
        if risk.group > _Group.HAS_OTHER_REPLICAS and risk.group > self._lowest.group:
            return False
        namespace = move.pod.namespace
        return self._proof.of_namespace[namespace].is_proof or risk == self._by_namespace[namespace]


def _risk(move: PlannedMove) -> _Risk:
    pod = move.pod
    group = _Group.ONLY_REPLICA if move.downtime else _Group.HAS_OTHER_REPLICAS
    if move.needs_new_node:
        group = _Group.NEEDS_NEW_NODE
    return _Risk(
        group=_Group.RESETTLE if pod.is_resettle else group,
        evicts_first=not move.surges,
        fewer_left=-move.others_available,
        keeps_data=pod.owner_kind == "StatefulSet" or bool(pod.claim_volumes),
        priority=pod.shape.priority,
    )
