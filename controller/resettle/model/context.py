"""The smaller objects that decide whether and where a replacement is created."""

from resettle.model.meta import Object, Present, Value
from resettle.model.quantities import Quantity, check_quantities


class ServiceSpec(Value, frozen=True):
    selector: dict[str, str] = {}


class Service(Object, frozen=True):
    spec: ServiceSpec = ServiceSpec()


class PriorityClass(Object, frozen=True):
    value: int = 0
    preemption_policy: str = "PreemptLowerPriority"


class QuotaSpec(Value, frozen=True):
    scopes: tuple[str, ...] = ()
    scope_selector: Present | None = None


class QuotaStatus(Value, frozen=True):
    hard: dict[str, Quantity] = {}
    used: dict[str, Quantity] = {}

    def __post_init__(self) -> None:
        check_quantities(self.hard, self.used)


class Quota(Object, frozen=True):
    spec: QuotaSpec = QuotaSpec()
    status: QuotaStatus = QuotaStatus()
