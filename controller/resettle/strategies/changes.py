"""The changes in a cluster that can give a strategy work, for runOnChange."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from resettle.model.known_keys import Meaning
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.model.quantities import amounts
from resettle.model.taints import CORDON, Taint


class ChangeKind(Enum):
    NEW_ROOM = auto()  # A node joins, gets Ready, grows, is uncordoned or loses a taint.
    TAINTED = auto()
    RELABELLED = auto()
    UNSCHEDULABLE_POD = auto()


class ClusterChange(NamedTuple):
    kind: ChangeKind
    message: str
    taint: Taint | None = None
    label: str = ""  # This is the key.

    @classmethod
    def of_pod(cls, pod: Pod) -> "ClusterChange":
        return cls(ChangeKind.UNSCHEDULABLE_POD, f"the pod {pod.key} fits nowhere")


def node_changes(before: Node | None, node: Node) -> Iterator[ClusterChange]:
    """Heartbeats, images, annotations and resettle's own taint are none."""
    subject = f"the node {node.name}"
    if room := _new_room(before, node):
        yield ClusterChange(ChangeKind.NEW_ROOM, f"{subject} {room}")
    if before is None:
        return
    for taint in sorted(_taints(node) - _taints(before), key=str):
        what = "was cordoned" if taint == CORDON else f"got the taint {taint}"
        yield ClusterChange(ChangeKind.TAINTED, f"{subject} {what}", taint=taint)
    for key in sorted({key for key, _ in node.metadata.labels.items() ^ before.metadata.labels.items()}):
        yield ClusterChange(ChangeKind.RELABELLED, f"the label {key} of {subject} changed", label=key)


def _new_room(before: Node | None, node: Node) -> str:
    if not node.ready or node.spec.unschedulable:
        return ""
    if before is None:
        return "joined"
    if not before.ready:
        return "became Ready"
    for taint in sorted(_taints(before) - _taints(node), key=str):
        # An autoscaler sets and removes its soft taint all day.
        if taint.effect != "PreferNoSchedule" or not taint.means(Meaning.SYSTEM):
            return "was uncordoned" if taint == CORDON else f"lost the taint {taint}"
    had = amounts(before.status.allocatable)
    grown = (name for name, amount in amounts(node.status.allocatable).items() if amount > had.get(name, 0))
    return next((f"has more {name}" for name in grown), "")


def _taints(node: Node) -> set[Taint]:
    """A cordon counts as its taint, which the node controller adds only a moment later."""
    taints = set(node.without_steering_taint().spec.taints) - {CORDON}
    return taints | {CORDON} if node.spec.unschedulable else taints
