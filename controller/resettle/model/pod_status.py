"""A pod's status, as the API gives it."""

from resettle.model.meta import Condition, Present, Time, Value
from resettle.model.quantities import Quantity


class StateDetail(Value, frozen=True):
    reason: str = ""
    exit_code: int = 0
    finished_at: Time | None = None


class ContainerState(Value, frozen=True):
    waiting: StateDetail | None = None
    terminated: StateDetail | None = None


class Granted(Value, frozen=True):
    requests: dict[str, Quantity] = {}


class ContainerStatus(Value, frozen=True):
    name: str = ""
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    resources: Granted | None = None
    allocated_resources: dict[str, Quantity] | None = None


class PodStatus(Value, frozen=True):
    phase: str = "Pending"
    reason: str = ""
    start_time: Time | None = None
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    ephemeral_container_statuses: tuple[ContainerStatus, ...] = ()
    # What the node holds for the whole pod.
    resources: Granted | None = None
    allocated_resources: dict[str, Quantity] | None = None
    # Set where DRA, and no device plugin, serves one of the pod's extended resources.
    extended_resource_claim_status: Present | None = None
