"""Keeps the memory in the cluster."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from resettle.cluster.client.api import ApiError
from resettle.cluster.client.retries import has_status, is_transient, retry_on_conflict
from resettle.cluster.resources.memory import MemoryMap
from resettle.coordination.memory import Memory
from resettle.errors import ClusterError

_MOST_ATTEMPTS = 3
_T = TypeVar("_T")


class MemoryStore:
    """For one run: load, change `memory`, save. What someone else writes meanwhile is kept."""

    def __init__(self, memory_map: MemoryMap) -> None:
        self._map = memory_map
        self.memory = Memory()
        # What the object may hold, as far as this run knows. A write that got no answer may have gone through.
        self._versions = [Memory()]

    @property
    def has_room_for_an_intent(self) -> bool:
        return self.memory.bytes_of_intents < self._map.most_bytes_of_intents

    def load(self) -> None:
        """Reads the object, and puts the changes that are not saved yet on top of it."""
        self._read()

    def _read(self) -> None:
        data = self._map.read()
        try:
            theirs = Memory.decode(data, datetime.now(UTC))
        except ValueError as error:
            # Taking it for empty would end every back-off, and hide the moves under way.
            raise ClusterError(
                f"The {self._map.description} cannot be read: {error}. Mend it, or delete it to start afresh."
            ) from None
        self.memory = Memory(
            _merged([each.intents for each in self._versions], self.memory.intents, theirs.intents),
            _merged([each.workloads for each in self._versions], self.memory.workloads, theirs.workloads),
            _merged([each.past_moves for each in self._versions], self.memory.past_moves, theirs.past_moves),
            _merged([each.ignored for each in self._versions], self.memory.ignored, theirs.ignored),
        )
        self._versions = [theirs]

    def save(self) -> None:
        retry_on_conflict(self._write_if_changed, _MOST_ATTEMPTS)

    def _write_if_changed(self) -> None:
        if self._versions == [self.memory]:
            return
        written = self.memory.copy()
        try:
            self._map.write(written.encode(self._map.most_bytes))
        except ClusterError as error:
            if is_transient(error) and written not in self._versions:
                self._versions.append(written)
            if has_status(error, 409):
                self._read()
            raise
        self._versions = [written]


class OptionalMemoryStore(MemoryStore):
    """For a run that goes on without the memory where it may not use it. `say` is told so, once."""

    def __init__(self, memory_map: MemoryMap, say: Callable[[str], None]) -> None:
        super().__init__(memory_map)
        self._say = say
        self._has_said = False

    def load(self) -> None:
        self._unless_refused(super().load, "This run knows of no earlier one, and later runs will not know of it.")

    def save(self) -> None:
        self._unless_refused(super().save, "Later runs may not know how this one's moves went.")

    def _unless_refused(self, request: Callable[[], None], consequence: str) -> None:
        """It asks each time, since an API server that starts refuses everyone for a moment."""
        try:
            request()
        except ApiError as error:
            if is_transient(error):
                raise
            if not self._has_said:
                self._say(f"{consequence} {error}")
            self._has_said = True


def _merged(versions: list[dict[str, _T]], ours: dict[str, _T], theirs: dict[str, _T]) -> dict[str, _T]:
    """Ours for each key that we have changed, and theirs for the rest."""
    changed = set()
    for version in versions:
        changed |= {key for key in version.keys() | ours.keys() if version.get(key) != ours.get(key)}
    merged = {key: value for key, value in theirs.items() if key not in changed}
    return merged | {key: value for key, value in ours.items() if key in changed}
