"""How a pod opts out of eviction, or in. An opt-out beats an opt-in.

resettle's own annotations count on the pod, on its owners and on its namespace. Other tools' count on the pod alone.
"""

from datetime import timedelta

from resettle.model import known_keys
from resettle.model.durations import parse_duration, show_duration
from resettle.model.meta import Annotations, Labels, Metadata
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import owners_and_namespace
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.policy.drain import Flag

_EVICT = "resettle.dev/evict"
_SURGE = "resettle.dev/surge"


def opt_out(snapshot: Snapshot, pod: Pod, only_ours: bool = False) -> Refusal | None:
    refusal = _our_opt_out(snapshot, pod) or (None if only_ours else _opt_out_of_others(snapshot, pod))
    return refusal and refusal.in_drain_lifted_by(Flag.IGNORE_OPT_OUTS)


def _our_opt_out(snapshot: Snapshot, pod: Pod) -> Refusal | None:
    if any(map(_is_not_true, evict_values(pod.annotations, pod.labels))):
        return _opted_out(_EVICT)
    for kind, metadata in owners_and_namespace(snapshot, pod):
        if any(map(_is_not_true, evict_values(metadata.annotations, metadata.labels))):
            return _opted_out_by(kind, metadata, _EVICT)
    return None


def _opt_out_of_others(snapshot: Snapshot, pod: Pod) -> Refusal | None:
    given = pod.annotations
    if _is_not_true(given.safe_to_evict):
        return _opted_out(known_keys.SAFE_TO_EVICT)
    if _is_not_false(given.do_not_evict):
        return _opted_out(known_keys.DO_NOT_EVICT)
    if given.prefer_no_eviction is not None:
        return _opted_out(known_keys.PREFER_NO_EVICTION)
    if _says(given.upstream_evict, "false"):
        return _opted_out(known_keys.UPSTREAM_EVICT)
    if _is_not_false(given.do_not_disrupt):
        return _not_to_be_disrupted(snapshot, pod)
    return None


def _not_to_be_disrupted(snapshot: Snapshot, pod: Pod) -> Refusal | None:
    """As in Karpenter, a duration counts from the pod's start. Any other value holds for ever."""
    value = pod.annotations.do_not_disrupt or ""
    try:
        # Go has no unit for days.
        duration = 0 if "d" in value else parse_duration(value)
    except ValueError:
        duration = 0
    if not duration:
        return _opted_out(known_keys.DO_NOT_DISRUPT)
    started = pod.status.start_time or snapshot.taken_at
    left = duration - (snapshot.taken_at - started).total_seconds()
    if left <= 0:
        return None
    template = "it opts out with {annotation} for another {left}."
    refusal = refuse("Protected", Remedy.WAIT, template, annotation=known_keys.DO_NOT_DISRUPT, left=show_duration(left))
    return refusal.ending_at(started + timedelta(seconds=duration) if pod.status.start_time else None)


def opt_out_of_surge(snapshot: Snapshot, pod: Pod) -> Refusal | None:
    if _is_not_true(pod.annotations.surge):
        return _opted_out(_SURGE)
    for kind, metadata in owners_and_namespace(snapshot, pod):
        if _is_not_true(metadata.annotations.surge):
            return _opted_out_by(kind, metadata, _SURGE)
    return None


def opts_in(pod: Pod) -> bool:
    return _is_not_false(pod.annotations.upstream_evict)


def says_it_is_safe(snapshot: Snapshot, pod: Pod) -> bool:
    """Return whether the pod is said to have no local data to lose."""
    given = [pod.annotations.safe_to_evict, *evict_values(pod.annotations, pod.labels)]
    for kind, metadata in owners_and_namespace(snapshot, pod):
        # A copy that the Deployment no longer has must not cost any data.
        if not _has_copied_annotations(kind, metadata):
            given += evict_values(metadata.annotations, metadata.labels)
    return any(_says(value, "true") for value in given)


def evict_values(annotations: Annotations, labels: Labels) -> tuple[str | None, str | None]:
    """Return what an object says under resettle.dev/evict, as an annotation and as a label."""
    return annotations.evict, labels.get(_EVICT)


def _has_copied_annotations(kind: str, metadata: Metadata) -> bool:
    """A Deployment copies its annotations to its ReplicaSet, and never removes one from there."""
    return kind == "ReplicaSet" and metadata.controller is not None


def _opted_out_by(kind: str, metadata: Metadata, annotation: str) -> Refusal:
    template = "its {object.kind} {object} opts out with {annotation}."
    if _has_copied_annotations(kind, metadata):
        template += " A ReplicaSet keeps the annotations that its owner has had."
    ref = ObjectRef.of_key(kind, metadata.key)
    return refuse("Protected", Remedy.REMOVE_OPT_OUT, template, annotation=annotation, object=ref)


def _opted_out(annotation: str) -> Refusal:
    return refuse("Protected", Remedy.REMOVE_OPT_OUT, "it opts out with {annotation}.", annotation=annotation)


def _says(value: str | None, word: str) -> bool:
    return value is not None and value.strip().lower() == word


def _is_not_true(value: str | None) -> bool:
    # A misspelt "false" must not let a pod go.
    return value is not None and not _says(value, "true")


def _is_not_false(value: str | None) -> bool:
    return value is not None and not _says(value, "false")
