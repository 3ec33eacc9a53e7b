"""restarts: pods whose containers have restarted too often."""

from collections.abc import Iterable

from resettle.model.pods import Pod
from resettle.policy.strategies import Restarts
from resettle.strategies.base import Tier, Violation
from resettle.strategies.renewals import Renewal, containers


class RestartsStrategy(Renewal[Restarts]):
    def suspects(self) -> Iterable[Pod]:
        return (pod for pod in self.state.pods.values() if pod.restarts >= self.settings.threshold)

    def violation(self, pod: Pod) -> Violation | None:
        settings = self.settings
        # This total includes init containers. It rules most pods out before their status is unpacked.
        if pod.restarts < settings.threshold:
            return None
        statuses = containers(pod.status, settings.init_containers)
        restarts = sum(container.restart_count for container in statuses)
        if restarts < settings.threshold:
            return None
        waiting_reasons = {container.state.waiting.reason for container in statuses if container.state.waiting}
        states = {pod.phase} | waiting_reasons
        if settings.states and states.isdisjoint(settings.states):
            return None
        return Violation(Tier.RENEWAL, f"has restarted {restarts} times (the threshold is {settings.threshold})")
