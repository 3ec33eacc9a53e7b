"""Reads a DeschedulerPolicy in resettle's own format."""

import json
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from resettle.files.documents import Document, FieldPath
from resettle.policy.fields import ObjectName, Section
from resettle.policy.introspection import fields_of, meaning_of_null, section_in
from resettle.policy.schema import Policy, PolicySpec
from resettle.policy.validation import NO_VALUE, refusal, validated

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_SET_BY_KUBERNETES = {
    *("namespace", "generateName", "uid", "resourceVersion", "generation", "selfLink", "managedFields", "finalizers"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences"),
}


class _Metadata(Section):
    name: ObjectName
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _exported(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if k not in _SET_BY_KUBERNETES} if isinstance(given, dict) else given


class _Object(Section):
    api_version: Literal["resettle.dev/v1alpha1"]
    kind: Literal["DeschedulerPolicy"]
    metadata: _Metadata
    spec: PolicySpec
    status: dict[str, Any] = {}


def read_native(document: Document) -> Policy:
    given = document.value
    if applied := _last_applied(given):
        given = given | {"spec": _restored(PolicySpec, given.get("spec"), applied)}
    blanks: list[FieldPath] = []
    given = _without_nulls(_Object, given, (), blanks)
    if blanks:
        raise refusal(document, ((path, NO_VALUE) for path in blanks))
    found = validated(_Object, document, given)
    return Policy(found.metadata.name, found.spec)


def _last_applied(given: dict[str, Any]) -> Any:
    try:
        return json.loads(given["metadata"]["annotations"][_LAST_APPLIED])["spec"]
    except (KeyError, TypeError, ValueError, RecursionError):
        return None


def _restored(model: type[BaseModel] | None, stored: Any, applied: Any) -> Any:
    """Puts back what was lost on the way to the cluster: kubectl apply drops nulls, and the server unknown fields."""
    if isinstance(stored, list) and isinstance(applied, list) and len(stored) == len(applied):
        return [_restored(model, *pair) for pair in zip(stored, applied, strict=True)] if model else stored
    if not isinstance(stored, dict) or not isinstance(applied, dict):
        return stored
    known = fields_of(model) if model else {}
    restored = dict(stored)
    for name, value in applied.items():
        if name in known and name in stored:
            restored[name] = _restored(section_in(known[name].annotation), stored[name], value)
        elif name not in stored and (value is None or (model and name not in known)):
            restored[name] = value
    return restored


def _without_nulls(model: type[BaseModel], value: Any, path: FieldPath, blanks: list[FieldPath]) -> Any:
    """Replace each null with what it means. Add those that are mistakes to `blanks`."""
    if isinstance(value, list):
        return [_without_nulls(model, item, (*path, index), blanks) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    kept = dict(value)
    for name, field in fields_of(model).items():
        if name not in value:
            continue
        if value[name] is not None:
            if section := section_in(field.annotation):
                kept[name] = _without_nulls(section, value[name], (*path, name), blanks)
        elif (meaning := meaning_of_null(model, name)) == "on":
            kept[name] = {}
        elif meaning == "unset":
            del kept[name]
        else:
            blanks.append((*path, name))
    return kept
