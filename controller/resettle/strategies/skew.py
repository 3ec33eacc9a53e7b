"""The arithmetic of spreading pods over domains.

A move is judged by the excess skew: the sum, over all pairs of domains, of how far their difference passes maxSkew.
Unlike the skew itself, that falls with every useful move, also where two domains are too full or two are empty.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from resettle.model.meta import HOSTNAME, LEGACY_ZONE, ZONE
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.nodes import Topology
from resettle.scheduler.pod_counts import NodeCounts

_NOUNS = {ZONE: "zone ", LEGACY_ZONE: "zone ", HOSTNAME: "node "}


class Counts(NamedTuple):
    by_code: Ints
    # Of the domains that count, with an empty one for as long as there are fewer than minDomains.
    ascending: Ints

    @property
    def skew(self) -> int:
        return int(self.ascending[-1] - self.ascending[0])

    def moves_to(self, max_skew: int) -> int:
        """The fewest moves that bring the skew down to this."""
        mean = float(self.ascending.mean())
        moves = []
        for fewest in range(max(0, math.ceil(mean) - max_skew), math.floor(mean) + 1):
            too_many = np.maximum(0, self.ascending - fewest - max_skew).sum()
            too_few = np.maximum(0, fewest - self.ascending).sum()
            moves.append(int(max(too_many, too_few)))
        return min(moves)


@dataclass(frozen=True, eq=False)
class Domains:
    key: str
    topology: Topology
    members: Mask  # The nodes that count.

    @cached_property
    def codes(self) -> Ints:
        """Of the domains that have such a node."""
        return np.flatnonzero(self.topology.per_domain(self.members))

    def count(self, pods: Ints, min_domains: int = 1) -> Counts:
        """`pods` has a number for each node."""
        by_code = self.topology.per_domain(pods * self.members)
        counted = by_code[self.codes]
        if len(counted) < min_domains:
            counted = np.append(counted, 0)
        return Counts(by_code, np.sort(counted))

    def skew_of(self, pods: NodeCounts) -> int:
        """The same as `count(...).skew`, and much faster for a few pods on many nodes."""
        by_code: dict[int, int] = {}
        for node, number in pods.counts.items():
            code = self._code_of_member[node]
            if code >= 0:
                by_code[code] = by_code.get(code, 0) + number
        fewest = min(by_code.values(), default=0) if len(by_code) == len(self.codes) else 0
        return max(by_code.values(), default=0) - fewest

    @cached_property
    def _code_of_member(self) -> list[int]:
        codes: list[int] = np.where(self.members, self.topology.codes, -1).tolist()
        return codes

    def around(self, counts: Counts, node: int) -> int:
        return int(counts.by_code[self.topology.codes[node]])

    def added_excess(self, counts: Counts, max_skew: int) -> Ints:
        """For each node, how the excess skew changes when it gets one more pod."""
        # For a domain of each size: one more pod widens the gap to those far below, and narrows it to those far above.
        sizes = np.arange(counts.ascending[-1] + 1)
        far_below = np.searchsorted(counts.ascending, sizes - max_skew, side="right")
        far_above = len(counts.ascending) - np.searchsorted(counts.ascending, sizes + max_skew, side="right")
        by_domain = (far_below - far_above)[counts.by_code]
        by_node: Ints = by_domain[self.topology.codes] * self.members
        return by_node

    def by_name(self, counts: Counts) -> dict[str, int]:
        return {self.topology.names[code]: int(counts.by_code[code]) for code in self.codes.tolist()}

    def name_of(self, node: int) -> str:
        """Such as 'zone a', 'node a1' or 'rack=7'."""
        return self._name(int(self.topology.codes[node]))

    def emptiest(self, counts: Counts) -> str:
        return self._name(int(self.codes[counts.by_code[self.codes].argmin()]))

    def _name(self, code: int) -> str:
        return _NOUNS.get(self.key, f"{self.key}=") + self.topology.names[code]


def rank_among(levels: list[tuple[Domains, Counts]], node: int) -> int:
    """Which pod to move first, by all of its constraints together. Lower ranks lead to fewer moves."""
    return sum(_rank(domains.around(counts, node), counts) for domains, counts in levels)


def _rank(in_domain: int, counts: Counts) -> int:
    """The fullest domain first. A pod from one that would fall under the mean may have to be made up for later."""
    if in_domain == counts.ascending[-1]:
        return 0
    if in_domain - 1 >= counts.ascending.mean():
        return 1
    return 2
