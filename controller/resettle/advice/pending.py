"""Why a Pending pod fits nowhere: VolumeConflict and SpreadLeavesPending."""

from collections.abc import Callable, Iterator

import numpy as np

from resettle.advice.finding import Finding
from resettle.advice.survey import Survey, names
from resettle.model.codes import AdviceCode
from resettle.model.pods import Pod
from resettle.scheduler.arrays import Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.reach import describe_nodes
from resettle.scheduler.scheduler import passing
from resettle.wording import counted

# The evidence and the fix, or None where the cause is another.
Diagnosis = tuple[str, str] | None


def volume_conflict(survey: Survey) -> Iterator[Finding]:
    return _findings(survey, "VolumeConflict", _kept_out_by_volume)


def spread_leaves_pending(survey: Survey) -> Iterator[Finding]:
    return _findings(survey, "SpreadLeavesPending", _kept_out_by_spread)


def _findings(survey: Survey, code: AdviceCode, diagnose: Callable[[Survey, Pod], Diagnosis]) -> Iterator[Finding]:
    for workload, pods in survey.movable.items():
        # A gated pod has not been tried, and a nominated one is about to get its node.
        waiting = [pod for pod in pods if not (pod.node or pod.nominated or pod.shape.spec.scheduling_gates)]
        known: dict[object, Diagnosis] = {}
        stuck = []
        for pod in sorted(filter(survey.in_scope, waiting), key=lambda pod: pod.name):
            alike = (pod.shape, pod.labels, pod.claim_volumes)
            if alike not in known:
                known[alike] = diagnose(survey, pod)
            if known[alike]:
                stuck.append(pod)
        if stuck:
            evidence, fix = next(filter(None, known.values()))
            others = f" Likewise {names(stuck[1:])}." if stuck[1:] else ""
            yield Finding(code, workload.key, f"{stuck[0].name} is Pending{evidence}{others}", fix, len(stuck))


def _kept_out_by_volume(survey: Survey, pod: Pod) -> Diagnosis:
    if not pod.claim_volumes or not (disks := survey.places.disks(pod)):
        return None
    nodes, reach = survey.nodes, survey.places.reach(pod)
    rest = [check for check in survey.scheduler.filter(pod) if check.plugin not in ("VolumeBinding", "VolumeZone")]
    room = passing(nodes.ready, rest)
    if not room.any() or (room & reach).any():
        return None
    narrowest = min(disks, key=lambda disk: np.count_nonzero(disk.place.nodes))
    evidence = f": its {survey.places.describe(narrowest)}."
    elsewhere = f"It would otherwise fit on {describe_nodes(nodes, room, as_zones=False)}."
    move = "move the data to a volume that another node can reach"
    if reach.any():
        fix = f"Make a node there fit the pod, or {move}."
        return f"{evidence} There, {_refusals(reach, rest)}. {elsewhere}", fix
    if not narrowest.place.nodes.any():
        return f"{evidence} {elsewhere}", f"Bring a node back where the volume is, or {move}."
    apart = next(
        disk for disk in disks if not np.array_equal(disk.place.nodes | narrowest.place.nodes, disk.place.nodes)
    )
    evidence += f" Its {survey.places.describe(apart)}. No node reaches all of its volumes."
    return evidence, "Move the data of one claim to a volume beside the other."


def _kept_out_by_spread(survey: Survey, pod: Pod) -> Diagnosis:
    scheduler, nodes = survey.scheduler, survey.nodes
    if not any(rule.hard for rule in configured_constraints(scheduler.state, pod, scheduler.profile(pod))):
        return None
    checks = scheduler.filter(pod)
    spread = [check for check in checks if check.plugin == "PodTopologySpread"]
    rest = [check for check in checks if check.plugin != "PodTopologySpread"]
    room, allowed = passing(nodes.ready, rest), passing(nodes.all, spread)
    if not room.any() or (room & allowed).any():
        return None
    why = next(check.why for check in spread if (room & ~check.allowed).any())
    evidence = (
        f", although there is room on {describe_nodes(nodes, room, as_zones=False)}. "
        f"A DoNotSchedule constraint forbids it: {why}."
    )
    soften = "change whenUnsatisfiable to ScheduleAnyway"
    if not allowed.any():
        return evidence, f"Add or label nodes so that the constraint has the domains that it asks for, or {soften}."
    place = describe_nodes(nodes, allowed)
    evidence += f" It allows only {place}, where {_refusals(allowed, rest)}."
    closed = passing(nodes.all, [check for check in rest if check.plugin == "TaintToleration"])
    if not (allowed & closed).any():
        return evidence, f"Set nodeTaintsPolicy: Honor, so that tainted nodes form no domain, or {soften}."
    return evidence, f"Make room in {place}, or {soften}."


def _refusals(among: Mask, checks: list[FilterResult]) -> str:
    """Such as '2 nodes refuse it (cordoned) and 1 node refuses it (less than 2 cpu free)'."""
    parts, left = [], among
    for check in checks:
        refusing = left & ~check.allowed
        if number := int(np.count_nonzero(refusing)):
            why = check.why_at(int(refusing.argmax())) if number == 1 else check.why
            parts.append(f"{counted(number, 'node')} refuse{'s' * (number == 1)} it ({why})")
            left = left & check.allowed
    return " and ".join(parts) or "no node is Ready"
