"""Writes policy.md from the policy's models: uv run python docs/reference/policy_reference.py"""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from resettle.model.durations import DURATION_PATTERN
from resettle.policy.introspection import fields_of, section_in
from resettle.policy.openapi import Schema, spec_schema
from resettle.policy.schema import PolicySpec

PAGE = Path(__file__).with_name("policy.md")
_INTRODUCTION = """\
# Policy reference

Every field of a `DeschedulerPolicy` (`resettle.dev/v1alpha1`). [Writing a policy](../policies.md) shows how they work
together. In a cluster, `kubectl explain deschedulerpolicy.spec` gives the same descriptions.

<!-- Generated from the models by policy_reference.py. Do not edit. -->
"""
_LARGEST = 2**31 - 1
_RARE = (
    *("startingDeadline", "maxRunDuration", "gracePeriodSeconds", "historyLimit", "moveRetention", "events"),
    *("profiles", "allowUnpredictable", "scheduler", "prometheus", "backOff", "advice", "steer.maxNodes"),
    *("protect.priorityThreshold", "protect.storageClasses", "protect.resourceClaims", "protect.withoutBudget"),
    *("protect.minReplicas", "limits.maxFailures", "limits.maxUnreadyNodes", "autoscaler.waitTimeout"),
    *("strategies.duplicates", "strategies.podLifetime.conditions"),
)


def page() -> str:
    titles: dict[type[BaseModel], str] = {}
    _name_sections(PolicySpec, "spec", titles)
    common = ["## Common settings\n"]
    rare = ["## Rare settings\n\nMost policies never need these.\n"]
    for model, title in titles.items():
        rows = dict(zip(fields_of(model), _rows(model, titles), strict=True))
        rare_rows = [row for name, row in rows.items() if _is_rare(f"{title}.{name}")]
        common_rows = [row for row in rows.values() if row not in rare_rows]
        common += _table(title, common_rows)
        rare += _table(f"More of {title}" if common_rows else title, rare_rows)
    return "\n".join([_INTRODUCTION, *common, *rare])


def _is_rare(path: str) -> bool:
    return any(f"{path}.".startswith(f"spec.{each}.") for each in _RARE)


def _table(title: str, rows: list[str]) -> list[str]:
    return [f"### {title}\n", "| Field | Type | Default | Meaning |", "|---|---|---|---|", *rows, ""] if rows else []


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
