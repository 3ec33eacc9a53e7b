"""What the reader of a plan should know about its reach."""

from resettle.model.budgets import ALL_BUDGETS
from resettle.model.kinds import POD_AUTOSCALER
from resettle.model.snapshot import NEWEST_VERSION, Snapshot
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation
from resettle.strategies.node_taints import NodeTaintsStrategy
from resettle.wording import counted, listed

_MOST_UNREADABLE = 5


def notes(simulation: Simulation, has_surges: bool) -> tuple[str, ...]:
    snapshot = simulation.snapshot
    found = [*_about_version(snapshot), *snapshot.notes]
    for rule in simulation.rules:
        found += rule.strategy.notes()
        found += _about_scope(simulation, rule)
    if has_surges and POD_AUTOSCALER not in snapshot.kinds:
        found.append("The horizontalpodautoscalers were not read, and may rule some surges out.")
    found += _about_steering(simulation)
    # A list of budgets that is missing has a note of its own.
    unreadable = sorted((name, why) for name, why in snapshot.unreadable.items() if not name[1].endswith(ALL_BUDGETS))
    for (kind, key), problem in unreadable[:_MOST_UNREADABLE]:
        found.append(f"{kind} {key} could be read only in part ({problem}). No move depends on it.")
    if len(unreadable) > _MOST_UNREADABLE:
        found.append(f"The same goes for {counted(len(unreadable) - _MOST_UNREADABLE, 'more object')}.")
    # Two profiles with the same strategy give the same note.
    return tuple(dict.fromkeys(found))


def _about_version(snapshot: Snapshot) -> list[str]:
    if snapshot.version <= NEWEST_VERSION:
        return []
    running = ".".join(map(str, snapshot.version))
    known = ".".join(map(str, NEWEST_VERSION))
    return [
        f"The cluster runs Kubernetes {running}, and this resettle knows the scheduler only up to {known}. "
        "A replacement may not land where it predicts. Upgrade resettle."
    ]


def _about_steering(simulation: Simulation) -> list[str]:
    spec = simulation.spec
    found = []
    if spec.steer.enabled and not simulation.steers:
        found.append(f"No pod is steered for now. {simulation.why_no_steering}")
    for rule in simulation.rules:
        strategy = rule.strategy
        if strategy.empties_nodes and not spec.steer.enabled:
            violations = filter(None, map(strategy.violation, strategy.suspects()))
            if hint := next((each.hint for each in violations if each.hint), None):
                found.append(f"{rule.name} cannot empty every underused node. {hint}")
    return found


def _about_scope(simulation: Simulation, rule: Rule) -> list[str]:
    """Nothing else in a report names the pods outside the scope that keep a tainted node in use."""
    strategy = rule.strategy
    if not isinstance(strategy, NodeTaintsStrategy):
        return []
    to_empty = strategy.nodes_at_fault() & strategy.context.in_scope
    pods = (pod for pod in strategy.suspects() if to_empty[strategy.state.position(pod)] and not pod.belongs_to_node)
    scopes = [each.in_scope for each in simulation.rules if each.name == rule.name]
    misplaced = (pod for pod in pods if pod.active and strategy.violation(pod))
    keys = sorted(pod.key for pod in misplaced if not any(in_scope(pod) for in_scope in scopes))
    return [f"These pods keep a tainted node in use, and are outside the scope: {listed(keys)}."] if keys else []
