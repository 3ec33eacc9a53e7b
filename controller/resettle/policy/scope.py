"""Which pods a policy may choose. Pods outside it still count toward skew and load."""

from typing import Annotated

from pydantic import Field

from resettle.model.meta import Labels
from resettle.policy.fields import Labelled, Name, NamespaceName, Section


class Namespaces(Labelled):
    include: Annotated[list[Name], Field(min_length=1)] | None = None
    """Only these namespaces."""
    exclude: list[NamespaceName] = []
    """Never these namespaces."""

    def admits(self, name: str, labels: Labels) -> bool:
        named = (self.include is None or name in self.include) and name not in self.exclude
        return named and self.selector.matches(labels)


class PodScope(Section):
    namespaces: Namespaces = Namespaces()
    """The namespaces whose pods may be chosen, by name and by label. All, unless set."""
    pods: Labelled = Labelled()
    """The labels of the pods that may be chosen. All, unless set."""


class Scope(PodScope):
    nodes: Labelled = Labelled()
    """The labels of the nodes that pods may be taken from, and that load is compared among. All, unless set."""
    destinations: Labelled = Labelled()
    """A pod moves only if its replacement would land on a node with these labels. Any node, unless set."""
