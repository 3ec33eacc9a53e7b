"""The settings of each strategy."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from resettle.model.meta import HOSTNAME, ZONE
from resettle.policy.fields import Count, Duration, KindName, LabelKey, Name, Percent, Positive, Section, TaintName
from resettle.policy.scope import PodScope

Thresholds = Annotated[dict[Name, Percent], Field(min_length=1, max_length=32)]


def _direct_owners(kinds: list[str]) -> list[str]:
    for above, direct in (("Deployment", "ReplicaSet"), ("CronJob", "Job")):
        if above in kinds and direct not in kinds:
            raise ValueError(f"excluding {above} excludes no pod; its pods belong to a {direct}, so name that")
    return kinds


ExcludedKinds = Annotated[list[KindName], AfterValidator(_direct_owners)]


class StrategySettings(Section):
    scope: PodScope = PodScope()
    """Narrows the policy's scope for this strategy."""
    starts_moves: bool = True
    """If false, it moves no pod itself, and only keeps other strategies' moves from going against it."""


class TopologySpread(StrategySettings):
    hard: bool = True
    """Enforce DoNotSchedule constraints."""
    soft: bool = False
    """Enforce ScheduleAnyway constraints."""


class Affinity(StrategySettings):
    required: bool = True
    """Enforce required terms."""
    preferred: bool = False
    """Enforce preferred terms."""


class NodeTaints(StrategySettings):
    prefer_no_schedule: bool = False
    """Also act on PreferNoSchedule taints."""
    include: Annotated[list[TaintName], Field(min_length=1)] | None = None
    """Only these taints, each as key or key=value."""
    exclude: list[TaintName] = []
    """Never these taints, each as key or key=value."""
    system_taints: bool = False
    """Also act on cordons, autoscalers' taints and others that come and go. A cordon then drains its node."""


class Duplicates(StrategySettings):
    exclude_owner_kinds: ExcludedKinds = []
    """Leave the pods of these kinds of owner alone."""


class ReplicaSpread(StrategySettings):
    topology_keys: Annotated[list[LabelKey], Field(min_length=1, max_length=8)] = [ZONE, HOSTNAME]
    """The node labels to even replicas out over, the most important first."""
    max_skew: Positive = 1
    """How many more replicas one domain may have than another."""
    exclude_owner_kinds: ExcludedKinds = ["Job"]
    """Leave the pods of these kinds of owner alone."""


class OverloadedNodes(StrategySettings):
    low: Thresholds
    """Percent by resource. A node at or under all of these is underused, and takes pods."""
    high: Thresholds
    """Percent by resource. A node over any of these is overloaded, and gives pods up."""
    deviation: bool = False
    """Read low and high as points under and over the nodes' mean."""
    exclude_tainted_from_mean: bool = False
    """Leave cordoned nodes, and those with a NoSchedule or NoExecute taint, out of that mean, unless all are."""
    min_underused_nodes: Positive = 1
    """Act only when at least this many nodes are underused."""
    per_node: Count | None = None
    """The most pods that this strategy takes from one node in a run."""
    source: Literal["Requests", "MetricsServer", "Prometheus"] = "Requests"
    """Where load comes from. With Prometheus, the thresholds name the one resource MetricResource."""
    query: Annotated[str, Field(min_length=1)] | None = None
    """For Prometheus: a query that gives each node's load from 0 to 1, with the node's name as the label instance."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if set(self.low) != set(self.high):
            raise ValueError("low and high must name the same resources")
        over = [name for name in self.low if self.low[name] > self.high[name]]
        if over and not self.deviation:
            raise ValueError(f"low is above high for {over[0]}")
        if (self.source == "Prometheus") != (self.query is not None):
            raise ValueError("query and source: Prometheus go together")
        if (self.source == "Prometheus") != (set(self.low) == {"MetricResource"}):
            raise ValueError("with source: Prometheus, and only then, the thresholds name MetricResource alone")
        if self.source == "MetricsServer" and not set(self.low) <= {"cpu", "memory", "pods"}:
            raise ValueError("metrics.k8s.io measures only cpu, memory and pods")
        return self


class UnderusedNodes(StrategySettings):
    low: Thresholds
    """Percent of allocatable that is requested, by resource. A node at or under all of these is emptied."""
    min_underused_nodes: Positive = 1
    """Act only when at least this many nodes are underused."""
    only_pods_requesting: bool = False
    """Choose only pods that request one of the resources in low, and leave the others on the node."""


class PendingPods(StrategySettings):
    min_wait: Duration = "30s"
    """Make room only for a pod that the scheduler has found no node for during this time."""
    max_moves: Annotated[int, Field(ge=1, le=100)] = 10
    """The most pods to move for one Pending pod."""


class ConditionFilter(Section):
    type: str = ""
    """The condition's type. Any, unless set."""
    status: str = ""
    """The condition's status. Any, unless set."""
    reason: str = ""
    """The condition's reason. Any, unless set."""
    min_age: Duration | None = None
    """How long ago the condition must have last changed."""

    @model_validator(mode="after")
    def _filters(self) -> Self:
        if not (self.type or self.status or self.reason or self.min_age):
            raise ValueError("set at least one of type, status, reason and minAge")
        return self


class PodLifetime(StrategySettings):
    max_age: Duration | None = None
    """Replace pods that are older than this."""
    states: list[Name] = []
    """Only pods with one of these phases, status reasons, or container waiting or termination reasons."""
    conditions: Annotated[list[ConditionFilter], Field(max_length=100)] = []
    """Only pods with a condition that passes one of these filters."""
    exit_codes: list[int] = []
    """Only pods with a container that ended with one of these codes."""
    owner_kinds: list[Name] = []
    """Only pods with an owner of one of these kinds."""
    exclude_owner_kinds: ExcludedKinds = []
    """Leave the pods of these kinds of owner alone."""
    init_containers: bool = False
    """Look at init containers too."""
    ephemeral_containers: bool = False
    """Look at ephemeral containers too."""

    @model_validator(mode="after")
    def _filters(self) -> Self:
        if not (self.max_age or self.states or self.conditions or self.exit_codes):
            raise ValueError("set at least one of maxAge, states, conditions and exitCodes")
        return self


class Restarts(StrategySettings):
    threshold: Positive
    """Replace pods whose containers have together restarted at least this often."""
    states: list[Name] = []
    """Only pods with one of these phases or container waiting reasons."""
    init_containers: bool = False
    """Count init containers too."""


class FailedPods(StrategySettings):
    min_age: Duration = "1h"
    """Remove only failed pods that are at least this old."""
    reasons: list[Name] = []
    """Only pods with one of these status reasons, or container waiting or termination reasons."""
    exit_codes: list[int] = []
    """Only pods with a container that ended with one of these codes."""
    exclude_owner_kinds: ExcludedKinds = []
    """Leave the pods of these kinds of owner alone."""
    init_containers: bool = False
    """Look at init containers too."""


class Strategies(Section):
    topology_spread: TopologySpread | None = None
    """Evens out pods whose topology spread constraints no longer hold."""
    node_affinity: Affinity | None = None
    """Moves pods off nodes that no longer match their nodeSelector or node affinity."""
    pod_affinity: Affinity | None = None
    """Moves pods back to the pods that they must run with."""
    pod_anti_affinity: Affinity | None = None
    """Parts pods that must not run together."""
    node_taints: NodeTaints | None = None
    """Moves pods off nodes with a taint that they do not tolerate."""
    duplicates: Duplicates | None = None
    """Evens out the replicas of one owner over the nodes that could run them."""
    replica_spread: ReplicaSpread | None = None
    """Evens out each workload's replicas over zones, and then nodes, although no constraint asks for it."""
    overloaded_nodes: OverloadedNodes | None = None
    """Moves pods from overloaded nodes while underused ones exist."""
    underused_nodes: UnderusedNodes | None = None
    """Empties underused nodes, so that an autoscaler can remove them. Needs a scheduler that packs."""
    pending_pods: PendingPods | None = None
    """Makes room for pods that fit nowhere, by moving others to nodes that have room for those."""
    pod_lifetime: PodLifetime | None = None
    """Replaces pods by age or state."""
    restarts: Restarts | None = None
    """Replaces pods that restart too often."""
    failed_pods: FailedPods | None = None
    """Removes pods in the phase Failed."""

    def enabled(self) -> dict[str, StrategySettings]:
        """The settings of each strategy that is on, by its name in a policy."""
        given = {field.alias or name: getattr(self, name) for name, field in type(self).model_fields.items()}
        return {name: settings for name, settings in given.items() if settings is not None}
