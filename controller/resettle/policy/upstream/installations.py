"""Reads each upstream descheduler of a file, with all that the file's other objects say about how it runs."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from resettle.errors import InputError
from resettle.files.documents import Document
from resettle.policy.names import Found
from resettle.policy.upstream.matching import Matching, PolicyFile
from resettle.policy.upstream.objects import name_of, namespace_of
from resettle.policy.upstream.openshift import is_kube_descheduler, openshift_mode
from resettle.policy.upstream.other_objects import running_by_other_object
from resettle.policy.upstream.reading import read_upstream
from resettle.policy.upstream.releases.charts import Chart, charts_of
from resettle.policy.upstream.releases.finding import find_patches
from resettle.policy.upstream.releases.release import Release, check_count
from resettle.policy.upstream.running import Running, doubted, joined, noted


class Installations:
    def __init__(self, objects: list[Document], files: list[PolicyFile]) -> None:
        self._matching = Matching(objects, files)
        self._patches = list(find_patches(objects))
        openshift = joined(openshift_mode(each) for each in objects if is_kube_descheduler(each))
        others = joined(map(running_by_other_object, objects))
        # The workload of a policy file may have any name, so every patch counts.
        self._beside_files = self._patched([""]) | openshift | others

    def read_file(self, file: PolicyFile, beside: Running) -> Found:
        config_map = file.config_map or Document(None)
        running = self._matching.running(file) | self._beside_files | beside
        policy = read_upstream(file.document, name_of(config_map), running)
        return Found(policy, file.config_map or file.document, (namespace_of(config_map), PurePosixPath(file.key).stem))

    def read_releases(self, releases: list[Release], beside: Running) -> Iterator[Found]:
        """Raises InputError if there are some, and none has a policy."""
        charts = [chart for release in releases for chart in charts_of(release)]
        check_count([chart.release for chart in charts])
        readable = [chart for chart in charts if chart.has_policy]
        unreadable = [chart for chart in charts if not chart.has_policy]
        if unreadable and not readable:
            raise InputError("\n".join(str(chart.refusal()) for chart in unreadable[:10]))
        left_out = noted(*(f"A release is left out: {chart.refusal()}" for chart in unreadable[:10]))
        for chart in readable:
            release = chart.release
            running = self._matching.doubts | self._patched(chart.names) | beside | left_out
            overlays = [other.release for other in unreadable if _may_be_one(release, other.release)]
            running |= doubted(
                *(f"{other.label} comes without profiles, and may add to these values." for other in overlays)
            )
            yield Found(chart.policy(running), release.document, (release.namespace, chart.place))

    def _patched(self, names: Iterable[str]) -> Running:
        return doubted(*(patch.doubt for patch in self._patches if patch.may_change(names)))


def passed_over(releases: list[Release]) -> Running:
    """What follows for a policy that the file holds outright, from the releases beside it."""
    running = Running()
    for release in releases:
        try:
            charts = list(charts_of(release))
        except InputError:
            running |= doubted(f"{release.label} cannot be read, and may be what runs this policy.")
            continue
        running |= joined(map(_as_doubt, charts))
        if any(chart.has_policy for chart in charts):
            running |= noted(f"{release.label} is not read, since the file also has a policy. Give it by itself.")
    return running


def _as_doubt(chart: Chart) -> Running:
    return chart.running().as_doubt(chart.release.label)


def _may_be_one(release: Release, other: Release) -> bool:
    """Whether the other may be an overlay of this release, or have the rest of its values."""
    if release is other:
        return False
    namespaces_fit = release.namespace == other.namespace or "" in (release.namespace, other.namespace)
    return release.only_values or other.only_values or (release.name == other.name and namespaces_fit)
