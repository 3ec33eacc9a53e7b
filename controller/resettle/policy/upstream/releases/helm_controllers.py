"""Reads Flux's HelmRelease, and the HelmChart and HelmChartConfig of k3s and RKE2.

Both controllers take values from the object itself, and from the ConfigMaps or Secrets that it names.
"""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from posixpath import join, normpath

from resettle.files.documents import Document
from resettle.files.text import as_utf8
from resettle.policy.upstream.helm import may_matter
from resettle.policy.upstream.objects import ByName, group_of, kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.releases.kustomize import patches_in
from resettle.policy.upstream.releases.release import (
    Elsewhere,
    Layer,
    Release,
    inline_values,
    is_upstream_repository,
    may_concern_upstream,
    mentions_policy,
    names_upstream,
    setting,
    text_values,
)
from resettle.policy.upstream.running import Running, doubted, noted
from resettle.policy.warnings import MAY_BE_DRY_RUN

_KINDS = ("ConfigMap", "Secret")
_VALUES_KEY = re.compile(r"""(?m)(^ *|[{,] *)["']?(deschedulerPolicy|cmdOptions)["']? *:""")

K3S_GROUP = "helm.cattle.io"


@dataclass(eq=False)
class Entry:
    """Holds one key of a ConfigMap or a Secret."""

    store: Document
    key: str
    field: Document
    text: str
    mentions_policy: bool
    is_used: bool = False

    def layers(self) -> list[Layer]:
        return text_values(self.field, self.text)


class Stores:
    """Finds values in the ConfigMaps and Secrets of a file."""

    def __init__(self, documents: list[Document]) -> None:
        self._entries = [entry for each in documents if kind_of(each) in _KINDS for entry in _entries(each)]
        self._by_key: dict[tuple[str, str], ByName[Entry]] = {}
        for entry in self._entries:
            by_name = self._by_key.setdefault((kind_of(entry.store), entry.key), ByName())
            by_name.add(name_of(entry.store), namespace_of(entry.store), entry)

    def take(self, kind: str, name: str, namespace: str, key: str) -> Entry | None:
        """Return the entry and mark it as used, or return None unless exactly one fits."""
        found = self._by_key.get((kind, key), ByName()).find(name, namespace)
        if len(found) != 1:
            return None
        found[0].is_used = True
        return found[0]

    def unused(self) -> Iterator[tuple[Release, Entry]]:
        """Yield the chart's values that no release in the file refers to."""
        for entry in self._entries:
            if entry.is_used or not _VALUES_KEY.search(entry.text):
                continue
            # Other charts have cmdOptions too.
            if may_concern_upstream(f"{name_of(entry.store)} {entry.key} {entry.text}"):
                label = label_of(entry.store)
                note = noted(f"The file has {label} without the release that uses it. {MAY_BE_DRY_RUN}")
                namespace = namespace_of(entry.store)
                yield Release(entry.store, label, namespace=namespace, running=note, only_values=True), entry


def _absent_entry(kind: str, name: str, key: str, reference: Document) -> Elsewhere:
    what = f"the {kind[:60]} {name[:120]}" + ("" if key == "values.yaml" else f" (key {key[:60]})")
    remedy = f"Give the file with that {kind[:60]} instead, or the values file that it is generated from."
    return Elsewhere(what, reference, remedy)


def _entries(store: Document) -> Iterator[Entry]:
    texts = {}
    for section in ("data", "stringData"):
        data = store.get(section)
        for key in data.value if isinstance(data.value, dict) else ():
            is_encoded = kind_of(store) == "Secret" and section == "data"
            texts[key] = data.get(key), _text(data.get(key), is_encoded)
    for key, (field, text) in texts.items():
        if text is not None:
            yield Entry(store, key, field, text, mentions_policy(text))


def _text(field: Document, is_encoded: bool) -> str | None:
    """Return the field's text, or None if it cannot be read, as when SOPS has encrypted it."""
    text = "" if field.value is None else field.value
    if not isinstance(text, str) or text.startswith("ENC["):
        return None
    try:
        return as_utf8([base64.b64decode("".join(text.split()), validate=True)]).decode() if is_encoded else text
    except ValueError:
        return None


class FluxReleases:
    """Reads Flux's HelmReleases."""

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
        """Return the source's URL, which is empty unless the file has that source."""
        found = self._sources.find(reference.string("name"), reference.string("namespace") or namespace)
        return next((each.string("spec", "url") for each in found if kind_of(each) == kind_of(reference)), "")


def _key(reference: Document) -> str:
    return reference.string("valuesKey") or "values.yaml"


def _take(reference: Document, namespace: str, stores: Stores) -> Entry | None:
    return stores.take(kind_of(reference), reference.string("name"), namespace, _key(reference))


def _absent(reference: Document) -> Elsewhere:
    return _absent_entry(kind_of(reference) or "ConfigMap", reference.string("name"), _key(reference), reference)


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


class K3sCharts:
    """A HelmChartConfig changes the values of the HelmChart with its name."""

    def __init__(self, documents: list[Document], stores: Stores) -> None:
        self._stores = stores
        self._by_kind: dict[str, ByName[Document]] = {"HelmChart": ByName(), "HelmChartConfig": ByName()}
        for document in documents:
            if group_of(document) == K3S_GROUP and kind_of(document) in self._by_kind:
                self._by_kind[kind_of(document)].add(name_of(document), namespace_of(document), document)

    def releases(self, document: Document) -> Iterator[Release]:
        is_chart = kind_of(document) == "HelmChart"
        others = self._by_kind["HelmChartConfig" if is_chart else "HelmChart"]
        partners = others.find(name_of(document), namespace_of(document))
        if partners and not is_chart:
            return
        objects = [document, *partners[:2]]
        named = names_upstream(name_of(document), document.string("spec", "chart"))
        in_secrets = any(entry and entry.mentions_policy for each in objects for _, _, entry in self._secrets(each))
        if not (named or in_secrets or any(mentions_policy(each.get("spec").value) for each in objects)):
            return
        if len(partners) > 1:
            raise partners[1].error((), f"{label_of(partners[1])} appears twice. Keep one.")
        layers = [layer for each in objects for layer in self._layers(each)]
        settings = document.get("spec", "set")
        for name, value in settings.value.items() if isinstance(settings.value, dict) else ():
            layers.append(setting(settings.get(name), name, value))
        label = label_of(document)
        doubts = [] if is_chart else [f"{label} adds to the values of a HelmChart that is not in this file."]
        yield Release(document, label, name_of(document), namespace_of(document), layers, doubted(*doubts), named)

    def _secrets(self, document: Document) -> Iterator[tuple[Document, str, Entry | None]]:
        for secret in document.entries("spec", "valuesSecrets"):
            for key in secret.entries("keys"):
                entry = self._stores.take("Secret", secret.string("name"), namespace_of(document), key.string())
                yield secret, key.string(), entry

    def _layers(self, document: Document) -> list[Layer]:
        layers = text_values(document.get("spec", "valuesContent")) + inline_values(document.get("spec", "values"))
        for secret, key, entry in self._secrets(document):
            layers += entry.layers() if entry else [_absent_entry("Secret", secret.string("name"), key, secret)]
        return layers
