"""The smaller objects that decide whether and where a replacement is created."""

from msgspec import field

from resettle.model.meta import Object, Present, Value
from resettle.model.quantities import Quantity, check_quantities
from resettle.model.selectors import LabelSelector


class ServiceSpec(Value, frozen=True):
    selector: dict[str, str] = {}


class Service(Object, frozen=True):
    spec: ServiceSpec = ServiceSpec()


class Peer(Value, frozen=True):
    pod_selector: LabelSelector | None = None


class TrafficRule(Value, frozen=True):
    sources: tuple[Peer, ...] = field(default=(), name="from")
    to: tuple[Peer, ...] = ()


class NetworkPolicySpec(Value, frozen=True):
    pod_selector: LabelSelector | None = None
    ingress: tuple[TrafficRule, ...] = ()
    egress: tuple[TrafficRule, ...] = ()

    @property
    def peer_selectors(self) -> list[LabelSelector]:
        peers = (peer for rule in self.ingress + self.egress for peer in rule.sources + rule.to)
        return [peer.pod_selector for peer in peers if peer.pod_selector]


class NetworkPolicy(Object, frozen=True):
    spec: NetworkPolicySpec = NetworkPolicySpec()


class DaemonSetSpec(Value, frozen=True):
    selector: LabelSelector | None = None


class DaemonSet(Object, frozen=True):
    """Its pods never move, so it matters only for which pods it would adopt."""

    spec: DaemonSetSpec = DaemonSetSpec()


class PriorityClass(Object, frozen=True):
    value: int = 0
    preemption_policy: str = "PreemptLowerPriority"


class QuotaSpec(Value, frozen=True):
    scopes: tuple[str, ...] = ()
    scope_selector: Present | None = None


class QuotaStatus(Value, frozen=True):
    hard: dict[str, Quantity] = {}
    used: dict[str, Quantity] = {}

    def __post_init__(self) -> None:
        check_quantities(self.hard, self.used)


class Quota(Object, frozen=True):
    spec: QuotaSpec = QuotaSpec()
    status: QuotaStatus = QuotaStatus()
