"""Which of resettle's moves have left a workload worse off, for as long as that lasts."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from resettle.model.kinds import KINDS
from resettle.model.meta import Time, Value
from resettle.model.owners import Owner
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, workload_of

# A replacement that stops being Ready this soon after its move is put down to the move.
BLAME_FOR = timedelta(hours=1)
# A crash-looping pod can be Ready for a moment after each restart.
_STEADY_AFTER_RESTART = timedelta(minutes=1)
_RESTARTS_OF_A_LOOP = 5
# An operator's own kind that has fewer pods may lack them, or be scaled down or deleted. Nothing we read tells which.
_UNSEEN_OWNER_FOR = timedelta(days=1)


class PastMove(Value, frozen=True, kw_only=True):
    """The move of a pod that was Ready, once it is over. The memory stores it in this form."""

    namespace: str
    workload: str  # Such as Deployment/web.
    pod: str
    uid: str
    policy: str
    at: Time  # When it ended, or when its replacement recovered.
    revision: str  # From `revision_of`.
    ready_before: int  # The workload's Ready pods.
    replacement: str = ""
    failure: str = ""  # Empty if the replacement was Ready when it was last seen.

    @property
    def of_workload(self) -> Workload:
        return Workload.parse(f"{self.namespace}/{self.workload}")

    @property
    def replacement_key(self) -> str:
        return f"{self.namespace}/{self.replacement}"


def revision_of(snapshot: Snapshot, workload: Workload) -> str:
    """It changes with the workload's template. Empty if the workload is gone, or is of an operator's own kind."""
    owner = _owner(snapshot, workload)
    if owner is None:
        return ""
    # The generation comes last, since it also changes whenever an autoscaler scales the workload.
    revision = owner.metadata.annotations.revision or owner.status.update_revision or owner.metadata.generation
    return f"{owner.metadata.uid}/{revision}"


def damage_among(moves: Iterable[PastMove], snapshot: Snapshot) -> list[PastMove]:
    """The moves whose replacements are missing, Pending or unready now. Each has a `failure`."""
    damage = []
    for move in moves:
        if revision_of(snapshot, move.of_workload) != move.revision:
            continue
        if move.failure:
            if _is_still_down(move, snapshot):
                damage.append(move)
        elif _has_failed_since(move, snapshot):
            damage.append(replace(move, failure=f"{move.replacement} stopped being Ready soon after the move."))
    return damage


def is_crash_looping(pod: Pod, now: datetime) -> bool:
    return pod.restarts >= _RESTARTS_OF_A_LOOP and not _is_steady(pod, now)


def _is_still_down(move: PastMove, snapshot: Snapshot) -> bool:
    if replacement := _replacement(move, snapshot):
        return not _is_steady(replacement, snapshot.taken_at)
    # It was never made, or another pod has taken its place.
    workload = move.of_workload
    in_namespace = (pod for pod in snapshot.pods.values() if pod.namespace == move.namespace)
    pods = [pod for pod in in_namespace if pod.active and workload_of(snapshot, pod) == workload]
    ready = sum(_is_steady(pod, snapshot.taken_at) for pod in pods)
    owner = _owner(snapshot, workload)
    if owner is None:
        may_want_more = snapshot.taken_at - move.at < _UNSEEN_OWNER_FOR
        return ready < move.ready_before and (ready < len(pods) or may_want_more)
    if workload.kind == "Job":
        return not owner.finished and ready < move.ready_before
    wanted = owner.spec.replicas
    return len(pods) < wanted or ready < min(wanted, move.ready_before)


def _has_failed_since(move: PastMove, snapshot: Snapshot) -> bool:
    pod = _replacement(move, snapshot)
    # A StatefulSet gives its later pods the same name.
    if pod is None or pod.ready or (pod.created and pod.created > move.at):
        return False
    node = snapshot.nodes.get(pod.node)
    if node and not node.ready:
        return False  # The loss of its node is no fault of the move.
    changes = (each.last_transition_time for each in pod.status.conditions if each.type == "Ready")
    unready_since = next(changes, None) or snapshot.taken_at
    return unready_since - move.at < BLAME_FOR


def _replacement(move: PastMove, snapshot: Snapshot) -> Pod | None:
    pod = snapshot.pods.get(move.replacement_key)
    return pod if pod and pod.active else None


def _is_steady(pod: Pod, now: datetime) -> bool:
    if not pod.restarts or pod.ready_since is None:
        return pod.ready
    return now - pod.ready_since >= _STEADY_AFTER_RESTART


def _owner(snapshot: Snapshot, workload: Workload) -> Owner | None:
    if workload.kind not in KINDS or KINDS[workload.kind].type is not Owner:
        return None
    owner: Owner | None = snapshot.table(workload.kind).get(f"{workload.namespace}/{workload.name}")
    return None if owner is None or owner.metadata.deletion_timestamp else owner
