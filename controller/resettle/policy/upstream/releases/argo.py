"""Reads Argo CD's Application and ApplicationSet."""

import re
from collections.abc import Iterator
from posixpath import join, normpath

from resettle.files.documents import Document
from resettle.policy.upstream.helm import HELM_KEY, may_matter
from resettle.policy.upstream.objects import kind_of, label_of, name_of
from resettle.policy.upstream.releases.release import (
    Elsewhere,
    Layer,
    Release,
    is_upstream_repository,
    mentions_policy,
    names_upstream,
    setting,
    text_values,
)
from resettle.policy.upstream.running import DRY_RUN, Running, doubted
from resettle.policy.upstream.shared import TEMPLATE, is_blank

GIVE_GENERATED = "Give an Application that it generates instead: kubectl get application NAME -o yaml"
_GIVE_MANIFESTS = "Give what the plugin renders instead: argocd app manifests NAME"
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
    charts = [source for source in sources if _is_chart(source)]
    label = label_of(document)
    namespace = application_of(document).string("spec", "destination", "namespace")
    for source in charts:
        # An Application's name tells nothing of which of several charts is meant.
        own_name = name_of(document) if len(charts) == 1 else ""
        address = source.string("repoURL") if _is_published(source) and not source.string("chart") else ""
        named = names_upstream(own_name, source.string("chart"), source.string("path"), address)
        if named or mentions_policy(source.value):
            name = source.string("helm", "releaseName") or name_of(document)
            helm = source.get("helm")
            layers = _plugin(source) or _files(source) + _inline(helm, document) + _parameters(helm)
            yield Release(source, label, name, namespace, layers, _running(document, source), named)


def _is_chart(source: Document) -> bool:
    return bool(source.string("chart") or source.get("helm").value or _plugin(source))


def _is_published(source: Document) -> bool:
    """Otherwise the chart is in the user's Git repository, and its values.yaml may be the user's own."""
    url = source.string("repoURL")
    return bool(source.string("chart")) or url.startswith("oci://") or is_upstream_repository(url)


def _plugin(source: Document) -> list[Layer]:
    plugin = source.get("plugin")
    if not mentions_policy(plugin.value):
        return []
    return [
        Elsewhere("a plugin's settings, which resettle does not read", plugin, _GIVE_MANIFESTS, is_values_file=False)
    ]


def _files(source: Document) -> list[Layer]:
    folder = source.string("path")
    own = normpath(join(folder, "values.yaml"))
    files = {own: Elsewhere(f"the file {own[:200]}", source.get("path"), is_listed=False)} if folder else {}
    # Argo CD reads them only under helm, but one beside it still tells where the values are.
    for file in source.entries("helm", "valueFiles") + source.entries("valueFiles"):
        name = file.string()
        if not name.startswith("$") and "://" not in name:
            name = normpath(join(folder, name))
        files[name] = Elsewhere(f"the file {name[:200]}", file)
    if _is_published(source):
        files.pop(own, None)
    return list(files.values())


def _inline(helm: Document, document: Document) -> list[Layer]:
    # Argo CD does not merge the two.
    field = helm.get("values") if helm.get("valuesObject").value is None else helm.get("valuesObject")
    if mentions_policy(helm.get("values").value) and not mentions_policy(field.value):
        cause = f"has the {HELM_KEY}, but Argo CD ignores values beside a valuesObject, even an empty one."
        raise helm.error(("values",), f"{cause} Keep only one of the two.")
    if kind_of(document) != "ApplicationSet" or not field.string():
        return text_values(field)
    text = _ACTION.sub(TEMPLATE, field.string())
    if _ACTION_LINE.search(text):
        return [Elsewhere("a template that its generators fill in", field, GIVE_GENERATED, is_values_file=False)]
    return text_values(field, text)


def _parameters(helm: Document) -> list[Layer]:
    layers: list[Layer] = []
    for parameter in helm.entries("parameters"):
        value = parameter.get("value").value
        as_text = parameter.get("forceString").value is True
        layers.append(setting(parameter, parameter.string("name"), "" if value is None else value, as_text=as_text))
    for parameter in helm.entries("fileParameters"):
        if may_matter(parameter.string("name")):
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
