"""What can come in the way of a surge's eviction in the minutes that its replacement takes."""

from resettle.model.budgets import Budget
from resettle.model.detached import is_detached
from resettle.model.pods import Pod
from resettle.model.selectors import compile_selector
from resettle.model.snapshot import Snapshot
from resettle.planning.checks.annotations import opt_out
from resettle.planning.checks.budgets import budget_refusal
from resettle.planning.refusal import Refusal, Remedy
from resettle.policy.schema import PolicySpec


def last_objection(snapshot: Snapshot, pod: Pod, neighbours: list[Pod], spec: PolicySpec) -> Refusal | None:
    """`pod` is the detached original, and `neighbours` are the pods of its namespace."""
    if refusal := opt_out(snapshot, pod):
        return refusal
    for budget in snapshot.budgets.values():
        covers = budget.metadata.namespace == pod.namespace and compile_selector(budget.spec.selector).matches(
            pod.labels
        )
        if covers and pod.ready and (refusal := _refused_by(budget, neighbours, spec)):
            return refusal
    return None


def _refused_by(budget: Budget, neighbours: list[Pod], spec: PolicySpec) -> Refusal | None:
    """The API server counts the original as well as its replacement, so it would grant what the budget forbids."""
    selector = compile_selector(budget.spec.selector)
    staying = (pod for pod in neighbours if pod.active and not is_detached(pod))
    healthy = sum(pod.ready and selector.matches(pod.labels) for pod in staying)
    needed = budget.status.desired_healthy
    has_pod_to_spare = healthy >= needed if spec.surge.allow_zero_budgets else healthy > needed
    if has_pod_to_spare and not budget.stale and budget.status.disruptions_allowed > 0:
        return None
    template = "needs {needed} healthy pods and has {healthy}."
    return budget_refusal(budget, Remedy.WAIT_FOR_BUDGET, template, needed=needed, healthy=healthy).as_transient()
