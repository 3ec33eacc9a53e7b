"""The base class and the field types that the policy's sections share."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from resettle.model.durations import DURATION_PATTERN, parse_duration
from resettle.model.selectors import LABEL_KEY_PATTERN, LABEL_VALUE_PATTERN, Requirement, Selector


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


def _duration(text: str) -> str:
    parse_duration(text)
    return text


Duration = Annotated[str, AfterValidator(_duration), Field(json_schema_extra={"pattern": DURATION_PATTERN})]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[int, Field(ge=1, lt=2**31)]
Percent = Annotated[float, Field(ge=0, le=100)]
Name = Annotated[str, Field(min_length=1, max_length=317)]
LabelKey = Annotated[str, Field(pattern=f"^{LABEL_KEY_PATTERN}$")]
LabelValue = Annotated[str, Field(pattern=f"^{LABEL_VALUE_PATTERN}$")]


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
    match_expressions: list[Expression] = []
    """Requirements that must all hold."""

    @property
    def selector(self) -> Selector:
        more = (Requirement(rule.key, rule.operator, tuple(rule.values)) for rule in self.match_expressions)
        return Selector.of(self.match_labels, *more)
