"""The usual command: one pod moves to a node that exists."""

from resettle.model.pods import Pod
from resettle.planning.judge import judge
from resettle.planning.plan import Command
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import Verdict


class MovePod(Command):
    @staticmethod
    def verdict_on(simulation: Simulation, pod: Pod) -> Verdict | None:
        violations = simulation.rules.broken_by(pod).of_pod
        return judge(simulation, pod, violations) if violations else None
