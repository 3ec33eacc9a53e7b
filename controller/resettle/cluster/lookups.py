"""Single reads of a pod or a workload, for following a move with no view of the whole cluster."""

from dataclasses import dataclass
from datetime import datetime

from resettle.cluster.client.api import Api
from resettle.cluster.resources.common import get_or_none
from resettle.model.kinds import KINDS

_REPLICATED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")


@dataclass(frozen=True)
class PodState:
    created: datetime
    ends: datetime | None  # When its grace period is over, if it is terminating.
    finished: bool


def find_pod(api: Api, namespace: str, name: str, uid: str) -> PodState | None:
    """None if it is gone, even if another pod has taken its name."""
    body = get_or_none(api, KINDS["Pod"].path(f"{namespace}/{name}"))
    if not body or body["metadata"]["uid"] != uid:
        return None
    ends = body["metadata"].get("deletionTimestamp")
    return PodState(
        created=datetime.fromisoformat(body["metadata"]["creationTimestamp"]),
        ends=datetime.fromisoformat(ends) if ends else None,
        finished=body.get("status", {}).get("phase") in ("Succeeded", "Failed"),
    )


def is_short(api: Api, namespace: str, workload: str) -> bool:
    """Whether a workload, such as Deployment/web, lacks available pods. False if it is gone, or cannot tell."""
    kind, _, name = workload.partition("/")
    body = get_or_none(api, KINDS[kind].path(f"{namespace}/{name}")) if kind in _REPLICATED else None
    if not body:
        return False
    return bool(body.get("status", {}).get("availableReplicas", 0) < body["spec"].get("replicas", 1))
