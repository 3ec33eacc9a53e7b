"""Follows the moves that an earlier run left under way, with the same state machine as a live run."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from msgspec.structs import replace

from resettle.cluster.client.failures import Unreachable
from resettle.cluster.client.retries import Outage
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.move import ActiveMove, Original
from resettle.execution.timeouts import Timeouts
from resettle.model.kinds import KINDS
from resettle.model.meta import OwnerReference
from resettle.model.owners import Owner
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, top_owner, workload_of
from resettle.planning.damage import revision_of
from resettle.planning.workload_pods import is_available
from resettle.report.pod_moves import PodMoveStatus

# What kept the operator away may have held the replacement up too, so it gets at least this long from now.
_LEAST_WAIT = 30.0
# After this long, a workload that is short is more likely so for another cause. A nightly run comes sooner.
_TOO_LONG_AGO = timedelta(days=2)


@dataclass(frozen=True)
class UnfinishedMove:
    """All that is written down before an eviction."""

    workload: Workload
    pod: str
    uid: str
    requested_at: datetime
    was_healthy: bool = True
    revision: str | None = None  # Of the workload, if known.
    surged: bool = False  # Its replacement is then older than the request.


class RecoveryResult(Enum):
    NOT_EVICTED = auto()  # The request was never sent, or was refused.
    EVICTED = auto()  # It was granted, and nothing is known to have gone wrong.
    NEVER_READY = auto()


class Recovery:
    def __init__(self, cluster: Cluster, clock: Clock, timeouts: Timeouts) -> None:
        self._cluster = cluster
        self._clock = clock
        self._timeouts = timeouts
        self._moves: dict[UnfinishedMove, ActiveMove] = {}
        self._outage = Outage(timeouts.api_outage)

    def revision_of(self, workload: Workload) -> str:
        return revision_of(self._cluster.snapshot(), workload)

    def what_went_wrong(self, record: UnfinishedMove) -> str:
        error = self._moves[record].creation_error
        return f"No replacement was made: {error}." if error else "No replacement became Ready."

    def owner_of(self, workload: Workload) -> OwnerReference | None:
        snapshot = self._cluster.snapshot()
        if owner := _owner_with_replicas(snapshot, workload):
            return OwnerReference(workload.kind, workload.name, KINDS[workload.kind].api_version, owner.metadata.uid)
        return next((top_owner(snapshot, pod) for pod in self._pods_of(snapshot, workload)), None)

    def status_of(self, record: UnfinishedMove, result: RecoveryResult) -> PodMoveStatus:
        """How a move that is over has ended, as far as that can be told afterwards."""
        now = self._clock.now()
        if result is RecoveryResult.NOT_EVICTED:
            message = "Its run ended before the move did, and the pod was not evicted."
            return PodMoveStatus(phase="Failed", outcome="NotEvicted", message=message, finished_at=now)
        snapshot = self._cluster.snapshot()
        pods = self._pods_of(snapshot, record.workload)
        replacement = self._sole_replacement(record, pods)
        owner = _owner_with_replicas(snapshot, record.workload)
        status = PodMoveStatus(
            phase="Done",
            replacement=replacement.name if replacement else "",
            node=replacement.node if replacement else "",
            outcome="Ready",
            finished_at=now,
        )
        if result is RecoveryResult.NEVER_READY:
            return replace(status, phase="Failed", outcome="NotReady", message=self.what_went_wrong(record))
        if replacement and replacement.ready:
            return replace(status, message=f"{replacement.name} is Ready on {replacement.node}.")
        if owner and sum(is_available(snapshot, pod) for pod in pods) >= owner.spec.replicas:
            return replace(status, message="A later run found its workload with all its pods Ready.")
        message = "The pod has left. Its run ended first, and a later one could not tell what became of it."
        return replace(status, phase="Unknown", outcome="Unknown", message=message)

    def poll(self, unfinished: Iterable[UnfinishedMove]) -> dict[UnfinishedMove, RecoveryResult]:
        """Those of the moves that are over by now. Raises ClusterError once the cluster is out of sight."""
        if problem := self._cluster.problem:
            if self._outage.seconds_left(self._clock.monotonic(), transient=True) <= 0:
                raise Unreachable(problem)
            return {}
        self._outage = Outage(self._timeouts.api_outage)

        results = {}
        for record in unfinished:
            if record not in self._moves:
                self._moves[record] = self._resume(record)
            move = self._moves[record]
            claimed = {each.replacement.uid for each in self._moves.values() if each.replacement}
            while move.advance(claimed):
                pass
            if result := self._result(move, record):
                results[record] = result
        return results

    def _resume(self, record: UnfinishedMove) -> ActiveMove:
        move = ActiveMove(self._original(record), self._cluster, self._clock, self._timeouts.for_recovery())
        now = self._clock.monotonic()
        requested_at = now - (self._clock.now() - record.requested_at).total_seconds()
        gone_at = None
        if move.find_original() is None:
            # Nobody saw it go, so the time-out counts from the request, or from as much later as the least wait needs.
            timeout = self._timeouts.ready
            deadline = max(requested_at + timeout, now + min(timeout, _LEAST_WAIT))
            gone_at = deadline - timeout
        move.resume(requested_at, gone_at)
        return move

    def _original(self, record: UnfinishedMove) -> Original:
        namespace = record.workload.namespace
        snapshot = self._cluster.snapshot()
        found = _direct_owner(snapshot, record.workload)
        if found is None:
            # With no owner to ask, the move is Done as soon as the pod is known to be evicted.
            return Original(namespace, record.pod, record.uid)
        kind, owner = found
        reference = OwnerReference(
            api_version=KINDS[kind].api_version, kind=kind, name=owner.name, uid=owner.metadata.uid
        )
        # Which pods were there before is not known. Any that is not available may be the replacement.
        pods = self._cluster.pods_owned_by(namespace, reference)
        available = frozenset(pod.uid for pod in pods if is_available(snapshot, pod))
        return Original(namespace, record.pod, record.uid, reference, owner.spec.min_ready_seconds, available)

    def _result(self, move: ActiveMove, record: UnfinishedMove) -> RecoveryResult | None:
        if not move.evicted:
            return RecoveryResult.NOT_EVICTED if move.is_over else None
        original = move.find_original()
        if original and original.deleted:
            # The run that follows would not know that this pod's room is about to be free.
            # A pod that is stuck terminating is its node's fault, and no reason for its workload to back off.
            is_stuck = (self._clock.now() - original.deleted).total_seconds() > self._timeouts.ready
            return RecoveryResult.EVICTED if is_stuck else None
        workload = record.workload
        snapshot = self._cluster.snapshot()
        owner = _owner_with_replicas(snapshot, workload)
        has_changed = record.revision not in (None, revision_of(snapshot, workload))
        is_long_ago = self._clock.now() - record.requested_at > _TOO_LONG_AGO
        if owner is None or has_changed or is_long_ago or not record.was_healthy:
            return RecoveryResult.EVICTED
        # The pod that was taken for the replacement may not be it, so the whole workload has the last word.
        available = [pod for pod in self._pods_of(snapshot, workload) if is_available(snapshot, pod)]
        if len(available) >= owner.spec.replicas:
            return None if any(self._is_settling(pod, record) for pod in available) else RecoveryResult.EVICTED
        has_failed = move.is_over and (move.is_overdue or move.creation_error is not None)
        return RecoveryResult.NEVER_READY if has_failed else None

    def _pods_of(self, snapshot: Snapshot, workload: Workload) -> list[Pod]:
        return [pod for pod in self._cluster.pods_of(workload.namespace) if workload_of(snapshot, pod) == workload]

    def _sole_replacement(self, record: UnfinishedMove, pods: list[Pod]) -> Pod | None:
        """Nothing links a new pod to the one that it replaces, so it is named only where no other could be it."""
        earliest = record.requested_at.replace(microsecond=0)
        latest = record.requested_at + timedelta(seconds=self._timeouts.ready)
        made_since = (pod for pod in pods if pod.created and earliest <= pod.created <= latest)
        new = [pod for pod in made_since if pod.active and pod.uid != record.uid]
        if record.workload.kind == "StatefulSet":
            return next((pod for pod in new if pod.name == record.pod), None)
        moves = sum(each.workload == record.workload for each in self._moves)
        return new[0] if len(new) == moves == 1 and not record.surged else None

    def _is_settling(self, pod: Pod, record: UnfinishedMove) -> bool:
        # Creation times are in whole seconds.
        is_new = pod.created is not None and pod.created >= record.requested_at.replace(microsecond=0)
        if not is_new or pod.ready_since is None:
            return False
        return (self._clock.now() - pod.ready_since).total_seconds() < self._timeouts.settle


def _owner_with_replicas(snapshot: Snapshot, workload: Workload) -> Owner | None:
    """None if it is gone, or is of a kind that does not say how many pods it wants."""
    if workload.kind not in ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"):
        return None
    owner: Owner | None = snapshot.table(workload.kind).get(f"{workload.namespace}/{workload.name}")
    return owner


def _direct_owner(snapshot: Snapshot, workload: Workload) -> tuple[str, Owner] | None:
    """The kind and the object that make the workload's pods."""
    if workload.kind != "Deployment":
        owner = _owner_with_replicas(snapshot, workload)
        return (workload.kind, owner) if owner else None
    in_use = [each for each in snapshot.replica_sets.values() if each.spec.replicas and _belongs_to(each, workload)]
    # During a rollout there are several, and the newest is the one that grows.
    newest = max(in_use, key=lambda each: each.metadata.creation_timestamp or snapshot.taken_at, default=None)
    return ("ReplicaSet", newest) if newest else None


def _belongs_to(replica_set: Owner, workload: Workload) -> bool:
    controller = replica_set.metadata.controller
    if controller is None:
        return False
    return Workload(replica_set.metadata.namespace, controller.kind, controller.name) == workload
