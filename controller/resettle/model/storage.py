"""Claims, volumes, storage classes and what CSI drivers publish."""

from msgspec import field

from resettle.model.meta import Object, Present, Value
from resettle.model.quantities import Quantity, amount, check_quantities
from resettle.model.selectors import LabelSelector, NodeSelector, NodeSelectorTerm, Requirement


class Disk(Value, frozen=True):
    """The fields that identify a disk of any in-tree kind."""

    volume_id: str = field(default="", name="volumeID")
    pd_name: str = ""
    disk_uri: str = field(default="", name="diskURI")
    iqn: str = ""
    pool: str = ""
    image: str = ""
    monitors: tuple[str, ...] = ()
    read_only: bool = False

    @property
    def identity(self) -> str:
        return self.volume_id or self.pd_name or self.disk_uri or self.iqn or f"{self.pool}/{self.image}"


class Phase(Value, frozen=True):
    phase: str = ""


class ClaimResources(Value, frozen=True):
    requests: dict[str, Quantity] = {}

    def __post_init__(self) -> None:
        check_quantities(self.requests)


class ClaimSpec(Value, frozen=True):
    access_modes: tuple[str, ...] = ()
    resources: ClaimResources = ClaimResources()
    selector: LabelSelector | None = None
    storage_class_name: str | None = None
    volume_mode: str = "Filesystem"
    volume_name: str = ""

    @property
    def size(self) -> int:
        return amount("storage", self.resources.requests.get("storage", 0))


class Claim(Object, frozen=True):
    spec: ClaimSpec = ClaimSpec()
    status: Phase = Phase()

    @property
    def storage_class(self) -> str:
        return self.metadata.annotations.legacy_storage_class or self.spec.storage_class_name or ""

    @property
    def bound(self) -> bool:
        done = self.metadata.annotations.bind_completed is not None or self.status.phase == "Bound"
        return bool(self.spec.volume_name) and done

    @property
    def single_node(self) -> bool:
        return not {"ReadWriteMany", "ReadOnlyMany"} & set(self.spec.access_modes)


class ClaimReference(Value, frozen=True):
    namespace: str = ""
    name: str = ""


class VolumeNodeAffinity(Value, frozen=True):
    required: NodeSelector | None = None


class CsiSource(Value, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class PersistentVolumeSpec(Value, frozen=True):
    access_modes: tuple[str, ...] = ()
    capacity: dict[str, Quantity] = {}
    claim_ref: ClaimReference | None = None
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    storage_class_name: str = ""
    volume_mode: str = "Filesystem"
    csi: CsiSource | None = None
    local: Present | None = None
    host_path: Present | None = None
    aws_elastic_block_store: Disk | None = None
    gce_persistent_disk: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None

    def __post_init__(self) -> None:
        check_quantities(self.capacity)


class PersistentVolume(Object, frozen=True):
    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: Phase = Phase()

    @property
    def size(self) -> int:
        return amount("storage", self.spec.capacity.get("storage", 0))

    @property
    def on_a_node_disk(self) -> bool:
        return self.spec.local is not None or self.spec.host_path is not None


class TopologyRequirement(Value, frozen=True):
    key: str
    values: tuple[str, ...] = ()


class TopologyTerm(Value, frozen=True):
    match_label_expressions: tuple[TopologyRequirement, ...] = ()


class StorageClass(Object, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def is_default(self) -> bool:
        return self.metadata.annotations.default_class == "true"

    @property
    def provisions(self) -> bool:
        return self.provisioner not in ("", "kubernetes.io/no-provisioner")

    @property
    def allowed_nodes(self) -> NodeSelector | None:
        terms = tuple(
            NodeSelectorTerm(tuple(Requirement(rule.key, "In", rule.values) for rule in term.match_label_expressions))
            for term in self.allowed_topologies
        )
        return NodeSelector(terms) if terms else None


class AttachLimit(Value, frozen=True):
    count: int | None = None


class CsiNodeDriver(Value, frozen=True):
    name: str
    allocatable: AttachLimit = AttachLimit()


class CsiNodeSpec(Value, frozen=True):
    drivers: tuple[CsiNodeDriver, ...] | None = None


class CsiNode(Object, frozen=True):
    spec: CsiNodeSpec = CsiNodeSpec()


class CsiDriverSpec(Value, frozen=True):
    storage_capacity: bool = False
    prevent_pod_scheduling_if_missing: bool = False


class CsiDriver(Object, frozen=True):
    spec: CsiDriverSpec = CsiDriverSpec()


class StorageCapacity(Object, frozen=True):
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity = 0
    maximum_volume_size: Quantity | None = None

    def __post_init__(self) -> None:
        check_quantities({"capacity": self.capacity, "maximum": self.maximum_volume_size or 0})

    @property
    def largest(self) -> int:
        return amount("storage", self.capacity if self.maximum_volume_size is None else self.maximum_volume_size)


class AttachmentSource(Value, frozen=True):
    persistent_volume_name: str = ""


class AttachmentSpec(Value, frozen=True):
    attacher: str = ""
    node_name: str = ""
    source: AttachmentSource = AttachmentSource()


class VolumeAttachment(Object, frozen=True):
    spec: AttachmentSpec = AttachmentSpec()
