"""Checks a document against a model, and words each mistake with its file, line, field and cause."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from resettle.errors import InputError
from resettle.files.documents import Document, FieldPath, existing_part
from resettle.policy.fields import PATTERN_MEANINGS
from resettle.policy.introspection import fields_of, section_in
from resettle.wording import suggestion

M = TypeVar("M", bound=BaseModel)
NO_VALUE = "has no value. Give it one, or remove it."
_MOST_SHOWN = 10
_EXPECTED = {
    "string_type": "text",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}
_BOUNDS = {"greater_than_equal": "at least", "less_than_equal": "at most", "less_than": "less than"}


def validated(model: type[M], document: Document, value: Any) -> M:
    """`value` is the document's own, or one made from it that keeps its paths."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        mistakes = error.errors(include_url=False)
    causes: dict[FieldPath, str] = {}
    for mistake in mistakes[:100]:
        # pydantic adds steps of its own, for keys and for each type of a union.
        path = mistake["loc"] if mistake["type"] == "missing" else existing_part(value, mistake["loc"])
        cause = _cause(model, document, path, mistake)
        # A field of two types fails twice. The complaint about the value says more than the one about the type.
        if path not in causes or mistake["type"] not in _EXPECTED:
            causes[path] = cause
    raise refusal(document, causes.items())


def refusal(document: Document, causes: Iterable[tuple[FieldPath, str]]) -> InputError:
    found = sorted(causes, key=lambda cause: document.line(cause[0]))
    lines = [document.describe(path, cause) for path, cause in found[:_MOST_SHOWN]]
    if len(found) > _MOST_SHOWN:
        lines.append("There are more mistakes.")
    return InputError("\n".join(lines))


def _cause(model: type[BaseModel], document: Document, path: FieldPath, mistake: ErrorDetails) -> str:
    kind = mistake["type"]
    given = mistake["input"]
    context = mistake.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_field(model, path)
    if given is None:
        return NO_VALUE
    if kind in _EXPECTED:
        return _wrong_type(_EXPECTED[kind], given, document.written(path))
    if kind in _BOUNDS:
        return f"must be {_BOUNDS[kind]} {next(iter(context.values())):,.0f}, not {_shown(given)}."
    match kind:
        case "missing":
            return "is required."
        case "value_error":
            return f"{context['error']}."
        case "literal_error":
            options = context["expected"].replace("'", "")
            offer = suggestion(str(given), options.replace(" or ", ", ").split(", "))
            return f"must be {options}, not {_shown(given)}.{offer}"
        case "string_pattern_mismatch":
            meaning = PATTERN_MEANINGS.get(context["pattern"], f"of the form {context['pattern']}")
            # An address may hold a password.
            return f"{'this' if path[-1:] == ('url',) else _shown(given)} is not {meaning}."
        case "too_short" | "string_too_short":
            return "is empty. Give it a value, or remove it."
        case "too_long" | "string_too_long":
            return f"is longer than the limit of {context['max_length']:,}."
    return f"{mistake['msg']}."


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list):
        return "a list"
    if isinstance(value, str):
        return json.dumps(value[:60], ensure_ascii=False)
    return json.dumps(value, default=str)[:60]


def _wrong_type(expected: str, given: Any, written: str | None) -> str:
    if expected == "text" and isinstance(given, int | float):
        written = (written or _shown(given))[:60]
        read_as = f"the boolean {_shown(given)}" if isinstance(given, bool) else f"the number {_shown(given)}"
        return f'must be text, but {written} is read as {read_as}. Put it in quotes: "{written}".'
    if isinstance(given, str):
        return f"must be {expected}, not the text {_shown(given)}."
    return f"must be {expected}, not {_shown(given)}."


def _unknown_field(model: type[BaseModel], path: FieldPath) -> str:
    name = str(path[-1])
    parent = model
    for step in path[:-1]:
        if not isinstance(step, str):
            continue
        if field := fields_of(parent).get(step):
            parent = section_in(field.annotation) or parent
    known = fields_of(parent)
    offer = suggestion(name, known)
    if homes := _homes(model, name, ""):
        outermost = min(homes, key=lambda home: home.count("."))
        offer = f" It belongs under {outermost}: check the indentation.{offer}"
    if offer:
        return f"unknown field.{offer}"
    return f"unknown field. Known here: {', '.join(known)}."


def _homes(model: type[BaseModel], name: str, prefix: str) -> list[str]:
    """The sections that do have a field of this name."""
    homes = [prefix] if prefix and name in fields_of(model) else []
    for key, field in fields_of(model).items():
        if section := section_in(field.annotation):
            homes += _homes(section, name, f"{prefix}.{key}" if prefix else key)
    return homes
