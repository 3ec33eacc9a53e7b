"""Makes a plan: searches for moves, and starts over where the result shows that another order would do better."""

from dataclasses import replace

from msgspec.structs import replace as with_values

from resettle.model.budgets import ALL_BUDGETS
from resettle.model.kinds import POD_AUTOSCALER
from resettle.model.snapshot import NEWEST_VERSION, Snapshot
from resettle.planning.checks.limits import too_many_unready_nodes
from resettle.planning.commands.empty_node import EmptyNode, plan_emptying
from resettle.planning.commands.move_pod import MovePod
from resettle.planning.judge import judge
from resettle.planning.obstacles import with_all_obstacles
from resettle.planning.plan import Plan
from resettle.planning.refusal import Refusal
from resettle.planning.restrictions import CLUSTER, Blocks
from resettle.planning.room.reasons import notes_on_stopped_searches
from resettle.planning.rules import Rule
from resettle.planning.search import Adjustments, KnownVerdicts, Search
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.strategies.base import Note, Tier
from resettle.strategies.node_taints import NodeTaintsStrategy
from resettle.wording import counted, listed

# Each try can cost as much as the first.
_MOST_TRIES = 6
# A plan with more moves than this is made again only if several of a sample of them would be made twice.
_MANY_MOVES = 500
_SAMPLE = 200
_SEVERAL = 2
_MOST_UNREADABLE = 5


def make_plan(simulation: Simulation, in_full: frozenset[str] = frozenset()) -> Plan:
    """The simulation is left as it was. The pods with the keys `in_full` get more than a first look."""
    adjustments = Adjustments(in_full=in_full)
    verdicts = KnownVerdicts(simulation)
    tries = 1
    while True:
        with simulation.trial():
            search = Search(simulation, adjustments, verdicts)
            search.run()
            adjusted = _adjust(simulation, search, adjustments) if tries < _MOST_TRIES else None
            if adjusted is None:
                search.blocked = with_all_obstacles(simulation, search.blocked)
                search.ask_for_new_nodes()
                has_surges = any(move.surges for each in search.commands for move in each.moves)
                return Plan(
                    commands=tuple(search.commands),
                    blocked=tuple(search.blocked[key] for key in sorted(search.blocked)),
                    notes=(*notes(simulation, has_surges), *_about_search(search)),
                    halt=cause_to_halt(simulation),
                )
        adjustments = adjusted
        tries += 1


def cause_to_halt(simulation: Simulation) -> Refusal | None:
    return too_many_unready_nodes(simulation) or simulation.restriction(CLUSTER, Blocks.EVERYTHING)


def _adjust(simulation: Simulation, search: Search, adjustments: Adjustments) -> Adjustments | None:
    """What to do otherwise in another try. None if this one is good."""
    met_a_limit = any(blocked.refusal.reason == "LimitReached" for blocked in search.blocked.values())
    if met_a_limit and search.commands and search.order.could_differ and not adjustments.cheapest_first:
        return replace(adjustments, cheapest_first=True)

    # Such a pod may only have moved too early, so first it is tried last.
    moving_twice = _moving_twice(simulation, search)
    suspects = frozenset(move.pod.key for move in moving_twice) | _blocking_others(search)
    to_postpone = suspects.difference(*adjustments.postponed)
    # If going last has not helped, only a hard rule is worth two moves.
    soft = frozenset(move.pod.key for move in moving_twice if move.cause.violation.tier != Tier.HARD)
    to_bar = soft - to_postpone
    if not to_postpone and not to_bar:
        return None
    return replace(adjustments, postponed=(*adjustments.postponed, to_postpone), barred=adjustments.barred | to_bar)


def _moving_twice(simulation: Simulation, search: Search) -> list[PlannedMove]:
    """The moves of single pods whose replacements the next run would move again."""
    moves = [move for command in search.commands if isinstance(command, MovePod) for move in command.moves]
    if len(moves) > _MANY_MOVES:
        sample = (moves[index * len(moves) // _SAMPLE] for index in range(_SAMPLE))
        # In another try every later landing would change, and a few other pods would move twice instead.
        if sum(_would_move_again(simulation, move) for move in sample) < _SEVERAL:
            return []
    return [move for move in moves if _would_move_again(simulation, move)]


def _would_move_again(simulation: Simulation, move: PlannedMove) -> bool:
    original = move.pod
    replacement = move.replacement
    if replacement is None:
        return False
    violations = simulation.rules.broken_by(replacement)
    if not violations:
        return False
    # By the next run, protect.minPodAge no longer keeps it.
    aged = with_values(replacement, created=original.created, packed_status=original.packed_status)
    with simulation.scheduler.state.supposing(added=[aged], removed=[replacement]):
        if violations.of_pod and isinstance(judge(simulation, aged, violations.of_pod), PlannedMove):
            return True
        emptyings = (plan_emptying(simulation, each.rule, aged.node) for each in violations.of_node)
        return any(isinstance(result, EmptyNode) for result in emptyings)


def _blocking_others(search: Search) -> frozenset[str]:
    """The moved pods whose replacements have joined a misplaced pod, and now keep it from moving."""
    needing = {key for blocked in search.blocked.values() for key in blocked.refusal.needed_by}
    moves = (move for command in search.commands for move in command.moves)
    return frozenset(move.pod.key for move in moves if move.replacement and move.replacement.key in needing)


def notes(simulation: Simulation, has_surges: bool) -> tuple[str, ...]:
    snapshot = simulation.snapshot
    found = [*_about_version(snapshot), *snapshot.notes, *(note.finding for note in strategy_notes(simulation))]
    if has_surges and POD_AUTOSCALER not in snapshot.kinds:
        found.append("The horizontalpodautoscalers were not read, and may rule some surges out.")
    found += _about_steering(simulation)
    # A list of budgets that is missing has a note of its own.
    unreadable = sorted((name, why) for name, why in snapshot.unreadable.items() if not name[1].endswith(ALL_BUDGETS))
    for (kind, key), problem in unreadable[:_MOST_UNREADABLE]:
        found.append(f"{kind} {key} could be read only in part ({problem}). No move depends on it.")
    if len(unreadable) > _MOST_UNREADABLE:
        found.append(f"The same goes for {counted(len(unreadable) - _MOST_UNREADABLE, 'more object')}.")
    # Two profiles with the same strategy give the same note.
    return tuple(dict.fromkeys(found))


def strategy_notes(simulation: Simulation) -> list[Note]:
    return [note for rule in simulation.rules for note in (*rule.strategy.notes(), *_about_scope(simulation, rule))]


def _about_search(search: Search) -> list[str]:
    stopped = sum(blocked.refusal.reason == "SearchStopped" for blocked in search.blocked.values())
    return notes_on_stopped_searches(stopped)


def _about_version(snapshot: Snapshot) -> list[str]:
    if snapshot.version <= NEWEST_VERSION:
        return []
    running = ".".join(map(str, snapshot.version))
    known = ".".join(map(str, NEWEST_VERSION))
    return [
        f"The cluster runs Kubernetes {running}, and this resettle knows the scheduler only up to {known}. "
        "A replacement may not land where it predicts. Upgrade resettle."
    ]


def _about_steering(simulation: Simulation) -> list[str]:
    spec = simulation.spec
    found = []
    if spec.steer.enabled and not simulation.steers:
        found.append(f"No pod is steered for now. {simulation.why_no_steering}")
    for rule in simulation.rules:
        strategy = rule.strategy
        if strategy.empties_nodes and not spec.steer.enabled:
            violations = filter(None, map(strategy.violation, strategy.suspects()))
            if hint := next((each.hint for each in violations if each.hint), None):
                found.append(f"{rule.name} cannot empty every underused node. {hint}")
    return found


def _about_scope(simulation: Simulation, rule: Rule) -> list[Note]:
    """Nothing else in a report names the pods outside the scope that keep a tainted node in use."""
    strategy = rule.strategy
    if not isinstance(strategy, NodeTaintsStrategy):
        return []
    to_empty = strategy.nodes_at_fault() & strategy.context.in_scope
    pods = (pod for pod in strategy.suspects() if to_empty[strategy.state.position(pod)] and not pod.belongs_to_node)
    scopes = [each.in_scope for each in simulation.rules if each.name == rule.name]
    misplaced = (pod for pod in pods if pod.active and strategy.violation(pod))
    keys = sorted(pod.key for pod in misplaced if not any(in_scope(pod) for in_scope in scopes))
    finding = f"These pods keep a tainted node in use, and are outside the scope: {listed(keys)}."
    return [Note(finding, "Widen the policy's scope to move them.")] if keys else []
