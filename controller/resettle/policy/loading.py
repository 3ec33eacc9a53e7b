"""Finds the policies in a file, in whatever format and wrapping, and reads those in resettle's own format."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from resettle.errors import InputError
from resettle.files.documents import Document, FieldPath, read_documents
from resettle.policy.fields import ObjectName, Section
from resettle.policy.introspection import fields_of, meaning_of_null, section_in
from resettle.policy.schema import API_VERSION, Policy, PolicySpec
from resettle.policy.upstream.helm import GIVE_RENDERED, HELM_KEY
from resettle.policy.upstream.installations import Found, Installations, pointers
from resettle.policy.upstream.objects import group_of, kind_of
from resettle.policy.upstream.releases.charts import readable_charts
from resettle.policy.upstream.releases.finding import find_releases
from resettle.policy.upstream.releases.kustomize import is_kustomization
from resettle.policy.upstream.releases.release import (
    Release,
    is_chart_metadata,
    is_tool_text,
    is_values_file,
    mentions_policy,
    take_values_files,
    values_release,
    wraps_policy,
)
from resettle.policy.upstream.workloads import PolicyFile
from resettle.policy.validation import NO_VALUE, refusal, validated
from resettle.wording import listed, printable

_POLICY_KIND = re.compile(r"""(?m)(^kind|"kind"): *["']?DeschedulerPolicy""")
_STRAY = "Is there a stray --- above?"

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_SET_BY_KUBERNETES = {
    *("namespace", "generateName", "uid", "resourceVersion", "generation", "selfLink", "managedFields", "finalizers"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences"),
}


def load_policies(data: bytes | str, source: str) -> list[Policy]:
    """Return the file's policies, or raise InputError. `source` names the file in messages."""
    documents = read_documents(data.encode(errors="replace") if isinstance(data, str) else data, source)
    objects = [document for document in documents if _is_object(document)]
    plain = [document for document in documents if not _is_object(document) and not is_tool_text(document)]
    releases = find_releases(objects)
    held = [each for document in objects for each in _policies_in(document)]
    if not held and not _values_have_policy(plain, releases):
        held = [each for document in objects for each in _policies_in_config_map(document, any_key=True)]
    if not held:
        plain = take_values_files(releases, plain)
    _check_values_files(plain, documents, is_beside_policy=bool(held))

    installations = Installations(objects, [each for each in held if isinstance(each, PolicyFile)], releases)
    if held or plain:
        # A release beside a policy is most often where that policy came from.
        found = installations.read_outright(held, [values_release([document]) for document in plain])
    else:
        found = installations.read_releases()
    if not found:
        raise _no_policy(documents, source)
    return _named_apart(found)


def policy_from_object(body: dict[str, Any]) -> Policy:
    """Read a DeschedulerPolicy as the API server gives it. Raises InputError."""
    return _read_native(Document(body))


def _is_object(document: Document) -> bool:
    """Otherwise it is a chart's values, or a piece of something."""
    value = document.value
    if not isinstance(value, dict):
        raise document.error((), "expected a DeschedulerPolicy, with apiVersion and kind.")
    if HELM_KEY in value:
        return False
    is_typed = bool(value.get("kind")) and "apiVersion" in value
    is_policy = group_of(document) == "descheduler" or _is_native(document)
    return is_typed or is_policy or is_kustomization(document) or is_chart_metadata(document)


def _is_native(document: Document) -> bool:
    kind = kind_of(document)
    return kind == "DeschedulerPolicy" or (group_of(document) == "resettle.dev" and kind != "DeschedulerRun")


def _values_have_policy(plain: list[Document], releases: list[Release]) -> bool:
    in_files = any(mentions_policy(document.value) for document in plain)
    return in_files or any(chart.has_policy for chart in readable_charts(releases))


def _check_values_files(files: list[Document], documents: list[Document], *, is_beside_policy: bool) -> None:
    """Raises InputError for one that has no policy, and would otherwise be lost."""
    is_beside_values = any(mentions_policy(document.value) for document in documents)
    for file in files:
        if mentions_policy(file.value):
            continue
        # A stray --- cuts a policy in two, and the part after it may hold the protections.
        if is_beside_policy or (len(documents) > 1 and not is_values_file(file)):
            raise _untyped(file, _STRAY)
        if is_beside_values:
            cause = "has more of the chart's values, but nothing in this file says in which order they apply."
            raise file.error((), f"{cause} Merge them into the others, or give the output of helm template instead.")
        if not is_values_file(file) and not wraps_policy(file.value):
            raise _untyped(file, f"If these are the chart's values, they leave the policy to it. {GIVE_RENDERED}")


def _untyped(document: Document, advice: str) -> InputError:
    missing = "apiVersion" if document.value.get("kind") else "kind"
    cause = f"has no {missing}. A policy starts with apiVersion: {API_VERSION} and kind: DeschedulerPolicy."
    return document.error((), f"{cause} {advice}")


def _policies_in(document: Document, config_map: Document | None = None, key: str = "") -> Iterator[Found | PolicyFile]:
    if group_of(document) == "descheduler":
        yield PolicyFile(document, config_map, key)
    elif _is_native(document):
        yield Found(_read_native(document), document)
    elif not config_map:
        yield from _policies_in_config_map(document, any_key=False)


def _policies_in_config_map(config_map: Document, *, any_key: bool) -> Iterator[Found | PolicyFile]:
    """Upstream reads a file of any name, but beside another policy an odd name is most often a backup's."""
    data = config_map.get("data").value
    if kind_of(config_map) != "ConfigMap" or not isinstance(data, dict):
        return
    texts = {key: text for key, text in data.items() if isinstance(text, str) and "DeschedulerPolicy" in text}
    if any_key:
        keys = [key for key in texts if _POLICY_KIND.search(texts[key]) and not key.endswith(".md")]
    else:
        keys = [key for key in texts if key.endswith((".yaml", ".yml", ".json"))]
    for key in keys:
        for inner in config_map.embedded("data", key):
            if _is_object(inner):
                yield from _policies_in(inner, config_map, key)
            elif not mentions_policy(inner.value):
                raise _untyped(inner, _STRAY)


def _no_policy(documents: list[Document], source: str) -> InputError:
    kinds = listed(sorted({printable(str(each.value["kind"])[:60]) for each in documents if "kind" in each.value}))
    cause = "has no DeschedulerPolicy" if documents else "is empty"
    if kinds:
        cause += f", only {kinds}"
    return next(pointers(documents), InputError(f"{source}: {cause}."))


def _named_apart(found: Sequence[Found]) -> list[Policy]:
    """Give the policies of one file distinct names, so that --name can pick each."""
    qualifiers: dict[tuple[str, int], set[str]] = defaultdict(set)
    for each in found:
        for index, qualifier in enumerate(each.qualifiers):
            qualifiers[each.policy.name, index].add(qualifier)
    policies: dict[str, Policy] = {}
    for each in found:
        name = each.policy.name
        for index, qualifier in enumerate(each.qualifiers):
            # One with no qualifier may be a copy of the other, so that is refused.
            alike = qualifiers[each.policy.name, index]
            if len(alike) > 1 and "" not in alike:
                name += "-" + re.sub("[^a-z0-9]+", "-", qualifier.lower()).strip("-")
        if name in policies:
            raise each.document.error((), f"a second policy is named {name}. Keep one, or use two files.")
        policies[name] = replace(each.policy, name=name)
    return list(policies.values())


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


def _read_native(document: Document) -> Policy:
    """Read a DeschedulerPolicy in resettle's own format."""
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
