"""Handles the objects that concern upstream but hold neither its policy nor its values, such as a KubeDescheduler."""

import json
import re
import unicodedata
from collections.abc import Iterator

from resettle.errors import InputError
from resettle.files.documents import Document
from resettle.policy.upstream.objects import kind_of, label_of, name_of
from resettle.policy.upstream.releases.argo import GIVE_GENERATED, sources_of
from resettle.policy.upstream.releases.finding import is_application, is_flux_kustomization
from resettle.policy.upstream.releases.kustomize import is_kustomization
from resettle.policy.upstream.releases.release import names_upstream
from resettle.policy.upstream.releases.values_files import is_chart_metadata
from resettle.policy.upstream.running import DRY_RUN, POLICY_FLAG, Running, doubted
from resettle.policy.upstream.workloads import WORKLOAD_KINDS, find_workloads

_KINDS_READ = (*WORKLOAD_KINDS, "ConfigMap", "Secret", "HelmRelease", "HelmChart", "HelmChartConfig", "Application")
_SPELLINGS = {kind.lower(): kind for kind in _KINDS_READ}
_PAUSED = re.compile(r'"suspend": "?true|"replicas": 0')

_OPENSHIFT_NAMESPACE = "openshift-kube-descheduler-operator"

_GIVE_FOLDER = "Give the file there that has the chart's values, or the output of kustomize build or helm template."


def check_kind(document: Document) -> None:
    """Raises InputError for a kind that is one of those read, but for its spelling."""
    kind = kind_of(document)
    meant = _SPELLINGS.get(re.sub("[^a-z]", "", unicodedata.normalize("NFKC", kind).lower()), kind)
    if meant != kind and names_upstream(json.dumps(document.value)):
        raise document.error(("kind",), f"{kind[:60]} is not a known kind. Did you mean {meant}?")


def running_by_other_object(document: Document) -> Running:
    """For whatever else starts upstream, such as a CronWorkflow, or the release of a general-purpose chart."""
    if kind_of(document) in WORKLOAD_KINDS:
        return Running()
    spec = json.dumps(document.get("spec").value)
    if POLICY_FLAG.search(spec) and (DRY_RUN.search(spec) or _PAUSED.search(spec)):
        return doubted(f"{label_of(document)} starts upstream, and may do so in dry run or not at all.")
    return Running()


def is_kube_descheduler(document: Document) -> bool:
    return kind_of(document) == "KubeDescheduler"


def _what_openshift_generates(document: Document) -> str:
    namespace = document.string("metadata", "namespace")[:63] or _OPENSHIFT_NAMESPACE
    return (
        "a KubeDescheduler configures OpenShift's descheduler operator, which makes the policy from the profiles "
        "that it names. Give that policy instead, with the Deployment that has its mode and interval: "
        f"oc -n {namespace} get configmap/cluster deployment/descheduler -o yaml"
    )


def openshift_mode(document: Document) -> Running:
    """What follows for a policy in the same file. The default mode, Predictive, is a dry run."""
    return Running(dry_run=document.string("spec", "mode") != "Automatic").as_doubt(label_of(document))


def pointers(documents: list[Document]) -> Iterator[InputError]:
    """Say what to give instead, for each object that leads to upstream's policy but does not hold it."""
    for document in documents:
        if is_kube_descheduler(document):
            yield document.error((), _what_openshift_generates(document))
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
