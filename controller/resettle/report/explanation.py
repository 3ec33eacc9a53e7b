"""Everything that bears on a pod or a workload: the values behind `resettle explain`. Their JSON is public."""

from resettle.model.codes import Reason
from resettle.model.pod_moves import PodMove
from resettle.report.value import Blocked, Move, Part


class BrokenRule(Part, frozen=True, kw_only=True):
    strategy: str
    hard: bool
    message: str


class BudgetState(Part, frozen=True, kw_only=True):
    name: str
    rule: str
    healthy: int
    needed: int
    disruptions_allowed: int


class VolumeChain(Part, frozen=True, kw_only=True):
    claim: str
    storage_class: str = ""
    volume: str | None = None
    reach: str  # Where it can be used, or why that is not known.


class NodeGroup(Part, frozen=True, kw_only=True):
    """Nodes that would treat the replacement alike."""

    nodes: list[str]
    fits: bool
    why: str  # Why it does not fit, or what landing there would mean.
    could_win: bool = False
    score: int | None = None
    scores: dict[str, int] = {}  # Weighted, by plugin.


class Explanation(Part, frozen=True, kw_only=True):
    namespace: str
    pod: str
    workload: str
    node: str | None
    phase: str
    policy: str
    verdict: str
    # Its entry in the plan, if it has one.
    move: Move | None = None
    blocked: Blocked | None = None
    violations: list[BrokenRule] = []
    protections: list[str] = []
    holds: list[str] = []  # Its namespace's hold and its workload's back-off.
    budgets: list[BudgetState] = []
    volumes: list[VolumeChain] = []
    # On the cluster as it is, before any move of the plan.
    nodes: list[NodeGroup] = []
    notes: list[str] = []
    recent_moves: list[PodMove] = []  # Of its workload. Its own come first.


class PodFate(Part, frozen=True, kw_only=True):
    pod: str
    node: str | None
    phase: str
    verdict: str
    moves: bool = False
    reason: Reason | None = None  # Set for a misplaced pod that stays.


class WorkloadExplanation(Part, frozen=True, kw_only=True):
    namespace: str
    workload: str
    policy: str
    pods: list[PodFate]  # The misplaced ones first.
    example: Explanation  # Of the first of them.
