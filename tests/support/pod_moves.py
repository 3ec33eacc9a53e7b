"""PodMoves for tests that need no run to make them."""

from datetime import timedelta

from resettle.model.pod_moves import Counters, MoveOwner, PodMove, PodMoveSpec, PodMoveStatus
from resettle.model.workloads import Workload
from resettle.planning.history import History
from tests.support.snapshots import NOW

WEB = Workload("default", "Deployment", "web")


def record(workload=WEB, pod="old", at=NOW, name=None, status=None, **spec):
    """A move of a healthy pod that has gone well, unless `status` says otherwise."""
    owner = MoveOwner(api_version="apps/v1", kind=workload.kind, name=workload.name, uid=f"uid-{workload.name}")
    given = {
        "pod": pod,
        "pod_uid": f"uid-{workload.name}-{pod}",
        "workload": str(workload),
        "policy": "nightly",
        "run": "earlier",
        "method": "Evict",
        "ready_before": 2,
        "owners": (owner,),
        "started_at": at,
        "keep_until": at + timedelta(days=14),
    }
    done = {"phase": "Done", "outcome": "Ready", "evicted": True, "finished_at": at, "holder": "resettle/earlier"}
    return PodMove(
        namespace=workload.namespace,
        name=name or f"{workload.name}-{pod}",
        spec=PodMoveSpec(**given | spec),
        status=PodMoveStatus(**done | (status or {})),
    )


def failed_move(workload, revision, at=NOW, **status):
    failed = {"phase": "Failed", "outcome": "NotReady", "replacement": f"{workload.name}-0", "message": "No."}
    return record(workload, at=at, revision=revision, status=failed | status)


def backing_off(cause="It came back.", workload=WEB, **more):
    """A history in which the workload backs off until 13:00."""
    counters = Counters(updated=NOW, back_offs=1, back_off_until=NOW + timedelta(hours=1), cause=cause, **more)
    return History([record(workload, status={"counters": counters})])
