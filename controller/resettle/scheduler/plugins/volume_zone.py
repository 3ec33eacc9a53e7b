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


def reach(nodes: Nodes, volume: PersistentVolume) -> Mask:
    mask = nodes.all
    for key, text in volume.metadata.labels.items():
        values = tuple(value.strip() for value in text.split("__"))
        if key in _MODERN and all(values):
            exact, modern = (nodes.matching(Selector((Requirement(k, "In", values),))) for k in (key, _MODERN[key]))
            mask = mask & (exact | (modern & ~nodes.topology(key).present) | nodes.matching(_UNLABELLED))
    return mask


def check(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for _, volume in bound_volumes(state.snapshot, pod):
        if volume.metadata.labels:
            yield FilterResult("VolumeZone", reach(state.nodes, volume), f"outside the zone of volume {volume.name}")
