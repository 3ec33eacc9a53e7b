"""A cluster in the middle of resettle's own moves, as it will be when they are over."""

from msgspec.structs import replace

from resettle.model.detached import is_detached
from resettle.model.leftovers import Leftovers
from resettle.model.snapshot import Snapshot
from resettle.wording import listed


def at_rest(snapshot: Snapshot) -> Snapshot:
    """Our taints are gone. A detached pod is leaving: it takes room, and counts for no rule."""
    steered = [node for node in snapshot.nodes.values() if node.steering_taint]
    detached = [pod for pod in snapshot.pods.values() if is_detached(pod) and not pod.terminating]
    if not steered and not detached:
        return snapshot
    result = snapshot.copy()
    for node in steered:
        result.nodes[node.name] = node.without_steering_taint()
    for pod in detached:
        result.pods[pod.key] = replace(pod, deleted=snapshot.taken_at)
    leftovers = Leftovers.among(detached, steered).due_by(snapshot.taken_at)
    if names := [*(pod.key for pod, _ in leftovers.pods), *leftovers.nodes]:
        result.notes.append(f"An earlier run has left {listed(names)} detached or tainted. To undo that: resettle undo")
    return result
