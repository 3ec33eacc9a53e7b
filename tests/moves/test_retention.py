from collections import Counter
from datetime import timedelta

from resettle.model.pod_moves import Counters
from resettle.moves.retention import to_delete
from tests.report.samples import NOW, pod_move
from tests.support.pod_moves import record

UNDER_WAY = {"phase": "Starting"}


def kept(moves, now=NOW):
    deleted = {(move.namespace, move.name) for move in to_delete(moves, now)}
    return [move for move in moves if (move.namespace, move.name) not in deleted]


def test_a_move_goes_when_its_time_is_up_unless_later_runs_need_it():
    def moved(pod, hours_ago, **status):
        return record(pod=pod, at=NOW - timedelta(hours=hours_ago), keep_until=NOW, status=status)

    moves = [
        moved("old", 5, counters=Counters(updated=NOW - timedelta(hours=5))),
        moved("open", 4, phase="Starting", outcome=None),
        moved("damage", 3, phase="Failed", outcome="NotReady"),
        moved("last", 2, counters=Counters(updated=NOW - timedelta(hours=2))),
        moved("watched", 0.5),
        record(pod="new", at=NOW - timedelta(hours=9)),
    ]
    assert [move.spec.pod for move in kept(moves)] == ["open", "damage", "last", "watched", "new"]
    assert [move.spec.pod for move in kept(moves, NOW + timedelta(days=14))] == ["open", "damage"]


def test_a_pod_whose_eviction_is_always_refused_keeps_one_record():
    refused = {"phase": "Failed", "outcome": "NotEvicted"}
    moves = [pod_move(minute=minute, status=refused) for minute in range(3)]
    assert kept(moves) == moves[-1:]


def test_a_namespace_keeps_its_newest_500_and_those_under_way():
    moves = [pod_move("slow", status=UNDER_WAY), *(pod_move(minute=n) for n in range(1, 601))]
    assert kept(moves) == [moves[0], *moves[101:]]


def test_a_full_cluster_spares_the_namespace_with_few_moves():
    busy = [pod_move(minute=n + 1, namespace=f"busy-{team}") for team in range(12) for n in range(500)]
    counts = Counter(move.namespace for move in kept([pod_move(namespace="quiet"), *busy]))
    assert counts.total() == 5000
    assert (counts.pop("quiet"), set(counts.values())) == (1, {416, 417})
