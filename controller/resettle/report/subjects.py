"""Finds the pod or the workload that `explain` is asked about."""

from collections.abc import Sequence

from resettle.errors import InputError
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.targets import Target
from resettle.model.workloads import Workload, pods_by_workload
from resettle.report.history import newest_first
from resettle.report.history_text import in_one_sentence
from resettle.wording import listed, suggestion

_MOST_NAMES = 5000


def find_pod(snapshot: Snapshot, target: Target) -> Pod | None:
    return snapshot.pods.get(f"{target.namespace}/{target.name}") if target.may_be("Pod") else None


def find_workload(snapshot: Snapshot, target: Target, moves: Sequence[PodMove]) -> tuple[Workload, list[Pod]]:
    """For a target that is no pod. `moves` may tell what became of a pod of that name."""
    workloads = pods_by_workload(snapshot)
    meant = sorted(filter(target.covers, workloads))
    if len(meant) > 1:
        raise InputError(f"{target} could be {listed(each.key for each in meant)}. Name one of them.")
    if meant:
        return meant[0], sorted(workloads[meant[0]], key=lambda pod: pod.name)

    missing = f"There is no pod {target}, and no workload of that name with a pod."
    for move in newest_first(moves):
        if target.name in (move.spec.pod, move.status.replacement):
            raise InputError(f"There is no pod {target}. {in_one_sentence(move)} See: resettle history {target}")
    of_another_kind = [each.key for each in workloads if (each.namespace, each.name) == (target.namespace, target.name)]
    if of_another_kind:
        raise InputError(f"{missing} Did you mean {min(of_another_kind)}?")
    near = [workload.key if target.kind else f"{workload.namespace}/{workload.name}" for workload in workloads]
    near = [key for key in (*near, *snapshot.pods) if key.startswith(f"{target.namespace}/")]
    raise InputError(missing + suggestion(str(target), near[:_MOST_NAMES]))
