"""Finds the operator that manages a pod or a budget. It would undo a change to either."""

from collections.abc import Iterator
from typing import NamedTuple

from resettle.model import known_keys
from resettle.model.budgets import Budget
from resettle.model.known_keys import Meaning, On
from resettle.model.meta import Labels, OwnerReference, api_group
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot

_KUBERNETES_GROUPS = ("", "apps", "batch")
_ANY_OPERATOR = "Have the operator move the pod, as by a switchover, or change the budget in the operator's own object."
_IF_YOUR_OWN = "If you made the budget yourself, loosen it."


class Operator(NamedTuple):
    owner: str  # The object that it acts on, such as "Cluster db".
    own_way: str = ""  # How it wants its pods moved, if that is known.


class ManagedBudget(NamedTuple):
    by: str
    advice: str
    is_certain: bool


def operator_of_pod(snapshot: Snapshot, pod: Pod) -> Operator | None:
    for owner in _owners(snapshot, pod):
        group = api_group(owner.api_version)
        takes_template = Meaning.TAKES_POD_TEMPLATE in known_keys.meanings(On.OWNER, group, owner.kind)
        if group not in _KUBERNETES_GROUPS and not takes_template:
            return _by_owner(owner)
    return _by_labels(pod.labels)


def is_marked_by_operator(budget: Budget) -> bool:
    return bool(budget.metadata.owner_references or _by_labels(budget.metadata.labels))


def managed_budget(snapshot: Snapshot, budget: Budget, pod: Pod) -> ManagedBudget | None:
    """`pod` is one that it covers. Some operators mark their budgets in no way, so the pod's operator counts too."""
    of_pod = operator_of_pod(snapshot, pod)
    operator = _by_labels(budget.metadata.labels)
    if budget.metadata.owner_references:
        owner = budget.metadata.owner_references[0]
        if api_group(owner.api_version) in _KUBERNETES_GROUPS:
            operator = operator or of_pod or Operator(f"the controller that made it for {owner.kind} {owner.name}")
        else:
            operator = _by_owner(owner)
    if operator:
        return ManagedBudget(operator.owner, operator.own_way or _ANY_OPERATOR, is_certain=True)
    if of_pod:
        return ManagedBudget(of_pod.owner, f"{of_pod.own_way or _ANY_OPERATOR} {_IF_YOUR_OWN}", is_certain=False)
    return None


def _owners(snapshot: Snapshot, pod: Pod) -> Iterator[OwnerReference]:
    """Its controller and those above, as far as a ReplicaSet, a Deployment and what owns that."""
    reference = pod.owner
    for _ in range(3):
        if reference is None:
            return
        yield reference
        owner = snapshot.owner(pod.namespace, reference)
        reference = owner.metadata.controller if owner else None


def _by_owner(owner: OwnerReference) -> Operator:
    group = api_group(owner.api_version)
    rows = (row for row in known_keys.TABLE if row.on is On.OWNER and row.matches(group, owner.kind))
    return Operator(f"{owner.kind} {owner.name}", next((row.advice for row in rows), ""))


def _by_labels(labels: Labels) -> Operator | None:
    row = known_keys.find(On.LABEL, Meaning.OPERATOR, labels)
    return Operator("an operator", row.advice) if row else None
