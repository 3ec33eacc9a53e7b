"""What the clock forbids: a pause, a policy's windows and freezes, and the times that a team sets for its own pods."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from resettle.model.meta import NOT_BEFORE, PAUSE, WINDOW, Annotations, Object
from resettle.model.pause import Pause, pause_namespaces
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import owners_and_namespace
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.policy.calendar import Calendar, parse_team_windows, parse_time
from resettle.policy.drain import Flag
from resettle.wording import show_time

_PAUSED_FOR_TEAMS = "resettle is paused in the whole cluster."
_MOST_OPENINGS = 50


class _Annotation(NamedTuple):
    key: str
    text: str


def pause_of(find_namespace: Callable[[str], Object | None], home: str, now: datetime) -> Refusal | None:
    """Return the pause that lasts longest. One that cannot be read has no end."""
    found = []
    for namespace in filter(None, map(find_namespace, pause_namespaces(home))):
        text = namespace.metadata.annotations.pause
        if text is None:
            continue
        try:
            pause = Pause.parse(text)
        except ValueError as error:
            template = "resettle is paused, because {key} on the namespace {name} cannot be read ({error})."
            found.append(refuse("Paused", Remedy.END_PAUSE, template, key=PAUSE, name=namespace.name, error=str(error)))
            continue
        if pause.until > now:
            refusal = refuse("Paused", Remedy.END_PAUSE, "resettle is {pause}.", pause=str(pause))
            found.append(refusal.ending_at(pause.until))
    longest = max(found, key=lambda each: (each.until is None, each.until or now), default=None)
    return longest and longest.only_for("", _PAUSED_FOR_TEAMS).in_drain_lifted_by(Flag.IGNORE_PAUSE)


def freeze_of(pause: Refusal | None, calendar: Calendar, now: datetime) -> Refusal | None:
    """Return why a policy may start no move at all. Its `until` is when the pause and the calendar both allow one."""
    if pause:
        opens = pause.until and calendar.opens_at(pause.until)
        return pause if opens == pause.until else _until(pause, opens)
    closed = calendar.closed_at(now)
    if closed is None:
        return None
    if closed.freeze is None:
        refusal = refuse("OutsideWindow", Remedy.WAIT_FOR_TIME, "none of the policy's windows is open.")
    else:
        template = "the policy is in a freeze (freezes[{number}])."
        refusal = refuse("Frozen", Remedy.WAIT_FOR_TIME, template, number=closed.freeze)
    return _until(refusal, calendar.opens_at(now))


def team_freeze_of(snapshot: Snapshot, pod: Pod, calendar: Calendar, now: datetime) -> Refusal | None:
    """The annotations count on the pod, its owners and its namespace, and all of them must allow the move."""
    holders: dict[_Annotation, ObjectRef] = {}
    for kind, object_key, annotations in _annotated(snapshot, pod):
        for key, text in ((WINDOW, annotations.window), (NOT_BEFORE, annotations.not_before)):
            if text is not None:
                holders.setdefault(_Annotation(key, text), ObjectRef.of_key(kind, object_key))
    closed = []
    for annotation, holder in holders.items():
        try:
            if (opens := _opens_at(annotation, now)) != now:
                closed.append((annotation, holder, opens))
        except ValueError as error:
            template = "{key} on its {holder.kind} {holder} cannot be read: {error}."
            facts: dict[str, Fact] = {"key": annotation.key, "holder": holder, "error": str(error)}
            refusal = refuse("TeamFreeze", Remedy.REPAIR_ANNOTATION, template, **facts)
            return refusal.in_drain_lifted_by(Flag.IGNORE_OPT_OUTS)
    if not closed:
        return None
    annotation, holder, opens = closed[0]
    template = "{key} on its {holder.kind} {holder} allows no move now."
    refusal = refuse("TeamFreeze", Remedy.WAIT_FOR_TIME, template, key=annotation.key, holder=holder)
    return _until(refusal, opens and _all_open_at(tuple(holders), calendar, opens)).in_drain_lifted_by(
        Flag.IGNORE_OPT_OUTS
    )


def _annotated(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, str, Annotations]]:
    """Yield the kind, the key and the annotations of each object that has a say."""
    holders = list(owners_and_namespace(snapshot, pod))
    if [kind for kind, _ in holders[:2]] == ["Deployment", "ReplicaSet"]:
        del holders[1]  # The ReplicaSet keeps a copy of an annotation that the team has removed.
    for kind, metadata in holders:
        yield kind, metadata.key, metadata.annotations
    yield "Pod", pod.api_key, pod.annotations


@lru_cache(1024)
def _opens_at(annotation: _Annotation, moment: datetime) -> datetime | None:
    """Raise ValueError if it cannot be read."""
    if annotation.key == NOT_BEFORE:
        return max(moment, parse_time(annotation.text.strip()))
    return min(filter(None, (each.opens_at(moment) for each in parse_team_windows(annotation.text))), default=None)


@lru_cache(1024)
def _all_open_at(annotations: tuple[_Annotation, ...], calendar: Calendar, moment: datetime) -> datetime | None:
    """Windows that never overlap have no such time, and a run at the opening of either would be in vain."""
    for _ in range(_MOST_OPENINGS):
        openings = [calendar.opens_at(moment), *(_opens_at(each, moment) for each in annotations)]
        if not all(openings):
            break
        if set(openings) == {moment}:
            return moment
        moment = max(filter(None, openings))
    return None


def _until(refusal: Refusal, opens: datetime | None) -> Refusal:
    if opens is None:
        return refusal.followed_by(" No time at which moves may start is in sight.").ending_at(None)
    return refusal.followed_by(" Moves may start again at {opens}.", opens=show_time(opens)).ending_at(opens)
