"""Empties a node: all of its pods move, or none.

A node with more pods than the limits allow in one run is emptied over several, as long as all of its pods could move.
So is a node that has all of a workload's replicas, since one of them stays until a new one has proven itself.
"""

from collections import Counter
from collections.abc import Container

from msgspec.structs import replace

from resettle.model.durations import parse_duration
from resettle.model.pods import Pod
from resettle.model.workloads import workload_of
from resettle.planning.checks.exemptions import Exemption
from resettle.planning.checks.limits import limit_reached
from resettle.planning.history import EvictionCounts
from resettle.planning.judge import judge
from resettle.planning.order import Order
from resettle.planning.plan import Command
from resettle.planning.refusal import JUST_MOVED, OUT_OF_SCOPE, ObjectRef
from resettle.planning.rules import Rule, RuleViolation, Violations
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, Verdict

_NO_LIMITS = frozenset([Exemption.SEVERAL_RUNS])
_STAYS_WITH_ANOTHER_TEAM = (
    "its node is emptied whole or not at all, and a pod of another namespace stays. It can move once that pod can."
)


class EmptyNode(Command):
    def verdict_on(self, simulation: Simulation, pod: Pod) -> Verdict | None:
        """The pod moves only while all that are left on its node still can."""
        violations = simulation.rules.broken_by(pod).of_node
        if not violations:
            return None
        result = plan_emptying(simulation, violations[0].rule, pod.node, (), self.emptied_together, _NO_LIMITS)
        if isinstance(result, EmptyNode):
            return judge(simulation, pod, [violations[0]._replace(emptied_with=self.emptied_together)])
        return next(blocked for blocked in result if blocked.pod is pod)

    def keeps_order_with(self, other: Command) -> bool:
        # Out of order, a run that ends early could leave several nodes half empty, and none free.
        return isinstance(other, EmptyNode)


def plan_emptying(
    simulation: Simulation,
    rule: Rule,
    node: str,
    moved: Container[str] = (),
    together: frozenset[str] = frozenset(),
    exemptions: frozenset[Exemption] = frozenset(),
) -> EmptyNode | list[BlockedPod]:
    """The command, or else why each pod stays. `moved` has the keys of the pods that may not move again.

    `together` has the nodes that are emptied side by side, and so take none of the pods.
    """
    pods = _pods_to_move(simulation, rule, node)
    moves = []
    with simulation.trial():
        for pod, violation in pods:
            verdict = _judge(simulation, pod, violation._replace(emptied_with=together), moved, exemptions)
            if isinstance(verdict, BlockedPod):
                reported = [(each, found) for each, found in pods if rule.in_scope(each) and each.key not in moved]
                return [_stays_with(simulation, verdict, each, found) for each, found in reported]
            simulation.apply(verdict)
            moves.append(verdict.without_landing())
    return EmptyNode(tuple(moves), together)


def plan_over_several_runs(
    simulation: Simulation, rule: Rule, nodes: list[str], moved: Container[str]
) -> tuple[EmptyNode | None, list[BlockedPod]]:
    """Begin the first of these nodes that only the limits keep in use, if no run could empty it whole.

    Return this run's part, and the pods that stay for another reason than they were given. A node is begun only in a
    run that has emptied no other, since the next run would empty further ones onto it.
    """
    counts = simulation.evictions.by_rule_and_node
    has_moved_pods = any(count and key[:2] == (rule.profile, rule.name) for key, count in counts.items())
    blocked = []
    for node in nodes:
        whole = plan_emptying(simulation, rule, node, moved, exemptions=_NO_LIMITS)
        if not isinstance(whole, EmptyNode):
            blocked += whole
            continue
        if has_moved_pods or _fits_one_run(simulation, rule, whole):
            break
        moves = []
        with simulation.trial():
            for pod, violation in _pods_to_move(simulation, rule, node):
                verdict = judge(simulation, pod, [violation])
                if isinstance(verdict, BlockedPod):
                    blocked.append(verdict)
                else:
                    simulation.apply(verdict)
                    moves.append(verdict.without_landing())
        return EmptyNode(tuple(moves)) if moves else None, blocked
    return None, blocked


def _fits_one_run(simulation: Simulation, rule: Rule, command: EmptyNode) -> bool:
    counts = EvictionCounts()
    for move in command.moves:
        is_last_of_several = 1 < simulation.workloads.of(move.pod).size == counts.by_workload[move.workload] + 1
        if is_last_of_several and parse_duration(rule.protect.min_pod_age):
            return False
        if limit_reached(move, simulation.spec.limits, counts):
            return False
        counts.add(move)
    return True


def _pods_to_move(simulation: Simulation, rule: Rule, node: str) -> list[tuple[Pod, RuleViolation]]:
    """Those that are hardest to fit come first."""
    scheduler = simulation.scheduler
    order = Order(simulation)
    found = []
    # A copy, since working out the order takes each pod off the node for a moment.
    for pod in list(scheduler.state.on_node[scheduler.nodes.index[node]].values()):
        violation = None if pod.terminating else rule.strategy.violation(pod)
        if violation:
            # The rank chose this node among others. On it, every pod has to move itself.
            unranked = RuleViolation(rule, violation._replace(rank=None))
            found.append((order.key(pod, Violations([unranked])), pod, unranked))
    found.sort(key=lambda entry: (entry[0], entry[1].key))
    return [(pod, violation) for _, pod, violation in found]


def _judge(
    simulation: Simulation, pod: Pod, violation: RuleViolation, moved: Container[str], exemptions: frozenset[Exemption]
) -> Verdict:
    if pod.key in moved:
        refusal = JUST_MOVED
    elif not violation.rule.in_scope(pod):
        refusal = OUT_OF_SCOPE
    else:
        return judge(simulation, pod, [violation], exemptions)
    return BlockedPod(pod, workload_of(simulation.snapshot, pod), violation.cause, refusal)


def _stays_with(simulation: Simulation, blocker: BlockedPod, pod: Pod, violation: RuleViolation) -> BlockedPod:
    if pod is blocker.pod:
        return blocker
    refusal = blocker.refusal.preceded_by(
        "its node is emptied whole or not at all, and {blocker.key} stays: ",
        blocker=ObjectRef.of_pod(blocker.pod),
    )
    refusal = replace(refusal, concerns=refusal.concerns or blocker.workload)
    refusal = refusal.only_for(blocker.pod.namespace, _STAYS_WITH_ANOTHER_TEAM)
    return BlockedPod(pod, workload_of(simulation.snapshot, pod), violation.cause, refusal)


def nodes_to_empty(simulation: Simulation, rule: Rule, emptiest_first: list[str], moved: Container[str]) -> list[str]:
    """As many of these as leave room for their pods on the rest. The simulation is left as it was."""
    leaving: list[str] = []
    for node in emptiest_first:
        if len(leaving) < simulation.spec.steer.max_nodes and _can_be_emptied(simulation, rule, node, moved, []):
            leaving.append(node)

    emptied = _as_many_as_fit(simulation, rule, leaving, moved)
    # Nodes that were left over at the end may all be in one zone, so as many are also tried that are not.
    while len(leaving) > len(emptied):
        leaving.remove(_best_to_keep(simulation, leaving, leaving))
    if leaving != emptied and _as_many_as_fit(simulation, rule, leaving, moved) == leaving:
        return leaving
    return emptied


def _as_many_as_fit(simulation: Simulation, rule: Rule, emptiest_first: list[str], moved: Container[str]) -> list[str]:
    """Whenever a node's pods find no place, one more node is kept for them."""
    leaving = list(emptiest_first)
    emptied: list[str] = []
    with simulation.trial():
        while leaving:
            node = leaving[0]
            result = plan_emptying(simulation, rule, node, moved, frozenset([*emptied, *leaving]))
            if isinstance(result, EmptyNode):
                for move in result.moves:
                    simulation.apply(move)
                emptied.append(leaving.pop(0))
            elif len(leaving) > 1 and _can_be_emptied(simulation, rule, node, moved, emptied):
                leaving.remove(_best_to_keep(simulation, leaving[1:], [*emptied, *leaving]))
            else:
                leaving.pop(0)
    return emptied


def _can_be_emptied(simulation: Simulation, rule: Rule, node: str, moved: Container[str], others: list[str]) -> bool:
    return isinstance(plan_emptying(simulation, rule, node, moved, frozenset([node, *others])), EmptyNode)


def _best_to_keep(simulation: Simulation, emptiest_first: list[str], leaving: list[str]) -> str:
    """The fullest of the zone that keeps the fewest nodes in use, so that workloads can stay spread over zones."""
    scheduler = simulation.scheduler
    nodes = simulation.snapshot.nodes
    kept: Counter[str] = Counter()
    for name, pods in zip(scheduler.nodes.names, scheduler.state.on_node, strict=True):
        if name not in leaving and any(not pod.belongs_to_node for pod in pods.values()):
            kept[nodes[name].zone] += 1
    return min(reversed(emptiest_first), key=lambda name: kept[nodes[name].zone])
