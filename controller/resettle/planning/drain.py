"""The what-if of a drain: the nodes are cordoned, and each of their pods goes through the same planner."""

from msgspec.structs import replace

from resettle.errors import InputError
from resettle.model.selectors import parse_selector
from resettle.model.snapshot import Snapshot
from resettle.model.taints import CORDON
from resettle.planning.decider import Decider
from resettle.planning.protections import Protections
from resettle.planning.rules import Chooser, Rule
from resettle.policy.safety import Limits, Protect
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import Context
from resettle.strategies.drain import DrainStrategy
from resettle.wording import printable, suggestion

# A drain heeds budgets and opt-outs, and none of a policy's own cautions.
_UNPROTECTED = {"minPodAge": "0", "allowOwnerKinds": ["*"], "systemCritical": False, "localStorage": "None"}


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


def drain_decider(snapshot: Snapshot, spec: PolicySpec, names: list[str]) -> Decider:
    cordoned = snapshot.copy()
    for name in names:
        node = snapshot.nodes[name]
        taints = tuple(dict.fromkeys([*node.spec.taints, CORDON]))
        cordoned.nodes[name] = replace(node, spec=replace(node.spec, unschedulable=True, taints=taints))

    def rules(scheduler: Scheduler) -> list[Rule]:
        nodes = scheduler.nodes
        context = Context(scheduler, nodes.all)
        strategy = DrainStrategy(context, nodes.only(nodes.index[name] for name in names))
        protections = Protections(cordoned, Protect.model_validate(_UNPROTECTED))
        return [Rule("drain", 0, strategy, Chooser(context, []), protections, nodes.all)]

    unlimited = spec.model_copy(update={"limits": Limits.model_validate({"maxUnreadyNodes": "100%"})})
    return Decider(cordoned, unlimited, rules=rules)
