"""The state machine of a move. It is pure, so a live run, a later process and a dry run all come to the same verdict.

Evict: Pending > Evicting > Scheduling > Starting > Settling > Done
Surge: Pending > Detached > Scheduling > Starting > Settling > Settled > Evicting > Done

The last move that makes room for a Pending pod is in Binding before it is Done, until that pod has a node.

The drain guard's surge is for a pod that is to leave in any case. So it follows whichever replacement comes, wherever
that lands, and is taken back only when the drain is called off or has had its time.

What makes a plain move Failed makes a surge go to TakingBack and TakenBack. A refused eviction goes back one phase.
From Scheduling to Settling the phase follows the replacement, so it goes back too if that is deleted or not Ready.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from resettle.cluster.eviction import Answer, AnswerKind
from resettle.model.creation_errors import creation_error
from resettle.model.detached import is_detached
from resettle.model.durations import show_duration
from resettle.model.owners import Owner
from resettle.model.pod_moves import WRITE_IN_DOUBT, Cause, CountedAnswer, MoveOutcome, MovePhase, PodMove
from resettle.model.pods import Pod
from resettle.model.snapshot import is_built_in, is_known_to_replace
from resettle.moves.view import View
from resettle.planning.back_off import counted
from resettle.planning.commands.make_room import pending_pod
from resettle.planning.surge_conditions import is_open_to
from resettle.report.refusals import sentence
from resettle.wording import capitalized

# The API server gives up on any request after a minute. Until then, an eviction with no answer may still go through.
EVICTION_IN_DOUBT = timedelta(seconds=60)
UNANSWERED = "The request got no clear answer, and the pod is still there."
RETRY_SECONDS = 2.0
_NO_LONGER_WAITS = "The Pending pod that it was to make room for has found a node, or is gone."
# A gateway could ask for any Retry-After, and the run would sit idle for that long.
_LONGEST_RETRY = 32.0
# What kept the last holder away may have held the replacement up too, so an adopted move gets this long at least.
_AFTER_ADOPTION = 30.0
# After this long, a workload that is short is more likely so for another cause. A nightly run comes sooner.
_TOO_LONG_AGO = timedelta(days=2)
# A pod's own grace period, minReadySeconds or deletions could keep its move open for ever, and every run waiting.
_MOST_EXTRA_TIME = timedelta(minutes=15)
# No watch shows why an owner makes no pod. In the usual case the replacement appears before the first such read.
_ASK_OWNER_EVERY = timedelta(seconds=2)
# An owner keeps only the text of its error. These are admission's and validation's; a fault of etcd has none of them.
_REFUSALS = ("is forbidden", "is invalid", "denied the request", "failed calling webhook")
# A quota counts the original until it is gone. The others are said while a quota or the API server is starting.
_PASSING_REFUSALS = ("exceeded quota", "status unknown for quota", "not yet ready to handle request")


class Action(Enum):
    READ = auto()  # Read the view's objects from the API server.
    DETACH = auto()
    EVICT = auto()
    PUT_BACK = auto()


class Step(NamedTuple):
    move: PodMove  # It has the next status, which is stored before a DETACH or an EVICT.
    action: Action | None = None
    look_again: datetime | None = None  # The objects are read again at this time, although no watch shows a change.


class _Meaning(NamedTuple):
    counted_as: CountedAnswer
    cause: Cause = "Refused"
    most_requests: int = 1  # Only some answers show that the request had no effect, and may be granted soon.


_ANSWERS: dict[AnswerKind, _Meaning] = {
    "evicted": _Meaning("evicted"),
    "unknown": _Meaning("unknown"),
    "gone": _Meaning("gone", "Gone"),
    "budget": _Meaning("refused", "Budget", 3),
    "throttled": _Meaning("refused", "Error", 5),
    "refused": _Meaning("refused", "Refused"),
    "forbidden": _Meaning("error", "Forbidden"),
    "error": _Meaning("error", "Error"),
}
_LAST_PHASES: dict[MoveOutcome, MovePhase] = {
    "Ready": "Done",
    "Removed": "Done",
    "NotReady": "Failed",
    "Unschedulable": "Failed",
    "NotEvicted": "Failed",
    "NotBound": "Failed",
    "TakenBack": "TakenBack",
    "Unknown": "Unknown",
}


def reconcile(move: PodMove, view: View, now: datetime) -> Step:
    """Take one step. The caller comes back with a new view until nothing changes and no action is left."""
    if not move.is_open:
        return Step(move)
    step = _PHASES[move.status.phase](move, view, now)
    if step.move == move and step.action is None and _is_followed_too_long(move, now):
        step = _end(move, now, "Unknown", "The pod was evicted. Its replacement takes too long to follow any further.")
    if not view.is_fresh and _needs_fresh_view(move, step, view):
        return Step(move, Action.READ)
    if step.move.is_open:
        return step
    return Step(counted(step.move, view.counters, now))


def adopted(move: PodMove, view: View, holder: str, now: datetime | None) -> PodMove:
    """Return an open move as its new holder takes it over. With no time, its time-outs are not extended."""
    status = move.status
    # Nobody saw the pod go, so the time-outs count from the request.
    gone_at = status.gone_at or (status.eviction_requested_at if view.original is None else None)
    return move.with_status(holder=holder, adopted_at=now, gone_at=gone_at)


def _is_followed_too_long(move: PodMove, now: datetime) -> bool:
    """The workload's other pods are safe all the same, since none moves while it is short."""
    seconds = move.spec.seconds
    longest = timedelta(seconds=2 * (seconds.ready + seconds.settle)) + _MOST_EXTRA_TIME
    return move.status.evicted and now - (move.status.adopted_at or move.spec.started_at) > longest


def _needs_fresh_view(move: PodMove, step: Step, view: View) -> bool:
    """A watch can fall behind without a sign, so no move fails, and no surge ends, on its word alone."""
    status = step.move.status
    is_cancelled = move.status.cancel and move.status.phase != "Evicting"
    if move.is_held and move.status.phase == "Pending":
        return status.outcome is not None  # The replica that stored it may have seen more than this one.
    if move.status.phase in ("Pending", "TakingBack") or view.answer or is_cancelled:
        return False
    return step.action is Action.EVICT or status.phase == "TakingBack" or status.outcome not in (None, "Ready")


def _while_pending(move: PodMove, view: View, now: datetime) -> Step:
    if cancel := move.status.cancel:
        return _end(move, now, "NotEvicted", cancel.message, cancel.cause)
    if move.is_held and (step := _end_of_pending_hold(move, view, now)):
        return step
    if not view.is_admitted:
        return Step(move)
    return Step(_enter(move, "Detached", now), Action.DETACH) if move.surges else _request_eviction(move, now)


def _end_of_pending_hold(move: PodMove, view: View, now: datetime) -> Step | None:
    if view.original is None or not view.original.active:
        return _end(move, now, "Removed", "The drain has evicted it before it needed a surge of its own.")
    if not view.is_draining:
        return _end(move, now, "NotEvicted", _called_off(move), "Uncordoned")
    if now >= move.held_until:
        return _end(move, now, "NotEvicted", "Its hold was over before its surge could start.", "Cancelled")
    return None


def _request_eviction(move: PodMove, now: datetime) -> Step:
    """The answer is stored as unknown, so that nobody sends the request again after a crash."""
    answers = (*move.status.answers, "unknown")
    return Step(_enter(move, "Evicting", now, answers=answers, eviction_requested_at=now, retry_at=None), Action.EVICT)


def _while_evicting(move: PodMove, view: View, now: datetime) -> Step:
    if view.answer:
        return _answered(move, view.answer, now)
    if view.original is None or view.original.terminating:
        return _evicted(move, now)
    unanswered_for = now - (move.status.eviction_requested_at or now)
    if move.is_held and unanswered_for.total_seconds() >= RETRY_SECONDS:
        return Step(_enter(move, "Settled", now))  # No limit counts these requests, so another does no harm.
    if unanswered_for >= EVICTION_IN_DOUBT:
        return _give_up(move, now, "Unanswered", UNANSWERED)
    return Step(move)


def _answered(move: PodMove, answer: Answer, now: datetime) -> Step:
    meaning = _ANSWERS[answer.result]
    answers = (*move.status.answers[:-1], meaning.counted_as)
    said = f"{answer.message.rstrip('.')}."
    move = move.with_status(answers=answers, eviction_requested_at=now)
    if answer.result == "evicted":
        return _evicted(move, now)
    if answer.result == "unknown":
        return Step(move.with_status(message=said))
    if move.is_held and len(answers) >= meaning.most_requests:
        # The drain's own request may yet be granted, and must then find the replacement.
        return Step(_enter(move, "Settled", now, retry_at=now + timedelta(seconds=_LONGEST_RETRY), message=said))
    if len(answers) < meaning.most_requests:
        retry_at = now + timedelta(seconds=min(answer.retry_after or RETRY_SECONDS, _LONGEST_RETRY))
        return Step(_enter(move, "Settled" if move.surges else "Pending", now, retry_at=retry_at, message=said))
    cause = "Migrating" if answer.may_migrate else meaning.cause
    return _give_up(move, now, cause, f"The eviction was refused: {said}" if move.surges else said)


def _evicted(move: PodMove, now: datetime) -> Step:
    move = move.with_status(evicted=True)
    if move.surges:
        return _replaced(move, now)
    if move.spec.pod_finished:
        what = "had no owner, so it gets" if move.spec.pod_ready else "had finished, and needs"
        return _end(move, now, "Removed", f"It {what} no replacement.")
    return Step(_enter(move, "Scheduling", now))


def _while_replacing(move: PodMove, view: View, now: datetime) -> Step:
    """Follow the replacement from before it exists until it has settled."""
    if move.surges and (step := _before_surge_goes_on(move, view, now)):
        return step
    status = move.status
    if view.original is None and not status.gone_at:
        return Step(move.with_status(gone_at=now))
    pod = view.replacement
    if status.replacement_uid and (step := _after_loss(move, view, now)):
        return step
    if pod is None:
        return _while_missing(move, view, now)
    followed = _following(move, pod, view, now)
    if followed != move:
        return Step(followed)

    seconds = move.spec.seconds
    if status.phase == "Scheduling":
        timeout = min(seconds.ready, seconds.unschedulable) if status.unschedulable else seconds.ready
        if _has_waited(move, view, now, timeout):
            return _fail(move, view, now, "Unschedulable", f"The scheduler has found no node for {pod.name}.")
        return Step(move)
    if status.phase == "Settling" and (step := _while_settling(move, now)):
        return step
    # A pod that got Ready in time has its minReadySeconds on top.
    if _has_waited(move, view, now, seconds.ready + (seconds.min_ready if pod.ready else 0)):
        return _fail(move, view, now, "NotReady", f"{pod.name} did not become Ready on {pod.node} {_within(move)}.")
    return Step(move)


def _after_loss(move: PodMove, view: View, now: datetime) -> Step | None:
    """Return the step for a known replacement that has completed, failed or gone. Return None if it is still there."""
    status = move.status
    pod = view.replacement
    owner = move.spec.owners[0].reference
    if pod and pod.phase == "Succeeded" and (owner.kind == "Job" or not is_built_in(owner)):
        return _end(move, now, "Removed", f"{pod.name} has completed.")
    if pod and not pod.terminating and status.available and _has_lapsed(move, pod) and not move.is_held:
        lasted = show_duration((now - (status.phase_since or now)).total_seconds())
        return _fail(move, view, now, "NotReady", f"{pod.name} stopped being Ready on {pod.node} after {lasted}.")
    if pod and pod.active:
        return None
    # The next pod has the whole time-out, if this one had proven that the workload's pods run.
    gone_at = now if status.available else status.gone_at
    forgotten = move.with_status(replacement="", replacement_uid="", node="", helped=None, as_predicted=None)
    return Step(_enter(forgotten, "Scheduling", now, available=False, unschedulable=False, gone_at=gone_at))


def _following(move: PodMove, pod: Pod, view: View, now: datetime) -> PodMove:
    """Return the move with the phase, the node and the readiness that its replacement has."""
    status = move.status
    if pod.uid != status.replacement_uid:
        move = move.with_status(replacement=pod.name, replacement_uid=pod.uid, refused_since=None)
    if not pod.node:
        move = move.with_status(unschedulable=pod.is_unschedulable)
        return move if status.phase == "Scheduling" else _enter(move, "Scheduling", now)
    if not status.node:
        move = _landed(move, pod, view)
    if not pod.ready:
        return move if status.phase == "Starting" else _enter(move, "Starting", now)
    if status.phase == "Settling" and not _has_lapsed(move, pod):
        return move
    return _enter(move, "Settling", now, ready_since=pod.ready_since, restarts=pod.restarts)


def _landed(move: PodMove, pod: Pod, view: View) -> PodMove:
    """Judge the replacement's node. The sets of nodes can be large, so the record then drops them."""
    destinations = move.status.destinations
    move = move.with_status(node=pod.node, unschedulable=False, destinations=None)
    if destinations is None:
        return move
    joined = view.node.metadata.creation_timestamp if view.node else None
    if joined and joined > move.spec.started_at:
        # Nothing is known of a node that has joined since. A surge can try again for free.
        return move.with_status(helped=not move.surges, as_predicted=False)
    return move.with_status(helped=pod.node in destinations.better, as_predicted=pod.node in destinations.expected)


def _while_settling(move: PodMove, now: datetime) -> Step | None:
    """Return None while the replacement lacks its minReadySeconds."""
    seconds = move.spec.seconds
    ready_for = (now - (move.status.phase_since or now)).total_seconds()
    if ready_for < seconds.min_ready:
        return None
    move = move.with_status(available=True)
    # After an unforeseen landing the workload loses no other pod, so there is nothing to wait for.
    if ready_for < seconds.settle and not move.landed_unforeseen:
        return Step(move)
    return Step(_enter(move, "Settled", now)) if move.surges else _replaced(move, now)


def _replaced(move: PodMove, now: datetime) -> Step:
    if move.completes_room:
        return Step(_enter(move, "Binding", now, gone_at=None, cancel=None))
    return _end(move, now, "Ready", _is_ready(move))


def _while_binding(move: PodMove, view: View, now: datetime) -> Step:
    """Wait for the Pending pod that the room was made for. The time counts from when the last pod has left its node."""
    wanted = move.spec.room_for
    room = view.room
    assert wanted and room
    if room.bound:
        who = capitalized(pending_pod(room.bound, move.namespace))
        return _end(move, now, "Ready", f"{_is_ready(move)} {who} is bound to {wanted.node}.")
    if room.waiting is None:
        return _end(move, now, "Ready", f"{_is_ready(move)} {_NO_LONGER_WAITS}")
    if any(pod.active or pod.leaves_soon(now) for pod in room.leaving):
        if _is_followed_too_long(move, now):
            return _end(
                move, now, "Ready", f"{_is_ready(move)} Pods take too long to leave {wanted.node} to wait for them."
            )
        return Step(move.with_status(gone_at=None))
    if not move.status.gone_at:
        return Step(move.with_status(gone_at=now))
    if not _has_waited(move, view, now, wanted.seconds):
        return Step(move)
    name = pending_pod(room.waiting, move.namespace)
    message = f"{_is_ready(move)} But {name} was not bound to {wanted.node} within {show_duration(wanted.seconds)}."
    return _end(move, now, "NotBound", message)


def _while_missing(move: PodMove, view: View, now: datetime) -> Step:
    """Ask the owner why there is no replacement: it may want none, or may be unable to create one."""
    seconds = move.spec.seconds
    # A forced drain also evicts the pods of owners such as a workflow, which may never make another.
    may_stay_missing = move.is_for_drain and not is_known_to_replace(move.spec.owners[0].reference)
    is_overdue = _has_waited(move, view, now, seconds.transient if may_stay_missing else seconds.ready)
    if not view.is_fresh:
        return Step(move, Action.READ if is_overdue else None, now + _ASK_OWNER_EVERY)
    if is_overdue and may_stay_missing:
        return _end(move, now, "Removed", f"Its {move.owner_kind} has made no replacement.")
    error = None
    # Only the built-in kinds say how many pods they want, and why they cannot make them.
    if is_built_in(move.spec.owners[0].reference):
        owner = view.owners[0]
        if owner is None or _wants_no_more(move, owner, view):
            message = "Its owner was scaled down or deleted, and needs no replacement."
            return _give_up(move, now, "Overtaken", message) if move.surges else _end(move, now, "Removed", message)
        error = creation_error(move.owner_kind, owner, view.failed_create, view.siblings)
    refused_since = (move.status.refused_since or now) if error and _is_lasting_refusal(move, error.message) else None
    # A controller tries again at once, so a refusal counts when it is there at the next read too.
    if refused_since and now - refused_since >= _ASK_OWNER_EVERY:
        return _fail(move, view, now, "NotReady", f"No replacement was made: {error}.")
    if is_overdue:
        why = f": {error}" if error else ""
        still = " The original is still terminating." if view.original and view.original.terminating else ""
        return _fail(move, view, now, "NotReady", f"No replacement was made {_within(move)}{why}.{still}")
    return Step(move.with_status(refused_since=refused_since), look_again=now + _ASK_OWNER_EVERY)


def _wants_no_more(move: PodMove, owner: Owner, view: View) -> bool:
    has_enough = move.owner_kind != "Job" and owner.spec.replicas <= sum(pod.active for pod in view.siblings)
    return has_enough or owner.finished or owner.metadata.deletion_timestamp is not None


def _is_lasting_refusal(move: PodMove, message: str) -> bool:
    # The guard has checked no quota, and a detached pod's eviction would not make its ReplicaSet try again.
    if move.is_held and "exceeded quota" in message:
        return True
    is_refusal = any(words in message for words in _REFUSALS)
    return is_refusal and not any(words in message for words in _PASSING_REFUSALS)


def _before_surge_goes_on(move: PodMove, view: View, now: datetime) -> Step | None:
    """Return None if the pod is detached, and nothing calls for taking the surge back."""
    status = move.status
    if not status.detached and view.original and is_detached(view.original):
        return Step(move.with_status(detached=True))
    if move.is_held and (view.original is None or not view.original.active):
        return _evicted_by_drain(move, view, now)
    if reason := _rollback_reason(move, view, now):
        return _give_up(move, now, *reason)
    if status.detached:
        return None
    # After a crash, the drain will not wait until a request that may never have been sent is out of doubt.
    return Step(move, Action.DETACH if move.is_held else None)


def _evicted_by_drain(move: PodMove, view: View, now: datetime) -> Step:
    pod = view.replacement
    if pod and pod.ready and pod.active:
        move = move.with_status(replacement=pod.name, replacement_uid=pod.uid, node=pod.node)
        return _end(move, now, "Ready", f"The drain has evicted it. {_is_ready(move)}")
    return _end(move, now, "Unknown", "The drain has evicted it before its replacement was Ready.", "Overtaken")


def _rollback_reason(move: PodMove, view: View, now: datetime) -> tuple[Cause, str] | None:
    """Return why this surge must be taken back, although a plain move would go on."""
    status = move.status
    if status.cancel:
        return status.cancel.cause, status.cancel.message
    if move.is_held and not view.is_draining:
        return "Uncordoned", _called_off(move)
    if not move.is_held and (change := _change_of_owners(move, view)):
        return change
    original = view.original
    if original is None or not original.active:
        return "Overtaken", "The original has gone by itself."
    if view.room and view.room.waiting is None:
        return "Overtaken", _NO_LONGER_WAITS
    if status.detached and not is_detached(original):
        return "Overtaken", "Someone else has put the original back."
    if not status.detached and not move.is_held and now - move.spec.started_at >= WRITE_IN_DOUBT:
        return "Overtaken", "The request to detach it got no clear answer."
    # An eviction must be over before the marks let another process put the pod back.
    if move.deadline - now < WRITE_IN_DOUBT:
        return _why_time_ran_out(view)
    return _fault_of_replacement(move, view) if status.replacement_uid and not move.is_held else None


def _why_time_ran_out(view: View) -> tuple[Cause, str]:
    """After a crash, the surge has shown as much as if its holder had watched it."""
    pod = view.replacement
    if pod is None:
        return "NotCreated", "Its time ran out, and it has no replacement."
    if not pod.ready:
        return "NotRunning", f"Its time ran out, and {pod.name} is not Ready."
    return "Cancelled", "Its time ran out."


def _change_of_owners(move: PodMove, view: View) -> tuple[Cause, str] | None:
    """A rollout or a change of scale places and removes pods by itself, and would not know of the original."""
    for judged, owner in reversed(list(zip(move.spec.owners, view.owners, strict=True))):
        if owner is None or owner.metadata.deletion_timestamp:
            return "Overtaken", f"Its {judged.kind} was deleted."
        if owner.spec.replicas > judged.replicas:
            return "ScaledUp", f"Its {judged.kind} was scaled up."
        if owner.metadata.generation != judged.generation:
            change = "changed" if owner.spec.replicas == judged.replicas else "scaled down"
            return "Overtaken", f"Its {judged.kind} was {change}."
    return None


def _fault_of_replacement(move: PodMove, view: View) -> tuple[Cause, str] | None:
    status = move.status
    pod = view.replacement
    if pod is None or pod.terminating:
        return "Overtaken", f"{status.replacement} was deleted."
    if status.helped is False:
        return "Missed", f"{pod.name} landed on {pod.node}, which is no improvement."
    # A drain or a spot notice would take the replacement down just after the original.
    if status.node and view.node and not is_open_to(pod, view.node):
        return "Overtaken", f"{pod.node}, the node of {pod.name}, is now cordoned, tainted or not Ready."
    if pod.finished or (status.phase == "Settled" and _has_lapsed(move, pod)):
        return "NotRunning", f"{pod.name} has failed on {pod.node}."
    return None


def _while_settled(move: PodMove, view: View, now: datetime) -> Step:
    """The replacement of a surge has settled, so evict the original unless something has come in the way."""
    if step := _before_surge_goes_on(move, view, now):
        return step
    status = move.status
    pod = view.replacement
    if move.is_held and (pod is None or not pod.active or _has_lapsed(move, pod)):
        return Step(_enter(move, "Starting", now))
    if status.retry_at and status.adopted_at and not move.is_held:
        # Each request counts against the limits, which only the move's own run knows.
        return _give_up(move, now, "Cancelled", "Its eviction was refused, and its run has ended.")
    if status.retry_at and now < status.retry_at:
        return Step(move)
    others = (pod for pod in view.siblings if pod.uid != status.replacement_uid)
    if move.spec.ready_before > 1 and not any(pod.ready and pod.active for pod in others):
        return _give_up(move, now, "Overtaken", "Its other pods are no longer Ready, and only a new one would be left.")
    if view.room and view.room.has_unproven_moves:
        return Step(move)  # If one of those fails, this pod need not leave.
    if view.objection is None:
        return _request_eviction(move, now)
    # An eviction whose precondition has failed still uses the budget up, until the controller forgets it.
    may_pass = view.objection.transient and (view.counts_as_disrupted or _may_still_pass(move, now))
    if may_pass or move.is_held:
        return Step(move, look_again=now + _ASK_OWNER_EVERY)
    cause: Cause = "Budget" if view.objection.reason == "DisruptionBudget" else "Refused"
    return _give_up(move, now, cause, f"The original may not leave after all: {sentence(view.objection)}")


def _while_taking_back(move: PodMove, view: View, now: datetime) -> Step:
    status = move.status
    waits_for = view.put_back_waits_for
    may_be_evicted = status.detached and (move.is_held or view.is_draining)
    if may_be_evicted and view.original and view.original.active and now < move.put_back_at:
        return Step(move)
    if waits_for is None:
        return Step(move, Action.PUT_BACK)
    move = move.with_status(left_detached=waits_for, detached=status.detached or bool(waits_for))
    # A request to detach the pod that got no answer may still land.
    if not move.status.detached and now - move.spec.started_at < WRITE_IN_DOUBT:
        return Step(move)
    has_just_begun = may_be_evicted and (now - move.put_back_at).total_seconds() < move.spec.seconds.transient
    if waits_for and (has_just_begun or _may_still_pass(move, now)):
        return Step(move)
    return _end(move, now, "TakenBack", status.message, status.cause)


def _may_still_pass(move: PodMove, now: datetime) -> bool:
    """A controller gets a few seconds to catch up, from when this phase began or this holder took over."""
    since = max(move.status.phase_since or now, move.status.adopted_at or move.spec.started_at)
    return (now - since).total_seconds() < move.spec.seconds.transient


def _has_waited(move: PodMove, view: View, now: datetime, seconds: float) -> bool:
    """The time counts from when the original went, as its room may be needed, or else from the end of its grace."""
    status = move.status
    if status.adopted_at and (now - status.adopted_at).total_seconds() < min(seconds, _AFTER_ADOPTION):
        return False
    grace_ends = view.original.deleted if view.original else None
    since = status.gone_at or grace_ends or status.eviction_requested_at or move.spec.started_at
    return (now - since).total_seconds() >= seconds


def _has_lapsed(move: PodMove, pod: Pod) -> bool:
    """A container can crash and be Ready again between two looks."""
    return not pod.ready or pod.restarts > move.status.restarts or pod.ready_since != move.status.ready_since


def _fail(move: PodMove, view: View, now: datetime, outcome: MoveOutcome, message: str) -> Step:
    cause: Cause = "NotRunning" if move.status.replacement else "NotCreated"
    if move.surges:
        return _give_up(move, now, cause, message)
    if now - move.spec.started_at > _TOO_LONG_AGO and move.status.adopted_at:
        return _end(move, now, "Unknown", "The pod has left. Nobody followed its move, which is too long ago to judge.")
    if view.node and not view.node.ready:
        return _end(move, now, outcome, f"{message} That node is not Ready.", "NodeLost")
    return _end(move, now, outcome, message, cause)


def _give_up(move: PodMove, now: datetime, cause: Cause, message: str) -> Step:
    """End a move whose pod has not been evicted."""
    if move.surges:
        return Step(_enter(move, "TakingBack", now, cause=cause, message=message, available=False, destinations=None))
    return _end(move, now, "NotEvicted", message, cause)


def _end(move: PodMove, now: datetime, outcome: MoveOutcome, message: str, cause: Cause | None = None) -> Step:
    if move.status.evicted and move.status.helped is False:
        message += " That node is no improvement."
        if move.status.as_predicted:
            message += f" The chance of a better one was {move.spec.chance}%."
    ended = _enter(move, _LAST_PHASES[outcome], now, message=message)
    # These UIDs only serve to find the replacement, and would be a large part of what a run keeps on its Lease.
    ended = replace(ended, spec=replace(ended.spec, newest_pods=()))
    return Step(ended.with_status(outcome=outcome, cause=cause, finished_at=now, destinations=None, cancel=None))


def _enter(move: PodMove, phase: MovePhase, now: datetime, message: str = "", **changes: object) -> PodMove:
    return move.with_status(phase=phase, phase_since=now, message=message, **changes)


def _called_off(move: PodMove) -> str:
    return f"{move.spec.source} is no longer being drained."


def _is_ready(move: PodMove) -> str:
    return f"{move.status.replacement} is Ready on {move.status.node}."


def _within(move: PodMove) -> str:
    return f"within {show_duration(move.spec.seconds.ready)}"


_PHASES: dict[MovePhase, Callable[[PodMove, View, datetime], Step]] = {
    "Pending": _while_pending,
    "Detached": _while_replacing,
    "Evicting": _while_evicting,
    "Scheduling": _while_replacing,
    "Starting": _while_replacing,
    "Settling": _while_replacing,
    "Settled": _while_settled,
    "Binding": _while_binding,
    "TakingBack": _while_taking_back,
}
