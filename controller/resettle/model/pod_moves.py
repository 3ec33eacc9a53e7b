"""A PodMove is the only record of a move. The CRD is generated from these types.

It holds all that is needed to finish the move, so any process can take it over without the policy or the plan.
"""

from datetime import datetime, timedelta
from typing import Annotated, Literal, Self

import msgspec
from msgspec.structs import replace

from resettle.model.detached import Detachment
from resettle.model.kinds import KINDS
from resettle.model.meta import LONG_AGO, OwnerReference, Record, described, described_time
from resettle.model.owners import Owner
from resettle.model.workloads import Workload

Method = Literal["Evict", "Surge"]
OpenPhase = Literal[
    "Pending", "Detached", "Evicting", "Scheduling", "Starting", "Settling", "Settled", "Binding", "TakingBack"
]
LastPhase = Literal["Done", "Failed", "TakenBack", "Unknown"]
MovePhase = Literal[OpenPhase, LastPhase]
MoveOutcome = Literal["Ready", "Removed", "NotReady", "Unschedulable", "Unknown", "TakenBack", "NotEvicted", "NotBound"]
RuleTier = Literal["Hard", "Soft", "Renewal"]
# These are also the keys of a report's `run.evictions`.
CountedAnswer = Literal["evicted", "refused", "gone", "error", "unknown"]
Cause = Literal[
    "Budget",  # A PodDisruptionBudget refused the eviction.
    "Refused",  # A webhook or an admission policy refused it, or the pod has opted out since.
    "Migrating",  # A webhook refused it, and may be moving the pod by itself.
    "Error",  # The Eviction API failed, or stayed overloaded.
    "Forbidden",  # resettle may not evict.
    "Unanswered",  # The request got no clear answer, and the pod stayed.
    "Gone",  # The pod had already left.
    "Changing",  # An object that the verdict rests on kept changing.
    "NotRecorded",  # The PodMove could not be stored.
    "PatchRefused",  # The pod could not be detached.
    "TaintRefused",  # A node could not be tainted.
    "Cancelled",  # The run ended, or no longer wanted the move.
    "Uncordoned",  # The drain that the guard held has been called off.
    "Missed",  # The replacement landed on a node that is no better.
    "Overtaken",  # Someone else changed the Deployment, one of the two pods, or the replacement's node.
    "ScaledUp",  # The Deployment was scaled up, perhaps because of the extra pod.
    "NotCreated",  # The owner could not create the replacement.
    "NotRunning",  # The replacement stayed Pending, or did not get Ready and stay so.
    "NodeLost",  # The replacement's node failed.
]

# Every move for a drain has this as its strategy, and those of `resettle drain` also as their policy.
DRAIN = "drain"
# The drain guard's moves have this as their policy and run, and their holders' names start with it.
GUARD = "drain-guard"
# A little over a week, so that a weekly policy still finds what it did last time.
FORGET_AFTER = timedelta(days=8)
# A replacement that stops being Ready this soon after its move is blamed on the move.
BLAME_FOR = timedelta(hours=1)
# The API server gives up on a write after 34 s. Until then, one that got no answer may still go through.
WRITE_IN_DOUBT = timedelta(seconds=40)
# A budget counts a pod as disrupted for this long after an eviction that passed it and then failed.
_DISRUPTED_FOR = timedelta(minutes=2)
# Every replica of the drain guard has seen a PodMove's change after this long.
_FOR_THE_GUARD = timedelta(seconds=3)


class MoveOwner(Record, frozen=True, kw_only=True):
    api_version: Annotated[str, described("The owner's API version.")]
    kind: Annotated[str, described("Its kind.")]
    name: Annotated[str, described("Its name.")]
    uid: Annotated[str, described("Its UID.")]
    generation: Annotated[int, described("Its generation when the move began.")] = 0
    replicas: Annotated[int, described("The pods that it wanted then.")] = 0

    @classmethod
    def of(cls, kind: str, owner: Owner) -> Self:
        metadata = owner.metadata
        return cls(
            api_version=KINDS[kind].api_version,
            kind=kind,
            name=metadata.name,
            uid=metadata.uid,
            generation=metadata.generation,
            replicas=owner.spec.replicas,
        )

    @property
    def reference(self) -> OwnerReference:
        return OwnerReference(self.kind, self.name, self.api_version, self.uid)


class Timing(Record, frozen=True, kw_only=True):
    ready: Annotated[float, described("For the replacement to be Ready.")] = 300
    unschedulable: Annotated[float, described("For a node, once the scheduler has found none.")] = 15
    min_ready: Annotated[float, described("The owner's minReadySeconds.")] = 0
    settle: Annotated[float, described("For which the replacement must stay Ready.")] = 0
    transient: Annotated[float, described("For a budget or a ReplicaSet to catch up.")] = 30
    first_back_off: Annotated[float, described("The policy's backOff.initial.")] = 3600
    longest_back_off: Annotated[float, described("The policy's backOff.max.")] = 7 * 86400


class NodeSet(Record, frozen=True, kw_only=True):
    names: Annotated[tuple[str, ...], described("Names of nodes.")] = ()
    inverted: Annotated[bool, described("Whether the set has all nodes but these.")] = False

    def __contains__(self, node: str) -> bool:
        return (node in self.names) != self.inverted


class Destinations(Record, frozen=True, kw_only=True):
    better: Annotated[NodeSet, described("The nodes that would be an improvement.")]
    expected: Annotated[NodeSet, described("The nodes that the scheduler could choose.")]
    tainted: Annotated[tuple[str, ...], described("The nodes that have the steering taint meanwhile.")] = ()


class RoomFor(Record, frozen=True, kw_only=True):
    """It has no names, since the Pending pod may be another team's."""

    pod_uid: Annotated[str, described("The Pending pod's UID.")]
    owner_uid: Annotated[str, described("Its owner's UID, or else its own. A back-off is for that owner's pods.")]
    node: Annotated[str, described("The node that it is to get.")]
    is_last: Annotated[bool, described("Whether this move completes the room, and so waits for the pod.")] = False
    seconds: Annotated[float, described("How long the pod may take to be bound, once the room is free.")]


class Cancel(Record, frozen=True, kw_only=True):
    cause: Annotated[Cause, described("Why, as a code.")]
    message: Annotated[str, described("Why, in words.")]


class Counters(Record, frozen=True, kw_only=True):
    updated: Annotated[datetime, described_time("The workload's PodMove with the latest time has the valid counters.")]
    moved_at: Annotated[datetime, described_time("Moving a pod made after this may undo a move.")] | None = None
    returns: Annotated[int, described("Moves in a row that undid the one before.")] = 0
    policy: Annotated[str, described("The policy that moved the workload at movedAt.")] = ""
    sources: Annotated[tuple[str, ...], described("The last nodes that its pods have left since then.")] = ()
    soft_strategy: Annotated[str, described("The strategy of its last move for a soft rule.")] = ""
    misses: Annotated[int, described("Moves on a chance that have missed in a row.")] = 0
    missed: Annotated[tuple[str, ...], described("The replacements that misses have left misplaced.")] = ()
    failed_revision: Annotated[str, described("The revision whose new pod did not run in a surge.")] = ""
    # The stored names of these three are older than `resettle pause`.
    back_offs: Annotated[int, described("Back-offs so far. Each is twice as long as the last.")] = msgspec.field(
        default=0, name="pauses"
    )
    back_off_run: Annotated[str, described("The run that began the last back-off.")] = msgspec.field(
        default="", name="pausedBy"
    )
    back_off_until: Annotated[datetime, described_time("When that back-off ends.")] | None = msgspec.field(
        default=None, name="pausedUntil"
    )
    cause: Annotated[str, described("Why it began.")] = ""
    soft_only: Annotated[bool, described("Whether it stops only moves for soft rules.")] = False

    @property
    def matters_until(self) -> datetime:
        return max(self.updated, self.back_off_until or self.updated) + FORGET_AFTER


class PodMoveSpec(Record, frozen=True, kw_only=True):
    pod: Annotated[str, described("The pod that is moved.")]
    pod_uid: Annotated[str, described("Its UID. A StatefulSet gives the replacement the same name.")]
    workload: Annotated[str, described("Its topmost owner, such as Deployment/web.")]
    policy: Annotated[str, described("The policy that asked for the move. It may have been deleted since.")]
    run: Annotated[str, described("The DeschedulerRun, or for `resettle run` its host's name and a random suffix.")]
    attempt: Annotated[int, described("Which of that run's tries at the pod this is.")] = 1
    profile: Annotated[int, described("The position of the policy's profile. 0 is the policy itself.")] = 0
    strategy: Annotated[str, described("The strategy whose rule the pod broke.")] = ""
    tier: Annotated[RuleTier, described("The kind of that rule.")] = "Hard"
    violation: Annotated[str, described("What was wrong with where the pod was.")] = ""
    method: Annotated[Method, described("Evict removes the pod first. Surge starts its replacement first.")]
    steered: Annotated[bool, described("Whether nodes were tainted to keep the replacement off them.")] = False
    source: Annotated[str, described("The pod's node.")] = msgspec.field(default="", name="from")
    expected_node: Annotated[str, described("The replacement's likeliest node. status.node is the real one.")] = ""
    needs_new_node: Annotated[bool, described("Whether the replacement waits for an autoscaler.")] = False
    room_for: Annotated[RoomFor, described("The Pending pod that the move makes room for.")] | None = None
    chance: Annotated[int, described("The chance of a better node, in percent, if it was not sure.")] = 100
    downtime: Annotated[bool, described("Whether the workload had no other replica to serve meanwhile.")] = False
    discards: Annotated[tuple[str, ...], described("The volumes whose contents went with the pod.")] = ()
    pod_created: Annotated[datetime, described_time("When the pod was made.")] | None = None
    pod_finished: Annotated[bool, described("Whether the pod needs no replacement.")] = False
    pod_ready: Annotated[bool, described("Whether the pod was Ready.")] = True
    ready_before: Annotated[int, described("The workload's Ready pods. 0 if this pod was broken already.")] = 0
    revision: Annotated[str, described("The workload's UID and revision.")] = ""
    template_hash: Annotated[str, described("The pod's pod-template-hash.")] = ""
    owners: Annotated[tuple[MoveOwner, ...], described("The pod's owner, and then that one's.")] = ()
    newest_pod_created: Annotated[datetime, described_time("When the owner had last made a pod.")] | None = None
    newest_pods: Annotated[tuple[str, ...], described("Its pods from that second, by UID, until the end.")] = ()
    budgets: Annotated[tuple[str, ...], described("The PodDisruptionBudgets that cover the pod.")] = ()
    allow_zero_budgets: Annotated[bool, described("The policy's surge.allowZeroBudgets.")] = False
    ignores_opt_outs: Annotated[bool, described("Whether `resettle drain` had --ignore-opt-outs.")] = False
    services: Annotated[tuple[str, ...], described("For a move with downtime, the Services that select the pod.")] = ()
    grace_period_seconds: Annotated[int, described("The policy's gracePeriodSeconds.")] | None = None
    seconds: Annotated[Timing, described("How long the move waits for what.")] = Timing()
    started_at: Annotated[datetime, described_time("When the move began.")]
    held_until: Annotated[datetime, described_time("The drain guard holds its eviction until then.")] | None = None
    keep_until: Annotated[datetime, described_time("resettle deletes this object after that, unless it needs it.")]


class PodMoveStatus(Record, frozen=True, kw_only=True):
    phase: Annotated[MovePhase, described("How far the move has got. Done, Failed, TakenBack and Unknown are ends.")]
    phase_since: Annotated[datetime, described_time("When that phase began.")] | None = None
    holder: Annotated[str, described("The process that carries the move out, after its Lease's namespace.")] = ""
    adopted_at: Annotated[datetime, described_time("When that process took the move over.")] | None = None
    cancel: Annotated[Cancel, described("Asks that the pod stays, if it still can.")] | None = None
    destinations: Annotated[Destinations, described("Where the replacement should land, until it has.")] | None = None
    detached: Annotated[bool, described("Whether a surge has been seen to detach the pod.")] = False
    answers: Annotated[tuple[CountedAnswer, ...], described("The answer to each request to evict.")] = ()
    eviction_requested_at: Annotated[datetime, described_time("When the last request was made.")] | None = None
    retry_at: Annotated[datetime, described_time("When a refused request may be made again.")] | None = None
    evicted: Annotated[bool, described("Whether the eviction has gone through.")] = False
    gone_at: Annotated[datetime, described_time("When the pod was gone. Time-outs count from then.")] | None = None
    refused_since: Annotated[datetime, described_time("Since when admission refuses the replacement.")] | None = None
    replacement: Annotated[str, described("The new pod, once there is one.")] = ""
    replacement_uid: Annotated[str, described("Its UID.")] = ""
    unschedulable: Annotated[bool, described("Whether the scheduler finds no node for it.")] = False
    node: Annotated[str, described("The node that the replacement was really scheduled on.")] = ""
    helped: Annotated[bool, described("Whether that node is better. Absent if that is not known.")] | None = None
    as_predicted: Annotated[bool, described("Whether that node was foreseen.")] | None = None
    ready_since: Annotated[datetime, described_time("When the replacement became Ready.")] | None = None
    restarts: Annotated[int, described("Its restarts until then.")] = 0
    available: Annotated[bool, described("Whether it has been Ready for minReadySeconds.")] = False
    outcome: Annotated[MoveOutcome, described("How the move ended.")] | None = None
    cause: Annotated[Cause, described("Why the pod stayed or the move failed, as a code.")] | None = None
    message: Annotated[str, described("The outcome, in words.")] = ""
    left_detached: Annotated[str, described("Why the pod could not be given back to its ReplicaSet.")] = ""
    finished_at: Annotated[datetime, described_time("When the outcome was known.")] | None = None
    recovered_at: Annotated[datetime, described_time("When the workload was well again after a failure.")] | None = None
    forgiven: Annotated[bool, described("Whether `resettle resume` has had the move's damage forgotten.")] = False
    back_off: Annotated[str, described("The back-off that this move began, in words.")] = ""
    counters: Annotated[Counters, described("How the workload's moves have gone, this one included.")] | None = None


class PodMove(Record, frozen=True, kw_only=True):
    namespace: str
    name: str
    spec: PodMoveSpec
    status: PodMoveStatus

    def with_status(self, **changes: object) -> Self:
        return replace(self, status=replace(self.status, **changes))

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def pod_key(self) -> str:
        return f"{self.namespace}/{self.spec.pod}"

    @property
    def replacement_key(self) -> str:
        return f"{self.namespace}/{self.status.replacement}"

    @property
    def workload(self) -> Workload:
        kind, _, name = self.spec.workload.partition("/")
        return Workload(self.namespace, kind, name)

    @property
    def owner_kind(self) -> str:
        return self.spec.owners[0].kind if self.spec.owners else ""

    @property
    def surges(self) -> bool:
        return self.spec.method == "Surge"

    @property
    def can_be_taken_back(self) -> bool:
        return self.surges and not self.status.evicted

    @property
    def completes_room(self) -> bool:
        return self.spec.room_for is not None and self.spec.room_for.is_last

    def makes_room_with(self, other: "PodMove") -> bool:
        own = self.spec.room_for
        theirs = other.spec.room_for
        is_same_room = (
            own is not None and theirs is not None and (own.pod_uid, own.node) == (theirs.pod_uid, theirs.node)
        )
        return is_same_room and other.spec.run == self.spec.run and other.key != self.key

    @property
    def is_for_drain(self) -> bool:
        return self.spec.strategy == DRAIN

    @property
    def is_held(self) -> bool:
        """Return whether this is the drain guard's move, for an eviction that another tool has asked for."""
        return self.spec.held_until is not None

    @property
    def is_with_guard(self) -> bool:
        """Return whether the drain guard carries it out. `resettle undo` takes such a move away from it."""
        return self.is_held and self.status.holder.partition(":")[0] == GUARD

    @property
    def held_until(self) -> datetime:
        return self.spec.held_until or LONG_AGO

    @property
    def asked_by(self) -> str:
        if self.is_held:
            return "the drain guard"
        return "the command resettle drain" if self.is_for_drain else f"the policy {self.spec.policy}"

    @property
    def is_open(self) -> bool:
        return self.status.outcome is None

    @property
    def is_under_way(self) -> bool:
        """A Pending move is open too, but has had no effect on its pod."""
        return self.is_open and self.status.phase != "Pending"

    @property
    def is_complete(self) -> bool:
        """Return whether the record has what it takes to carry the move out. One of an earlier release has not."""
        needed_owners = 2 if self.surges else int(not self.spec.pod_finished)
        return bool(self.status.holder) and len(self.spec.owners) >= needed_owners

    @property
    def awaits_node(self) -> bool:
        return self.is_under_way and not self.spec.pod_finished and not self.status.node

    @property
    def tainted(self) -> frozenset[str]:
        return frozenset(self.status.destinations.tainted if self.status.destinations else ())

    @property
    def requests(self) -> int:
        """Return what the move counts for against the limits. A surge under way has yet to make its request."""
        return len(self.status.answers) or int(self.is_under_way)

    @property
    def landed_unforeseen(self) -> bool:
        """Return whether the replacement's node is no better, although the move's chance did not allow for it."""
        return self.status.helped is False and not self.status.as_predicted

    @property
    def has_cost_a_pod(self) -> bool:
        """Return whether a healthy pod has left, and the move is to blame that no replacement runs."""
        has_failed = self.status.outcome in ("NotReady", "Unschedulable") and self.status.cause != "NodeLost"
        return has_failed and self.spec.ready_before > 0

    @property
    def is_damage(self) -> bool:
        """This is as of the last review. See `planning.damage`."""
        return self.has_cost_a_pod and not self.status.recovered_at and not self.status.forgiven

    @property
    def watched_until(self) -> datetime | None:
        """Return until when a failure of the replacement, which is running, would be blamed on this move."""
        status = self.status
        # A Job's pod is meant to stop being Ready.
        went_well = status.outcome in ("Ready", "NotBound") and self.spec.ready_before > 0 and self.owner_kind != "Job"
        if self.is_held:
            return None  # The drain would have replaced the pod anyway.
        since = status.finished_at if went_well else status.recovered_at
        return since + BLAME_FOR if since and not status.forgiven else None

    @property
    def deadline(self) -> datetime:
        """Return when a surge is over at the latest, with a few seconds for a busy process to notice each step."""
        seconds = self.spec.seconds
        lasts = timedelta(seconds=seconds.ready + seconds.min_ready + seconds.settle + seconds.transient + 5)
        for_budget = _DISRUPTED_FOR if self.spec.budgets else timedelta()
        return (self.spec.started_at + lasts + for_budget + WRITE_IN_DOUBT).replace(microsecond=0)

    @property
    def put_back_at(self) -> datetime:
        """Return when a surge that is being taken back may remove its replacement, although a drain is at work.

        From that phase on the drain guard refuses the pod's eviction, and by this time none that it has let through
        can still land. Otherwise the ReplicaSet and the drain could each remove one of the two pods.
        """
        since = max(self.status.phase_since or self.spec.started_at, self.status.adopted_at or self.spec.started_at)
        was_released = self.is_held and (since >= self.held_until or self.status.answers)
        return since + (WRITE_IN_DOUBT if was_released else _FOR_THE_GUARD)

    @property
    def detachment(self) -> Detachment:
        """Return the marks that a surge puts on its pod."""
        replica_set = self.spec.owners[0]
        return Detachment(self.spec.template_hash, replica_set.name, replica_set.uid, self.deadline)
