"""Budgets that block every drain: BudgetNeverAllows and OverlappingBudgets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from resettle.advice.context import AdviceContext, Finding
from resettle.model.budgets import Budget
from resettle.model.operators import ManagedBudget, is_marked_by_operator, managed_budget
from resettle.model.pods import Pod, PodLabels
from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import compile_selector
from resettle.model.workloads import Workload
from resettle.wording import counted, listed


def _coverage(context: AdviceContext, budgets: Iterable[Budget]) -> Iterator[tuple[Workload, list[Pod], list[str]]]:
    """Scheduled pods with the same labels, and the keys of those of the budgets that cover them."""
    index: SelectorIndex[str] = SelectorIndex()
    namespaces = set()
    for budget in budgets:
        namespaces.add(budget.metadata.namespace)
        selector = compile_selector(budget.spec.selector)
        index.add(frozenset([budget.metadata.namespace]), selector, budget.metadata.key)
    for workload, pods in context.movable.items():
        if workload.namespace in namespaces:
            alike: dict[PodLabels, list[Pod]] = defaultdict(list)
            for pod in pods:
                if pod.node:
                    alike[pod.labels].append(pod)
            for group in alike.values():
                if keys := list(index.matching(workload.namespace, group[0].labels)):
                    yield workload, group, keys


def budget_never_allows(context: AdviceContext) -> Iterator[Finding]:
    budgets = context.snapshot.budgets
    covered: dict[str, dict[Workload, int]] = defaultdict(lambda: defaultdict(int))
    # A budget that expects no pods may be one whose controller could not count them.
    suspects = (budget for budget in budgets.values() if budget.never_allows or not budget.status.expected_pods)
    managed: dict[str, ManagedBudget | None] = {}
    for workload, pods, keys in _coverage(context, suspects):
        for key in keys:
            covered[key][workload] += len(pods)
            managed[key] = managed.get(key) or managed_budget(context.snapshot, budgets[key], pods[0])
    for key, workloads in covered.items():
        budget = budgets[key]
        number = sum(workloads.values())
        what = f"{counted(number, 'pod')} of {listed(sorted(map(str, workloads)))}"
        if budget.never_allows:
            cause = f"With {budget.rule} and {what}, it allows no eviction even when every pod is healthy."
            fix = "Set maxUnavailable: 1, or run more replicas than the budget asks for."
            if number == 1:
                fix = "Run a second replica and set maxUnavailable: 1. If a short outage will do, remove the budget."
        elif _lacks_a_scale(budget, workloads):
            cause = f"It covers {what}, with no replica count to work {budget.rule} out from, so it allows no eviction."
            fix = "Use a whole number in minAvailable, which is all that works for such pods."
        else:
            continue
        name = f"{budget.metadata.namespace}/PodDisruptionBudget/{budget.name}"
        finding = Finding("BudgetNeverAllows", name, cause, fix, number)
        yield _with_consequence(finding, managed[key])


def _with_consequence(finding: Finding, managed: ManagedBudget | None) -> Finding:
    if managed is None:
        return finding._replace(message=f"{finding.message} Every drain of their nodes stalls.")
    if managed.is_certain:
        consequence = f"That is up to {managed.by}, and probably on purpose."
    else:
        consequence = f"Unless it is up to {managed.by}, every drain of their nodes stalls."
    return finding._replace(message=f"{finding.message} {consequence}", fix=managed.advice, operator=managed.by)


def _lacks_a_scale(budget: Budget, workloads: Iterable[Workload]) -> bool:
    """maxUnavailable and percentages need a replica count, which bare pods and Jobs do not have."""
    relative = budget.spec.max_unavailable is not None or isinstance(budget.spec.min_available, str)
    return relative and all(workload.kind in ("Pod", "Job") for workload in workloads)


def overlapping_budgets(context: AdviceContext) -> Iterator[Finding]:
    overlaps: dict[Workload, set[str]] = defaultdict(set)
    number: dict[Workload, int] = defaultdict(int)
    for workload, pods, keys in _coverage(context, context.snapshot.budgets.values()):
        if len(keys) > 1:
            overlaps[workload].update(key.partition("/")[2] for key in keys)
            number[workload] += len(pods)
    for workload, budgets in overlaps.items():
        yield Finding(
            "OverlappingBudgets",
            workload.key,
            f"The budgets {listed(sorted(budgets))} overlap on {counted(number[workload], 'pod')}. The Eviction API "
            "refuses any pod with more than one budget, so every drain of their nodes stalls.",
            _fix_for_overlap(context, workload, budgets),
            number[workload],
        )


def _fix_for_overlap(context: AdviceContext, workload: Workload, names: set[str]) -> str:
    budgets = (context.snapshot.budgets[f"{workload.namespace}/{name}"] for name in sorted(names))
    owned = [budget.name for budget in budgets if is_marked_by_operator(budget)]
    if not owned:
        return "Remove or narrow budgets until each pod has one."
    if len(owned) > 1:
        return (
            f"Operators own {listed(owned)}. Change that in the operators' own objects, until each pod has one budget."
        )
    return f"Leave {owned[0]} as it is, since an operator owns it. Narrow the others until each pod has one budget."
