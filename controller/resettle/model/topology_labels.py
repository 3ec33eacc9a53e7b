"""From 1.35, the API server copies a node's zone and region to each pod that it binds there."""

from msgspec.structs import replace

from resettle.model.meta import REGION, ZONE, Labels
from resettle.model.pods import Pod, PodLabels
from resettle.model.snapshot import Snapshot

_COPIED_FROM = (1, 35)
_KEYS = (ZONE, REGION)


def without_topology_labels(labels: Labels) -> dict[str, str]:
    return {key: value for key, value in labels.items() if key not in _KEYS}


def before_binding(snapshot: Snapshot, pod: Pod) -> Pod:
    """The pod without the labels that it got from its node."""
    if snapshot.version < _COPIED_FROM or pod.labels.keys().isdisjoint(_KEYS):
        return pod
    return replace(pod, labels=PodLabels(without_topology_labels(pod.labels)))


def bound_to(snapshot: Snapshot, pod: Pod, node: str) -> Pod:
    if snapshot.version < _COPIED_FROM:
        return replace(pod, node=node)
    given = snapshot.nodes[node].metadata.labels
    copied = {key: given[key] for key in _KEYS if key in given}
    return replace(pod, node=node, labels=PodLabels(pod.labels | copied))
