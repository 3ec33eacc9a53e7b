"""What a plan must know beside the cluster: what earlier runs taught, and what this run has done so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from resettle.model.pods import Pod
from resettle.model.workloads import Workload
from resettle.planning.eviction_counts import EvictionCounts
from resettle.planning.refusal import Refusal
from resettle.strategies.base import EarlierMove


@dataclass(frozen=True)
class RunHistory:
    # Why the operator leaves a workload alone, by the workload's key.
    backing_off: Mapping[str, str] = field(default_factory=dict)
    # Every request to the Eviction API, granted or not.
    requests: EvictionCounts = field(default_factory=EvictionCounts)
    moves: Sequence[EarlierMove] = ()
    # The pods, by UID, and the workloads that this run will not touch again.
    excluded_pods: Mapping[str, Refusal] = field(default_factory=dict)
    excluded_workloads: Mapping[Workload, Refusal] = field(default_factory=dict)

    def exclusion(self, pod: Pod, workload: Workload) -> Refusal | None:
        return self.excluded_pods.get(pod.uid) or self.excluded_workloads.get(workload)
