"""The counts of a workload's pods follow its changes, and agree with the definition of the excess skew."""

import random

import numpy as np
import pytest

from resettle.scheduler.nodes import Topology
from resettle.scheduler.pod_counts import NodeCounts
from resettle.strategies.skew import Domains

NODES = 12


def excess(sizes, max_skew):
    return sum(max(0, one - other - max_skew) for one in sizes.values() for other in sizes.values())


@pytest.mark.parametrize("seed", range(20))
def test_counts_agree_with_a_plain_count_after_any_changes(seed):
    dice = random.Random(seed)
    racks = ["r0", *(dice.choice(["r0", "r1", "r2", "r3", None]) for _ in range(NODES - 1))]
    members = [rack is not None and (node == 0 or dice.random() < 0.8) for node, rack in enumerate(racks)]
    topology = Topology.of(racks)
    domains = Domains("rack", topology, np.array(members))
    pods = NodeCounts(NODES)
    for _ in range(30):
        # More changes than NodeCounts remembers make it count afresh.
        for _ in range(dice.randint(0, 6)):
            node = dice.randrange(NODES)
            pods.change(node, -1 if node in pods.counts and dice.random() < 0.4 else 1)
        sizes = {racks[node]: 0 for node in range(NODES) if members[node]}
        for node, number in pods.counts.items():
            if members[node]:
                sizes[racks[node]] += number

        counts = domains.count(pods)
        assert (counts.by_name(), counts.skew) == (sizes, max(sizes.values()) - min(sizes.values()))
        assert counts.mean == sum(sizes.values()) / len(sizes)
        max_skew = dice.randint(1, 3)
        added = counts.added_excess(max_skew)
        for rack, size in sizes.items():
            assert added[topology.domains[rack]] == excess(sizes | {rack: size + 1}, max_skew) - excess(sizes, max_skew)
