"""PodDisruptionBudgets, judged as the Eviction API would, but without asking it."""

from msgspec.structs import replace

from resettle.model.budgets import ALL_BUDGETS, Budget
from resettle.model.operators import is_marked_by_operator, managed_budget
from resettle.model.pods import Pod
from resettle.planning.budget_health import BudgetHealth
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation

_KIND = "PodDisruptionBudget"
_CHANGES_TO_BUDGET = (Remedy.LOOSEN_BUDGET, Remedy.ALLOW_UNHEALTHY, Remedy.REPAIR_BUDGET)


def budget_allows_eviction(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A run waits for each replacement, so a budget that allows one move allows the next as well."""
    pod = candidate.pod
    if pod.phase == "Pending" or pod.finished:
        return None  # The Eviction API asks no budget about such a pod.
    if unreadable := simulation.part(_unreadable_budgets).get(pod.namespace):
        if unreadable.name == ALL_BUDGETS:
            template = "the PodDisruptionBudgets of its namespace could not be collected, and one may cover it."
            return refuse("DisruptionBudget", Remedy.REPAIR_OBJECT, template)
        template = "the PodDisruptionBudget {budget} could not be read, and may cover it."
        return refuse("DisruptionBudget", Remedy.REPAIR_OBJECT, template, budget=unreadable)
    if not candidate.budgets:
        return None
    if len(candidate.budgets) > 1:
        return _overlap(candidate, simulation)
    budget = candidate.budgets[0]
    refusal = _refused_by(budget, simulation.budgets, pod)
    if refusal and refusal.remedy in _CHANGES_TO_BUDGET:
        refusal = _left_to_operator(refusal, simulation, budget, pod)
    if refusal is None or not candidate.surges or not _replacement_would_meet(budget, simulation.budgets):
        return refusal
    if simulation.spec.surge.allow_zero_budgets:
        return None
    if refusal.remedy is Remedy.LOOSEN_BUDGET:
        return replace(refusal, remedy=Remedy.ALLOW_ZERO_BUDGETS).lifted_by("surge.allowZeroBudgets", True)
    return refusal


def _overlap(candidate: Candidate, simulation: Simulation) -> Refusal:
    template = "the PodDisruptionBudgets {budgets} all cover it, so no eviction is granted."
    budgets = [_ref(budget) for budget in candidate.budgets]
    refusal = refuse("DisruptionBudget", Remedy.KEEP_ONE_BUDGET, template, budgets=budgets)
    owned = [budget for budget in candidate.budgets if is_marked_by_operator(budget)]
    if len(owned) > 1:
        return _left_to_operator(refusal, simulation, owned[0], candidate.pod)
    if owned:
        return refusal.followed_by(" An operator owns {owned}, so that one has to stay.", owned=_ref(owned[0]))
    return refusal


def _left_to_operator(refusal: Refusal, simulation: Simulation, budget: Budget, pod: Pod) -> Refusal:
    """An operator means its budget as it is, and would undo a change to it."""
    managed = managed_budget(simulation.snapshot, budget, pod)
    if managed is None:
        return refusal
    template = " That is up to {operator}." if managed.is_certain else " That may be up to {operator}."
    refusal = refusal.followed_by(template, operator=managed.by, how=managed.advice)
    return replace(refusal, remedy=Remedy.ASK_OPERATOR)


def _replacement_would_meet(budget: Budget, health: BudgetHealth) -> bool:
    """The detached pod still counts as healthy, so the budget has one pod more by the time of the eviction."""
    is_computed = not budget.stale and budget.status.expected_pods > 0
    return is_computed and health.healthy(budget) >= budget.status.desired_healthy


def _refused_by(budget: Budget, health: BudgetHealth, pod: Pod) -> Refusal | None:
    status = budget.status
    needed = status.desired_healthy
    healed = health.healed(budget)
    counted = health.healthy(budget)
    # Either the status or our own view may lag, so the lower of the two holds.
    healthy = min(counted, status.current_healthy + healed)

    if not pod.ready:
        # Such a pod may go without using the budget up.
        if budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow":
            return None
        if needed > 0 and healthy >= needed:
            return None
    if budget.stale:
        template = "the status of the PodDisruptionBudget {budget} is out of date, so no eviction is granted for now."
        return refuse("DisruptionBudget", Remedy.WAIT, template, budget=_ref(budget)).as_transient()
    has_pod_to_spare = healthy > needed
    # With no pods expected, as when the owner has no scale, the API server allows nothing.
    status_is_computed = status.expected_pods > 0
    # The status is from before the plan, so it does not know of the healthy pods that the plan has made.
    status_allows = status.disruptions_allowed > 0 or healed > 0
    if has_pod_to_spare and status_is_computed and status_allows:
        return None

    if not pod.ready:
        template = "needs {needed} healthy pods and has {healthy}, so it keeps even a pod that is not Ready."
        refusal = _refusal(budget, Remedy.ALLOW_UNHEALTHY, template, needed=needed, healthy=healthy)
        return refusal.as_transient(counted > needed)
    if budget.never_allows:
        return _refusal(budget, Remedy.LOOSEN_BUDGET, "never allows an eviction.")
    if not status.expected_pods:
        return _refusal(budget, Remedy.REPAIR_BUDGET, "expects no pods, so it allows no eviction.")
    # If we see enough healthy pods, only the status has yet to catch up.
    return too_few_healthy(budget, healthy).as_transient(counted > needed)


def too_few_healthy(budget: Budget, healthy: int) -> Refusal:
    template = "needs {needed} healthy pods and has {healthy}."
    return _refusal(budget, Remedy.WAIT_FOR_BUDGET, template, needed=budget.status.desired_healthy, healthy=healthy)


def _refusal(budget: Budget, remedy: Remedy, template: str, **facts: Fact) -> Refusal:
    template = "the PodDisruptionBudget {budget} ({rule}) " + template
    return refuse("DisruptionBudget", remedy, template, budget=_ref(budget), rule=budget.rule, **facts)


def _ref(budget: Budget) -> ObjectRef:
    return ObjectRef.of_key(_KIND, budget.metadata.key)


def _unreadable_budgets(simulation: Simulation) -> dict[str, ObjectRef]:
    """One for each namespace that has any. Its selector may be the part that was lost."""
    keys = sorted(key for kind, key in simulation.snapshot.unreadable if kind == _KIND)
    budgets = (ObjectRef.of_key(_KIND, key) for key in keys)
    return {budget.namespace: budget for budget in budgets}
