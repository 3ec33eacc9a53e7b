"""Where the command line finds the Lease and the memory."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from resettle.cluster.cache.reading import FIRST_CONTACT_PATIENCE
from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import has_status, retry_read
from resettle.cluster.resources.lease import operator_namespaces
from resettle.cluster.resources.memory import MemoryMap, MemoryOnLease
from resettle.coordination.memory_store import MemoryStore
from resettle.errors import ClusterError, InputError
from resettle.model.kinds import KINDS
from resettle.planning.history import Remembered

_USUAL = "resettle"
# Every cluster has it, and tenants cannot write there.
_WITH_NO_OPERATOR = "kube-system"


@dataclass(frozen=True)
class Home:
    namespace: str
    is_installed: bool

    def memory_map(self, api: Api) -> MemoryMap:
        """In a namespace that nobody has given to resettle, it leaves nothing but its Lease."""
        return MemoryMap(api, self.namespace) if self.is_installed else MemoryOnLease(api, self.namespace)


def find_home(api: Api, given: str | None) -> Home:
    """`given` is the value of --operator-namespace."""
    return retry_read(partial(_find_home, api, given), threading.Event(), FIRST_CONTACT_PATIENCE)


def read_remembered(api: Api, given: str | None) -> tuple[Remembered, list[str]]:
    """For a dry run, which can do without it. Also gives the notes for its report."""
    home = None
    try:
        home = find_home(api, given)
        store = MemoryStore(home.memory_map(api))
        store.load()
    except ClusterError as error:
        # Few who only plan may read kube-system, and with no operator there is seldom anything to miss.
        if home and not home.is_installed and has_status(error, 403):
            return Remembered(), []
        return Remembered(), [f"The back-offs and the damage of earlier runs are not known. {error}"]
    return store.memory.for_planning(datetime.now(UTC)), []


def _find_home(api: Api, given: str | None) -> Home:
    if given is not None:
        if namespace_exists(api, given) is False:
            raise InputError(f"--operator-namespace: there is no namespace {given}.")
        return Home(given, True)
    try:
        found = operator_namespaces(api)
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        found = []
    if _USUAL in found or (not found and namespace_exists(api, _USUAL)):
        return Home(_USUAL, True)
    return Home(min(found), True) if found else Home(_WITH_NO_OPERATOR, False)


def namespace_exists(api: Api, namespace: str) -> bool | None:
    """None if that may not be asked. A list is what every command has the permission for."""
    query = {"fieldSelector": f"metadata.name={namespace}"}
    try:
        return bool(api.json("GET", KINDS["Namespace"].path(), query=query).get("items"))
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return None
