"""Keeps the operator's memory in its ConfigMap."""

from datetime import UTC, datetime
from typing import TypeVar

from resettle.cluster.client.retries import has_status, retry_on_conflict
from resettle.cluster.resources.memory import MemoryMap
from resettle.errors import ClusterError
from resettle.operator.memory import Memory

_MOST_ATTEMPTS = 3
_T = TypeVar("_T")


class MemoryStore:
    """For one run: load, change `memory`, save. What someone else writes meanwhile is kept."""

    def __init__(self, config_map: MemoryMap) -> None:
        self._map = config_map
        self.memory = Memory()
        # What the ConfigMap may hold, as far as this run knows. A write that got no answer may have gone through.
        self._versions = [Memory()]

    def load(self) -> None:
        """Reads the ConfigMap, and puts the changes that are not saved yet on top of it."""
        data = self._map.read()
        try:
            theirs = Memory.decode(data, datetime.now(UTC))
        except ValueError as error:
            # Taking it for empty would end every back-off, and hide the moves under way.
            raise ClusterError(
                f"The ConfigMap {self._map.name} cannot be read: {error}. Mend it, or delete it to start afresh."
            ) from None
        self.memory = Memory(
            _merged([each.intents for each in self._versions], self.memory.intents, theirs.intents),
            _merged([each.workloads for each in self._versions], self.memory.workloads, theirs.workloads),
        )
        self._versions = [theirs]

    def save(self) -> None:
        retry_on_conflict(self._write_if_changed, _MOST_ATTEMPTS)

    def _write_if_changed(self) -> None:
        if self._versions == [self.memory]:
            return
        written = Memory(dict(self.memory.intents), dict(self.memory.workloads))
        if written not in self._versions:
            self._versions.append(written)
        try:
            self._map.write(written.encode())
        except ClusterError as error:
            if has_status(error, 409):
                self.load()
            raise
        self._versions = [written]


def _merged(versions: list[dict[str, _T]], ours: dict[str, _T], theirs: dict[str, _T]) -> dict[str, _T]:
    """Ours for each key that we have changed, and theirs for the rest."""
    changed = set()
    for version in versions:
        changed |= {key for key in version.keys() | ours.keys() if version.get(key) != ours.get(key)}
    merged = {key: value for key, value in theirs.items() if key not in changed}
    return merged | {key: value for key, value in ours.items() if key in changed}
