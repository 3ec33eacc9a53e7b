"""What a plan must know beside the cluster: what earlier runs taught, and what this run has done so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from resettle.model.pods import Pod
from resettle.model.workloads import Workload
from resettle.planning.plan import Refusal, Step
from resettle.strategies.base import EarlierMove


@dataclass
class History:
    # Why to leave a workload alone, by its key.
    backing_off: Mapping[str, str] = field(default_factory=dict)
    # Every request to the Eviction API, granted or not.
    attempts: list[Step] = field(default_factory=list)
    moves: list[EarlierMove] = field(default_factory=list)
    # The pods, by UID, and the workloads that this run will not touch again.
    closed_pods: dict[str, Refusal] = field(default_factory=dict)
    closed_workloads: dict[Workload, Refusal] = field(default_factory=dict)

    def closed(self, pod: Pod, workload: Workload) -> Refusal | None:
        if refusal := self.closed_pods.get(pod.uid) or self.closed_workloads.get(workload):
            return refusal
        why = self.backing_off.get(workload.key)
        return Refusal("BackingOff", why) if why else None
