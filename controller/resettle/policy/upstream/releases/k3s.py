"""Reads the HelmChart and HelmChartConfig of k3s and RKE2."""

from collections.abc import Iterator

from resettle.files.documents import Document
from resettle.policy.upstream.objects import ByName, group_of, kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.releases.layers import Layer, inline_values, setting, text_values
from resettle.policy.upstream.releases.release import Release, mentions_policy, names_upstream
from resettle.policy.upstream.releases.stores import Entry, Stores, absent
from resettle.policy.upstream.running import doubted

K3S_GROUP = "helm.cattle.io"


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
            layers += entry.layers() if entry else [absent("Secret", secret.string("name"), key, secret)]
        return layers
