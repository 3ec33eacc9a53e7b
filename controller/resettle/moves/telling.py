"""Tells of a move, in lines of progress and in events. Both follow from its status before and after a change."""

from collections.abc import Iterator

from resettle.cluster.resources.events import Event, StayMark, owner_reference
from resettle.model.durations import show_duration
from resettle.model.meta import OwnerReference
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.report import phrases
from resettle.wording import capitalized

_REASONS = {"Done": "MoveCompleted", "Failed": "MoveFailed", "TakenBack": "MoveTakenBack", "Unknown": "MoveUnknown"}


def lines(before: PodMove, after: PodMove) -> Iterator[str]:
    old = before.status
    new = after.status
    key = after.pod_key
    if new.phase == "Detached" and old.phase == "Pending":
        yield f"Moving {_describe(after)}."
    if new.evicted and not old.evicted:
        yield (
            f"Evicted {key} from {after.spec.source}."
            if after.surges
            else f"Evicted {_describe(after, ', to move it to')}."
        )
    elif len(new.answers) > len(old.answers) and new.phase != "TakingBack":
        is_unclear = new.answers[-1] == "unknown"
        start = f"No clear answer for {key}, so watching it" if is_unclear else f"{key} was not evicted"
        yield f"{start}: {new.message}"
        return
    if new.available and not old.available and new.phase == "Settling":
        time = show_duration(after.spec.seconds.settle)
        yield f"{key}: {new.replacement} is Ready on {new.node}, and must stay so for {time}."
    if new.phase == "Binding" and old.phase != "Binding" and after.spec.room_for:
        yield f"Waiting for the scheduler to use the room on {after.spec.room_for.node}."
    if new.outcome == old.outcome:
        return
    if new.outcome == "TakenBack":
        yield f"Took the move of {key} back. {new.message}"
    elif new.cause == "TaintRefused":
        yield f"Going on without steering. {new.message}"
    else:
        yield f"{key} stays: {new.message}" if new.outcome == "NotEvicted" else f"{key}: {new.message}"


def awaited(move: PodMove, original: Pod | None, replacement: Pod | None) -> str:
    """Return what an open move waits for, to follow "Waiting for"."""
    status = move.status
    name = status.replacement
    if status.phase in ("Pending", "Settled", "Evicting"):
        why = f" ({status.message.rstrip('.')})" if status.answers and status.message else ""
        return f"the API server to evict {move.spec.pod}{why}"
    if status.phase == "TakingBack":
        return f"{move.spec.pod} to be given back to its ReplicaSet"
    if status.phase == "Binding":
        return "the scheduler to bind the Pending pod"
    if status.phase == "Settling":
        seconds = max(move.spec.seconds.settle, move.spec.seconds.min_ready)
        return f"{name} to stay Ready for {show_duration(seconds)}"
    if status.phase == "Starting":
        return f"{name} to become Ready on {status.node}{_why_not_started(replacement)}"
    if name:
        return f"{'an autoscaler to add' if move.spec.needs_new_node else 'the scheduler to find'} a node for {name}"
    if original and original.uid == move.spec.pod_uid and original.terminating:
        return f"{move.spec.pod} to terminate"
    return f"{move.spec.workload} to create a replacement"


def _why_not_started(pod: Pod | None) -> str:
    containers = (*pod.status.init_container_statuses, *pod.status.container_statuses) if pod else ()
    reason = next((each.state.waiting.reason for each in containers if each.state.waiting), "")
    return f" ({reason})" if reason else ""


def events(before: PodMove, after: PodMove) -> Iterator[Event]:
    """A pod's own events can hardly be found once it is gone, so its workload gets them too."""
    spec = after.spec
    status = after.status
    pod = _pod_reference(after, spec.pod, spec.pod_uid)
    workloads = [owner_reference(after.namespace, owner.reference) for owner in spec.owners[-1:]]
    if status.evicted and not before.status.evicted:
        why = _why_evicted(after)
        yield Event(pod, "Resettled", f"Evicted {why}")
        yield from (Event(workload, "Resettled", f"Evicted {spec.pod} {why}") for workload in workloads)
    if status.outcome != before.status.outcome and status.outcome != "NotEvicted":
        references = [pod, *workloads]
        if status.replacement_uid and status.outcome != "TakenBack":
            references.append(_pod_reference(after, status.replacement, status.replacement_uid))
        message = f"{capitalized(after.asked_by)} {_what_was_done(after)} {status.message}"
        yield from (Event(about, _REASONS[status.phase], message, status.phase == "Failed") for about in references)


def hold_events(move: PodMove) -> Iterator[Event]:
    spec = move.spec
    until = f"{move.held_until:%H:%M:%S} UTC"
    message = f"The drain guard holds {spec.pod} until its replacement is Ready, or until {until}: {spec.violation}."
    yield Event(_pod_reference(move, spec.pod, spec.pod_uid), "EvictionHeld", message)
    yield Event(owner_reference(move.namespace, spec.owners[-1].reference), "EvictionHeld", message)


def back_off_events(move: PodMove) -> Iterator[Event]:
    how = f"To end that sooner: resettle resume {move.workload.key}"
    message = f"resettle is backing off from this workload. {move.status.back_off} {how}"
    for owner in move.spec.owners[-1:]:
        about = owner_reference(move.namespace, owner.reference)
        yield Event(about, "BackingOff", message, warning=True, stay=StayMark(move.spec.policy, move.spec.run))


def _pod_reference(move: PodMove, name: str, uid: str) -> dict[str, str]:
    return owner_reference(move.namespace, OwnerReference("Pod", name, "v1", uid))


def _describe(move: PodMove, to: str = " to") -> str:
    """Return words such as 'shop/web-0 from a1 to b1 (nodeTaints)'."""
    spec = move.spec
    where = f"{to} {_expected(move)}" if spec.expected_node else ""
    return f"{move.pod_key} from {spec.source}{where} ({', '.join([spec.strategy, *_details(move)])})"


def _expected(move: PodMove) -> str:
    """The scheduler breaks ties at random, so the likeliest node may be one of several."""
    nodes = move.status.destinations.expected if move.status.destinations else None
    is_one_of_several = nodes is not None and (nodes.inverted or len(nodes.names) > 1)
    return move.spec.expected_node + (" or a node that ties with it" if is_one_of_several else "")


def _details(move: PodMove) -> list[str]:
    spec = move.spec
    methods = {"surge": move.surges, "steered": spec.steered}
    return [*(name for name, is_used in methods.items() if is_used), *phrases.costs(spec.chance, list(spec.discards))]


def _why_evicted(move: PodMove) -> str:
    spec = move.spec
    why = f"from {spec.source} under {move.asked_by} ({spec.strategy}): {spec.violation.rstrip('.')}."
    if move.surges:
        why += " Its replacement is Ready."
    elif spec.expected_node:
        why += f" Its replacement is expected on {_expected(move)}."
    if details := _details(move):
        why += f" This move: {', '.join(details)}."
    return why


def _what_was_done(move: PodMove) -> str:
    spec = move.spec
    status = move.status
    if status.outcome == "TakenBack":
        return f"started a replacement for {spec.pod}, and took that back."
    if status.node:
        return f"moved {spec.pod} from {spec.source} to {status.node}, as {status.replacement}."
    return f"set out to move {spec.pod} from {spec.source}."
