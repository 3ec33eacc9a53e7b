"""What a plan must know beside the cluster: the moves on record, and what its own run has done so far."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from resettle.model.pause import USUAL_NAMESPACE
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.model.workloads import Workload
from resettle.planning.verdicts import PlannedMove
from resettle.strategies.base import EarlierMove


@dataclass
class EvictionCounts:
    """Evictions, counted in each of the ways that a policy can limit them."""

    total: int = 0
    by_node: Counter[str] = field(default_factory=Counter)
    by_namespace: Counter[str] = field(default_factory=Counter)
    by_workload: Counter[Workload] = field(default_factory=Counter)
    by_rule_and_node: Counter[tuple[int, str, str]] = field(default_factory=Counter)

    @classmethod
    def of(cls, moves: Iterable[PodMove]) -> "EvictionCounts":
        """Count every request, granted or not, since a webhook may have acted on one that it refused."""
        counts = cls()
        for move in moves:
            spec = move.spec
            counts._add(move.workload, (spec.profile, spec.strategy, spec.source), move.requests)
        return counts

    def add(self, move: PlannedMove, count: int = 1) -> None:
        self._add(move.workload, rule_and_node(move), count)

    def _add(self, workload: Workload, rule_and_node: tuple[int, str, str], count: int) -> None:
        self.total += count
        self.by_node[rule_and_node[2]] += count
        self.by_namespace[workload.namespace] += count
        self.by_workload[workload] += count
        self.by_rule_and_node[rule_and_node] += count


def rule_and_node(move: PlannedMove) -> tuple[int, str, str]:
    return move.cause.profile, move.cause.strategy, move.pod.node


@dataclass(frozen=True)
class History:
    moves: Sequence[PodMove] = ()  # These are of all policies.
    # These owners, by UID, cannot create pods, and a user has said that they are no reason to hold their namespace.
    ignored_owners: Container[str] = ()
    home: str = USUAL_NAMESPACE  # A pause is read from this namespace, and from kube-system.
    # The rest is for a live run. A record does not have the pods themselves, which the model needs.
    run: str | None = None
    limited: Sequence[PodMove] = ()  # These count against the limits: the run's own, and those of runs that it resumes.
    moved: Sequence[EarlierMove] = ()
    # Other pods leave because of resettle too: the replacements of surges that were taken back, and adopted originals.
    also_leaving: Sequence[Pod] = ()
    migrations: Sequence[PlannedMove] = ()  # A webhook refused these moves, and may be making them by itself.

    @property
    def leaving(self) -> list[Pod]:
        """Return the pods that go, or have gone, because of this run."""
        return [*(move.original for move in self.moved), *self.also_leaving]
