"""runOnChange: finds the changes that concern each policy, and once they are quiet, asks for a run in its status."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from resettle.cluster.cache.live import LiveCluster
from resettle.model.durations import parse_duration
from resettle.model.meta import HOSTNAME, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from resettle.model.nodes import Node
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.moves.stores import ObjectStore
from resettle.operator import status
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.planning.room.waiting import waiting_pods
from resettle.planning.simulation import Simulation
from resettle.strategies.changes import ChangeKind, ClusterChange, node_changes
from resettle.strategies.table import STRATEGIES
from resettle.wording import counted

# A stream of changes puts a run off for this many quiet periods at most, and for a minute if that is longer.
_MOST_QUIET_PERIODS = 4
_LEAST_PATIENCE = timedelta(minutes=1)
# These may let a blocked pod move, whichever strategy wants it to.
_FREEING = (ChangeKind.NEW_ROOM, ChangeKind.RELABELLED)
# The scheduler reads these labels although no object names them.
_TOPOLOGY_LABELS = (HOSTNAME, ZONE, REGION, LEGACY_ZONE, LEGACY_REGION)


@dataclass
class Unserved:
    """The changes that concern a policy, and that no run has seen."""

    message: str  # This tells of the first.
    first: datetime
    last: datetime
    count: int = 0

    def due_at(self, quiet: timedelta) -> datetime:
        return min(self.last + quiet, self.first + max(_MOST_QUIET_PERIODS * quiet, _LEAST_PATIENCE))

    @property
    def cause(self) -> str:
        others = f", with {counted(self.count - 1, 'more change')}" if self.count > 1 else ""
        return self.message + others


def runs_on_change(parsed: ParsedPolicy) -> bool:
    return bool(parsed.policy and parsed.policy.spec.run_on_change.enabled and not parsed.policy.spec.suspend)


def concerns(parsed: ParsedPolicy, change: ClusterChange) -> bool:
    assert parsed.policy
    spec = parsed.policy.spec
    last = parsed.status.last_run
    may_have_blocked_pods = parsed.status.active_run or (last and (last.summary is None or last.summary.blocked))
    if change.kind in _FREEING and may_have_blocked_pods:
        return True
    if change.label and msgspec.json.encode(change.label) in msgspec.json.encode(parsed.object.body["spec"]):
        return True
    enabled = (each for profile in spec.all_profiles for each in profile.strategies.enabled().items())
    return any(each.starts_moves and STRATEGIES[name].is_concerned(each, change) for name, each in enabled)


class Triggers:
    """For one thread of the leader. It compares states, so a change that is undone at once may never be seen."""

    def __init__(self, policies: Policies, store: ObjectStore) -> None:
        self._policies = policies
        self._store = store
        self._nodes: dict[str, Node] = {}
        self._unschedulable: set[str] = set()  # These are UIDs.
        self._generations: dict[str, int] = {}  # This has the policies that are being watched for, by UID.
        self._unserved: dict[str, Unserved] = {}

    def forget(self) -> None:
        """Call it while no cluster is watched."""
        self._generations = {}
        self._unserved = {}
        self._nodes = {}

    def look(self, cluster: LiveCluster, now: datetime) -> None:
        wanting = {each.object.uid: each for each in self._policies.known.values() if runs_on_change(each)}
        if not wanting:
            self.forget()
            return
        changes = self._changes(cluster, [parsed for uid, parsed in wanting.items() if uid in self._generations])
        changes = _without_unused_labels(changes, cluster, wanting.values())
        self._generations = {uid: each for uid, each in self._generations.items() if uid in wanting}
        self._unserved = {uid: each for uid, each in self._unserved.items() if uid in wanting}
        for uid, parsed in wanting.items():
            for change in changes if uid in self._generations else ():
                if concerns(parsed, change):
                    self._note(uid, change.message, now)
        for uid, parsed in wanting.items():
            if self._generations.get(uid) != parsed.object.generation:
                self._begin(parsed, cluster, now)
            if uid in self._unserved:
                self._ask_for_run(parsed, now)

    def _changes(self, cluster: LiveCluster, watching: list[ParsedPolicy]) -> list[ClusterChange]:
        unschedulable = [pod for pod in cluster.pods_without_node() if pod.is_unschedulable]
        new = [pod for pod in unschedulable if pod.uid not in self._unschedulable]
        if new and any(concerns(parsed, ClusterChange.of_pod(new[0])) for parsed in watching):
            # This may fail, so it comes before anything is remembered as seen.
            moves = self._store.load_watched(datetime.now(UTC))
            new = [pod for pod in new if not _is_replacement(pod, moves)]
        changes = [ClusterChange.of_pod(pod) for pod in new]
        nodes = cluster.nodes()
        for name, node in nodes.items():
            if node is not self._nodes.get(name):
                changes += node_changes(self._nodes.get(name), node)
        self._nodes = nodes
        self._unschedulable = {pod.uid for pod in unschedulable}
        return changes

    def _begin(self, parsed: ParsedPolicy, cluster: LiveCluster, now: datetime) -> None:
        """What changed before a policy was written or this replica led is not known. A misplaced pod stands for it."""
        assert parsed.policy
        if parsed.status.active_run:
            return  # How it ends decides, so the next look after it comes here again.
        self._generations[parsed.object.uid] = parsed.object.generation
        last = parsed.status.last_run
        # A run that kills the operator is resumed a few times, and must not start again with each restart.
        keeps_dying = last and last.result == "Interrupted" and last.resumes >= status.MOST_RESUMES
        if last and keeps_dying and last.policy_generation == parsed.object.generation:
            return
        simulation = Simulation(cluster.snapshot(), parsed.policy.spec)
        rules = simulation.rules
        if any(rules.broken_by(pod) and not pod.belongs_to_node for pod in rules.suspects()):
            self._note(parsed.object.uid, "pods were misplaced when the operator began to watch for this policy", now)
        elif any(waiting_pods(simulation, rule) for rule in rules.making_room):
            self._note(parsed.object.uid, "pods were Pending when the operator began to watch for this policy", now)

    def _note(self, uid: str, message: str, now: datetime) -> None:
        unserved = self._unserved.setdefault(uid, Unserved(message, now, now))
        unserved.last = now
        unserved.count += 1

    def _ask_for_run(self, parsed: ParsedPolicy, now: datetime) -> None:
        assert parsed.policy
        unserved = self._unserved[parsed.object.uid]
        if now >= unserved.due_at(timedelta(seconds=parse_duration(parsed.policy.spec.run_on_change.quiet_period))):
            self._policies.update(
                parsed.object, lambda fresh: status.changed(fresh, unserved.cause, unserved.last, now)
            )
            del self._unserved[parsed.object.uid]


def _is_replacement(pod: Pod, moves: list[PodMove]) -> bool:
    """A record is stored before its pod leaves, but names the replacement only later."""
    owners = (move.spec.owners[0].uid for move in moves if move.spec.owners and (move.is_open or move.is_damage))
    return pod.owner is not None and pod.owner.uid in owners


def _without_unused_labels(
    changes: list[ClusterChange], cluster: LiveCluster, policies: Iterable[ParsedPolicy]
) -> list[ClusterChange]:
    """Many controllers keep their own state in nodes' labels. A key that no spec has as a string can move no pod."""
    unused = {change.label for change in changes if change.label} - set(_TOPOLOGY_LABELS)
    if not unused:
        return changes
    snapshot = cluster.snapshot()
    specs = [
        *(shape.spec for shape in {pod.shape for pod in snapshot.pods.values()}),
        *(owner.spec.template for kind in ("ReplicaSet", "StatefulSet") for owner in snapshot.table(kind).values()),
        *(volume.spec for volume in snapshot.volumes.values()),
        *snapshot.storage_classes.values(),
        *(parsed.object.body["spec"] for parsed in policies),
    ]
    text = msgspec.json.encode(specs)
    unused = {key for key in unused if msgspec.json.encode(key) not in text}
    return [change for change in changes if change.label not in unused]
