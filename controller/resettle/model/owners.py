"""The controllers that own pods: ReplicaSets, Deployments, StatefulSets, ReplicationControllers and Jobs."""

from typing import Any

import msgspec

from resettle.model.meta import Condition, Metadata, Object, Time, Value
from resettle.model.pod_spec import PodTemplate
from resettle.model.selectors import EVERYTHING, LabelSelector, Selector, compile_selector


class UpdateStrategy(Value, frozen=True):
    type: str = "RollingUpdate"


class RollingUpdate(Value, frozen=True):
    max_surge: int | str | None = None


class DeploymentStrategy(Value, frozen=True):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class NamedTemplate(Value, frozen=True):
    metadata: Metadata = Metadata()


class FailureRule(Value, frozen=True):
    action: str = ""
    on_pod_conditions: tuple[Condition, ...] = ()


class FailurePolicy(Value, frozen=True):
    rules: tuple[FailureRule, ...] = ()


class OwnerSpec(Value, frozen=True):
    replicas: int = 1
    # A label selector, or a plain map for a ReplicationController.
    selector: dict[str, Any] | None = None
    template: PodTemplate | None = None
    min_ready_seconds: int = 0
    pod_management_policy: str = "OrderedReady"
    update_strategy: UpdateStrategy = UpdateStrategy()
    strategy: DeploymentStrategy = DeploymentStrategy()
    volume_claim_templates: tuple[NamedTemplate, ...] = ()
    backoff_limit: int = 6
    backoff_limit_per_index: int | None = None
    pod_failure_policy: FailurePolicy | None = None
    parallelism: int = 1
    completions: int | None = None
    suspend: bool = False
    paused: bool = False


class OwnerCondition(Value, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class FailedCreate(Value, frozen=True):
    """An owner's event with this reason."""

    at: Time
    message: str


class OwnerStatus(Value, frozen=True):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    update_revision: str = ""
    active: int = 0
    succeeded: int = 0
    failed: int = 0
    conditions: tuple[OwnerCondition, ...] = ()


class Owner(Object, frozen=True):
    spec: OwnerSpec = OwnerSpec()
    status: OwnerStatus = OwnerStatus()

    def __post_init__(self) -> None:
        _ = self.selector  # A selector that cannot be read must fail now, where it is reported.

    @property
    def selector(self) -> Selector:
        given = self.spec.selector
        if not given:
            return EVERYTHING
        if all(isinstance(value, str) for value in given.values()):
            return Selector.of(given)
        return compile_selector(msgspec.convert(given, LabelSelector))

    @property
    def stale(self) -> bool:
        """Whether its controller has yet to act on the latest change."""
        return self.status.observed_generation < self.metadata.generation

    @property
    def finished(self) -> bool:
        """For a Job."""
        return any(each.type in ("Complete", "Failed") and each.status == "True" for each in self.status.conditions)
