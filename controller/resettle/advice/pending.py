"""Why a Pending pod fits nowhere: VolumeConflict, SpreadLeavesPending, RoomCanBeMade and NoRoom."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from resettle.advice.context import AdviceContext, Finding, names
from resettle.model.codes import AdviceCode
from resettle.model.pods import Pod
from resettle.model.workloads import workload_of
from resettle.planning.room.reasons import notes_on_stopped_searches
from resettle.scheduler.arrays import Mask
from resettle.scheduler.filter_result import FilterResult, by_first_filter
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.reach import describe_nodes
from resettle.scheduler.scheduler import passing
from resettle.wording import counted

# The evidence and the fix, or None where the cause is another.
Diagnosis = tuple[str, str] | None


def volume_conflict(context: AdviceContext) -> Iterator[Finding]:
    return _findings(context, "VolumeConflict", _kept_out_by_volume)


def spread_leaves_pending(context: AdviceContext) -> Iterator[Finding]:
    return _findings(context, "SpreadLeavesPending", _kept_out_by_spread)


def room_can_be_made(context: AdviceContext) -> Iterator[Finding]:
    return _by_fate(context, "RoomCanBeMade", ", and ", set())


def no_room(context: AdviceContext) -> Iterator[Finding]:
    if any(fate.code == "NoRoom" for fate in context.pending_fates().values()):
        told = {finding.object for check in (volume_conflict, spread_leaves_pending) for finding in check(context)}
        yield from _by_fate(context, "NoRoom", ": ", told)


def notes(context: AdviceContext) -> Iterator[str]:
    yield from notes_on_stopped_searches(sum(fate.is_cut_short for fate in context.pending_fates().values()))


def _by_fate(context: AdviceContext, code: AdviceCode, joint: str, told: set[str]) -> Iterator[Finding]:
    """The workloads that are `told` have advice that says more."""
    fates = context.pending_fates()
    by_workload = defaultdict(list)
    for key in sorted(key for key, fate in fates.items() if fate.code == code):
        pod = context.snapshot.pods[key]
        by_workload[workload_of(context.snapshot, pod)].append(pod)
    for workload, (first, *rest) in by_workload.items():
        if workload.key not in told and workload in context.all_pods:
            fate = fates[first.key]
            others = f" Likewise {names(rest)}." if rest else ""
            yield Finding(
                code, workload.key, f"{first.name} is Pending{joint}{fate.message}{others}", fate.fix, 1 + len(rest)
            )


def _findings(
    context: AdviceContext, code: AdviceCode, diagnose: Callable[[AdviceContext, Pod], Diagnosis]
) -> Iterator[Finding]:
    for workload, pods in context.movable.items():
        # A gated pod has not been tried, and a nominated one is about to get its node.
        waiting = [pod for pod in pods if not (pod.node or pod.nominated or pod.shape.spec.scheduling_gates)]
        known: dict[object, Diagnosis] = {}
        stuck = []
        for pod in sorted(filter(context.in_scope, waiting), key=lambda pod: pod.name):
            alike = (pod.shape, pod.labels, pod.claim_volumes)
            if alike not in known:
                known[alike] = diagnose(context, pod)
            if known[alike]:
                stuck.append(pod)
        if stuck:
            evidence, fix = next(filter(None, known.values()))
            others = f" Likewise {names(stuck[1:])}." if stuck[1:] else ""
            yield Finding(code, workload.key, f"{stuck[0].name} is Pending{evidence}{others}", fix, len(stuck))


def _kept_out_by_volume(context: AdviceContext, pod: Pod) -> Diagnosis:
    if not pod.claim_volumes:
        return None
    disks = context.places.disks(pod)
    if not disks:
        return None
    nodes = context.nodes
    reach = context.places.reach(pod)
    results = context.scheduler.filter(pod)
    rest = [result for result in results if result.plugin not in ("VolumeBinding", "VolumeZone")]
    room = passing(nodes.ready, rest)
    if not room.any() or (room & reach).any():
        return None
    narrowest = min(disks, key=lambda disk: np.count_nonzero(disk.place.nodes))
    evidence = f": its {context.places.describe(narrowest)}."
    elsewhere = f"It would otherwise fit on {describe_nodes(nodes, room, as_zones=False)}."
    move = "move the data to a volume that another node can reach"
    if reach.any():
        fix = f"Make a node there fit the pod, or {move}."
        return f"{evidence} There, {_refusals(reach, rest)}. {elsewhere}", fix
    if not narrowest.place.nodes.any():
        return f"{evidence} {elsewhere}", f"Bring a node back where the volume is, or {move}."
    apart = next(disk for disk in disks if (narrowest.place.nodes & ~disk.place.nodes).any())
    evidence += f" Its {context.places.describe(apart)}. No node reaches all of its volumes."
    return evidence, "Move the data of one claim to a volume beside the other."


def _kept_out_by_spread(context: AdviceContext, pod: Pod) -> Diagnosis:
    scheduler = context.scheduler
    nodes = context.nodes
    if not any(rule.hard for rule in configured_constraints(scheduler.state, pod, scheduler.profile(pod))):
        return None
    results = scheduler.filter(pod)
    spread = [result for result in results if result.plugin == "PodTopologySpread"]
    rest = [result for result in results if result.plugin != "PodTopologySpread"]
    room = passing(nodes.ready, rest)
    allowed = passing(nodes.all, spread)
    if not room.any() or (room & allowed).any():
        return None
    why = next(result.why for result in spread if (room & ~result.allowed).any())
    evidence = (
        f", although there is room on {describe_nodes(nodes, room, as_zones=False)}. "
        f"A DoNotSchedule constraint forbids it: {why}."
    )
    soften = "change whenUnsatisfiable to ScheduleAnyway"
    if not allowed.any():
        return evidence, f"Add or label nodes so that the constraint has the domains that it asks for, or {soften}."
    place = describe_nodes(nodes, allowed)
    evidence += f" It allows only {place}, where {_refusals(allowed, rest)}."
    tolerated = passing(nodes.all, [result for result in rest if result.plugin == "TaintToleration"])
    if not (allowed & tolerated).any():
        return evidence, f"Set nodeTaintsPolicy: Honor, so that tainted nodes form no domain, or {soften}."
    return evidence, f"Make room in {place}, or {soften}."


def _refusals(among: Mask, results: list[FilterResult]) -> str:
    """Such as '2 nodes refuse it (cordoned) and 1 node refuses it (less than 2 cpu free)'."""
    parts = []
    for result, refusing in by_first_filter(among, results):
        number = int(np.count_nonzero(refusing))
        why = result.why_at(int(refusing.argmax())) if number == 1 else result.why
        verb = "refuses" if number == 1 else "refuse"
        parts.append(f"{counted(number, 'node')} {verb} it ({why})")
    return " and ".join(parts) or "no node is Ready"
