"""Measured use, from metrics.k8s.io and from Prometheus."""

from collections import Counter

from resettle.model.meta import Object, Time, Value
from resettle.model.quantities import Quantity, Resources, amounts, check_quantities


class NodeMetrics(Object, frozen=True):
    timestamp: Time | None = None
    usage: dict[str, Quantity] = {}

    def __post_init__(self) -> None:
        check_quantities(self.usage)


class ContainerMetrics(Value, frozen=True):
    usage: dict[str, Quantity] = {}

    def __post_init__(self) -> None:
        check_quantities(self.usage)


class PodMetrics(Object, frozen=True):
    timestamp: Time | None = None
    containers: tuple[ContainerMetrics, ...] | None = None

    @property
    def total(self) -> Resources:
        total: Counter[str] = Counter()
        for container in self.containers or ():
            total.update(amounts(container.usage))
        return dict(total)


class QueryResult(Value, frozen=True):
    """Each node's load from 0 to 1, or why there is none."""

    loads: dict[str, float] = {}
    problem: str = ""
