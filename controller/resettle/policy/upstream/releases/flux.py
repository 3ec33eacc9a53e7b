"""Reads Flux's HelmRelease."""

from collections.abc import Iterator
from dataclasses import replace

from resettle.files.documents import Document
from resettle.policy.upstream.objects import kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.releases.layers import Elsewhere, Layer, inline_values, setting
from resettle.policy.upstream.releases.patches import patches_in
from resettle.policy.upstream.releases.release import Release, mentions_policy, names_upstream
from resettle.policy.upstream.releases.stores import Entry, Stores, absent
from resettle.policy.upstream.running import Running, doubted


def flux_releases(document: Document, stores: Stores) -> Iterator[Release]:
    spec = document.get("spec")
    chart = spec.get("chart", "spec")
    named = names_upstream(name_of(document), chart.string("chart"), spec.string("chartRef", "name"))
    references = [(each, _take(each, namespace_of(document), stores)) for each in spec.entries("valuesFrom")]
    if not (named or mentions_policy(spec.value) or any(entry and entry.mentions_policy for _, entry in references)):
        return
    layers = _chart_files(chart)
    settings = []
    for reference, entry in references:
        if reference.string("targetPath"):
            settings.append(_at_target(reference, entry))
        else:
            layers += entry.layers() if entry else [_absent(reference)]
    # A targetPath wins even over inline values.
    layers += inline_values(spec.get("values")) + settings
    label = label_of(document)
    yield Release(document, label, name_of(document), namespace_of(document), layers, _running(spec, label), named)


def _key(reference: Document) -> str:
    return reference.string("valuesKey") or "values.yaml"


def _take(reference: Document, namespace: str, stores: Stores) -> Entry | None:
    return stores.take(kind_of(reference), reference.string("name"), namespace, _key(reference))


def _absent(reference: Document) -> Elsewhere:
    return absent(kind_of(reference) or "ConfigMap", reference.string("name"), _key(reference), reference)


def _at_target(reference: Document, entry: Entry | None) -> Layer:
    if not entry:
        return replace(_absent(reference), is_values_file=False)
    text = entry.text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    is_literal = reference.get("literal").value is True
    value = text[1:-1] if is_quoted and not is_literal else text
    return setting(entry.field, reference.string("targetPath"), value, as_text=is_quoted or is_literal)


def _chart_files(chart: Document) -> list[Layer]:
    """A chart from a Git repository may have values of the user's own."""
    files = [*chart.entries("valuesFiles"), chart.get("valuesFile")]
    layers: list[Layer] = [Elsewhere(f"the file {file.string()[:120]}", file) for file in files if file.string()]
    if not layers and chart.string("sourceRef", "kind") in ("GitRepository", "Bucket"):
        return [Elsewhere(f"the file {chart.string('chart')[:120].rstrip('/')}/values.yaml", chart.get("chart"))]
    return layers


def _running(spec: Document, label: str) -> Running:
    running = Running()
    if spec.get("suspend").value not in (None, False):
        running |= doubted(f"{label} is suspended, so its values may not be those that upstream runs with.")
    for renderer in spec.entries("postRenderers"):
        running |= doubted(*(patch.doubt for patch in patches_in(renderer.get("kustomize"), label)))
    return running
