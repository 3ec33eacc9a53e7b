"""Plans for a zone and a host constraint together, against an exhaustive search that shares no code with them."""

import random
from collections import Counter

import pytest

from tests.planning.test_properties import SEEDS
from tests.support.offline_plans import planned

BOTH = [{"over": "zone"}, {"over": "host"}]


def by_zone(counts):
    zones = Counter()
    for node, number in counts.items():
        zones[node[0]] += number
    return zones


def is_even(counts):
    return all(max(each.values()) - min(each.values()) <= 1 for each in (counts, by_zone(counts)))


def next_states(counts):
    """Any pod goes. With maxSkew 1, the scheduler allows only an emptiest node, in an emptiest zone."""
    for source in (node for node in counts if counts[node]):
        left = counts | {source: counts[source] - 1}
        zones = by_zone(left)
        for node in left:
            if left[node] == min(left.values()) and zones[node[0]] == min(zones.values()):
                yield left | {node: left[node] + 1}


def fewest_moves(counts):
    """None if no order of evictions leads to an even spread."""
    seen = set()
    states = [counts]
    moves = 0
    while states:
        if any(map(is_even, states)):
            return moves
        following = {tuple(each.values()): each for state in states for each in next_states(state)}
        states = [each for key, each in following.items() if key not in seen]
        seen.update(following)
        moves += 1
    return None


def moves_planned(counts):
    at = [node for node, number in counts.items() for _ in range(number)]
    moves = planned({node: {} for node in counts}, {"web": {"at": at, "spread": BOTH}}, {"topologySpread": {}})
    after = dict(counts)
    for move in moves.report.moves:
        after[move.source] -= 1
        after[move.to] += 1
    return len(moves.moves) if is_even(after) else None


def random_counts(seed):
    dice = random.Random(seed)
    nodes = [f"{zone}{number}" for zone in "abc"[: dice.randint(2, 3)] for number in range(dice.randint(2, 3))]
    in_use = dice.sample(nodes, dice.randint(1, len(nodes)))
    at = dice.choices(in_use, k=dice.randint(3, 12))
    return {node: at.count(node) for node in nodes}


def test_random_clusters():
    clusters = [random_counts(seed) for seed in range(10 * len(SEEDS))]
    fewest = [fewest_moves(counts) for counts in clusters]
    assert [moves_planned(counts) for counts in clusters] == fewest
    assert sum(moves or 0 for moves in fewest) > len(clusters)


@pytest.mark.parametrize(
    ("counts", "moves"),
    [
        ({"a1": 2, "a2": 2, "b1": 2, "b2": 2, "c1": 0, "c2": 0}, 2),
        ({"a1": 2, "a2": 0, "b1": 3, "b2": 2, "c1": 0, "c2": 3}, 2),
        # The likeliest first move leads to a state in which no replacement fits.
        ({"a1": 5, "a2": 1, "b1": 1, "b2": 0, "c1": 4, "c2": 0}, 5),
    ],
)
def test_clusters_where_the_likeliest_order_is_wrong(counts, moves):
    assert moves_planned(counts) == fewest_moves(counts) == moves
