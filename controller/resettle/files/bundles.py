"""Knows the output of the tools that collect a cluster: support bundles, and kubectl cluster-info dump.

That is where each tool keeps each kind, what it failed to list, which values it changed, and where its logs are.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from pathlib import Path
from textwrap import shorten
from typing import Any

import msgspec

from resettle.errors import InputError
from resettle.model.kinds import KINDS, Kind
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.wording import printable

_LONGEST_CAUSE = 200
_RANCHER_FAILURE = re.compile(
    r"(?m)^Failed to (?:get|parse objects received from) /(?:api|apis/(?P<group>[^/\s]+))/v\w+"
    r"(?:/namespaces/(?P<namespace>[^/\s]+))?/(?P<resource>[a-z]+): (?P<cause>.*)"
)

REDACTED = "***HIDDEN***"
_REDACTED = re.compile(re.escape(REDACTED).encode())
# The maps and fields in which an empty text differs from none.
_TEXT_MAPS = {"labels", "annotations", "matchLabels", "nodeSelector", "selector"}
_TEXT_FIELDS = {"storageClassName"}
# Addresses are often redacted in these, and no pod is protected or placed by them.
_HARMLESS = {"image", "images", "message", "volumeHandle"}
_TOPOLOGY_WORDS = ("hostname", "topology", "failure-domain")

# kubectl cluster-info dump prints lists of objects, with each container's log between them.
# It adds no line break to a log that lacks one, so an END may come in the middle of a line.
_MARKER = re.compile(rb"==== (START|END) (logs for container \S{1,253} of pod \S{1,320}) ====[ \t]*(?:[\r\n]+|\Z)")
# Older releases end standard output with this line. With --output-directory, it is all that kubectl prints.
# It starts a line. That is checked after the first word, since a search for a word is faster.
_CLOSING = re.compile(rb"Cluster(?<![^\r\n]Cluster) info dumped to ([^\r\n]*\S)")
_LONGEST_CLOSING = 4096
_FIRST_LISTS = ["NodeList", "EventList", "ReplicationControllerList"]


class Tool(Enum):
    CLUSTER_INFO = auto()  # kubectl cluster-info dump --output-directory
    TROUBLESHOOT = auto()
    MUST_GATHER = auto()  # Also oc adm inspect.
    RANCHER = auto()  # support-bundle-kit, as Harvester and Longhorn use it.


@dataclass(frozen=True)
class Place:
    """Holds what a file's path says about its contents."""

    tool: Tool
    kind: Kind | None  # None for one that planning does not read.
    namespace: str = ""
    is_one_object: bool = False
    is_errors: bool = False  # The file says what the tool could not list.


_NAMESPACE = r"(?P<namespace>[^/]+)"
_RESOURCE = r"(?P<resource>[a-z0-9-]+)"
_GROUP = r"(?P<group>core|apps|batch|policy|autoscaling|extensions|[^/]+\.[^/]+)"
_LIST_OR_OBJECT = rf"{_GROUP}/{_RESOURCE}(?:/(?P<name>[^/]+))?\.(?:yaml|json)"
# How paths end. The first that matches counts.
_ENDINGS = (
    # Older releases name the file of the budgets' errors -info.
    (Tool.TROUBLESHOOT, rf"cluster-resources/{_RESOURCE}(?P<errors>-errors|-info)\.json"),
    (Tool.TROUBLESHOOT, rf"cluster-resources/{_RESOURCE}(?:/{_NAMESPACE})?\.json"),
    (Tool.RANCHER, r"(?P<errors>bundleGenerationError)\.log"),
    (Tool.RANCHER, rf"yamls/(?:cluster|namespaced/{_NAMESPACE})/(?:{_GROUP}/)?(?:v\d\w*|kubernetes)/{_RESOURCE}\.yaml"),
    (Tool.RANCHER, rf"yamls/(?:cluster|namespaced/{_NAMESPACE})/.+\.yaml"),
    (Tool.MUST_GATHER, rf"namespaces/{_NAMESPACE}/(?P<resource>pods)/(?P<name>[^/]+)/(?P=name)\.(?:yaml|json)"),
    (Tool.MUST_GATHER, rf"namespaces/{_NAMESPACE}/{_LIST_OR_OBJECT}"),
    (Tool.MUST_GATHER, rf"cluster-scoped-resources/{_LIST_OR_OBJECT}"),
)
_PATHS = [(tool, re.compile(f"/{ending}$")) for tool, ending in _ENDINGS]
# The names that troubleshoot and kubectl use in place of the API's.
_OTHER_NAMES = {
    "pdb": "poddisruptionbudgets",
    "pvs": "persistentvolumes",
    "pvcs": "persistentvolumeclaims",
    "resource-quota": "resourcequotas",
    "network-policy": "networkpolicies",
}
# The API gives each of these a status, which is written last.
_WITH_STATUS = {"Pod", "Node", "PodDisruptionBudget", "Namespace", "PersistentVolume", "PersistentVolumeClaim"}
_WITH_STATUS |= {"ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job"}
_PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
_BY_PLURAL = {kind.plural: kind for kind in KINDS.values() if not kind.is_metrics}


def place_of(path: str | Path) -> Place | None:
    """Return what a file holds, by its whole path, so that a part of a bundle is read as the whole is."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link counts where it is, not where it leads)
    for tool, pattern in _PATHS:
        if found := pattern.search(whole.as_posix()):
            parts = found.groupdict(default="")
            kind = kind_of_resource(parts.get("resource", ""), parts.get("group", ""))
            return Place(tool, kind, parts.get("namespace", ""), bool(parts.get("name")), "errors" in parts)
    if _is_namespace_in_must_gather(whole):
        return Place(Tool.MUST_GATHER, KINDS["Namespace"], whole.stem, is_one_object=True)
    return _place_in_cluster_info(whole)


def kind_of_resource(resource: str, group: str = "") -> Kind | None:
    kind = _BY_PLURAL.get(_OTHER_NAMES.get(resource, resource.replace("-", "")))
    return kind if kind and group in ("", kind.group or "core") else None


def is_cut_short(value: Any, place: Place) -> bool:
    """YAML that is cut short is often valid, but we know how a tool's file of one object ends."""
    if not (place.is_one_object and place.kind and place.kind.name in _WITH_STATUS and isinstance(value, dict)):
        return False
    metadata = value.get("metadata")
    status = value.get("status")
    if not isinstance(status, dict):
        is_manifest = "spec" in value and isinstance(metadata, dict) and "uid" not in metadata
        return not is_manifest
    if place.kind.name == "Node":
        return "nodeInfo" not in status and not _has_ready_condition(status.get("conditions"))
    return place.kind.name == "Pod" and status.get("phase") not in _PHASES


def _has_ready_condition(conditions: Any) -> bool:
    if not isinstance(conditions, list):
        return False
    return any(isinstance(each, dict) and each.get("type") == "Ready" for each in conditions)


def _is_namespace_in_must_gather(path: Path) -> bool:
    """Repositories of manifests have such paths too, but no list of pods beside them."""
    return path.match("namespaces/*/*.yaml") and path.stem == path.parent.name and _has(path.parent, "core/pods.yaml")


def _has(folder: Path, pattern: str) -> bool:
    try:
        return any(folder.glob(pattern))
    except (OSError, ValueError):
        return False  # Reading the file will name the cause.


def _place_in_cluster_info(path: Path) -> Place | None:
    """Its folder has no fixed name, but no other tool spells this kind so."""
    telling = f"replication-controllers{path.suffix}"
    kind = kind_of_resource(path.stem)
    if not kind or path.suffix not in (".json", ".yaml"):
        return None
    if kind.namespaced and _has(path.parent, telling):
        return Place(Tool.CLUSTER_INFO, kind, path.parent.name)
    if kind.name == "Node" and _has(path.parent, f"*/{telling}"):
        return Place(Tool.CLUSTER_INFO, kind)
    return None


@dataclass(frozen=True)
class FailedList:
    kind: Kind
    namespace: str  # Empty for all, or if it is not told.
    cause: str


def failed_lists(data: bytes, place: Place) -> Iterator[FailedList]:
    """Yield what a bundle's file of errors says that the tool could not list, of the kinds that planning reads."""
    if place.tool is Tool.RANCHER:
        for found in _RANCHER_FAILURE.finditer(data.decode()):
            if kind := kind_of_resource(found["resource"], found["group"] or "core"):
                yield FailedList(kind, found["namespace"] or "", _short(found["cause"]))
    elif place.kind:
        for namespace, cause in _troubleshoot_causes(data):
            yield FailedList(place.kind, namespace, _short(cause))


def _troubleshoot_causes(data: bytes) -> list[tuple[str, str]]:
    """Read troubleshoot's errors, which are a message for each namespace, or a list of messages."""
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
    """Yield the kind, key and field of each object in which a value that planning compares is redacted."""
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


def without_logs(data: bytes, source: str) -> bytes:
    """Remove the logs from the output of kubectl cluster-info dump, and keep each object on its line."""
    # The plain search is faster, and most files have no logs.
    logs = _logs(data, source) if b"==== START logs for container " in data else []
    closing = _CLOSING.search(data, max(0, len(data) - _LONGEST_CLOSING))
    if closing and closing.start() == 0 and closing[1] != b"standard output":
        folder = printable(closing[1].decode())
        raise InputError(f"{source}: only says that the dump is in {folder}. Give that folder.")
    if not logs and not closing:
        return data
    return b"".join(_around(data, logs))


def has_the_order_of_a_dump(lists: Sequence[str]) -> bool:
    """Tells a dump that has no logs, by the kinds of its lists."""
    return list(lists[: len(_FIRST_LISTS)]) == _FIRST_LISTS


def count_namespaces(lists: Sequence[str], source: str) -> int:
    """Each namespace's lists start with its events and end with its pods."""
    if lists.count("EventList") > lists.count("PodList"):
        raise InputError(f"{source}: ends before the pods of its last namespace. Is the file cut off?")
    return lists.count("PodList")


def _logs(data: bytes, source: str) -> list[tuple[int, int]]:
    """Return where each log starts and ends, with its markers."""
    logs: list[tuple[int, int]] = []
    starts: dict[bytes, int] = {}
    markers = _MARKER.finditer(data)
    searched = 0
    for marker in markers:
        line_start = max(data.rfind(line_break, searched, marker.start()) for line_break in (b"\n", b"\r")) + 1
        searched = marker.end() - 1
        title = marker[2]
        if marker[1] == b"START" and line_start == marker.start():
            starts[title] = line_start
            logs.append((line_start, _end_of_log(marker, markers, source)))
        # An indented marker is text in a YAML object, such as a container's termination message.
        elif marker[1] == b"END" and title in starts and not data.startswith(b" ", line_start):
            # The log held its own END, as that of a pod which makes a dump does. It really ends here.
            while logs and logs[-1][0] >= starts[title]:
                logs.pop()
            logs.append((starts[title], marker.end()))
    return logs


def _end_of_log(start: re.Match[bytes], markers: Iterator[re.Match[bytes]], source: str) -> int:
    """Other containers' markers are only text in this log."""
    for marker in markers:
        if marker[1] == b"END" and marker[2] == start[2]:
            return marker.end()
    line = start.string.count(b"\n", 0, start.start()) + 1
    title = printable(start[2].decode())
    raise InputError(f"{source}:{line}: the {title} never end, so later namespaces may be lost. Is the file cut off?")


def _around(data: bytes, logs: list[tuple[int, int]]) -> Iterator[bytes]:
    position = 0
    for start, end in [*logs, (len(data), len(data))]:
        yield _CLOSING.sub(b"", data[position:start])
        yield b"\n" * data.count(b"\n", start, end)
        position = end
