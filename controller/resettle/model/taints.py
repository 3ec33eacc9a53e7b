"""Taints and tolerations."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from resettle.model.meta import LONG_AGO, Value
from resettle.model.selectors import as_integer


class Taint(Value, frozen=True):
    key: str
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    value: str = ""

    @property
    def pair(self) -> str:
        return f"{self.key}={self.value}" if self.value else self.key

    def __str__(self) -> str:
        return f"{self.pair}:{self.effect}"


CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
# Ours, while a replacement is steered. In a cluster its value is the Unix time by which it must be gone.
STEERING_KEY = "resettle.dev/steering"
STEERING = Taint(STEERING_KEY, "PreferNoSchedule")

# Kubernetes, cloud providers and node autoscalers set these, and drain the node themselves when they mean to.
_SYSTEM_PREFIXES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cluster.x-k8s.io/",
    "node.cilium.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
)


def steering_taint_until(moment: datetime) -> Taint:
    return Taint(STEERING_KEY, "PreferNoSchedule", str(int(moment.timestamp())))


def steering_deadline(value: str) -> datetime:
    """A value that someone has spoilt must not keep the taint on."""
    try:
        return datetime.fromtimestamp(int(value), UTC)
    except (ValueError, OverflowError, OSError):
        return LONG_AGO


def is_system_taint(taint: Taint) -> bool:
    return taint.key.startswith(_SYSTEM_PREFIXES) or taint.key.endswith("/agent-not-ready")


class Toleration(Value, frozen=True):
    key: str = ""
    operator: Literal["", "Equal", "Exists", "Gt", "Lt"] = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            have = as_integer(taint.value)
            bound = as_integer(self.value)
            if have is None or bound is None:
                return False
            return have > bound if self.operator == "Gt" else have < bound
        return self.operator == "Exists" or self.value == taint.value


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(toleration.tolerates(taint) for toleration in tolerations)
