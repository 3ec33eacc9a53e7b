"""Ends the pauses and the hold of a namespace, or those of one workload."""

from collections.abc import Callable
from datetime import datetime

from resettle.coordination.memory import IgnoredOwner, Memory
from resettle.model.creation_errors import creation_errors
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload


def resume(memory: Memory, snapshot: Snapshot, is_meant: Callable[[Workload], bool], now: datetime) -> list[str]:
    """Gives one sentence for each thing that it has ended. `snapshot` has the namespace's pods and owners."""
    ended = []
    paused = memory.for_planning(now).pauses
    for key in sorted(memory.workloads):
        if is_meant(Workload.parse(key)):
            # With the record gone, a new pause is the shortest again.
            del memory.workloads[key]
            if key in paused:
                ended.append(f"Ended the back-off of {key}.")

    for move in list(memory.past_moves.values()):
        if is_meant(move.of_workload):
            del memory.past_moves[move.uid]
            if move.failure:
                ended.append(f"Forgot that moving {move.pod} left {move.of_workload.key} worse off.")

    for error in creation_errors(snapshot):
        metadata = error.owner.metadata
        top = metadata.controller
        workload = Workload(metadata.namespace, top.kind if top else error.kind, top.name if top else metadata.name)
        if is_meant(workload) and metadata.uid not in memory.ignored:
            owner = f"{error.kind}/{metadata.name}"
            memory.ignored[metadata.uid] = IgnoredOwner(uid=metadata.uid, namespace=metadata.namespace, owner=owner)
            ended.append(f"Ended the hold of {metadata.namespace}, although {error}.")
    return ended
