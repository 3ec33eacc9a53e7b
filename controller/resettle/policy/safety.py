"""The sections of a policy that hold evictions back."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from resettle.policy.fields import (
    PERCENTAGE,
    Count,
    Duration,
    LabelKey,
    LabelValue,
    Name,
    ObjectName,
    Positive,
    Section,
)

# In protect.disposableVolumes, this stands for every emptyDir and generic ephemeral volume.
ALL_DELETED_VOLUMES = "*"


class PriorityThreshold(Section):
    value: int | None = None
    """A priority."""
    class_name: Name | None = None
    """A PriorityClass whose value is the threshold. While it does not exist, every pod is protected."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.value is None) == (self.class_name is None):
            raise ValueError("set either value or className")
        return self


class Protect(Section):
    min_pod_age: Duration = "5m"
    """Pods younger than this stay."""
    allow_owner_kinds: list[Name] = []
    """Kinds to allow beside ReplicaSet, StatefulSet and ReplicationController. "*" is every kind but DaemonSet."""
    system_critical: bool = True
    """Pods with a system-critical priority stay."""
    priority_threshold: PriorityThreshold | None = None
    """Pods with this priority or a higher one stay."""
    local_storage: Literal["Disk", "Any", "None", "Data"] = "Disk"
    """Which local volumes keep a pod: Any, None, those in its template (Disk), or possible last copies (Data)."""
    disposable_volumes: list[Name] = []
    """Local volumes that keep no pod: VOLUME, NAMESPACE/KIND/WORKLOAD/VOLUME, or "*" for all but hostPaths."""
    claims: bool = False
    """Every pod with a PersistentVolumeClaim stays."""
    storage_classes: list[ObjectName] = []
    """Pods with a claim of one of these classes stay."""
    resource_claims: bool = False
    """Pods with a ResourceClaim stay, even if allowUnpredictable is set."""
    without_budget: bool = False
    """Pods that no PodDisruptionBudget covers stay."""
    min_replicas: Count = 0
    """The pods of an owner with fewer pods than this stay."""
    only_replica: bool = True
    """A workload's only replica moves only by surge, or for a hard rule under allowDowntime."""
    failed_bare_pods: bool = True
    """Failed pods with no owner stay."""

    def deleting_empty_dirs(self) -> Self:
        return self.model_copy(update={"disposable_volumes": [*self.disposable_volumes, ALL_DELETED_VOLUMES]})


class Limits(Section):
    per_run: Count | None = None
    """The most evictions in a run. Refused attempts count too."""
    per_node: Count | None = None
    """The most evictions from one node in a run."""
    per_namespace: Count | None = None
    """The most evictions in one namespace in a run."""
    per_workload: Count | None = None
    """The most evictions from one workload in a run."""
    max_in_flight: Positive = 5
    """The most moves under way at once. Those that only settle, or whose pod was not Ready, take no place."""
    max_failures: Positive = 3
    """A run halts at this many failed moves or evictions. Earlier runs' replacements that are still not Ready count."""
    max_unready_nodes: Count | Annotated[str, Field(pattern=PERCENTAGE)] = "10%"
    """Nothing is evicted while more nodes are not Ready or have a health taint. A count, or a percentage rounded up."""

    def unready_nodes_allowed(self, nodes: int) -> int:
        given = self.max_unready_nodes
        return given if isinstance(given, int) else math.ceil(nodes * int(given[:-1]) / 100)


class Autoscaler(Section):
    enabled: bool = False
    """Evict a pod that fits nowhere, if a new node could take it. One such pod moves at a time."""
    wait_timeout: Duration = "15m"
    """How long that pod's replacement may wait for a node before the run halts."""
    node_labels: dict[LabelKey, LabelValue] = {}
    """The labels of the new pool's nodes, for pods that select by them while the pool has no node."""
    every_zone: bool = False
    """The new pool covers every zone of the old, so a pod with a zonal volume may wait for a node in its zone."""


class Surge(Section):
    enabled: bool | None = None
    """Start a Deployment's replacement before its original leaves. Unless set, it is on if resettle may patch pods."""
    allow_zero_budgets: bool = False
    """Let the replacement count toward a PodDisruptionBudget, and so meet one that allows no eviction otherwise."""


class Steer(Section):
    enabled: bool = False
    """Taint the nodes that are no better with PreferNoSchedule during a move. It patches nodes."""
    max_nodes: Positive = 50
    """The most nodes that have that taint at once."""


class BackOff(Section):
    initial: Duration = "1h"
    """How long a workload is left alone after a move that did not help. It doubles each time."""
    max: Duration = "7d"
    """The longest such back-off."""
