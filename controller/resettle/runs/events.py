"""The events that one run posts for the teams, among them those that tell a workload why its pods stay."""

import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from textwrap import shorten

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.threads import in_background
from resettle.cluster.resources.events import (
    Event,
    PostedStay,
    StayMark,
    list_stays,
    owner_reference,
    pod_reference,
    post_event,
    retire_stay,
)
from resettle.cluster.writer import Writer
from resettle.errors import ClusterError
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import top_owner
from resettle.planning.verdicts import BlockedPod
from resettle.policy.schema import EventSettings, PolicySpec
from resettle.policy.scope import Namespaces
from resettle.report.groups import grouped, sample
from resettle.report.phrases import stays
from resettle.report.refusals import told_to_namespace
from resettle.wording import listed

_WARNINGS = ("BackingOff", "NamespaceHeld")
# An event's message has at most 1,024 characters.
_LONGEST_OBSTACLE = 450
_LONGEST_VIOLATION = 200


class RunEvents:
    """Events are posted in the background, and none bears on a move. With no `api`, nothing is posted."""

    def __init__(self, api: Api | None, instance: str = "", spec: PolicySpec | None = None) -> None:
        settings = spec.events if spec else EventSettings()
        self._api = api
        self._instance = instance
        self._tells_stays = settings.why_pods_stay and (settings.in_dry_runs or not (spec and spec.dry_run))
        self._stays_left = settings.per_run if self._tells_stays else 0
        self._errors: list[ClusterError] = []
        self._writer = Writer(self._errors.append)
        if api:
            in_background(self._writer.run)

    def post(self, events: Iterable[Event]) -> None:
        if self._api:
            for event in events:
                self._writer.submit(partial(post_event, self._api, event, self._instance))

    def post_stays(self, events: Iterable[Event]) -> None:
        """These count against the policy's events.perRun."""
        allowed = list(islice(events, self._stays_left))
        self._stays_left -= len(allowed)
        self.post(allowed)

    def pods_stay(
        self, snapshot: Snapshot, blocked: Sequence[BlockedPod], mark: StayMark, looked_at: Namespaces | None
    ) -> None:
        """`looked_at` is the policy's scope if `blocked` is whole. A run that was cut short may not know all."""
        if not self._api or not self._tells_stays:
            return
        self.post_stays(stay_events(snapshot, blocked, mark, self._stays_left))
        if looked_at:
            self._writer.submit(partial(_retire_stays, self._api, snapshot, blocked, mark, looked_at))

    def close(self, is_hurried: Callable[[], bool]) -> list[str]:
        """Wait for the last events, and return a note if any was lost."""
        self._writer.close(is_hurried)
        return [f"Not every event could be posted. {error}" for error in self._errors[:1]]


def _retire_stays(
    api: Api, snapshot: Snapshot, blocked: Sequence[BlockedPod], mark: StayMark, scope: Namespaces
) -> None:
    """An event that cannot be found or changed is no longer renewed, and so expires."""
    with suppress(ApiError):
        for stay in outdated_stays(list_stays(api), snapshot, blocked, mark, scope):
            with suppress(ApiError):
                retire_stay(api, stay)


def stay_events(snapshot: Snapshot, blocked: Iterable[BlockedPod], mark: StayMark, most: int) -> list[Event]:
    """Return one for each workload and reason. Over the cap, the namespaces take turns, and each run chooses afresh."""
    # Nobody expects a DaemonSet's pod to move.
    movable = (each for each in blocked if not (each.pod.belongs_to_node and each.pod.node))
    groups = grouped(movable, lambda each: (each.workload, each.refusal.reason))
    random.shuffle(groups)
    chosen, _ = sample(groups, most, lambda pods: pods[0].pod.namespace)
    return [_stay_event(snapshot, pods, mark) for pods in chosen]


def outdated_stays(
    posted: Iterable[PostedStay], snapshot: Snapshot, blocked: Iterable[BlockedPod], mark: StayMark, scope: Namespaces
) -> list[PostedStay]:
    """Return what the policy's earlier runs said, and this one no longer finds. `blocked` must be whole."""
    still_true = {(_subject(snapshot, each.pod)["uid"], each.refusal.reason) for each in blocked}
    outdated = []
    for stay in posted:
        event = stay.event
        is_earlier = event.stay and event.stay.policy == mark.policy and event.stay.run != mark.run
        # `resettle run -n` runs the same policy on other namespaces.
        was_looked_at = scope.admits(stay.namespace, snapshot.namespace_labels(stay.namespace))
        if is_earlier and was_looked_at and (event.about.get("uid"), event.reason) not in still_true:
            outdated.append(stay)
    return outdated


def _stay_event(snapshot: Snapshot, pods: list[BlockedPod], mark: StayMark) -> Event:
    first = pods[0]
    pod = first.pod
    reason = first.refusal.reason
    obstacle, remedy = told_to_namespace(pod.namespace, first.refusal)
    violation = shorten(first.cause.violation.message, _LONGEST_VIOLATION)
    sentences = [f"{pod.name} {stays(pod.node)} ({reason}): {shorten(obstacle, _LONGEST_OBSTACLE)}", remedy]
    if further := dict.fromkeys(each.reason for each in first.further_refusals):
        sentences.append(f"Also in the way: {listed(further)}.")
    state = "It is misplaced" if pod.node else "It needs room"
    sentences.append(f"{state} under the policy {mark.policy} ({first.cause.strategy}): {violation}.")
    if len(pods) > 1:
        sentences.append(f"Likewise {listed(each.pod.name for each in pods[1:])}.")
    message = " ".join(filter(None, sentences))
    return Event(_subject(snapshot, pod), reason, message, warning=reason in _WARNINGS, stay=mark)


def _subject(snapshot: Snapshot, pod: Pod) -> dict[str, str]:
    owner = top_owner(snapshot, pod)
    return owner_reference(pod.namespace, owner) if owner else pod_reference(pod)
