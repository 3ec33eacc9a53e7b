"""The arguments of kube-scheduler's plugins, and the fields of a scheduler profile that they become."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from resettle.policy.fields import Foreign, LabelKey, Name
from resettle.policy.scheduler import DefaultConstraint, ShapePoint


class PluginArguments(Foreign):
    api_version: str = ""
    kind: str = ""

    @abstractmethod
    def described(self) -> dict[str, Any]: ...

    def differences(self) -> Iterator[str]:
        return iter(())


class _Resource(Foreign):
    name: Name
    weight: Annotated[int, Field(ge=0, le=100)] = 1


class _Ratio(Foreign):
    shape: list[ShapePoint] = []


class _Scoring(Foreign):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: list[_Resource] = []
    requested_to_capacity_ratio: _Ratio = _Ratio()


class _NodeResourcesFit(PluginArguments):
    scoring_strategy: _Scoring = _Scoring()
    ignored_resources: list[str] = []
    ignored_resource_groups: list[str] = []

    def described(self) -> dict[str, Any]:
        given = self.scoring_strategy
        shape = given.requested_to_capacity_ratio.shape if given.type == "RequestedToCapacityRatio" else []
        resources = {resource.name: resource.weight or 1 for resource in given.resources}
        return {"scoringStrategy": {"type": given.type, "resources": resources or None, "shape": shape}}

    def differences(self) -> Iterator[str]:
        if self.ignored_resources or self.ignored_resource_groups:
            yield "resettle still checks that ignored resources fit, so pods that request them may stay."


class _BalancedAllocation(PluginArguments):
    resources: list[_Resource] = []

    def described(self) -> dict[str, Any]:
        return {"balancedResources": [resource.name for resource in self.resources]} if self.resources else {}


class _Constraint(Foreign, DefaultConstraint):
    pass


class _PodTopologySpread(PluginArguments):
    default_constraints: list[_Constraint] = []
    defaulting_type: Literal["System", "List"] = "System"

    @model_validator(mode="after")
    def _listed(self) -> Self:
        if self.default_constraints and self.defaulting_type != "List":
            raise ValueError("defaultConstraints needs defaultingType: List")
        return self

    def described(self) -> dict[str, Any]:
        constraints = [constraint.model_dump(by_alias=True) for constraint in self.default_constraints]
        return {"defaultConstraints": constraints} if self.defaulting_type == "List" else {}


class _InterPodAffinity(PluginArguments):
    hard_pod_affinity_weight: Annotated[int, Field(ge=0, le=100)] = 1
    ignore_preferred_terms_of_existing_pods: bool = False

    def described(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude={"api_version", "kind"})


class _Requirement(Foreign):
    key: LabelKey
    operator: str
    values: list[str] = []


class _Term(Foreign):
    match_expressions: list[_Requirement] = []
    match_fields: list[object] = []


class _Terms(Foreign):
    node_selector_terms: list[_Term] = []


class _AddedAffinity(Foreign):
    required: _Terms = Field(default=_Terms(), alias="requiredDuringSchedulingIgnoredDuringExecution")
    preferred: list[object] = Field(default=[], alias="preferredDuringSchedulingIgnoredDuringExecution")


class _NodeAffinity(PluginArguments):
    added_affinity: _AddedAffinity = _AddedAffinity()

    @model_validator(mode="after")
    def _expressible(self) -> Self:
        # Leaving a requirement out would let a plan count on nodes that the scheduler never uses.
        terms = self.added_affinity.required.node_selector_terms
        rules = [rule for term in terms for rule in term.match_expressions]
        simple = all(rule.operator == "In" for rule in rules) and len({rule.key for rule in rules}) == len(rules)
        if terms and (len(terms) > 1 or terms[0].match_fields or not rules or not simple):
            raise ValueError("a required addedAffinity can be modelled only as one term of In expressions, one a key")
        return self

    def described(self) -> dict[str, Any]:
        terms = self.added_affinity.required.node_selector_terms
        selector = {"nodeSelector": {rule.key: rule.values for term in terms for rule in term.match_expressions}}
        return {**selector, "scoresKnown": False} if self.added_affinity.preferred else selector

    def differences(self) -> Iterator[str]:
        if self.added_affinity.preferred:
            yield "a preferred addedAffinity cannot be modelled."


class _VolumeBinding(PluginArguments):
    bind_timeout_seconds: object = None
    shape: list[ShapePoint] = []

    def described(self) -> dict[str, Any]:
        return {"storageCapacityShape": self.shape} if self.shape else {}


ARGUMENTS: dict[str, type[PluginArguments]] = {
    "NodeResourcesFit": _NodeResourcesFit,
    "NodeResourcesBalancedAllocation": _BalancedAllocation,
    "PodTopologySpread": _PodTopologySpread,
    "InterPodAffinity": _InterPodAffinity,
    "NodeAffinity": _NodeAffinity,
    "VolumeBinding": _VolumeBinding,
}
