"""One move as a state machine. A live run drives it, and so does the recovery after a crash.

    Planned -> Evicting -> Scheduling -> Starting -> Settling -> Done
                   +-----------+------------+-----------+-----> Failed

A refused eviction goes back to Planned. Between Scheduling and Settling the phase follows the replacement, so it also
goes back: to Scheduling if that is deleted, and to Starting if it stops being Ready within minReadySeconds. One that
stops after those has Failed. A move that needs no replacement is Done from any phase.
"""

from collections.abc import Container
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import Literal

from resettle.cluster.eviction import Answer
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.owner_check import OwnerCheck
from resettle.execution.timeouts import MoveTimeouts
from resettle.model.creation_errors import CreationError
from resettle.model.durations import show_duration
from resettle.model.meta import OwnerReference
from resettle.model.pods import Pod
from resettle.model.snapshot import is_built_in

MoveResult = Literal["Ready", "Removed", "NotReady", "Unschedulable", "Unknown"]


class Phase(Enum):
    PLANNED = auto()  # No request has had any effect.
    EVICTING = auto()  # The request was sent, and it is not known yet whether it went through.
    SCHEDULING = auto()  # The replacement does not exist yet, or has no node.
    STARTING = auto()  # The replacement has a node, and is not Ready.
    SETTLING = auto()  # The replacement is Ready, but not yet for its owner's minReadySeconds or the settle time.
    DONE = auto()  # The replacement has settled, or none is needed.
    FAILED = auto()  # The replacement was refused or has failed, a time-out has passed, or the run ended first.
    # Only a surge has these.
    DETACHED = auto()  # The pod has left its ReplicaSet and runs on. Its replacement does not exist yet.
    SETTLED = auto()  # The replacement has settled, and the pod is yet to be evicted.
    TAKING_BACK = auto()  # The pod is being given back to its ReplicaSet.
    TAKEN_BACK = auto()


_TRANSITIONS = {
    Phase.PLANNED: {Phase.EVICTING},
    Phase.EVICTING: {Phase.PLANNED, Phase.SCHEDULING, Phase.DONE, Phase.FAILED},
    Phase.SCHEDULING: {Phase.STARTING, Phase.SETTLING, Phase.DONE, Phase.FAILED},
    Phase.STARTING: {Phase.SCHEDULING, Phase.SETTLING, Phase.DONE, Phase.FAILED},
    Phase.SETTLING: {Phase.SCHEDULING, Phase.STARTING, Phase.DONE, Phase.FAILED},
}


@dataclass(frozen=True)
class Original:
    """The pod that is to leave, and what it takes to recognise its replacement."""

    namespace: str
    name: str
    uid: str
    owner: OwnerReference | None = None  # What is to make the replacement. None if none is expected.
    min_ready_seconds: float = 0
    siblings: frozenset[str] = frozenset()  # The UIDs of the owner's pods that are not the replacement.

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class ActiveMove:
    """Only its own methods change it. It knows nothing of plans, so whether its node is a good one is for others."""

    # A surge differs in these.
    _transitions = _TRANSITIONS
    _without_replacement = Phase.SCHEDULING
    _after_refusal = Phase.PLANNED

    def __init__(self, original: Original, cluster: Cluster, clock: Clock, timeouts: MoveTimeouts) -> None:
        self.original = original
        self.phase = Phase.PLANNED
        self.evicted = False
        self.requests = 0
        self.replacement: Pod | None = None
        self.is_available = False  # Whether the replacement has been Ready for minReadySeconds.
        # These two are set when it is Done or has Failed.
        self.result: MoveResult | None = None
        self.message = ""
        self._cluster = cluster
        self._clock = clock
        self._timeouts = timeouts
        self._settle_seconds = timeouts.settle
        self._seconds_available = 0.0  # Of replacements that have been deleted since.
        self._phase_since = clock.monotonic()
        self._requested_at = clock.monotonic()
        self._owner_check = OwnerCheck(cluster, clock)
        self._grace_ends_at: float | None = None
        self._gone_at: float | None = None

    @property
    def is_over(self) -> bool:
        return self.phase in (Phase.DONE, Phase.FAILED, Phase.TAKEN_BACK)

    @property
    def was_refused(self) -> bool:
        """Once `evict` has been called."""
        return self.phase is self._after_refusal

    @property
    def node(self) -> str:
        """The replacement's, once it has one."""
        return self.replacement.node if self.replacement else ""

    @property
    def is_unschedulable(self) -> bool:
        """Whether the scheduler has tried the replacement, and has found no node."""
        if self.replacement is None or self.replacement.node:
            return False
        return any(condition.reason == "Unschedulable" for condition in self.replacement.status.conditions)

    @property
    def seconds_since_request(self) -> float:
        return self._clock.monotonic() - self._requested_at

    @property
    def is_overdue(self) -> bool:
        """Whether the time for a replacement to be Ready has passed."""
        return self._waited >= self._timeouts.ready

    @property
    def creation_error(self) -> CreationError | None:
        """Why there is no replacement, if its owner says."""
        return None if self.replacement else self._owner_check.error

    @property
    def settling_message(self) -> str:
        assert self.replacement
        time = show_duration(self._settle_seconds)
        return f"{self.replacement.name} is Ready on {self.node}, and must stay so for {time}."

    def evict(self, pod: Pod, grace: int | None) -> Answer:
        """Sends the one request. After an unclear answer the move stays in Evicting, and watches the pod."""
        self._enter(Phase.EVICTING)
        answer = self._cluster.evict(pod, grace)
        self.requests += 1
        self._requested_at = self._clock.monotonic()
        if answer.result == "evicted":
            self._confirm_eviction()
        elif answer.result != "unknown":
            self._enter(self._after_refusal)
        return answer

    def resume(self, requested_at: float, gone_at: float | None) -> None:
        """Takes over a request that another process may have sent. The times are on the monotonic clock."""
        self._enter(Phase.EVICTING)
        self._requested_at = requested_at
        self._gone_at = gone_at

    def advance(self, claimed: Container[str] = ()) -> bool:
        """Makes at most one transition, and says whether it did.

        `claimed` has the UIDs of pods that belong to a move, as original or replacement. It takes no other move's pod.
        """
        before = self.phase
        if self.phase is Phase.EVICTING:
            self._while_evicting()
        elif self.phase in (Phase.SCHEDULING, Phase.STARTING, Phase.SETTLING):
            self._while_replacing(claimed)
        return self.phase is not before

    def is_seen_on_a_node(self, claimed: Container[str]) -> bool:
        """Whether `advance` would find that its replacement has one. This changes nothing."""
        if self.replacement:
            pod = self._find(self.replacement.key, self.replacement.uid)
        else:
            pod = self._find_replacement(claimed) if self.original.owner else None
        return bool(pod and pod.node)

    def skip_settling(self) -> None:
        self._settle_seconds = 0

    def abandon(self, why: str) -> None:
        self._end(Phase.FAILED, "Unknown", why)

    def find_original(self) -> Pod | None:
        return self._find(self.original.key, self.original.uid)

    def _while_evicting(self) -> None:
        pod = self.find_original()
        if pod is None or pod.terminating:
            self._confirm_eviction()
        elif self.seconds_since_request >= self._timeouts.in_doubt and self._is_as_watched(pod):
            self._end(Phase.FAILED, "Unknown", "The request got no clear answer, and the pod is still there.")

    def _confirm_eviction(self) -> None:
        self.evicted = True
        if self.original.owner is None:
            self._end(Phase.DONE, "Removed", "It had finished, and needs no replacement.")
        else:
            self._enter(Phase.SCHEDULING)

    def _while_replacing(self, claimed: Container[str]) -> None:
        self._follow_original()
        known = self._find(self.replacement.key, self.replacement.uid) if self.replacement else None
        if self.replacement and self._ends_by(known):
            return
        self.replacement = known if known and known.active else self._find_replacement(claimed)

        phase = _phase_of(self.replacement) if self.replacement else self._without_replacement
        if phase is not self.phase:
            self._enter(phase)
        elif self.replacement is None:
            self._while_missing()
        elif phase is Phase.SCHEDULING:
            self._while_scheduling()
        elif phase is Phase.STARTING:
            self._while_starting()
        else:
            self._while_settling()

    def _ends_by(self, now: Pod | None) -> bool:
        """Whether what has become of the replacement since the last look ends the move."""
        before = self.replacement
        assert before and self.original.owner
        phase = self.phase
        runs_to_an_end = self.original.owner.kind == "Job" or not is_built_in(self.original.owner)
        if now and now.phase == "Succeeded" and runs_to_an_end:
            self._end(Phase.DONE, "Removed", f"{now.name} has completed.")
        elif self.is_available and (now is None or now.terminating):
            self.is_available = False
            self._seconds_available += self._seconds_in_phase
            self._phase_since = self._clock.monotonic()
        elif self.is_available and now and has_lapsed(before, now):
            lasted = show_duration(self._seconds_in_phase)
            self._end(Phase.FAILED, "NotReady", f"{now.name} stopped being Ready on {self.node} after {lasted}.")
        return self.phase is not phase

    def _while_missing(self) -> None:
        assert self.original.owner
        check = self._owner_check
        requested_at = self._clock.now() - timedelta(seconds=self.seconds_since_request)
        check.check_if_due(self.original.namespace, self.original.owner, self._other_pods(), requested_at)
        if check.wants_no_more:
            self._end(Phase.DONE, "Removed", "Its owner was scaled down or deleted, and needs no replacement.")
        elif check.is_refused:
            self._end(Phase.FAILED, "NotReady", f"No replacement was made: {check.error}.")
        elif self.is_overdue:
            why = f": {check.error}" if check.error else ""
            still = " The original is still terminating." if self._gone_at is None else ""
            self._end(Phase.FAILED, "NotReady", f"No replacement was made {self._within}{why}.{still}")

    def _while_scheduling(self) -> None:
        assert self.replacement
        timeout = self._timeouts.ready
        if self.is_unschedulable:
            timeout = min(timeout, self._timeouts.unschedulable)
        if self._waited >= timeout and self._is_as_watched(self.replacement):
            self._end(Phase.FAILED, "Unschedulable", f"The scheduler has found no node for {self.replacement.name}.")

    def _while_starting(self) -> None:
        self._fail_unless_ready_within(self._timeouts.ready)

    def _while_settling(self) -> None:
        assert self.replacement
        min_ready = self.original.min_ready_seconds
        self.is_available = self._seconds_in_phase >= min_ready
        if self._seconds_in_phase >= max(min_ready, self._settle_seconds):
            self._end(Phase.DONE, "Ready", f"{self.replacement.name} is Ready on {self.node}.")
        elif not self.is_available:
            # A pod that got Ready in time has its minReadySeconds on top.
            self._fail_unless_ready_within(self._timeouts.ready + min_ready)

    def _fail_unless_ready_within(self, timeout: float) -> None:
        assert self.replacement
        if self._waited >= timeout and self._is_as_watched(self.replacement):
            message = f"{self.replacement.name} did not become Ready on {self.node} {self._within}."
            self._end(Phase.FAILED, "NotReady", message)

    @property
    def _waited(self) -> float:
        """Since the original went, as its room may be needed. One that never goes must not hold the run for ever."""
        for start in (self._gone_at, self._grace_ends_at):
            if start is not None:
                return self._clock.monotonic() - start - self._seconds_available
        return self.seconds_since_request

    @property
    def _seconds_in_phase(self) -> float:
        return self._clock.monotonic() - self._phase_since

    @property
    def _within(self) -> str:
        return f"within {show_duration(self._timeouts.ready)}"

    def _follow_original(self) -> None:
        if self._gone_at is not None:
            return
        pod = self.find_original()
        if pod is None:
            self._gone_at = self._clock.monotonic()
        elif pod.deleted and self._grace_ends_at is None:
            grace_left = (pod.deleted - self._clock.now()).total_seconds()
            self._grace_ends_at = self._clock.monotonic() + max(0.0, grace_left)

    def _find(self, key: str, uid: str) -> Pod | None:
        pod = self._cluster.pod(key)
        return pod if pod and pod.uid == uid else None

    def _other_pods(self) -> list[Pod]:
        """Its owner's."""
        assert self.original.owner
        pods = self._cluster.pods_owned_by(self.original.namespace, self.original.owner)
        return [pod for pod in pods if pod.uid != self.original.uid]

    def _find_replacement(self, claimed: Container[str]) -> Pod | None:
        """Nothing links a new pod to the one that it replaces, so it is the oldest that no other move has claimed."""
        active = (pod for pod in self._other_pods() if pod.active)
        new = [pod for pod in active if pod.uid not in self.original.siblings and pod.uid not in claimed]
        if self.original.owner and self.original.owner.kind == "StatefulSet":
            new = [pod for pod in new if pod.name == self.original.name]
        return min(new, key=lambda pod: (str(pod.created), pod.name), default=None)

    def _is_as_watched(self, pod: Pod) -> bool:
        """Asked before a move fails, since a watch can fall behind without a sign."""
        fresh = self._cluster.confirm("Pod", pod.key)
        return fresh is not None and _progress(fresh) == _progress(pod)

    def _enter(self, phase: Phase) -> None:
        assert phase in self._transitions[self.phase], f"{self.phase.name} cannot lead to {phase.name}"
        self.phase = phase
        self._phase_since = self._clock.monotonic()

    def _end(self, phase: Phase, result: MoveResult, message: str) -> None:
        self._enter(phase)
        self.result = result
        self.message = message


def has_lapsed(before: Pod, now: Pod) -> bool:
    """A container can crash and be Ready again between two looks."""
    return not now.ready or now.restarts > before.restarts or now.ready_since != before.ready_since


def _phase_of(replacement: Pod) -> Phase:
    if not replacement.node:
        return Phase.SCHEDULING
    return Phase.SETTLING if replacement.ready else Phase.STARTING


def _progress(pod: Pod) -> tuple[str, str, bool, bool]:
    return pod.uid, pod.node, pod.ready, pod.terminating
