"""How a policy describes the cluster's scheduler, where that is not the default one."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from resettle.policy.fields import LabelKey, Name, Positive, Section

Weight = Annotated[int, Field(ge=0, le=1_000_000)]


class Weights(Section):
    taint_toleration: Weight = 3
    """The weight of TaintToleration."""
    node_affinity: Weight = 2
    """The weight of NodeAffinity."""
    pod_topology_spread: Weight = 2
    """The weight of PodTopologySpread."""
    inter_pod_affinity: Weight = 2
    """The weight of InterPodAffinity."""
    node_resources_fit: Weight = 1
    """The weight of NodeResourcesFit."""
    node_resources_balanced_allocation: Weight = 1
    """The weight of NodeResourcesBalancedAllocation."""
    image_locality: Weight = 1
    """The weight of ImageLocality."""
    volume_binding: Weight = 1
    """The weight of VolumeBinding, which scores storage capacity."""


class ShapePoint(Section):
    utilization: Annotated[int, Field(ge=0, le=100)]
    """Percent of the resource that is requested."""
    score: Annotated[int, Field(ge=0, le=10)]
    """The score at that point."""


def _check_rising(shape: list[ShapePoint]) -> None:
    points = [point.utilization for point in shape]
    if points != sorted(set(points)):
        raise ValueError("the shape's utilization must rise from point to point")


class ScoringStrategy(Section):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    """How NodeResourcesFit scores a node."""
    resources: Annotated[dict[Name, Annotated[int, Field(ge=1, le=100)]], Field(min_length=1)] | None = None
    """The weight of each scored resource. cpu and memory alike, unless set."""
    shape: Annotated[list[ShapePoint], Field(max_length=101)] = []
    """The curve of RequestedToCapacityRatio, by rising utilization."""

    @model_validator(mode="after")
    def _shaped(self) -> Self:
        if bool(self.shape) != (self.type == "RequestedToCapacityRatio"):
            raise ValueError("shape and type: RequestedToCapacityRatio go together")
        _check_rising(self.shape)
        return self


class DefaultConstraint(Section):
    topology_key: LabelKey
    """The node label that forms the domains."""
    max_skew: Positive
    """The largest allowed difference between domains."""
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    """Whether the constraint filters or scores."""
    min_domains: Positive = 1
    """As in a pod's constraint."""
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    """As in a pod's constraint."""
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
    """As in a pod's constraint."""


class SchedulerProfile(Section):
    scheduler_name: Name = "default-scheduler"
    """The spec.schedulerName of the pods that this profile places."""
    scores_known: bool = True
    """Set to false if plugins or extenders that resettle does not model take part in scoring."""
    scoring_strategy: ScoringStrategy = ScoringStrategy()
    """The scoringStrategy of NodeResourcesFit."""
    balanced_resources: Annotated[list[Name], Field(min_length=1)] = ["cpu", "memory"]
    """The resources of NodeResourcesBalancedAllocation."""
    storage_capacity_shape: Annotated[list[ShapePoint], Field(min_length=1, max_length=101)] | None = None
    """The shape of VolumeBinding. Unless set: the default from 1.37, and before that no score for storage capacity."""
    weights: Weights = Weights()
    """The score plugins' weights. 0 turns a score off."""
    default_constraints: list[DefaultConstraint] | None = None
    """Spread constraints for pods that have none, enforced like a pod's own. An empty list turns spreading off."""
    hard_pod_affinity_weight: Annotated[int, Field(ge=0, le=100)] = 1
    """As in InterPodAffinity's arguments."""
    ignore_preferred_terms_of_existing_pods: bool = False
    """As in InterPodAffinity's arguments."""
    percentage_of_nodes_to_score: Annotated[int, Field(ge=0, le=100)] = 0
    """As in the scheduler's configuration. 0 is its default, which depends on the cluster's size."""
    node_selector: dict[LabelKey, list[str]] = {}
    """Labels, each with its allowed values, that this profile's addedAffinity requires of a node."""

    @model_validator(mode="after")
    def _shaped(self) -> Self:
        _check_rising(self.storage_capacity_shape or [])
        return self


class Scheduler(Section):
    profiles: Annotated[list[SchedulerProfile], Field(max_length=32)] = []
    """One entry for each scheduler name. default-scheduler has kube-scheduler's defaults unless it is listed."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [profile.scheduler_name for profile in self.profiles]
        if len(names) != len(set(names)):
            raise ValueError("two profiles have the same schedulerName")
        return self
