"""Reads Flux's HelmRelease."""

from collections.abc import Iterator
from dataclasses import replace
from posixpath import join, normpath

from resettle.files.documents import Document
from resettle.policy.upstream.helm import may_matter
from resettle.policy.upstream.objects import ByName, group_of, kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.releases.layers import Elsewhere, Layer, inline_values, setting
from resettle.policy.upstream.releases.patches import patches_in
from resettle.policy.upstream.releases.release import Release, is_upstream_repository, mentions_policy, names_upstream
from resettle.policy.upstream.releases.stores import Entry, Stores, absent
from resettle.policy.upstream.running import Running, doubted


class FluxReleases:
    def __init__(self, documents: list[Document], stores: Stores) -> None:
        self._stores = stores
        self._sources: ByName[Document] = ByName()
        for document in documents:
            if group_of(document) == "source.toolkit.fluxcd.io":
                self._sources.add(name_of(document), namespace_of(document), document)

    def releases(self, document: Document) -> Iterator[Release]:
        spec = document.get("spec")
        namespace = namespace_of(document)
        references = [(each, _take(each, namespace, self._stores)) for each in spec.entries("valuesFrom")]
        named = self._names_upstream(document)
        in_stores = any(entry and entry.mentions_policy for _, entry in references)
        if not (named or in_stores or mentions_policy(spec.value)):
            return
        chart = spec.get("chart", "spec")
        layers = _chart_files(chart, self._url(chart.get("sourceRef"), namespace))
        settings = []
        for reference, entry in references:
            if not reference.string("targetPath"):
                layers += entry.layers() if entry else [_absent(reference)]
            elif entry or may_matter(reference.string("targetPath")):
                settings.append(_at_target(reference, entry))
        # A targetPath wins even over inline values.
        layers += inline_values(spec.get("values")) + settings
        label = label_of(document)
        yield Release(document, label, name_of(document), namespace, layers, _running(spec, label), named)

    def _names_upstream(self, document: Document) -> bool:
        spec = document.get("spec")
        reference = spec.get("chartRef")
        url = self._url(reference, namespace_of(document))
        charts = [spec.string("chart", "spec", "chart"), reference.string("name"), url]
        stores = [each.string("name") for each in spec.entries("valuesFrom")]
        return names_upstream(name_of(document), *charts, *stores)

    def _url(self, reference: Document, namespace: str) -> str:
        """Empty unless the file has the source."""
        found = self._sources.find(reference.string("name"), reference.string("namespace") or namespace)
        return next((each.string("spec", "url") for each in found if kind_of(each) == kind_of(reference)), "")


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


def _chart_files(chart: Document, url: str) -> list[Layer]:
    """A chart from the user's Git repository may have values of the user's own."""
    files = [file for file in [*chart.entries("valuesFiles"), chart.get("valuesFile")] if file.string()]
    own = join(chart.string("chart"), "values.yaml")
    if chart.string("sourceRef", "kind") not in ("GitRepository", "Bucket") or is_upstream_repository(url):
        files = [file for file in files if normpath(file.string()) not in ("values.yaml", normpath(own))]
    elif not files:
        return [Elsewhere(f"the file {own[:200]}", chart.get("chart"), is_listed=False)]
    return [Elsewhere(f"the file {file.string()[:120]}", file) for file in files]


def _running(spec: Document, label: str) -> Running:
    running = Running()
    if spec.get("suspend").value not in (None, False):
        running |= doubted(f"{label} is suspended, so its values may not be those that upstream runs with.")
    for renderer in spec.entries("postRenderers"):
        running |= doubted(*(patch.doubt for patch in patches_in(renderer.get("kustomize"), label)))
    return running
