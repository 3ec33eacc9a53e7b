"""Whether a workload is calm enough to lose a pod."""

from resettle.model.owners import Owner
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload
from resettle.planning.plan import Refusal
from resettle.planning.roster import Crew, Roster
from resettle.wording import counted, listed

_REVISION = "controller-revision-hash"


def _ordinal(pod: Pod) -> int:
    tail = pod.name.rpartition("-")[2]
    return int(tail) if tail.isascii() and tail.isdigit() else 0


def _unsettled(why: str, passing: bool = False) -> Refusal:
    return Refusal("WorkloadUnsettled", why, passing)


class Settling:
    def __init__(self, snapshot: Snapshot, roster: Roster) -> None:
        self._snapshot, self._roster = snapshot, roster
        self._in_flux: dict[tuple[Workload, str], Refusal | None] = {}

    def in_flux(self, pod: Pod, workload: Workload) -> Refusal | None:
        """A rollout, a change of scale, or a pod that has no node."""
        owner = self._snapshot.owner(pod.namespace, pod.owner)
        key = (workload, owner.name if owner else "")
        if key not in self._in_flux:
            self._in_flux[key] = self._judge(pod, workload, owner)
        return self._in_flux[key]

    def _judge(self, pod: Pod, workload: Workload, owner: Owner | None) -> Refusal | None:
        crew = self._roster.crew(pod)
        if owner and pod.owner_kind != "Job":
            top = self._snapshot.owner(pod.namespace, owner.metadata.controller) or owner
            if owner.stale or top.stale:
                return _unsettled(f"{workload} has a change that its controller has yet to act on.", passing=True)
            if len(crew.by_owner) > 1 or self._is_updating(pod, owner, crew):
                return _unsettled(f"{workload} is in a rollout. The pod can move once that has ended.")
            if not len(crew.pods) == owner.spec.replicas == top.spec.replicas:
                wanted = top.spec.replicas if top.spec.replicas != len(crew.pods) else owner.spec.replicas
                return _unsettled(f"{workload} has {counted(len(crew.pods), 'pod')} and wants {wanted}.")
        if waiting := [each.name for each in crew.pods if not each.node]:
            return _unsettled(f"{workload} already waits for a node for {listed(waiting)}.")
        return None

    def _is_updating(self, pod: Pod, owner: Owner, crew: Crew) -> bool:
        if pod.owner_kind == "StatefulSet":
            rolling = owner.spec.update_strategy.type != "OnDelete"
            return rolling and any(self._is_outdated(each, owner) for each in crew.pods)
        # The new ReplicaSet of a rollout may not have made a pod yet.
        top = self._snapshot.owner(pod.namespace, owner.metadata.controller)
        return top is not None and top.status.replicas > 0 == top.status.updated_replicas and not top.spec.paused

    def _is_outdated(self, pod: Pod, owner: Owner) -> bool:
        revision = owner.status.update_revision
        return bool(revision) and pod.labels.get(_REVISION, revision) != revision

    def comes_back_changed(self, pod: Pod, workload: Workload) -> Refusal | None:
        """What keeps a StatefulSet from making the same pod again, at once."""
        owner = self._snapshot.owner(pod.namespace, pod.owner)
        if owner is None or pod.owner_kind != "StatefulSet":
            return None
        if owner.spec.update_strategy.type == "OnDelete" and self._is_outdated(pod, owner):
            return _unsettled(f"it would come back at another revision, {owner.status.update_revision}.")
        if owner.spec.pod_management_policy == "OrderedReady":
            unavailable = self._roster.crew(pod).unavailable.values()
            if lower := sorted(each.name for each in unavailable if _ordinal(each) < _ordinal(pod)):
                return _unsettled(f"{workload} would not make it again until {listed(lower)} is Ready.")
        return None

    def too_short(self, pod: Pod, workload: Workload, budgeted: bool) -> Refusal | None:
        """Without a budget, a workload may be one pod short. With one, it still keeps its last available pod."""
        crew = self._roster.crew(pod)
        serving = pod.key not in crew.unavailable
        others = len(crew.unavailable) - (not serving)
        last = serving and others + 1 == len(crew.pods)
        if not others or (budgeted and not last):
            return None
        # Pods that are Ready on a node that is only have their minReadySeconds to go.
        nodes = self._snapshot.nodes
        only_new = all(p.ready and p.node in nodes and nodes[p.node].ready for p in crew.unavailable.values())
        names = listed(sorted(each.name for each in crew.unavailable.values() if each.key != pod.key))
        return _unsettled(f"{workload} is already {counted(others, 'pod')} short ({names}).", passing=only_new)
