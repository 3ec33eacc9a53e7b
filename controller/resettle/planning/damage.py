"""Finds which moves have damaged a workload, for as long as that lasts."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from resettle.model.kinds import KINDS
from resettle.model.owners import Owner
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, workload_of
from resettle.planning.back_off import failed_late, last_counted

# A crash-looping pod can be Ready for a moment after each restart.
_STEADY_AFTER_RESTART = timedelta(minutes=1)
_RESTARTS_OF_A_LOOP = 5
# An operator's own kind that has fewer pods may lack them, or be scaled down or deleted. Nothing we read tells which.
_UNSEEN_OWNER_FOR = timedelta(days=1)


def reviewed(moves: Sequence[PodMove], snapshot: Snapshot) -> list[PodMove]:
    """Note which finished moves have recovered, and which have failed since. The others are returned as they are."""
    now = snapshot.taken_at
    result = list(moves)
    for position, move in enumerate(moves):
        if move.is_damage:
            if not _has_same_revision(move, snapshot) or not _is_still_down(move, snapshot):
                # A pod that flaps can be Ready at this one look, so it is watched as after its move.
                result[position] = move.with_status(recovered_at=now)
        elif _has_failed_since(move, snapshot):
            result[position] = _as_failed(move, result, now)
    return result


def revision_of(snapshot: Snapshot, workload: Workload) -> str:
    """Return a value that changes with the workload's template. It is empty if the workload is gone or not built in."""
    owner = _owner(snapshot, workload)
    if owner is None:
        return ""
    # The generation comes last, since it also changes whenever an autoscaler scales the workload.
    revision = owner.metadata.annotations.revision or owner.status.update_revision or owner.metadata.generation
    return f"{owner.metadata.uid}/{revision}"


def is_crash_looping(pod: Pod, now: datetime) -> bool:
    return pod.restarts >= _RESTARTS_OF_A_LOOP and not _is_steady(pod, now)


def _as_failed(move: PodMove, moves: list[PodMove], now: datetime) -> PodMove:
    status = move.status
    if status.recovered_at:
        return move.with_status(recovered_at=None)
    message = f"{status.replacement} was Ready{f' on {status.node}' if status.node else ''}, and is no longer."
    failed = move.with_status(phase="Failed", outcome="NotReady", cause="NotRunning", message=message, finished_at=now)
    last = last_counted(each for each in moves if each.workload == move.workload).get(move.workload)
    return failed_late(failed, last.status.counters if last else None, now)


def _is_still_down(move: PodMove, snapshot: Snapshot) -> bool:
    if replacement := _replacement(move, snapshot):
        return not _is_steady(replacement, snapshot.taken_at)
    # The replacement was never made, or another pod has taken its place.
    workload = move.workload
    ready_before = move.spec.ready_before
    in_namespace = (pod for pod in snapshot.pods.values() if pod.namespace == move.namespace)
    pods = [pod for pod in in_namespace if pod.active and workload_of(snapshot, pod) == workload]
    ready = sum(_is_steady(pod, snapshot.taken_at) for pod in pods)
    owner = _owner(snapshot, workload)
    if owner is None:
        may_want_more = snapshot.taken_at - (move.status.finished_at or move.spec.started_at) < _UNSEEN_OWNER_FOR
        return ready < ready_before and (ready < len(pods) or may_want_more)
    if workload.kind == "Job":
        return not owner.finished and ready < ready_before
    wanted = owner.spec.replicas
    return len(pods) < wanted or ready < min(wanted, ready_before)


def _has_failed_since(move: PodMove, snapshot: Snapshot) -> bool:
    pod = _replacement(move, snapshot)
    if pod is None or pod.ready:
        return False
    until = move.watched_until
    well_since = move.status.recovered_at or move.status.finished_at
    if until is None or well_since is None or not _has_same_revision(move, snapshot):
        return False
    if pod.created and pod.created > well_since:
        return False  # A StatefulSet gives its later pods the same name.
    node = snapshot.nodes.get(pod.node)
    if node and not node.ready:
        return False  # The loss of its node is no fault of the move.
    changes = (each.last_transition_time for each in pod.status.conditions if each.type == "Ready")
    return (next(changes, None) or snapshot.taken_at) < until


def _has_same_revision(move: PodMove, snapshot: Snapshot) -> bool:
    return revision_of(snapshot, move.workload) == move.spec.revision


def _replacement(move: PodMove, snapshot: Snapshot) -> Pod | None:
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
