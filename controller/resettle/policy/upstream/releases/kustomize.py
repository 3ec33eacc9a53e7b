"""Reads a kustomization's helmCharts, and finds the patches that may change whether, when or what upstream evicts.

Patches apply to the rendered chart, which resettle does not have. So they are never applied, only told apart from those
that change nothing of the kind.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.documents import Document
from resettle.policy.upstream.objects import kind_of, label_of, name_of
from resettle.policy.upstream.releases.release import (
    Elsewhere,
    Layer,
    Release,
    has_subchart_values,
    inline_values,
    may_concern_upstream,
    mentions_policy,
    names_upstream,
)
from resettle.policy.upstream.workloads import WORKLOAD_KINDS
from resettle.wording import listed

_GENERATOR = "HelmChartInflationGenerator"

_KINDS = {*WORKLOAD_KINDS, "ConfigMap", "Secret", "HelmRelease", "HelmChart", "HelmChartConfig"}
_KINDS |= {"Application", "ApplicationSet", "Kustomization"}
_FIELDS = {
    *("args", "command", "suspend", "replicas", "parallelism", "schedule", "timeZone", "$patch"),
    *("data", "stringData", "configMap"),
    *("values", "valuesFrom", "postRenderers", "valuesContent", "valuesSecrets", "set", "helm"),
}
_PATCH_LISTS = ("patches", "patchesJson6902", "patchesStrategicMerge")
_PLAIN_NAME = re.compile(r"[-\w]+")


def is_kustomization(document: Document) -> bool:
    """kustomize needs neither apiVersion nor kind."""
    if kind_of(document):
        return kind_of(document) in ("Kustomization", "Component", _GENERATOR)
    lists_files = any(resource.string() for resource in document.entries("resources"))
    # A parent chart's values may have resources too.
    return bool(document.entries("helmCharts")) or (lists_files and not has_subchart_values(document.value))


def kustomize_releases(document: Document) -> Iterator[Release]:
    for chart in [document] if kind_of(document) == _GENERATOR else document.entries("helmCharts"):
        name = chart.string("releaseName") or chart.string("name")
        named = names_upstream(name, chart.string("name"))
        if named or mentions_policy(chart.value):
            namespace = chart.string("namespace") or document.string("namespace")
            label = f"The kustomization's chart {name[:120]}"
            yield Release(chart, label, name, namespace, _layers(chart), names_upstream=named)


def _layers(chart: Document) -> list[Layer]:
    file = _files([chart.get("valuesFile")])
    inline = inline_values(chart.get("valuesInline"))
    additional = _files(chart.entries("additionalValuesFiles"))
    match chart.string("valuesMerge"):
        case "merge":
            return inline + file + additional
        case "replace" if inline:
            return inline + additional
    return file + inline + additional


def _files(fields: list[Document]) -> list[Layer]:
    return [Elsewhere(f"the file {field.string()[:200]}", field) for field in fields if field.string()]


@dataclass(frozen=True)
class Patch:
    doubt: str
    # The name of the object that it changes, or a pattern. Empty for any.
    target: str = ""
    # The name and path of what deploys the folder that it applies to. Empty if it may apply to any.
    folder: str = ""

    def may_change(self, names: set[str]) -> bool:
        """`names` are those that the objects' names are made from."""
        if self.folder and not any(name and name in f"{self.folder} {self.target}" for name in names):
            return False
        return not _PLAIN_NAME.fullmatch(self.target) or any(name in self.target for name in names)


def patches_of_folder(kustomization: Document, owner: Document, path: str) -> Iterator[Patch]:
    """Yield the patches of a Flux Kustomization or an Application, which most often deploys another program."""
    written = json.dumps([kustomization.get(field).value for field in (*_PATCH_LISTS, "components")])
    # The one at the root of a repository reaches every release.
    reaches_further = may_concern_upstream(written) or "HelmRelease" in written
    folder = "" if reaches_further else f"{name_of(owner)} {path}"
    for patch in patches_in(kustomization, label_of(owner)):
        yield replace(patch, folder=folder)


def patches_in(kustomization: Document, label: str) -> Iterator[Patch]:
    for field in _PATCH_LISTS:
        for entry in kustomization.entries(field):
            if _may_matter(entry.string("target", "kind")):
                yield from _read_patch(entry, label)
    for entry in kustomization.entries("replicas"):
        if not _is_positive(entry.get("count").value):
            yield Patch(f"{label} sets the replicas of {entry.string('name')[:120]} to 0.", entry.string("name"))
    for field in ("components", "transformers", "replacements"):
        if kustomization.entries(field):
            yield Patch(f"{label} has {field}, which may put upstream in dry run or suspend it.")
    for entry in kustomization.entries("configMapGenerator"):
        if entry.string("behavior") in ("merge", "replace"):
            yield Patch(f"{label} changes the ConfigMap {entry.string('name')[:120]}.", entry.string("name"))


def _may_matter(kind: str) -> bool:
    """A target's kind may be a pattern."""
    return kind in _KINDS or not kind.isalnum()


def _read_patch(entry: Document, label: str) -> Iterator[Patch]:
    target = entry.string("target", "name")
    body = entry if entry.get("patch").value is None else entry.get("patch")
    file = entry.string("path") or (entry.string() if ":" not in entry.string() else "")
    if file:
        yield Patch(f"{label} has a patch in {file[:200]}, which is not in this file.", target)
        return
    try:
        parts = body.embedded() if body.string() else body.entries() or [body]
    except InputError as error:
        yield Patch(f"{label} has a patch that cannot be read: {error}", target)
        return
    has_target = entry.get("target").value is not None
    for part in parts:
        fields = sorted(_FIELDS.intersection(_changed(part.value)))
        if fields and (has_target or _may_matter(kind_of(part))):
            doubt = f"{label} has a patch of {listed(fields)}, which resettle does not apply."
            yield Patch(doubt, target if has_target else name_of(part))


def _changed(patch: Any) -> Iterator[str]:
    """Yield the names of the fields that a JSON patch's operation, or a partial object, touches."""
    if not isinstance(patch, dict) or "op" not in patch:
        yield from _keys(patch)
        return
    yield from str(patch.get("from")).split("/")
    partial = patch.get("value")
    for step in reversed(str(patch.get("path")).split("/")[: limits.DEPTH]):
        partial = {step: partial}
    yield from _keys(partial)


def _keys(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            for key, item in value.items():
                # A match expression has values too, and more replicas stop nothing.
                is_harmless = key in ("affinity", "metadata") or (key == "replicas" and _is_positive(item))
                if not is_harmless:
                    yield key
                    pending.append(item)


def _is_positive(value: Any) -> bool:
    return isinstance(value, int) and value > 0
