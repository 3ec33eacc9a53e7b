"""`resume`: ends the back-offs and the hold of a namespace, or of one workload."""

import re
import threading
from datetime import UTC, datetime

from resettle.cli.sources import Source
from resettle.cluster.cache.reading import read_workloads
from resettle.coordination.home import find_home, namespace_exists
from resettle.coordination.memory_store import MemoryStore
from resettle.coordination.resume import resume as end_pauses
from resettle.errors import InputError
from resettle.model.workloads import Workload
from resettle.wording import printable

_TARGET = re.compile(r"(?P<namespace>[a-z0-9-]+)(/((?P<kind>[A-Za-z0-9]+)/)?(?P<name>[^/\s]+))?")


def resume(source: Source, target: str) -> None:
    given = _TARGET.fullmatch(target)
    if given is None:
        raise InputError(f"Give NAMESPACE, NAMESPACE/NAME or NAMESPACE/KIND/NAME, not {printable(target)!r}.")
    namespace = given["namespace"]

    def is_meant(workload: Workload) -> bool:
        is_of_kind = given["kind"] is None or given["kind"].lower() == workload.kind.lower()
        return workload.namespace == namespace and is_of_kind and given["name"] in (None, workload.name)

    api = source.api
    memory_map = find_home(api, source.operator_namespace).memory_map(api)
    store = MemoryStore(memory_map)
    store.load()
    snapshot = read_workloads(api, namespace, threading.Event())
    store.memory.review(snapshot, namespace)
    ended = end_pauses(store.memory, snapshot, is_meant, datetime.now(UTC))
    if ended:
        store.save()
    elif namespace_exists(api, namespace) is False:
        raise InputError(f"There is no namespace {namespace}.")
    else:
        ended.append(f"Nothing to end: the {memory_map.description} has no back-off and no damage for {target}.")
    if given["name"]:
        ended.append(f"If other workloads hold its namespace, that ends with: resettle resume {namespace}")
    for line in ended:
        print(printable(line))
