"""The lines to paste for a remedy: YAML for the policy, or commands."""

import json
import shlex
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from resettle.files.yaml_output import to_yaml
from resettle.planning.refusal import ObjectRef, Refusal, Remedy
from resettle.planning.verdicts import BlockedPod
from resettle.policy.schema import PolicySpec

# Of a list's new entries, or of commands. Those for the most pods come first.
_MOST_LINES = 20
_LISTS = {"protect.disposableVolumes": "disposable_volumes", "protect.allowOwnerKinds": "allow_owner_kinds"}
# What each limit counts by, under the last part of its name.
_LIMITS: dict[str, Callable[[BlockedPod], Hashable]] = {
    "perRun": lambda blocked: None,
    "perNode": lambda blocked: blocked.pod.node,
    "perNamespace": lambda blocked: blocked.pod.namespace,
    "perWorkload": lambda blocked: blocked.workload,
}
_BUDGET_PATCHES: dict[Remedy, dict[str, object]] = {
    Remedy.ALLOW_UNHEALTHY: {"unhealthyPodEvictionPolicy": "AlwaysAllow"},
    Remedy.LOOSEN_BUDGET: {"minAvailable": None, "maxUnavailable": 1},
}


class Case(NamedTuple):
    """One obstacle of one pod."""

    blocked: BlockedPod
    refusal: Refusal


def policy_lines(spec: PolicySpec, profile: int, path: str, cases: list[Case]) -> str | None:
    """None where the user has to choose the value."""
    nested = _value(spec, profile, path, cases)
    if nested is None:
        return None
    for name in reversed(path.split(".")):
        nested = {name: nested}
    if profile:
        nested = {"profiles": [{"name": spec.all_profiles[profile].name} | nested]}
    return to_yaml([{"spec": nested}])


def _value(spec: PolicySpec, profile: int, path: str, cases: list[Case]) -> Any:
    if counted_by := _LIMITS.get(path.rpartition(".")[2]):
        limit = cases[0].refusal.facts["limit"]
        assert isinstance(limit, int)
        return limit + max(Counter(counted_by(case.blocked) for case in cases).values())
    values: Counter[Any] = Counter(case.refusal.setting.value for case in cases if case.refusal.setting)
    if path in _LISTS:
        # The lines take the place of the present list.
        present = getattr(spec.all_profiles[profile].protect or spec.protect, _LISTS[path])
        return [*present, *(entry for entry, _ in values.most_common(_MOST_LINES))]
    # Each of the numbers is a floor, so the lowest lifts them all.
    return min(values)


def commands(remedy: Remedy, cases: list[Case]) -> str | None:
    found = Counter(command for case in cases for command in _commands_for(remedy, case))
    return "".join(f"{command}\n" for command, _ in found.most_common(_MOST_LINES)) or None


def _commands_for(remedy: Remedy, case: Case) -> list[str]:
    if remedy is Remedy.END_HOLD:
        return [shlex.join(["resettle", "resume", case.blocked.pod.namespace])]
    if remedy is Remedy.END_PAUSE:
        return [shlex.join(["resettle", "resume", case.blocked.workload.key])]
    if remedy in _BUDGET_PATCHES:
        budgets = (each for each in case.refusal.objects if each.kind == "PodDisruptionBudget")
        return [_patch(budget, _BUDGET_PATCHES[remedy]) for budget in budgets]
    return []


def _patch(budget: ObjectRef, spec: dict[str, object]) -> str:
    command = shlex.join(["kubectl", "patch", f"pdb/{budget.name}", "-n", budget.namespace, "--type=merge"])
    patch = json.dumps({"spec": spec}, separators=(",", ":"))
    return f"{command} \\\n  -p {shlex.quote(patch)}"
