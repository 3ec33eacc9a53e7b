"""Which moves can be under way together, or out of the plan's order, and still land as foreseen."""

from collections import Counter

from msgspec.structs import replace

from resettle.execution.flight import Flight
from resettle.model.pods import Pod
from resettle.planning.decider import Decider
from resettle.planning.plan import Step
from resettle.planning.waiters import watches

_ABOUT_ROOM = ("NodeResourcesFit", "NodePorts", "NodeVolumeLimits", "VolumeRestrictions")


def budgets_of(decider: Decider, pod: Pod) -> set[str]:
    return {budget.metadata.key for budget in decider.budgets.covering(pod)}


def interact(decider: Decider, one: Step, other: Step) -> bool:
    """Whether they compete for anything but room."""
    first, second = one.replacement, other.replacement
    if first is None or second is None:
        return False
    if (
        one.workload == other.workload
        or watches(decider.scheduler, first, second)
        or watches(decider.scheduler, second, first)
    ):
        return True
    if {port[:2] for port in first.shape.ports} & {port[:2] for port in second.shape.ports}:
        return True
    # A node is emptied as a whole, so its moves and those of the next one keep their order.
    if one.cause.violation.whole_node and other.cause.violation.whole_node:
        return True
    return first.namespace == second.namespace and bool(budgets_of(decider, first) & budgets_of(decider, second))


def may_join(decider: Decider, step: Step, unplaced: list[Flight]) -> bool:
    """Whether the step and the moves whose replacements have no node yet all land well, in whichever order."""
    if not unplaced or step.replacement is None:
        return True
    steps = [step, *(flight.step for flight in unplaced)]
    if not all(each.landing and each.landing.sure and each.to in decider.nodes.index for each in steps):
        return False
    for each in steps:
        assert each.to and each.replacement
        rivals = [f.step for f in unplaced if f.step is not each and f.may_land_on(each.to)]
        if each is not step and step.landing and step.landing.good[decider.nodes.index[each.to]]:
            rivals.append(step)
        pods = [replace(r.replacement, key=f"{r.pod.key} next", node=each.to) for r in rivals if r.replacement]
        with decider.state.supposing(added=pods):
            checks = decider.scheduler.filter(each.replacement) if pods else []
        node = decider.nodes.index[each.to]
        if not all(check.allowed[node] for check in checks if check.plugin in _ABOUT_ROOM):
            return False
    return True


def takes_room_of(decider: Decider, step: Step, waiting: list[Step]) -> bool:
    """Whether the step could take the room that the plan gave to earlier moves, which still wait for their turn."""
    if step.replacement is None or step.landing is None:
        return False
    promised: dict[int, Counter[str]] = {}
    for earlier in waiting:
        node = decider.nodes.index.get(earlier.to or "")
        if earlier.replacement and node is not None and step.landing.winners[node]:
            promised.setdefault(node, Counter()).update(earlier.replacement.shape.requests | {"pods": 1})
    return any(
        wanted + kept[resource] > decider.nodes.allocatable(resource)[node] - decider.state.requested[resource][node]
        for node, kept in promised.items()
        for resource, wanted in (step.replacement.shape.requests | {"pods": 1}).items()
        if wanted and kept[resource]
    )
