"""Counts of pods per node. Each is counted once, on first use, and then kept up to date."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from resettle.model.meta import Labels
from resettle.model.pods import Pod, PodLabels
from resettle.model.selector_index import Namespaces, SelectorIndex, only_namespace
from resettle.model.selectors import Selector
from resettle.scheduler.arrays import Ints

# An array for every workload would not fit in memory, and a large one is too slow to fill again each time.
_KEEP_ARRAY_ABOVE = 200
# To judge a pod and then move it takes four changes.
_KEPT_CHANGES = 4

# This is a node, and by how much its count changes.
NodeChange = tuple[int, int]


class NodeCounts:
    """A count for each node, stored sparsely."""

    __slots__ = ("_array", "_latest", "_size", "counts", "total", "version")

    def __init__(self, size: int) -> None:
        self.counts: dict[int, int] = {}
        self.total = 0
        self.version = 0  # Lets callers cache what they derive.
        self._size = size
        self._array: Ints | None = None
        self._latest: tuple[NodeChange, ...] = ()

    def change(self, node: int, step: int) -> None:
        self.total += step
        self.version += 1
        self._latest = (*self._latest[1 - _KEPT_CHANGES :], (node, step))
        count = self.counts.get(node, 0) + step
        if count:
            self.counts[node] = count
        else:
            del self.counts[node]
        if self._array is not None:
            self._array[node] = count

    def changes_since(self, version: int) -> Sequence[NodeChange] | None:
        """Return None if there have been too many to remember."""
        start = len(self._latest) - (self.version - version)
        return self._latest[start:] if start >= 0 else None

    def array(self) -> Ints:
        """Valid until the next change. Callers must not write to it."""
        if self._array is not None:
            return self._array
        array = np.zeros(self._size, dtype=np.int64)
        for node, count in self.counts.items():
            array[node] = count
        if len(self.counts) > _KEEP_ARRAY_ABOVE:
            self._array = array
        return array


class PodCount:
    """Terminating pods are counted apart, since topology spread ignores them and pod affinity does not."""

    __slots__ = ("active", "terminating")

    def __init__(self, size: int) -> None:
        self.active = NodeCounts(size)
        self.terminating = NodeCounts(size)

    def change(self, pod: Pod, node: int, step: int) -> None:
        counts = self.active if pod.deleted is None else self.terminating
        counts.change(node, step)

    @property
    def total(self) -> int:
        return self.active.total + self.terminating.total

    def array(self) -> Ints:
        if self.terminating.total:
            return self.active.array() + self.terminating.array()
        return self.active.array()


@dataclass(slots=True)
class _SameLabels:
    """Pods of one namespace with the same labels. A selector is tried once for all of them."""

    namespace: str
    labels: Labels
    pods: dict[str, Pod] = field(default_factory=dict)


class LabelIndex:
    """Finds and counts the scheduled pods that a selector matches."""

    def __init__(self, node_index: dict[str, int]) -> None:
        self._node_index = node_index
        self._groups: dict[str, dict[PodLabels, _SameLabels]] = defaultdict(dict)
        # By namespace (None for all), label key and label value. A key is indexed once a selector has asked for it.
        self._by_label: dict[str | None, dict[str, dict[str, list[_SameLabels]]]] = defaultdict(dict)
        self._counts: dict[tuple[Namespaces, Selector], PodCount] = {}
        self._counts_by_selector: SelectorIndex[PodCount] = SelectorIndex()

    def lay_out(self, node_index: dict[str, int]) -> None:
        """The nodes have other positions now, so each count is made again when it is next asked for."""
        self._node_index = node_index
        self._counts = {}
        self._counts_by_selector = SelectorIndex()

    def file(self, pod: Pod) -> None:
        """Adds a pod without telling the counts."""
        groups = self._groups[pod.namespace]
        group = groups.get(pod.labels)
        if group is None:
            group = _SameLabels(pod.namespace, pod.labels)
            groups[pod.labels] = group
            for where in (pod.namespace, None):
                for key, by_value in self._by_label[where].items():
                    if key in pod.labels:
                        by_value.setdefault(pod.labels[key], []).append(group)
        group.pods[pod.key] = pod

    def change(self, pod: Pod, node: int, step: int) -> None:
        if step > 0:
            self.file(pod)
        else:
            del self._groups[pod.namespace][pod.labels].pods[pod.key]
        for count in self._counts_by_selector.matching(pod.namespace, pod.labels):
            count.change(pod, node, step)

    def _all_groups(self, namespace: str | None) -> list[_SameLabels]:
        names = list(self._groups) if namespace is None else [namespace]
        return [group for name in names for group in self._groups[name].values()]

    def _with_key(self, namespace: str | None, key: str) -> dict[str, list[_SameLabels]]:
        by_value = self._by_label[namespace].get(key)
        if by_value is None:
            by_value = {}
            for group in self._all_groups(namespace):
                if key in group.labels:
                    by_value.setdefault(group.labels[key], []).append(group)
            self._by_label[namespace][key] = by_value
        return by_value

    def _candidates(self, namespace: str | None, selector: Selector) -> list[list[_SameLabels]]:
        """A match has one value of each `In` requirement, so the one with the fewest groups narrows the search most."""
        choices = []
        for requirement in selector.requirements:
            if requirement.operator == "In":
                by_value = self._with_key(namespace, requirement.key)
                choices.append([by_value.get(value, []) for value in set(requirement.values)])
        if not choices:
            return [self._all_groups(namespace)]
        return min(choices, key=lambda lists: sum(map(len, lists)))

    def pods(self, namespaces: Namespaces, selector: Selector) -> Iterator[Pod]:
        for groups in self._candidates(only_namespace(namespaces), selector):
            for group in groups:
                in_namespace = namespaces is None or group.namespace in namespaces
                if in_namespace and selector.matches(group.labels):
                    yield from group.pods.values()

    def count(self, namespaces: Namespaces, selector: Selector) -> PodCount:
        count = self._counts.get((namespaces, selector))
        if count is None:
            count = PodCount(len(self._node_index))
            self._counts[namespaces, selector] = count
            for pod in self.pods(namespaces, selector):
                count.change(pod, self._node_index[pod.node], 1)
            self._counts_by_selector.add(namespaces, selector, count)
        return count
