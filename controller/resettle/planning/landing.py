"""Decides whether a replacement is sure enough to land on a better node."""

from functools import cached_property

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.workloads import workload_of
from resettle.planning import doubts, new_nodes, pins, verdicts
from resettle.planning.destinations import Prospects
from resettle.planning.forecast import Forecast, forecast
from resettle.planning.plan import Landing, Refusal, Step
from resettle.planning.roster import Roster
from resettle.planning.waiters import Waiters
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler, passing
from resettle.strategies.base import Tier

_MOST_ALTERNATIVES = 3
_MOST_STRANGERS_LEAVING = 100
_VOLUME_PLUGINS = ("VolumeBinding", "VolumeZone")


class Lander:
    """All methods expect the original to be out of the state."""

    def __init__(self, scheduler: Scheduler, spec: PolicySpec, roster: Roster, leaving: list[Pod]) -> None:
        self._scheduler, self._state, self._nodes = scheduler, scheduler.state, scheduler.nodes
        self._spec, self._roster, self._leaving = spec, roster, leaving
        self._waiters = Waiters(scheduler)

    @cached_property
    def _all_leaving(self) -> list[Pod]:
        keys = sorted(key for key, pod in self._state.pods.items() if pod.deleted is not None)
        others = (self._state.pods[key] for key in keys[:_MOST_STRANGERS_LEAVING])
        return list({pod.key: pod for pod in (*self._leaving, *others)}.values())

    def land(self, pod: Pod, forms: list[Pod], prospects: Prospects, new_node: bool) -> Step | Refusal:
        # Filters keep a hard rule whoever leaves, but freed room can tip the scores that a soft one depends on.
        leaving = self._all_leaving if prospects.first.violation.tier == Tier.SOFT else self._leaving
        result = self._land(pod, forms, prospects, leaving, new_node)
        if isinstance(result, Step) and result.to:
            return result
        if self._leaving:
            with self._state.supposing(removed=leaving):
                later = self._land(pod, forms, prospects, [], new_node=False)
            if isinstance(later, Step):
                refusal = result if isinstance(result, Refusal) else Refusal("NoNodeFits", "no node fits it yet.")
                return refusal._replace(passing=True, wants_a_node=False)
        return result

    def _land(
        self, pod: Pod, forms: list[Pod], prospects: Prospects, leaving: list[Pod], new_node: bool
    ) -> Step | Refusal:
        seen, good = forecast(self._scheduler, pod, forms, leaving), prospects.good
        if not (wanted := seen.placement.feasible & good).any():
            return self._nowhere(pod, forms[0], prospects, seen, new_node)
        lasting = [check for check in seen.placement.filters if check.plugin != "NodeResourcesFit"]
        sure = not ((passing(self._nodes.all, lasting) | seen.feasible) & ~good).any()
        if self._waiters.groups and (rivals := self._waiters.rivals(pod, wanted, sure)):
            with self._state.supposing(added=rivals):
                crowded = forecast(self._scheduler, pod, forms, leaving)
            if not (crowded.placement.feasible & good).any():
                return Refusal("NoNodeFits", f"{rivals[0].key} is Pending, and could take its replacement's place.")
            seen.feasible, seen.winners = seen.feasible | crowded.feasible, seen.winners | crowded.winners
            seen.hazard = seen.hazard or crowded.hazard
        if seen.hazard:
            return Refusal("NoNodeFits", f"{seen.hazard}.")
        return self._against_scores(pod, forms, prospects, seen) or self._step(pod, forms[0], prospects, seen, sure)

    def _nowhere(
        self, pod: Pod, replacement: Pod, prospects: Prospects, seen: Forecast, new_node: bool
    ) -> Step | Refusal:
        finding, checks = prospects.first, seen.placement.filters
        refusal = verdicts.no_node_fits(self._nodes, prospects, seen)
        if self._spec.autoscaler.enabled and not seen.fits and finding.violation.tier == Tier.HARD:
            crew = self._roster.crew(pod)
            others_serve = len(crew.pods) > len(crew.unavailable.keys() | {pod.key})
            if others_serve and new_nodes.could_help(self._scheduler, replacement, checks, finding.rule.destinations):
                if waiting := self._waits_for_a_node:
                    return refusal._replace(why=f"{refusal.why} {waiting.key} already waits for a new node.")
                step = Step(pod, workload_of(self._state.snapshot, pod), finding.cause, replacement)
                return step if new_node else refusal._replace(wants_a_node=True)
        mending = passing(prospects.good, [c for c in checks if not c.local and c.plugin not in _VOLUME_PLUGINS])
        return pins.out_of_reach(self._state, self._state.position(pod), replacement, mending) or refusal

    @cached_property
    def _waits_for_a_node(self) -> Pod | None:
        for pod, *_ in self._waiters.groups:
            if new_nodes.could_help(self._scheduler, pod, self._scheduler.filter(pod), self._nodes.all):
                return pod
        return None

    def _against_scores(self, pod: Pod, forms: list[Pod], prospects: Prospects, seen: Forecast) -> Refusal | None:
        guessing = not all(map(self._scheduler.knows_scores, forms))
        if guessing:
            seen.winners = seen.likeliest if self._spec.allow_unpredictable else seen.feasible
        if not (wrong := seen.winners & ~prospects.good).any():
            return None
        if guessing and not self._spec.allow_unpredictable:
            why = f"resettle does not know how {forms[0].shape.scheduler_name} scores, and not every node that fits "
            return Refusal("Unpredictable", f"{why}is better. Describe it under scheduler.profiles. {doubts.OPT_IN}")
        return verdicts.would_return(self._nodes, self._state.position(pod), prospects, seen, wrong)

    def _step(self, pod: Pod, replacement: Pod, prospects: Prospects, seen: Forecast, sure: bool) -> Step:
        node = int(seen.likeliest.argmax())
        to = self._nodes.names[node]
        others = [name for name in self._nodes.named(seen.winners, _MOST_ALTERNATIVES + 1) if name != to]
        return Step(
            pod,
            workload_of(self._state.snapshot, pod),
            next(finding.cause for finding, nodes in prospects.mending if nodes[node]),
            replace(replacement, node=to),
            tuple(others[:_MOST_ALTERNATIVES]),
            downtime=pod.ready and self._roster.size(pod) == 1,
            landing=Landing(seen.winners, prospects.good, sure),
        )
