"""What the policy's jobs have left to do, before and after the moves."""

from resettle.model.codes import GoalCode
from resettle.model.workloads import Workload, workload_of
from resettle.planning.rules import Rule, Rules
from resettle.report.value import Goal
from resettle.scheduler.indexes import unschedulable_pods
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.base import Tier
from resettle.strategies.overloaded_nodes import OverloadedNodesStrategy

SPREADING = ("topologySpread", "replicaSpread", "duplicates", "podAntiAffinity")


class Faults:
    """What the model holds at the moment when this is made."""

    def __init__(self, scheduler: Scheduler, rules: Rules) -> None:
        self.to_empty: set[str] = set()
        self.overloaded: set[str] = set()
        self.peak_load = 0
        self.uneven: set[Workload] = set()
        self.off_preferred: set[str] = set()
        unbound = (pod for pod in unschedulable_pods(scheduler.state) if pod.bound_key not in scheduler.state.pods)
        self.pending = {pod.uid for pod in unbound if any(rule.in_scope(pod) for rule in rules.making_room)}
        for rule in rules:
            self._add(scheduler, rule)
        pods = scheduler.state.pods.values()
        self.in_use = {pod.node for pod in pods if not pod.terminating and not pod.belongs_to_node}

    def _add(self, scheduler: Scheduler, rule: Rule) -> None:
        strategy = rule.strategy
        at_fault = strategy.nodes_at_fault()
        names = [] if at_fault is None else scheduler.nodes.named(at_fault & strategy.context.in_scope)
        if isinstance(strategy, OverloadedNodesStrategy):
            self.overloaded.update(names)
            self.peak_load = max(self.peak_load, strategy.peak())
        else:
            self.to_empty.update(names)
        if rule.name not in (*SPREADING, "nodeAffinity"):
            return
        for pod in list(strategy.suspects()):
            workload = workload_of(scheduler.state.snapshot, pod)
            is_known = rule.name in SPREADING and workload in self.uneven
            if is_known or pod.terminating or pod.belongs_to_node or not rule.in_scope(pod):
                continue
            violation = strategy.violation(pod)
            if violation and rule.name in SPREADING:
                self.uneven.add(workload)
            elif violation and violation.tier == Tier.SOFT:
                self.off_preferred.add(pod.key)


def goals(before: Faults, after: Faults) -> list[Goal]:
    figures: dict[GoalCode, tuple[int, int]] = {
        "PendingPods": (len(before.pending), len(after.pending)),
        "NodesToEmpty": (len(before.to_empty), len(before.to_empty & after.in_use)),
        "UnevenWorkloads": (len(before.uneven), len(after.uneven)),
        "PeakLoad": (before.peak_load, after.peak_load) if before.overloaded else (0, 0),
        "OverloadedNodes": (len(before.overloaded), len(after.overloaded)),
        "PodsOffPreferredNodes": (len(before.off_preferred), len(after.off_preferred)),
    }
    emptied = sorted(before.to_empty - after.in_use)
    return [
        Goal(code=code, before=old, after=new, emptied=emptied if code == "NodesToEmpty" else [])
        for code, (old, new) in figures.items()
        if old or new
    ]


def remaining(before: Faults, now: Faults) -> dict[str, int]:
    return {
        "NodesToEmpty": len(before.to_empty & now.in_use),
        "UnevenWorkloads": len(now.uneven),
        "OverloadedNodes": len(now.overloaded),
        "PodsOffPreferredNodes": len(now.off_preferred),
    }
