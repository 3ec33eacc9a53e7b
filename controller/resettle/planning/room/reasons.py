"""Says what is lacking, where no moves would let a Pending pod run."""

import numpy as np
from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.quantities import Resources, show_amount
from resettle.model.workloads import workload_of
from resettle.planning.commands.make_room import stays_in_the_way
from resettle.planning.placement.candidate_nodes import rejections, unusable_nodes
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.room.movable import Movable
from resettle.planning.room.shortage import Shortage, largest_first
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.indexes import placeholders
from resettle.scheduler.reach import describe_nodes
from resettle.wording import counted

_OF_SAME_WORKLOAD = refuse("NoNodeFits", Remedy.ADD_ROOM, "no pod of a workload moves while another is Pending.")


def why_no_moves_are_needed(simulation: Simulation, shortage: Shortage, leaving: list[Pod]) -> Refusal:
    """Call it for a pod that fits with the `leaving` pods gone."""
    scheduler = simulation.scheduler
    nodes = describe_nodes(scheduler.nodes, shortage.fits, as_zones=False)
    with scheduler.state.supposing(added=leaving):
        fits_now = scheduler.filtered(shortage.pod).feasible.any()
    if fits_now:
        template = "it fits on {nodes} as things are. If it stays Pending, its events tell why."
    else:
        template = "it will fit on {nodes}, once the pods that are terminating are gone."
    # A run that has freed this room looks again, since the room may not do for all pods that fit it.
    return refuse("Waiting", Remedy.NONE, template, nodes=nodes).as_transient(bool(simulation.history.moved))


def why_hopeless(simulation: Simulation, shortage: Shortage, usable: Mask) -> Refusal | None:
    """Return what no move can change, if that keeps the pod Pending."""
    if not shortage.nodes.any():
        nodes = simulation.scheduler.nodes
        rejected = rejections(nodes, nodes.all, shortage.lasting, simulation.part(unusable_nodes))
        template = "no node would take it, whichever pods were moved ({rejected})." if rejected else "there is no node."
        return refuse("NoNodeFits", Remedy.ADD_ROOM, template, rejected=rejected)
    for resource, wanted in shortage.wanted.items():
        free = int(np.maximum(wanted - shortage.lack[resource], 0).sum(where=usable))
        if free < wanted:
            template = "it needs {wanted}, and all nodes together have {free} free."
            amount = show_amount(resource, free) if free else "none"
            refusal = refuse("NoNodeFits", Remedy.ADD_ROOM, template, wanted=_shown({resource: wanted}), free=amount)
            return _with_placeholders(simulation, refusal, {resource: wanted})
    return None


def why_none_was_found(
    simulation: Simulation, shortage: Shortage, movable: Movable, max_moves: int, has_stopped: bool
) -> Refusal:
    refusal = _why_nearest_node_fails(simulation, shortage, movable, max_moves)
    if has_stopped:
        return replace(refusal.preceded_by("the search for room stopped early. "), reason="SearchStopped", until=None)
    return refusal.preceded_by("no room can be made. ")


def notes_on_stopped_searches(count: int) -> list[str]:
    note = f"The search for room stopped early for {counted(count, 'Pending pod')}. Moves might still help them."
    return [note] if count else []


def _why_nearest_node_fails(simulation: Simulation, shortage: Shortage, movable: Movable, max_moves: int) -> Refusal:
    state = simulation.scheduler.state
    node = movable.nearest(shortage, directly=False)[0]
    name = ObjectRef("Node", state.nodes.names[node])
    lack = shortage.lack_on(node)
    conflicts = (result.why for result in shortage.conflicts if not result.allowed[node])
    causes = [*([f"{_shown(lack)} too little"] if lack else []), *conflicts]
    start = "The nearest node is {room} ({causes}), where "

    moves = int(shortage.fewest_conflicts[node])
    needed = _cheapest_to_free(simulation, shortage, movable, node) if moves <= max_moves else {}
    blocker = max(needed, key=lambda key: _how_lasting(needed[key]), default=None)
    if blocker and (own := needed[blocker]):
        pod = state.pods[blocker]
        if workload_of(simulation.snapshot, pod) == workload_of(simulation.snapshot, shortage.pod):
            own = _OF_SAME_WORKLOAD
        refusal = stays_in_the_way(simulation, pod, own, start, name)
    elif (moves := max(moves, len(needed))) > max_moves:
        template = start + "it would take {moves:move}, more than maxMoves ({most})."
        refusal = refuse("LimitReached", Remedy.ALLOW_MORE_MOVES, template, moves=moves, room=name, most=max_moves)
        refusal = refusal.lifted_by("strategies.pendingPods.maxMoves", moves)
    else:
        template = start + "no way was found for enough pods to go elsewhere together."
        refusal = refuse("NoNodeFits", Remedy.ADD_ROOM, template, room=name)
    refusal = refusal.followed_by("", causes="; ".join(causes))
    return _with_placeholders(simulation, refusal, lack) if refusal.reason == "NoNodeFits" else refusal


def _cheapest_to_free(
    simulation: Simulation, shortage: Shortage, movable: Movable, node: int
) -> dict[str, Refusal | None]:
    """Return the keys of enough pods to make room on the node, each with what keeps it there."""
    needed = shortage.must_leave(node)
    on_node = simulation.scheduler.state.on_node[node].values()
    others = largest_first([pod for pod in on_node if pod not in needed], shortage.lack_on(node))
    refusals = {pod.key: movable.obstacle(pod) or movable.why_no_node(pod) for pod in (*needed, *others)}
    # A pod that only lacks a node comes before a protected one, and one that nothing would free comes last.
    for pod in sorted(others, key=lambda pod: _how_lasting(refusals[pod.key])):
        if any(pod.holds(resource) for resource in shortage.lack_without(node, needed)):
            needed.append(pod)
    return {pod.key: refusals[pod.key] for pod in needed}


def _how_lasting(refusal: Refusal | None) -> int:
    if refusal is None:
        return 0
    if refusal.reason == "NoNodeFits":
        return 1
    return 3 if refusal.remedy is Remedy.NONE else 2


def _with_placeholders(simulation: Simulation, refusal: Refusal, lack: Resources) -> Refusal:
    """Overprovisioning fills the nodes on purpose, so a cluster that looks full may have room to spare."""
    for resource in lack:
        total, workloads = simulation.part(_held_by_placeholders, resource)
        if total:
            template = (
                " Placeholder pods of negative priority hold {held} ({placeholders}). "
                "resettle moves no pod that would have to preempt them."
            )
            return refusal.followed_by(template, held=_shown({resource: total}), placeholders=workloads)
    return refusal


def _held_by_placeholders(simulation: Simulation, resource: str) -> tuple[int, list[ObjectRef]]:
    pods = [pod for pod in placeholders(simulation.scheduler.state) if pod.node and pod.holds(resource)]
    workloads = sorted({workload_of(simulation.snapshot, pod) for pod in pods})
    references = [ObjectRef(each.kind, each.key, each.namespace) for each in workloads]
    return sum(pod.holds(resource) for pod in pods), references


def _shown(amounts: Resources) -> str:
    names = {"pods": "pod slot"}
    return " and ".join(f"{show_amount(name, amount)} {names.get(name, name)}" for name, amount in amounts.items())
