"""One try at a plan: goes over the misplaced pods again and again, until no further one can move."""

import heapq
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from resettle.model.pods import Pod
from resettle.model.workloads import Workload, workload_of
from resettle.planning.commands.empty_node import EmptyNode, nodes_to_empty, plan_emptying, plan_over_several_runs
from resettle.planning.commands.move_pod import MovePod, WaitForAutoscaler
from resettle.planning.fewest_moves import FewestMoves
from resettle.planning.judge import first_look, is_held_back, judge
from resettle.planning.order import Order, SortKey
from resettle.planning.plan import Command
from resettle.planning.refusal import ObjectRef, Remedy, refuse
from resettle.planning.room.queue import Rooms, make_rooms
from resettle.planning.rules import Rule, RuleViolation, Violations
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, PlannedMove, Verdict

_WOULD_MOVE_AGAIN = refuse(
    "WouldReturn", Remedy.RECONCILE_STRATEGIES, "another strategy would move its replacement again."
)
# The obstacles with these remedies end without any change to the workload or the policy.
_PASSING = (
    Remedy.WAIT,
    Remedy.WAIT_FOR_NEW_PODS,
    Remedy.WAIT_FOR_TIME,
    Remedy.RUN_AGAIN,
    Remedy.RAISE_LIMIT,
    Remedy.WAIT_FOR_BUDGET,
    Remedy.FINISH_ROLLOUT,
)
# Once a pass has found so many pods that could land well and are held back, the rest get a first look.
_MOST_HELD_BACK = 200
# Stands for a sequence of moves.
Progress = int
NO_MOVES: Progress = 0


class KnownVerdicts:
    """It is never emptied, and lasts for one plan.

    The last pass over the pods moves nothing, and another try begins with the moves of the one before.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._next: dict[Hashable, Progress] = {}
        self._verdicts: dict[tuple[Progress, str], Verdict] = {}
        self._first_looks: dict[tuple[Progress, str], BlockedPod | None] = {}
        self._broken: dict[Progress, dict[str, Violations]] = {NO_MOVES: {}}
        self._rooms: dict[Progress, Rooms] = {}

    def after(self, progress: Progress, move: PlannedMove) -> Progress:
        step = (progress, move.pod.key, move.to, move.cause.profile, move.cause.strategy)
        return self._next.setdefault(step, len(self._next) + 1)

    def broken_by(self, pod: Pod, progress: Progress) -> Violations:
        """Only those before the first move are kept, as every try starts with them, and those after the latest."""
        if progress not in self._broken:
            self._broken = {NO_MOVES: self._broken[NO_MOVES], progress: {}}
        known = self._broken[progress]
        if pod.key not in known:
            known[pod.key] = self._simulation.rules.broken_by(pod)
        return known[pod.key]

    def first_look(self, pod: Pod, violations: list[RuleViolation], progress: Progress) -> BlockedPod | None:
        key = (progress, pod.key)
        if key not in self._first_looks:
            self._first_looks[key] = first_look(self._simulation, pod, violations)
        return self._first_looks[key]

    def on(self, pod: Pod, violations: list[RuleViolation], progress: Progress) -> Verdict:
        """The simulation must have had just these moves. A move comes without its landing."""
        key = (progress, pod.key)
        if key not in self._verdicts:
            verdict = judge(self._simulation, pod, violations)
            self._verdicts[key] = verdict.without_landing() if isinstance(verdict, PlannedMove) else verdict
        return self._verdicts[key]

    def rooms(self, only: frozenset[str] | None, progress: Progress) -> Rooms:
        if progress not in self._rooms:
            self._rooms[progress] = make_rooms(self._simulation, only)
        return self._rooms[progress]


@dataclass(frozen=True)
class Adjustments:
    """How this try is to differ from the first. Pods are given by their keys."""

    cheapest_first: bool = False
    postponed: tuple[frozenset[str], ...] = ()  # Each group goes after all other pods, and after the group before.
    barred: frozenset[str] = frozenset()  # These stay, although they pass every check.
    only: frozenset[str] | None = None  # If set, no other pod is looked at.
    in_full: frozenset[str] = frozenset()  # These get more than a first look.


class _Queued(NamedTuple):
    sort_key: SortKey
    key: str
    pod: Pod
    violations: Violations  # As they were when it was queued.


class Search:
    """It applies each command that it keeps, so run it inside a `trial` of the simulation."""

    def __init__(self, simulation: Simulation, adjustments: Adjustments, verdicts: KnownVerdicts) -> None:
        self._simulation = simulation
        self._verdicts = verdicts
        self._progress = NO_MOVES
        self._adjustments = adjustments
        self.order = Order(simulation, adjustments.cheapest_first)
        self._moved: set[str] = set()  # The keys of the originals and of their replacements: each moves once.
        self._fewest_moves = FewestMoves(simulation, self.order)
        self._spread: set[tuple[Rule, Workload]] = set()
        self._emptied_together: set[Rule] = set()
        self._over_limit: dict[Rule, list[str]] = {}  # The nodes that a limit keeps in use, the emptiest first.
        self._made_room_at: Progress | None = None
        self._held_back = 0
        self._pending: dict[str, BlockedPod] = {}
        self.commands: list[Command] = []
        self.blocked: dict[str, BlockedPod] = {}

    def run(self) -> None:
        postponed = self._adjustments.postponed
        # A pod that does not run at all comes before those that are only misplaced.
        self._make_room()
        for turn in range(len(postponed) + 1):
            waiting = frozenset[str]().union(*postponed[turn:])
            # The last pass moves nothing, so its reasons hold for the cluster as the plan leaves it.
            while self._one_pass(waiting):
                pass
        while self._make_room():
            while self._one_pass(frozenset()):
                pass
        # This comes last, so that no pod lands on the node that is left half empty.
        for rule, nodes in self._over_limit.items():
            command, blocked = plan_over_several_runs(self._simulation, rule, nodes, self._moved)
            for each in blocked:
                if each.pod.key not in self.blocked or self.blocked[each.pod.key].cause.strategy == rule.name:
                    self.blocked[each.pod.key] = each
            if command:
                self._keep(command)
        self.blocked |= self._pending

    def ask_for_new_nodes(self) -> None:
        """Last of all, one pod of each workload that fits nowhere may be evicted, for an autoscaler to act on."""
        served: set[Workload] = set()
        for key in sorted(self.blocked):
            blocked = self.blocked[key]
            if blocked.refusal.remedy is Remedy.EVICT_FOR_NEW_NODE and blocked.workload not in served:
                served.add(blocked.workload)
                if verdict := WaitForAutoscaler.verdict_on(self._simulation, blocked.pod):
                    self._take(WaitForAutoscaler, verdict)

    def apply(self, move: PlannedMove) -> None:
        """Neither the pod nor its replacement moves again."""
        self._simulation.apply(move)
        self._progress = self._verdicts.after(self._progress, move)
        self.blocked.pop(move.pod.key, None)
        self._moved.add(move.pod.key)
        if move.replacement:
            self._moved.add(move.replacement.key)
        self._moved.update(pod.key for pod in move.lets_in)

    def _make_room(self) -> bool:
        """Return whether any pod moved."""
        if self._made_room_at == self._progress:
            return False
        rooms = self._verdicts.rooms(self._adjustments.only, self._progress)
        for command in rooms.commands:
            self._keep(command)
        self._pending = rooms.blocked
        self._made_room_at = self._progress
        return bool(rooms.commands)

    def _one_pass(self, skipping: frozenset[str]) -> bool:
        """Whether any pod moved."""
        queue = self._queue(skipping)
        commands_before = len(self.commands)
        tried_nodes: set[tuple[Rule, str]] = set()
        self.blocked = {}
        self._over_limit = {}
        self._held_back = 0
        while queue:
            queued_as, _, pod, violations = heapq.heappop(queue)
            if pod.key in self._moved:
                continue
            if len(self.commands) > commands_before:
                # The moves since it was queued may have mended its fault, or made it less urgent than others.
                violations = self._verdicts.broken_by(pod, self._progress)
                if not violations:
                    continue
                sort_key = self.order.key(pod, violations)
                if sort_key > queued_as:
                    heapq.heappush(queue, _Queued(sort_key, pod.key, pod, violations))
                    continue
            if self._spread_workload(pod, violations, skipping):
                # If it is not among those that have moved, it may still be misplaced.
                heapq.heappush(queue, _Queued(queued_as, pod.key, pod, violations))
                continue
            if violations.of_pod:
                self._take(MovePod, self._verdict_on(pod, violations.of_pod))
            for rule, *_ in violations.of_node:
                if self._simulation.steers and rule not in self._emptied_together:
                    self._empty_together(rule, [pod, *(each.pod for each in sorted(queue))])
                if pod.key not in self._moved and (rule, pod.node) not in tried_nodes:
                    tried_nodes.add((rule, pod.node))
                    self._try_to_empty(rule, pod.node)
        return len(self.commands) > commands_before

    def _verdict_on(self, pod: Pod, violations: list[RuleViolation]) -> Verdict:
        needs_full_look = self._held_back < _MOST_HELD_BACK or pod.key in self._adjustments.in_full
        stays = None if needs_full_look else self._verdicts.first_look(pod, violations, self._progress)
        verdict = stays or self._verdicts.on(pod, violations, self._progress)
        self._held_back += is_held_back(verdict)
        return verdict

    def _spread_workload(self, pod: Pod, violations: Violations, skipping: frozenset[str]) -> bool:
        """Moves as few of the workload's pods as will spread it over several keys. Whether any moved."""
        rule, violation, *_ = violations.all[0]
        if not violation.has_several_keys:
            return False
        workload = workload_of(self._simulation.snapshot, pod)
        if (rule, workload) in self._spread:
            return False
        self._spread.add((rule, workload))
        if self._simulation.workloads.of(pod).size == 1:
            return False  # An only replica has no order to search, and `_take` must ask whether a spare would do.
        pods = self._simulation.workloads.of(pod).pods
        keys = {each.key for each in pods} - self._moved - skipping - self._adjustments.barred
        free = [each for each in pods if each.key in keys]
        moves = self._fewest_moves.among(free, rule)
        for move in moves:
            self._keep(MovePod((move,)))
        return bool(moves)

    def _queue(self, skipping: frozenset[str]) -> list[_Queued]:
        only = self._adjustments.only
        queue = []
        for pod in self._simulation.rules.suspects():
            if pod.key in self._moved or pod.key in skipping or (only is not None and pod.key not in only):
                continue
            if violations := self._verdicts.broken_by(pod, self._progress):
                queue.append(_Queued(self.order.key(pod, violations), pod.key, pod, violations))
        return sorted(queue)

    def _take(self, kind: type[Command], verdict: Verdict) -> None:
        """Keeps the move as a command of this kind, or notes why the pod stays."""
        if isinstance(verdict, BlockedPod):
            self.blocked[verdict.pod.key] = verdict
        elif verdict.pod.key in self._adjustments.barred:
            self.blocked[verdict.pod.key] = verdict.blocked_by(_WOULD_MOVE_AGAIN)
        elif spare := self._spare_replica_for(verdict):
            template = "it is its workload's only replica, and {spare.key} can fix this with no downtime once it moves."
            refusal = refuse("Protected", Remedy.WAIT, template, spare=ObjectRef.of_pod(spare.pod))
            self.blocked[verdict.pod.key] = verdict.blocked_by(refusal.as_transient(spare.refusal.transient))
        else:
            self._keep(kind((verdict.without_landing(),)))

    def _spare_replica_for(self, move: PlannedMove) -> BlockedPod | None:
        """Return a pod that could move in an only replica's place, and has only to wait."""
        if not move.downtime or move.cause.violation.rank is None:
            return None
        faults = self._shared_faults(move.pod)
        for other in self.blocked.values():
            is_spare = _only_waits(other) and self._simulation.workloads.of(other.pod).size > 1
            if is_spare and not faults.isdisjoint(self._shared_faults(other.pod)) and self._could_land(other):
                return other
        return None

    def _could_land(self, waiting: BlockedPod) -> bool:
        """A first look does not tell whether the pod would move once its wait is over."""
        if not waiting.refusal.is_first_look:
            return True
        violations = self._verdicts.broken_by(waiting.pod, self._progress).of_pod
        verdict = self._verdicts.on(waiting.pod, violations, self._progress)
        return isinstance(verdict, PlannedMove) or _only_waits(verdict)

    def _shared_faults(self, pod: Pod) -> set[tuple[Rule, Hashable]]:
        rules = (each.rule for each in self._simulation.rules.broken_by(pod).of_pod)
        return {(rule, fault.key) for rule in rules if (fault := rule.strategy.shared_fault(pod))}

    def _empty_together(self, rule: Rule, in_order: list[Pod]) -> None:
        self._emptied_together.add(rule)
        rules = self._simulation.rules
        waiting = (pod for pod in in_order if pod.key not in self._moved)
        on_nodes_to_empty = (pod for pod in waiting if any(each.rule is rule for each in rules.broken_by(pod).of_node))
        emptiest_first = list(dict.fromkeys(pod.node for pod in on_nodes_to_empty))
        chosen = nodes_to_empty(self._simulation, rule, emptiest_first, self._moved)
        # Planned afresh, so that the first pods too are spread over all the nodes that stay.
        for node in chosen:
            result = plan_emptying(self._simulation, rule, node, self._moved, frozenset(chosen))
            if isinstance(result, EmptyNode):
                self._keep(result)

    def _try_to_empty(self, rule: Rule, node: str) -> None:
        result = plan_emptying(self._simulation, rule, node, self._moved)
        if isinstance(result, EmptyNode):
            self._keep(result)
            return
        if any(blocked.refusal.remedy in (Remedy.RAISE_LIMIT, Remedy.WAIT_FOR_NEW_PODS) for blocked in result):
            self._over_limit.setdefault(rule, []).append(node)
        for blocked in result:
            # A pod's own violation is the more pressing one to report.
            self.blocked.setdefault(blocked.pod.key, blocked)

    def _keep(self, command: Command) -> None:
        self.commands.append(command)
        for move in command.moves:
            self.apply(move)


def _only_waits(blocked: BlockedPod) -> bool:
    return blocked.refusal.transient or blocked.refusal.remedy in _PASSING
