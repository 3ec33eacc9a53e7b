"""Defines what a strategy is given and what it answers, with the phrases that several strategies use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from resettle.model.meta import HOSTNAME, ZONE
from resettle.model.pods import Pod
from resettle.model.shapes import Shape
from resettle.policy.strategies import Affinity
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.reach import reaches
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.changes import ChangeKind, ClusterChange
from resettle.wording import listed

Settings = TypeVar("Settings")
# Each entry is an array as long as the node list.
CACHED_ARRAYS = 512
# A pod goes back into the queue whenever its rank gets worse, so a rank that counts something needs a bound.
FINEST_RANK = 32

_MOST_CAUSES = 3


class Tier(IntEnum):
    """Ranks rules, most pressing first. No move may harm a hard rule, and no move for a soft rule a soft one."""

    HARD = 0
    SOFT = 1
    RENEWAL = 2  # A fresh pod is the goal, wherever it lands.


class Violation(NamedTuple):
    tier: Tier
    message: str
    rules: int = 1  # How many rules the pod breaks, as far as this strategy is concerned.
    # Set where moving another pod would do as well. Lower ranks lead to fewer moves.
    rank: int | None = None
    # Whether the pod is spread over several keys, so that the rank is only a guess.
    has_several_keys: bool = False
    # A likely cause, for when the replacement would not land on a better node.
    hint: str = ""
    # What a node has to meet, for when none would mend it.
    condition: str = ""
    # Pods of a lower turn go first, whatever else they differ in.
    turn: int = 0


class SharedFault(NamedTuple):
    """Names what several misplaced pods have in common, where only some of them need to move."""

    key: Hashable
    moves: int


class Effect(NamedTuple):
    """Says, for one rule, on which nodes the replacement would do better than the original, and on which worse."""

    tier: Tier
    better: Mask
    worse: Mask
    # The pods for whom it would be worse, if their moving too would fix that.
    unless_followed_by: tuple[Pod, ...] = ()
    # Set if a node is worse only because the strategy would then move the replacement on. This finds out where to.
    moved_on_to: Callable[[], Mask] | None = None
    # Set if some of the better nodes mend more than the others. Steering aims at these.
    best: Mask | None = None


class Note(NamedTuple):
    """Says why a strategy can do nothing, or not all of its job, and what the user can do about that."""

    finding: str
    next_step: str = ""
    command: str = ""


class EarlierMove(NamedTuple):
    original: Pod
    landed: str  # Empty if its replacement has no node.


class Context:
    """The model as the plan has left it so far."""

    def __init__(self, scheduler: Scheduler, in_scope: Mask, earlier: Sequence[EarlierMove] = ()) -> None:
        self.scheduler = scheduler
        self.state = scheduler.state
        self.nodes = scheduler.nodes
        self.snapshot = scheduler.state.snapshot
        self.in_scope = in_scope
        self.earlier = earlier  # What a live run has done before this snapshot.
        self._eligible: dict[Shape, Mask] = {}
        self._large_enough: dict[Shape, Mask] = {}
        self._masks: dict[bytes, Mask] = {}  # Thousands of shapes have the same few.
        self._per_domain = lru_cache(CACHED_ARRAYS)(self._sum)

    def eligible(self, pod: Pod) -> Mask:
        if pod.shape not in self._eligible:
            self._eligible[pod.shape] = self._shared(self.scheduler.eligible(pod))
        return self._eligible[pod.shape]

    def usable(self, pod: Pod) -> Mask:
        """Return the eligible nodes that its volumes reach, and that would be large enough if they were empty."""
        usable = self._large_enough.get(pod.shape)
        if usable is None:
            usable = self.eligible(pod)
            for resource, wanted in pod.shape.requests.items():
                usable = usable & (self.nodes.allocatable(resource) >= wanted)
            self._large_enough[pod.shape] = self._shared(usable)
        for reach in reaches(self.state, pod) if pod.has_volumes else ():
            usable = usable & reach.nodes
        return usable

    def _shared(self, mask: Mask) -> Mask:
        return self._masks.setdefault(mask.tobytes(), mask)

    def _sum(self, counts: NodeCounts, key: str, version: int) -> Ints:
        return self.nodes.topology(key).per_domain(counts.array())

    def near(self, counts: NodeCounts, key: str, node: int) -> int:
        """Return the count in this node's domain."""
        return int(self._per_domain(counts, key, counts.version)[self.nodes.topology(key).codes[node]])

    def around(self, counts: NodeCounts, key: str) -> Ints:
        """Return, for each node, the count in its domain."""
        return self._per_domain(counts, key, counts.version)[self.nodes.topology(key).codes]


class Strategy(ABC, Generic[Settings]):
    # The most pods that it takes from one node in a run.
    per_node: int | None = None
    # Whether it compares nodes by their load or their pods. Virtual nodes then take no part.
    balances_nodes = False
    # Whether its goal is an empty node, so that the pods that it objects to on one node all move, or none does.
    empties_nodes = False
    # These changes in the cluster can give it work.
    concerned_by: tuple[ChangeKind, ...] = ()

    def __init__(self, context: Context, settings: Settings) -> None:
        self.context = context
        self.settings = settings
        self.state = context.state
        self.nodes = context.nodes

    @classmethod
    def is_concerned(cls, settings: Settings, change: ClusterChange) -> bool:
        """Return whether the change may have misplaced a pod, so that a policy with runOnChange runs."""
        return change.kind in cls.concerned_by

    @abstractmethod
    def suspects(self) -> Iterable[Pod]:
        """At least every pod that has a violation."""

    @abstractmethod
    def violation(self, pod: Pod) -> Violation | None:
        """Return what is wrong with a pod that is in the state."""

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        """Yield how any strategy's move would bear on this one's rules. The original is out of the state."""
        return iter(())

    def shared_fault(self, pod: Pod) -> SharedFault | None:
        """Return the fault that a misplaced pod shares with others, or None if only its own move can mend it."""
        return None

    def nodes_at_fault(self) -> Mask | None:
        """Return the nodes to empty or relieve, if the strategy's job is about nodes."""
        return None

    def notes(self) -> list[Note]:
        """Return what the report should say about this strategy as a whole, such as why it can do nothing."""
        return []

    def judges_finished_pods(self) -> bool:
        return False


class AffinityStrategy(Strategy[Affinity]):
    @classmethod
    def is_concerned(cls, settings: Affinity, change: ClusterChange) -> bool:
        """A new node breaks no required term, but a pod may prefer it."""
        return change.kind is ChangeKind.RELABELLED or (settings.preferred and change.kind is ChangeKind.NEW_ROOM)


def by_cost(tier: Tier, before: int, after: Ints) -> Effect:
    return Effect(tier, after < before, after > before, best=after == after.min())


def by_requirement(was_met: bool, met: Mask) -> Effect:
    """Return the effect on a required affinity, given whether the original meets it, and where a replacement would."""
    return Effect(Tier.HARD, better=met & (not was_met), worse=~met & was_met)


def domain_of(nodes: Nodes, key: str, node: int) -> str:
    """Name the node's domain, such as 'zone a', 'node a1' or 'rack=7'."""
    value = nodes.objects[node].metadata.labels.get(key)
    if key == HOSTNAME or value is None:
        return f"node {nodes.names[node]}"
    return f"zone {value}" if key == ZONE else f"{key}={value}"


def why_unusable(nodes: Nodes, among: Mask) -> str:
    """Such as 'c1 is cordoned; c2 and c3 have the taint gpu:NoSchedule'. For nodes that some pods may not use."""
    causes = [(~nodes.ready, "is not Ready", "are not Ready"), (nodes.cordoned, "is cordoned", "are cordoned")]
    for taint in sorted(nodes.tainted, key=str):
        if taint.effect != "PreferNoSchedule":
            causes.append((nodes.only(nodes.tainted[taint]), f"has the taint {taint}", f"have the taint {taint}"))
    causes.append((nodes.all, "does not suit the pods", "do not suit the pods"))
    parts = []
    for with_cause, of_one, of_several in causes:
        if names := nodes.named(among & with_cause):
            parts.append(f"{listed(names)} {of_one if len(names) == 1 else of_several}")
            among = among & ~with_cause
    return "; ".join(parts[:_MOST_CAUSES])
