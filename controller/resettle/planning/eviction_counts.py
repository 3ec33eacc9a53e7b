"""Evictions, counted in each of the ways that a policy can limit them."""

from collections import Counter
from dataclasses import dataclass, field

from resettle.model.workloads import Workload
from resettle.planning.verdicts import PlannedMove


@dataclass
class EvictionCounts:
    total: int = 0
    by_node: Counter[str] = field(default_factory=Counter)
    by_namespace: Counter[str] = field(default_factory=Counter)
    by_workload: Counter[Workload] = field(default_factory=Counter)
    by_rule_and_node: Counter[tuple[int, str, str]] = field(default_factory=Counter)

    def add(self, move: PlannedMove, count: int = 1) -> None:
        self.total += count
        self.by_node[move.pod.node] += count
        self.by_namespace[move.pod.namespace] += count
        self.by_workload[move.workload] += count
        self.by_rule_and_node[rule_and_node(move)] += count

    def copy(self) -> "EvictionCounts":
        return EvictionCounts(
            self.total,
            self.by_node.copy(),
            self.by_namespace.copy(),
            self.by_workload.copy(),
            self.by_rule_and_node.copy(),
        )


def rule_and_node(move: PlannedMove) -> tuple[int, str, str]:
    return move.cause.profile, move.cause.strategy, move.pod.node
