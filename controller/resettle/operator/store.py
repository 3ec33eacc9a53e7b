"""Keeps the operator's memory in its ConfigMap."""

from datetime import UTC, datetime
from typing import TypeVar

from resettle.cluster.client.retries import has_status
from resettle.cluster.resources.memory import MemoryMap
from resettle.errors import ClusterError
from resettle.operator.memory import Memory

_CONFLICTS = 3
_T = TypeVar("_T")


class Store:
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
            raise ClusterError(
                f"The ConfigMap {self._map.name} cannot be read: {error}. Mend it, or delete it to start afresh."
            ) from None
        self.memory = Memory(
            _merged([each.intents for each in self._versions], self.memory.intents, theirs.intents),
            _merged([each.histories for each in self._versions], self.memory.histories, theirs.histories),
        )
        self._versions = [theirs]

    def save(self) -> None:
        conflicts = 0
        while self._versions != [self.memory]:
            written = Memory(dict(self.memory.intents), dict(self.memory.histories))
            if written not in self._versions:
                self._versions.append(written)
            try:
                self._map.write(written.encode())
                self._versions = [written]
            except ClusterError as error:
                conflicts += 1
                if not has_status(error, 409) or conflicts == _CONFLICTS:
                    raise
                self.load()


def _merged(versions: list[dict[str, _T]], ours: dict[str, _T], theirs: dict[str, _T]) -> dict[str, _T]:
    changed = {key for version in versions for key in version.keys() | ours.keys() if version.get(key) != ours.get(key)}
    return {key: value for key, value in theirs.items() if key not in changed} | {
        key: value for key, value in ours.items() if key in changed
    }
