"""Works out which kinds, namespaces and pods a dump lacks, and says what that means for the plan.

kubectl get does not record its -n or -l, so a partial dump shows only by signs in its objects. kubectl lists one kind
after another while the cluster changes, so small contradictions are no such sign.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from resettle.errors import InputError
from resettle.files.bundles import FailedList, Place, Tool
from resettle.model.kinds import KINDS, POD_AUTOSCALER
from resettle.model.known_keys import EKS_COMPUTE_TYPE
from resettle.model.meta import LONG_AGO
from resettle.model.owners import Owner
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, pods_by_workload
from resettle.wording import counted, listed, printable

_BUDGET = "PodDisruptionBudget"
_MOST_NAMES = 5
_EFFECT_OF_PARTIAL = (
    "Nodes may look emptier than they are, so a pod may not fit where the plan puts it, "
    "and a drain may stall on pods that the dump lacks."
)

# Every cluster has these. The last two hold nothing that a dump lists.
_BUILT_IN_NAMESPACES = {"default", "kube-system", "kube-public", "kube-node-lease"}
# A Job is left out, because its pods come and go too quickly.
_OWNER_KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")
_LONGEST_DUMP = timedelta(minutes=5)
# Workloads that are deleted or scaled to zero during a dump can explain this share of the pods.
_MOST_CHURN = 0.01
# Workloads that are scaled during a dump can explain this share.
_MOST_SCALING = 0.1


def dump_command(kinds: Iterable[str] = KINDS) -> str:
    # A dump is planned with surge, which an autoscaler can rule out.
    needed = (name for name in kinds if name == POD_AUTOSCALER or not KINDS[name].optional)
    return f"kubectl get {','.join(KINDS[name].plural for name in needed)} -A -o json"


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
        self._output_is_whole |= "default" in named and namespaces >= len(named | _BUILT_IN_NAMESPACES)

    def unknown_budgets(self) -> Iterator[tuple[str, str]]:
        """Yield each namespace whose budgets could not be listed, and why. Another file may have them."""
        known = self._namespaces_of(_BUDGET)
        for failed in self._failed:
            if failed.kind.name == _BUDGET and failed.namespace and failed.namespace not in known:
                yield failed.namespace, failed.cause

    def notes(self, sources: str, allow_partial: bool) -> list[str]:
        """Raise InputError for a dump that shows itself partial, unless that is allowed."""
        filled = _namespaces_with_objects(self._snapshot)
        missing, short = _missing_pods(self._snapshot)
        signs_in_objects = _signs(self._snapshot, self._nodes_with_runtime, filled, missing, short)
        signs = [*self._missing_namespaces(), *signs_in_objects]
        details = printable(" ".join([*signs, _EFFECT_OF_PARTIAL]))
        if signs and not allow_partial:
            remedy = "Make a dump of the whole cluster, with -A and no selector, or pass --allow-partial-dump."
            raise InputError(f"{sources}: the dump is partial. {details} {remedy}")
        extent = [f"The dump is partial. {details}"] if signs else _doubts(filled, missing)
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
        return bool(self._unlisted(with_pods, _BUILT_IN_NAMESPACES - {"kube-node-lease"}))

    def _count_older_namespaces(self) -> int:
        """The namespaces come from a second command, so one that is newer than every pod may be newer than the dump."""
        newest_pod = _newest_pod_time(self._snapshot)
        created = (each.metadata.creation_timestamp for each in self._snapshot.namespaces.values())
        return sum(not time or time <= newest_pod for time in created)

    def _unlisted(self, with_pods: set[str], assumed: Iterable[str] = ()) -> set[str]:
        """Return the namespaces that exist, and whose pods a bundle has no list of."""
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
        """Yield the kinds that matter to this cluster, and what it means for the plan to lack them."""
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


def _signs(
    snapshot: Snapshot,
    nodes_with_runtime: Iterable[str],
    filled: set[str],
    missing: Counter[Workload],
    short: Counter[Workload],
) -> Iterator[str]:
    """Yield a sentence for each sign. Only a node with a container runtime is real, and not simulated."""
    if _lacks_system_pods(snapshot, nodes_with_runtime):
        yield "Its nodes are real, but it has no pod of kube-system."
    if snapshot.services and not any(key.startswith("default/") for key in snapshot.services):
        yield "It has Services, but not default/kubernetes, which every cluster has."
    if len(filled) == 1 and (others := snapshot.namespaces.keys() - filled - _BUILT_IN_NAMESPACES):
        yield f"It has objects of only one namespace, and none of {listed(sorted(others))}."
    lacking = missing.total()
    lacks_a_namespace = {each.namespace for each in missing} - {pod.namespace for pod in snapshot.pods.values()}
    if lacks_a_namespace or lacking > _MOST_CHURN * len(snapshot.pods):
        yield f"It has no pod of {_workloads(missing)}, whose status counts {counted(lacking, 'pod')}."
    if short.total() > max(1, _MOST_SCALING * len(snapshot.pods)):
        yield f"It lacks {counted(short.total(), 'pod')} that the status of {_workloads(short)} counts."
    in_use = {pod.node for pod in snapshot.pods.values() if pod.node and pod.active and not pod.belongs_to_node}
    # The pods of a deleted node stay for a minute or so.
    absent = in_use - snapshot.nodes.keys()
    if len(absent) > 1 and 2 * len(absent) > len(in_use):
        yield f"It lacks most of the nodes that its pods run on: {listed(sorted(absent))}."


def _doubts(filled: set[str], missing: Counter[Workload]) -> Iterator[str]:
    """Yield a note for each thing that a partial dump would show, but that a whole one can show too."""
    effect = "nodes look emptier than they are, and a drain may stall on pods that are not in it."
    if len(filled) == 1:
        (namespace,) = filled
        yield f"The dump has objects of only one namespace, {namespace}. If it was made without -A, {effect}"
    if missing:
        yield f"The dump has no pod of {_workloads(missing)}, whose status counts some. If they still run, {effect}"


def _newest_pod_time(snapshot: Snapshot) -> datetime:
    """Return when the newest pod was created. The pods were listed no earlier than that."""
    return max((pod.created or LONG_AGO for pod in snapshot.pods.values()), default=LONG_AGO)


def _namespaces_with_objects(snapshot: Snapshot) -> set[str]:
    tables = (snapshot.table(kind.name) for kind in KINDS.values() if kind.namespaced)
    return {key.partition("/")[0] for table in tables for key in table}


def _lacks_system_pods(snapshot: Snapshot, nodes_with_runtime: Iterable[str]) -> bool:
    """OpenShift keeps its system pods in namespaces of its own, and the nodes of EKS Auto Mode need none."""
    namespaces = {pod.namespace for pod in snapshot.pods.values()}
    if "kube-system" in namespaces or sum(name.startswith("openshift-") for name in namespaces) > 1:
        return False
    return any(snapshot.nodes[name].metadata.labels.get(EKS_COMPUTE_TYPE) != "auto" for name in nodes_with_runtime)


def _missing_pods(snapshot: Snapshot) -> tuple[Counter[Workload], Counter[Workload]]:
    """Return how many pods are missing of the workloads that have none, and of those that have some."""
    found: Counter[Workload] = Counter()
    for workload, pods in pods_by_workload(snapshot).items():
        found[workload] += len(pods)
        if workload.kind == "ReplicaSet":
            # Where the dump has no ReplicaSet, its name still tells the Deployment.
            found[Workload(workload.namespace, "Deployment", workload.name.rpartition("-")[0])] += len(pods)
    lacking = _pods_in_status(snapshot) - found
    missing = Counter({workload: count for workload, count in lacking.items() if workload not in found})
    return missing, lacking - missing


def _pods_in_status(snapshot: Snapshot) -> Counter[Workload]:
    owners = [(kind, owner) for kind in _OWNER_KINDS for owner in snapshot.table(kind).values()]
    newest_pod = _newest_pod_time(snapshot)
    newest_owner = max((owner.metadata.creation_timestamp or LONG_AGO for _, owner in owners), default=LONG_AGO)
    expected: Counter[Workload] = Counter()
    for kind, owner in owners:
        workload = Workload(owner.metadata.namespace, kind, owner.name)
        if kind == "ReplicaSet" and (controller := owner.metadata.controller):
            workload = Workload(workload.namespace, controller.kind, controller.name)
            if snapshot.owner(workload.namespace, controller):
                continue  # The Deployment's own status counts these pods.
        created = owner.metadata.creation_timestamp or LONG_AGO
        may_be_newer_than_pod_list = created > newest_pod and newest_owner - created < _LONGEST_DUMP
        if _should_have_pods(owner) and not may_be_newer_than_pod_list:
            expected[workload] += owner.status.replicas
    return expected


def _should_have_pods(owner: Owner) -> bool:
    """An owner that is starting, stopping or being changed may count pods that the list of pods lacks."""
    if owner.metadata.deletion_timestamp or owner.stale:
        return False
    if any(each.type == "Available" and each.status == "False" for each in owner.status.conditions):
        return False
    return owner.spec.replicas > 0 and owner.status.replicas > 0


def _workloads(workloads: Iterable[Workload]) -> str:
    return listed(f"{each.kind} {each.namespace}/{each.name}" for each in sorted(workloads))
