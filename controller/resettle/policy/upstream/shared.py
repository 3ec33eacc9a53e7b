"""The parts that several sections of the upstream format use."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from resettle.model.selectors import parse_selector
from resettle.policy.fields import Expression, Foreign, Labelled, Name, NamespaceName
from resettle.policy.warnings import EVERY_NAMESPACE

# A part of a spec in our own format, as it would be written.
Native = dict[str, Any]
# Stands for a template's {{ }} in a text that has to be read as YAML.
TEMPLATE = "<template>"
Seconds = Annotated[int, Field(ge=0, le=100 * 365 * 86400)]
# An empty list of what to include may mean that nothing is.
_MEANT_IF_EMPTY = {"include", "includedTaints"}
# An empty text for one of these may be a variable that was not set, and to go on without it would evict more.
_NARROWING = {
    *("maxNoOfPodsToEvictPerNode", "maxNoOfPodsToEvictPerNamespace", "maxNoOfPodsToEvictTotal", "evictionLimits"),
    *("namespaces", "evictableNamespaces", "labelSelector", "namespaceLabelSelector", "disabled"),
    *("podProtections", "priorityThreshold", "minReplicas", "ignorePvcPods", "ignorePodsWithoutPDB"),
    *("includedTaints", "excludedTaints", "ownerKinds", "excludeOwnerKinds", "numberOfNodes", "evictionModes"),
    *("maxPodLifeTimeSeconds", "minPodLifetimeSeconds", "states", "conditions", "reasons", "exitCodes"),
}


def _selector(text: str) -> str:
    if any(rule.operator in ("Gt", "Lt") for rule in parse_selector(text).requirements):
        raise ValueError("a scope cannot compare with > or <; list the values, as in size in (4,8)")
    return text


SelectorText = Annotated[str, AfterValidator(_selector)]


def native_selector(text: str) -> Native:
    rules = parse_selector(text).requirements
    return {"matchExpressions": [{"key": r.key, "operator": r.operator, "values": list(r.values)} for r in rules]}


def native_duration(seconds: int) -> str:
    unit, size = next(pair for pair in (("h", 3600), ("m", 60), ("s", 1)) if seconds % pair[1] == 0)
    return f"{seconds // size}{unit}" if seconds else "0s"


def is_blank(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    return value is None or value in ("", [])


class WithEmpties(Foreign):
    """A section in which a known key with [] or {} means nothing, whichever type it should have."""

    @model_validator(mode="before")
    @classmethod
    def _without_empties(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        optional = {field.alias for field in cls.model_fields.values() if not field.is_required()} - _MEANT_IF_EMPTY
        return {name: value for name, value in given.items() if name not in optional or value not in ([], {})}


class WithLeftovers(WithEmpties):
    """A section in which an unknown key with no value means nothing too, as does a known one with an empty text.

    Helm merges values into the chart's own, so people switch a key off by leaving it blank. Selectors and protections
    are not such sections: there, the key itself may be a label or a name that was meant to narrow.
    """

    @model_validator(mode="before")
    @classmethod
    def _without_leftovers(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {field.alias for field in cls.model_fields.values()}
        kept = {name: value for name, value in given.items() if name in known or not is_blank(value)}
        return {name: value for name, value in kept.items() if value != "" or name in _NARROWING}


class _Expression(Foreign, Expression):
    pass


class LabelSelector(WithEmpties, Labelled):
    match_expressions: Annotated[list[_Expression], Field(max_length=100)] = []  # type: ignore[assignment]

    def native(self) -> Native:
        return self.model_dump(by_alias=True)


class IncludeOrExclude(WithEmpties):
    include: list[Name] = []
    exclude: list[str] = []

    @model_validator(mode="after")
    def _one(self) -> Self:
        if self.include and self.exclude:
            raise ValueError("set either include or exclude")
        return self


class Namespaces(IncludeOrExclude):
    exclude: list[NamespaceName] = []

    def native(self) -> Native:
        return {"include": self.include} if self.include else {"exclude": self.exclude}

    def differences(self) -> Iterator[str]:
        if "include" in self.model_fields_set and not (self.include or self.exclude):
            yield f"namespaces.include is empty. {EVERY_NAMESPACE}"


class Arguments(WithLeftovers):
    api_version: str = ""
    kind: str = ""

    def differences(self) -> Iterator[str]:
        """What resettle does differently with these arguments."""
        return iter(())
