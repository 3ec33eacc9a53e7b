"""Which pod is looked at first."""

import numpy as np

from resettle.model.pods import Pod
from resettle.model.shapes import QOS_CLASSES, Shape
from resettle.planning.plan import Finding, single
from resettle.scheduler.scheduler import Scheduler, passing

Key = tuple[int, ...]
# A pod that fits this many nodes is not hard to fit.
_PLENTY = 20


class Order:
    def __init__(self, scheduler: Scheduler, cheapest_first: bool = False) -> None:
        """`cheapest_first` is for when a limit, and not room, decides which pods get to move."""
        self._scheduler, self._cheapest_first = scheduler, cheapest_first
        self._qos: dict[Shape, int] = {}
        self._choices: dict[object, int] = {}

    def key(self, pod: Pod, findings: list[Finding]) -> Key:
        """Hard rules first, then the fewest moves, then the cheapest pod among those that would do alike."""
        first, shape = findings[0].violation, pod.shape
        several = sum(finding.violation.rules for finding in single(findings)) > 1
        if shape not in self._qos:
            self._qos[shape] = QOS_CLASSES.index(shape.qos)
        cost = (shape.priority, self._qos[shape], bool(pod.claim_volumes or shape.volumes), pod.ready)
        largest = (-shape.requests.get("cpu", 0), -shape.requests.get("memory", 0))
        if first.rank is not None:
            return first.tier, not several, 1 + first.whole_node, first.rank, *cost, *largest
        # Each of these has to move itself, so the ones that are hard to fit get the first pick of the room.
        choices = self._nodes_that_fit(pod)
        return first.tier, not several, 0, *((*cost, choices) if self._cheapest_first else (choices, *cost)), *largest

    def _nodes_that_fit(self, pod: Pod) -> int:
        alike = (pod.shape, pod.labels, pod.claim_volumes)
        if alike not in self._choices:
            # Where it is placed, the pod would be in its own way.
            state = self._scheduler.state
            with state.supposing(removed=[] if pod.finished else [pod]):
                feasible = passing(state.nodes.all, self._scheduler.filter(pod))
            self._choices[alike] = min(_PLENTY, int(np.count_nonzero(feasible)))
        return self._choices[alike]
