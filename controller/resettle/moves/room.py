"""What `reconcile` sees of the room that a move makes: the Pending pod, its node, and the other moves for it."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from resettle.model.nodes import Node
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.model.quantities import amount

_CLOCK_SKEW = timedelta(seconds=5)
_UNPROVEN = ("Detached", "Scheduling", "Starting", "Settling")


class RoomView(NamedTuple):
    waiting: Pod | None  # The room is for this pod. None once it no longer waits.
    has_unproven_moves: bool  # The replacement of another move for this room has yet to settle.
    # The rest is gathered only in the phase Binding.
    bound: Pod | None = None  # That pod, or one like it that had been waiting too, has got the node.
    leaving: tuple[Pod, ...] = ()  # These still hold a part of the room.


def look_at_room(
    watched: Callable[[str, str], Any], pods_on: Callable[[str], list[Pod]], move: PodMove, on_record: Iterable[PodMove]
) -> RoomView | None:
    wanted = move.spec.room_for
    if wanted is None:
        return None
    others = [other for other in on_record if move.makes_room_with(other)]
    waiting = next((pod for pod in pods_on("") if pod.uid == wanted.pod_uid and pod.active), None)
    view = RoomView(waiting, any(other.status.phase in _UNPROVEN for other in others))
    if move.status.phase != "Binding":
        return view

    on_node = [pod for pod in pods_on(wanted.node) if not pod.finished]
    if waiting is None:
        return view._replace(bound=next((pod for pod in on_node if pod.uid == wanted.pod_uid), None))
    since = (move.status.eviction_requested_at or move.spec.started_at) - _CLOCK_SKEW
    bound = next((pod for pod in on_node if _is_like(pod, waiting) and _has_waited_until(pod, since)), None)
    going = (each for each in (move, *others) if each.is_under_way or each.status.evicted)
    originals = ((watched("Pod", each.pod_key), each.spec.pod_uid) for each in going)
    leaving = [pod for pod, uid in originals if pod and pod.uid == uid]
    # The plan may also have counted on the room of pods that others are removing.
    node = watched("Node", wanted.node)
    staying = [pod for pod in on_node if not pod.terminating]
    if node and _has_room(node, staying, waiting) and not _has_room(node, on_node, waiting):
        leaving += [pod for pod in on_node if pod.terminating]
    return view._replace(bound=bound, leaving=tuple(leaving))


def _is_like(pod: Pod, waiting: Pod) -> bool:
    """A much smaller pod has not needed this room."""
    is_large = all(2 * pod.held.requests.get(name, 0) >= wanted for name, wanted in waiting.shape.requests.items())
    return is_large and pod.shape.priority >= waiting.shape.priority


def _has_waited_until(pod: Pod, since: datetime) -> bool:
    """Return whether the pod was made before this time, and bound after it."""
    scheduled_at = pod.scheduled_at
    return bool(pod.created and scheduled_at and pod.created < since <= scheduled_at)


def _has_room(node: Node, pods: list[Pod], waiting: Pod) -> bool:
    for resource, wanted in (waiting.shape.requests | {"pods": 1}).items():
        used = sum(pod.holds(resource) for pod in pods)
        if wanted and used + wanted > amount(resource, node.status.allocatable.get(resource, 0)):
            return False
    return True
