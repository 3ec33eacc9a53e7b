"""The base class and the field types that the policy's sections share."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from resettle.model.durations import DURATION_PATTERN, parse_duration
from resettle.model.selectors import LABEL_KEY_PATTERN, LABEL_VALUE_PATTERN, Requirement, Selector

CERTIFICATE = r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----"
# Tools write names and comments between certificates. With no two dashes in a row, those cannot hold a key.
_COMMENT = r"(-?[^-])*"
_CERTIFICATES = f"^({_COMMENT}{CERTIFICATE})+{_COMMENT}$"


class Section(BaseModel):
    # Strict, because a value that YAML turned into another type must never pass as a narrower or wider scope.
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        strict=True,
        frozen=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def _duration(given: Any) -> Any:
    if isinstance(given, str):
        parse_duration(given)
    elif isinstance(given, int | float):
        raise ValueError(f"{given} is not a duration such as 0s, 5m or 1h30m")
    return given


Duration = Annotated[str, BeforeValidator(_duration), Field(json_schema_extra={"pattern": DURATION_PATTERN})]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[int, Field(ge=1, lt=2**31)]
Percent = Annotated[float, Field(ge=0, le=100)]
Name = Annotated[str, Field(min_length=1, max_length=317)]

# A name that nothing can have would exclude or protect nothing, so names are checked for their form.
OBJECT_NAME = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"
ADDRESS = r"^https?://[^\s/@?#]+(/[^\s?#]*)?$"
PERCENTAGE = r"^(100|[1-9]?[0-9])%$"
_NAMESPACE = r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
_KIND = r"^[A-Z][A-Za-z0-9]{0,62}$"
_LABEL_KEY = f"^{LABEL_KEY_PATTERN}$"
_LABEL_VALUE = f"^{LABEL_VALUE_PATTERN}$"
_TAINT = f"^{LABEL_KEY_PATTERN}(={LABEL_VALUE_PATTERN})?$"
PATTERN_MEANINGS = {
    OBJECT_NAME: "an object's name: lower-case letters, digits, '-' and '.'",
    ADDRESS: "an http or https address with no user, password or query",
    PERCENTAGE: "a count, or a percentage such as 10%",
    _NAMESPACE: "a namespace's name. List each one by itself, with no wildcard, or select them by label",
    _KIND: "a kind, such as Job or StatefulSet",
    _LABEL_KEY: "a label key, such as tier or example.com/tier",
    _LABEL_VALUE: "a label value: up to 63 letters, digits, '-', '_' and '.'",
    _TAINT: "a taint's key or key=value, with no effect and no wildcard",
}
ObjectName = Annotated[str, Field(pattern=OBJECT_NAME, max_length=253)]
NamespaceName = Annotated[str, Field(pattern=_NAMESPACE)]
KindName = Annotated[str, Field(pattern=_KIND)]
LabelKey = Annotated[str, Field(pattern=_LABEL_KEY)]
LabelValue = Annotated[str, Field(pattern=_LABEL_VALUE)]
TaintName = Annotated[str, Field(pattern=_TAINT)]


class Expression(Section):
    key: LabelKey
    """The label's key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label is compared."""
    values: list[LabelValue] = []
    """The values for In and NotIn."""

    @model_validator(mode="after")
    def _values_fit(self) -> Self:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise ValueError(f"the operator {self.operator} takes {'no' if self.values else 'one or more'} values")
        return self


class Labelled(Section):
    match_labels: dict[LabelKey, LabelValue] = {}
    """Labels that must all be present."""
    match_expressions: Annotated[list[Expression], Field(max_length=100)] = []
    """Requirements that must all hold."""

    @property
    def selector(self) -> Selector:
        more = (Requirement(rule.key, rule.operator, tuple(rule.values)) for rule in self.match_expressions)
        return Selector.of(self.match_labels, *more)


class Foreign(Section):
    """A section of another program's format, whose generated files write null for whatever is not set."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {field.alias for field in cls.model_fields.values()}
        return {name: value for name, value in given.items() if value is not None or name not in known}


def _only_certificates(text: str) -> str:
    if "PRIVATE KEY-----" in text:
        raise ValueError("it holds a private key, which does not belong in a policy. Give only the CA's certificate")
    if not re.fullmatch(_CERTIFICATES, text):
        raise ValueError(
            "it must be PEM text, with each certificate from -----BEGIN CERTIFICATE----- to -----END CERTIFICATE-----, "
            "and neither a file's name nor base64"
        )
    return text


Certificates = Annotated[
    str, Field(max_length=1 << 18, json_schema_extra={"pattern": _CERTIFICATES}), AfterValidator(_only_certificates)
]
