"""Questions about the policy's models that the loader, the CRD and the reference page share."""

from typing import Any, Literal, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from resettle.policy.schema import PolicySpec, Profile
from resettle.policy.strategies import Strategies

# Lists and maps that mean "only these". Left blank, they would mean everything.
_NARROWING = {"matchLabels", "matchExpressions", "states", "reasons", "conditions", "exitCodes", "ownerKinds"}


def fields_of(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """By their names in a file."""
    return {field.alias or name: field for name, field in model.model_fields.items()}


def section_in(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds, alone or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def meaning_of_null(model: type[BaseModel], name: str) -> Literal["on", "unset", "mistake"]:
    """What a field with no value means. Where leaving it unset would allow more evictions, it is a mistake."""
    if model is Strategies:
        return "on"
    if name in ("windows", "freezes"):
        return "mistake"
    empty_section = isinstance(fields_of(model)[name].default, BaseModel | list | dict) and name not in _NARROWING
    return "unset" if empty_section or model in (PolicySpec, Profile) else "mistake"
