"""Keeps saying which workloads are worse off, between runs too, until they have recovered."""

import logging
import threading
from datetime import UTC, datetime

from resettle.cluster.cache.reading import read_workloads
from resettle.cluster.client.api import Api
from resettle.cluster.resources.memory import MemoryMap
from resettle.coordination.memory_store import MemoryStore
from resettle.errors import ClusterError
from resettle.operator import status
from resettle.operator.election import Elector
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.planning.damage import PastMove

_LOOK_EVERY_SECONDS = 15.0
_TICK_SECONDS = 0.5

log = logging.getLogger(__name__)


class DamageWatch:
    """While the memory has no damage, a look is one small request."""

    def __init__(
        self, api: Api, namespace: str, policies: Policies, elector: Elector, stopping: threading.Event
    ) -> None:
        self.damage: list[PastMove] = []  # Replaced whole, so that any thread can read it.
        self._api = api
        self._namespace = namespace
        self._policies = policies
        self._elector = elector
        self._stopping = stopping
        self._lock = threading.Lock()

    def run(self) -> None:
        while not self._stopping.is_set():
            leads = self._elector.term() is not None
            if leads:
                self.look()
            self._stopping.wait(_LOOK_EVERY_SECONDS if leads else _TICK_SECONDS)

    def look(self) -> None:
        """Also for the worker, when a run has ended."""
        try:
            with self._lock:
                self.damage = self._reviewed()
                for parsed in self._policies.known.values():
                    self._write_condition(parsed)
        except ClusterError as error:
            log.warning("Cannot tell which workloads are worse off: %s", error)

    def _reviewed(self) -> list[PastMove]:
        store = MemoryStore(MemoryMap(self._api, self._namespace))
        store.load()
        for namespace in sorted({move.namespace for move in store.memory.damage}):
            store.memory.review(read_workloads(self._api, namespace, self._stopping), namespace)
        store.save()
        return store.memory.damage

    def _write_condition(self, parsed: ParsedPolicy) -> None:
        own = [move for move in self.damage if move.policy == parsed.name]
        now = datetime.now(UTC)
        if status.with_damage(parsed, own, now) != parsed.status:
            self._policies.update(parsed.object, lambda fresh: status.with_damage(fresh, own, now))
