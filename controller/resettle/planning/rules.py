"""A rule is one strategy of one profile, with its scope and protections. A pod that breaks one is misplaced."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from resettle.model.pods import Pod
from resettle.model.selectors import EVERYTHING, Selector
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.history import History
from resettle.planning.scope import ScopeFilter
from resettle.planning.verdicts import Cause
from resettle.policy.drain import Drain
from resettle.policy.safety import Protect
from resettle.policy.schema import PolicySpec, Profile
from resettle.scheduler.arrays import Mask
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import Context, Strategy, Violation
from resettle.strategies.pending_pods import PendingPodsStrategy
from resettle.strategies.table import STRATEGIES


@dataclass(frozen=True, eq=False)
class Rule:
    name: str  # The strategy's.
    profile: int
    strategy: Strategy[Any]
    in_scope: ScopeFilter
    protect: Protect
    destinations: Mask
    destination_labels: Selector = EVERYTHING  # The same, for nodes that do not exist yet.
    exemptions: frozenset[Exemption] = frozenset()
    drain: Drain | None = None  # This is set for the rule of `resettle drain`.


class RuleViolation(NamedTuple):
    rule: Rule
    violation: Violation
    emptied_with: frozenset[str] = frozenset()  # The nodes that are emptied together, if the pod's is one of them.
    wanted: Mask | None = None  # If the pod only gives way to another, these nodes would do for its replacement.

    @property
    def cause(self) -> Cause:
        return Cause(self.rule.name, self.rule.profile, self.rule.strategy.per_node, self.violation)


class Violations:
    """The rules that one pod breaks, the most pressing first. False if there are none."""

    __slots__ = ("all", "of_node", "of_pod")

    def __init__(self, found: list[RuleViolation]) -> None:
        self.all = sorted(found, key=lambda each: each.violation.tier)
        self.of_pod: list[RuleViolation] = []  # Moving the pod mends these.
        self.of_node: list[RuleViolation] = []  # Only emptying its whole node mends these.
        for each in self.all:
            if each.rule.strategy.empties_nodes:
                self.of_node.append(each)
            else:
                self.of_pod.append(each)

    def __bool__(self) -> bool:
        return bool(self.all)


_NONE = Violations([])


class Rules:
    """Iterating gives the rules that start moves. The `restraints` start none, but no move may go against them."""

    def __init__(self, scheduler: Scheduler, rules: list[Rule], restraints: Sequence[Rule] = ()) -> None:
        self._nodes = scheduler.nodes
        self._rules = rules
        self.restraints = restraints

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    @property
    def drain(self) -> Drain | None:
        """Return what `resettle drain` has asked for, if these are its rules."""
        return next((rule.drain for rule in self._rules if rule.drain), None)

    @property
    def making_room(self) -> list[Rule]:
        return [rule for rule in self._rules if isinstance(rule.strategy, PendingPodsStrategy)]

    def suspects(self) -> list[Pod]:
        """At least every misplaced pod, in the order of their keys, so that the order of the input plays no part."""
        pods = {pod.key: pod for rule in self._rules for pod in rule.strategy.suspects()}
        return [pods[key] for key in sorted(pods)]

    def broken_by(self, pod: Pod) -> Violations:
        # No scheduler places a static pod, so no rule is meant for it.
        if pod.terminating or pod.static or pod.node not in self._nodes.index:
            return _NONE
        found = []
        for rule in self._rules:
            if pod.finished and not rule.strategy.judges_finished_pods():
                continue
            violation = rule.strategy.violation(pod)
            if violation and rule.in_scope(pod):
                found.append(RuleViolation(rule, violation))
        return Violations(found) if found else _NONE


MakeRules = Callable[[Scheduler, PolicySpec, History], Rules]


def policy_rules(scheduler: Scheduler, spec: PolicySpec, history: History) -> Rules:
    nodes = scheduler.nodes
    rules: list[Rule] = []
    restraints: list[Rule] = []
    for number, profile in enumerate([*spec.all_profiles, _hard_rules_left_out(spec)]):
        sources = nodes.matching(spec.scope.nodes.selector & profile.scope.nodes.selector)
        destinations = spec.scope.destinations.selector & profile.scope.destinations.selector
        with_all_nodes = Context(scheduler, sources, history.moved)
        with_machines = with_all_nodes
        if nodes.virtual.any():
            with_machines = Context(scheduler, sources & ~nodes.virtual, history.moved)
        enabled = profile.strategies.enabled()
        for name, make_strategy in STRATEGIES.items():
            if settings := enabled.get(name):
                context = with_machines if make_strategy.balances_nodes else with_all_nodes
                rule = Rule(
                    name=name,
                    profile=number,
                    strategy=make_strategy(context, settings),
                    in_scope=ScopeFilter(scheduler, context.in_scope, [spec.scope, profile.scope, settings.scope]),
                    protect=profile.protect or spec.protect,
                    destinations=nodes.matching(destinations),
                    destination_labels=destinations,
                )
                (rules if settings.starts_moves else restraints).append(rule)
    return Rules(scheduler, rules, restraints)


def _hard_rules_left_out(spec: PolicySpec) -> Profile:
    """Return restraints for the two hard rules that a pod can break for others by leaving.

    The scheduler checks only the replacement's own rules, and other pods' anti-affinity.
    """
    given = [profile.strategies for profile in spec.all_profiles]
    left_out = {}
    if not any(each.pod_affinity and each.pod_affinity.required for each in given):
        left_out["podAffinity"] = {"startsMoves": False}
    if not any(each.topology_spread and each.topology_spread.hard for each in given):
        left_out["topologySpread"] = {"startsMoves": False}
    return Profile.model_validate({"name": "hard rules", "strategies": left_out})
