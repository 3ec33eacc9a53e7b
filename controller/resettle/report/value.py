"""The one value behind every output format, the run objects and the metrics. Its JSON form is public."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import field

from resettle.model.codes import AdviceCode, FreezeReason, GoalCode, Reason

REPORT_VERSION = 1
MOST_WORKLOADS = 20  # A remedy names at most this many.


class Part(msgspec.Struct, rename="camel", frozen=True, kw_only=True):
    pass


class Outcome(Part, frozen=True, kw_only=True):
    """What became of an eviction."""

    # Removed: it needs no replacement. Unknown: the request got no clear answer, or the run ended too soon to tell.
    # NotBound: the replacement is Ready, but the Pending pod has not got the room.
    result: Literal["Ready", "Removed", "NotReady", "Unschedulable", "Unknown", "NotBound"]
    message: str
    replacement: str | None = None
    landed: str | None = None
    # Whether it landed on a predicted node, and whether that mended anything. Null until it has landed.
    as_predicted: bool | None = None
    helped: bool | None = None

    @property
    def landed_unforeseen(self) -> bool:
        """On a node that is no better, and that the move's chance did not allow for."""
        return self.helped is False and not self.as_predicted


class Move(Part, frozen=True, kw_only=True):
    """A pod that the plan moves, or that a live run evicted."""

    namespace: str
    pod: str
    workload: str  # Such as Deployment/web.
    source: str = field(name="from")
    to: str | None  # Null for a finished pod, and for one that waits for a new node.
    strategy: str
    message: str
    # Some of the other nodes that the scheduler might choose. Each is an improvement too.
    alternatives: list[str] = []
    downtime: bool = False
    outcome: Outcome | None = None
    chance: int = 100  # In percent, that the replacement lands on a better node.
    discards: list[str] = []  # The emptyDirs and generic ephemeral volumes whose contents are lost.
    last_copies: list[str] = []  # Those of them whose data may be nowhere else.
    surge: bool = False  # Whether the replacement starts first.
    why_no_surge: str | None = None  # Set for a plain eviction under a policy that has surge on.
    tainted: list[str] = []  # The nodes that the replacement is steered away from.
    room_for: str | None = None  # The Pending pod that it gives way to, as NAMESPACE/NAME.


class TakenBack(Part, frozen=True, kw_only=True):
    """A surge that was given up. Its pod was not evicted."""

    namespace: str
    pod: str
    workload: str
    node: str
    strategy: str
    message: str
    replacement: str | None = None
    landed: str | None = None


class Gains(Part, frozen=True, kw_only=True):
    """What surge and steer would add to a dry run that has either off."""

    more_moves: int
    outages_spared: int
    at_least: bool = False  # Whether there were too many pods to try them all.


class Obstacle(Part, frozen=True, kw_only=True):
    reason: Reason
    message: str


class Blocked(Part, frozen=True, kw_only=True):
    """A misplaced pod that stays, or under pendingPods a pod that stays Pending, whose `node` is empty."""

    namespace: str
    pod: str
    workload: str
    node: str
    strategy: str
    reason: Reason
    violation: str  # What is wrong with where it is.
    message: str  # What is in the way, and what would free it.
    further_obstacles: list[Obstacle] = []
    until: datetime | None = None  # When the last of its obstacles ends, if only time is in its way.


class Freeze(Part, frozen=True, kw_only=True):
    """A pause, a freeze or a closed window, which keeps every move from starting."""

    reason: FreezeReason
    message: str
    until: datetime | None = None  # When moves may start again. Null if no such time is in sight.


class Remedy(Part, frozen=True, kw_only=True):
    """One thing to do about the pods that stay."""

    reason: Reason
    setting: str | None = None  # The field of the policy to change, such as protect.localStorage.
    cause: str = ""  # This names what is in the way, where the message does not.
    message: str
    pods: int  # How many of the blocked pods it concerns.
    # How many of them would move, or get room. Unless `tried`, this is the needed moves with no other obstacle.
    freed: int
    tried: bool = False  # Whether the plan was made again with the overrides.
    overrides: list[str] = []  # Each is a PATH=VALUE for --set.
    workloads: list[str] = []  # Some of those that it concerns.
    snippet: str | None = None  # YAML for the policy, or commands.
    discards: list[str] = []  # The volumes that the setting would give up, as NAMESPACE/KIND/WORKLOAD/VOLUME.


class Goal(Part, frozen=True, kw_only=True):
    """How far the moves get with one of the policy's jobs."""

    code: GoalCode
    before: int
    after: int
    emptied: list[str] = []  # For NodesToEmpty, the nodes that are empty afterwards.


class Idle(Part, frozen=True, kw_only=True):
    """Why the policy's job is not done, or has not begun, although no pod is blocked."""

    message: str
    next_step: str = ""
    command: str = ""


class Advice(Part, frozen=True, kw_only=True):
    """A cause that eviction cannot mend."""

    code: AdviceCode
    object: str  # Such as shop/Deployment/web, or StorageClass/standard.
    message: str  # The evidence.
    fix: str
    snippet: str | None = None  # YAML to paste.
    operator: str | None = None  # What manages the object, such as Cluster db.


class Damage(Part, frozen=True, kw_only=True):
    """A move, of this run or an earlier one, whose replacement is still missing, Pending or not Ready."""

    namespace: str
    workload: str
    pod: str  # The one that was evicted.
    replacement: str | None = None
    policy: str
    since: datetime
    message: str


class Summary(Part, frozen=True, kw_only=True):
    """True totals, even where the lists are cut."""

    violations: int  # Moves and blocked pods together.
    moves: int
    blocked: int
    advice: int
    nodes: int
    pods: int
    by_strategy: dict[str, int] = {}  # Violations, with an entry for each strategy that is on.
    by_reason: dict[str, int] = {}
    # The moves that the blocked pods stand for: fewer than `blocked`, where one of several pods would do.
    blocked_moves: int | None = None
    # What each goal has left to do: after a live run, or now for a dry run. PendingPods counts those that fit nowhere.
    remaining: dict[str, int] = {}
    downtime_moves: int = 0  # The moves during which a workload has no Ready pod.


class Load(Part, frozen=True, kw_only=True):
    """A node's pods, and the percent of its cpu and memory that they request."""

    pods: int
    cpu: int
    memory: int


class NodeView(Part, frozen=True, kw_only=True):
    name: str
    zone: str
    ready: bool
    cordoned: bool
    taints: list[str]
    before: Load
    after: Load


class Skew(Part, frozen=True, kw_only=True):
    """A spread constraint that is broken before the moves or after them."""

    namespace: str
    workload: str
    topology_key: str
    max_skew: int
    before: int
    after: int
    # Pods before and after by domain, where there are at most 12 domains.
    domains: dict[str, tuple[int, int]] = {}


class Run(Part, frozen=True, kw_only=True):
    """How a live run went."""

    # Halted: it was unsafe to go on, or it has damaged a workload. Stopped: it was told to end.
    # Failed: the cluster could not be reached or read.
    result: Literal["Completed", "Halted", "Stopped", "Failed"]
    message: str
    started_at: datetime
    finished_at: datetime
    # Requests to the Eviction API, by answer.
    evictions: dict[Literal["evicted", "refused", "gone", "error", "unknown"], int] = {}
    taken_back: int = 0


class DrainResult(Part, frozen=True, kw_only=True):
    """Where `resettle drain` has left its nodes. In a dry run, where it would."""

    empty: list[str] = []  # The nodes that have only DaemonSets' and static pods left.
    cordoned: list[str] = []  # In a live run, those of its nodes that stay cordoned.
    terminating: list[str] = []  # The pods, as NAMESPACE/NAME, that it has stopped waiting for.
    flags: list[str] = []  # The options with which every blocked pod would leave, if options are enough.
    refused: bool = False  # Whether it changed nothing, because some pod could not leave.


class Report(Part, frozen=True, kw_only=True):
    """What a policy would do to a cluster, or what it did."""

    version: int = REPORT_VERSION
    policy: str
    dry_run: bool
    taken_at: datetime
    summary: Summary
    moves: list[Move] = []
    blocked: list[Blocked] = []
    advice: list[Advice] = []
    # What the reader should know of this report's reach, such as a kind that a dump lacked.
    notes: list[str] = []
    nodes: list[NodeView] = []
    skew: list[Skew] = []
    # The nodes of a drain, or of a what-if. `blocked` then lists the pods that stall it.
    drained: list[str] = []
    run: Run | None = None
    # Whether the lists were cut to fit into one object.
    truncated: bool = False
    damage: list[Damage] = []
    goals: list[Goal] = []
    remedies: list[Remedy] = []
    taken_back: list[TakenBack] = []
    with_surge_and_steer: Gains | None = None
    # Set by `resettle report -n`. The totals then count only what is listed.
    namespaces: list[str] = []
    drain: DrainResult | None = None  # Set by `resettle drain`.
    freeze: Freeze | None = None
    idle: Idle | None = None
