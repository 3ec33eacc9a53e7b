"""Values that a support bundle does not hold as the cluster did."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec

from resettle.model.kinds import KINDS
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot

REDACTED = "***HIDDEN***"
_REDACTED = re.compile(re.escape(REDACTED).encode())
# The maps and fields in which an empty text differs from none.
_TEXT_MAPS = {"labels", "annotations", "matchLabels", "nodeSelector", "selector"}
_TEXT_FIELDS = {"storageClassName"}
# Addresses are often redacted in these, and no pod is protected or placed by them.
_HARMLESS = {"image", "images", "message", "volumeHandle"}
_TOPOLOGY_WORDS = ("hostname", "topology", "failure-domain")


def without_null_words(value: Any, field: str = "") -> Any:
    """Rancher's support-bundle-kit writes the word "null" both for null and for an empty text."""
    if isinstance(value, list):
        return [without_null_words(item) for item in value]
    if not isinstance(value, dict):
        return "" if value == "null" else value
    return {
        key: without_null_words(item, key)
        for key, item in value.items()
        if item != "null" or field in _TEXT_MAPS or key in _TEXT_FIELDS
    }


def is_redacted(data: bytes) -> bool:
    return REDACTED.encode() in data


def as_valid_yaml(data: bytes) -> bytes:
    """troubleshoot redacts text, not values. A number before each mask keeps it from being an alias or a second key."""
    numbers = count()
    return _REDACTED.sub(lambda mask: b"%d%s" % (next(numbers), mask[0]), data)


def redacted_objects(snapshot: Snapshot) -> Iterator[tuple[str, str, str]]:
    """The kind, key and field of each object in which a value that planning compares is redacted."""
    for kind in KINDS:
        for key, item in snapshot.table(kind).items():
            encoded = msgspec.json.encode(item.as_object() if isinstance(item, Pod) else item)
            if not is_redacted(encoded):
                continue
            paths = (path for path in _redacted_paths(msgspec.json.decode(encoded), ()) if _matters(kind, path))
            if path := next(paths, None):
                yield kind, key, ".".join(path)


def _redacted_paths(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _redacted_paths([key, item], (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _redacted_paths(item, path)
    elif isinstance(value, str) and REDACTED in value:
        yield path


def _matters(kind: str, path: tuple[str, ...]) -> bool:
    if kind == "Node" and path[:2] == ("metadata", "labels"):
        # Many nodes have their address as a label. A selector that asks for it is redacted too.
        return any(word in path[2] for word in _TOPOLOGY_WORDS)
    return "labels" in path or not _HARMLESS.intersection(path)
