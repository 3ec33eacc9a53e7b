"""Which pod is looked at first."""

import numpy as np

from resettle.model.pods import Pod
from resettle.model.shapes import QOS_CLASSES, Shape
from resettle.planning.plan import Finding
from resettle.scheduler.reach import reaches
from resettle.scheduler.scheduler import Scheduler

Key = tuple[int, ...]


class Order:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._of_shape: dict[Shape, tuple[int, int]] = {}

    def key(self, pod: Pod, findings: list[Finding]) -> Key:
        """Hard rules first, then the fewest moves, then the cheapest pod among those that would do alike."""
        first, shape = findings[0].violation, pod.shape
        several = sum(finding.violation.rules for finding in findings if not finding.violation.whole_node) > 1
        choices, qos = self._traits(pod)
        cost = (shape.priority, qos, bool(pod.claim_volumes or shape.volumes), pod.ready)
        size = (shape.requests.get("cpu", 0), shape.requests.get("memory", 0))
        if first.rank is None:
            # Each of these has to move itself, so the ones that are hard to fit get the first pick of the room.
            return first.tier, not several, 0, 0, choices, *cost, -size[0], -size[1]
        return first.tier, not several, 1 + first.whole_node, first.rank, *cost, -size[0], -size[1], choices

    def _traits(self, pod: Pod) -> tuple[int, int]:
        """How many nodes could ever take the pod, and the rank of its QoS class."""
        if pod.shape not in self._of_shape:
            choices = int(np.count_nonzero(self._scheduler.eligible(pod)))
            self._of_shape[pod.shape] = choices, QOS_CLASSES.index(pod.shape.qos)
        choices, qos = self._of_shape[pod.shape]
        for reach in reaches(self._scheduler.state, pod) if pod.claim_volumes else ():
            choices = min(choices, int(np.count_nonzero(reach.nodes)))
        return choices, qos
