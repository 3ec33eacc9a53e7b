"""Puts replicas together, and chooses what to show when not everything fits."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from resettle.report.phrases import went_wrong
from resettle.report.value import Advice, Blocked, Move

T = TypeVar("T")


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def urgent_first(moves: Iterable[Move]) -> list[Move]:
    """Failures, then downtime, then the rest in the plan's order."""
    return sorted(moves, key=lambda move: (not went_wrong(move), not move.downtime))


def move_groups(moves: Iterable[Move], most: int) -> tuple[list[list[Move]], list[Move]]:
    """The groups to show, and the moves that are left out."""
    groups = grouped(urgent_first(moves), _move_key)
    shown, rest = sample(groups, most, _kind_of_moves)
    return shown, [move for group in rest for move in group]


def _move_key(move: Move) -> Hashable:
    return (move.namespace, move.workload, move.strategy)


def _kind_of_moves(group: list[Move]) -> Hashable:
    # Each failure is a kind of its own, so that none gives way to a move that went well.
    first = group[0]
    return _move_key(first) if went_wrong(first) else first.strategy


def blocked_groups(blocked: Iterable[Blocked], most: int) -> tuple[list[list[Blocked]], list[Blocked]]:
    """The groups to show, and the pods that are left out."""
    groups = grouped(blocked, _blocked_key)
    shown, rest = sample(groups, most, lambda group: group[0].reason)
    return shown, [pod for group in rest for pod in group]


def _blocked_key(pod: Blocked) -> Hashable:
    further = (obstacle.reason for obstacle in pod.further_obstacles)
    return (pod.namespace, pod.workload, pod.strategy, pod.reason, *further)


def advice_groups(advice: Iterable[Advice]) -> list[list[Advice]]:
    """One for each code, in the order of the report. Each operator has its own fix, so that stands apart."""
    return grouped(advice, lambda entry: (entry.code, entry.operator and entry.fix))


def sample(items: Sequence[T], most: int, kind: Callable[[T], Hashable]) -> tuple[list[T], list[T]]:
    """Takes from each kind in turn, so that a common one cannot crowd out a rare one. Both parts keep their order."""
    seen: Counter[Hashable] = Counter()
    turns = []
    for item in items:
        turns.append(seen[kind(item)])
        seen[kind(item)] += 1
    by_turn = sorted(range(len(items)), key=lambda at: turns[at])
    chosen = set(by_turn[:most])
    shown = [item for at, item in enumerate(items) if at in chosen]
    rest = [item for at, item in enumerate(items) if at not in chosen]
    return shown, rest
