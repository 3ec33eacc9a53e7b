"""A pod's spec, as the API gives it."""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from msgspec import field
from msgspec.structs import replace

from resettle.model.meta import Metadata, Present, Value
from resettle.model.quantities import Quantity, check_quantities
from resettle.model.selectors import LabelSelector, NodeSelector, NodeSelectorTerm
from resettle.model.storage import ClaimSpec, Disk
from resettle.model.taints import Toleration

Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class ResourceRequirements(Value, frozen=True):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Port(Value, frozen=True):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = "TCP"


class VolumeMount(Value, frozen=True):
    name: str = ""
    mount_path: str = ""
    bind_mount_options: tuple[str, ...] = ()


class RestartRule(Value, frozen=True):
    action: str = ""


class Container(Value, frozen=True):
    name: str = ""
    image: str = ""
    image_pull_policy: str = ""
    resources: ResourceRequirements = ResourceRequirements()
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""
    restart_policy_rules: tuple[RestartRule, ...] = ()
    readiness_probe: Present | None = None
    volume_mounts: tuple[VolumeMount, ...] = ()  # A snapshot keeps only those that `without_other_mounts` leaves.


class PreferredNodeTerm(Value, frozen=True):
    weight: Int32
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Value, frozen=True):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)
    preferred: tuple[PreferredNodeTerm, ...] = field(default=(), name=_PREFERRED)


class PodAffinityTerm(Value, frozen=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class WeightedPodAffinityTerm(Value, frozen=True):
    weight: Int32
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Value, frozen=True):
    required: tuple[PodAffinityTerm, ...] = field(default=(), name=_REQUIRED)
    preferred: tuple[WeightedPodAffinityTerm, ...] = field(default=(), name=_PREFERRED)


class Affinity(Value, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class TopologySpreadConstraint(Value, frozen=True):
    topology_key: str
    max_skew: Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Int32 = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class EmptyDir(Value, frozen=True):
    medium: str = ""


class ClaimSource(Value, frozen=True):
    claim_name: str


class ClaimTemplate(Value, frozen=True):
    spec: ClaimSpec = ClaimSpec()


class EphemeralSource(Value, frozen=True):
    volume_claim_template: ClaimTemplate = ClaimTemplate()


class ImageSource(Value, frozen=True):
    reference: str = ""
    pull_policy: str = ""


class Volume(Value, frozen=True):
    name: str = ""
    empty_dir: EmptyDir | None = None
    host_path: Present | None = None
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None
    image: ImageSource | None = None
    aws_elastic_block_store: Disk | None = None
    gce_persistent_disk: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None

    @property
    def is_deleted_with_pod(self) -> bool:
        return self.empty_dir is not None or self.ephemeral is not None

    @property
    def cloud_disk(self) -> Disk | None:
        return self.aws_elastic_block_store or self.gce_persistent_disk or self.azure_disk or self.cinder


class PodSpec(Value, frozen=True):
    node_name: str = ""
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: ResourceRequirements = ResourceRequirements()
    overhead: dict[str, Quantity] = {}
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    volumes: tuple[Volume, ...] = ()
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: str = "PreemptLowerPriority"
    scheduler_name: str = "default-scheduler"
    scheduling_gates: tuple[Present, ...] = ()
    runtime_class_name: str = ""
    host_network: bool = False
    host_users: bool = True
    resource_claims: tuple[Present, ...] = ()
    scheduling_group: Present | None = None
    workload_ref: Present | None = None  # What 1.35 has in place of schedulingGroup.
    eviction_responders: tuple[Present, ...] = ()

    @property
    def in_group(self) -> bool:
        return self.scheduling_group is not None or self.workload_ref is not None

    @property
    def images_never_pulled(self) -> Iterator[tuple[str, str]]:
        """Yield the name and the image of each container and volume whose image must be on the node already."""
        for container in self.containers + self.init_containers:
            if container.image_pull_policy == "Never":
                yield container.name, container.image
        for volume in self.volumes:
            if volume.image and volume.image.pull_policy == "Never":
                yield volume.name, volume.image.reference

    def check(self) -> None:
        """Raises ValueError for a bad quantity. Replicas share a spec, so this is not done while decoding."""
        for container in self.containers + self.init_containers:
            check_quantities(container.resources.requests, container.resources.limits)
        check_quantities(self.resources.requests, self.resources.limits, self.overhead)


def without_other_mounts(spec: PodSpec) -> PodSpec:
    """Keep only the mounts of volumes that are deleted with the pod, and those with options.

    A token's mount has a random name, so replicas could not share their spec.
    """
    names = [volume.name for volume in spec.volumes if volume.is_deleted_with_pod]

    def trimmed(container: Container) -> Container:
        mounts = [mount for mount in container.volume_mounts if mount.name in names or mount.bind_mount_options]
        return replace(container, volume_mounts=tuple(mounts))

    containers = tuple(map(trimmed, spec.containers))
    init_containers = tuple(map(trimmed, spec.init_containers))
    return replace(spec, containers=containers, init_containers=init_containers)


class PodTemplate(Value, frozen=True):
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()

    def __post_init__(self) -> None:
        self.spec.check()
