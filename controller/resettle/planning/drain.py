"""Plans a drain: the nodes count as cordoned, and each of their pods goes through the same planner as any other.

`resettle drain` has every check, less those that its flags lift. The what-if of `plan --drain` predicts kubectl's.
"""

import dataclasses
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from resettle.errors import InputError
from resettle.model.nodes import Node
from resettle.model.pod_moves import DRAIN
from resettle.model.pods import Pod
from resettle.model.selectors import Selector, parse_selector
from resettle.model.snapshot import Snapshot
from resettle.model.taints import CORDON
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.history import History
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.planning.refusal import Remedy
from resettle.planning.rules import Rule, Rules
from resettle.planning.scope import ScopeFilter
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod
from resettle.policy.drain import Drain
from resettle.policy.safety import Steer, Surge
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import Context, Effect, Strategy, Tier, Violation
from resettle.wording import printable, suggestion


class DrainStrategy(Strategy[Drain]):
    """Every pod on the given nodes has to go. No policy can turn this on."""

    def __init__(self, context: Context, settings: Drain) -> None:
        super().__init__(context, settings)
        self._turns = {name: turn for turn, name in enumerate(settings.nodes)}
        self._drained = self.nodes.mask(name in self._turns for name in self.nodes.names)

    def suspects(self) -> Iterator[Pod]:
        return (pod for pod in self.context.snapshot.pods.values() if pod.node in self._turns)

    def violation(self, pod: Pod) -> Violation | None:
        if not self.settings.takes(pod):
            return None
        return Violation(Tier.HARD, f"{pod.node} is drained", turn=self._turns[pod.node])

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        yield Effect(Tier.HARD, ~self._drained, self.nodes.none)

    def judges_finished_pods(self) -> bool:
        return True


class WhatIfStrategy(DrainStrategy):
    """A finished pod cannot stall a drain, and all the nodes are drained at once."""

    def violation(self, pod: Pod) -> Violation | None:
        found = super().violation(pod)
        return found and found._replace(turn=0)

    def judges_finished_pods(self) -> bool:
        return False


def drain_rules(drain: Drain, scheduler: Scheduler, spec: PolicySpec, _: History, what_if: bool = False) -> Rules:
    """Return the one rule that takes the place of the policy's."""
    nodes = scheduler.nodes
    rule = Rule(
        name=DRAIN,
        profile=0,
        strategy=(WhatIfStrategy if what_if else DrainStrategy)(Context(scheduler, nodes.all), drain),
        in_scope=ScopeFilter(scheduler, nodes.all, []),
        protect=spec.protect,
        destinations=nodes.all,
        exemptions=frozenset([Exemption.WHAT_IF] if what_if else []),
        drain=None if what_if else drain,
    )
    return Rules(scheduler, [rule])


def simulate_drain(snapshot: Snapshot, spec: PolicySpec, drain: Drain, history: History | None) -> Simulation:
    return Simulation(_cordoned(snapshot, drain.nodes), spec, history, partial(drain_rules, drain))


def simulate_what_if(snapshot: Snapshot, spec: PolicySpec, names: list[str]) -> Simulation:
    spec = spec.model_copy(update={"surge": Surge(enabled=False), "steer": Steer()})
    rules = partial(drain_rules, Drain(tuple(names)), what_if=True)
    return Simulation(_cordoned(snapshot, tuple(names)), spec, make_rules=rules)


def plan_what_if(simulation: Simulation) -> Plan:
    # kubectl goes ahead however many nodes are not Ready.
    return dataclasses.replace(make_plan(simulation), halt=None)


def stopping_drain(plan: Plan) -> list[BlockedPod]:
    """Return the pods that cannot leave. One that waits its turn for an autoscaler can."""
    return [each for each in plan.blocked if each.refusal.remedy is not Remedy.EVICT_FOR_NEW_NODE]


def what_if_nodes(nodes: dict[str, Node], targets: list[str]) -> list[str]:
    """Each target is a node's name or a label selector."""
    names = set()
    for target in targets:
        matching = [target] if target in nodes else nodes_matching(nodes, target, "--drain")
        if not matching:
            hint = suggestion(target, nodes)
            raise InputError(f"--drain: no node has the name or the labels {printable(target)!r}.{hint}")
        names.update(matching)
    return sorted(names)


def nodes_matching(nodes: dict[str, Node], text: str, option: str) -> list[str]:
    """An empty selector, as from a shell variable that is not set, matches no node."""
    selector = selector_given(text, option)
    if not selector.requirements:
        return []
    return sorted(name for name, node in nodes.items() if selector.matches(node.metadata.labels))


def selector_given(text: str, option: str) -> Selector:
    try:
        return parse_selector(text)
    except ValueError as error:
        raise InputError(f"{option}: {printable(str(error))}.") from None


def _cordoned(snapshot: Snapshot, names: tuple[str, ...]) -> Snapshot:
    cordoned = snapshot.copy()
    for name in filter(snapshot.nodes.__contains__, names):
        node = snapshot.nodes[name]
        taints = tuple(dict.fromkeys([*node.spec.taints, CORDON]))
        cordoned.nodes[name] = replace(node, spec=replace(node.spec, unschedulable=True, taints=taints))
    return cordoned
