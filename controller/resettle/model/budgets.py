"""PodDisruptionBudgets."""

from resettle.model.meta import Object, Value
from resettle.model.selectors import LabelSelector

# As the name of an unreadable budget: those of its namespace could not be listed.
ALL_BUDGETS = "*"


class BudgetSpec(Value, frozen=True):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str = "IfHealthyBudget"


class BudgetStatus(Value, frozen=True):
    observed_generation: int = 0
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0
    disrupted_pods: dict[str, str] = {}


class Budget(Object, frozen=True):
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()

    @property
    def stale(self) -> bool:
        return self.status.observed_generation < self.metadata.generation

    @property
    def never_allows(self) -> bool:
        """Whether it would refuse an eviction even with every pod healthy."""
        if self.spec.max_unavailable in (0, "0%") or self.spec.min_available == "100%":
            return True
        return not self.stale and 0 < self.status.expected_pods <= self.status.desired_healthy

    @property
    def rule(self) -> str:
        if self.spec.max_unavailable is not None:
            return f"maxUnavailable: {self.spec.max_unavailable}"
        if self.spec.min_available is not None:
            return f"minAvailable: {self.spec.min_available}"
        return "no limit set"
