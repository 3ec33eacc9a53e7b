"""Pods: as the API gives them, and in the compact form that a snapshot keeps."""

import sys
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import replace

from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.meta import Annotations, Condition, Labels, Metadata, Object, OwnerReference
from resettle.model.pod_spec import PodSpec, Volume, without_other_mounts
from resettle.model.pod_status import PodStatus
from resettle.model.resizes import held_spec
from resettle.model.shapes import Shape, resolve_spread, shape_of

T = TypeVar("T")
_LATE_TO_LEAVE = timedelta(minutes=1)


class PodObject(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    def __post_init__(self) -> None:
        """Any Python code lets other threads run. With none, a page of pods keeps the drain guard from answering."""


_pack = msgspec.msgpack.Encoder().encode
_unpack_status = msgspec.msgpack.Decoder(PodStatus).decode


class PodLabels(dict[str, str]):
    """A pod's labels, which never change. So they can be a key, for what holds for all pods that have them."""

    __slots__ = ("_hash",)

    def __init__(self, labels: Labels) -> None:
        super().__init__(labels)
        self._hash = hash(frozenset(labels.items()))

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash


class Pod(msgspec.Struct, frozen=True, gc=False):
    key: str  # Its identity in the model: namespace/name, unless only a plan has it.
    namespace: str
    name: str
    uid: str
    labels: PodLabels
    annotations: Annotations
    owners: tuple[OwnerReference, ...]
    owner: OwnerReference | None
    static: bool
    belongs_to_node: bool  # Such a pod comes and goes with its node, and never moves.
    created: datetime | None
    deleted: datetime | None
    node: str
    shape: Shape
    held: Shape  # What the node has set aside, which differs from `shape` during a resize.
    claim_volumes: tuple[Volume, ...]
    phase: str
    ready: bool
    ready_since: datetime | None
    restarts: int
    nominated: str
    packed_status: bytes  # A fifth of the size of its objects, and seldom read.

    @property
    def status(self) -> PodStatus:
        return _unpack_status(self.packed_status)

    @property
    def api_key(self) -> str:
        """namespace/name. A planned replacement goes by its original's name, in messages and in metrics."""
        return f"{self.namespace}/{self.name}"

    @property
    def terminating(self) -> bool:
        return self.deleted is not None

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def active(self) -> bool:
        return self.deleted is None and not self.finished

    @property
    def is_unschedulable(self) -> bool:
        """Whether the scheduler has tried it, and has found no node."""
        if self.node or not self.active:
            return False
        return any(condition.reason == "Unschedulable" for condition in self.status.conditions)

    @property
    def scheduled_at(self) -> datetime | None:
        """Return when it was bound. For a pod with no node, return when the scheduler first found none."""
        return next((each.last_transition_time for each in self.status.conditions if each.type == "PodScheduled"), None)

    @property
    def is_placeholder(self) -> bool:
        """Overprovisioning keeps room free with such pods, which any ordinary pod preempts."""
        return self.shape.priority < 0

    def leaves_soon(self, now: datetime) -> bool:
        """A pod that is still there long after its grace period may be stuck."""
        return self.deleted is not None and now < self.deleted + _LATE_TO_LEAVE

    @property
    def is_migrating(self) -> bool:
        """Whether another controller is moving it already, as KubeVirt does with a virtual machine."""
        return self.annotations.eviction_in_progress is not None

    @property
    def owner_kind(self) -> str:
        return self.owner.kind if self.owner else ""

    @property
    def owner_uid(self) -> str:
        """A pod with no owner gives its own."""
        return self.owner.uid if self.owner else self.uid

    @property
    def left_by_drain(self) -> bool:
        return self.static or self.owner_kind == "DaemonSet"

    @property
    def is_resettle(self) -> bool:
        """The operator's manifests set this label. A stranger's pod that has it only moves later, or not at all."""
        return self.labels.get("app.kubernetes.io/name") == "resettle"

    @property
    def is_balloon(self) -> bool:
        """On a node that can grow, it holds the part that the machine does not have for now."""
        return self.belongs_to_node and known_keys.find(On.LABEL, Meaning.BALLOON, self.labels) is not None

    @property
    def has_volumes(self) -> bool:
        """Whether any of its volumes can bear on where it runs."""
        return bool(self.claim_volumes or self.shape.volumes)

    @property
    def discarded_volumes(self) -> list[Volume]:
        """The volumes whose contents an eviction deletes. A finished pod's emptyDirs are gone already."""
        volumes = self.shape.spec.volumes
        return [volume for volume in volumes if volume.ephemeral or (volume.empty_dir and not self.finished)]

    @property
    def claims(self) -> list[str]:
        """The keys of the claims that outlive this pod."""
        sources = (volume.persistent_volume_claim for volume in self.claim_volumes)
        return [f"{self.namespace}/{source.claim_name}" for source in sources if source]

    @property
    def has_device_claims(self) -> bool:
        return bool(self.shape.spec.resource_claims or self.status.extended_resource_claim_status)

    def holds(self, resource: str) -> int:
        """Return how much of its node's resource it takes. Each pod takes one of the node's `pods`."""
        return 1 if resource == "pods" else self.held.requests.get(resource, 0)

    def age(self, now: datetime) -> float:
        return max(0.0, (now - self.created).total_seconds()) if self.created else 0.0

    def replacement(self, now: datetime) -> "Pod":
        """A new pod like this one, just made and Ready, with no node. It can stand beside this one in a model."""
        return replace(
            self,
            # No name has a space, and a space sorts first, so the replacement keeps its original's place in any order.
            key=f"{self.key} (replacement)",
            uid=f"{self.uid}+",
            node="",
            created=now,
            phase="Running",
            ready=True,
            ready_since=None,
            restarts=0,
            held=self.shape,
            packed_status=_packed_status_of_new_pod(now),
        )

    @property
    def bound_key(self) -> str:
        """A plan puts a Pending pod on its node under this key, so that nothing takes it for the snapshot's pod."""
        return f"{self.api_key} (bound)"

    def as_object(self) -> PodObject:
        metadata = Metadata(
            name=self.name,
            namespace=self.namespace,
            uid=self.uid,
            creation_timestamp=self.created,
            deletion_timestamp=self.deleted,
            labels=self.labels,
            annotations=self.annotations,
            owner_references=self.owners,
        )
        spec = self.shape.spec
        spec = replace(spec, node_name=self.node, volumes=spec.volumes + self.claim_volumes)
        return PodObject(metadata, spec, self.status)


@lru_cache(1)
def _packed_status_of_new_pod(now: datetime) -> bytes:
    return _pack(PodStatus("Running", start_time=now, conditions=(Condition("Ready", "True"),)))


def split_volumes(spec: PodSpec) -> tuple[tuple[Volume, ...], tuple[Volume, ...]]:
    """The volumes that replicas share, and the claims. The rest (tokens, ConfigMaps) do not affect placement."""
    if not spec.volumes:
        return (), ()
    shared = []
    claims = []
    for volume in spec.volumes:
        if volume.persistent_volume_claim:
            claims.append(volume)
        elif volume != Volume(volume.name):
            shared.append(volume)
    return tuple(shared), tuple(claims)


class PodCompactor:
    """Makes compact pods that share their equal parts. Its tables have one entry for each distinct value."""

    def __init__(self) -> None:
        self._shapes: dict[tuple[str, bytes], Shape] = {}
        self._label_sets: dict[bytes, PodLabels] = {}
        self._shared: dict[Any, Any] = {}

    def keep_only_for(self, pods: Iterable[Pod]) -> None:
        parts = ((pod.shape, pod.held, pod.labels, pod.annotations, pod.owners, pod.owner) for pod in pods)
        used = {id(part) for of_pod in parts for part in of_pod}
        self._shapes = {key: shape for key, shape in self._shapes.items() if id(shape) in used}
        self._label_sets = {key: labels for key, labels in self._label_sets.items() if id(labels) in used}
        self._shared = {key: value for key, value in self._shared.items() if id(value) in used}

    def _share(self, value: T) -> T:
        return cast(T, self._shared.setdefault(value, value))

    def _labels(self, labels: Labels) -> PodLabels:
        packed = _pack(labels)
        if packed not in self._label_sets:
            self._label_sets[packed] = PodLabels(labels)
        return self._label_sets[packed]

    def _shape(self, spec: PodSpec, namespace: str) -> Shape:
        key = (namespace, _pack(spec))
        shape = self._shapes.get(key)
        if shape is None:
            shape = shape_of(spec, namespace)
            self._shapes[key] = shape
        return shape

    def compact(self, pod: PodObject) -> Pod:
        """Raises ValueError for a bad quantity."""
        meta = pod.metadata
        spec = without_other_mounts(pod.spec)
        status = pod.status
        namespace = sys.intern(meta.namespace or "default")
        shared, claims = split_volumes(spec)
        spread = resolve_spread(spec, meta.labels) if spec.topology_spread_constraints else ()
        common = replace(spec, node_name="", volumes=shared, topology_spread_constraints=spread)
        shape = self._shape(common, namespace)
        resized = held_spec(shape, status)
        ready = None
        for condition in status.conditions:
            if condition.type == "Ready" and condition.status == "True":
                ready = condition
        restarts = 0
        for container in status.container_statuses + status.init_container_statuses:
            restarts += container.restart_count
        annotations = meta.annotations
        owner = meta.controller
        static = annotations.mirror is not None or annotations.config_source != "api"
        of_daemon_set = (owner is not None and owner.kind == "DaemonSet") or annotations.daemon_set_pod == "true"
        return Pod(
            key=f"{namespace}/{meta.name}",
            namespace=namespace,
            name=meta.name,
            uid=meta.uid,
            labels=self._labels(meta.labels),
            annotations=self._share(annotations),
            owners=self._share(meta.owner_references),
            owner=self._share(owner),
            static=static,
            belongs_to_node=static or of_daemon_set,
            created=meta.creation_timestamp,
            deleted=meta.deletion_timestamp,
            node=sys.intern(spec.node_name),
            shape=shape,
            held=self._shape(resized, namespace) if resized else shape,
            claim_volumes=claims,
            phase=sys.intern(status.phase),
            ready=ready is not None,
            ready_since=ready.last_transition_time if ready else None,
            restarts=restarts,
            nominated=status.nominated_node_name,
            packed_status=_pack(status),
        )
