"""Writes policy-reference.md from the policy's models: uv run python docs/policy_reference.py"""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from resettle.model.durations import DURATION_PATTERN
from resettle.policy.introspection import fields_of, section_in
from resettle.policy.openapi import Schema, spec_schema
from resettle.policy.schema import PolicySpec

PAGE = Path(__file__).with_name("policy-reference.md")
_INTRODUCTION = """\
# Policy reference

Every field of a `DeschedulerPolicy` (`resettle.dev/v1alpha1`). [Writing a policy](policy.md) shows how they work
together. In a cluster, `kubectl explain deschedulerpolicy.spec` gives the same descriptions.

<!-- Generated from the models by docs/policy_reference.py. Do not edit. -->
"""
_LARGEST = 2**31 - 1


def page() -> str:
    lines = [_INTRODUCTION]
    titles: dict[type[BaseModel], str] = {}
    _name_sections(PolicySpec, "spec", titles)
    for model, title in titles.items():
        lines += [f"## {title}\n", "| Field | Type | Default | Meaning |", "|---|---|---|---|"]
        lines += [*_rows(model, titles), ""]
    return "\n".join(lines)


def _name_sections(model: type[BaseModel], path: str, titles: dict[type[BaseModel], str]) -> None:
    """A section that appears in several places is described once, at the shortest path."""
    if model in titles and titles[model].count(".") <= path.count("."):
        return
    titles.pop(model, None)
    titles[model] = path
    for name, field in fields_of(model).items():
        if section := section_in(field.annotation):
            _name_sections(section, f"{path}.{name}", titles)


def _rows(model: type[BaseModel], titles: dict[type[BaseModel], str]) -> Iterator[str]:
    schema = _SPEC
    for step in titles[model].split(".")[1:]:
        schema = schema["properties"][step]
        schema = schema.get("items", schema)
    for name, field in fields_of(model).items():
        given, section = schema["properties"][name], section_in(field.annotation)
        link = f"[section](#{titles[section].replace('.', '').lower()})" if section else ""
        default = f"`{json.dumps(given['default'])}`" if "default" in given else ""
        meaning = given["description"].replace("*", r"\*")
        yield f"| `{name}` | {_type(given, link)} | {'required' if field.is_required() else default} | {meaning} |"


def _type(given: Schema, link: str) -> str:
    if "enum" in given:
        return ", ".join(f"`{value}`" for value in given["enum"])
    if "items" in given:
        return f"list of {_type(given['items'], link)}"
    if "additionalProperties" in given:
        return f"map to {_type(given['additionalProperties'], link)}"
    if given.get("pattern") == DURATION_PATTERN:
        return "duration"
    if "type" not in given:
        return "integer or percentage"
    if "minimum" not in given:
        return link or str(given["type"])
    most = given["maximum"]
    return f"{given['type']} from {given['minimum']}" + (f" to {most:,}" if most < _LARGEST else "")


_SPEC = spec_schema()

if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
