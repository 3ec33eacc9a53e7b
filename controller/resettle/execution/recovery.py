"""Follows the moves that an earlier run left under way, with the same state machine as a live run."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from resettle.cluster.client.failures import Unreachable
from resettle.cluster.client.retries import Outage
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.move import ActiveMove, Original, Phase, pods_of_owner
from resettle.execution.timeouts import Timeouts
from resettle.model.kinds import KINDS
from resettle.model.meta import OwnerReference
from resettle.model.owners import Owner
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload
from resettle.planning.workload_pods import is_available

# What kept the operator away may have held the replacement up too, so it gets a moment more.
_LAST_CHANCE = 30.0


@dataclass(frozen=True)
class UnfinishedMove:
    """All that is written down before an eviction."""

    workload: Workload
    pod: str
    uid: str
    requested_at: datetime


class Fate(Enum):
    NOT_EVICTED = auto()  # The request was never sent, or was refused.
    EVICTED = auto()  # It was granted, and nothing is known to have gone wrong.
    NEVER_READY = auto()


class Recovery:
    def __init__(self, cluster: Cluster, clock: Clock, timeouts: Timeouts) -> None:
        self._cluster = cluster
        self._clock = clock
        self._timeouts = timeouts
        self._moves: dict[UnfinishedMove, ActiveMove] = {}
        self._outage = Outage(timeouts.blind)

    def look(self, unfinished: Iterable[UnfinishedMove]) -> dict[UnfinishedMove, Fate]:
        """Those of the moves that are over by now. Raises ClusterError once the cluster is out of sight."""
        if problem := self._cluster.problem:
            if self._outage.seconds_left(self._clock.monotonic(), transient=True) <= 0:
                raise Unreachable(problem)
            return {}
        self._outage = Outage(self._timeouts.blind)

        fates = {}
        for record in unfinished:
            if record not in self._moves:
                self._moves[record] = self._resume(record)
            move = self._moves[record]
            claimed = {each.replacement.uid for each in self._moves.values() if each.replacement}
            while move.advance(claimed):
                pass
            if fate := self._fate(move):
                fates[record] = fate
        return fates

    def _resume(self, record: UnfinishedMove) -> ActiveMove:
        move = ActiveMove(self._original(record), self._cluster, self._clock, self._timeouts.for_recovery())
        now = self._clock.monotonic()
        requested_at = now - (self._clock.now() - record.requested_at).total_seconds()
        gone_at = None
        if move.find_original() is None:
            # Nobody saw it go. It is taken to have gone at once, unless that leaves less than the last chance.
            gone_at = max(requested_at, now - max(self._timeouts.ready - _LAST_CHANCE, 0.0))
        move.resume(requested_at, gone_at)
        return move

    def _original(self, record: UnfinishedMove) -> Original:
        namespace = record.workload.namespace
        snapshot = self._cluster.snapshot()
        found = _direct_owner(snapshot, record.workload)
        if found is None:
            return Original(namespace, record.pod, record.uid)
        kind, owner = found
        reference = OwnerReference(
            api_version=KINDS[kind].api_version, kind=kind, name=owner.name, uid=owner.metadata.uid
        )
        # Which pods were there before is not known. Any that is not available may be the replacement.
        pods = pods_of_owner(self._cluster, namespace, reference)
        available = frozenset(pod.uid for pod in pods if is_available(snapshot, pod))
        return Original(namespace, record.pod, record.uid, reference, owner.spec.min_ready_seconds, available)

    def _fate(self, move: ActiveMove) -> Fate | None:
        if not move.is_over:
            return None
        if not move.evicted:
            return Fate.NOT_EVICTED
        original = move.find_original()
        if original and original.deleted:
            # The run that follows would not know that this pod's room is about to be free.
            overdue = (self._clock.now() - original.deleted).total_seconds() > self._timeouts.ready
            return Fate.EVICTED if overdue else None
        return Fate.NEVER_READY if move.phase is Phase.FAILED else Fate.EVICTED


def _direct_owner(snapshot: Snapshot, workload: Workload) -> tuple[str, Owner] | None:
    """The kind and the object that make the workload's pods. None if it is gone, or does not say how many it wants."""
    if workload.kind in ("StatefulSet", "ReplicaSet", "ReplicationController"):
        owner = snapshot.table(workload.kind).get(f"{workload.namespace}/{workload.name}")
        return (workload.kind, owner) if owner else None
    if workload.kind != "Deployment":
        return None
    in_use = [each for each in snapshot.replica_sets.values() if each.spec.replicas and _belongs_to(each, workload)]
    # During a rollout there are several, and the newest is the one that grows.
    newest = max(in_use, key=lambda each: each.metadata.creation_timestamp or snapshot.taken_at, default=None)
    return ("ReplicaSet", newest) if newest else None


def _belongs_to(replica_set: Owner, workload: Workload) -> bool:
    controller = replica_set.metadata.controller
    if controller is None:
        return False
    return Workload(replica_set.metadata.namespace, controller.kind, controller.name) == workload
