"""What a plan must know beside the cluster: what earlier runs taught, and what this run has done so far."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from resettle.model.pods import Pod
from resettle.model.workloads import Workload
from resettle.planning.damage import PastMove
from resettle.planning.eviction_counts import EvictionCounts
from resettle.planning.refusal import Refusal
from resettle.planning.verdicts import PlannedMove
from resettle.strategies.base import EarlierMove


class Pause(NamedTuple):
    """A workload's back-off."""

    why: str
    soft_only: bool = False  # Whether its pods may still move for a hard rule or a renewal.


@dataclass(frozen=True)
class Remembered:
    """What the runs of all policies have left in the memory."""

    pauses: Mapping[str, Pause] = field(default_factory=dict)  # By the workload's key.
    past_moves: Sequence[PastMove] = ()
    # The UIDs of owners that cannot create pods, and that a user has said are no reason to hold their namespace.
    ignored_owners: Container[str] = ()


@dataclass(frozen=True)
class RunHistory:
    remembered: Remembered = field(default_factory=Remembered)
    # Every request to the Eviction API, granted or not.
    requests: EvictionCounts = field(default_factory=EvictionCounts)
    moves: Sequence[EarlierMove] = ()
    # The UIDs of the replacements whose moves are under way.
    under_way: Container[str] = ()
    # The moves that a webhook refused, and may be making by itself.
    migrations: Sequence[PlannedMove] = ()
    # The pods, by UID, and the workloads that this run will not touch again.
    excluded_pods: Mapping[str, Refusal] = field(default_factory=dict)
    excluded_workloads: Mapping[Workload, Refusal] = field(default_factory=dict)
    # The namespaces in which replacements have failed, so that only a surge is still safe there.
    surges_only: Mapping[str, Refusal] = field(default_factory=dict)
    surged: Container[str] = ()  # The UIDs of the pods that this run has detached.
    left_detached: Container[str] = ()  # Those of them that it could not put back.
    surplus: Sequence[Pod] = ()  # The replacements whose surges were taken back.
    takes_chances: bool = True  # Until too many of its moves have missed.
    steering_refused: str = ""  # The sentence that says so, once the cluster has refused a taint.

    @property
    def leaving(self) -> list[Pod]:
        """The pods that go, or have gone, because of this run."""
        return [*(move.original for move in self.moves), *self.surplus]

    def exclusion(self, pod: Pod, workload: Workload) -> Refusal | None:
        return self.excluded_pods.get(pod.uid) or self.excluded_workloads.get(workload)
