"""podLifetime: pods that are too old, or in a given state. All the filters that are set must pass."""

from collections.abc import Iterable

from resettle.model.durations import parse_duration, show_duration
from resettle.model.meta import Condition
from resettle.model.pods import Pod
from resettle.policy.strategies import ConditionFilter, PodLifetime
from resettle.strategies.base import Context, Tier, Violation
from resettle.strategies.renewals import Renewal, containers, exit_codes, is_owned_by, reasons
from resettle.wording import listed


class PodLifetimeStrategy(Renewal[PodLifetime]):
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
        if is_owned_by(pod, settings.exclude_owner_kinds):
            return None
        if settings.owner_kinds and not is_owned_by(pod, settings.owner_kinds):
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
        """A fact for each filter on the pod's state, or None if one of them does not pass."""
        settings = self.settings
        status = pod.status
        statuses = containers(status, settings.init_containers, settings.ephemeral_containers)
        facts = []
        if settings.states:
            states = ({status.phase} | reasons(status, statuses)).intersection(settings.states)
            if not states:
                return None
            facts.append(f"is in the state {min(states)}")
        if settings.exit_codes:
            codes = exit_codes(statuses).intersection(settings.exit_codes)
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
