"""A PodMove: one live move, as its namespace's team sees it. The CRD is generated from these types."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from resettle.model.records import Record, described, described_time
from resettle.model.workloads import Workload

Method = Literal["Evict", "Surge"]
OpenPhase = Literal["Detached", "Evicting", "Scheduling", "Starting", "Settling", "Settled", "TakingBack"]
LastPhase = Literal["Done", "Failed", "TakenBack", "Unknown"]
MovePhase = Literal[OpenPhase, LastPhase]
MoveOutcome = Literal["Ready", "Removed", "NotReady", "Unschedulable", "Unknown", "TakenBack", "NotEvicted"]


class PodMoveSpec(Record, frozen=True, kw_only=True):
    pod: Annotated[str, described("The pod that is moved.")]
    pod_uid: Annotated[str, described("Its UID. A StatefulSet gives the replacement the same name.")]
    workload: Annotated[str, described("Its topmost owner, such as Deployment/web.")]
    policy: Annotated[str, described("The policy that asked for the move. It may have been deleted since.")]
    run: Annotated[str, described("The DeschedulerRun, or for `resettle run` its host's name and a random suffix.")]
    strategy: Annotated[str, described("The strategy whose rule the pod broke.")] = ""
    violation: Annotated[str, described("What was wrong with where the pod was.")] = ""
    method: Annotated[Method, described("Evict removes the pod first. Surge starts its replacement first.")]
    steered: Annotated[bool, described("Whether nodes were tainted to keep the replacement off them.")] = False
    source: Annotated[str, described("The pod's node.")] = msgspec.field(default="", name="from")
    expected_node: Annotated[str, described("The replacement's likeliest node. status.node is the real one.")] = ""
    chance: Annotated[int, described("The chance of a better node, in percent, if it was not sure.")] = 100
    downtime: Annotated[bool, described("Whether the workload had no other replica to serve meanwhile.")] = False
    discards: Annotated[tuple[str, ...], described("The volumes whose contents went with the pod.")] = ()
    started_at: Annotated[datetime, described_time("When the move began.")]
    keep_until: Annotated[datetime, described_time("resettle deletes this object after that time.")]


class PodMoveStatus(Record, frozen=True, kw_only=True):
    phase: Annotated[MovePhase, described("How far the move has got. Done, Failed, TakenBack and Unknown are ends.")]
    replacement: Annotated[str, described("The new pod, once there is one.")] = ""
    node: Annotated[str, described("The node that the replacement was really scheduled on.")] = ""
    helped: Annotated[bool, described("Whether that node is better. Absent if that is not known.")] | None = None
    outcome: Annotated[MoveOutcome, described("How the move ended.")] | None = None
    message: Annotated[str, described("The outcome, in words.")] = ""
    finished_at: Annotated[datetime, described_time("When the outcome was known.")] | None = None


class PodMove(Record, frozen=True, kw_only=True):
    namespace: str
    name: str
    spec: PodMoveSpec
    status: PodMoveStatus

    @property
    def workload(self) -> Workload:
        kind, _, name = self.spec.workload.partition("/")
        return Workload(self.namespace, kind, name)
