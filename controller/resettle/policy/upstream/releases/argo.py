"""Reads Argo CD's Application and ApplicationSet."""

import re
from collections.abc import Iterator
from posixpath import join, normpath

from resettle.files.documents import Document
from resettle.policy.upstream.flags import DRY_RUN
from resettle.policy.upstream.objects import kind_of, label_of, name_of
from resettle.policy.upstream.releases.layers import Elsewhere, Layer, setting, text_values
from resettle.policy.upstream.releases.release import Release, mentions_policy, names_upstream
from resettle.policy.upstream.running import Running, doubted
from resettle.policy.upstream.shared import TEMPLATE, is_blank

_GIVE_GENERATED = "Give an Application that it generates instead: kubectl get application NAME -o yaml"
_ACTION = re.compile(r"\{\{[^\n]{0,500}?\}\}")
# A line of nothing but actions adds or leaves out other lines.
_ACTION_LINE = re.compile(rf"(?m)^[ \t]*({TEMPLATE}[ \t]*)+\r?$")


def application_of(document: Document) -> Document:
    return document.get("spec", "template") if kind_of(document) == "ApplicationSet" else document


def sources_of(document: Document) -> list[Document]:
    spec = application_of(document).get("spec")
    return spec.entries("sources") or [spec.get("source")]


def argo_releases(document: Document) -> Iterator[Release]:
    sources = sources_of(document)
    charts = [source for source in sources if source.string("chart") or source.get("helm").value]
    label = label_of(document)
    namespace = application_of(document).string("spec", "destination", "namespace")
    for source in charts:
        # An Application's name tells nothing of which of several charts is meant.
        own_name = name_of(document) if len(charts) == 1 else ""
        named = names_upstream(own_name, source.string("chart"), source.string("path"))
        if named or mentions_policy(source.value):
            name = source.string("helm", "releaseName") or name_of(document)
            layers = _files(source) + _inline(source.get("helm"), document) + _parameters(source.get("helm"))
            yield Release(source, label, name, namespace, layers, _running(document, source), named)


def _files(source: Document) -> list[Layer]:
    folder = source.string("path")
    # A chart from a Git repository may have values of the user's own.
    files = {normpath(join(folder, "values.yaml")): source.get("path")} if folder and not source.string("chart") else {}
    # Argo CD reads them only under helm, but one beside it still tells where the values are.
    for file in source.entries("helm", "valueFiles") + source.entries("valueFiles"):
        name = file.string()
        files[name if name.startswith("$") or "://" in name else normpath(join(folder, name))] = file
    return [Elsewhere(f"the file {name[:200]}", file) for name, file in files.items()]


def _inline(helm: Document, document: Document) -> list[Layer]:
    # Argo CD does not merge the two.
    field = helm.get("values") if helm.get("valuesObject").value is None else helm.get("valuesObject")
    if kind_of(document) != "ApplicationSet" or not field.string():
        return text_values(field)
    text = _ACTION.sub(TEMPLATE, field.string())
    if _ACTION_LINE.search(text):
        return [Elsewhere("a template that its generators fill in", field, _GIVE_GENERATED, is_values_file=False)]
    return text_values(field, text)


def _parameters(helm: Document) -> list[Layer]:
    layers: list[Layer] = []
    for parameter in helm.entries("parameters"):
        value = parameter.get("value").value
        as_text = parameter.get("forceString").value is True
        layers.append(setting(parameter, parameter.string("name"), "" if value is None else value, as_text=as_text))
    for parameter in helm.entries("fileParameters"):
        what = f"the file {parameter.string('path')[:120]}"
        layers.append(Elsewhere(what, parameter, "", is_values_file=False))
    return layers


def _running(document: Document, source: Document) -> Running:
    label = label_of(document)
    doubts = []
    unread = source.string("helm", "values") if source.get("helm", "valuesObject").value is not None else ""
    if DRY_RUN.search(unread) or "suspend" in unread:
        doubts.append(f"{label} sets dry-run or suspend under values, which Argo CD ignores beside valuesObject.")
    if not is_blank(document.get("spec", "templatePatch").value):
        doubts.append(f"{label} has a templatePatch, which may change the values.")
    if _has_template(document.get("spec", "generators").value):
        doubts.append(f"{label} has a generator with a template of its own, which may change the values.")
    if any("{{" in parameter.string("name") for parameter in source.entries("helm", "parameters")):
        doubts.append(f"{label} has a parameter whose name is a template.")
    return doubted(*doubts)


def _has_template(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_has_template, value))
    if not isinstance(value, dict):
        return False
    spec = Document(value).get("template", "spec")
    has_source = not is_blank(spec.get("source").value) or not is_blank(spec.get("sources").value)
    return has_source or any(map(_has_template, value.values()))
