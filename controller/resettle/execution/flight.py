"""One move under way, from the request until its replacement is Ready or has failed to be."""

import time
from collections.abc import Container
from datetime import UTC, datetime
from typing import Literal

from resettle.cluster.cache.live import LiveCluster
from resettle.model.durations import show_duration
from resettle.model.pods import Pod
from resettle.model.snapshot import is_built_in
from resettle.planning.decider import Decider
from resettle.planning.plan import Step
from resettle.report.value import Outcome

# The API server gives up on a request after a minute. Until then, one that got no answer may still go through.
_IN_DOUBT = 60.0
# After room is freed, the scheduler tries a Pending pod again within 10 s.
_SCHEDULER_RETRY = 15.0
_OWNER_CHECK_EVERY = 2.0
_USUAL_SCHEDULING = 2.0
NEEDS_NO_REPLACEMENT = Outcome(result="Removed", message="It had finished, and needs no replacement.")


class Flight:
    """Make it before the request is sent, so that it knows which pods are not the replacement."""

    def __init__(self, live: LiveCluster, decider: Decider, step: Step, timeout: float) -> None:
        self.step = step
        self.budgets = {budget.metadata.key for budget in decider.budgets.covering(step.pod)}
        self.granted = False
        self.replacement: Pod | None = None
        self.unplaceable = False
        # Whether other replacements are being placed at the same time, so that any better node may win.
        self.in_company = False
        self._live, self._timeout = live, timeout
        self._positions = decider.nodes.index
        owner = decider.snapshot.owner(step.pod.namespace, step.pod.owner)
        self._min_ready = owner.spec.min_ready_seconds if owner else 0
        self._known = {pod.uid for pod in self._siblings(live.pods_of(step.pod.namespace))}
        self._sent = self._owner_checked = time.monotonic()
        self._gone: float | None = None
        self._due_to_go: float | None = None
        self._ready_since: float | None = None

    def mark_sent(self, granted: bool) -> None:
        self.granted, self._sent = granted, time.monotonic()

    @property
    def landed(self) -> str:
        return self.replacement.node if self.replacement else ""

    @property
    def proving(self) -> bool:
        """Whether the replacement is Ready, but not yet for minReadySeconds."""
        return self._ready_since is not None

    @property
    def about_to_land(self) -> bool:
        """A StatefulSet waits for the original to go. Other owners' replacements have a node within moments."""
        return self.step.pod.owner_kind != "StatefulSet" and time.monotonic() - self._sent < _USUAL_SCHEDULING

    def may_land_on(self, node: str) -> bool:
        position = self._positions.get(node)
        return position is None or self.step.landing is None or bool(self.step.landing.good[position])

    def look(self, taken: Container[str]) -> Outcome | None:
        """The outcome, once there is one. `taken` has the UIDs of other moves' replacements."""
        now, original = time.monotonic(), self.step.pod
        pods = self._live.pods_of(original.namespace)
        present = next((pod for pod in pods if pod.uid == original.uid), None)
        self.granted |= present is None or present.terminating
        if not self.granted:
            if now - self._sent < min(self._timeout, _IN_DOUBT):
                return None
            return Outcome(result="Unknown", message="The request got no clear answer, and the pod is still there.")
        if self.step.replacement is None:
            return NEEDS_NO_REPLACEMENT
        self._follow_original(present, now)
        siblings = [pod for pod in self._siblings(pods) if pod.active and pod.uid != original.uid]
        self._find_replacement([pod for pod in siblings if pod.uid not in self._known and pod.uid not in taken])
        if self.replacement is None and self._is_unwanted(len(siblings), now):
            return Outcome(result="Removed", message="Its owner was scaled down or deleted, and needs no replacement.")
        return self._judge(now)

    def unknown(self, why: str) -> Outcome:
        return self._outcome("Unknown", why)

    def _siblings(self, pods: list[Pod]) -> list[Pod]:
        owner = self.step.pod.owner
        return [
            pod for pod in pods if owner and pod.owner and (pod.owner.uid, pod.owner.name) == (owner.uid, owner.name)
        ]

    def _follow_original(self, present: Pod | None, now: float) -> None:
        if present is None:
            self._gone = self._gone or now
        elif present.deleted and self._due_to_go is None:
            self._due_to_go = now + max(0.0, (present.deleted - datetime.now(UTC)).total_seconds())

    def _find_replacement(self, new: list[Pod]) -> None:
        if self.step.pod.owner_kind == "StatefulSet":
            new = [pod for pod in new if pod.name == self.step.pod.name]
        so_far = self.replacement.uid if self.replacement else None
        found = self.replacement = min(
            new, key=lambda pod: (pod.uid != so_far, str(pod.created), pod.name), default=None
        )
        if found is None or not found.ready:
            self._ready_since = None
        elif self._ready_since is None:
            self._ready_since = time.monotonic()
        conditions = found.status.conditions if found and not found.node else ()
        self.unplaceable = any(condition.reason == "Unschedulable" for condition in conditions)

    def _is_unwanted(self, active: int, now: float) -> bool:
        pod = self.step.pod
        if not pod.owner or not is_built_in(pod.owner) or pod.owner_kind == "Job":
            return False
        if now - self._owner_checked < _OWNER_CHECK_EVERY:
            return False
        self._owner_checked = now
        owner = self._live.confirm(pod.owner_kind, f"{pod.namespace}/{pod.owner.name}")
        return owner is None or owner.metadata.deletion_timestamp is not None or owner.spec.replicas <= active

    def _judge(self, now: float) -> Outcome | None:
        name = self.replacement.name if self.replacement else ""
        if self._ready_since is not None and now - self._ready_since >= self._min_ready:
            return self._outcome("Ready", f"{name} is Ready on {self.landed}.")
        # An original that never goes must not hold the run for ever.
        waited = now - (self._gone or self._due_to_go or self._sent)
        hopeless = self.unplaceable and not self.step.waits_for_a_node and waited >= _SCHEDULER_RETRY
        if not hopeless and waited < self._timeout + self._min_ready * self.proving:
            return None
        if self.replacement and _progress(self._live.confirm("Pod", self.replacement.key)) != _progress(
            self.replacement
        ):
            return None  # The watch was behind.
        within = f"within {show_duration(self._timeout)}"
        if self.replacement is None:
            still = "" if self._gone else " The original is still terminating."
            return self._outcome("NotReady", f"No replacement was made {within}.{still}")
        if not self.landed:
            return self._outcome("Unschedulable", f"The scheduler has found no node for {name}.")
        return self._outcome("NotReady", f"{name} did not become Ready on {self.landed} {within}.")

    def _outcome(self, result: Literal["Ready", "NotReady", "Unschedulable", "Unknown"], message: str) -> Outcome:
        landing, position = self.step.landing, self._positions.get(self.landed)
        as_predicted = helped = None
        if self.landed and landing:
            predicted = landing.good if self.in_company else landing.winners
            as_predicted = position is not None and bool(predicted[position])
            helped = self.may_land_on(self.landed)
        if helped is False:
            message += " That node is no improvement."
        return Outcome(
            result=result,
            message=message,
            replacement=self.replacement.name if self.replacement else None,
            landed=self.landed or None,
            as_predicted=as_predicted,
            helped=helped,
        )


def _progress(pod: Pod | None) -> tuple[str, str, bool] | None:
    return (pod.uid, pod.node, pod.ready) if pod else None
