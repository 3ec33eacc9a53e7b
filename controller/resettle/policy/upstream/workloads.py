"""Finds the CronJobs, Deployments and the like that run upstream, and reads which policy each runs, and how."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from resettle.files import limits
from resettle.files.documents import Document
from resettle.policy.upstream.objects import ByName, kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.running import (
    POLICY_FLAG,
    Flags,
    Running,
    agreed,
    doubted,
    every,
    noted,
    on_schedule,
    read_command_line,
    suspension,
)
from resettle.policy.warnings import MAY_BE_DRY_RUN, ONLY_FOR_SCHEDULES

_TEMPLATE = ("spec", "template", "spec")
_POD_SPECS = {
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
    "Job": _TEMPLATE,
    "Deployment": _TEMPLATE,
    "StatefulSet": _TEMPLATE,
    "DaemonSet": _TEMPLATE,
    "ReplicaSet": _TEMPLATE,
    "Pod": ("spec",),
}
WORKLOAD_KINDS = tuple(_POD_SPECS)
_VARIABLE = re.compile(r"\$\$|\$\(([-.\w]+)\)")
_LONGEST_VARIABLE = 1000


@dataclass(frozen=True)
class Workload:
    document: Document
    label: str
    namespace: str
    running: Running
    # Those that its policy may come from.
    config_maps: list[str]
    # The policy's key in its ConfigMap, if that is known.
    key: str
    # Otherwise it counts only if it mounts a policy.
    names_upstream: bool


def find_workloads(documents: list[Document]) -> Iterator[Workload]:
    """Every container that may be upstream's."""
    objects = [document for document in documents if kind_of(document) in _POD_SPECS]
    present = {(kind_of(each), name_of(each), namespace_of(each)) for each in objects}
    for document in objects:
        owners = document.entries("metadata", "ownerReferences")
        # An old Job or ReplicaSet tells how upstream was run, and its owner how it is.
        if not any((kind_of(owner), owner.string("name"), namespace_of(document)) in present for owner in owners):
            yield from _read(document)


def _read(document: Document) -> Iterator[Workload]:
    pod = document.get(*_POD_SPECS[kind_of(document)])
    containers = pod.entries("containers") + pod.entries("initContainers")
    chosen = [each for each in containers if any(map(POLICY_FLAG.search, _words(each)))]
    chosen = chosen or [each for each in containers if _is_upstream(each.string("name"), [each])]
    names_upstream = bool(chosen) or _is_upstream(name_of(document), containers)
    label = label_of(document)
    # A patch may have no container at all, and still suspend.
    for container in chosen or containers[:1] or [Document(None)]:
        flags = read_command_line(_words(container))
        running = flags.running(label) | _pause(document) | _timing(document, flags)
        config_maps, key = _policy_source(pod, container, flags)
        yield Workload(document, label, namespace_of(document), running, config_maps, key, names_upstream)


def _is_upstream(name: str, containers: list[Document]) -> bool:
    images = "".join(container.string("image") for container in containers)
    # With another program's image, a name such as descheduler-cleanup is a helper's. A patch may have no image.
    return name.endswith("descheduler") or "descheduler" in (images or name)


def _words(container: Document) -> list[str]:
    """Return the command and args, with $(NAME) filled in where the container itself gives the value."""
    variables = {entry.string("name"): entry for entry in container.entries("env")}

    def filled(reference: re.Match[str]) -> str:
        entry = variables.get(reference[1])
        value = entry.get("value").value if entry else None
        return reference[0] if value is None or len(str(value)) > _LONGEST_VARIABLE else str(value)

    words = []
    for field in ("command", "args"):
        given = container.get(field).value or []
        words += given if isinstance(given, list) else [given]
    return [_VARIABLE.sub(filled, str(word), count=10) for word in words]


def _pause(document: Document) -> Running:
    label = label_of(document)
    running = Running()
    for spec in (document.get("spec"), document.get("spec", "jobTemplate", "spec")):
        running |= suspension(spec.get("suspend").value, label)
        for field in ("replicas", "parallelism"):
            count = str(spec.get(field).value)
            if count == "0":
                running |= Running(suspend=True) | noted(f"{label} has {field}: 0, so the policy is suspended.")
            elif not re.fullmatch("None|[1-9][0-9]*", count):
                running |= doubted(f"{label} has {field}: {count[:60]}, which may mean 0.")
    return running


def _timing(document: Document, flags: Flags) -> Running:
    schedule = document.string("spec", "schedule")
    if not schedule:
        return every(flags.interval) if flags.interval else Running()
    running = on_schedule(schedule, document.string("spec", "timeZone"))
    if flags.interval:
        running |= noted(
            f"{label_of(document)} also has --descheduling-interval, which is left out. {ONLY_FOR_SCHEDULES}"
        )
    return running


def _policy_source(pod: Document, container: Document, flags: Flags) -> tuple[list[str], str]:
    """Return the ConfigMaps of the volume that --policy-config-file points into, or else all of them, and the key."""
    volumes = {volume.string("name"): _config_maps_of(volume) for volume in pod.entries("volumes")}
    path = PurePosixPath(flags.values.get("policy-config-file", ""))
    mounts = [
        each for each in container.entries("volumeMounts") if path.is_relative_to(each.string("mountPath") or "?")
    ]
    if not mounts:
        return [source.string("name") for sources in volumes.values() for source in sources], path.name
    mount = max(mounts, key=lambda each: len(each.string("mountPath")))
    file = str(PurePosixPath(mount.string("subPath")) / path.relative_to(mount.string("mountPath")))
    sources = volumes.get(mount.string("name"), [])
    for source in sources:
        for item in source.entries("items"):
            if item.string("path") == file:
                return [source.string("name")], item.string("key")
    return [source.string("name") for source in sources], file


def _config_maps_of(volume: Document) -> list[Document]:
    sources = [source.get("configMap") for source in [volume, *volume.entries("projected", "sources")]]
    return [source for source in sources if source.string("name")]


@dataclass(frozen=True, eq=False)
class PolicyFile:
    """Holds what upstream's --policy-config-file reads."""

    document: Document
    config_map: Document | None = None
    key: str = ""


class Matching:
    """Tells which workloads of a file run which of its upstream policies."""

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
