"""Serves the Pending pods in turn, and shares the work of searching among them."""

from collections import defaultdict
from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from dataclasses import replace as with_fields
from functools import cached_property, partial

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.quantities import Resources
from resettle.planning.checks.limits import run_limit_reached
from resettle.planning.commands.make_room import MakeRoom, NoRoom, leaving_pods_gone
from resettle.planning.placement.candidate_nodes import unusable_nodes
from resettle.planning.placement.pending_pods import what_filters_see
from resettle.planning.refusal import ObjectRef, Refusal, Remedy
from resettle.planning.room import reasons
from resettle.planning.room.movable import Movable
from resettle.planning.room.packing import in_the_way
from resettle.planning.room.search import RoomSearch
from resettle.planning.room.shortage import Shortage
from resettle.planning.room.waiting import stays_pending, too_early, waiting_pods, why_left_alone
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod

# Work is counted as in `search`, and only what leads to no move.
_MOST_WORK_FOR_POD = 4000
_SHARED_WORK = 8000
# Once that is used up, each pod still gets a short search, so that hard pods cannot starve easy ones.
_SHORT_SEARCH = 200
_MOST_WORK = 30_000
# A node is kept free of replacements for each of this many further pods.
_NEXT_IN_LINE = 4


@dataclass
class Rooms:
    commands: list[MakeRoom] = field(default_factory=list)
    blocked: dict[str, BlockedPod] = field(default_factory=dict)  # These pods stay Pending.


def make_rooms(simulation: Simulation, only: Container[str] | None = None) -> Rooms:
    """`only` has the keys of the Pending pods to serve. The simulation is left as it was."""
    rooms = Rooms()
    with simulation.trial():
        for rule in simulation.rules.making_room:
            if pods := [pod for pod in waiting_pods(simulation, rule) if only is None or pod.key in only]:
                with leaving_pods_gone(simulation) as leaving:
                    _Queue(simulation, rule, leaving, rooms).serve(pods)
    return rooms


class _Queue:
    """It applies the moves that it finds."""

    def __init__(self, simulation: Simulation, rule: Rule, leaving: list[Pod], rooms: Rooms) -> None:
        self._simulation = simulation
        self._scheduler = simulation.scheduler
        self._rule = rule
        self._leaving = leaving
        self._rooms = rooms
        self._usable = self._scheduler.nodes.all
        for harm in simulation.part(unusable_nodes):
            self._usable = self._usable & ~harm.nodes
        self._cause = in_the_way(rule, self._usable).cause
        self._work = 0
        self._stack: list[Pod] = []  # The next pod to serve is the last.
        self._untried: set[str] = set()
        self._known: dict[Hashable, MakeRoom | NoRoom] = {}  # This holds until the next move.
        self._failed: dict[bytes, list[Resources]] = defaultdict(list)  # This has requests, by the nodes that suit.

    @cached_property
    def _movable(self) -> Movable:
        return Movable(self._simulation, self._rule, self._usable)

    def serve(self, pods: list[Pod]) -> None:
        """A pod that would lose its room to another gets a new turn, once that one may have been served."""
        while pods:
            served = len(self._rooms.commands)
            self._untried = {pod.key for pod in pods}
            behind_others = []
            self._stack = pods[::-1]
            while self._stack:
                pod = self._stack.pop()
                self._untried.discard(pod.key)
                if pod.bound_key in self._scheduler.state.pods:
                    continue
                taker = self._serve(pod)
                if taker and self._goes_first(taker, pod):
                    self._stack += [pod, taker]
                    self._known.pop(what_filters_see(self._scheduler, pod), None)
                elif taker:
                    behind_others.append(pod)
            pods = behind_others if len(self._rooms.commands) > served else []

    def _goes_first(self, taker: Pod, pod: Pod) -> bool:
        return taker.key in self._untried and taker.shape.priority >= pod.shape.priority

    def _serve(self, pod: Pod) -> Pod | None:
        """Return the other Pending pod that would take its room, if that is what keeps it waiting."""
        if refusal := why_left_alone(self._simulation, pod):
            self._stays(pod, refusal)
            return None
        alike = what_filters_see(self._scheduler, pod)
        early = too_early(self._simulation, self._rule, pod)
        result = self._known.get(alike)
        if result is None or (isinstance(result, MakeRoom) and not early):
            result = self._known[alike] = self._room_for(pod, is_only_asked=bool(early))
        if isinstance(result, NoRoom):
            self._stays(pod, result.refusal)
            return result.taker
        if early:
            self._stays(pod, _with_preview(early, result))
        else:
            self._keep(result)
        return None

    def _room_for(self, pod: Pod, is_only_asked: bool) -> MakeRoom | NoRoom:
        simulation = self._simulation
        shortage = Shortage(self._scheduler, pod, self._usable)
        if shortage.fits.any():
            return NoRoom(reasons.why_no_moves_are_needed(simulation, shortage, self._leaving))
        if refusal := reasons.why_hopeless(simulation, shortage, self._usable):
            return NoRoom(refusal)
        movable = self._movable
        max_moves = self._rule.strategy.settings.max_moves
        why = partial(reasons.why_none_was_found, simulation, shortage, movable, max_moves)
        is_possible = movable.within(shortage, max_moves, directly=False).any()
        if not is_possible or not movable.any_fits_elsewhere:
            return NoRoom(why(has_stopped=False))
        if refusal := run_limit_reached(simulation):
            return NoRoom(refusal.preceded_by("no room was looked for, since "))
        most_work = self._work_for(shortage)
        if not most_work:
            return NoRoom(why(has_stopped=True))

        search = RoomSearch(simulation, self._rule, movable, shortage, self._leaving, most_work)
        command = search.run(self._nodes_to_spare(shortage), yields_to=lambda taker: self._goes_first(taker, pod))
        self._work += search.wasted if command and not is_only_asked else search.work
        if command:
            return command
        if search.failure is None or search.failure.taker is None:
            self._failed[_suiting(shortage)].append(shortage.wanted)
        if search.failure is None:
            return NoRoom(why(has_stopped=search.is_cut_short))
        refusal = self._within_one_run(search.failure.refusal)
        if search.is_cut_short:
            refusal = refusal.preceded_by("the search for room stopped early. So far, ")
            refusal = replace(refusal, reason="SearchStopped")
        return search.failure._replace(refusal=refusal)

    def _nodes_to_spare(self, first: Shortage) -> frozenset[str]:
        """The scheduler prefers the emptiest nodes, which are the very ones that the next pods in line need."""
        if not self._simulation.steers or not self._stack:
            return frozenset()
        following = (
            pod for pod in self._stack[: -_NEXT_IN_LINE - 1 : -1] if pod.bound_key not in self._scheduler.state.pods
        )
        chosen: list[int] = []
        for shortage in (first, *(Shortage(self._scheduler, pod, self._usable) for pod in following)):
            if (node := self._movable.likeliest(shortage, chosen)) is not None:
                chosen.append(node)
        return frozenset(self._scheduler.nodes.names[node] for node in chosen if len(chosen) > 1)

    def _work_for(self, shortage: Shortage) -> int:
        share = min(_MOST_WORK_FOR_POD, (_SHARED_WORK - self._work) // 2)
        if share > _SHORT_SEARCH:
            return share
        # A pod most likely fares no better than a smaller one that suits the same nodes.
        for smaller in self._failed[_suiting(shortage)]:
            if all(shortage.wanted.get(resource, 0) >= amount for resource, amount in smaller.items()):
                return 0
        return _SHORT_SEARCH if self._work < _MOST_WORK else 0

    def _within_one_run(self, refusal: Refusal) -> Refusal:
        """A limit that the moves for one pod reach by themselves stops every later run too."""
        if refusal.remedy is not Remedy.RAISE_LIMIT:
            return refusal
        remedy = refusal.remedy if self._simulation.evictions.total else Remedy.ALLOW_MORE_MOVES
        return replace(refusal, remedy=remedy, setting=None)

    def _keep(self, command: MakeRoom) -> None:
        self._rooms.commands.append(with_fields(command, moves=tuple(move.without_landing() for move in command.moves)))
        for move in command.moves:
            self._simulation.apply(move)
            for pod in move.lets_in:
                self._rooms.blocked.pop(pod.api_key, None)
        self._movable.have_moved(move.pod for move in command.moves)
        self._known = {}

    def _stays(self, pod: Pod, refusal: Refusal) -> None:
        self._rooms.blocked[pod.key] = stays_pending(self._simulation, pod, self._cause, refusal)


def _suiting(shortage: Shortage) -> bytes:
    return b"".join(mask.tobytes() for mask in (shortage.nodes, *(each.allowed for each in shortage.conflicts)))


def _with_preview(early: Refusal, command: MakeRoom) -> Refusal:
    room = command.moves[0].room_for
    assert room
    template = " After that, {moves:move} would make room on {node}."
    return early.followed_by(template, moves=len(command.moves), node=ObjectRef("Node", room.node))
