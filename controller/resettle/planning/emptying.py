"""Empties a node: all of its pods move, or none."""

from collections.abc import Container

from resettle.model.pods import Pod
from resettle.model.workloads import workload_of
from resettle.planning.decider import Decider
from resettle.planning.order import Order
from resettle.planning.plan import Finding, Refusal, Stay, Step
from resettle.planning.rules import Rule


def empty_node(decider: Decider, rule: Rule, node: str, moved: Container[str]) -> tuple[list[Step], list[Stay]]:
    """Applies and returns the steps. Or else changes nothing, and says for each pod why it stays."""
    order, tenants = Order(decider.scheduler), []
    for pod in list(decider.state.on_node[decider.nodes.index[node]].values()):
        if not pod.terminating and (violation := rule.strategy.violation(pod)):
            finding = Finding(rule, violation._replace(rank=None))
            tenants.append((order.key(pod, [finding]), pod.key, pod, finding))
    tenants.sort(key=lambda tenant: tenant[:2])
    steps: list[Step] = []
    for _, _, pod, finding in tenants:
        result = _decide(decider, pod, finding, moved)
        if isinstance(result, Stay):
            for step in reversed(steps):
                decider.undo(step)
            why = f"its node is emptied whole or not at all, and {pod.key} stays: {result.refusal.why}"
            refusal = result.refusal._replace(why=why, wants_a_node=False)
            chosen = [(each, found) for _, _, each, found in tenants if rule.chooses(each) and each.uid not in moved]
            return [], [
                result if each is pod else Stay(each, workload_of(decider.snapshot, each), found.cause, refusal)
                for each, found in chosen
            ]
        decider.apply(result)
        steps.append(result)
    return steps, []


def in_the_way_of_emptying(decider: Decider, rule: Rule, node: str) -> list[Stay]:
    """Nothing if the node could be emptied. The model is left as it is."""
    steps, stays = empty_node(decider, rule, node, ())
    for step in reversed(steps):
        decider.undo(step)
    return stays


def _decide(decider: Decider, pod: Pod, finding: Finding, moved: Container[str]) -> Step | Stay:
    if pod.uid in moved:
        refusal = Refusal("LimitReached", "it has just been moved there, and a pod moves once in a run.")
    elif not finding.rule.chooses(pod):
        refusal = Refusal("Protected", "it is outside the policy's scope.")
    else:
        return decider.decide(pod, [finding])
    return Stay(pod, workload_of(decider.snapshot, pod), finding.cause, refusal)
