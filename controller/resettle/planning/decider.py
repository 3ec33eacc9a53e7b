"""Decides about one pod at a time, and keeps the model in step with the moves that are kept."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, workload_of
from resettle.planning import doubts, pins
from resettle.planning.budgets import Budgets
from resettle.planning.creation import Creation
from resettle.planning.destinations import Destinations, Prospects
from resettle.planning.history import History
from resettle.planning.landing import Lander
from resettle.planning.limits import Allowance
from resettle.planning.plan import Finding, Refusal, Stay, Step, single
from resettle.planning.replacement import Replacements
from resettle.planning.roster import Roster
from resettle.planning.rules import Rule, rules_of
from resettle.planning.settling import Settling
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import Tier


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
        self._lander = Lander(self.scheduler, spec, self.roster, self.leaving)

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
                stays.append(Stay(pod, workload, finding.cause, Refusal("Protected", why)))
            else:
                free.append(finding)
        for _, together in groupby(free, key=lambda finding: finding.violation.tier):
            group = list(together)
            result = self._attempt(pod, workload, group, has_budget, new_node)
            if isinstance(result, Step):
                result = self.allowance.refusal(result) or result
            if isinstance(result, Step):
                return result
            stays.append(Stay(pod, workload, group[0].cause, result))
        told = min(stays, key=lambda stay: (stay.cause.violation.tier, stay.refusal.reason == "Protected"))
        needed_by = tuple(key for stay in stays for key in stay.refusal.needed_by)
        return replace(told, refusal=told.refusal._replace(needed_by=needed_by)) if needed_by else told

    def _attempt(
        self, pod: Pod, workload: Workload, findings: list[Finding], has_budget: bool, new_node: bool
    ) -> Step | Refusal:
        if refusal := self.history.closed(pod, workload) or doubts.unreadable(self.snapshot, pod):
            return refusal
        if pod.finished:
            return Step(pod, workload, findings[0].cause)
        violation, forms = findings[0].violation, self.replacements.of(pod)
        # A broken pod is often the very cause of its workload's trouble, and serves no one.
        exempt = violation.imposed or (violation.tier == Tier.RENEWAL and not pod.ready)
        refusal = (
            self._creation.refusal(pod, forms[0], violation.imposed)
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
            pinned, held = self._pins(pod, forms[0], prospects)
            if refusal := pinned or (None if violation.tier == Tier.RENEWAL else held) or shortage:
                return refusal
            result = self._lander.land(pod, forms, prospects, new_node)
        if isinstance(result, Refusal):
            return result
        if held and (result.to != pod.node or result.alternatives):
            return held
        return self._left_behind(result, prospects) or result

    def _pins(self, pod: Pod, replacement: Pod, prospects: Prospects) -> tuple[Refusal | None, Refusal | None]:
        """What keeps it from every better node, and what holds it to its own although the scheduler cannot tell."""
        if not replacement.claim_volumes and not replacement.shape.volumes:
            return None, None
        mending = prospects.better & self.scheduler.eligible(replacement)
        held = (
            pins.shared_claim(self.state, replacement)
            or pins.host_directory(self.state, replacement)
            or pins.inline_disk(replacement)
        )
        return pins.out_of_reach(self.state, self.state.position(pod), replacement, mending), held

    def _left_behind(self, step: Step, prospects: Prospects) -> Refusal | None:
        """A pod may leave those that need it only if they are misplaced as well, and can follow."""
        winners = step.landing.winners if step.landing else self.nodes.all
        needing = {pod.key: pod for away, pods in prospects.dependants if (winners & away).any() for pod in pods}
        if not needing:
            return None
        applied = [step]
        stuck = next((key for key in sorted(needing) if not self.findings(needing[key])), None)
        self.apply(step)
        for key in () if stuck else sorted(needing):
            pod = needing[key]
            if self.state.pods.get(key) is pod and (own := single(self.findings(pod))):
                if isinstance(follows := self.decide(pod, own), Stay):
                    stuck = key
                    break
                self.apply(follows)
                applied.append(follows)
        for each in reversed(applied):
            self.undo(each)
        if not stuck:
            return None
        return Refusal("NoNodeFits", f"{stuck} has an affinity to it, and would not follow.", needed_by=tuple(needing))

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
