"""The what-if of a drain: the nodes are cordoned, and each of their pods goes through the same planner."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from resettle.errors import InputError
from resettle.model.pods import Pod
from resettle.model.selectors import parse_selector
from resettle.model.snapshot import Snapshot
from resettle.model.taints import CORDON
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.history import History
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.planning.rules import Rule, Rules
from resettle.planning.scope import ScopeFilter
from resettle.planning.simulation import Simulation
from resettle.policy.safety import Steer, Surge
from resettle.policy.schema import PolicySpec
from resettle.scheduler.arrays import Mask
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import Context, Effect, Strategy, Tier, Violation
from resettle.wording import printable, suggestion


class DrainStrategy(Strategy[Mask]):
    """Every pod on the given nodes has to go. No policy can turn this on."""

    def suspects(self) -> Iterator[Pod]:
        return self.state.pods_on(self.settings)

    def violation(self, pod: Pod) -> Violation | None:
        if pod.left_by_drain or not self.settings[self.state.position(pod)]:
            return None
        return Violation(Tier.HARD, f"{pod.node} is drained")

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        yield Effect(Tier.HARD, ~self.settings, self.nodes.none)


def chosen_nodes(snapshot: Snapshot, targets: list[str]) -> list[str]:
    """Each target is a node's name or a label selector."""
    names = set()
    for target in targets:
        if target in snapshot.nodes:
            names.add(target)
            continue
        try:
            selector = parse_selector(target)
        except ValueError as error:
            raise InputError(f"--drain: {printable(str(error))}.") from None
        matching = [name for name, node in snapshot.nodes.items() if selector.matches(node.metadata.labels)]
        if not matching or not selector.requirements:
            hint = suggestion(target, snapshot.nodes)
            raise InputError(f"--drain: no node has the name or the labels {printable(target)!r}.{hint}")
        names.update(matching)
    return sorted(names)


def simulate_drain(snapshot: Snapshot, spec: PolicySpec, names: list[str]) -> Simulation:
    """The cluster with these nodes cordoned, and with one rule in place of the policy's: their pods must go."""

    def drain_rule(scheduler: Scheduler, spec: PolicySpec, history: History) -> Rules:
        nodes = scheduler.nodes
        drained = nodes.only(nodes.index[name] for name in names)
        rule = Rule(
            name="drain",
            profile=0,
            strategy=DrainStrategy(Context(scheduler, nodes.all), drained),
            in_scope=ScopeFilter(scheduler, nodes.all, []),
            protect=spec.protect,
            destinations=nodes.all,
            exemptions=frozenset([Exemption.DRAIN]),
        )
        return Rules(scheduler, [rule])

    # A drain only evicts.
    spec = spec.model_copy(update={"surge": Surge(enabled=False), "steer": Steer()})
    return Simulation(_cordoned(snapshot, names), spec, make_rules=drain_rule)


def plan_drain(simulation: Simulation) -> Plan:
    # A drain goes ahead however many nodes are not Ready.
    return dataclasses.replace(make_plan(simulation), halt=None)


def _cordoned(snapshot: Snapshot, names: list[str]) -> Snapshot:
    cordoned = snapshot.copy()
    for name in names:
        node = snapshot.nodes[name]
        taints = tuple(dict.fromkeys([*node.spec.taints, CORDON]))
        cordoned.nodes[name] = replace(node, spec=replace(node.spec, unschedulable=True, taints=taints))
    return cordoned
