"""A cluster in the middle of resettle's own moves, as it will be when they are over."""

from collections.abc import Container
from dataclasses import replace as with_fields
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from resettle.model.delta import Delta
from resettle.model.detached import Marks, is_detached
from resettle.model.snapshot import Snapshot
from resettle.wording import listed


class AtRest:
    """Our taints are gone. A pod whose surge is under way is leaving: it takes room, and counts for no rule."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._notes = snapshot.notes
        # By kind and key, the objects that have our marks, as they really are.
        self._marked: dict[tuple[str, str], Any] = {}
        found = Marks.among(snapshot.pods.values(), snapshot.nodes.values())
        self._marked |= {("Pod", pod.key): pod for pod, _ in found.pods}
        self._marked |= {("Node", name): snapshot.nodes[name] for name in found.nodes}

    def notes(self, now: datetime) -> list[str]:
        """The snapshot's own, and one on what should have been put back by now."""
        overdue = _marks_of(self._marked).due_by(now)
        names = [*sorted(pod.key for pod, _ in overdue.pods), *sorted(overdue.nodes)]
        if not names:
            return self._notes
        note = f"An earlier run has left {listed(names)} detached or tainted. To undo that: resettle undo"
        return [*self._notes, note]

    def first_snapshot(self, staying: Container[str]) -> Snapshot:
        """`staying` has the UIDs of pods whose surges are given up. With no marks, this is the given snapshot."""
        if not self._marked:
            return self._snapshot
        result = self._snapshot.copy()
        for (kind, key), item in self._without_marks(result.taken_at, staying).items():
            result.table(kind)[key] = item
        result.notes = self.notes(result.taken_at)
        return result

    def delta(self, delta: Delta, staying: Container[str]) -> Delta:
        """It has every marked object, since a surge's time may have run out."""
        objects = self._marked | delta.objects
        found = _marks_of(objects)
        keys = [*(("Pod", pod.key) for pod, _ in found.pods), *(("Node", name) for name in found.nodes)]
        self._marked = {key: objects[key] for key in keys}
        return with_fields(delta, objects=objects | self._without_marks(delta.taken_at, staying))

    def _without_marks(self, now: datetime, staying: Container[str]) -> dict[tuple[str, str], Any]:
        found = _marks_of(self._marked)
        objects: dict[tuple[str, str], Any] = {}
        for name in found.nodes:
            objects["Node", name] = self._marked["Node", name].without_steering_taint()
        for pod, marks in found.pods:
            if is_detached(pod) and marks.until > now and pod.uid not in staying:
                objects["Pod", pod.key] = replace(pod, deleted=now)
        return objects


def _marks_of(objects: dict[tuple[str, str], Any]) -> Marks:
    pods = (item for (kind, _), item in objects.items() if kind == "Pod" and item)
    nodes = (item for (kind, _), item in objects.items() if kind == "Node" and item)
    return Marks.among(pods, nodes)
