"""The nodes and the spread of a cluster, before and after the moves."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from resettle.model.pods import Pod
from resettle.model.workloads import Workload, workload_of
from resettle.planning.rules import Rules
from resettle.report.goals import Faults
from resettle.report.value import Load, NodeView, Skew
from resettle.scheduler.arrays import Ints
from resettle.scheduler.indexes import OwnerKey
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.replica_spread import ReplicaSpreadStrategy
from resettle.strategies.skew import Counts
from resettle.strategies.spread_groups import SpreadGroups

_MOST_DOMAINS = 12
_EMPTY = Load(pods=0, cpu=0, memory=0)


class _Spreading(NamedTuple):
    workload: Workload
    topology_key: str
    max_skew: int
    skew: int
    domains: dict[str, int]


class View:
    """What the model holds at the moment when this is made. `earlier` is the view that it will be set beside."""

    def __init__(
        self, scheduler: Scheduler, rules: Rules, in_scope: Callable[[Pod], bool], earlier: "View | None" = None
    ) -> None:
        self.nodes = scheduler.nodes.objects
        self.loads = _loads(scheduler)
        self.faults = Faults(scheduler, rules)
        self.spread = _spread(scheduler, in_scope)
        self.uneven_owners: set[OwnerKey] = set(earlier.uneven_owners) if earlier else set()
        for rule in rules:
            if isinstance(rule.strategy, ReplicaSpreadStrategy):
                self.uneven_owners.update(rule.strategy.uneven())
                self._add_replicas(rule.strategy, rule.in_scope)

    def _add_replicas(self, strategy: ReplicaSpreadStrategy, in_scope: Callable[[Pod], bool]) -> None:
        for owner in sorted(self.uneven_owners):
            found = strategy.counts(owner)
            if found and in_scope(found[0]):
                pod, counts = found
                workload = workload_of(strategy.state.snapshot, pod)
                self.spread[owner] = _spreading(workload, counts, strategy.settings.max_skew)


def _spreading(workload: Workload, counts: Counts, max_skew: int) -> _Spreading:
    domains = counts.domains
    by_name = counts.by_name() if len(domains.codes) <= _MOST_DOMAINS else {}
    return _Spreading(workload, domains.key, max_skew, counts.skew, by_name)


def _spread(scheduler: Scheduler, in_scope: Callable[[Pod], bool]) -> dict[Hashable, _Spreading]:
    """By namespace and constraint. Where workloads with different nodes share one, the most skewed is shown."""
    spread: dict[Hashable, _Spreading] = {}
    for group in SpreadGroups(scheduler):
        pod = group.example
        if not in_scope(pod):
            continue
        workload = workload_of(scheduler.state.snapshot, pod)
        found = _spreading(workload, group.counts, group.constraint.max_skew)
        key = (pod.namespace, group.constraint)
        known = spread.get(key)
        if known is None or (-found.skew, found.workload) < (-known.skew, known.workload):
            spread[key] = found
    return spread


def _loads(scheduler: Scheduler) -> dict[str, Load]:
    """Terminating pods are left out, so that an evicted pod does not count beside its replacement."""
    state = scheduler.state
    nodes = scheduler.nodes
    used = {resource: state.requested[resource].copy() for resource in ("pods", "cpu", "memory")}
    for pod in state.pods.values():
        if pod.deleted is not None:
            requests = {"pods": 1} | pod.held.requests
            for resource, amounts in used.items():
                amounts[state.position(pod)] -= requests.get(resource, 0)
    cpu = _percent(used["cpu"], nodes.allocatable("cpu"))
    memory = _percent(used["memory"], nodes.allocatable("memory"))
    pods = used["pods"].tolist()
    return {name: Load(pods=pods[at], cpu=cpu[at], memory=memory[at]) for at, name in enumerate(nodes.names)}


def _percent(used: Ints, allocatable: Ints) -> list[int]:
    """0 for a node that has none of the resource."""
    share = used / np.maximum(allocatable, 1)
    rounded = np.rint(100 * share * (allocatable > 0))
    return [int(percent) for percent in rounded.tolist()]


def node_views(before: View, after: View) -> list[NodeView]:
    return [
        NodeView(
            name=node.name,
            zone=node.zone,
            ready=node.ready,
            cordoned=node.spec.unschedulable,
            taints=[str(taint) for taint in node.spec.taints],
            before=before.loads.get(node.name, _EMPTY),
            after=after.loads[node.name],
        )
        for node in after.nodes
    ]


def skews(before: View, after: View) -> list[Skew]:
    found = []
    for key, old in before.spread.items():
        new = after.spread.get(key, old)
        if max(old.skew, new.skew) > old.max_skew:
            names = sorted(old.domains | new.domains)
            found.append(
                Skew(
                    namespace=old.workload.namespace,
                    workload=str(old.workload),
                    topology_key=old.topology_key,
                    max_skew=old.max_skew,
                    before=old.skew,
                    after=new.skew,
                    domains={name: (old.domains.get(name, 0), new.domains.get(name, 0)) for name in names},
                )
            )
    return sorted(found, key=lambda skew: (skew.namespace, skew.workload, skew.topology_key, skew.max_skew))
