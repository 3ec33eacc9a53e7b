"""Changes single fields of a policy, as `--set PATH=VALUE` does. The result is validated like a file."""

import re
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from typing import Any

from resettle.errors import InputError
from resettle.files.documents import Document, read_documents
from resettle.policy.openapi import Schema, spec_schema
from resettle.policy.schema import PolicySpec
from resettle.policy.validation import validated
from resettle.wording import listed, printable, suggestion

_OPTION = "--set"
_REMOVE = "null"
_schema = cache(spec_schema)


def with_overrides(spec: PolicySpec, assignments: Sequence[str]) -> PolicySpec:
    """Return the spec with each PATH=VALUE applied in order, or raise InputError."""
    if not assignments:
        return spec
    given = spec.model_dump(by_alias=True, exclude_defaults=True)
    for assignment in assignments:
        try:
            _assign(given, assignment)
        except ValueError as error:
            raise InputError(printable(f"{_OPTION} {assignment[:200]}: {error}")) from None
    return validated(PolicySpec, Document(given, _OPTION), given)


def missed_profiles(spec: PolicySpec, assignments: Sequence[str]) -> list[str]:
    """Warn of each change that a profile overrules. Raise InputError if it would reach none of the strategies."""
    warnings = []
    for assignment in assignments:
        path = assignment.partition("=")[0].removeprefix("spec.")
        section, _, rest = path.partition(".")
        if section == "protect":
            missed = [each.name for each in spec.profiles if each.protect]
            is_idle = all(each.protect or not each.strategies.enabled() for each in spec.all_profiles)
        elif section == "strategies":
            strategy = rest.partition(".")[0]
            missed = [each.name for each in spec.profiles if not rest or strategy in each.strategies.enabled()]
            # The change would turn the strategy on a second time, outside that profile's scope.
            is_idle = bool(rest) and strategy not in spec.strategies.enabled()
        else:
            continue
        if missed:
            cause = f"does not reach the profile {listed(missed)}. Use profiles.{missed[0]}.{path}."
            warnings.append(printable(f"{_OPTION} {path} {cause}"))
            if is_idle:
                raise InputError(warnings[-1])
    return warnings


def _assign(given: dict[str, Any], assignment: str) -> None:
    path, _, text = assignment.partition("=")
    if not path or not text:
        raise ValueError(f"write PATH=VALUE, such as protect.minPodAge=0s. The value {_REMOVE} removes a field.")
    # Helm takes several in one option. Here the rest would become a list's entry, and a limit would be lost.
    if re.search(rf",\s*({'|'.join(_schema()['properties'])})(\.[\w.]+)?=", text):
        raise ValueError(f"give each field its own {_OPTION}.")
    steps = path.removeprefix("spec.").split(".")
    section = given
    schema = _schema()
    while True:
        # The key of a map, such as a label, may have dots of its own.
        name, *steps = steps if "properties" in schema else [".".join(steps)]
        schema = _field(schema, name)
        if not steps:
            break
        if text == _REMOVE and name not in section:
            section = {}  # To remove a strategy's field must not turn that strategy on.
        if "items" in schema:
            section, steps = _entry(section.get(name, []), steps, name)
            schema = schema["items"]
            if steps[0] == "protect" and len(steps) > 1:
                # A profile's section replaces the policy's, so a new one starts as a copy.
                section.setdefault("protect", deepcopy(given.get("protect", {})))
        else:
            section = section.setdefault(name, {})
    if text == _REMOVE:
        section.pop(name, None)
    elif "properties" in schema and text in ("true", "false"):
        meant = "={}" if text == "true" else f"={_REMOVE}"
        if "enabled" in schema["properties"]:
            meant = f".enabled={text}"
        raise ValueError(f"that is a section. Write {path}{meant}.")
    else:
        section[name] = _value(text, schema)


def _field(schema: Schema, name: str) -> Schema:
    found: Schema | None = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
    if found:
        return found
    known = schema.get("properties")
    if not known:
        raise ValueError(f"the field before {name} is a single value.")
    raise ValueError(f"there is no field {name}.{suggestion(name, known) or ' Known here: ' + ', '.join(known) + '.'}")


def _entry(entries: list[Any], steps: list[str], field: str) -> tuple[dict[str, Any], list[str]]:
    """Find a list's entry by its name, which may have dots, or by its position. Return the steps that are left too."""
    named = {each.get("name", str(position)): each for position, each in enumerate(entries) if isinstance(each, dict)}
    for length in reversed(range(1, len(steps))):
        if (name := ".".join(steps[:length])) in named:
            return named[name], steps[length:]
    raise ValueError(
        f"{field} has no entry {steps[0]} with such a field. To set the whole list, write {field}='[...]'."
    )


def _value(text: str, schema: Schema) -> Any:
    """Text is taken as it is typed, since YAML would misread a cron schedule or a query."""
    if schema.get("type") == "string":
        return text
    if "items" in schema and schema["items"].get("type") != "object" and not text.startswith("["):
        return [_value(entry.strip(), schema["items"]) for entry in text.split(",")]
    documents = read_documents(f"value: {text}\n".encode(errors="replace"), _OPTION)
    if len(documents) > 1 or list(documents[0].value) != ["value"] or documents[0].value["value"] is None:
        raise ValueError("this is not one YAML value.")
    return documents[0].value["value"]
