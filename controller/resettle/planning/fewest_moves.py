"""Which pods of a workload to move, where it has to be spread over several keys at once.

The scheduler chooses each landing, and that decides which pod has to go next. No rule of thumb is always right about
that, so the orders are tried on the simulation, the likeliest first.
"""

from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.planning.checks.limits import run_limit_reached
from resettle.planning.judge import judge
from resettle.planning.order import Order
from resettle.planning.rules import Rule, Violations
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove

# Beyond these, the ranks of the pods have to do.
_MOST_PODS = 30
_MOST_TRIES_FOR_WORKLOAD = 400
_MOST_TRIES = 2000


class FewestMoves:
    def __init__(self, simulation: Simulation, order: Order) -> None:
        self._simulation = simulation
        self._order = order
        self._tries_left = _MOST_TRIES

    def among(self, pods: list[Pod], rule: Rule) -> list[PlannedMove]:
        """In order. Empty if no pod can move, or if there are too many ways to try."""
        if len(pods) > _MOST_PODS or self._tries_left <= 0:
            return []
        search = _WorkloadSearch(self._simulation, self._order, rule, pods)
        search.explore([])
        self._tries_left -= search.tries
        return search.best


class _WorkloadSearch:
    def __init__(self, simulation: Simulation, order: Order, rule: Rule, pods: list[Pod]) -> None:
        self._simulation = simulation
        self._order = order
        self._rule = rule
        self._pods = pods
        self._seen: set[tuple[tuple[str, ...], tuple[str, ...]]] = set()
        self._left_by_best: int | None = None
        self.best: list[PlannedMove] = []
        self.tries = 0

    def explore(self, moves: list[PlannedMove]) -> None:
        """Goes on from these moves, which have been applied."""
        left = self._moves_left(moves)
        is_end = True
        for pod, violations in self._one_from_each_node(moves):
            if self._cannot_win(len(moves) + left):
                return
            self.tries += 1
            move = judge(self._simulation, pod, violations.of_pod)
            if not isinstance(move, PlannedMove):
                continue
            is_end = False
            further = [*moves, move.without_landing()]
            trips = (tuple(sorted(each.pod.node for each in further)), tuple(sorted(each.to or "" for each in further)))
            if trips not in self._seen:
                self._seen.add(trips)
                with self._simulation.trial([move]):
                    self.explore(further)
        if is_end and (self._left_by_best is None or (left, len(moves)) < (self._left_by_best, len(self.best))):
            self._left_by_best = left
            self.best = moves

    def _cannot_win(self, fewest_moves: int) -> bool:
        if self._left_by_best is None:
            return False
        return self.tries > _MOST_TRIES_FOR_WORKLOAD or (self._left_by_best == 0 and fewest_moves >= len(self.best))

    def _moves_left(self, moves: list[PlannedMove]) -> int:
        """At least this many are still needed."""
        strategy = self._rule.strategy
        placed = self._simulation.scheduler.state.pods
        pods = [*self._pods, *(move.replacement for move in moves if move.replacement)]
        misplaced = next((pod for pod in pods if pod.key in placed and strategy.violation(pod)), None)
        fault = strategy.shared_fault(misplaced) if misplaced else None
        return fault.moves if fault else 0

    def _one_from_each_node(self, moves: list[PlannedMove]) -> Iterator[tuple[Pod, Violations]]:
        """Of the misplaced pods that have not moved, in the planner's order."""
        if run_limit_reached(self._simulation):
            return iter(())
        moved = {move.pod.key for move in moves}
        found = []
        for pod in self._pods:
            violations = self._simulation.rules.broken_by(pod) if pod.key not in moved else None
            if violations and violations.all[0].rule is self._rule:
                found.append((self._order.key(pod, violations), pod.key, pod, violations))
        by_node: dict[str, tuple[Pod, Violations]] = {}
        for _, _, pod, violations in sorted(found, key=lambda entry: entry[:2]):
            by_node.setdefault(pod.node, (pod, violations))
        return iter(by_node.values())
