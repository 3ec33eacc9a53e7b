"""Label selectors and node selectors."""

import re
from typing import Literal

from resettle.model.meta import Labels, Value

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


def as_integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


class Requirement(Value, frozen=True, order=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """`value` is None for a missing label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or len(self.values) != 1:
            return False
        have = as_integer(value)
        bound = as_integer(self.values[0])
        if have is None or bound is None:
            return False
        return have > bound if self.operator == "Gt" else have < bound

    def __str__(self) -> str:
        if self.operator in ("Exists", "DoesNotExist"):
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            return self.key + {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[self.operator] + self.values[0]
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class Selector(Value, frozen=True, cache_hash=True):
    """Requirements that must all hold, in a canonical order, so that equal selectors share their counts."""

    requirements: tuple[Requirement, ...] = ()

    @staticmethod
    def of(labels: Labels, *more: Requirement) -> "Selector":
        equal = (Requirement(key, "In", (value,)) for key, value in labels.items())
        return Selector(tuple(sorted({*equal, *more})))

    def __and__(self, other: "Selector") -> "Selector":
        return Selector.of({}, *self.requirements, *other.requirements)

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 - a generator doubles the cost of the hottest call
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return True

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements)) or "any labels"


EVERYTHING = Selector()
NOTHING = Selector((Requirement("", "In"),))


class LabelSelector(Value, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()


def compile_selector(selector: LabelSelector | None) -> Selector:
    """An absent selector matches nothing, and an empty one everything."""
    return NOTHING if selector is None else Selector.of(selector.match_labels, *selector.match_expressions)


class NodeSelectorTerm(Value, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def __str__(self) -> str:
        return ",".join(map(str, self.match_expressions + self.match_fields)) or "an empty term"


class NodeSelector(Value, frozen=True):
    """Terms of which one must hold."""

    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()

    @staticmethod
    def of(selector: Selector) -> "NodeSelector":
        return NodeSelector((NodeSelectorTerm(selector.requirements),))

    def __str__(self) -> str:
        return " or ".join(map(str, self.node_selector_terms)) or "an empty term list"


_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_KEY_PATTERN = rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}"
LABEL_VALUE_PATTERN = rf"(?:{_NAME})?"
_CLAUSE = re.compile(
    rf"\s*(?:!\s*(?P<absent>{LABEL_KEY_PATTERN})|(?P<key>{LABEL_KEY_PATTERN})"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{LABEL_VALUE_PATTERN})|\s+(?P<set>in|notin)\s*\((?P<values>[^()]*)\)"
    r"|\s*(?P<order>[<>])\s*(?P<bound>[0-9]{1,18}))?)"
    r"\s*(?:,(?!\s*\Z)|\Z)"
)


def _requirement(clause: re.Match[str]) -> Requirement | None:
    """None for a set with a value that no label can have."""
    if clause["absent"]:
        return Requirement(clause["absent"], "DoesNotExist")
    key = clause["key"]
    if clause["sign"]:
        return Requirement(key, "NotIn" if clause["sign"] == "!=" else "In", (clause["value"],))
    if clause["order"]:
        return Requirement(key, "Gt" if clause["order"] == ">" else "Lt", (clause["bound"],))
    if clause["set"]:
        values = tuple(value.strip() for value in clause["values"].split(","))
        if not all(re.fullmatch(LABEL_VALUE_PATTERN, value) for value in values):
            return None
        return Requirement(key, "In" if clause["set"] == "in" else "NotIn", values)
    return Requirement(key, "Exists")


def parse_selector(text: str) -> Selector:
    """Reads kubectl's notation, such as `tier=web,zone in (a,b),!legacy`."""
    text = " ".join(text.split())
    requirements = []
    position = 0
    while position < len(text):
        clause = _CLAUSE.match(text, position)
        requirement = _requirement(clause) if clause else None
        if clause is None or requirement is None:
            raise ValueError(f"{text[:100]!r} is not a label selector such as tier=web,zone in (a,b),!legacy")
        requirements.append(requirement)
        position = clause.end()
    return Selector.of({}, *requirements)
