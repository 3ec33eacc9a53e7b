"""How much one run may do."""

from collections import Counter
from collections.abc import Iterator

from resettle.planning.plan import Refusal, Step
from resettle.policy.safety import Limits
from resettle.scheduler.nodes import Nodes
from resettle.wording import counted


def outage(nodes: Nodes, limits: Limits) -> str | None:
    """Why nothing at all should be evicted now."""
    unready = nodes.size - int(nodes.ready.sum())
    if unready <= limits.unready_nodes_allowed(nodes.size):
        return None
    return (
        f"{unready:,} of {counted(nodes.size, 'node')} are not Ready, more than limits.maxUnreadyNodes "
        f"({limits.max_unready_nodes}), and evicting could make that outage worse"
    )


class Allowance:
    def __init__(self, nodes: Nodes, limits: Limits) -> None:
        self._limits = limits
        self._used: Counter[tuple[object, ...]] = Counter()
        self.outage = outage(nodes, limits)

    def _counters(self, step: Step) -> Iterator[tuple[tuple[object, ...], int | None, str]]:
        limits, pod, cause = self._limits, step.pod, step.cause
        yield (), limits.per_run, "limits.perRun"
        yield ("node", pod.node), limits.per_node, "limits.perNode"
        yield ("namespace", pod.namespace), limits.per_namespace, "limits.perNamespace"
        yield ("workload", step.workload), limits.per_workload, "limits.perWorkload"
        yield (cause.profile, cause.strategy, pod.node), cause.per_node, f"the limit per node of {cause.strategy}"

    def refusal(self, step: Step) -> Refusal | None:
        if self.outage:
            return Refusal("LimitReached", f"{self.outage}.")
        for key, limit, name in self._counters(step):
            if limit is not None and self._used[key] >= limit:
                return Refusal("LimitReached", f"{name} ({limit}) is reached. A later run can move it.")
        return None

    def record(self, step: Step, count: int = 1) -> None:
        for key, _, _ in self._counters(step):
            self._used[key] += count
