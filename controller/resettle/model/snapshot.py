"""A cluster at one moment. Objects are keyed by `namespace/name`, or by name where they have no namespace."""

from copy import copy
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from resettle.model import known_keys, storage
from resettle.model.autoscalers import PodAutoscaler
from resettle.model.budgets import Budget
from resettle.model.context import PriorityClass, Quota, Service
from resettle.model.kinds import KINDS
from resettle.model.known_keys import On
from resettle.model.meta import Labels, Object, OwnerReference, api_group
from resettle.model.nodes import Node
from resettle.model.owners import FailedCreate, Owner
from resettle.model.pods import Pod
from resettle.model.usage import NodeMetrics, PodMetrics, QueryResult

# The version whose scoring is assumed when a dump does not tell.
DEFAULT_VERSION = (1, 34)
# The last whose scheduler the model follows.
NEWEST_VERSION = (1, 37)

# This has the table of each built-in owner, by the kind and the apiVersion of a reference to it.
_OWNER_FIELDS = {
    (name, version): kind.field
    for name, kind in KINDS.items()
    if kind.type is Owner
    for version in ("", kind.api_version)
}


@dataclass
class Snapshot:
    taken_at: datetime
    version: tuple[int, int] = DEFAULT_VERSION
    # The kinds that were looked for. Of the others, an empty table means "unknown", not "none".
    kinds: set[str] = field(default_factory=set)
    # Why each (kind, key) could be read only in part.
    unreadable: dict[tuple[str, str], str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    queries: dict[str, QueryResult] = field(default_factory=dict)
    failed_creates: dict[str, FailedCreate] = field(default_factory=dict)  # By the owner's UID.
    # By a Pending pod's UID: when an autoscaler last announced a node for it.
    scale_ups: dict[str, datetime] = field(default_factory=dict)
    patch: int | None = None  # The third number of `version`, if known.

    pods: dict[str, Pod] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    replica_sets: dict[str, Owner] = field(default_factory=dict)
    deployments: dict[str, Owner] = field(default_factory=dict)
    stateful_sets: dict[str, Owner] = field(default_factory=dict)
    replication_controllers: dict[str, Owner] = field(default_factory=dict)
    jobs: dict[str, Owner] = field(default_factory=dict)
    budgets: dict[str, Budget] = field(default_factory=dict)
    namespaces: dict[str, Object] = field(default_factory=dict)
    services: dict[str, Service] = field(default_factory=dict)
    quotas: dict[str, Quota] = field(default_factory=dict)
    priority_classes: dict[str, PriorityClass] = field(default_factory=dict)
    runtime_classes: dict[str, Object] = field(default_factory=dict)
    claims: dict[str, storage.Claim] = field(default_factory=dict)
    volumes: dict[str, storage.PersistentVolume] = field(default_factory=dict)
    storage_classes: dict[str, storage.StorageClass] = field(default_factory=dict)
    csi_nodes: dict[str, storage.CsiNode] = field(default_factory=dict)
    csi_drivers: dict[str, storage.CsiDriver] = field(default_factory=dict)
    capacities: dict[str, storage.StorageCapacity] = field(default_factory=dict)
    attachments: dict[str, storage.VolumeAttachment] = field(default_factory=dict)
    daemon_sets: dict[str, Object] = field(default_factory=dict)
    pod_autoscalers: dict[str, PodAutoscaler] = field(default_factory=dict)
    node_metrics: dict[str, NodeMetrics] = field(default_factory=dict)
    pod_metrics: dict[str, PodMetrics] = field(default_factory=dict)

    def table(self, kind: str) -> dict[str, Any]:
        table: dict[str, Any] = getattr(self, KINDS[kind].field)
        return table

    def copy(self) -> "Snapshot":
        """New tables of the same immutable objects."""
        return replace(self, **{f.name: copy(getattr(self, f.name)) for f in fields(self)})

    def namespace_labels(self, name: str) -> Labels:
        found = self.namespaces.get(name)
        return found.metadata.labels if found else {"kubernetes.io/metadata.name": name}

    def owner(self, namespace: str, reference: OwnerReference | None) -> Owner | None:
        field_name = reference and _OWNER_FIELDS.get((reference.kind, reference.api_version))
        if not reference or not field_name:
            return None
        found: Owner | None = getattr(self, field_name).get(f"{namespace}/{reference.name}")
        recreated = found and found.metadata.uid and reference.uid and found.metadata.uid != reference.uid
        return None if recreated else found


def is_known_to_replace(reference: OwnerReference) -> bool:
    """Whether an owner of this kind makes a new pod for one that is evicted."""
    is_known_operator = known_keys.meanings(On.OWNER, api_group(reference.api_version), reference.kind)
    return is_built_in(reference) or bool(is_known_operator)


def is_built_in(reference: OwnerReference) -> bool:
    """Whether the owner is one of Kubernetes' own kinds, and not an operator's kind of the same name."""
    return (reference.kind, reference.api_version) in _OWNER_FIELDS
