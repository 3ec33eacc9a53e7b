"""What planning yields."""

from dataclasses import dataclass
from typing import NamedTuple

from resettle.model.codes import Reason
from resettle.model.pods import Pod
from resettle.model.workloads import Workload
from resettle.planning.rules import Rule
from resettle.scheduler.arrays import Mask
from resettle.strategies.base import Violation


class Cause(NamedTuple):
    """What is kept of a finding. Its rule holds a whole model of the cluster, and a live run makes thousands."""

    strategy: str
    profile: int
    per_node: int | None
    violation: Violation


class Finding(NamedTuple):
    rule: Rule
    violation: Violation

    @property
    def cause(self) -> Cause:
        return Cause(self.rule.name, self.rule.profile, self.rule.strategy.per_node, self.violation)


def single(findings: list[Finding]) -> list[Finding]:
    """Those that one move can mend. Emptying a node is worth something only as a whole."""
    return [finding for finding in findings if not finding.violation.whole_node]


class Refusal(NamedTuple):
    reason: Reason
    why: str  # Follows "ns/pod stays on node:".
    # Whether it may lift by itself within moments, as when a controller has yet to update a status.
    passing: bool = False
    # Whether the replacement fits nowhere, and a new node could take it.
    wants_a_node: bool = False
    # The keys of the pods that need this one beside them, if that keeps it from a move.
    needed_by: tuple[str, ...] = ()


class Landing(NamedTuple):
    winners: Mask  # Where the replacement could land.
    good: Mask  # Where it would be an improvement.
    # Whether it lands well however the scores fall and whatever room is freed meanwhile.
    sure: bool


@dataclass(frozen=True)
class Step:
    """One eviction."""

    pod: Pod
    workload: Workload
    cause: Cause
    # On the likeliest node. It has no node if it waits for a new one, and a finished pod has no replacement.
    replacement: Pod | None = None
    alternatives: tuple[str, ...] = ()
    downtime: bool = False
    landing: Landing | None = None  # Left out of a Plan, where thousands of masks would take too much memory.

    @property
    def to(self) -> str | None:
        return self.replacement.node or None if self.replacement else None

    @property
    def waits_for_a_node(self) -> bool:
        return self.replacement is not None and not self.replacement.node


@dataclass(frozen=True)
class Stay:
    """A misplaced pod that is left alone."""

    pod: Pod
    workload: Workload
    cause: Cause
    refusal: Refusal


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    stays: list[Stay]
    notes: list[str]
