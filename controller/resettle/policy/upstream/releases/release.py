"""Describes one release of a chart, whatever tool installs it.

A release's values are a list of layers. `merged` joins them as Helm does, and remembers where each value was written.
A plain values file beside the release takes the place of a layer that the release only refers to.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.documents import Document, FieldPath, dotted, existing_part
from resettle.policy.upstream.helm import HELM_KEY
from resettle.policy.upstream.running import DRY_RUN, Running

_STEP = re.compile(r"((?:\\.|[^.\[\]\\])+)|\[([0-9]{1,5})\]|\.")
_WORDS = {"true": True, "false": False, "null": None}
_LARGEST_GAP = 20

# One of these keys shows that a document with no kind holds the values of upstream's chart.
_OWN_KEYS = {
    *("deschedulerPolicy", "deschedulerPolicyAPIVersion", "deschedulingInterval", "cmdOptions"),
    *("cronJobApiVersion", "schedule", "suspend", "timeZone"),
}
# The chart has these too, but so do most others.
_COMMON_KEYS = {
    *("image", "imagePullSecrets", "command", "replicas", "resources", "ports", "livenessProbe", "initContainers"),
    *("nameOverride", "fullnameOverride", "namespaceOverride", "commonLabels", "podAnnotations", "podLabels"),
    *("deploymentAnnotations", "cronJobAnnotations", "cronJobLabels", "jobAnnotations", "jobLabels"),
    *("startingDeadlineSeconds", "activeDeadlineSeconds", "ttlSecondsAfterFinished"),
    *("successfulJobsHistoryLimit", "failedJobsHistoryLimit", "leaderElection", "podDisruptionBudget"),
    *("priorityClassName", "nodeSelector", "affinity", "topologySpreadConstraints", "tolerations", "dnsConfig"),
    *("securityContext", "podSecurityContext", "rbac", "serviceAccount", "service", "serviceMonitor"),
}
# These are keys of kustomize's configurations, and of what Helm prints before a rendered chart.
_TOOL_KEYS = {"nameReference", "varReference", "Pulled", "NAME", "MANIFEST"}


@dataclass(frozen=True)
class Setting:
    """Holds one value at a path, as helm --set gives it."""

    path: FieldPath
    value: Any
    document: Document


@dataclass(frozen=True)
class Elsewhere:
    """Stands for values that the file does not have."""

    # As a message names them, such as "the file values.yaml".
    what: str
    # The field that refers to them.
    document: Document
    # What to give, if the release has no other values.
    remedy: str = "Give that file instead."
    # Whether a plain values file can take their place.
    is_values_file: bool = True
    # Otherwise it is the values.yaml that any chart has.
    is_listed: bool = True


Layer = Document | Setting | Elsewhere


def setting(document: Document, name: str, given: Any, *, as_text: bool = False) -> Setting:
    path: list[str | int] = []
    for step in _STEP.finditer(name):
        if step[1]:
            path.append(re.sub(r"\\(.)", r"\1", step[1]))
        elif step[2]:
            path.append(int(step[2]))
    if not path or isinstance(path[0], int):
        raise document.error((), f"{name[:60]!r} is not the path of a value, such as cmdOptions.v.")
    if len(path) > limits.DEPTH:
        raise document.error((), limits.TOO_DEEP)
    return Setting(tuple(path), given if as_text else _typed(given), document)


def _typed(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given.startswith("{") and given.endswith("}") and not given.startswith("{{"):
        return [_scalar(item) for item in given[1:-1].split(",") if item]
    return _scalar(given)


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    return int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else text.replace("\\,", ",")


def inline_values(document: Document) -> list[Layer]:
    """Return the layers of a field that holds values as a mapping."""
    if document.value in (None, "", [], {}):
        return []
    if not isinstance(document.value, dict):
        raise document.error((), "must be a mapping of the chart's values.")
    return [document]


def text_values(document: Document, text: str | None = None) -> list[Layer]:
    """Return the layers of a field that holds values as text. `text` is that text, once decoded."""
    if not isinstance(document.value, str):
        return inline_values(document)
    found = document.embedded(text=text)
    # Helm's versions differ in whether they read on after the first.
    if len(found) > 1:
        raise found[1].error((), "the chart's values must be one mapping. Is there a stray --- above?")
    return inline_values(found[0]) if found else []


@dataclass(frozen=True)
class Merged(Document):
    """Tells of each value as the layer does that set it last."""

    layers: tuple[Document | Setting, ...] = ()
    release: Document = field(kw_only=True)

    def line(self, path: FieldPath = ()) -> int:
        document, rest = self._origin(path)
        return document.line(rest or ())

    def written(self, path: FieldPath) -> str | None:
        document, rest = self._origin(path)
        return None if rest is None else document.written(rest)

    def describe(self, path: FieldPath, cause: str) -> str:
        document, rest = self._origin(path)
        if rest is not None:
            return document.describe(rest, cause)
        return document.describe((), ": ".join(filter(None, [dotted(self.path + path), cause])))

    def embedded(self, *path: str | int, text: str | None = None) -> list[Document]:
        document, rest = self._origin(path)
        return document.embedded(*rest or (), text=self.get(*path).value if text is None else text)

    def _origin(self, path: FieldPath) -> tuple[Document, FieldPath | None]:
        """Return where the value was written, and its path there. None if that place only names the path."""
        whole = self.path + path
        present = self.path + existing_part(self.value, path)
        # Of a mapping that both have, a values file tells more than a setting within it.
        within = None
        for layer in reversed(self.layers):
            if isinstance(layer, Document):
                if existing_part(layer.value, present) == present:
                    return layer, whole
            elif present[: len(layer.path)] == layer.path:
                return layer.document, None
            elif layer.path[: len(present)] == present:
                within = within or layer.document
        return within or self.release, None


def merged(layers: Sequence[Layer], release: Document) -> Merged:
    """A later layer wins. Mappings are merged, and lists are replaced."""
    present = tuple(layer for layer in layers if not isinstance(layer, Elsewhere))
    values: dict[str, Any] = {}
    for layer in present:
        if isinstance(layer, Setting):
            values = _with_setting(values, layer.path, layer)
        else:
            values = _overlaid(values, layer.value)
    return Merged(values, release.source, layers=present, release=release)


def _overlaid(base: Any, given: Any) -> Any:
    """Changes `base`, and copies from `given`, whose parts aliases may share."""
    if isinstance(given, list):
        return [_overlaid(None, item) for item in given]
    if not isinstance(given, dict):
        return given
    mapping = base if isinstance(base, dict) else {}
    for name, value in given.items():
        mapping[name] = _overlaid(mapping.get(name), value)
    return mapping


def _with_setting(base: Any, path: FieldPath, given: Setting) -> Any:
    if not path:
        return _overlaid(None, given.value)
    step = path[0]
    if isinstance(step, str):
        mapping = base if isinstance(base, dict) else {}
        mapping[step] = _with_setting(mapping.get(step), path[1:], given)
        return mapping
    items = base if isinstance(base, list) else []
    # Settings come in any order, so a later one may fill the gap.
    if step > len(items) + _LARGEST_GAP:
        raise given.document.error((), f"sets item {step} of a list that has {len(items)}.")
    items += [None] * (step + 1 - len(items))
    items[step] = _with_setting(items[step], path[1:], given)
    return items


@dataclass(eq=False)
class Release:
    document: Document
    # As messages name it, such as HelmRelease descheduler.
    label: str
    name: str = ""
    namespace: str = ""
    # Its values. A later layer wins.
    layers: list[Layer] = field(default_factory=list)
    # What the tool adds to the values, such as a patch.
    running: Running = field(default_factory=Running)
    # Whether it is known to be upstream's by a name. Otherwise only its values can tell.
    names_upstream: bool = True
    # Whether these are only values, so that whatever installs them is not known.
    only_values: bool = False
    # Why its values cannot be read.
    error: InputError | None = None
    # The plain values files among its layers.
    files: list[Document] = field(default_factory=list)


def names_upstream(*names: str) -> bool:
    return any("descheduler" in name.lower() for name in names)


def is_upstream_repository(url: str) -> bool:
    return bool(re.search(r"github\.com[:/]kubernetes-sigs/descheduler(\.git)?/?$", url))


def may_concern_upstream(text: str) -> bool:
    """Return whether a patch or values that nothing ties to a release may be meant for upstream."""
    return names_upstream(text) or "suspend" in text or bool(DRY_RUN.search(text))


def mentions_policy(value: Any) -> bool:
    """Other charts' values are never parsed, so that a template or a mistake in them does no harm."""
    return HELM_KEY in (value if isinstance(value, str) else json.dumps(value))


def check_count(releases: list[Release]) -> None:
    if len(releases) > limits.RELEASES:
        cause = f"the file has more than the limit of {limits.RELEASES} releases of the descheduler's chart."
        raise releases[-1].document.error((), cause)


def wraps_policy(value: Any) -> bool:
    """Return whether the values of a chart other than upstream's hold a whole policy file."""
    return "DeschedulerPolicy" in json.dumps(value)


def is_values_file(document: Document) -> bool:
    if mentions_policy(document.value):
        return True
    if document.value.keys() & {"apiVersion", "metadata", "spec"}:
        return False
    return is_chart_values(document.value) or has_subchart_values(document.value)


def is_chart_values(value: Any) -> bool:
    if not isinstance(value, dict) or not value:
        return False
    if value.keys() & _OWN_KEYS or value.get("kind") in ("CronJob", "Deployment"):
        return True
    # As text, nodeSelector is a piece of a policy.
    return value.keys() <= _COMMON_KEYS and not isinstance(value.get("nodeSelector"), str)


def has_subchart_values(value: Any) -> bool:
    children = {key: item or {} for key, item in value.items() if isinstance(item, dict | None)}
    is_named = names_upstream(*children)
    return is_named or any(is_chart_values(item) or has_subchart_values(item) for item in children.values())


def is_tool_text(document: Document) -> bool:
    """Return whether it came along with the files of a folder or the output of Helm, and says nothing of upstream."""
    return bool(document.value.keys() & _TOOL_KEYS) and not is_values_file(document)


def is_chart_metadata(document: Document) -> bool:
    """Return whether it is a Chart.yaml."""
    keys = document.value.keys()
    return document.string("apiVersion") in ("v1", "v2") and keys >= {"name", "version"} and "kind" not in keys


def values_release(files: list[Document]) -> Release:
    return Release(files[0], "The values file", layers=list(files), only_values=True)


def take_values_files(releases: list[Release], documents: list[Document]) -> list[Document]:
    """Puts the values files, in their order, where the one release that lacks values refers to them.

    Returns the documents that are left.
    """
    lacking = [release for release in releases if _places(release)]
    if len(lacking) != 1:
        return documents
    release = lacking[0]
    places = _places(release)
    release.files = list(filter(is_values_file, documents))[: len(places)]
    for place, file in zip(sorted(places[: len(release.files)]), release.files, strict=True):
        release.layers[place] = file
    taken = set(map(id, release.files))
    return [document for document in documents if id(document) not in taken]


def _places(release: Release) -> list[int]:
    """Return the layers that a values file can fill, with those first that the release lists."""
    absent = {index: layer for index, layer in enumerate(release.layers) if isinstance(layer, Elsewhere)}
    places = [index for index, layer in absent.items() if layer.is_values_file]
    return sorted(places, key=lambda index: not absent[index].is_listed)
