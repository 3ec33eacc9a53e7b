"""VolumeZone: the zone and region labels of bound volumes."""

from collections.abc import Iterator

from resettle.model.meta import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from resettle.model.pods import Pod
from resettle.model.selectors import Requirement, Selector
from resettle.model.storage import PersistentVolume
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import bound_volumes
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.state import State

_MODERN = {ZONE: ZONE, REGION: REGION, LEGACY_ZONE: ZONE, LEGACY_REGION: REGION}
_UNLABELLED = Selector.of({}, *(Requirement(key, "DoesNotExist") for key in _MODERN))


def _labelled(nodes: Nodes, key: str, values: tuple[str, ...]) -> Mask:
    return nodes.matching(Selector((Requirement(key, "In", values),)))


def reach(nodes: Nodes, volume: PersistentVolume) -> Mask:
    """The nodes that the volume's zone and region labels allow."""
    mask = nodes.all
    for key, text in volume.metadata.labels.items():
        values = tuple(value.strip() for value in text.split("__"))
        if key in _MODERN and all(values):
            exact = _labelled(nodes, key, values)
            # An old volume may have the legacy label, and a new node only its successor.
            by_successor = _labelled(nodes, _MODERN[key], values) & ~nodes.topology(key).present
            # The scheduler takes a node without any such label for part of a cluster with one zone.
            mask = mask & (exact | by_successor | nodes.matching(_UNLABELLED))
    return mask


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for _, volume in bound_volumes(state.snapshot, pod):
        if volume.metadata.labels:
            yield FilterResult("VolumeZone", reach(state.nodes, volume), f"outside the zone of volume {volume.name}")
