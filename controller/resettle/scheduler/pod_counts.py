"""Counts of pods per node. Each is counted once, on first use, and then kept up to date."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from resettle.model.meta import Labels
from resettle.model.pods import Pod, PodLabels
from resettle.model.selector_index import Namespaces, SelectorIndex
from resettle.model.selectors import Selector
from resettle.scheduler.arrays import Ints

# An array for every workload would not fit in memory, and a large one is too slow to fill again each time.
_KEEP_ARRAY_ABOVE = 200


class NodeCounts:
    """A count for each node, stored sparsely."""

    __slots__ = ("_array", "_size", "counts", "total", "version")

    def __init__(self, size: int) -> None:
        self.counts: dict[int, int] = {}
        self.total = 0
        self.version = 0  # Lets callers cache what they derive.
        self._size = size
        self._array: Ints | None = None

    def change(self, node: int, step: int) -> None:
        self.total += step
        self.version += 1
        if count := self.counts.get(node, 0) + step:
            self.counts[node] = count
        else:
            del self.counts[node]
        if self._array is not None:
            self._array[node] = count

    def array(self) -> Ints:
        """Valid until the next change. Callers must not write to it."""
        if self._array is not None:
            return self._array
        array = np.zeros(self._size, dtype=np.int64)
        if self.counts:
            array[list(self.counts)] = list(self.counts.values())
        if len(self.counts) > _KEEP_ARRAY_ABOVE:
            self._array = array
        return array


class PodCount:
    """Terminating pods are counted apart, since topology spread ignores them and pod affinity does not."""

    __slots__ = ("active", "terminating")

    def __init__(self, size: int) -> None:
        self.active, self.terminating = NodeCounts(size), NodeCounts(size)

    def change(self, pod: Pod, node: int, step: int) -> None:
        (self.active if pod.deleted is None else self.terminating).change(node, step)

    @property
    def total(self) -> int:
        return self.active.total + self.terminating.total

    def array(self) -> Ints:
        return self.active.array() + self.terminating.array() if self.terminating.total else self.active.array()


@dataclass(slots=True)
class _Cohort:
    """Pods of one namespace with the same labels."""

    labels: Labels
    pods: dict[str, Pod] = field(default_factory=dict)


class LabelIndex:
    """Finds and counts the scheduled pods that a selector matches."""

    def __init__(self, node_index: dict[str, int]) -> None:
        self._node_index = node_index
        self._cohorts: dict[str, dict[PodLabels, _Cohort]] = defaultdict(dict)
        self._by_label: dict[str | None, dict[str, dict[str, list[tuple[str, _Cohort]]]]] = defaultdict(dict)
        self._counts: dict[tuple[Namespaces, Selector], PodCount] = {}
        self._watching: SelectorIndex[PodCount] = SelectorIndex()

    def file(self, pod: Pod) -> None:
        """Adds a pod without telling the counts."""
        cohorts = self._cohorts[pod.namespace]
        cohort = cohorts.get(pod.labels)
        if cohort is None:
            cohort = cohorts[pod.labels] = _Cohort(pod.labels)
            for where in (pod.namespace, None):
                for key, by_value in self._by_label[where].items():
                    if key in pod.labels:
                        by_value.setdefault(pod.labels[key], []).append((pod.namespace, cohort))
        cohort.pods[pod.key] = pod

    def change(self, pod: Pod, node: int, step: int) -> None:
        if step > 0:
            self.file(pod)
        else:
            del self._cohorts[pod.namespace][pod.labels].pods[pod.key]
        for count in self._watching.matching(pod.namespace, pod.labels):
            count.change(pod, node, step)

    def _everyone(self, namespace: str | None) -> list[tuple[str, _Cohort]]:
        names = list(self._cohorts) if namespace is None else [namespace]
        return [(name, cohort) for name in names for cohort in self._cohorts[name].values()]

    def _with_key(self, namespace: str | None, key: str) -> dict[str, list[tuple[str, _Cohort]]]:
        by_value = self._by_label[namespace].get(key)
        if by_value is None:
            by_value = self._by_label[namespace][key] = {}
            for entry in self._everyone(namespace):
                if key in entry[1].labels:
                    by_value.setdefault(entry[1].labels[key], []).append(entry)
        return by_value

    def pods(self, namespaces: Namespaces, selector: Selector) -> Iterator[Pod]:
        where = next(iter(namespaces)) if namespaces and len(namespaces) == 1 else None
        choices = [
            [self._with_key(where, requirement.key).get(value, []) for value in set(requirement.values)]
            for requirement in selector.requirements
            if requirement.operator == "In"
        ]
        narrowest = min(choices, key=lambda lists: sum(map(len, lists))) if choices else [self._everyone(where)]
        for entries in narrowest:
            for namespace, cohort in entries:
                if (namespaces is None or namespace in namespaces) and selector.matches(cohort.labels):
                    yield from cohort.pods.values()

    def count(self, namespaces: Namespaces, selector: Selector) -> PodCount:
        count = self._counts.get((namespaces, selector))
        if count is None:
            count = self._counts[namespaces, selector] = PodCount(len(self._node_index))
            for pod in self.pods(namespaces, selector):
                count.change(pod, self._node_index[pod.node], 1)
            self._watching.add(namespaces, selector, count)
        return count
