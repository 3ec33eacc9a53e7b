"""Each owner's pods on each node."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.scheduler.indexes import OwnerKey
from resettle.scheduler.parts import kept
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.state import State


def owner_key(pod: Pod) -> OwnerKey | None:
    if pod.owner is None or pod.belongs_to_node:
        return None
    return (pod.namespace, pod.owner.kind, pod.owner.name)


@kept
class Replicas:
    def __init__(self, state: State) -> None:
        self._state = state
        self.of: dict[OwnerKey, NodeCounts] = defaultdict(lambda: NodeCounts(state.nodes.size))
        for pod in state.pods.values():
            self.change(pod, state.position(pod), 1)
        state.follow(self)

    def change(self, pod: Pod, node: int, step: int) -> None:
        if pod.terminating:
            return
        if owner := owner_key(pod):
            self.of[owner].change(node, step)

    def on_node(self, owner: OwnerKey, node: int) -> Iterator[Pod]:
        return (pod for pod in self._state.on_node[node].values() if owner_key(pod) == owner)
