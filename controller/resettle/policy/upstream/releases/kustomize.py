"""Reads the helmCharts of a kustomization."""

from collections.abc import Iterator

from resettle.files.documents import Document
from resettle.policy.upstream.objects import kind_of
from resettle.policy.upstream.releases.layers import Elsewhere, Layer, inline_values
from resettle.policy.upstream.releases.release import Release, mentions_policy, names_upstream
from resettle.policy.upstream.releases.values_files import has_subchart_values

_GENERATOR = "HelmChartInflationGenerator"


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
