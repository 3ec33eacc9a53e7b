"""Says what to give instead, for an object that leads to upstream's policy but does not hold it."""

import json
from collections.abc import Iterator

from resettle.errors import InputError
from resettle.files.documents import Document
from resettle.policy.upstream.objects import kind_of, label_of, name_of
from resettle.policy.upstream.openshift import is_kube_descheduler, what_openshift_generates
from resettle.policy.upstream.releases.argo import GIVE_GENERATED, sources_of
from resettle.policy.upstream.releases.finding import is_application, is_flux_kustomization
from resettle.policy.upstream.releases.kustomize import is_kustomization
from resettle.policy.upstream.releases.release import names_upstream
from resettle.policy.upstream.releases.values_files import is_chart_metadata
from resettle.policy.upstream.workloads import find_workloads

_GIVE_FOLDER = "Give the file there that has the chart's values, or the output of kustomize build or helm template."


def pointers(documents: list[Document]) -> Iterator[InputError]:
    for document in documents:
        if is_kube_descheduler(document):
            yield document.error((), what_openshift_generates(document))
        elif is_application(document):
            for source in sources_of(document):
                yield from _folder(document, source)
            if kind_of(document) == "ApplicationSet" and names_upstream(json.dumps(document.value)):
                cause = f"{label_of(document)} leaves the chart or its values to its generators."
                yield document.error((), f"{cause} {GIVE_GENERATED}")
        elif is_flux_kustomization(document):
            yield from _folder(document, document.get("spec"))
        elif is_kustomization(document):
            yield document.error((), "this kustomization holds no policy. Give the output of kustomize build instead.")
        elif is_chart_metadata(document):
            cause = "this is a Chart.yaml, which holds no policy."
            yield document.error((), f"{cause} Give the values.yaml beside it, or the output of helm template.")
    for workload in find_workloads(documents):
        if workload.names_upstream and workload.config_maps:
            cause = f"{workload.label} reads its policy from the ConfigMap {workload.config_maps[0][:120]}."
            yield workload.document.error((), f"{cause} Add that to this file, after a line with ---.")


def _folder(document: Document, source: Document) -> Iterator[InputError]:
    folder = source.string("path")
    if folder and names_upstream(folder, name_of(document)):
        yield source.error(("path",), f"{label_of(document)} deploys the folder {folder[:200]}. {_GIVE_FOLDER}")
