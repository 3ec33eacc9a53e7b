"""What can come in the way of a surge's eviction in the minutes that its replacement takes."""

from resettle.model.budgets import Budget
from resettle.model.detached import is_detached
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.model.selectors import compile_selector
from resettle.model.snapshot import Snapshot
from resettle.model.taints import CORDON
from resettle.planning.budget_health import is_healthy
from resettle.planning.checks.annotations import opt_out
from resettle.planning.checks.budgets import too_few_healthy
from resettle.planning.refusal import Refusal
from resettle.policy.schema import PolicySpec
from resettle.scheduler.plugins.taint_toleration import untolerated


def last_objection(snapshot: Snapshot, pod: Pod, neighbours: list[Pod], spec: PolicySpec) -> Refusal | None:
    """`pod` is the detached original, and `neighbours` are the pods of its namespace."""
    if refusal := opt_out(snapshot, pod):
        return refusal
    for budget in snapshot.budgets.values():
        covers = budget.metadata.namespace == pod.namespace and compile_selector(budget.spec.selector).matches(
            pod.labels
        )
        if covers and pod.ready and (refusal := _refused_by(snapshot, budget, neighbours, spec)):
            return refusal
    return None


def is_open_to(pod: Pod, node: Node) -> bool:
    """Whether the scheduler would still put the pod on the node, room aside."""
    taints = [*node.spec.taints, CORDON] if node.spec.unschedulable else node.spec.taints
    is_barred = any(each.effect != "PreferNoSchedule" and untolerated(each, pod.shape.tolerations) for each in taints)
    return node.ready and not node.metadata.deletion_timestamp and not is_barred


def _refused_by(snapshot: Snapshot, budget: Budget, neighbours: list[Pod], spec: PolicySpec) -> Refusal | None:
    """The API server counts the original as well as its replacement, so it would grant what the budget forbids."""
    selector = compile_selector(budget.spec.selector)
    staying = (pod for pod in neighbours if not is_detached(pod))
    healthy = sum(is_healthy(snapshot, pod) and selector.matches(pod.labels) for pod in staying)
    needed = budget.status.desired_healthy
    has_pod_to_spare = healthy >= needed if spec.surge.allow_zero_budgets else healthy > needed
    if has_pod_to_spare and not budget.stale and budget.status.disruptions_allowed > 0:
        return None
    return too_few_healthy(budget, healthy).as_transient()
