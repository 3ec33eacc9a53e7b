"""Undoes what a run has left: detached pods and steering taints. For later runs, the operator and `resettle undo`."""

from collections.abc import Callable

from resettle.cluster.client.retries import is_transient
from resettle.errors import ClusterError
from resettle.execution.clock import Clock
from resettle.execution.cluster import Changes
from resettle.execution.put_back import PutBack
from resettle.model.leftovers import Leftovers
from resettle.model.pods import Pod

# For the ReplicaSet controller, which usually takes milliseconds.
_PATIENCE = 15.0
_POLL_SECONDS = 0.2


def undo(cluster: Changes, clock: Clock, leftovers: Leftovers, say: Callable[[str], None]) -> list[str]:
    """Says each thing that it has undone, and returns a sentence for each that it could not."""
    problems = []
    for name, until in sorted(leftovers.nodes.items()):
        try:
            cluster.untaint(name, due_by=until)
            say(f"Removed the steering taint from {name}.")
        except ClusterError as error:
            problems.append(f"{name} still has the steering taint. {error}")

    waiting = [PutBack(cluster, pod, marks) for pod, marks in leftovers.pods]
    give_up_at = clock.monotonic() + _PATIENCE
    while waiting and clock.monotonic() < give_up_at:
        for each in list(waiting):
            try:
                if each.step():
                    waiting.remove(each)
                    say(_what_was_done(each))
            except ClusterError as error:
                if not is_transient(error):
                    waiting.remove(each)
                    problems.append(still_detached(each.pod, each.waiting_for))
        clock.sleep(_POLL_SECONDS if waiting else 0)
    return problems + [still_detached(each.pod, each.waiting_for) for each in waiting]


def still_detached(pod: Pod, why: str) -> str:
    return f"{pod.key} is not back with its ReplicaSet. {why}"


def _what_was_done(put_back: PutBack) -> str:
    if put_back.was_removed:
        return f"Removed {put_back.pod.key}, which was detached, and which no ReplicaSet would adopt."
    return f"Gave {put_back.pod.key} back to its ReplicaSet."
