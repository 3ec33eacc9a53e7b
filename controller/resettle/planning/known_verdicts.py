"""The verdicts of one plan, so that no pod is judged twice after the same moves."""

from collections.abc import Hashable

from resettle.model.pods import Pod
from resettle.planning.judge import judge
from resettle.planning.rules import RuleViolation, Violations
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove, Verdict

# Stands for a sequence of moves.
Progress = int
NO_MOVES: Progress = 0


class KnownVerdicts:
    """It is never emptied, and lasts for one plan.

    The last pass over the pods moves nothing, and another try begins with the moves of the one before.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._next: dict[Hashable, Progress] = {}
        self._verdicts: dict[tuple[Progress, str], Verdict] = {}
        self._broken_at_start: dict[str, Violations] = {}

    def after(self, progress: Progress, move: PlannedMove) -> Progress:
        step = (progress, move.pod.key, move.to, move.cause.profile, move.cause.strategy)
        return self._next.setdefault(step, len(self._next) + 1)

    def broken_by(self, pod: Pod, progress: Progress) -> Violations:
        """Only those before the first move are kept, as every try starts with them."""
        if progress != NO_MOVES:
            return self._simulation.rules.broken_by(pod)
        if pod.key not in self._broken_at_start:
            self._broken_at_start[pod.key] = self._simulation.rules.broken_by(pod)
        return self._broken_at_start[pod.key]

    def on(self, pod: Pod, violations: list[RuleViolation], progress: Progress) -> Verdict:
        """The simulation must have had just these moves. A move comes without its landing."""
        key = (progress, pod.key)
        if key not in self._verdicts:
            verdict = judge(self._simulation, pod, violations)
            self._verdicts[key] = verdict.without_landing() if isinstance(verdict, PlannedMove) else verdict
        return self._verdicts[key]
