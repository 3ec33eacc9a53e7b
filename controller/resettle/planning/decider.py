"""Decides about one pod at a time, and keeps the model in step with the moves that are kept."""

from collections.abc import Callable
from itertools import groupby

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, workload_of
from resettle.planning import doubts, new_nodes, pins, verdicts
from resettle.planning.budgets import Budgets
from resettle.planning.creation import Creation
from resettle.planning.destinations import Destinations, Prospects
from resettle.planning.forecast import Forecast, forecast
from resettle.planning.history import History
from resettle.planning.limits import Allowance
from resettle.planning.plan import Finding, Landing, Refusal, Stay, Step
from resettle.planning.replacement import Replacements
from resettle.planning.roster import Roster
from resettle.planning.rules import Rule, rules_of
from resettle.planning.settling import Settling
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler, passing
from resettle.strategies.base import Tier

_MOST_ALTERNATIVES = 3


class Decider:
    def __init__(
        self,
        snapshot: Snapshot,
        spec: PolicySpec,
        history: History | None = None,
        rules: Callable[[Scheduler], list[Rule]] | None = None,
    ) -> None:
        self.snapshot, self.spec, self.history = snapshot, spec, history or History()
        self.scheduler = Scheduler(snapshot, spec.scheduler)
        self.state, self.nodes = self.scheduler.state, self.scheduler.nodes
        self.rules = rules(self.scheduler) if rules else rules_of(spec, self.scheduler, self.history.moves)
        self.roster = Roster(snapshot)
        self.budgets = Budgets(self.state)
        self.replacements = Replacements(snapshot)
        self.destinations = Destinations(self.state, self.rules)
        self.allowance = Allowance(self.nodes, spec.limits)
        self._settling = Settling(snapshot, self.roster)
        self._creation = Creation(snapshot, self.roster)
        for attempt in self.history.attempts:
            self.allowance.record(attempt)
        evicted = (self.state.pods.get(move.original.key) for move in self.history.moves)
        self.leaving = list({pod.key: pod for pod in evicted if pod and pod.terminating}.values())

    def findings(self, pod: Pod) -> list[Finding]:
        """The rules that the pod breaks, the most pressing first."""
        if pod.terminating or pod.node not in self.nodes.index:
            return []
        rules = (rule for rule in self.rules if not pod.finished or rule.strategy.judges_finished_pods())
        found = [
            Finding(rule, violation)
            for rule in rules
            if (violation := rule.strategy.violation(pod)) and rule.chooses(pod)
        ]
        return sorted(found, key=lambda finding: finding.violation.tier)

    def decide(self, pod: Pod, findings: list[Finding], new_node: bool = False) -> Step | Stay:
        """With `new_node`, a replacement that fits nowhere may wait for an autoscaler."""
        workload, has_budget = workload_of(self.snapshot, pod), bool(self.budgets.covering(pod))
        stays, free = [], []
        for finding in findings:
            if why := next(finding.rule.protections.of(pod, finding.violation, self.roster, has_budget), None):
                stays.append(Stay(pod, workload, finding, Refusal("Protected", why)))
            else:
                free.append(finding)
        # Emptying a node is worth something only as a whole, so it never counts toward another rule's move.
        free.sort(key=_kind_of_move)
        for _, together in groupby(free, key=_kind_of_move):
            group = list(together)
            result = self._attempt(pod, workload, group, has_budget, new_node)
            if isinstance(result, Step):
                result = self.allowance.refusal(result) or result
            if isinstance(result, Step):
                return result
            stays.append(Stay(pod, workload, group[0], result))
        return min(stays, key=lambda stay: (stay.finding.violation.tier, stay.refusal.reason == "Protected"))

    def _attempt(
        self, pod: Pod, workload: Workload, findings: list[Finding], has_budget: bool, new_node: bool
    ) -> Step | Refusal:
        if refusal := self._remembered(pod, workload) or doubts.unreadable(self.snapshot, pod):
            return refusal
        if pod.finished:
            return Step(pod, workload, findings[0])
        violation, forms = findings[0].violation, self.replacements.of(pod)
        # A broken pod is often the very cause of its workload's trouble, and serves no one.
        exempt = violation.imposed or (violation.tier == Tier.RENEWAL and not pod.ready)
        refusal = (
            self._creation.refusal(pod, forms[0])
            or (None if exempt else self._settling.in_flux(pod, workload))
            or (None if violation.imposed else self._settling.comes_back_changed(pod, workload))
            or doubts.beyond_the_model(self.snapshot, pod, forms[0], self.spec.allow_unpredictable)
        )
        if refusal:
            return refusal
        shortage = self.budgets.refusal(pod) or (
            None if exempt else self._settling.too_short(pod, workload, has_budget)
        )
        with self.state.supposing(removed=[pod]):
            prospects = self.destinations.prospects(pod, forms[0], findings)
            if refusal := self._pinned(pod, forms[0], prospects) or shortage:
                return refusal
            return self._land(pod, workload, forms, prospects, new_node)

    def _remembered(self, pod: Pod, workload: Workload) -> Refusal | None:
        if refusal := self.history.closed_pods.get(pod.uid) or self.history.closed_workloads.get(workload):
            return refusal
        why = self.history.backing_off.get(workload.key)
        return Refusal("BackingOff", why) if why else None

    def _pinned(self, pod: Pod, replacement: Pod, prospects: Prospects) -> Refusal | None:
        if not replacement.claim_volumes and not replacement.shape.volumes:
            return None
        mending = prospects.better & self.scheduler.eligible(replacement)
        return (
            pins.out_of_reach(self.state, self.state.position(pod), replacement, mending)
            or pins.shared_claim(self.state, replacement)
            or pins.inline_disk(replacement)
        )

    def _land(
        self, pod: Pod, workload: Workload, forms: list[Pod], prospects: Prospects, new_node: bool
    ) -> Step | Refusal:
        seen = forecast(self.scheduler, pod, forms, self.leaving)
        good, first = prospects.good, prospects.mending[0][0]
        if not (seen.placement.feasible & good).any():
            wants_a_node = self._wants_a_node(pod, forms[0], first, seen)
            if wants_a_node and new_node:
                return Step(pod, workload, first, forms[0])
            refusal = verdicts.no_node_fits(self.nodes, prospects, seen)
            return refusal._replace(wants_a_node=wants_a_node, passing=bool(self.leaving))
        if seen.hazard:
            return Refusal("NoNodeFits", f"{seen.hazard}.")
        scores_known = all(map(self.scheduler.knows_scores, forms))
        if not scores_known and self.spec.allow_unpredictable:
            seen.winners = seen.likeliest
        elif not scores_known:
            seen.winners = seen.feasible
        if (wrong := seen.winners & ~good).any():
            if not scores_known and not self.spec.allow_unpredictable:
                why = (
                    f"resettle does not know how {forms[0].shape.scheduler_name} scores, and not every node that fits "
                )
                return Refusal(
                    "Unpredictable", f"{why}is better. Describe it under scheduler.profiles. {doubts.OPT_IN}"
                )
            refusal = verdicts.would_return(self.nodes, self.state.position(pod), prospects, seen, wrong)
            return refusal._replace(passing=bool(self.leaving))
        return self._step(pod, workload, forms[0], prospects, seen)

    def _wants_a_node(self, pod: Pod, replacement: Pod, finding: Finding, seen: Forecast) -> bool:
        if not self.spec.autoscaler.enabled or seen.fits or finding.violation.tier != Tier.HARD:
            return False
        crew = self.roster.crew(pod)
        others_serve = len(crew.pods) - len(crew.unavailable.keys() | {pod.key}) > 0
        return others_serve and new_nodes.could_help(self.scheduler, replacement, seen, finding.rule.destinations)

    def _step(self, pod: Pod, workload: Workload, replacement: Pod, prospects: Prospects, seen: Forecast) -> Step:
        node = int(seen.likeliest.argmax())
        to = self.nodes.names[node]
        others = [name for name in self.nodes.named(seen.winners, _MOST_ALTERNATIVES + 1) if name != to]
        lasting = [check for check in seen.placement.checks if check.plugin != "NodeResourcesFit"]
        sure = not ((passing(self.nodes.all, lasting) | seen.feasible) & ~prospects.good).any()
        return Step(
            pod,
            workload,
            next(finding for finding, nodes in prospects.mending if nodes[node]),
            replace(replacement, node=to),
            tuple(others[:_MOST_ALTERNATIVES]),
            downtime=pod.ready and self.roster.size(pod) == 1,
            landing=Landing(seen.winners, prospects.good, sure),
        )

    def apply(self, step: Step) -> None:
        self.allowance.record(step)
        if step.replacement:
            self.budgets.record(step.pod, 1)
            self.roster.record(step.pod, 1)
            self.state.remove(step.pod)
            if step.to:
                self.state.add(step.replacement)

    def undo(self, step: Step) -> None:
        self.allowance.record(step, -1)
        if step.replacement:
            if step.to:
                self.state.remove(step.replacement)
            self.state.add(step.pod)
            self.roster.record(step.pod, -1)
            self.budgets.record(step.pod, -1)


def _kind_of_move(finding: Finding) -> tuple[Tier, bool]:
    return finding.violation.tier, finding.violation.whole_node
