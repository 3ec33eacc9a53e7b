"""StuckOnLostNode: StatefulSet pods that wait for a kubelet that is gone."""

import shlex
from collections.abc import Iterator
from datetime import datetime

from resettle.advice.context import AdviceContext, names
from resettle.advice.finding import Finding
from resettle.model.durations import show_duration
from resettle.model.nodes import Node
from resettle.wording import listed

_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


def stuck_on_lost_node(context: AdviceContext) -> Iterator[Finding]:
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
