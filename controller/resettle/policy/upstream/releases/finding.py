"""Finds the releases of upstream's chart among a file's documents."""

from collections.abc import Iterator

from resettle.errors import InputError
from resettle.files.documents import Document
from resettle.policy.upstream.objects import group_of, kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.releases.argo import argo_releases, sources_of
from resettle.policy.upstream.releases.helm_controllers import K3S_GROUP, FluxReleases, K3sCharts, Stores
from resettle.policy.upstream.releases.kustomize import (
    Patch,
    is_kustomization,
    kustomize_releases,
    patches_in,
    patches_of_folder,
)
from resettle.policy.upstream.releases.release import Release, check_count, mentions_policy


def is_application(document: Document) -> bool:
    return group_of(document) == "argoproj.io" and kind_of(document) in ("Application", "ApplicationSet")


def is_flux_kustomization(document: Document) -> bool:
    return group_of(document) == "kustomize.toolkit.fluxcd.io"


def find_releases(objects: list[Document]) -> list[Release]:
    """A mistake is kept with its release, since it matters only if that release is read."""
    stores = Stores(objects)
    flux = FluxReleases(objects, stores)
    k3s = K3sCharts(objects, stores)
    releases: list[Release] = []
    for document in objects:
        try:
            releases += list(_releases_in(document, flux, k3s))
        except InputError as error:
            releases.append(Release(document, label_of(document), error=error))
        check_count(releases)
    for release, entry in stores.unused():
        try:
            release.layers = entry.layers()
        except InputError as error:
            release.error = error
        releases.append(release)
        check_count(releases)
    return releases


def _releases_in(document: Document, flux: FluxReleases, k3s: K3sCharts) -> Iterator[Release]:
    kind = kind_of(document)
    if kind == "HelmRelease" and group_of(document) == "helm.toolkit.fluxcd.io":
        yield from flux.releases(document)
    elif is_application(document):
        yield from argo_releases(document)
    elif group_of(document) == K3S_GROUP:
        yield from k3s.releases(document)
    elif is_kustomization(document):
        yield from kustomize_releases(document)
    elif kind != "CustomResourceDefinition" and mentions_policy(document.get("spec").value):
        name = name_of(document)
        yield Release(document, label_of(document), name, namespace_of(document), [document], names_upstream=False)


def find_patches(objects: list[Document]) -> Iterator[Patch]:
    """Those that may apply to any object of the file."""
    for document in objects:
        if is_application(document):
            for source in sources_of(document):
                yield from patches_of_folder(source.get("kustomize"), document, source.string("path"))
        elif is_flux_kustomization(document):
            yield from patches_of_folder(document.get("spec"), document, document.string("spec", "path"))
        elif is_kustomization(document):
            yield from patches_in(document, "The kustomization")
