"""HorizontalPodAutoscalers, which count a surge's extra pod."""

import math
from collections.abc import Iterator
from fractions import Fraction

from resettle.model.meta import Object, Value
from resettle.model.quantities import Quantity, parse_quantity

# A quantity can be too large for a float.
_LARGEST_SHARE = Fraction(1000)


class Amount(Value, frozen=True):
    """A metric's target, or its current value."""

    average_utilization: int | None = None
    average_value: Quantity | None = None
    value: Quantity | None = None


class MetricName(Value, frozen=True):
    name: str = ""


class MetricSource(Value, frozen=True):
    name: str = ""
    container: str = ""
    metric: MetricName = MetricName()
    target: Amount = Amount()
    current: Amount = Amount()


class Metric(Value, frozen=True):
    type: str = ""
    resource: MetricSource | None = None
    container_resource: MetricSource | None = None
    pods: MetricSource | None = None
    object: MetricSource | None = None
    external: MetricSource | None = None

    @property
    def source(self) -> MetricSource:
        given = self.resource or self.container_resource or self.pods or self.object or self.external
        return given or MetricSource()

    @property
    def name(self) -> str:
        return self.source.name or self.source.metric.name


class ScaleTarget(Value, frozen=True):
    kind: str = ""
    name: str = ""


class ScalingRules(Value, frozen=True):
    select_policy: str = ""


class Behavior(Value, frozen=True):
    scale_up: ScalingRules = ScalingRules()


class AutoscalerSpec(Value, frozen=True):
    scale_target_ref: ScaleTarget = ScaleTarget()
    max_replicas: int = 0
    metrics: tuple[Metric, ...] = ()
    behavior: Behavior = Behavior()


class AutoscalerStatus(Value, frozen=True):
    current_metrics: tuple[Metric, ...] | None = None


class PodAutoscaler(Object, frozen=True):
    spec: AutoscalerSpec = AutoscalerSpec()
    status: AutoscalerStatus = AutoscalerStatus()

    def __post_init__(self) -> None:
        list(self._ratios())  # A quantity that cannot be read must fail now, where it is reported.

    def metric_that_adds_a_replica(self, replicas: int) -> tuple[str, float] | None:
        """Return a metric, with its share of the target, by which one more Ready pod could raise the count.

        The controller wants the share times the Ready pods, rounded up. Nothing tells whether the share would fall.
        """
        if replicas >= self.spec.max_replicas or self.spec.behavior.scale_up.select_policy == "Disabled":
            return None
        return next((each for each in self._ratios() if math.ceil(each[1] * (replicas + 1)) > replicas), None)

    def _ratios(self) -> Iterator[tuple[str, float]]:
        # The status has the metrics in the order of the spec, with an empty entry for one that is not available.
        for wanted, found in zip(self.spec.metrics, self.status.current_metrics or (), strict=False):
            target = wanted.source.target
            current = found.source.current
            if target.average_utilization:
                yield wanted.name, (current.average_utilization or 0) / target.average_utilization
            elif target.value:
                yield wanted.name, _share(current.value, target.value)
            # The average of an Object or External metric is a total divided by the pods, so one more changes nothing.
            elif target.average_value and wanted.type not in ("Object", "External"):
                yield wanted.name, _share(current.average_value, target.average_value)


def _share(current: Quantity | None, target: Quantity) -> float:
    wanted = parse_quantity(target)
    return float(min(parse_quantity(current or 0) / wanted, _LARGEST_SHARE)) if wanted > 0 else 0
