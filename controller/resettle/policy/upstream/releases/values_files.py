"""Tells plain values files from other documents with no kind, and gives them to the release that refers to them."""

from typing import Any

from resettle.files.documents import Document
from resettle.policy.upstream.releases.release import Elsewhere, Release, mentions_policy, names_upstream

# One of these shows that values are the chart's.
_OWN_KEYS = {
    *("deschedulerPolicy", "deschedulerPolicyAPIVersion", "deschedulingInterval", "cmdOptions"),
    *("cronJobApiVersion", "schedule", "suspend", "timeZone"),
}
# The chart has these too, but so do most others.
_COMMON_KEYS = {
    *("image", "imagePullSecrets", "command", "replicas", "resources", "ports", "livenessProbe", "initContainers"),
    *("nameOverride", "fullnameOverride", "namespaceOverride", "commonLabels", "podAnnotations", "podLabels"),
    *("deploymentAnnotations", "cronJobAnnotations", "cronJobLabels", "jobAnnotations", "jobLabels"),
    *("startingDeadlineSeconds", "activeDeadlineSeconds", "ttlSecondsAfterFinished"),
    *("successfulJobsHistoryLimit", "failedJobsHistoryLimit", "leaderElection", "podDisruptionBudget"),
    *("priorityClassName", "nodeSelector", "affinity", "topologySpreadConstraints", "tolerations", "dnsConfig"),
    *("securityContext", "podSecurityContext", "rbac", "serviceAccount", "service", "serviceMonitor"),
}
# Of kustomize's configurations, and of what Helm prints before a rendered chart.
_TOOL_KEYS = {"nameReference", "varReference", "Pulled", "NAME", "MANIFEST"}


def is_values_file(document: Document) -> bool:
    if mentions_policy(document.value):
        return True
    if document.value.keys() & {"apiVersion", "metadata", "spec"}:
        return False
    return is_chart_values(document.value) or has_subchart_values(document.value)


def is_chart_values(value: Any) -> bool:
    if not isinstance(value, dict) or not value:
        return False
    if value.keys() & _OWN_KEYS or value.get("kind") in ("CronJob", "Deployment"):
        return True
    # As text, nodeSelector is a piece of a policy.
    return value.keys() <= _COMMON_KEYS and not isinstance(value.get("nodeSelector"), str)


def has_subchart_values(value: Any) -> bool:
    children = {key: item or {} for key, item in value.items() if isinstance(item, dict | None)}
    is_named = names_upstream(*children)
    return is_named or any(is_chart_values(item) or has_subchart_values(item) for item in children.values())


def is_tool_text(document: Document) -> bool:
    """Whether it came along with the files of a folder or the output of Helm, and says nothing of upstream."""
    return bool(document.value.keys() & _TOOL_KEYS) and not is_values_file(document)


def is_chart_metadata(document: Document) -> bool:
    """Whether it is a Chart.yaml."""
    keys = document.value.keys()
    return document.string("apiVersion") in ("v1", "v2") and keys >= {"name", "version"} and "kind" not in keys


def values_release(files: list[Document]) -> Release:
    return Release(files[0], "The values file", layers=list(files), only_values=True)


def take_values_files(releases: list[Release], documents: list[Document]) -> list[Document]:
    """Puts the values files, in their order, where the one release that lacks values refers to them.

    Returns the documents that are left.
    """
    lacking = [release for release in releases if _places(release)]
    if len(lacking) != 1:
        return documents
    release = lacking[0]
    places = _places(release)
    release.files = list(filter(is_values_file, documents))[: len(places)]
    for place, file in zip(sorted(places[: len(release.files)]), release.files, strict=True):
        release.layers[place] = file
    taken = set(map(id, release.files))
    return [document for document in documents if id(document) not in taken]


def _places(release: Release) -> list[int]:
    """The layers that a values file can fill, with those first that the release lists."""
    absent = {index: layer for index, layer in enumerate(release.layers) if isinstance(layer, Elsewhere)}
    places = [index for index, layer in absent.items() if layer.is_values_file]
    return sorted(places, key=lambda index: not absent[index].is_listed)
