"""Which PodDisruptionBudgets cover a pod, and how many healthy pods each has as a plan goes on."""

from collections import Counter

from resettle.model.budgets import Budget
from resettle.model.pods import Pod
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import compile_selector
from resettle.model.snapshot import Snapshot
from resettle.scheduler.parts import kept_until
from resettle.scheduler.state import State


def is_healthy(snapshot: Snapshot, pod: Pod) -> bool:
    # The pods of a lost node stay Ready until the node's controller gets to them.
    node = snapshot.nodes.get(pod.node)
    return pod.ready and pod.active and node is not None and node.ready


def budgets_covering(snapshot: Snapshot, pod: Pod) -> list[Budget]:
    """This is for a single pod. A plan asks `BudgetHealth`, which has an index."""
    near = (budget for budget in snapshot.budgets.values() if budget.metadata.namespace == pod.namespace)
    return [budget for budget in near if compile_selector(budget.spec.selector).matches(pod.labels)]


class BudgetHealth:
    """A run waits for each replacement, so moving a healthy pod leaves its budget as it was."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._healthy_at_start: dict[str, int] = {}
        self._healed: Counter[str] = Counter()

    def covering(self, pod: Pod) -> list[Budget]:
        keys = self._state.part(_budget_keys).matching(pod.namespace, pod.labels)
        return [self._state.snapshot.budgets[key] for key in sorted(keys)]

    def healthy(self, budget: Budget) -> int:
        """By our own count, which the budget's status may lag behind."""
        self._count_once(budget)
        return self._healthy_at_start[budget.metadata.key] + self.healed(budget)

    def healed(self, budget: Budget) -> int:
        """How many of its unhealthy pods the plan has replaced by healthy ones."""
        return self._healed[budget.metadata.key]

    def replace(self, pod: Pod) -> None:
        """Call it while the pod is still on its node."""
        self._heal(pod, 1)

    def restore(self, pod: Pod) -> None:
        self._heal(pod, -1)

    def _heal(self, pod: Pod, count: int) -> None:
        if is_healthy(self._state.snapshot, pod):
            return
        for budget in self.covering(pod):
            # Counted any later, the replacement would be in both numbers.
            self._count_once(budget)
            self._healed[budget.metadata.key] += count

    def _count_once(self, budget: Budget) -> None:
        key = budget.metadata.key
        if key not in self._healthy_at_start:
            selector = compile_selector(budget.spec.selector)
            pods = self._state.labels.pods(frozenset([budget.metadata.namespace]), selector)
            self._healthy_at_start[key] = sum(is_healthy(self._state.snapshot, pod) for pod in pods)


def selector_of_budget(budget: Budget) -> object:
    return budget.spec.selector


@kept_until(PodDisruptionBudget=selector_of_budget, Node=None)
def _budget_keys(state: State) -> SelectorIndex[str]:
    index: SelectorIndex[str] = SelectorIndex()
    for key, budget in state.snapshot.budgets.items():
        index.add(frozenset([budget.metadata.namespace]), compile_selector(budget.spec.selector), key)
    return index
