"""What would free the pods that stay: each remedy once, with its count, its sentence and the lines to paste."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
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
from resettle.strategies.base import SharedFault

_BY_SETTING = {
    "allowDowntime": "Add a second replica, or let the pod surge. Or accept the downtime, as with --allow-downtime.",
    "protect.claims": "Let pods with a PersistentVolumeClaim move. Their volumes follow them.",
    "protect.minPodAge": "Wait until the pods are older than protect.minPodAge, or lower it.",
    "protect.minReplicas": "Let the pods of owners with fewer replicas move.",
    "protect.onlyReplica": "Add a second replica, or let the pod surge. Or let an only replica move, with downtime.",
    "protect.priorityThreshold": "Raise protect.priorityThreshold, or remove it.",
    "protect.resourceClaims": "Let pods with a ResourceClaim move.",
    "protect.storageClasses": "Take their claims' classes out of protect.storageClasses.",
    "protect.systemCritical": "Let system-critical pods move.",
    "protect.withoutBudget": "Give their workloads a PodDisruptionBudget, or let pods move without one.",
}
_BY_REMEDY = {
    Remedy.WAIT: "Wait. What is in the way ends by itself.",
    Remedy.RUN_AGAIN: "Run again.",
    Remedy.WAIT_FOR_NEW_PODS: "Run again once their workloads' new pods have been Ready for protect.minPodAge.",
    Remedy.WAIT_FOR_TIME: "Wait until moves may start again. Their messages say when.",
    Remedy.END_PAUSE: "Wait for the pause to end, or end it with: resettle pause --end",
    Remedy.REPAIR_ANNOTATION: "Correct or remove the annotations that cannot be read. Their messages name them.",
    Remedy.END_HOLD: "Mend what keeps new pods from running in their namespace, or end its hold.",
    Remedy.END_BACK_OFF: "Wait for their workloads' back-off to end, or end it.",
    Remedy.ALLOW_MORE_MOVES: "Raise the limit that their messages name. One run must make all of a pod's room.",
    Remedy.ALLOW_OWNER_KIND: "Allow these kinds of owner, if they replace an evicted pod.",
    Remedy.ALLOW_UNPREDICTABLE: "Move these pods, although their landing cannot be predicted.",
    Remedy.DESCRIBE_NEW_NODES: "If an autoscaler adds a new pool for them, set autoscaler.enabled and nodeLabels.",
    Remedy.DESCRIBE_SCHEDULER: "Describe their scheduler under scheduler.profiles, or take it for the default.",
    Remedy.ENABLE_AUTOSCALER: "Count on an autoscaler, if one adds nodes for Pending pods. They go one at a time.",
    Remedy.EXPECT_EVERY_ZONE: "Let pods with zonal volumes wait for a node, if the new pool covers their zones.",
    Remedy.LOWER_CONFIDENCE: "Accept a chance of a miss. A miss restarts a pod for nothing, and breaks no hard rule.",
    Remedy.MARK_VOLUME_DISPOSABLE: "Check each volume, as it may hold the last copy. Name those that may be lost, or "
    "give up all but hostPaths with --delete-emptydir-data.",
    Remedy.PROTECT_ONLY_DATA: "Keep a pod for a local volume only where that may be the last copy of something.",
    Remedy.RAISE_LIMIT: "Run again, or raise the limit.",
    Remedy.RAISE_ZERO_LIMIT: "Raise the limit. At 0, no run moves a pod.",
    Remedy.RECONCILE_STRATEGIES: "Mend or relax what rules out the nodes where they fit. Their messages name it.",
    Remedy.WIDEN_SCOPE: "Widen the policy's scope to the other pods of their nodes.",
    Remedy.ADD_OWNER: "Give pods with no owner a controller, or delete them yourself.",
    Remedy.CHANGE_JOB: "Let their Jobs finish, or make these tolerate an eviction.",
    Remedy.CHANGE_TEMPLATE: "Change what their messages name in the pod templates.",
    Remedy.FINISH_ROLLOUT: "Finish their workloads' rollouts.",
    Remedy.MOVE_BY_HAND: "Evict them yourself, once you know that a better node has a free device.",
    Remedy.REQUEST_EVICTION: "Create an EvictionRequest for each, so that its responders can hand its work over.",
    Remedy.OPT_OUT_OF_SURGE: "If the extra pod has had them scaled up, annotate them with resettle.dev/surge=false.",
    Remedy.REMOVE_OPT_OUT: "Remove the annotation by which they opt out, if their owners agree.",
    Remedy.REPAIR_WORKLOAD: "Get their workloads' other pods Ready.",
    Remedy.REQUIRE_BETTER_NODE: "Give them a required rule for the better nodes, which the scheduler may not choose.",
    Remedy.UPDATE_POD: "Update their StatefulSets' pods, which an eviction would do unasked.",
    Remedy.ALLOW_UNHEALTHY: "Let their budgets give up pods that are not Ready.",
    Remedy.ASK_OPERATOR: "Have their operators move them, as their messages say. A change to such a budget is undone.",
    Remedy.KEEP_ONE_BUDGET: "Narrow or remove your own PodDisruptionBudgets until each pod has one.",
    Remedy.LOOSEN_BUDGET: "Add a replica, or loosen the budgets that never allow an eviction.",
    Remedy.REPAIR_BUDGET: "Mend the budgets that expect no pods. Their events tell why.",
    Remedy.WAIT_FOR_BUDGET: "Get more of the pods Ready that their budgets cover.",
    Remedy.MOVE_DATA: "Move their data, or add a better node where their volumes are.",
    Remedy.MOVE_PODS_TOGETHER: "Move them yourself, together with the pods that they are tied to.",
    Remedy.USE_PERSISTENT_VOLUME: "Mount their disks through PersistentVolumes with node affinity.",
    Remedy.ADD_ROOM: "Add a node that suits them, or make room on one.",
    Remedy.ALLOW_EVICTION: "Mend what refuses their eviction. Their messages have the API server's answer.",
    Remedy.ALLOW_RECORDS: "Let resettle create and patch PodMoves. Their messages have the API server's answer.",
    Remedy.EVICT_FOR_NEW_NODE: "Nothing but time: a live run takes them one by one, as the autoscaler adds nodes.",
    Remedy.PACK: "Steer the pods away from the nodes that they are to leave. That needs the right to patch nodes.",
    Remedy.STEER_MORE_NODES: "Raise steer.maxNodes. Their messages say how many nodes steering would taint.",
    Remedy.REPAIR_NEW_PODS: "Mend what keeps their workloads' new pods from running. The old ones run on.",
    Remedy.ALLOW_CHANGES: "Mend what keeps resettle from patching their pods. Their messages name it.",
    Remedy.RAISE_QUOTA: "Raise the ResourceQuotas that would refuse their replacements.",
    Remedy.REPAIR_NODES: "Mend the nodes that are not Ready, or that are tainted as unhealthy.",
    Remedy.REPAIR_OBJECT: "Restore the objects that their messages name as missing or unreadable.",
    Remedy.RESUME_STEERING: "Run again once pods can be steered. A note says why they cannot.",
}
# Each follows the name of its flag.
_BY_FLAG = {
    Flag.ALLOW_DOWNTIME: "evicts such pods first, although their workloads may then be down",
    Flag.ALLOW_UNPREDICTABLE: "moves such pods, although resettle cannot tell where they will land",
    Flag.DELETE_EMPTYDIR_DATA: "moves such pods, and loses that data",
    Flag.FORCE: "evicts such pods all the same, as kubectl drain --force does",
    Flag.IGNORE_OPT_OUTS: "moves such pods against their owners' wish",
    Flag.IGNORE_PAUSE: "drains although resettle is paused",
    Flag.LEAVE_HOSTPATH_DATA: "moves such pods, and leaves that data on the node",
    Flag.WAIT_FOR_AUTOSCALER: "moves such pods one at a time, if an autoscaler adds nodes for Pending pods",
}
# A drain has no policy, so each of these remedies gives way to one that needs none.
_WITH_NO_POLICY = {
    Remedy.DESCRIBE_NEW_NODES: Remedy.ADD_ROOM,
    Remedy.EXPECT_EVERY_ZONE: Remedy.ADD_ROOM,
    Remedy.LOWER_CONFIDENCE: Remedy.REQUIRE_BETTER_NODE,
}
_MOST_WORKLOADS = 20
_GIVE_UP_VOLUMES = (Remedy.MARK_VOLUME_DISPOSABLE, Remedy.PROTECT_ONLY_DATA)
# Of a list's new entries, or of commands. Those for the most pods come first.
_MOST_ENTRIES = 100
_LISTS = {"protect.disposableVolumes": "disposable_volumes", "protect.allowOwnerKinds": "allow_owner_kinds"}
_BUDGET_PATCHES: dict[Remedy, dict[str, object]] = {
    Remedy.ALLOW_UNHEALTHY: {"unhealthyPodEvictionPolicy": "AlwaysAllow"},
    Remedy.LOOSEN_BUDGET: {"minAvailable": None, "maxUnavailable": 1},
}


def what_to_do(remedy: Remedy, reason: Reason, setting: str | None) -> str:
    if remedy is Remedy.ADD_FLAG:
        return f"{setting} {_BY_FLAG[Flag(str(setting))]}."
    if setting in _BY_SETTING:
        return _BY_SETTING[setting]
    if remedy is Remedy.ADD_ROOM and reason == "WorkloadUnsettled":
        return "Make room for their workloads' Pending pods."
    return _BY_REMEDY[remedy]


def with_flags_as_remedies(blocked: BlockedPod) -> BlockedPod:
    """Return the pod's obstacles as the user of `resettle drain` can lift them."""
    first, *further = map(_with_flag_as_remedy, blocked.refusals)
    return replace(blocked, refusal=first, further_refusals=tuple(further))


def _with_flag_as_remedy(refusal: Refusal) -> Refusal:
    if refusal.flag is None or refusal.transient:
        return replace(refusal, remedy=_WITH_NO_POLICY.get(refusal.remedy, refusal.remedy), setting=None)
    facts = {**refusal.facts, "flag": refusal.flag.value}
    return replace(refusal, remedy=Remedy.ADD_FLAG, setting=Setting(refusal.flag.value), facts=facts)


class Case(NamedTuple):
    """One obstacle of one pod."""

    blocked: BlockedPod
    refusal: Refusal


class Lines(NamedTuple):
    text: str | None  # None where the user has to choose the value.
    left_out: int = 0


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
        elif not each.pod.belongs_to_node or not each.pod.node:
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
        # After a first look, the landing may be one obstacle more.
        obstacles[each.pod.key] = len(set(keys)) + each.refusal.is_first_look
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
    concerned = {case.blocked.pod.key: case.refusal.concerns or case.blocked.workload for case in cases}
    workloads = Counter(workload.key for workload in concerned.values())
    message = what_to_do(key.remedy, key.reason, key.setting)
    if key.profile:
        message += f" The setting is in the profile {spec.all_profiles[key.profile].name}."
    lines = commands(key.remedy, cases)
    if key.setting and key.remedy is not Remedy.ADD_FLAG:
        lines = policy_lines(spec, key.profile, key.setting, cases, moves)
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
    if case.refusal.flag is Flag.DELETE_EMPTYDIR_DATA or case.refusal.remedy in _GIVE_UP_VOLUMES:
        return [str(case.refusal.facts["entry"])]
    blocked = case.blocked
    if any(refusal.flag in (Flag.DELETE_EMPTYDIR_DATA, Flag.LEAVE_HOSTPATH_DATA) for refusal in blocked.refusals):
        return []
    return [f"{blocked.workload.key}/{volume}" for volume in blocked.last_copies]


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
        return [shlex.join(["resettle", "resume", str(case.refusal.facts["namespace"])])]
    if remedy is Remedy.END_BACK_OFF:
        # It may be another workload's back-off that keeps this pod.
        workload = case.refusal.facts["workload"]
        assert isinstance(workload, Workload)
        return [shlex.join(["resettle", "resume", workload.key])]
    if remedy in _BUDGET_PATCHES:
        budgets = (each for each in case.refusal.objects if each.kind == "PodDisruptionBudget")
        return [_patch(budget, _BUDGET_PATCHES[remedy]) for budget in budgets]
    return []


def _patch(budget: ObjectRef, spec: dict[str, object]) -> str:
    command = shlex.join(["kubectl", "patch", f"pdb/{budget.name}", "-n", budget.namespace, "--type=merge"])
    patch = json.dumps({"spec": spec}, separators=(",", ":"))
    return f"{command} \\\n  -p {shlex.quote(patch)}"
