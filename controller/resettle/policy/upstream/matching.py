"""Tells which workloads of a file run which of its upstream policies."""

from dataclasses import dataclass

from resettle.files import limits
from resettle.files.documents import Document
from resettle.policy.upstream.objects import ByName, name_of, namespace_of
from resettle.policy.upstream.running import Running, agreed, noted
from resettle.policy.upstream.workloads import Workload, find_workloads
from resettle.policy.warnings import MAY_BE_DRY_RUN


@dataclass(frozen=True, eq=False)
class PolicyFile:
    """What upstream's --policy-config-file reads."""

    document: Document
    config_map: Document | None = None
    key: str = ""


class Matching:
    def __init__(self, documents: list[Document], files: list[PolicyFile]) -> None:
        self._by_name: ByName[PolicyFile] = ByName()
        for file in files:
            if file.config_map:
                self._by_name.add(name_of(file.config_map), namespace_of(file.config_map), file)
        self._matched: dict[PolicyFile, list[Workload]] = {file: [] for file in files}
        self._unmatched: list[Workload] = []
        self._all: list[Workload] = []
        for workload in find_workloads(documents):
            self._match(workload)
        # One that mounts no ConfigMap may be a patch of one that does.
        self._of_patches = _as_doubts([each for each in self._unmatched if not each.config_maps])
        # For a policy that no workload can be matched to.
        self.doubts = _as_doubts(self._all)
        self.has_workloads = bool(self._all)
        # Of upstream's objects. The empty name fits any, for a workload that the file lacks.
        self.names = {name_of(workload.document) for workload in self._all} or {""}
        self.names |= {name for workload in self._all for name in workload.config_maps}
        self.names |= {name_of(file.config_map) for file in files if file.config_map}

    def _match(self, workload: Workload) -> None:
        mounted = [file for name in workload.config_maps for file in self._by_name.find(name, workload.namespace)]
        if not mounted and not workload.names_upstream:
            return
        self._all.append(workload)
        if len(mounted) > limits.RELEASES:
            raise workload.document.error(
                (), f"may mount more than the limit of {limits.RELEASES} of the file's policies."
            )
        for file in [file for file in mounted if file.key == workload.key] or mounted:
            self._matched[file].append(workload)
        if not mounted:
            self._unmatched.append(workload)

    def running(self, file: PolicyFile) -> Running:
        if matched := self._matched[file]:
            return _agreed(matched) | self._of_patches
        if not file.config_map and self._unmatched:
            return _agreed(self._unmatched)
        if not self._all and file.config_map:
            return noted(f"The file has the ConfigMap without its CronJob or Deployment. {MAY_BE_DRY_RUN}")
        if not self._all:
            return Running()
        return self.doubts | noted("No workload in the file mounts this policy, so it gets no schedule from one.")


def _agreed(workloads: list[Workload]) -> Running:
    return agreed([(workload.label, workload.running) for workload in workloads])


def _as_doubts(workloads: list[Workload]) -> Running:
    doubts = (workload.running.as_doubt(workload.label) for workload in workloads)
    return next((running for running in doubts if running.doubts), Running())
