"""Phrases that several strategies use."""

from resettle.model.meta import HOSTNAME, ZONE
from resettle.scheduler.arrays import Mask
from resettle.scheduler.nodes import Nodes
from resettle.wording import listed

_MOST_CAUSES = 3


def domain_of(nodes: Nodes, key: str, node: int) -> str:
    """Such as 'zone a', 'node a1' or 'rack=7'."""
    value = nodes.objects[node].metadata.labels.get(key)
    if key == HOSTNAME or value is None:
        return f"node {nodes.names[node]}"
    return f"zone {value}" if key == ZONE else f"{key}={value}"


def why_unusable(nodes: Nodes, among: Mask) -> str:
    """Such as 'c1 is cordoned; c2 and c3 have the taint gpu:NoSchedule'. For nodes that some pods may not use."""
    causes = [(~nodes.ready, "is not Ready", "are not Ready"), (nodes.cordoned, "is cordoned", "are cordoned")]
    for taint in sorted(nodes.tainted, key=str):
        if taint.effect != "PreferNoSchedule":
            causes.append((nodes.only(nodes.tainted[taint]), f"has the taint {taint}", f"have the taint {taint}"))
    causes.append((nodes.all, "does not suit the pods", "do not suit the pods"))
    parts = []
    for with_cause, of_one, of_several in causes:
        if names := nodes.named(among & with_cause):
            parts.append(f"{listed(names)} {of_one if len(names) == 1 else of_several}")
            among = among & ~with_cause
    return "; ".join(parts[:_MOST_CAUSES])
