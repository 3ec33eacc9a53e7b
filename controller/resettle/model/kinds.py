"""The one table of the kinds that resettle reads."""

from dataclasses import dataclass

from resettle.model import storage
from resettle.model.autoscalers import PodAutoscaler
from resettle.model.budgets import Budget
from resettle.model.context import PriorityClass, Quota, Service
from resettle.model.meta import Object, api_group
from resettle.model.nodes import Node
from resettle.model.owners import Owner
from resettle.model.pods import PodObject
from resettle.model.usage import NodeMetrics, PodMetrics

METRICS_API = "metrics.k8s.io/v1beta1"
POD_AUTOSCALER = "HorizontalPodAutoscaler"


@dataclass(frozen=True)
class Kind:
    name: str
    api_version: str
    plural: str
    type: type[Object]
    field: str  # Where a Snapshot keeps it.
    namespaced: bool = False

    @property
    def is_metrics(self) -> bool:
        return self.api_version == METRICS_API

    @property
    def optional(self) -> bool:
        """Whether only some policies need it, and a plan can be made without."""
        return self.is_metrics or self.name in ("DaemonSet", POD_AUTOSCALER)

    @property
    def group(self) -> str:
        return api_group(self.api_version)

    def path(self, key: str = "") -> str:
        """The address of all objects of this kind, or of the one with this key."""
        namespace, _, name = key.rpartition("/")
        root = f"/apis/{self.api_version}" if self.group else "/api/v1"
        scope = f"namespaces/{namespace}" if namespace else ""
        return "/".join(part for part in (root, scope, self.plural, name) if part)


_STORAGE = "storage.k8s.io/v1"
KINDS = {
    kind.name: kind
    for kind in (
        Kind("Pod", "v1", "pods", PodObject, "pods", True),
        Kind("Node", "v1", "nodes", Node, "nodes"),
        Kind("ReplicaSet", "apps/v1", "replicasets", Owner, "replica_sets", True),
        Kind("Deployment", "apps/v1", "deployments", Owner, "deployments", True),
        Kind("StatefulSet", "apps/v1", "statefulsets", Owner, "stateful_sets", True),
        Kind("ReplicationController", "v1", "replicationcontrollers", Owner, "replication_controllers", True),
        Kind("Job", "batch/v1", "jobs", Owner, "jobs", True),
        Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", Budget, "budgets", True),
        Kind("Namespace", "v1", "namespaces", Object, "namespaces"),
        Kind("Service", "v1", "services", Service, "services", True),
        Kind("ResourceQuota", "v1", "resourcequotas", Quota, "quotas", True),
        Kind("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", PriorityClass, "priority_classes"),
        Kind("RuntimeClass", "node.k8s.io/v1", "runtimeclasses", Object, "runtime_classes"),
        Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims", storage.Claim, "claims", True),
        Kind("PersistentVolume", "v1", "persistentvolumes", storage.PersistentVolume, "volumes"),
        Kind("StorageClass", _STORAGE, "storageclasses", storage.StorageClass, "storage_classes"),
        Kind("CSINode", _STORAGE, "csinodes", storage.CsiNode, "csi_nodes"),
        Kind("CSIDriver", _STORAGE, "csidrivers", storage.CsiDriver, "csi_drivers"),
        Kind("CSIStorageCapacity", _STORAGE, "csistoragecapacities", storage.StorageCapacity, "capacities", True),
        Kind("VolumeAttachment", _STORAGE, "volumeattachments", storage.VolumeAttachment, "attachments"),
        Kind("DaemonSet", "apps/v1", "daemonsets", Object, "daemon_sets", True),
        Kind(POD_AUTOSCALER, "autoscaling/v2", "horizontalpodautoscalers", PodAutoscaler, "pod_autoscalers", True),
        Kind("NodeMetrics", METRICS_API, "nodes", NodeMetrics, "node_metrics"),
        Kind("PodMetrics", METRICS_API, "pods", PodMetrics, "pod_metrics", True),
    )
}
