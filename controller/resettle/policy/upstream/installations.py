"""Reads each upstream descheduler of a file, with all that the file's other objects say about how it runs."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from resettle.errors import InputError
from resettle.files.documents import Document
from resettle.policy.schema import Policy
from resettle.policy.upstream.helm import HELM_KEY, timing_by_values
from resettle.policy.upstream.objects import kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.reading import read_upstream
from resettle.policy.upstream.releases.argo import GIVE_GENERATED, sources_of
from resettle.policy.upstream.releases.charts import charts_of, not_read, overridden, passed_over, readable_charts
from resettle.policy.upstream.releases.finding import find_patches, is_application, is_flux_kustomization
from resettle.policy.upstream.releases.kustomize import is_kustomization
from resettle.policy.upstream.releases.release import (
    Release,
    check_count,
    is_chart_metadata,
    merged,
    names_upstream,
    values_release,
)
from resettle.policy.upstream.running import DRY_RUN, POLICY_FLAG, Running, doubted, joined, noted
from resettle.policy.upstream.workloads import WORKLOAD_KINDS, Matching, PolicyFile, find_workloads

_KINDS_READ = (*WORKLOAD_KINDS, "ConfigMap", "Secret", "HelmRelease", "HelmChart", "HelmChartConfig", "Application")
_SPELLINGS = {kind.lower(): kind for kind in _KINDS_READ}
_PAUSED = re.compile(r'"suspend": "?true|"replicas": 0')

_OPENSHIFT_NAMESPACE = "openshift-kube-descheduler-operator"

_GIVE_FOLDER = "Give the file there that has the chart's values, or the output of kustomize build or helm template."


@dataclass(frozen=True)
class Found:
    policy: Policy
    document: Document
    # What may tell it from another upstream policy of the same name: its namespace, and its place in its object.
    qualifiers: tuple[str, str] = ("", "")


class Installations:
    def __init__(self, objects: list[Document], files: list[PolicyFile], releases: list[Release]) -> None:
        self._objects = objects
        self._files = files
        self._releases = releases
        self._matching = Matching(objects, files)
        self._patches = list(find_patches(objects))

    def read_outright(self, held: list[Found | PolicyFile], values: list[Release]) -> list[Found]:
        """Read the policies and values files that the file has. Its releases only tell how those are run."""
        policies = [file.document for file in self._files]
        policies += [chart.nested.values.get(HELM_KEY) for chart in readable_charts(values)]
        beside = passed_over(self._releases, policies)
        charts = readable_charts(self._releases)
        # With more of either, nothing tells whose schedule is whose.
        timing = [charts[0].nested.values] if len(charts) == len(policies) == 1 else []
        beside_files = self._beside_files() | beside
        found = [each if isinstance(each, Found) else self._read_file(each, beside_files, timing) for each in held]
        return [*found, *self._read_charts(values, beside, timing)]

    def read_releases(self) -> list[Found]:
        for release in self._releases:
            if any(file.get(HELM_KEY, "profiles").value for file in release.files):
                return [self._read_with_files(release)]
        for document in self._objects:
            _check_kind(document)
        return list(self._read_charts(self._releases, Running(), []))

    def _read_with_files(self, release: Release) -> Found:
        """Its values files can be read by themselves, so the release may neither get them refused nor widen them."""
        alone = values_release(release.files)
        others = [other for other in self._releases if other is not release]
        try:
            running = overridden(next(charts_of(alone)), release) | not_read(others)
            return next(self._read_charts([release, *others], running, []))
        except InputError as error:
            cause = str(error).splitlines()[0]
            running = doubted(f"The values file is read without {release.label}: {cause}")
            charts = readable_charts([release])
            running |= Running(suspend=any(chart.running().suspend for chart in charts))
            return next(self._read_charts([alone], running, [chart.nested.values for chart in charts]))

    def _beside_files(self) -> Running:
        openshift = joined(_openshift_mode(each) for each in self._objects if _is_kube_descheduler(each))
        others = joined(map(_running_by_other_object, self._objects))
        names = {"descheduler", *self._matching.names, *(release.name for release in self._releases if release.name)}
        return self._patched(names) | openshift | others

    def _read_file(self, file: PolicyFile, beside: Running, timing: list[Document]) -> Found:
        config_map = file.config_map or Document(None)
        running = self._matching.running(file) | beside
        if not self._matching.has_workloads:
            running |= joined(map(timing_by_values, timing))
        policy = read_upstream(file.document, name_of(config_map), running)
        return Found(policy, file.config_map or file.document, (namespace_of(config_map), PurePosixPath(file.key).stem))

    def _read_charts(self, releases: list[Release], beside: Running, timing: list[Document]) -> Iterator[Found]:
        """`timing` are values whose schedule wins. Raises InputError if there are releases, and none has a policy."""
        charts = [chart for release in releases for chart in charts_of(release)]
        check_count([chart.release for chart in charts])
        readable = [chart for chart in charts if chart.has_policy]
        unreadable = [chart for chart in charts if not chart.has_policy]
        if unreadable and not readable:
            raise InputError("\n".join(str(chart.refusal()) for chart in unreadable[:10]))
        left_out = noted(*(f"A release is left out: {chart.refusal()}" for chart in unreadable[:10]))
        for chart in readable:
            release = chart.release
            running = timing_by_values(merged([chart.nested.values, *timing], release.document))
            running |= self._matching.doubts | self._patched(chart.names) | beside | left_out
            overlays = [other.release for other in unreadable if _may_be_one(release, other.release)]
            running |= doubted(
                *(f"{other.label} comes without profiles, and may add to these values." for other in overlays)
            )
            yield Found(chart.policy(running), release.document, (release.namespace, chart.place))

    def _patched(self, names: set[str]) -> Running:
        return doubted(*(patch.doubt for patch in self._patches if patch.may_change(names)))


def _may_be_one(release: Release, other: Release) -> bool:
    """Return whether the other may be an overlay of this release, or have the rest of its values."""
    if release is other:
        return False
    namespaces_fit = release.namespace == other.namespace or "" in (release.namespace, other.namespace)
    return release.only_values or other.only_values or (release.name == other.name and namespaces_fit)


def _check_kind(document: Document) -> None:
    """Raises InputError for a kind that is one of those read, but for its spelling."""
    kind = kind_of(document)
    meant = _SPELLINGS.get(re.sub("[^a-z]", "", unicodedata.normalize("NFKC", kind).lower()), kind)
    if meant != kind and names_upstream(json.dumps(document.value)):
        raise document.error(("kind",), f"{kind[:60]} is not a known kind. Did you mean {meant}?")


def _running_by_other_object(document: Document) -> Running:
    """Judge anything else that starts upstream, such as a CronWorkflow, or the release of a general-purpose chart."""
    if kind_of(document) in WORKLOAD_KINDS:
        return Running()
    spec = json.dumps(document.get("spec").value)
    if POLICY_FLAG.search(spec) and (DRY_RUN.search(spec) or _PAUSED.search(spec)):
        return doubted(f"{label_of(document)} starts upstream, and may do so in dry run or not at all.")
    return Running()


def _is_kube_descheduler(document: Document) -> bool:
    return kind_of(document) == "KubeDescheduler"


def _what_openshift_generates(document: Document) -> str:
    namespace = document.string("metadata", "namespace")[:63] or _OPENSHIFT_NAMESPACE
    return (
        "a KubeDescheduler configures OpenShift's descheduler operator, which makes the policy from the profiles "
        "that it names. Give that policy instead, with the Deployment that has its mode and interval: "
        f"oc -n {namespace} get configmap/cluster deployment/descheduler -o yaml"
    )


def _openshift_mode(document: Document) -> Running:
    """Return what follows for a policy in the same file. The default mode, Predictive, is a dry run."""
    return Running(dry_run=document.string("spec", "mode") != "Automatic").as_doubt(label_of(document))


def pointers(documents: list[Document]) -> Iterator[InputError]:
    """Say what to give instead, for each object that leads to upstream's policy but does not hold it."""
    for document in documents:
        if _is_kube_descheduler(document):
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
