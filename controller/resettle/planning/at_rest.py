"""A cluster in the middle of resettle's own moves, as it will be when they are over."""

from collections.abc import Container
from dataclasses import replace as with_fields
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from resettle.model.delta import Delta
from resettle.model.detached import is_detached
from resettle.model.leftovers import Leftovers
from resettle.model.snapshot import Snapshot
from resettle.wording import listed


class AtRest:
    """Our taints are gone. A pod whose surge is under way is leaving: it takes room, and counts for no rule."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._notes = snapshot.notes
        # By kind and key, the objects that have our marks, as they really are.
        self._marked: dict[tuple[str, str], Any] = {}
        leftovers = Leftovers.among(snapshot.pods.values(), snapshot.nodes.values())
        self._marked |= {("Pod", pod.key): pod for pod, _ in leftovers.pods}
        self._marked |= {("Node", name): snapshot.nodes[name] for name in leftovers.nodes}

    def notes(self, now: datetime) -> list[str]:
        """The snapshot's own, and one on what should have been put back by now."""
        overdue = _leftovers(self._marked).due_by(now)
        names = [*sorted(pod.key for pod, _ in overdue.pods), *sorted(overdue.nodes)]
        if not names:
            return self._notes
        note = f"An earlier run has left {listed(names)} detached or tainted. To undo that: resettle undo"
        return [*self._notes, note]

    def first_snapshot(self, left_detached: Container[str]) -> Snapshot:
        """The given one itself, if nothing in it has our marks."""
        if not self._marked:
            return self._snapshot
        result = self._snapshot.copy()
        for (kind, key), item in self._without_marks(result.taken_at, left_detached).items():
            result.table(kind)[key] = item
        result.notes = self.notes(result.taken_at)
        return result

    def delta(self, delta: Delta, left_detached: Container[str]) -> Delta:
        """It has every marked object, since a surge's time may have run out."""
        objects = self._marked | delta.objects
        leftovers = _leftovers(objects)
        keys = [*(("Pod", pod.key) for pod, _ in leftovers.pods), *(("Node", name) for name in leftovers.nodes)]
        self._marked = {key: objects[key] for key in keys}
        return with_fields(delta, objects=objects | self._without_marks(delta.taken_at, left_detached))

    def _without_marks(self, now: datetime, left_detached: Container[str]) -> dict[tuple[str, str], Any]:
        leftovers = _leftovers(self._marked)
        objects: dict[tuple[str, str], Any] = {}
        for name in leftovers.nodes:
            objects["Node", name] = self._marked["Node", name].without_steering_taint()
        for pod, marks in leftovers.pods:
            if is_detached(pod) and marks.until > now and pod.uid not in left_detached:
                objects["Pod", pod.key] = replace(pod, deleted=now)
        return objects


def _leftovers(objects: dict[tuple[str, str], Any]) -> Leftovers:
    pods = (item for (kind, _), item in objects.items() if kind == "Pod" and item)
    nodes = (item for (kind, _), item in objects.items() if kind == "Node" and item)
    return Leftovers.among(pods, nodes)
