"""Decides which PodMoves are still needed, and which are deleted."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from resettle.model.pod_moves import PodMove
from resettle.planning.back_off import is_room_in_vain, last_counted

MOST_IN_NAMESPACE = 500
MOST_IN_CLUSTER = 5000
# This many replacements are enough to show a cause that they share.
_MOST_WATCHED = 100


def watched(moves: Sequence[PodMove], now: datetime) -> list[PodMove]:
    """Return the latest moves whose replacements may yet fail and be blamed on them."""
    return [move for move in _newest_first(moves) if (move.watched_until or now) > now][:_MOST_WATCHED]


def most_needed_first(moves: Sequence[PodMove], now: datetime) -> list[PodMove]:
    needed = _needed(moves, now)
    return [*needed.values(), *(move for move in _newest_first(moves) if move.key not in needed)]


def to_delete(moves: Sequence[PodMove], now: datetime) -> list[PodMove]:
    """A full cluster drops the oldest moves of its fullest namespaces, so no team loses its few to another's many."""
    needed = _needed(moves, now)
    outdated = []
    ranked = []
    newer: Counter[str] = Counter()
    later_pods = set()
    for move in _newest_first(moves):
        # A pod whose eviction every run asks for in vain needs only its last record.
        is_repeated = move.status.outcome == "NotEvicted" and move.spec.pod_uid in later_pods
        later_pods.add(move.spec.pod_uid)
        if move.key not in needed and (move.spec.keep_until <= now or is_repeated):
            outdated.append(move)
        else:
            ranked.append((newer[move.namespace], move))
            newer[move.namespace] += 1
    ranked.sort(key=lambda each: each[0])
    surplus = (move for at, (rank, move) in enumerate(ranked) if rank >= MOST_IN_NAMESPACE or at >= MOST_IN_CLUSTER)
    return outdated + [move for move in surplus if move.key not in needed][::-1]


def _needed(moves: Sequence[PodMove], now: datetime) -> dict[str, PodMove]:
    """Return, by key, the moves that later runs must know of. The most important come first."""
    backing_off: list[PodMove] = []
    counted: list[PodMove] = []
    for move in _newest_first(list(last_counted(moves).values())):
        counters = move.status.counters
        if counters and counters.matters_until > now:
            (backing_off if counters.back_offs else counted).append(move)
    urgent = (move for move in moves if move.is_open or move.is_damage or is_room_in_vain(move, now))
    return {move.key: move for move in (*urgent, *backing_off, *watched(moves, now), *counted)}


def _newest_first(moves: Sequence[PodMove]) -> list[PodMove]:
    return sorted(moves, key=lambda move: move.spec.started_at, reverse=True)
