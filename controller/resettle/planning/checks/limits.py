"""How much one run may do, and when."""

from resettle.model.known_keys import Meaning
from resettle.model.taints import Taint
from resettle.planning.checks.candidate import Candidate
from resettle.planning.history import EvictionCounts, rule_and_node
from resettle.planning.refusal import Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.policy.safety import Limits
from resettle.scheduler.nodes import Nodes
from resettle.strategies.node_taints import NodeTaintsStrategy

_IS_REACHED = "{name} ({limit}) is reached."


def few_nodes_are_unready(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """This comes late, so that during an outage a report still shows what else is in a pod's way."""
    return simulation.part(too_many_unready_nodes)


def policy_is_not_frozen(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """This comes late, so that a pod that it refuses would move at another time."""
    return simulation.freeze


def team_allows_the_time(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    return simulation.team_freeze(candidate.pod, simulation.snapshot.taken_at)


def limits_are_not_reached(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """This comes last, so that a pod that it refuses would move under a higher limit."""
    return limit_reached(candidate.move, simulation.spec.limits, simulation.evictions)


def run_limit_reached(simulation: Simulation) -> Refusal | None:
    """Return the refusal that every further move would get."""
    limit = simulation.spec.limits.per_run
    if limit is None or simulation.evictions.total < limit:
        return None
    return _reached(_IS_REACHED, "limits.perRun", limit)


def limit_reached(move: PlannedMove, limits: Limits, used: EvictionCounts) -> Refusal | None:
    rows = (
        ("limits.perRun", limits.per_run, used.total),
        ("limits.perNode", limits.per_node, used.by_node[move.pod.node]),
        ("limits.perNamespace", limits.per_namespace, used.by_namespace[move.pod.namespace]),
        ("limits.perWorkload", limits.per_workload, used.by_workload[move.workload]),
    )
    for name, limit, count in rows:
        if limit is not None and count >= limit:
            return _reached(_IS_REACHED, name, limit).lifted_by("limits")
    own_limit = move.cause.per_node
    if own_limit is not None and used.by_rule_and_node[rule_and_node(move)] >= own_limit:
        return _reached("the limit per node of {name} ({limit}) is reached.", move.cause.strategy, own_limit)
    return None


def _reached(template: str, name: str, limit: int) -> Refusal:
    """Under a limit of 0, a later run can do no more than this one."""
    remedy = Remedy.RAISE_LIMIT if limit else Remedy.RAISE_ZERO_LIMIT
    return refuse("LimitReached", remedy, template, name=name, limit=limit)


def too_many_unready_nodes(simulation: Simulation) -> Refusal | None:
    """Why nothing at all should be evicted now."""
    nodes = simulation.scheduler.nodes
    limits = simulation.spec.limits
    health_taints = _health_taints(simulation)
    unready = _count_unready(nodes, health_taints)
    if unready <= limits.unready_nodes_allowed(nodes.size):
        return None
    taints = sorted({taint.key for taint in health_taints if nodes.ready[nodes.tainted[taint]].any()})
    state = "are not Ready or have the taint {taints}" if taints else "are not Ready"
    return refuse(
        "LimitReached",
        Remedy.REPAIR_NODES,
        "{unready:,} of {nodes:node} " + state + ", more than limits.maxUnreadyNodes ({limit}), "
        "and evicting could make that outage worse.",
        unready=unready,
        nodes=nodes.size,
        limit=limits.max_unready_nodes,
        taints=taints,
    )


def _count_unready(nodes: Nodes, health_taints: list[Taint]) -> int:
    unready = ~nodes.ready
    for taint in health_taints:
        unready[nodes.tainted[taint]] = True
    return int(unready.sum())


def _health_taints(simulation: Simulation) -> list[Taint]:
    """Those that mark an unhealthy node. A policy that names one has its own use for it, however many nodes have it."""
    named = set()
    for rule in simulation.rules:
        if isinstance(rule.strategy, NodeTaintsStrategy):
            settings = rule.strategy.settings
            named.update(settings.exclude)
            if settings.include:
                named.update(taint.pair for taint in rule.strategy.taints)
    hard = (taint for taint in simulation.scheduler.nodes.tainted if taint.effect != "PreferNoSchedule")
    return [taint for taint in hard if taint.means(Meaning.UNHEALTHY) and named.isdisjoint([taint.key, taint.pair])]
