"""Works out which kinds and namespaces a dump lacks, and says what that means for the plan."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from resettle.errors import InputError
from resettle.files import partial_dumps
from resettle.files.bundle_errors import FailedList
from resettle.files.bundles import Place, Tool
from resettle.model.kinds import KINDS
from resettle.model.snapshot import Snapshot
from resettle.wording import listed, printable

_BUDGET = "PodDisruptionBudget"
_MOST_NAMES = 5
_EFFECT_OF_PARTIAL = (
    "Nodes may look emptier than they are, so a pod may not fit where the plan puts it, "
    "and a drain may stall on pods that the dump lacks."
)


def dump_command(kinds: Iterable[str] = KINDS) -> str:
    return f"kubectl get {','.join(KINDS[name].plural for name in kinds if not KINDS[name].optional)} -A -o json"


class Gaps:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._tools: set[Tool] = set()
        self._namespaces: set[str] = set()  # That a bundle has a file for.
        self._listed: defaultdict[str, set[str]] = defaultdict(set)  # By kind, the namespaces that have a list.
        self._failed: list[FailedList] = []
        self._lists_in_output: int | None = None  # The namespaces in cluster-info dump's standard output.
        self._output_is_whole = False
        self._nodes_with_runtime: set[str] = set()

    def add_file(self, place: Place) -> None:
        self._tools.add(place.tool)
        if not place.namespace:
            return
        if place.tool is Tool.RANCHER:
            self._listed["Pod"].add(place.namespace)  # It leaves out a list that is empty.
        elif place.kind and not place.is_one_object:
            self._listed[place.kind.name].add(place.namespace)
        if place.kind:
            self._namespaces.add(place.namespace)

    def add_node_with_runtime(self, name: str) -> None:
        self._nodes_with_runtime.add(name)

    def add_failures(self, failed: Iterable[FailedList]) -> None:
        self._failed += failed

    def add_cluster_info_output(self, namespaces: int) -> None:
        """An empty list does not name its namespace, so the built-in ones that are empty can only be counted."""
        self._tools.add(Tool.CLUSTER_INFO)
        self._lists_in_output = namespaces + (self._lists_in_output or 0)
        named = self._namespaces_of("Pod", "Service", "ReplicaSet", "Deployment", "DaemonSet")
        self._output_is_whole |= "default" in named and namespaces >= len(named | partial_dumps.BUILT_IN_NAMESPACES)

    def unknown_budgets(self) -> Iterator[tuple[str, str]]:
        """Each namespace whose budgets could not be listed, and why. Another file may have them."""
        known = self._namespaces_of(_BUDGET)
        for failed in self._failed:
            if failed.kind.name == _BUDGET and failed.namespace and failed.namespace not in known:
                yield failed.namespace, failed.cause

    def notes(self, sources: str, allow_partial: bool) -> list[str]:
        """Raise InputError for a dump that shows itself partial, unless that is allowed."""
        signs_in_objects, doubts = partial_dumps.signs_and_doubts(self._snapshot, self._nodes_with_runtime)
        signs = [*self._missing_namespaces(), *signs_in_objects]
        details = printable(" ".join([*signs, _EFFECT_OF_PARTIAL]))
        if signs and not allow_partial:
            remedy = "Make a dump of the whole cluster, with -A and no selector, or pass --allow-partial-dump."
            raise InputError(f"{sources}: the dump is partial. {details} {remedy}")
        extent = [f"The dump is partial. {details}"] if signs else doubts
        notes = (*extent, *self._about_budgets(), *self._about_failures(), *self._about_kinds())
        return [printable(note) for note in notes]

    def _namespaces_of(self, *kinds: str) -> set[str]:
        return {key.partition("/")[0] for kind in kinds for key in self._snapshot.table(kind)}

    def _missing_namespaces(self) -> Iterator[str]:
        """Bundles and cluster-info dump tell which namespaces they list. kubectl get does not."""
        if not self._tools:
            return
        with_pods = self._namespaces_of("Pod")
        if not self._lacks_namespaces(with_pods):
            return
        yield f"It covers only some namespaces, with pods in {_names(with_pods) or 'none'}."
        if self._lists_in_output is None and self._unlisted(with_pods):
            yield f"It lacks the pods of {_names(self._unlisted(with_pods))}."

    def _about_budgets(self) -> Iterator[str]:
        if self._listed[_BUDGET]:
            with_pods = self._namespaces_of("Pod")
            told = {failed.namespace for failed in self._failed if failed.kind.name == _BUDGET}
            if unlisted := with_pods - self._listed[_BUDGET] - self._namespaces_of(_BUDGET) - told:
                yield f"The dump has no list of the budgets in {_names(unlisted)}, so a live run may move less there."

    def _lacks_namespaces(self, with_pods: set[str]) -> bool:
        if self._lists_in_output is not None:
            return not self._output_is_whole or self._lists_in_output < self._count_older_namespaces()
        # Clusters before 1.14 have no kube-node-lease.
        return bool(self._unlisted(with_pods, partial_dumps.BUILT_IN_NAMESPACES - {"kube-node-lease"}))

    def _count_older_namespaces(self) -> int:
        """The namespaces come from a second command, so one that is newer than every pod may be newer than the dump."""
        newest_pod = partial_dumps.newest_pod_time(self._snapshot)
        created = (each.metadata.creation_timestamp for each in self._snapshot.namespaces.values())
        return sum(not time or time <= newest_pod for time in created)

    def _unlisted(self, with_pods: set[str], assumed: Iterable[str] = ()) -> set[str]:
        """The namespaces that exist, and whose pods a bundle has no list of."""
        return self._namespaces.union(self._snapshot.namespaces, assumed) - self._listed["Pod"] - with_pods

    def _about_failures(self) -> Iterator[str]:
        by_kind: defaultdict[str, list[FailedList]] = defaultdict(list)
        for failed in self._failed:
            by_kind[failed.kind.plural].append(failed)
        for plural, failures in by_kind.items():
            namespaces = {failed.namespace for failed in failures} - {""}
            where = f" in {_names(namespaces)}" if namespaces else ""
            yield f"The {plural}{where} could not be collected ({failures[0].cause})."

    def _about_kinds(self) -> Iterator[str]:
        """A List does not tell a kind that the cluster has none of from one that was not asked for."""
        for names, effect in self._effects_of_absence():
            if absent := [name for name in names if name not in self._snapshot.kinds]:
                yield f"The dump has no {listed(absent, _MOST_NAMES)} objects, so {effect}."
        absent = [name for name, kind in KINDS.items() if name not in self._snapshot.kinds and not kind.optional]
        # Every cluster has namespaces, so a dump that has them has had the rest added.
        if "Namespace" in absent and Tool.CLUSTER_INFO in self._tools:
            lack = "kubectl cluster-info dump leaves out kinds that planning reads."
            yield f"{lack} Give the output of this as a second --from: {dump_command(absent)}"

    def _effects_of_absence(self) -> Iterator[tuple[list[str], str]]:
        """The kinds that matter to this cluster, and what it means for the plan to lack them."""
        pods = self._snapshot.pods.values()
        yield [_BUDGET], "the plan knows of no budget, and a live run may move less"
        if any(pod.claim_volumes for pod in pods):
            yield ["PersistentVolumeClaim", "PersistentVolume"], "a pod whose claim cannot be followed stays"
            yield ["StorageClass", "CSINode"], "binding modes or attach limits were not checked"
        owners = {pod.owner_kind for pod in pods}
        for replica_set in self._snapshot.replica_sets.values():
            if owner := replica_set.metadata.controller:
                owners.add(owner.kind)
        yield sorted(name for name in owners if name in KINDS), "their pods' templates and rollouts are unknown"
        yield ["Namespace"], "namespaces' labels and opt-outs are unknown"


def _names(namespaces: set[str]) -> str:
    return listed(sorted(namespaces), _MOST_NAMES)
