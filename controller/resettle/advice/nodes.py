"""Checks for pods that cannot leave their node: NodeHeldByVolume and StuckOnLostNode."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import numpy as np

from resettle.advice.context import AdviceContext, Disk, Finding, names
from resettle.model.durations import show_duration
from resettle.model.known_keys import Meaning
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.scheduler.arrays import Floats, Mask
from resettle.scheduler.plugins.taint_toleration import untolerated
from resettle.wording import listed

# The share of a node's cpu and memory below which it is nearly empty.
_NEARLY_EMPTY = 0.15

_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


class _HeldPod(NamedTuple):
    key: str
    node_state: str  # Why the node should go, such as "is cordoned".
    disk: Disk


def node_held_by_volume(context: AdviceContext) -> Iterator[Finding]:
    """Find nodes that should be removed, but have a pod whose volume no other node reaches."""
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
    """Return, for each node that should go, the pods that a volume keeps on it."""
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
    """Return the disk that keeps the pod from every other node that would take it."""
    disks = context.places.disks(pod)
    for disk in disks:
        if disk.place.host:
            return disk
    others = context.eligible(pod).copy()
    others[at] = False
    if not disks or not others.any() or (others & context.places.reach(pod)).any():
        return None
    return min(disks, key=lambda disk: np.count_nonzero(disk.place.nodes))


def stuck_on_lost_node(context: AdviceContext) -> Iterator[Finding]:
    """Find StatefulSet pods that wait for a kubelet that is gone."""
    lost = {node.name: node for node in context.nodes.objects if _lost(node)}
    if not lost:
        return
    for workload, pods in context.all_pods.items():
        on_lost = (pod for pod in pods if pod.node in lost and pod.owner_kind == "StatefulSet")
        stuck = [pod for pod in on_lost if not pod.finished and context.in_scope(pod)]
        if stuck:
            hosts = sorted({pod.node for pod in stuck})
            where = listed(_with_time(lost[name], context.snapshot.taken_at) for name in hosts)
            yield Finding(
                "StuckOnLostNode",
                workload.key,
                f"{names(stuck)} {'is' if len(stuck) == 1 else 'are'} on {where}. A StatefulSet replaces a pod only "
                "once it is known to have stopped, so this does not heal until the node answers again.",
                "Do not force-delete the pod: it may still be running, and its data would have two writers. First "
                "make sure that the machine is powered off. Only then delete the Node, or run: kubectl taint node "
                f"{shlex.quote(hosts[0])} {_OUT_OF_SERVICE}=nodeshutdown:NoExecute",
                len(stuck),
            )


def _lost(node: Node) -> bool:
    """A node that reports itself as not Ready still has a kubelet, and one marked out of service is being cleared."""
    taints = {taint.key for taint in node.spec.taints}
    silent = any(c.type == "Ready" and c.status == "Unknown" for c in node.status.conditions)
    return (silent or "node.kubernetes.io/unreachable" in taints) and _OUT_OF_SERVICE not in taints


def _with_time(node: Node, now: datetime) -> str:
    times = (c.last_transition_time for c in node.status.conditions if c.type == "Ready" and c.status == "Unknown")
    since = next(times, None)
    if since is None:
        return f"{node.name} (unreachable)"
    return f"{node.name} (unreachable for {show_duration((now - since).total_seconds())})"
