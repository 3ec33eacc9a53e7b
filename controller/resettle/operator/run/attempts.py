"""Makes a policy's limits hold over a run and the runs that resume it."""

from dataclasses import replace

from resettle.cluster.resources.records import Attempts
from resettle.planning.eviction_counts import EvictionCounts
from resettle.policy.schema import Policy


def attempts_after(earlier: Attempts, counts: EvictionCounts) -> Attempts:
    """Only the highest count of each kind outlives a run, so a resumed run may do less than it could, never more."""
    return Attempts(
        per_run=earlier.per_run + counts.total,
        per_node=earlier.per_node + max(counts.by_node.values()),
        per_namespace=earlier.per_namespace + max(counts.by_namespace.values()),
        per_workload=earlier.per_workload + max(counts.by_workload.values()),
    )


def with_limits_left(policy: Policy, spent: Attempts) -> Policy:
    limits = policy.spec.limits
    left = {}
    for name in Attempts.__struct_fields__:
        limit = getattr(limits, name)
        if limit is not None:
            left[name] = max(limit - getattr(spent, name), 0)
    spec = policy.spec.model_copy(update={"limits": limits.model_copy(update=left)})
    return replace(policy, spec=spec)
