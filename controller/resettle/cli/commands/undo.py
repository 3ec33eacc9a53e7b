"""`undo`: puts back every detached pod, and removes every steering taint."""

import sys
from datetime import UTC, datetime

from resettle.cli.sources import Source
from resettle.cluster.changes import ClusterChanges
from resettle.coordination.home import find_home
from resettle.coordination.lease_holder import new_identity
from resettle.coordination.run_lease import RunLease
from resettle.errors import ClusterError
from resettle.execution.clock import Clock
from resettle.execution.undo import undo as undo_leftovers
from resettle.model.detached import DETACHED_LABEL
from resettle.model.leftovers import Leftovers
from resettle.wording import printable


def undo(source: Source) -> None:
    cluster = ClusterChanges(source.api)
    lease = RunLease(source.api, find_home(source.api, source.operator_namespace).namespace, new_identity())
    if not _find(cluster).deadlines:
        print("Nothing to undo: no pod is detached, and no node has the steering taint.")
        return

    waited_for = {""}

    def while_waiting(holder: str) -> None:
        if holder not in waited_for:
            waited_for.add(holder)
            print(printable(f"Waiting for a live run to end: {holder} has the Lease {lease.name}."), file=sys.stderr)

    # A run that is at work could evict an original just as its replacement is removed.
    refusal = lease.take(while_waiting)
    try:
        found = _find(cluster)
        due = found.due_by(datetime.now(UTC)) if refusal else found
        problems = undo_leftovers(cluster, Clock(), due, lambda done: print(printable(done)))
    finally:
        lease.release()
    if not found.deadlines:
        print("Nothing to undo: the run has put everything back.")
    if due != found:
        last = max(found.deadlines)
        problems.append(f"A run may need the rest until {last:%H:%M:%S} UTC, and its Lease cannot be seen. {refusal}")
    if problems:
        raise ClusterError(" ".join(problems))


def _find(cluster: ClusterChanges) -> Leftovers:
    return Leftovers.among(cluster.list_pods("", DETACHED_LABEL), cluster.list_nodes())
