"""NodeHeldByVolume: nodes that should go, and cannot."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.advice.volume_locations import Disk
from resettle.model.known_keys import Meaning
from resettle.model.pods import Pod
from resettle.scheduler.arrays import Floats, Mask
from resettle.scheduler.plugins.taint_toleration import untolerated
from resettle.wording import listed

# The share of a node's cpu and memory below which it is nearly empty.
_NEARLY_EMPTY = 0.15


class _HeldPod(NamedTuple):
    key: str
    node_state: str  # Why the node should go, such as "is cordoned".
    disk: Disk


def node_held_by_volume(context: AdviceContext) -> Iterator[Finding]:
    if not context.with_claims:
        return
    for name, pods in _held_pods(context).items():
        first, *others = sorted(pods, key=lambda pod: pod.key)
        volume = context.places.describe(first.disk)
        message = f"It {first.node_state}, but no other node can take {first.key}: its {volume}."
        if others:
            message += f" Likewise {listed(pod.key for pod in others)}."
        move = "the data to a volume that other nodes reach, or rebuild the replica elsewhere from its peers."
        fix = f"Move {move}" if first.disk.place.host else f"Add a node that the volume reaches. Or move {move}"
        yield Finding("NodeHeldByVolume", f"Node/{name}", message, fix, len(pods))


def _held_pods(context: AdviceContext) -> dict[str, list[_HeldPod]]:
    """For each node that should go, the pods that a volume keeps on it."""
    nodes = context.nodes
    load = _load(context)
    nearly_empty = _nearly_empty(load, nodes.ready)
    held: dict[str, list[_HeldPod]] = defaultdict(list)
    for pod in chain.from_iterable(context.with_claims.values()):
        at = nodes.index.get(pod.node)
        if at is None or not nodes.ready[at]:
            continue
        state = _cordon_or_taint(context, pod, at)
        should_go = state or nearly_empty[at]
        if not should_go or not context.in_scope(pod):
            continue
        disk = _holding(context, pod, at)
        if disk is None:
            continue
        if not state and not disk.place.host and context.asks_for_spread(pod):
            continue  # It is meant to keep a node in this zone.
        state = state or f"is nearly empty ({load[at]:.0%} requested)"
        held[pod.node].append(_HeldPod(pod.key, state, disk))
    return held


def _load(context: AdviceContext) -> Floats:
    requested = context.scheduler.state.requested
    shares = [requested[name] / np.maximum(context.nodes.allocatable(name), 1) for name in ("cpu", "memory")]
    load: Floats = np.maximum(*shares)
    return load


def _nearly_empty(load: Floats, ready: Mask) -> Mask:
    """In an idle cluster no node stands out, so a node must also have under half of the others' load."""
    others: Floats = (load[ready].sum() - load) / max(1, int(ready.sum()) - 1)
    return (load < _NEARLY_EMPTY) & (others >= _NEARLY_EMPTY) & (load < others / 2)


def _cordon_or_taint(context: AdviceContext, pod: Pod, at: int) -> str:
    spec = context.nodes.objects[at].spec
    if spec.unschedulable:
        return "is cordoned"
    # A taint that the pod tolerates marks a dedicated node, not one on its way out.
    for taint in spec.taints:
        passes = taint.means(Meaning.UNHEALTHY, Meaning.STARTING, Meaning.PASSING, Meaning.MADE_FOR_ONE_POD)
        if untolerated(taint, pod.shape.tolerations) and not passes:
            return f"has the taint {taint}"
    return ""


def _holding(context: AdviceContext, pod: Pod, at: int) -> Disk | None:
    """The disk that keeps the pod from every other node that would take it."""
    disks = context.places.disks(pod)
    for disk in disks:
        if disk.place.host:
            return disk
    others = context.eligible(pod).copy()
    others[at] = False
    if not disks or not others.any() or (others & context.places.reach(pod)).any():
        return None
    return min(disks, key=lambda disk: np.count_nonzero(disk.place.nodes))
