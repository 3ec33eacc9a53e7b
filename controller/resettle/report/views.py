"""The nodes and the spread of a cluster, before and after the moves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from resettle.model.pods import Pod
from resettle.model.shapes import Spread
from resettle.model.workloads import Workload, workload_of
from resettle.report.value import Load, NodeView, Skew
from resettle.scheduler.arrays import Ints
from resettle.scheduler.scheduler import Scheduler
from resettle.strategies.spread_groups import SpreadGroups

_MOST_DOMAINS = 12
_EMPTY = Load(pods=0, cpu=0, memory=0)


class _Spreading(NamedTuple):
    workload: Workload
    skew: int
    domains: dict[str, int]


class View:
    """What the model holds at the moment when this is made."""

    def __init__(self, scheduler: Scheduler, in_scope: Callable[[Pod], bool]) -> None:
        self.nodes = scheduler.nodes.objects
        self.loads = _loads(scheduler)
        self.spread = _spread(scheduler, in_scope)


def _spread(scheduler: Scheduler, in_scope: Callable[[Pod], bool]) -> dict[tuple[str, Spread], _Spreading]:
    """By namespace and constraint. Where workloads with different nodes share one, the most skewed is shown."""
    spread: dict[tuple[str, Spread], _Spreading] = {}
    groups = SpreadGroups(scheduler)
    for group in groups:
        pod = group.example
        if not in_scope(pod):
            continue
        counts = groups.counts(group)
        domains = group.domains
        codes = domains.codes.tolist() if len(domains.codes) <= _MOST_DOMAINS else []
        by_name = {domains.topology.names[code]: int(counts.by_code[code]) for code in codes}
        found = _Spreading(workload_of(scheduler.state.snapshot, pod), counts.skew, by_name)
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
    for (namespace, constraint), old in before.spread.items():
        new = after.spread.get((namespace, constraint), old)
        if max(old.skew, new.skew) > constraint.max_skew:
            names = sorted(old.domains | new.domains)
            found.append(
                Skew(
                    namespace=namespace,
                    workload=str(old.workload),
                    topology_key=constraint.topology_key,
                    max_skew=constraint.max_skew,
                    before=old.skew,
                    after=new.skew,
                    domains={name: (old.domains.get(name, 0), new.domains.get(name, 0)) for name in names},
                )
            )
    return sorted(found, key=lambda skew: (skew.namespace, skew.workload, skew.topology_key, skew.max_skew))
