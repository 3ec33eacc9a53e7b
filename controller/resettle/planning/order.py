"""Which misplaced pod is looked at first."""

import numpy as np

from resettle.model.pods import Pod
from resettle.model.shapes import QOS_CLASSES, Shape
from resettle.planning.rules import Violations
from resettle.planning.simulation import Simulation
from resettle.scheduler.scheduler import passing

SortKey = tuple[int, ...]
# A pod that fits this many nodes is not hard to fit.
_PLENTY = 20
# Within a tier: pods that must move themselves, then those for which another would do, then nodes to empty.
_ONLY_THIS_POD = 0
_ONE_OF_SEVERAL = 1
_WHOLE_NODE = 2


class Order:
    def __init__(self, simulation: Simulation, cheapest_first: bool = False) -> None:
        """`cheapest_first` is for when a limit, and not room, decides which pods get to move."""
        self._simulation = simulation
        self._cheapest_first = cheapest_first
        self._keys: dict[SortKey, SortKey] = {}
        self._qos: dict[Shape, int] = {}
        self._choices: dict[object, int] = {}
        self.could_differ = False  # This tells whether `cheapest_first` has had a say in any key.

    def key(self, pod: Pod, violations: Violations) -> SortKey:
        """Hard rules first, then the fewest moves, then the cheapest pod among those that would do alike."""
        key = self._key(pod, violations)
        # Thousands of pods have equal keys, and a queue compares them far faster if they are one object.
        return self._keys.setdefault(key, key)

    def _key(self, pod: Pod, violations: Violations) -> SortKey:
        first = violations.all[0]
        mends_several = sum(each.violation.rules for each in violations.of_pod) > 1
        is_one_of_several = first.violation.rank is not None and first not in violations.of_node
        # An only replica is looked at once every spare replica has had its turn, and may then no longer be misplaced.
        goes_late = is_one_of_several and self._is_only_replica(pod)
        urgency = (first.violation.turn, first.violation.tier, goes_late, not mends_several)
        cost = self.cost(pod)
        largest = (-pod.shape.requests.get("cpu", 0), -pod.shape.requests.get("memory", 0))
        if first.violation.rank is not None:
            kind = _ONE_OF_SEVERAL if is_one_of_several else _WHOLE_NODE
            return *urgency, kind, first.violation.rank, *cost, *largest
        choices = self._nodes_that_fit(pod)
        self.could_differ = True
        if self._cheapest_first:
            return *urgency, _ONLY_THIS_POD, self._is_only_replica(pod), *cost, choices, *largest
        # The pods that are hard to fit get the first pick of the room.
        return *urgency, _ONLY_THIS_POD, choices, *cost, *largest

    def _is_only_replica(self, pod: Pod) -> bool:
        return pod.ready and self._simulation.workloads.of(pod).size == 1

    def cost(self, pod: Pod) -> SortKey:
        shape = pod.shape
        if shape not in self._qos:
            self._qos[shape] = QOS_CLASSES.index(shape.qos)
        return shape.priority, self._qos[shape], pod.has_volumes, pod.ready

    def _nodes_that_fit(self, pod: Pod) -> int:
        """Counted for the first replica that is asked about, and taken to hold for the rest."""
        alike = (pod.shape, pod.labels, pod.claim_volumes)
        if alike not in self._choices:
            scheduler = self._simulation.scheduler
            # Where it is placed, the pod would be in its own way.
            with self._simulation.without(pod):
                feasible = passing(scheduler.nodes.all, scheduler.filter(pod))
            self._choices[alike] = min(_PLENTY, int(np.count_nonzero(feasible)))
        return self._choices[alike]
