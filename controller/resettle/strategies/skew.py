"""The arithmetic of spreading pods over domains.

A move is judged by the excess skew: the sum, over all pairs of domains, of how far their difference passes maxSkew.
Unlike the skew itself, that falls with every useful move, also where two domains are too full or two are empty.
"""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from resettle.model.meta import HOSTNAME, LEGACY_ZONE, ZONE
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.nodes import Topology
from resettle.scheduler.pod_counts import NodeCounts

_NOUNS = {ZONE: "zone ", LEGACY_ZONE: "zone ", HOSTNAME: "node "}
# This is the code of a node that does not count.
_OUTSIDE = -1


class Domains:
    def __init__(self, key: str, topology: Topology, members: Mask) -> None:
        self.key = key
        self.topology = topology
        self.members = members  # These nodes count.
        self.codes: Ints = np.flatnonzero(topology.per_domain(members))  # These domains have such a node.
        self.member_codes: Ints = np.where(members, topology.codes, _OUTSIDE)
        self._latest: dict[tuple[NodeCounts, int], tuple[int, Counts]] = {}

    @cached_property
    def code_of(self) -> list[int]:
        """Return `member_codes` as a list, in which one node is quicker to look up."""
        codes: list[int] = self.member_codes.tolist()
        return codes

    def count(self, pods: NodeCounts, min_domains: int = 1) -> "Counts":
        """It goes on from the last count of these pods, where it can."""
        version, counts = self._latest.get((pods, min_domains), (-1, None))
        if counts and version == pods.version:
            return counts
        changes = pods.changes_since(version)
        if counts and changes:
            counts = counts.changed((self.code_of[node], step) for node, step in changes)
        else:
            # With fewer domains than minDomains, the scheduler takes one more to be empty.
            domains = len(self.codes) + (len(self.codes) < min_domains)
            empty = Counts(self, {}, {0: domains}, total=0)
            counts = empty.changed((self.code_of[node], number) for node, number in pods.counts.items())
        self._latest[pods, min_domains] = (pods.version, counts)
        return counts

    def name_of(self, node: int) -> str:
        """Such as 'zone a', 'node a1' or 'rack=7'."""
        return self.name(self.topology.codes.item(node))

    def name(self, code: int) -> str:
        return _NOUNS.get(self.key, f"{self.key}=") + self.topology.names[code]


class Counts:
    """Holds how many pods each domain has. Most workloads leave most nodes empty, so it lists only the others."""

    __slots__ = ("_by_code", "_emptiest", "_total", "_with_size", "domains", "fewest", "mean", "most")

    def __init__(self, domains: Domains, by_code: dict[int, int], with_size: dict[int, int], total: int) -> None:
        self.domains = domains
        self._by_code = by_code
        self._with_size = with_size  # So many domains have each number of pods.
        self._total = total
        self.mean = total / max(sum(with_size.values()), 1)
        self.fewest = min(with_size)
        self.most = max(with_size)
        self._emptiest = ""

    def changed(self, steps: Iterable[tuple[int, int]]) -> "Counts":
        """Each step is a domain's code, and how many pods it gains."""
        by_code = self._by_code.copy()
        with_size = self._with_size.copy()
        total = self._total
        for code, step in steps:
            if code == _OUTSIDE:
                continue
            total += step
            before = by_code.pop(code, 0)
            after = before + step
            if after:
                by_code[code] = after
            with_size[after] = with_size.get(after, 0) + 1
            with_size[before] -= 1
            if not with_size[before]:
                del with_size[before]
        return Counts(self.domains, by_code, with_size, total)

    @property
    def skew(self) -> int:
        return self.most - self.fewest

    def around(self, node: int) -> int:
        return self._by_code.get(self.domains.topology.codes.item(node), 0)

    def moves_to(self, max_skew: int) -> int:
        """Return the fewest moves that bring the skew down to this."""
        moves = []
        for fewest in range(max(0, math.ceil(self.mean) - max_skew), math.floor(self.mean) + 1):
            too_many = sum(max(0, size - fewest - max_skew) * number for size, number in self._with_size.items())
            too_few = sum(max(0, fewest - size) * number for size, number in self._with_size.items())
            moves.append(max(too_many, too_few))
        return min(moves)

    def added_excess(self, max_skew: int) -> Ints:
        """Return, by code, how the excess skew changes when a domain gets one more pod."""
        by_size = {}
        for size in self._with_size:
            # One more pod widens the gap to the domains that are far below, and narrows it to those far above.
            added = 0
            for other, number in self._with_size.items():
                if other <= size - max_skew:
                    added += number
                elif other > size + max_skew:
                    added -= number
            by_size[size] = added
        by_code = np.empty(len(self.domains.topology.domains) + 1, dtype=np.int64)
        by_code.fill(by_size.get(0, 0))
        by_code[_OUTSIDE] = 0
        for code, size in self._by_code.items():
            by_code[code] = by_size[size]
        return by_code

    def by_node(self) -> Ints:
        """Return, for each node, the pods in its domain."""
        topology = self.domains.topology
        by_code = np.zeros(len(topology.domains) + 1, dtype=np.int64)
        by_code[list(self._by_code)] = list(self._by_code.values())
        return by_code[topology.codes]

    def by_name(self) -> dict[str, int]:
        names = self.domains.topology.names
        return {names[code]: self._by_code.get(code, 0) for code in self.domains.codes.tolist()}

    def emptiest(self) -> str:
        if not self._emptiest:
            code = next(code for code in self.domains.codes if self._by_code.get(code, 0) == self.fewest)
            self._emptiest = self.domains.name(code)
        return self._emptiest


def rank_among(levels: Iterable[Counts], node: int) -> int:
    """Which pod to move first, by all of its constraints together. Lower ranks lead to fewer moves."""
    rank = 0
    for counts in levels:
        rank += _rank(counts.around(node), counts)
    return rank


def _rank(in_domain: int, counts: Counts) -> int:
    """The fullest domain first. A pod from one that would fall under the mean may have to be made up for later."""
    if in_domain == counts.most:
        return 0
    if in_domain - 1 >= counts.mean:
        return 1
    return 2
