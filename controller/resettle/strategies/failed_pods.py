"""failedPods: pods in the phase Failed. They need no replacement."""

from collections.abc import Iterable

from resettle.model.durations import parse_duration, show_duration
from resettle.model.pods import Pod
from resettle.policy.strategies import FailedPods
from resettle.strategies.base import Tier, Violation
from resettle.strategies.renewals import Renewal, containers, exit_codes, is_owned_by, reasons
from resettle.wording import listed


class FailedPodsStrategy(Renewal[FailedPods]):
    def judges_finished_pods(self) -> bool:
        return True

    def suspects(self) -> Iterable[Pod]:
        return self.finished_pods()

    def violation(self, pod: Pod) -> Violation | None:
        settings = self.settings
        if pod.phase != "Failed" or self.age(pod) < parse_duration(settings.min_age):
            return None
        if is_owned_by(pod, settings.exclude_owner_kinds):
            return None
        statuses = containers(pod.status, settings.init_containers)
        why = reasons(pod.status, statuses)
        if settings.reasons and why.isdisjoint(settings.reasons):
            return None
        if settings.exit_codes and exit_codes(statuses).isdisjoint(settings.exit_codes):
            return None
        because = f" ({listed(sorted(why))})" if why else ""
        return Violation(Tier.RENEWAL, f"has failed{because}, and is {show_duration(self.age(pod))} old")
