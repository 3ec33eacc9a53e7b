"""PodDisruptionBudgets, judged as the Eviction API would, but without asking it."""

from collections import Counter
from functools import cached_property

from resettle.model.budgets import Budget
from resettle.model.pods import Pod
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import compile_selector
from resettle.planning.plan import Refusal
from resettle.scheduler.state import State
from resettle.wording import listed


def _refusal(why: str, passing: bool = False) -> Refusal:
    return Refusal("DisruptionBudget", why, passing)


class Budgets:
    """A plan waits for each replacement, so a budget that allows one move allows the next as well."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._seen_healthy: dict[str, int] = {}
        self._healed: Counter[str] = Counter()
        unreadable = (key for kind, key in state.snapshot.unreadable if kind == "PodDisruptionBudget")
        self._unreadable = {key.partition("/")[0]: key.partition("/")[2] for key in sorted(unreadable)}

    @cached_property
    def _index(self) -> SelectorIndex[Budget]:
        index: SelectorIndex[Budget] = SelectorIndex()
        for budget in self._state.snapshot.budgets.values():
            index.add(frozenset([budget.metadata.namespace]), compile_selector(budget.spec.selector), budget)
        return index

    def covering(self, pod: Pod) -> list[Budget]:
        return sorted(self._index.matching(pod.namespace, pod.labels), key=lambda budget: budget.name)

    def record(self, pod: Pod, step: int) -> None:
        """The pod is about to be replaced by a healthy one (step 1), or that was undone (step -1)."""
        for budget in self.covering(pod) if not self._serves(pod) else ():
            self._healthy(budget)
            self._healed[budget.metadata.key] += step

    def _serves(self, pod: Pod) -> bool:
        # The pods of a lost node stay Ready until the node's controller gets to them.
        return pod.ready and pod.active and bool(self._state.nodes.ready[self._state.position(pod)])

    def _healthy(self, budget: Budget) -> int:
        """By our own count, which the budget's status may lag behind."""
        key = budget.metadata.key
        if key not in self._seen_healthy:
            selector = compile_selector(budget.spec.selector)
            pods = self._state.labels.pods(frozenset([budget.metadata.namespace]), selector)
            self._seen_healthy[key] = sum(map(self._serves, pods))
        return self._seen_healthy[key] + self._healed[key]

    def refusal(self, pod: Pod) -> Refusal | None:
        if pod.phase == "Pending" or pod.finished:
            return None
        if name := self._unreadable.get(pod.namespace):
            return _refusal(f"the PodDisruptionBudget {name} could not be read, and may cover it.")
        budgets = self.covering(pod)
        if len(budgets) > 1:
            names = listed(budget.name for budget in budgets)
            return _refusal(f"the PodDisruptionBudgets {names} all cover it, so no eviction is granted. Keep one.")
        return self._judge(pod, budgets[0]) if budgets else None

    def _judge(self, pod: Pod, budget: Budget) -> Refusal | None:
        status, healed, seen = budget.status, self._healed[budget.metadata.key], self._healthy(budget)
        healthy, name = min(seen, status.current_healthy + healed), f"the PodDisruptionBudget {budget.name}"
        always = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
        if not pod.ready and (always or healthy >= status.desired_healthy > 0):
            return None
        if budget.stale:
            return _refusal(f"the status of {name} is out of date, so no eviction is granted for now.", passing=True)
        if healthy > status.desired_healthy and status.expected_pods and (status.disruptions_allowed > 0 or healed):
            return None
        if budget.never_allows:
            return _refusal(f"{name} ({budget.rule}) never allows an eviction. Loosen it, or add a replica.")
        if not status.expected_pods:
            return _refusal(f"{name} ({budget.rule}) expects no pods, so it allows no eviction. See its events.")
        why = f"{name} ({budget.rule}) needs {status.desired_healthy} healthy pods and has {healthy}"
        return _refusal(f"{why}. It can move once more are Ready.", passing=seen > status.desired_healthy)
