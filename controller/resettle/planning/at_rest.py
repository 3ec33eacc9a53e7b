"""A cluster in the middle of resettle's own moves, as it will be when they are over."""

from collections.abc import Container

from msgspec.structs import replace

from resettle.model.detached import is_detached
from resettle.model.leftovers import Leftovers
from resettle.model.snapshot import Snapshot
from resettle.wording import listed


def at_rest(snapshot: Snapshot, left_detached: Container[str]) -> Snapshot:
    """Our taints are gone. A pod whose surge is under way is leaving: it takes room, and counts for no rule."""
    leftovers = Leftovers.among(snapshot.pods.values(), snapshot.nodes.values())
    if not leftovers.deadlines:
        return snapshot
    result = snapshot.copy()
    for name in leftovers.nodes:
        result.nodes[name] = snapshot.nodes[name].without_steering_taint()
    for pod, marks in leftovers.pods:
        if is_detached(pod) and marks.until > snapshot.taken_at and pod.uid not in left_detached:
            result.pods[pod.key] = replace(pod, deleted=snapshot.taken_at)

    overdue = leftovers.due_by(snapshot.taken_at)
    if names := [*(pod.key for pod, _ in overdue.pods), *overdue.nodes]:
        result.notes.append(f"An earlier run has left {listed(names)} detached or tainted. To undo that: resettle undo")
    return result
