"""What would free the pods that stay: each remedy once, with its count."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from resettle.model.codes import Reason
from resettle.planning.refusal import Refusal, Remedy
from resettle.planning.verdicts import BlockedPod, PlannedMove
from resettle.policy.schema import PolicySpec
from resettle.report import value
from resettle.report.remedy_lines import Case, commands, policy_lines
from resettle.report.remedy_texts import what_to_do
from resettle.strategies.base import SharedFault

_MOST_WORKLOADS = 20
_GIVE_UP_VOLUMES = (Remedy.MARK_VOLUME_DISPOSABLE, Remedy.PROTECT_ONLY_DATA)


class _Key(NamedTuple):
    remedy: Remedy
    reason: Reason
    setting: str | None
    profile: int  # The one that has the setting. 0 is the policy itself.


def moves_needed(blocked: Iterable[BlockedPod]) -> int:
    """Where one of several pods would do, only as many count as would have to go."""
    alone = 0
    sharing: dict[tuple[str, object], list[SharedFault]] = defaultdict(list)
    for each in blocked:
        if each.shared_fault:
            sharing[each.cause.strategy, each.shared_fault.key].append(each.shared_fault)
        elif not each.pod.belongs_to_node:
            alone += 1
    return alone + sum(min(len(faults), max(fault.moves for fault in faults)) for faults in sharing.values())


def remedies(spec: PolicySpec, blocked: Iterable[BlockedPod], moves: list[PlannedMove]) -> list[value.Remedy]:
    """Those that help the most pods come first."""
    cases: dict[_Key, list[Case]] = defaultdict(list)
    obstacles: Counter[str] = Counter()
    for each in blocked:
        if any(refusal.remedy is Remedy.NONE for refusal in each.refusals):
            continue
        keys = [_key(spec, each, refusal) for refusal in each.refusals]
        obstacles[each.pod.key] = len(set(keys))
        for key, refusal in zip(keys, each.refusals, strict=True):
            cases[key].append(Case(each, refusal))
    found = [_remedy(spec, key, its_cases, obstacles, moves) for key, its_cases in cases.items()]
    return sorted(found, key=lambda remedy: (-remedy.pods, -remedy.freed, remedy.message))


def _key(spec: PolicySpec, blocked: BlockedPod, refusal: Refusal) -> _Key:
    if refusal.setting is None:
        return _Key(refusal.remedy, refusal.reason, None, 0)
    path = refusal.setting.path
    profile = blocked.cause.profile
    is_in_profile = path.startswith("protect.") and spec.all_profiles[profile].protect is not None
    return _Key(refusal.remedy, refusal.reason, path, profile if is_in_profile else 0)


def _remedy(
    spec: PolicySpec, key: _Key, cases: list[Case], obstacles: Counter[str], moves: list[PlannedMove]
) -> value.Remedy:
    pods = list({case.blocked.pod.key: case.blocked for case in cases}.values())
    workloads = Counter(each.workload.key for each in pods)
    message = what_to_do(key.remedy, key.reason, key.setting)
    if key.profile:
        message += f" The setting is in the profile {spec.all_profiles[key.profile].name}."
    lines = policy_lines(spec, key.profile, key.setting, cases, moves) if key.setting else commands(key.remedy, cases)
    if lines.left_out:
        message += f" The lines leave {lines.left_out:,} more for the next report."
    return value.Remedy(
        reason=key.reason,
        setting=key.setting,
        message=message,
        pods=moves_needed(pods),
        freed=moves_needed(each for each in pods if obstacles[each.pod.key] == 1),
        workloads=[name for name, _ in workloads.most_common(_MOST_WORKLOADS)],
        snippet=lines.text,
        discards=sorted({volume for case in cases for volume in _given_up(case)}) if key.setting else [],
    )


def _given_up(case: Case) -> list[str]:
    """Return the volumes that the pod loses once this obstacle's setting is changed."""
    if case.refusal.remedy in _GIVE_UP_VOLUMES:
        return [str(case.refusal.facts["entry"])]
    blocked = case.blocked
    if any(refusal.remedy in _GIVE_UP_VOLUMES for refusal in blocked.refusals):
        return []
    return [f"{blocked.workload.key}/{volume}" for volume in blocked.last_copies]
