"""Holds the strategies whose goal is a fresh pod, wherever it lands: failedPods, restarts and podLifetime."""

from collections.abc import Iterable

from resettle.model.durations import parse_duration, show_duration
from resettle.model.meta import Condition
from resettle.model.pod_status import ContainerStatus, PodStatus
from resettle.model.pods import Pod
from resettle.policy.strategies import ConditionFilter, FailedPods, PodLifetime, Restarts
from resettle.strategies.base import Context, Settings, Strategy, Tier, Violation
from resettle.wording import listed


class Renewal(Strategy[Settings]):
    def suspects(self) -> Iterable[Pod]:
        return self.state.pods.values()

    def finished_pods(self) -> list[Pod]:
        return [pod for pod in self.context.snapshot.pods.values() if pod.finished and pod.node in self.nodes.index]

    def age(self, pod: Pod) -> float:
        return pod.age(self.context.snapshot.taken_at)


def _containers(status: PodStatus, init: bool, ephemeral: bool = False) -> tuple[ContainerStatus, ...]:
    statuses = status.container_statuses
    if init:
        statuses += status.init_container_statuses
    if ephemeral:
        statuses += status.ephemeral_container_statuses
    return statuses


def _reasons(status: PodStatus, statuses: Iterable[ContainerStatus]) -> set[str]:
    details = (detail for container in statuses for detail in (container.state.waiting, container.state.terminated))
    return {status.reason, *(detail.reason for detail in details if detail)} - {""}


def _exit_codes(statuses: Iterable[ContainerStatus]) -> set[int]:
    return {container.state.terminated.exit_code for container in statuses if container.state.terminated}


def _is_owned_by(pod: Pod, kinds: list[str]) -> bool:
    return any(owner.kind in kinds for owner in pod.owners)


class FailedPodsStrategy(Renewal[FailedPods]):
    """failedPods finds pods in the phase Failed. They need no replacement."""

    def judges_finished_pods(self) -> bool:
        return True

    def suspects(self) -> Iterable[Pod]:
        return self.finished_pods()

    def violation(self, pod: Pod) -> Violation | None:
        settings = self.settings
        if pod.phase != "Failed" or self.age(pod) < parse_duration(settings.min_age):
            return None
        if _is_owned_by(pod, settings.exclude_owner_kinds):
            return None
        statuses = _containers(pod.status, settings.init_containers)
        why = _reasons(pod.status, statuses)
        if settings.reasons and why.isdisjoint(settings.reasons):
            return None
        if settings.exit_codes and _exit_codes(statuses).isdisjoint(settings.exit_codes):
            return None
        because = f" ({listed(sorted(why))})" if why else ""
        return Violation(Tier.RENEWAL, f"has failed{because}, and is {show_duration(self.age(pod))} old")


class RestartsStrategy(Renewal[Restarts]):
    """restarts finds pods whose containers have restarted too often."""

    def suspects(self) -> Iterable[Pod]:
        return (pod for pod in self.state.pods.values() if pod.restarts >= self.settings.threshold)

    def violation(self, pod: Pod) -> Violation | None:
        settings = self.settings
        # This total includes init containers. It rules most pods out before their status is unpacked.
        if pod.restarts < settings.threshold:
            return None
        statuses = _containers(pod.status, settings.init_containers)
        restarts = sum(container.restart_count for container in statuses)
        if restarts < settings.threshold:
            return None
        waiting_reasons = {container.state.waiting.reason for container in statuses if container.state.waiting}
        states = {pod.phase} | waiting_reasons
        if settings.states and states.isdisjoint(settings.states):
            return None
        return Violation(Tier.RENEWAL, f"has restarted {restarts} times (the threshold is {settings.threshold})")


class PodLifetimeStrategy(Renewal[PodLifetime]):
    """podLifetime finds pods that are too old, or in a given state. All the filters that are set must pass."""

    def __init__(self, context: Context, settings: PodLifetime) -> None:
        super().__init__(context, settings)
        self._max_age = parse_duration(settings.max_age) if settings.max_age else None
        self._by_state = bool(settings.states or settings.conditions or settings.exit_codes)

    def judges_finished_pods(self) -> bool:
        # Age alone is no reason to remove a finished pod, with its logs.
        return self._by_state

    def suspects(self) -> Iterable[Pod]:
        pods = list(self.state.pods.values())
        if self._by_state:
            pods += self.finished_pods()
        return (pod for pod in pods if self.violation(pod))

    def violation(self, pod: Pod) -> Violation | None:
        settings = self.settings
        facts = []
        if _is_owned_by(pod, settings.exclude_owner_kinds):
            return None
        if settings.owner_kinds and not _is_owned_by(pod, settings.owner_kinds):
            return None
        if self._max_age is not None:
            if self.age(pod) <= self._max_age:
                return None
            facts.append(f"is {show_duration(self.age(pod))} old (maxAge is {settings.max_age})")
        if self._by_state:
            state = self._state_facts(pod)
            if state is None:
                return None
            facts += state
        return Violation(Tier.RENEWAL, listed(facts, 4), rank=-int(self.age(pod)))

    def _state_facts(self, pod: Pod) -> list[str] | None:
        """Return a fact for each filter on the pod's state, or None if one of them does not pass."""
        settings = self.settings
        status = pod.status
        statuses = _containers(status, settings.init_containers, settings.ephemeral_containers)
        facts = []
        if settings.states:
            states = ({status.phase} | _reasons(status, statuses)).intersection(settings.states)
            if not states:
                return None
            facts.append(f"is in the state {min(states)}")
        if settings.exit_codes:
            codes = _exit_codes(statuses).intersection(settings.exit_codes)
            if not codes:
                return None
            facts.append(f"has a container that ended with code {min(codes)}")
        if settings.conditions:
            condition = self._first_passing(status.conditions)
            if condition is None:
                return None
            facts.append(f"has the condition {condition.type}={condition.status}")
        return facts

    def _first_passing(self, conditions: Iterable[Condition]) -> Condition | None:
        for condition in conditions:
            if any(self._passes(condition, given) for given in self.settings.conditions):
                return condition
        return None

    def _passes(self, condition: Condition, given: ConditionFilter) -> bool:
        pairs = ((given.type, condition.type), (given.status, condition.status), (given.reason, condition.reason))
        if any(wanted and wanted != found for wanted, found in pairs):
            return False
        if given.min_age is None:
            return True
        changed = condition.last_transition_time
        now = self.context.snapshot.taken_at
        return changed is not None and (now - changed).total_seconds() >= parse_duration(given.min_age)
