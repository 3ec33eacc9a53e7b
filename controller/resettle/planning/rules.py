"""A rule is one strategy of one profile, with the pods that it may choose."""

from dataclasses import dataclass
from typing import Any

from resettle.model.pods import Pod
from resettle.planning.protections import Protections
from resettle.policy.schema import PolicySpec
from resettle.policy.scope import PodScope
from resettle.scheduler.arrays import Mask
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import Context, EarlierMove, Strategy
from resettle.strategies.table import STRATEGIES


class Chooser:
    """Whether a pod is within all the given scopes."""

    def __init__(self, context: Context, scopes: list[PodScope]) -> None:
        self._context, self._scopes = context, scopes
        self._selectors = [scope.pods.selector for scope in scopes]
        self._namespaces: dict[str, bool] = {}

    def __call__(self, pod: Pod) -> bool:
        node = self._context.nodes.index.get(pod.node)
        if not self._admits(pod.namespace) or (node is not None and not self._context.in_scope[node]):
            return False
        return all(selector.matches(pod.labels) for selector in self._selectors)

    def _admits(self, namespace: str) -> bool:
        if namespace not in self._namespaces:
            snapshot = self._context.snapshot
            labels = snapshot.namespace_labels(namespace)
            # Labels that cannot be seen could be the very ones that exclude it.
            seen = namespace in snapshot.namespaces and ("Namespace", namespace) not in snapshot.unreadable
            self._namespaces[namespace] = all(
                scope.namespaces.admits(namespace, labels)
                and (seen or all(rule.key in labels for rule in scope.namespaces.selector.requirements))
                for scope in self._scopes
            )
        return self._namespaces[namespace]


@dataclass(frozen=True, eq=False)
class Rule:
    name: str  # The strategy's.
    profile: int
    strategy: Strategy[Any]
    chooses: Chooser
    protections: Protections
    destinations: Mask


def policy_scope(spec: PolicySpec, scheduler: Scheduler) -> Chooser:
    return Chooser(Context(scheduler, scheduler.nodes.matching(spec.scope.nodes.selector)), [spec.scope])


def rules_of(spec: PolicySpec, scheduler: Scheduler, earlier: list[EarlierMove]) -> list[Rule]:
    rules, nodes = [], scheduler.nodes
    for number, profile in enumerate(spec.all_profiles):
        scopes = (spec.scope, profile.scope)
        sources = nodes.matching(scopes[0].nodes.selector & scopes[1].nodes.selector)
        destinations = nodes.matching(scopes[0].destinations.selector & scopes[1].destinations.selector)
        context = Context(scheduler, sources, earlier)
        protections = Protections(context.snapshot, profile.protect or spec.protect)
        enabled = profile.strategies.enabled()
        for name, strategy in STRATEGIES.items():
            if settings := enabled.get(name):
                chooser = Chooser(context, [*scopes, settings.scope])
                rules.append(Rule(name, number, strategy(context, settings), chooser, protections, destinations))
    return rules
