"""The commands that move one pod: to a node that exists, or to one that an autoscaler is to add."""

from resettle.model.pods import Pod
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.judge import judge
from resettle.planning.plan import Command
from resettle.planning.refusal import Remedy
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, Verdict
from resettle.strategies.base import Tier


class MovePod(Command):
    @staticmethod
    def verdict_on(simulation: Simulation, pod: Pod) -> Verdict | None:
        violations = simulation.rules.broken_by(pod).of_pod
        return judge(simulation, pod, violations) if violations else None


class WaitForAutoscaler(Command):
    """A pod that fits nowhere is evicted all the same, since an autoscaler adds a node only for a Pending pod."""

    @staticmethod
    def verdict_on(simulation: Simulation, pod: Pod) -> Verdict | None:
        # If a node has room by now, this is a move like any other.
        usual = MovePod.verdict_on(simulation, pod)
        if not isinstance(usual, BlockedPod) or usual.refusal.remedy is not Remedy.EVICT_FOR_NEW_NODE:
            return usual
        hard = [each for each in simulation.rules.broken_by(pod).of_pod if each.violation.tier == Tier.HARD]
        return judge(simulation, pod, hard, frozenset([Exemption.NEW_NODE]))
