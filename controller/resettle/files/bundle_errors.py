"""What a support bundle says that it could not list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import shorten

import msgspec

from resettle.files.bundles import Place, Tool, kind_of_resource
from resettle.model.kinds import Kind

_LONGEST_CAUSE = 200
_RANCHER_FAILURE = re.compile(
    r"(?m)^Failed to (?:get|parse objects received from) /(?:api|apis/(?P<group>[^/\s]+))/v\w+"
    r"(?:/namespaces/(?P<namespace>[^/\s]+))?/(?P<resource>[a-z]+): (?P<cause>.*)"
)


@dataclass(frozen=True)
class FailedList:
    kind: Kind
    namespace: str  # Empty for all, or if it is not told.
    cause: str


def failed_lists(data: bytes, place: Place) -> Iterator[FailedList]:
    """Only of the kinds that planning reads."""
    if place.tool is Tool.RANCHER:
        for found in _RANCHER_FAILURE.finditer(data.decode()):
            if kind := kind_of_resource(found["resource"], found["group"] or "core"):
                yield FailedList(kind, found["namespace"] or "", _short(found["cause"]))
    elif place.kind:
        for namespace, cause in _troubleshoot_causes(data):
            yield FailedList(place.kind, namespace, _short(cause))


def _troubleshoot_causes(data: bytes) -> list[tuple[str, str]]:
    """A message for each namespace, or a list of messages."""
    if not data.strip():
        return []
    try:
        causes = msgspec.json.decode(data, type=dict[str, str] | list[str] | None)
    except msgspec.DecodeError:
        return [("", "its file of errors cannot be read")]
    if isinstance(causes, dict):
        return list(causes.items())
    return [("", cause) for cause in causes or ()]


def _short(cause: str) -> str:
    return shorten(cause, _LONGEST_CAUSE, placeholder=" ...")
