"""Puts a detached pod back. Each step follows from what the cluster shows, so any process can go on after a crash.

Once the pod has its hash again, its ReplicaSet adopts it, has one pod too many, and removes that.
"""

from resettle.cluster.client.retries import has_status, is_transient
from resettle.errors import ClusterError
from resettle.execution.cluster import Changes
from resettle.model.detached import HASH_LABEL, Detachment
from resettle.model.meta import DELETION_COST
from resettle.model.owners import Owner
from resettle.model.pods import Pod

# Among Ready pods, a ReplicaSet removes the one with the lowest cost. Else it would choose one that shares a node.
# It is near the least that is allowed, and odd enough to be known as ours.
_OUR_COST = "-2147483641"


class PutBack:
    def __init__(self, cluster: Changes, pod: Pod, detachment: Detachment, replacement: Pod | None = None) -> None:
        self.pod = pod
        self.waiting_for = "The API server has not answered."  # Why it is not over.
        self.was_marked = False  # Whether it was ever seen with the marks.
        self.was_removed = False  # Whether it had to go, because nothing would have adopted it.
        self._cluster = cluster
        self._detachment = detachment
        self._surplus = replacement

    def step(self) -> bool:
        """True once it is over. Raises ClusterError."""
        try:
            return self._step()
        except ClusterError as error:
            self.waiting_for = str(error)
            # A pod has gone since it was read, and the next step will see that.
            if has_status(error, 404, 409):
                return False
            raise

    def _step(self) -> bool:
        detachment = self._detachment
        pod: Pod | None = self._cluster.confirm("Pod", self.pod.key)
        if pod is None or pod.uid != self.pod.uid or pod.terminating or Detachment.of(pod) != detachment:
            self._unmark_surplus()
            return True

        self.was_marked = True
        replica_set = self._replica_set()
        labels = {**pod.labels, HASH_LABEL: detachment.template_hash}
        is_without_home = replica_set is None or pod.finished
        if pod.owner is None and detachment.replica_set and is_without_home:
            self._remove(pod)
        elif HASH_LABEL not in pod.labels:
            self._mark_surplus(replica_set)
            self._cluster.patch_pod(pod, detachment.to_restore_hash())
        # Someone who has changed its other labels has taken it from the ReplicaSet for good.
        elif pod.owner is None and replica_set and replica_set.selector.matches(labels):
            self.waiting_for = f"ReplicaSet {replica_set.name} has not adopted it."
        elif replica_set and len(self._pods_of(replica_set)) > replica_set.spec.replicas:
            self.waiting_for = f"ReplicaSet {replica_set.name} has not removed its extra pod."
        else:
            self._unmark_surplus()
            self._cluster.patch_pod(pod, detachment.to_clear_marks())
        return False

    def _replica_set(self) -> Owner | None:
        """By name, since a Deployment that was made anew adopts the pod too."""
        if not self._detachment.replica_set:
            return None
        found: Owner | None = self._cluster.confirm(
            "ReplicaSet", f"{self.pod.namespace}/{self._detachment.replica_set}"
        )
        return None if found is None or found.metadata.deletion_timestamp else found

    def _pods_with_hash(self) -> list[Pod]:
        pods = self._cluster.list_pods(self.pod.namespace, f"{HASH_LABEL}={self._detachment.template_hash}")
        return [pod for pod in pods if pod.active]

    def _pods_of(self, replica_set: Owner) -> list[Pod]:
        return [pod for pod in self._pods_with_hash() if pod.owner and pod.owner.name == replica_set.name]

    def _mark_surplus(self, replica_set: Owner | None) -> None:
        others = [pod for pod in self._pods_of(replica_set) if pod.uid != self.pod.uid] if replica_set else []
        if replica_set is None or not others or len(others) < replica_set.spec.replicas:
            return
        # After a crash the replacement is not known, and the newest pod is the likeliest.
        known = [pod for pod in others if self._surplus and pod.uid == self._surplus.uid]
        self._surplus = max(known or others, key=lambda pod: (str(pod.created), pod.name))
        if self._surplus.annotations.deletion_cost is None:
            self._set_cost(self._surplus, _OUR_COST)

    def _unmark_surplus(self) -> None:
        """The ReplicaSet keeps it if another of its pods was not Ready."""
        for pod in self._pods_with_hash():
            is_of_replica_set = pod.owner and pod.owner.name == self._detachment.replica_set
            if is_of_replica_set and pod.annotations.deletion_cost == _OUR_COST:
                self._set_cost(pod, None)
        if self._surplus:
            # So that a watched view does not show it for longer.
            self._cluster.confirm("Pod", self._surplus.key)

    def _set_cost(self, pod: Pod, cost: str | None) -> None:
        """A refusal must not keep the original detached. The ReplicaSet then chooses by itself."""
        try:
            self._cluster.patch_pod(pod, {"annotations": {DELETION_COST: cost}})
        except ClusterError as error:
            if is_transient(error):
                raise

    def _remove(self, pod: Pod) -> None:
        """It would have gone with its ReplicaSet."""
        answer = self._cluster.evict(pod, None)
        self.was_removed = True
        self.waiting_for = f"Its ReplicaSet is gone, and its eviction was not granted: {answer.message}"
        if answer.result not in ("budget", "refused") or pod.finished:
            return
        # A budget can outlive its Deployment, and then allows nothing. The garbage collector needs only the owner.
        self._cluster.patch_pod(pod, self._detachment.to_restore_owner(pod))
