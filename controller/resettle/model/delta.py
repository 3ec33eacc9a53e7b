"""What has changed in a watched cluster between two looks at it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from resettle.model.owners import FailedCreate
from resettle.model.snapshot import Snapshot


class Change(NamedTuple):
    """Of one object. None stands for one that does not exist."""

    key: str
    before: Any
    after: Any


# By kind. A kind of which nothing has changed is absent.
ChangesByKind = dict[str, list[Change]]


@dataclass(frozen=True)
class Delta:
    taken_at: datetime
    # By kind and key, those that were written since the last look, as they are now. None for one that is gone.
    objects: dict[tuple[str, str], Any]
    # These are whole, as in a Snapshot.
    unreadable: dict[tuple[str, str], str]
    failed_creates: dict[str, FailedCreate]
    scale_ups: dict[str, datetime]

    @classmethod
    def of(cls, snapshot: Snapshot, written: Iterable[tuple[str, str]], taken_at: datetime) -> "Delta":
        objects = {(kind, key): snapshot.table(kind).get(key) for kind, key in written}
        return cls(
            taken_at, objects, dict(snapshot.unreadable), dict(snapshot.failed_creates), dict(snapshot.scale_ups)
        )

    def changes_to(self, snapshot: Snapshot) -> ChangesByKind:
        """Many writes, such as a node's heartbeat, change nothing that a snapshot holds."""
        changes: ChangesByKind = {}
        for (kind, key), after in self.objects.items():
            before = snapshot.table(kind).get(key)
            if before != after:
                changes.setdefault(kind, []).append(Change(key, before, after))
        return changes

    def apply(self, snapshot: Snapshot, changes: ChangesByKind) -> None:
        """`changes` are what `changes_to` has found for this snapshot."""
        snapshot.taken_at = self.taken_at
        snapshot.unreadable = self.unreadable
        snapshot.failed_creates = self.failed_creates
        snapshot.scale_ups = self.scale_ups
        for kind, of_kind in changes.items():
            table = snapshot.table(kind)
            for key, _, after in of_kind:
                if after is None:
                    del table[key]
                else:
                    table[key] = after
