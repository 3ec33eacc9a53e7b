"""How a pod opts out of eviction, or in. An opt-out beats an opt-in."""

from resettle.model import known_keys
from resettle.model.durations import parse_duration, show_duration
from resettle.model.owners import Owner
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse

_OURS = "resettle.dev/evict"
SURGE_ANNOTATION = "resettle.dev/surge"


def opt_out(snapshot: Snapshot, pod: Pod) -> Refusal | None:
    given = pod.annotations
    if _is_not_true(given.evict) or _is_not_true(pod.labels.get(_OURS)):
        return _opted_out(_OURS)
    if _namespace_opts_out(snapshot, pod.namespace):
        return refuse(
            "Protected",
            Remedy.REMOVE_OPT_OUT,
            "its namespace opts out with {annotation}.",
            annotation=_OURS,
            namespace=ObjectRef("Namespace", pod.namespace),
        )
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
    return refuse("Protected", Remedy.WAIT, template, annotation=known_keys.DO_NOT_DISRUPT, left=show_duration(left))


def opts_out_of_surge(snapshot: Snapshot, pod: Pod, deployment: Owner) -> bool:
    given = [pod.annotations.surge, deployment.metadata.annotations.surge]
    if namespace := snapshot.namespaces.get(pod.namespace):
        given.append(namespace.metadata.annotations.surge)
    return any(map(_is_not_true, given))


def opts_in(pod: Pod) -> bool:
    return _is_not_false(pod.annotations.upstream_evict)


def says_it_is_safe(pod: Pod) -> bool:
    """Whether it says that it has no local data to lose."""
    given = (pod.annotations.safe_to_evict, pod.annotations.evict, pod.labels.get(_OURS))
    return any(_says(value, "true") for value in given)


def _namespace_opts_out(snapshot: Snapshot, name: str) -> bool:
    namespace = snapshot.namespaces.get(name)
    if namespace is None:
        return False
    return _is_not_true(namespace.metadata.annotations.evict) or _is_not_true(namespace.metadata.labels.get(_OURS))


def _opted_out(annotation: str) -> Refusal:
    return refuse("Protected", Remedy.REMOVE_OPT_OUT, "it opts out with {annotation}.", annotation=annotation)


def _says(value: str | None, word: str) -> bool:
    return value is not None and value.strip().lower() == word


def _is_not_true(value: str | None) -> bool:
    # A misspelt "false" must not let a pod go.
    return value is not None and not _says(value, "true")


def _is_not_false(value: str | None) -> bool:
    return value is not None and not _says(value, "false")
