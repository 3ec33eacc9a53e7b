"""Phrases that several strategies use."""

from resettle.model.meta import HOSTNAME, ZONE
from resettle.scheduler.nodes import Nodes


def domain_of(nodes: Nodes, key: str, node: int) -> str:
    """Such as 'zone a', 'node a1' or 'rack=7'."""
    value = nodes.objects[node].metadata.labels.get(key)
    if key == HOSTNAME or value is None:
        return f"node {nodes.names[node]}"
    return f"zone {value}" if key == ZONE else f"{key}={value}"
