"""Makes a policy's limits hold over a run and the runs that resume it."""

from collections import Counter
from dataclasses import replace

from resettle.cluster.resources.records import Attempts
from resettle.policy.schema import Policy
from resettle.report.value import Move


class Tally:
    """Only the highest count of each kind outlives a run, so a resumed run may do less than it could, never more."""

    def __init__(self, earlier: Attempts) -> None:
        self._earlier = earlier
        self._nodes: Counter[str] = Counter()
        self._namespaces: Counter[str] = Counter()
        self._workloads: Counter[tuple[str, str]] = Counter()

    def add(self, move: Move) -> Attempts:
        self._nodes[move.source] += 1
        self._namespaces[move.namespace] += 1
        self._workloads[move.namespace, move.workload] += 1
        return Attempts(
            per_run=self._earlier.per_run + self._nodes.total(),
            per_node=self._earlier.per_node + max(self._nodes.values()),
            per_namespace=self._earlier.per_namespace + max(self._namespaces.values()),
            per_workload=self._earlier.per_workload + max(self._workloads.values()),
        )


def with_limits_left(policy: Policy, spent: Attempts) -> Policy:
    limits = policy.spec.limits
    left = {
        name: max(limit - getattr(spent, name), 0)
        for name in Attempts.__struct_fields__
        if (limit := getattr(limits, name)) is not None
    }
    return replace(policy, spec=policy.spec.model_copy(update={"limits": limits.model_copy(update=left)}))
