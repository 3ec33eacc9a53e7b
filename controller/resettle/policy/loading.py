"""Finds the policies in a file, in whatever format and wrapping."""

import re
from collections.abc import Iterator
from typing import Any

from resettle.errors import InputError
from resettle.files.documents import Document, read_documents
from resettle.policy.names import Found, named_apart
from resettle.policy.native import read_native
from resettle.policy.schema import API_VERSION, Policy
from resettle.policy.upstream.helm import HELM_KEY
from resettle.policy.upstream.installations import Installations, passed_over
from resettle.policy.upstream.matching import PolicyFile
from resettle.policy.upstream.objects import group_of, kind_of
from resettle.policy.upstream.other_objects import check_kind
from resettle.policy.upstream.pointers import pointers
from resettle.policy.upstream.releases.finding import find_releases, take_values_files
from resettle.policy.upstream.releases.kustomize import is_kustomization
from resettle.policy.upstream.releases.release import Release, mentions_policy, wraps_policy
from resettle.policy.upstream.running import Running
from resettle.wording import listed, printable

# Values with one of these are the chart's, though they may have no policy.
_CHART_KEYS = {"descheduler", "cmdOptions", "deschedulingInterval", "deschedulerPolicyAPIVersion", "schedule"}
_POLICY_KIND = re.compile(r"""(?m)^kind: *["']?DeschedulerPolicy""")


def load_policies(data: bytes | str, source: str) -> list[Policy]:
    """One or more. `source` names the file in messages. Raises InputError."""
    documents = read_documents(data.encode(errors="replace") if isinstance(data, str) else data, source)
    objects = [document for document in documents if _is_object(document)]
    plain = [document for document in documents if not _is_object(document)]
    held = [each for document in objects for each in _policies_in(document)]
    releases = find_releases(objects)
    if not held:
        plain = take_values_files(releases, plain)
    values = [_values_file(document, is_alone=len(documents) == 1) for document in plain]

    installations = Installations(objects, [each for each in held if isinstance(each, PolicyFile)])
    if held or values:
        # A release beside a policy is most often where that policy came from.
        beside = passed_over(releases)
        found = [each if isinstance(each, Found) else installations.read_file(each, beside) for each in held]
        found += installations.read_releases(values, beside)
    else:
        for document in objects:
            check_kind(document)
        found = list(installations.read_releases(releases, Running()))
    if not found:
        raise _no_policy(documents, source)
    return named_apart(found)


def policy_from_object(body: dict[str, Any]) -> Policy:
    """A DeschedulerPolicy as the API server gives it. Raises InputError."""
    return read_native(Document(body))


def _is_object(document: Document) -> bool:
    """Otherwise it is a chart's values, or a piece of something."""
    value = document.value
    if not isinstance(value, dict):
        raise document.error((), "expected a DeschedulerPolicy, with apiVersion and kind.")
    if HELM_KEY in value:
        return False
    is_typed = bool(value.get("kind")) and "apiVersion" in value
    return is_typed or group_of(document) == "descheduler" or _is_native(document) or is_kustomization(document)


def _is_native(document: Document) -> bool:
    kind = kind_of(document)
    return kind == "DeschedulerPolicy" or (group_of(document) == "resettle.dev" and kind != "DeschedulerRun")


def _values_file(document: Document, *, is_alone: bool) -> Release:
    if not mentions_policy(document.value) and not (is_alone and _looks_like_values(document)):
        raise _stray(document)
    return Release(document, "The values file", layers=[document], only_values=True)


def _looks_like_values(document: Document) -> bool:
    keys = document.value.keys()
    if keys & {"spec", "apiVersion", "metadata"}:
        return False
    return bool(keys & _CHART_KEYS) or kind_of(document) in ("CronJob", "Deployment") or wraps_policy(document.value)


def _stray(document: Document) -> InputError:
    # A stray --- cuts a policy in two, and the part after it may hold the protections.
    missing = "apiVersion" if document.value.get("kind") else "kind"
    cause = f"has no {missing}. A policy starts with apiVersion: {API_VERSION} and kind: DeschedulerPolicy."
    return document.error((), f"{cause} Is there a stray --- above?")


def _policies_in(document: Document, config_map: Document | None = None, key: str = "") -> Iterator[Found | PolicyFile]:
    if group_of(document) == "descheduler":
        yield PolicyFile(document, config_map, key)
    elif _is_native(document):
        yield Found(read_native(document), document)
    elif kind_of(document) == "ConfigMap" and not config_map:
        yield from _policies_in_config_map(document)


def _policies_in_config_map(config_map: Document) -> Iterator[Found | PolicyFile]:
    data = config_map.get("data").value
    if not isinstance(data, dict):
        return
    texts = {key: text for key, text in data.items() if isinstance(text, str) and "DeschedulerPolicy" in text}
    keys = [key for key in texts if key.endswith((".yaml", ".yml", ".json"))]
    # Upstream reads a file of any name.
    for key in keys or [key for key in texts if _POLICY_KIND.search(texts[key]) and not key.endswith(".md")]:
        for inner in config_map.embedded("data", key):
            if _is_object(inner):
                yield from _policies_in(inner, config_map, key)
            elif not mentions_policy(inner.value):
                raise _stray(inner)


def _no_policy(documents: list[Document], source: str) -> InputError:
    kinds = listed(sorted({printable(str(document.value.get("kind"))[:60]) for document in documents}))
    cause = f"has no DeschedulerPolicy, only {kinds}" if kinds else "is empty"
    return next(pointers(documents), InputError(f"{source}: {cause}."))
