"""What the strategies share whose goal is a fresh pod."""

from collections.abc import Iterable

from resettle.model.pod_status import ContainerStatus, PodStatus
from resettle.model.pods import Pod
from resettle.strategies.base import Settings, Strategy


class Renewal(Strategy[Settings]):
    def suspects(self) -> Iterable[Pod]:
        return self.state.pods.values()

    def finished_pods(self) -> list[Pod]:
        return [pod for pod in self.context.snapshot.pods.values() if pod.finished and pod.node in self.nodes.index]

    def age(self, pod: Pod) -> float:
        return pod.age(self.context.snapshot.taken_at)


def containers(status: PodStatus, init: bool, ephemeral: bool = False) -> tuple[ContainerStatus, ...]:
    statuses = status.container_statuses
    if init:
        statuses += status.init_container_statuses
    if ephemeral:
        statuses += status.ephemeral_container_statuses
    return statuses


def reasons(status: PodStatus, statuses: Iterable[ContainerStatus]) -> set[str]:
    details = (detail for container in statuses for detail in (container.state.waiting, container.state.terminated))
    return {status.reason, *(detail.reason for detail in details if detail)} - {""}


def exit_codes(statuses: Iterable[ContainerStatus]) -> set[int]:
    return {container.state.terminated.exit_code for container in statuses if container.state.terminated}


def is_owned_by(pod: Pod, kinds: list[str]) -> bool:
    return any(owner.kind in kinds for owner in pod.owners)
