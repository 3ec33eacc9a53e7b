"""pendingPods: no running pod breaks this rule. `planning.room` chooses which ones give way to a Pending pod."""

from resettle.model.pods import Pod
from resettle.policy.strategies import PendingPods
from resettle.strategies.base import Strategy
from resettle.strategies.changes import ChangeKind


class PendingPodsStrategy(Strategy[PendingPods]):
    concerned_by = (ChangeKind.UNSCHEDULABLE_POD,)

    def suspects(self) -> list[Pod]:
        return []

    def violation(self, pod: Pod) -> None:
        return None
