"""NodePorts: host ports."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.model.shapes import HostPort
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.parts import kept
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.state import State

_ANY_ADDRESS = "0.0.0.0"
_SIDECARS_COUNT_FROM = ((1, 33), 6)  # A fix of 1.34 that was taken back into 1.33.


def _ports(state: State, pod: Pod) -> list[HostPort]:
    if not pod.shape.ports:
        return []
    patch = state.snapshot.patch
    if patch is None:
        # Of an unknown patch release, assume the stricter rule, which strands no pod.
        patch = _SIDECARS_COUNT_FROM[1]
    sidecars = (state.snapshot.version, patch) >= _SIDECARS_COUNT_FROM
    return [port for port in pod.shape.ports if sidecars or not port.sidecar]


@kept
class _UsedPorts:
    def __init__(self, state: State) -> None:
        self._state = state
        self.by_port: dict[tuple[str, int], dict[str, NodeCounts]] = defaultdict(dict)
        for shape, pods in state.by_shape.items():
            if shape.ports:
                for pod in pods.values():
                    self.change(pod, state.position(pod), 1)
        state.follow(self)

    def change(self, pod: Pod, node: int, step: int) -> None:
        for port in _ports(self._state, pod):
            by_address = self.by_port[port.protocol, port.port]
            by_address.setdefault(port.ip, NodeCounts(self._state.nodes.size)).change(node, step)


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for port in _ports(state, pod):
        for address, users in state.part(_UsedPorts).by_port[port.protocol, port.port].items():
            if _ANY_ADDRESS in (address, port.ip) or address == port.ip:
                why = f"host port {port.port}/{port.protocol} is taken"
                yield FilterResult("NodePorts", users.array() == 0, why, local=True)
