"""Finds the selectors that match a pod without trying each one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from resettle.model.meta import Labels
from resettle.model.selectors import Selector

T = TypeVar("T")
# None stands for every namespace.
Namespaces = frozenset[str] | None


def only_namespace(namespaces: Namespaces) -> str | None:
    """The namespace, if there is exactly one. Several are indexed like all, and told apart when matching."""
    if namespaces and len(namespaces) == 1:
        return next(iter(namespaces))
    return None


class SelectorIndex(Generic[T]):
    def __init__(self) -> None:
        self._filed: dict[tuple[str | None, str, str], list[tuple[Namespaces, Selector, T]]] = defaultdict(list)
        self._spans_namespaces = False
        # One pod is asked about many times in a row. `add` empties this.
        self._latest: tuple[str, Labels, tuple[T, ...]] | None = None

    def add(self, namespaces: Namespaces, selector: Selector, item: T) -> None:
        self._latest = None
        namespace = only_namespace(namespaces)
        self._spans_namespaces |= namespace is None
        # A match must have one value of each `In` requirement, so filing under the least used one is enough.
        choices = [
            [(namespace, requirement.key, value) for value in set(requirement.values)]
            for requirement in selector.requirements
            if requirement.operator == "In"
        ]
        # A selector without one goes under the empty label, which `matching` tries for every pod.
        keys = min(choices, key=self._entries_under, default=[(namespace, "", "")])
        for key in keys:
            self._filed[key].append((namespaces, selector, item))

    def _entries_under(self, keys: list[tuple[str | None, str, str]]) -> int:
        return sum(len(self._filed.get(key, ())) for key in keys)

    def matching(self, namespace: str, labels: Labels) -> tuple[T, ...]:
        if not self._filed:
            return ()
        if self._latest is None or self._latest[1] is not labels or self._latest[0] != namespace:
            self._latest = (namespace, labels, tuple(self._matching(namespace, labels)))
        return self._latest[2]

    def _matching(self, namespace: str, labels: Labels) -> Iterator[T]:
        places = (namespace, None) if self._spans_namespaces else (namespace,)
        for where in places:
            for key, value in (("", ""), *labels.items()):
                for namespaces, selector, item in self._filed.get((where, key, value), ()):
                    if (namespaces is None or namespace in namespaces) and selector.matches(labels):
                        yield item
