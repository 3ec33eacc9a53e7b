"""Nodes."""

from msgspec.structs import replace

from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.meta import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, Condition, Object, Value
from resettle.model.quantities import Quantity, check_quantities
from resettle.model.taints import STEERING_KEY, Taint


class NodeSpec(Value, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class Image(Value, frozen=True):
    names: tuple[str, ...] | None = None
    size_bytes: int = 0


class NodeStatus(Value, frozen=True):
    allocatable: dict[str, Quantity] = {}
    conditions: tuple[Condition, ...] = ()
    images: tuple[Image, ...] = ()
    declared_features: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_quantities(self.allocatable)


class Node(Object, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def zone(self) -> str:
        labels = self.metadata.labels
        return labels.get(ZONE) or labels.get(LEGACY_ZONE, "")

    @property
    def region(self) -> str:
        labels = self.metadata.labels
        return labels.get(REGION) or labels.get(LEGACY_REGION, "")

    @property
    def steering_taint(self) -> Taint | None:
        return next((taint for taint in self.spec.taints if taint.key == STEERING_KEY), None)

    def without_steering_taint(self) -> "Node":
        taints = tuple(taint for taint in self.spec.taints if taint.key != STEERING_KEY)
        return replace(self, spec=replace(self.spec, taints=taints))

    def without_images(self) -> "Node":
        return replace(self, status=replace(self.status, images=()))

    @property
    def is_draining(self) -> bool:
        """Karpenter drains with no cordon. A soft taint only announces a drain, and may be on a whole pool."""
        is_tainted = any(each.effect != "PreferNoSchedule" and each.means(Meaning.LEAVING) for each in self.spec.taints)
        return self.spec.unschedulable or is_tainted or self.metadata.deletion_timestamp is not None

    @property
    def made_for_one_pod(self) -> bool:
        return any(taint.means(Meaning.MADE_FOR_ONE_POD) for taint in self.spec.taints)

    @property
    def virtual(self) -> bool:
        """It stands for a service that runs pods, so its size and its load mean nothing."""
        if self.made_for_one_pod or any(taint.means(Meaning.VIRTUAL) for taint in self.spec.taints):
            return True
        return known_keys.find(On.LABEL, Meaning.VIRTUAL, self.metadata.labels) is not None

    @property
    def readiness(self) -> str:
        """True, False or Unknown, as in the Ready condition."""
        for condition in self.status.conditions:
            if condition.type == "Ready":
                return condition.status
        return "Unknown"

    @property
    def ready(self) -> bool:
        return self.readiness == "True"
