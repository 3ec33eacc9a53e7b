"""The what-if of `plan --drain`: every pod on the given nodes has to go. No policy can turn this on."""

from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.scheduler.arrays import Mask
from resettle.strategies.base import Effect, Strategy, Tier, Violation


class DrainStrategy(Strategy[Mask]):
    def suspects(self) -> Iterator[Pod]:
        return self.state.pods_on(self.settings)

    def violation(self, pod: Pod) -> Violation | None:
        if pod.left_by_drain or not self.settings[self.state.position(pod)]:
            return None
        return Violation(Tier.HARD, f"{pod.node} is drained")

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        yield Effect(Tier.HARD, ~self.settings, self.nodes.none)
