"""Finds the policies in a file, in whatever format and wrapping."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from resettle.errors import InputError
from resettle.files.documents import Document, read_documents
from resettle.policy.names import Found, named_apart
from resettle.policy.native import read_native
from resettle.policy.schema import API_VERSION, Policy
from resettle.policy.upstream.helm import HELM_KEY, read_helm_values
from resettle.policy.upstream.matching import Matching, PolicyFile
from resettle.policy.upstream.objects import name_of, namespace_of
from resettle.policy.upstream.reading import read_upstream
from resettle.wording import listed, printable


def load_policies(data: bytes | str, source: str) -> list[Policy]:
    """One or more. `source` names the file in messages. Raises InputError."""
    documents = read_documents(data.encode(errors="replace") if isinstance(data, str) else data, source)
    held = [each for document in documents for each in _policies_in(document)]
    if not held:
        kinds = listed(sorted({printable(str(document.value["kind"])[:60]) for document in documents}))
        cause = f"has no DeschedulerPolicy, only {kinds}" if kinds else "is empty"
        raise InputError(f"{source}: {cause}.")
    matching = Matching(documents, [each for each in held if isinstance(each, PolicyFile)])
    return named_apart([each if isinstance(each, Found) else _read_file(each, matching) for each in held])


def policy_from_object(body: dict[str, Any]) -> Policy:
    """A DeschedulerPolicy as the API server gives it. Raises InputError."""
    return read_native(Document(body))


def _read_file(file: PolicyFile, matching: Matching) -> Found:
    config_map = file.config_map or Document(None)
    policy = read_upstream(file.document, name_of(config_map), matching.running(file))
    return Found(policy, file.config_map or file.document, (namespace_of(config_map), PurePosixPath(file.key).stem))


def _policies_in(document: Document, config_map: Document | None = None, key: str = "") -> Iterator[Found | PolicyFile]:
    value = document.value
    if not isinstance(value, dict):
        raise document.error((), "expected a DeschedulerPolicy, with apiVersion and kind.")
    group = str(value.get("apiVersion")).partition("/")[0]
    kind = value.get("kind")
    if HELM_KEY in value:
        yield Found(read_helm_values(document), document)
    elif group == "descheduler":
        yield PolicyFile(document, config_map, key)
    elif kind == "DeschedulerPolicy" or (group == "resettle.dev" and kind != "DeschedulerRun"):
        yield Found(read_native(document), document)
    elif not kind or "apiVersion" not in value:
        # A stray --- cuts a policy in two, and the part after it may hold the protections.
        cause = f"has no {'apiVersion' if kind else 'kind'}. A policy starts with apiVersion: {API_VERSION} and"
        raise document.error((), f"{cause} kind: DeschedulerPolicy. Is there a stray --- above?")
    elif kind == "ConfigMap" and not config_map:
        yield from _policies_in_config_map(document)


def _policies_in_config_map(document: Document) -> Iterator[Found | PolicyFile]:
    data = document.value.get("data")
    if not isinstance(data, dict):
        return
    for key, text in data.items():
        if isinstance(text, str) and "DeschedulerPolicy" in text and key.endswith((".yaml", ".yml", ".json")):
            for inner in document.embedded("data", key):
                yield from _policies_in(inner, document, key)
