"""The lines to paste for a remedy: YAML for the policy, or commands."""

import json
import shlex
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

from resettle.files.yaml_output import to_yaml
from resettle.planning.refusal import ObjectRef, Refusal, Remedy
from resettle.planning.verdicts import BlockedPod, PlannedMove, Verdict
from resettle.policy.safety import Limits
from resettle.policy.schema import PolicySpec

# Of a list's new entries, or of commands. Those for the most pods come first.
_MOST_ENTRIES = 100
_LISTS = {"protect.disposableVolumes": "disposable_volumes", "protect.allowOwnerKinds": "allow_owner_kinds"}
_BUDGET_PATCHES: dict[Remedy, dict[str, object]] = {
    Remedy.ALLOW_UNHEALTHY: {"unhealthyPodEvictionPolicy": "AlwaysAllow"},
    Remedy.LOOSEN_BUDGET: {"minAvailable": None, "maxUnavailable": 1},
}


class Case(NamedTuple):
    """One obstacle of one pod."""

    blocked: BlockedPod
    refusal: Refusal


class Lines(NamedTuple):
    text: str | None  # None where the user has to choose the value.
    left_out: int = 0


def policy_lines(spec: PolicySpec, profile: int, path: str, cases: list[Case], moves: list[PlannedMove]) -> Lines:
    values: Counter[Any] = Counter(case.refusal.setting.value for case in cases if case.refusal.setting)
    left_out = 0
    nested: Any
    if path == "limits":
        nested = _raised(spec.limits, [*moves, *(case.blocked for case in cases)]) or None
    elif path in _LISTS:
        # The lines take the place of the present list.
        present = getattr(spec.all_profiles[profile].protect or spec.protect, _LISTS[path])
        nested = [*present, *(entry for entry, _ in values.most_common(_MOST_ENTRIES))]
        left_out = max(0, len(values) - _MOST_ENTRIES)
    else:
        # Each of the numbers is a floor, so the lowest lifts them all.
        nested = min(values)
    if nested is None:
        return Lines(None)
    for name in reversed(path.split(".")):
        nested = {name: nested}
    if profile:
        nested = {"profiles": [{"name": spec.all_profiles[profile].name} | nested]}
    return Lines(to_yaml([{"spec": nested}]), left_out)


def _raised(limits: Limits, verdicts: list[Verdict]) -> dict[str, int]:
    """Each limit that is too low for all of these pods to move."""
    rows: list[tuple[str, int | None, list[Hashable]]] = [
        ("perRun", limits.per_run, [None for _ in verdicts]),
        ("perNode", limits.per_node, [each.pod.node for each in verdicts]),
        ("perNamespace", limits.per_namespace, [each.pod.namespace for each in verdicts]),
        ("perWorkload", limits.per_workload, [each.workload for each in verdicts]),
    ]
    needed = ((name, limit, max(Counter(keys).values())) for name, limit, keys in rows)
    return {name: most for name, limit, most in needed if limit is not None and most > limit}


def commands(remedy: Remedy, cases: list[Case]) -> Lines:
    found = Counter(command for case in cases for command in _commands_for(remedy, case))
    text = "".join(f"{command}\n" for command, _ in found.most_common(_MOST_ENTRIES))
    return Lines(text or None, max(0, len(found) - _MOST_ENTRIES))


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
