"""What was moved in one namespace, and why the rest stays: the value behind `resettle history`. Its JSON is public."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from resettle.model.pod_moves import PodMove
from resettle.model.targets import Target
from resettle.model.workloads import Workload
from resettle.report.value import Part
from resettle.wording import counted, suggestion

_NO_STAYS = (
    "No event says that a misplaced pod stays. Such events are kept only for an operator's policy that still exists, "
    "and otherwise expire, as a rule after an hour."
)


class Stay(Part, frozen=True, kw_only=True):
    """What a run last told a workload about its misplaced pods."""

    workload: str
    reason: str
    message: str
    policy: str
    run: str
    seen_at: datetime


class History(Part, frozen=True, kw_only=True):
    namespace: str
    # Both are null for a whole namespace.
    workload: str | None = None
    pod: str | None = None
    moves: list[PodMove] = []  # The newest first.
    stays: list[Stay] = []
    notes: list[str] = []


def history_of(target: Target, moves: Sequence[PodMove], stays: Sequence[Stay], owner: Workload | None) -> History:
    """`moves` and `stays` are all of the namespace's. `owner` is the workload of a pod of that name, if one exists."""
    namespace = target.namespace
    # A record with no pod only holds a back-off that an earlier release had begun.
    moves = newest_first([move for move in moves if move.spec.pod])
    stays = sorted(_current(stays, moves), key=lambda stay: (stay.workload, stay.reason, stay.policy))
    if not target.name:
        return History(namespace=namespace, moves=moves, stays=stays, notes=[] if stays else [_NO_STAYS])

    of_pod = moves_of_pod(moves, target.name) if target.may_be("Pod") else []
    if owner or of_pod:
        workload = str(owner or of_pod[0].workload)
        others = sum(move.spec.workload == workload for move in moves) - len(of_pod)
        hint = f"Its workload has {counted(others, 'other move')}: resettle history {namespace}/{workload}"
        return History(
            namespace=namespace,
            workload=workload,
            pod=target.name,
            moves=of_pod,
            stays=[stay for stay in stays if stay.workload == workload],
            notes=[hint] if others > 0 else [],
        )

    known = {*(move.spec.workload for move in moves), *(stay.workload for stay in stays)}
    meant = {workload for workload in known if target.covers(Workload.parse(f"{namespace}/{workload}"))}
    return History(
        namespace=namespace,
        workload=next(iter(meant)) if len(meant) == 1 else str(target).partition("/")[2],
        moves=[move for move in moves if move.spec.workload in meant],
        stays=[stay for stay in stays if stay.workload in meant],
        notes=[] if meant else [_nothing_found(target, known, moves)],
    )


def newest_first(moves: Sequence[PodMove]) -> list[PodMove]:
    return sorted(moves, key=lambda move: (move.spec.started_at, move.name), reverse=True)


def moves_of_pod(moves: Sequence[PodMove], pod: str) -> list[PodMove]:
    """Its own, and those of the pods that it replaced and that replaced it, however many there were."""
    names = {pod}
    while True:
        found = [move for move in moves if move.spec.pod in names or move.status.replacement in names]
        linked = {name for move in found for name in (move.spec.pod, move.status.replacement) if name}
        if linked <= names:
            return found
        names |= linked


def _current(stays: Sequence[Stay], moves: Sequence[PodMove]) -> list[Stay]:
    """An event outlives its cause. It is outdated once a later run has moved that workload, or said something else."""
    news = defaultdict(list)
    for stay in stays:
        news[stay.workload, stay.policy].append((stay.run, stay.seen_at))
    for move in moves:
        # An event's time is in whole seconds.
        news[move.spec.workload, move.spec.policy].append((move.spec.run, move.spec.started_at.replace(microsecond=0)))

    def is_outdated(stay: Stay) -> bool:
        return any(run != stay.run and at > stay.seen_at for run, at in news[stay.workload, stay.policy])

    return [stay for stay in stays if not is_outdated(stay)]


def _nothing_found(target: Target, workloads: set[str], moves: Sequence[PodMove]) -> str:
    names = [*(workload.partition("/")[2] for workload in sorted(workloads)), *(move.spec.pod for move in moves)]
    near = suggestion(target.name, (name for name in names if name != target.name))
    return (
        f"No record names {target}. If such a pod has gone, resettle did not move it, or its record is too old.{near}"
    )
