"""Finds the policies in a file, in whatever format and wrapping."""

from collections.abc import Iterator
from typing import Any

from resettle.errors import InputError
from resettle.files.documents import Document, read_documents
from resettle.policy.native import read_native
from resettle.policy.schema import API_VERSION, Policy
from resettle.policy.upstream.helm import HELM_KEY, read_helm_values
from resettle.policy.upstream.reading import DEFAULT_NAME, read_upstream
from resettle.wording import listed, printable


def load_policies(data: bytes | str, source: str) -> list[Policy]:
    """One or more. `source` names the file in messages. Raises InputError."""
    documents = read_documents(data.encode(errors="replace") if isinstance(data, str) else data, source)
    policies: dict[str, Policy] = {}
    for document in documents:
        for policy in _policies_in(document):
            if policy.name in policies:
                raise document.error((), f"a second policy is named {policy.name}. Keep one, or use two files.")
            policies[policy.name] = policy
    if not policies:
        kinds = listed(sorted({printable(str(document.value["kind"])[:60]) for document in documents}))
        cause = f"has no DeschedulerPolicy, only {kinds}" if kinds else "is empty"
        raise InputError(f"{source}: {cause}.")
    return list(policies.values())


def policy_from_object(body: dict[str, Any]) -> Policy:
    """A DeschedulerPolicy as the API server gives it. Raises InputError."""
    return read_native(Document(body))


def _policies_in(document: Document, name: str = "") -> Iterator[Policy]:
    value = document.value
    if not isinstance(value, dict):
        raise document.error((), "expected a DeschedulerPolicy, with apiVersion and kind.")
    group = str(value.get("apiVersion")).partition("/")[0]
    kind = value.get("kind")
    if HELM_KEY in value:
        yield read_helm_values(document)
    elif group == "descheduler":
        yield read_upstream(document, name)
    elif kind == "DeschedulerPolicy" or (group == "resettle.dev" and kind != "DeschedulerRun"):
        yield read_native(document)
    elif not kind or "apiVersion" not in value:
        # A stray --- cuts a policy in two, and the part after it may hold the protections.
        cause = f"has no {'apiVersion' if kind else 'kind'}. A policy starts with apiVersion: {API_VERSION} and"
        raise document.error((), f"{cause} kind: DeschedulerPolicy. Is there a stray --- above?")
    elif kind == "ConfigMap" and not name:
        yield from _policies_in_config_map(document)


def _policies_in_config_map(document: Document) -> Iterator[Policy]:
    data = document.value.get("data")
    if not isinstance(data, dict):
        return
    metadata = document.value.get("metadata")
    name = str(metadata.get("name") or DEFAULT_NAME) if isinstance(metadata, dict) else DEFAULT_NAME
    for key, text in data.items():
        if isinstance(text, str) and "DeschedulerPolicy" in text and key.endswith((".yaml", ".yml", ".json")):
            for inner in document.embedded("data", key):
                yield from _policies_in(inner, name)
