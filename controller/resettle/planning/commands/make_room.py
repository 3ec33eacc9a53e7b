"""Makes room for one Pending pod: all of the pods in its way move, or none does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.workloads import workload_of
from resettle.planning.judge import judge
from resettle.planning.placement.pending_pods import PendingPods
from resettle.planning.placement.placer import Placer
from resettle.planning.plan import Command
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.room.packing import Packer, Room, in_the_way
from resettle.planning.room.waiting import why_left_alone
from resettle.planning.rules import Rule, RuleViolation
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, PlannedMove, Verdict
from resettle.scheduler.arrays import Mask

_OF_ANOTHER_TEAM = "a pod of another namespace is in its way, and cannot move."


class NoRoom(NamedTuple):
    refusal: Refusal  # This is about the Pending pod.
    blocked: BlockedPod | None = None  # This pod failed a check.
    taker: Pod | None = None  # This other Pending pod would get the room.


@dataclass(frozen=True)
class MakeRoom(Command):
    spared: frozenset[str] = frozenset()  # This is as in a Room.

    def verdict_on(self, simulation: Simulation, pod: Pod) -> Verdict | None:
        """The pod moves only while the moves that are left would still let the Pending pod run."""
        first = self.moves[0]
        assert first.room_for
        waiting = simulation.snapshot.pods.get(first.room_for.key)
        if waiting is None or waiting.uid != first.room_for.uid or not waiting.is_unschedulable:
            return None
        rule = next(each for each in simulation.rules if (each.name, each.profile) == first.cause[:2])
        with leaving_pods_gone(simulation) as leaving:
            scheduler = simulation.scheduler
            is_needed = not why_left_alone(simulation, waiting) and not scheduler.filtered(waiting).feasible.any()
            if not is_needed or first.room_for.node not in scheduler.nodes.index:
                return None
            now = ((scheduler.state.pods.get(move.pod.key), move.pod.uid) for move in self.moves)
            rest = tuple(each for each, uid in now if each and each.uid == uid and not each.terminating)
            if pod not in rest:
                return None
            room = Room(first.room_for, rest, self.spared)
            result = plan_room(simulation, rule, room, Packer(simulation, rule), leaving)
        if isinstance(result, MakeRoom) and pod is rest[0]:
            return result.moves[0]
        if isinstance(result, MakeRoom):
            template = "{earlier.key} was to move before it, and has not."
            refusal = refuse("LimitReached", Remedy.RUN_AGAIN, template, earlier=ObjectRef.of_pod(rest[0]))
        elif result.blocked and result.blocked.pod is pod:
            return result.blocked
        else:
            template = "{waiting.key} would stay Pending: "
            refusal = result.refusal.preceded_by(template, waiting=ObjectRef.of_pod(waiting))
        return BlockedPod(pod, workload_of(simulation.snapshot, pod), first.cause, refusal)

    def keeps_order_with(self, other: Command) -> bool:
        return True


@contextmanager
def leaving_pods_gone(simulation: Simulation) -> Iterator[list[Pod]]:
    """A Pending pod can wait for the room of a pod that is terminating, so no other pod must move in its place."""
    leaving = [pod for pod in simulation.part(Placer).all_terminating if pod.leaves_soon(simulation.snapshot.taken_at)]
    with simulation.scheduler.state.supposing(removed=leaving):
        yield leaving


def plan_room(simulation: Simulation, rule: Rule, room: Room, packer: Packer, leaving: list[Pod]) -> MakeRoom | NoRoom:
    """Call it with the `leaving` pods gone. The simulation is left as it was."""
    result = _judge_in_turn(simulation, rule, room, packer, leaving)
    if isinstance(result, Room):
        # A live run judges the moves again as a room of their own, so they must pass as one.
        result = _judge_in_turn(simulation, rule, result, packer, leaving)
    return _does_not_fit(room) if isinstance(result, Room) else result


def _judge_in_turn(
    simulation: Simulation, rule: Rule, room: Room, packer: Packer, leaving: list[Pod]
) -> MakeRoom | NoRoom | Room:
    """Return another room if the pod gets a node after only some of the moves, or gets another node."""
    waiting = room.waiting
    node = ObjectRef("Node", waiting.node)
    moves: list[PlannedMove] = []
    with simulation.trial():
        for index, pod in enumerate(room.pods):
            rest = Room(waiting, room.pods[index:])
            packing = packer.pack(rest)
            if not packing.is_complete:
                break
            harmless = packer.harmless_nodes(rest, packing)
            # A replacement cannot wait for room, so it is judged on the cluster as that is.
            with simulation.scheduler.state.supposing(added=leaving):
                verdict = _judge(simulation, rule, pod, room, harmless)
            if isinstance(verdict, BlockedPod):
                start = "moves would make room on {room}, but "
                return NoRoom(stays_in_the_way(simulation, pod, verdict.refusal, start, node), blocked=verdict)
            move = _with_pending_pods(simulation, rule, verdict, waiting)
            if isinstance(move, Refusal):
                return NoRoom(move)
            simulation.apply(move)
            moves.append(move)
            if move.completes_room:
                break
    bound = next((pod for move in moves for pod in move.lets_in if pod.key == waiting.bound_key), None)
    if bound and (bound.node, len(moves)) == (waiting.node, len(room.pods)):
        return MakeRoom(tuple(moves), spared=room.spared)
    if bound:
        return Room(replace(waiting, node=bound.node), room.pods[: len(moves)], room.spared)
    if taker := next((each for move in moves for each in move.lets_in), None):
        template = "the scheduler would give the room that moves could make on {node} to {taker.key} first."
        refusal = refuse("NoNodeFits", Remedy.ADD_ROOM, template, node=node, taker=ObjectRef.of_pod(taker))
        return NoRoom(refusal, taker=simulation.snapshot.pods[taker.api_key])
    return _does_not_fit(room)


def _does_not_fit(room: Room) -> NoRoom:
    template = "the pods that would have to leave {node} do not all fit elsewhere."
    return NoRoom(refuse("NoNodeFits", Remedy.ADD_ROOM, template, node=ObjectRef("Node", room.waiting.node)))


def stays_in_the_way(simulation: Simulation, pod: Pod, refusal: Refusal, start: str, room: ObjectRef) -> Refusal:
    """Return a running pod's refusal as the Pending pod's. `start` may name the node as {room}."""
    refusal = refusal.preceded_by(start + "{blocker.key} stays: ", room=room, blocker=ObjectRef.of_pod(pod))
    return replace(refusal, concerns=workload_of(simulation.snapshot, pod)).only_for(pod.namespace, _OF_ANOTHER_TEAM)


def pending_pod(pod: Pod, told_to: str) -> str:
    """Name the pod for the team of a namespace, which must learn nothing of other namespaces."""
    return f"the Pending pod {pod.name}" if pod.namespace == told_to else "a Pending pod of another namespace"


def _judge(simulation: Simulation, rule: Rule, pod: Pod, room: Room, harmless: Mask) -> Verdict:
    nodes = simulation.scheduler.nodes
    verdict = judge(simulation, pod, [_violation(simulation, rule, pod, room.waiting, harmless)])
    if isinstance(verdict, BlockedPod) or not verdict.landing or not any(map(verdict.landing.could_win, room.spared)):
        return verdict
    elsewhere = harmless & ~nodes.only(nodes.index[name] for name in room.spared if name in nodes.index)
    sparing = judge(simulation, pod, [_violation(simulation, rule, pod, room.waiting, elsewhere)])
    return sparing if isinstance(sparing, PlannedMove) and sparing.surges >= verdict.surges else verdict


def _violation(simulation: Simulation, rule: Rule, pod: Pod, waiting: Pod, wanted: Mask) -> RuleViolation:
    who = pending_pod(waiting, pod.namespace)
    violation = in_the_way(rule, wanted, f"its move makes room on {waiting.node} for {who}")
    if wanted[simulation.scheduler.nodes.index[waiting.node]]:
        return violation
    # With steering the node is tainted in any case, which also keeps other new pods off it.
    return violation._replace(emptied_with=frozenset([waiting.node]))


def _with_pending_pods(simulation: Simulation, rule: Rule, move: PlannedMove, waiting: Pod) -> PlannedMove | Refusal:
    """Add the Pending pods that the scheduler would bind after the move, unless one of them would preempt."""
    pending = simulation.part(PendingPods)
    state = simulation.scheduler.state
    source = state.position(move.pod)
    could_before = pending.preempting_on(source)
    with simulation.trial([move]):
        preempting = pending.preempting_on(source)
        bound, rival = pending.let_in(move.pod, waiting, partial(_would_do_as_well, simulation, rule, waiting))
        with state.supposing(added=bound):
            preempting |= pending.preempting_on(source)
    if key := min(preempting.keys() - could_before.keys(), default=None):
        template = "once {moved.key} had left {node}, {pending.key} could preempt {victim.key} there."
        return refuse(
            "NoNodeFits",
            Remedy.ADD_ROOM,
            template,
            moved=ObjectRef.of_pod(move.pod),
            node=ObjectRef("Node", move.pod.node),
            pending=ObjectRef.of_key("Pod", key),
            victim=ObjectRef.of_pod(preempting[key]),
        )
    return replace(move, room_for=waiting, lets_in=bound, rival=rival)


def _would_do_as_well(simulation: Simulation, rule: Rule, waiting: Pod, other: Pod) -> bool:
    """Among equals, the scheduler's order cannot be seen. Either may get the room, if it would be made for either."""
    if other.shape.priority != waiting.shape.priority or not rule.in_scope(other):
        return False
    return simulation.part(why_left_alone, other) is None
