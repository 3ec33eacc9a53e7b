"""Looks for the fewest and cheapest moves that let one Pending pod run. The search is bounded."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.planning.commands.make_room import MakeRoom, NoRoom, plan_room
from resettle.planning.order import SortKey
from resettle.planning.room.movable import Movable
from resettle.planning.room.packing import Packing, Room
from resettle.planning.room.shortage import Covers, Shortage, largest_first
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation

T = TypeVar("T")
# The costs of the sets on this many nodes are compared at a time. The nodes that lack least come first.
_NODES_AT_A_TIME = 6
_MOST_SETS_ON_NODE = 30
# These keep the ways with few moves from using up all of the work, where only more moves would do.
_MOST_ROOMS_OF_SIZE = 60
_MOST_WAYS_TO_HELP = 12
# Work is counted in runs of the scheduler's filters. Judging one move costs about this many.
_WORK_OF_MOVE = 10
# With these checks failed, no other pods could move either.
_FOR_ALL_PODS = ("few_nodes_are_unready", "cluster_is_not_halted", "policy_is_not_frozen")


class _OutOfWork(Exception):
    pass


class RoomSearch:
    def __init__(
        self,
        simulation: Simulation,
        rule: Rule,
        movable: Movable,
        shortage: Shortage,
        leaving: list[Pod],
        most_work: int,
    ) -> None:
        self.failure: NoRoom | None = None  # This tells of the best set that would have fitted.
        self.is_cut_short = False
        self.wasted = 0  # This is the work on sets that have failed.
        self._simulation = simulation
        self._state = simulation.scheduler.state
        self._rule = rule
        self._movable = movable
        self._packer = movable.packer
        self._shortage = shortage
        self._leaving = leaving
        self._most_work = most_work
        self._own_work = -self._packer.placements
        self._has_direct_sets = movable.within(shortage, rule.strategy.settings.max_moves, directly=True).any()
        self._tried: set[tuple[str, ...]] = set()
        # By their number of moves: the sets in which some pod finds no node.
        self._stuck: dict[int, list[tuple[Room, Packing]]] = defaultdict(list)
        self._with_help: dict[int, list[Room]] = defaultdict(list)  # This has those sets with more moves before.

    @property
    def work(self) -> int:
        return self._own_work + self._packer.placements

    def run(self, spared: frozenset[str], yields_to: Callable[[Pod], bool]) -> MakeRoom | None:
        """The search ends once it finds that a pod would take the room which it `yields_to`."""
        with suppress(_OutOfWork):
            for room in self._fewest_first():
                result = self._try(room._replace(spared=spared))
                if isinstance(result, MakeRoom):
                    return result
                self.wasted = self.work
                if result and (yields_to(result.taker) if result.taker else self._is_final(result)):
                    self.failure = result
                    self.is_cut_short = False
                    break
                self.failure = self.failure or result
        return None

    def _fewest_first(self) -> Iterator[Room]:
        for size in range(1, self._rule.strategy.settings.max_moves + 1):
            yield from self._rooms(size, directly=True)
            yield from self._while_work_is_spare(self._rooms_with_help(size))

    def _rooms_with_help(self, size: int) -> Iterator[Room]:
        # Each of these has a pod that fits nowhere. It is tried only to learn where it is stuck.
        yield from self._rooms(size - 1, directly=False)
        for room, packing in self._while_work_is_spare(self._stuck.pop(size - 1, ())):
            for longer in self._with_room_for_next(room, packing):
                self._with_help[len(longer.pods)].append(longer)
        yield from self._at_most(_MOST_ROOMS_OF_SIZE, sorted(self._with_help.pop(size, ()), key=self._cost))

    def _while_work_is_spare(self, items: Iterable[T]) -> Iterator[T]:
        """There are far more chains than direct moves, so half of the work is kept for larger sets of those."""
        for item in items:
            if 2 * self.work > self._most_work and self._has_direct_sets:
                self.is_cut_short = True
                return
            yield item

    def _try(self, room: Room) -> MakeRoom | NoRoom | None:
        key = (room.waiting.node, *(pod.key for pod in room.pods))
        if key in self._tried:
            return None
        self._tried.add(key)
        self._spend(1)
        packing = self._packer.pack(room)
        if not packing.is_complete:
            self._stuck[len(room.pods)].append((room, packing))
            return None
        self._own_work += _WORK_OF_MOVE * len(room.pods)
        return plan_room(self._simulation, self._rule, room, self._packer, self._leaving)

    def _is_final(self, failure: NoRoom) -> bool:
        # What this run's own moves hold up for a moment is no reason to choose other, dearer moves.
        if failure.refusal.transient and self._simulation.history.moved:
            return True
        check = failure.blocked.failed_check if failure.blocked else ""
        return check in _FOR_ALL_PODS or failure.refusal.facts.get("name") == "limits.perRun"

    def _rooms(self, size: int, directly: bool) -> Iterator[Room]:
        """Yield the sets of this size that would let the pod fit, once they had left."""
        names = self._state.nodes.names
        sets = self._sets(self._shortage, size, directly, is_sure=directly)
        for node, pods in self._at_most(_MOST_ROOMS_OF_SIZE, sets):
            yield Room(replace(self._shortage.pod, node=names[node]), tuple(sorted(pods, key=self._turn)))

    def _with_room_for_next(self, room: Room, packing: Packing) -> list[Room]:
        """Return the room with more moves before that of the pod which has found no node."""
        done = len(packing.replacements)
        stuck = room.pods[done]
        nodes = self._state.nodes
        among = self._packer.candidates(stuck).better & ~nodes.only([nodes.index[room.waiting.node]])
        spare = self._rule.strategy.settings.max_moves - len(room.pods)
        self._spend(1)
        # The later pods are left out too, so that none is chosen twice.
        with self._state.supposing(added=packing.replacements, removed=room.pods):
            shortage = Shortage(self._simulation.scheduler, self._packer.replacement(stuck), among)
            sets = (
                pods
                for size in range(1, spare + 1)
                for directly in (True, False)
                for _, pods in self._sets(shortage, size if directly else size - 1, directly, is_sure=False)
            )
            found = {tuple(pod.key for pod in pods): pods for pods in self._at_most(_MOST_WAYS_TO_HELP, sets)}
        return [Room(room.waiting, (*room.pods[:done], *pods, *room.pods[done:])) for pods in found.values()]

    def _sets(
        self, shortage: Shortage, size: int, directly: bool, is_sure: bool
    ) -> Iterator[tuple[int, tuple[Pod, ...]]]:
        """Yield nodes, each with a set of pods to leave. With `is_sure`, each pod is known to fit another node."""
        movable = self._movable
        if size == 0:
            return
        nodes = np.flatnonzero(movable.within(shortage, size, directly) & ~shortage.ruled_out)
        nearest_first = nodes[np.argsort(shortage.share[nodes], kind="stable")].tolist()
        for start in range(0, len(nearest_first), _NODES_AT_A_TIME):
            batch = nearest_first[start : start + _NODES_AT_A_TIME]
            corrections = -1
            seen = set()
            # A pod that turns out to fit nowhere may be in all of the sets, which then hide better ones.
            while corrections != movable.corrections:
                found = [(node, pods) for node in batch for pods in self._sets_on(shortage, node, size, directly)]
                corrections = movable.corrections
                for node, pods in sorted(found, key=lambda each: self._cost_of(each[1])):
                    key = (node, *(pod.key for pod in pods))
                    if key in seen or (is_sure and any(map(movable.why_no_node, pods))):
                        continue
                    seen.add(key)
                    if directly or not all(movable.may_move(pod, directly=True) for pod in pods):
                        yield node, pods

    def _sets_on(self, shortage: Shortage, node: int, size: int, directly: bool) -> list[tuple[Pod, ...]]:
        corrections = self._movable.corrections
        must = shortage.must_leave(node)
        found = []
        if any(map(self._movable.obstacle, must)):
            shortage.ruled_out[node] = True
        elif len(must) <= size and all(self._movable.may_move(pod, directly) for pod in must):
            lack = shortage.lack_without(node, must)
            others = largest_first([pod for pod in self._state.on_node[node].values() if pod not in must], lack)
            covers = Covers([pod for pod in others if self._movable.may_move(pod, directly)], lack, size - len(must))
            found = [(*must, *pods) for pods in self._at_most(_MOST_SETS_ON_NODE, covers)]
            self.is_cut_short |= covers.is_cut_short
        # Each pod is checked only once in a plan, and that spares all later searches this node.
        self._spend(int(corrections == self._movable.corrections))
        return found

    def _turn(self, pod: Pod) -> SortKey:
        """Lower priorities leave first, or the Pending pod could preempt them. Large pods pick their room first."""
        needs_help = not self._movable.may_move(pod, directly=True)
        return pod.shape.priority, needs_help, -pod.holds("cpu"), -pod.holds("memory")

    def _cost(self, room: Room) -> list[SortKey]:
        return self._cost_of(room.pods)

    def _cost_of(self, pods: Iterable[Pod]) -> list[SortKey]:
        return sorted(map(self._movable.cost, pods), reverse=True)

    def _at_most(self, most: int, items: Iterable[T]) -> Iterator[T]:
        rest = iter(items)
        yield from islice(rest, most)
        self.is_cut_short |= any(True for _ in rest)

    def _spend(self, work: int) -> None:
        self._own_work += work
        if self.work > self._most_work:
            self.is_cut_short = True
            raise _OutOfWork
