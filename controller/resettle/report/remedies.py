"""Works out what would free the pods that stay: each remedy once, with its counts and the lines to paste."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from resettle.files.yaml_output import to_yaml
from resettle.model.codes import Reason
from resettle.model.workloads import Workload
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, Setting
from resettle.planning.verdicts import BlockedPod, PlannedMove, Verdict
from resettle.policy.drain import Flag
from resettle.policy.safety import Limits
from resettle.policy.schema import PolicySpec
from resettle.report import value
from resettle.report.refusals import common_cause
from resettle.report.remedy_table import Cost, row_of
from resettle.strategies.base import SharedFault

# This plans again with some values for --set. It returns how many blocked pods then move, or None if it did not try.
Trial = Callable[[list[str]], int | None]

# A drain has no policy, so each of these remedies gives way to one that needs none.
_WITH_NO_POLICY = {
    Remedy.DESCRIBE_NEW_NODES: Remedy.ADD_ROOM,
    Remedy.EXPECT_EVERY_ZONE: Remedy.ADD_ROOM,
    Remedy.LOWER_CONFIDENCE: Remedy.REQUIRE_BETTER_NODE,
}
_GIVE_UP_VOLUMES = (Remedy.MARK_VOLUME_DISPOSABLE, Remedy.PROTECT_ONLY_DATA)
# This bounds a list's new entries, and commands. Those for the most pods come first.
_MOST_ENTRIES = 100
_LISTS = {"protect.disposableVolumes": "disposable_volumes", "protect.allowOwnerKinds": "allow_owner_kinds"}
_BUDGET_PATCHES: dict[Remedy, dict[str, object]] = {
    Remedy.ALLOW_UNHEALTHY: {"unhealthyPodEvictionPolicy": "AlwaysAllow"},
    Remedy.LOOSEN_BUDGET: {"minAvailable": None, "maxUnavailable": 1},
}


def with_flags_as_remedies(blocked: BlockedPod) -> BlockedPod:
    """Return the pod's obstacles as the user of `resettle drain` can lift them."""
    first, *further = map(_with_flag_as_remedy, blocked.refusals)
    return replace(blocked, refusal=first, further_refusals=tuple(further))


def _with_flag_as_remedy(refusal: Refusal) -> Refusal:
    if refusal.flag is None or refusal.transient:
        return replace(refusal, remedy=_WITH_NO_POLICY.get(refusal.remedy, refusal.remedy), setting=None)
    facts = {**refusal.facts, "flag": refusal.flag.value}
    return replace(refusal, remedy=Remedy.ADD_FLAG, setting=Setting(refusal.flag.value), facts=facts)


class _Case(NamedTuple):
    """Holds one obstacle of one pod."""

    blocked: BlockedPod
    refusal: Refusal
    is_alternative: bool = False


class _Key(NamedTuple):
    remedy: Remedy
    reason: Reason
    setting: str | None
    profile: int  # This profile has the setting. 0 is the policy itself.


def moves_needed(blocked: Iterable[BlockedPod]) -> int:
    """Count the pods that would have to go. Where one of several would do, that is fewer than are blocked."""
    alone = 0
    sharing: dict[tuple[str, object], list[SharedFault]] = defaultdict(list)
    for each in blocked:
        if each.shared_fault:
            sharing[each.cause.strategy, each.shared_fault.key].append(each.shared_fault)
        elif not each.pod.belongs_to_node or not each.pod.node:
            alone += 1
    return alone + sum(min(len(faults), max(fault.moves for fault in faults)) for faults in sharing.values())


def remedies(
    spec: PolicySpec, blocked: Iterable[BlockedPod], moves: list[PlannedMove], trial: Trial | None
) -> list[value.Remedy]:
    """Return the least harmful first, and among equals those that free the most pods."""
    cases: dict[_Key, list[_Case]] = defaultdict(list)
    obstacles: Counter[str] = Counter()
    for each in blocked:
        if any(refusal.remedy is Remedy.NONE for refusal in each.refusals):
            continue
        keys = [_key(spec, each, refusal) for refusal in each.refusals]
        # After a first look, the landing may be one obstacle more.
        obstacles[each.pod.key] = len(set(keys)) + each.refusal.is_first_look
        for key, refusal in zip(keys, each.refusals, strict=True):
            cases[key].append(_Case(each, refusal))
        for refusal in _alternatives(spec, each) if trial else ():
            # One trial serves every reason.
            key = next((key for key in cases if key.remedy is refusal.remedy), _key(spec, each, refusal))
            cases[key].append(_Case(each, refusal, is_alternative=True))

    ranked = []
    for key, its_cases in cases.items():
        remedy = _remedy(spec, key, its_cases, obstacles, moves)
        if trial and remedy.overrides and (freed := trial(remedy.overrides)) is not None:
            remedy = replace(remedy, freed=freed, tried=True)
        if (remedy.tried and remedy.freed) or not all(case.is_alternative for case in its_cases):
            loses_last_copy = remedy.discards and key.remedy is not Remedy.PROTECT_ONLY_DATA
            ranked.append((Cost.LOST_DATA if loses_last_copy else row_of(its_cases[0].refusal).cost, remedy))
    ranked.sort(key=lambda entry: (entry[0], -entry[1].freed, -entry[1].pods, entry[1].message))
    return [remedy for _, remedy in ranked]


def _alternatives(spec: PolicySpec, blocked: BlockedPod) -> Iterator[Refusal]:
    """Yield the harmless settings that may spare the user a harmful one. Each is offered only if it frees a pod."""
    own = {refusal.remedy for refusal in blocked.refusals}
    if not spec.surges and Remedy.SURGE not in own and (blocked.surge_would_help or Remedy.LOOSEN_BUDGET in own):
        yield replace(blocked.refusal, remedy=Remedy.SURGE).lifted_by("surge.enabled", True)
    if not spec.steer.enabled and Remedy.STEER not in own and blocked.refusal.reason == "WouldReturn":
        yield replace(blocked.refusal, remedy=Remedy.STEER).lifted_by("steer.enabled", True)


def _key(spec: PolicySpec, blocked: BlockedPod, refusal: Refusal) -> _Key:
    if refusal.setting is None:
        return _Key(refusal.remedy, refusal.reason, None, 0)
    path = refusal.setting.path
    profile = blocked.cause.profile
    is_in_profile = path.startswith("protect.") and spec.all_profiles[profile].protect is not None
    is_in_profile |= path.startswith("strategies.")
    return _Key(refusal.remedy, refusal.reason, path, profile if is_in_profile else 0)


def _remedy(
    spec: PolicySpec, key: _Key, cases: list[_Case], obstacles: Counter[str], moves: list[PlannedMove]
) -> value.Remedy:
    pods = list({case.blocked.pod.key: case.blocked for case in cases}.values())
    concerned = {case.blocked.pod.key: case.refusal.concerns or case.blocked.workload for case in cases}
    workloads = Counter(workload.key for workload in concerned.values())
    row = row_of(cases[0].refusal)
    message = row.action
    profile = spec.all_profiles[key.profile].name if key.profile else ""
    if profile:
        message += f" The setting is in the profile {profile}."

    entries = Counter(entry for case in cases for entry in _entries(case))
    chosen = [entry for entry, _ in entries.most_common(_MOST_ENTRIES)]
    if left_out := len(entries) - len(chosen):
        message += f" The lines leave {left_out:,} more for the next report."
    has_setting = key.setting is not None and key.remedy is not Remedy.ADD_FLAG
    changes = _changes(spec, key, cases, chosen, moves) if has_setting else {}
    prefix = f"profiles.{profile}." if profile else ""
    return value.Remedy(
        reason=key.reason,
        setting=key.setting,
        cause=common_cause(row.cause, [case.refusal for case in cases if _is_about_its_workload(case)]),
        message=message,
        pods=len(pods),
        freed=moves_needed(each for each in pods if obstacles[each.pod.key] == 1),
        workloads=[name for name, _ in workloads.most_common(value.MOST_WORKLOADS)],
        snippet=(_as_yaml(changes, profile) if has_setting else "".join(f"{line}\n" for line in chosen)) or None,
        overrides=[f"{prefix}{path}={_as_text(given)}" for path, given in changes.items()],
        discards=sorted({volume for case in cases for volume in _given_up(case)}) if key.setting else [],
    )


def _is_about_its_workload(case: _Case) -> bool:
    """A team may be shown the remedies of its workloads, so their causes must name nothing of another's."""
    workload = case.refusal.concerns or case.blocked.workload
    return case.refusal.confidential is None or case.refusal.confidential.namespace == workload.namespace


def _given_up(case: _Case) -> list[str]:
    """Return the volumes that the pod loses once this obstacle's setting is changed."""
    if case.refusal.flag is Flag.DELETE_EMPTYDIR_DATA or case.refusal.remedy in _GIVE_UP_VOLUMES:
        return [str(case.refusal.facts["entry"])]
    blocked = case.blocked
    if any(refusal.flag in (Flag.DELETE_EMPTYDIR_DATA, Flag.LEAVE_HOSTPATH_DATA) for refusal in blocked.refusals):
        return []
    return [f"{blocked.workload.key}/{volume}" for volume in blocked.last_copies]


def _entries(case: _Case) -> list[str]:
    """Return what the case adds to a list in the policy, or the commands that lift it."""
    refusal = case.refusal
    if refusal.setting:
        return [str(refusal.setting.value)] if refusal.setting.path in _LISTS else []
    if refusal.remedy is Remedy.END_PAUSE:
        return ["resettle pause --end"]
    if refusal.remedy is Remedy.END_HOLD:
        return [shlex.join(["resettle", "resume", str(refusal.facts["namespace"])])]
    if refusal.remedy is Remedy.END_BACK_OFF:
        # It may be another workload's back-off that keeps this pod.
        workload = refusal.facts["workload"]
        assert isinstance(workload, Workload)
        return [shlex.join(["resettle", "resume", workload.key])]
    if refusal.remedy in _BUDGET_PATCHES:
        budgets = (each for each in refusal.objects if each.kind == "PodDisruptionBudget")
        return [_patch(budget, _BUDGET_PATCHES[refusal.remedy]) for budget in budgets]
    return []


def _patch(budget: ObjectRef, spec: dict[str, object]) -> str:
    command = shlex.join(["kubectl", "patch", f"pdb/{budget.name}", "-n", budget.namespace, "--type=merge"])
    patch = json.dumps({"spec": spec}, separators=(",", ":"))
    return f"{command} \\\n  -p {shlex.quote(patch)}"


def _changes(
    spec: PolicySpec, key: _Key, cases: list[_Case], entries: list[str], moves: list[PlannedMove]
) -> dict[str, Any]:
    """Return the new values by their paths. There is none where the user has to choose."""
    path = str(key.setting)
    if path == "limits":
        return _raised(spec.limits, [*moves, *(case.blocked for case in cases)])
    if path in _LISTS:
        # The new list takes the place of the present one.
        present = getattr(spec.all_profiles[key.profile].protect or spec.protect, _LISTS[path])
        return {path: [*present, *entries]}
    values: set[Any] = {case.refusal.setting.value for case in cases if case.refusal.setting}
    if None in values:
        return {}
    # A ceiling has to rise to the highest value, and a floor has to fall to the lowest.
    is_ceiling = key.remedy in (Remedy.STEER_MORE_NODES, Remedy.ALLOW_MORE_MOVES)
    changes = {path: max(values) if is_ceiling else min(values)}
    in_the_way = (refusal.remedy for case in cases for refusal in case.blocked.refusals)
    if key.remedy is Remedy.SURGE and Remedy.LOOSEN_BUDGET in in_the_way:
        changes["surge.allowZeroBudgets"] = True
    return changes


def _raised(limits: Limits, verdicts: list[Verdict]) -> dict[str, int]:
    """Return each limit that is too low for all of these pods to move."""
    rows: list[tuple[str, int | None, list[Hashable]]] = [
        ("limits.perRun", limits.per_run, [None for _ in verdicts]),
        ("limits.perNode", limits.per_node, [each.pod.node for each in verdicts]),
        ("limits.perNamespace", limits.per_namespace, [each.pod.namespace for each in verdicts]),
        ("limits.perWorkload", limits.per_workload, [each.workload for each in verdicts]),
    ]
    needed = ((name, limit, max(Counter(keys).values())) for name, limit, keys in rows)
    return {name: most for name, limit, most in needed if limit is not None and most > limit}


def _as_yaml(changes: dict[str, Any], profile: str) -> str:
    nested: dict[str, Any] = {}
    for path, given in changes.items():
        *sections, field = path.split(".")
        section = nested
        for name in sections:
            section = section.setdefault(name, {})
        section[field] = given
    return to_yaml([{"spec": {"profiles": [{"name": profile} | nested]} if profile else nested}]) if nested else ""


def _as_text(given: Any) -> str:
    if isinstance(given, list):
        return ",".join(given)
    return given if isinstance(given, str) else json.dumps(given)
