"""Lists the advice codes with their checks, and runs them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import get_args

from resettle.advice import budgets, containers, nodes, pending, spread, volumes
from resettle.advice.context import AdviceContext, Finding, PendingFate
from resettle.model.codes import AdviceCode
from resettle.model.kinds import KINDS
from resettle.model.meta import Annotations, Object
from resettle.model.operators import operator_of_pod
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload, owners_of
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler

CHECKS: dict[AdviceCode, Callable[[AdviceContext], Iterable[Finding]]] = {
    "StuckOnLostNode": nodes.stuck_on_lost_node,
    "VolumeConflict": pending.volume_conflict,
    "SpreadLeavesPending": pending.spread_leaves_pending,
    "RoomCanBeMade": pending.room_can_be_made,
    "NoRoom": pending.no_room,
    "CrashLooping": containers.crash_looping,
    "FragileData": volumes.fragile_data,
    "SingleZoneData": volumes.single_zone_data,
    "BudgetNeverAllows": budgets.budget_never_allows,
    "OverlappingBudgets": budgets.overlapping_budgets,
    "NodeHeldByVolume": nodes.node_held_by_volume,
    "UnevenZones": spread.uneven_zones,
    "NoSpread": spread.no_spread,
    "ImmediateBinding": volumes.immediate_binding,
    "NoReadinessProbe": containers.no_readiness_probe,
    "MissingRequests": containers.missing_requests,
    "RequestsFarFromUsage": containers.requests_far_from_usage,
}
_MENDED_IN_TEMPLATE = ("SpreadLeavesPending", "NoSpread", "NoReadinessProbe", "MissingRequests", "RequestsFarFromUsage")
_NO_METRICS = "RequestsFarFromUsage was not checked: there are no pod metrics from metrics.k8s.io."


def advise(
    snapshot: Snapshot,
    spec: PolicySpec,
    scheduler: Scheduler,
    moved: Iterable[Pod],
    in_scope: Callable[[Pod], bool],
    pending_fates: Callable[[], dict[str, PendingFate]] = dict,
) -> tuple[list[Finding], list[str]]:
    """Return the findings, most harmful first, and notes on what was not checked.

    `scheduler` is the model before any move. `in_scope` is also asked about pods that have no node.
    """
    codes = [code for code in get_args(AdviceCode) if code not in spec.advice.disabled]
    if not codes:
        return [], []
    context = AdviceContext(spec, scheduler, moved, in_scope, pending_fates)
    silence = _Silence(context)
    findings = []
    for code in codes:
        found = (finding for finding in CHECKS[code](context) if not silence.covers(finding))
        if code in _MENDED_IN_TEMPLATE:
            found = (_through_its_operator(context, finding) for finding in found)
        findings += sorted(found, key=lambda finding: (finding.operator is not None, -finding.pods, finding.object))
    notes = list(pending.notes(context)) if "RoomCanBeMade" in codes else []
    if "RequestsFarFromUsage" in codes and not snapshot.pod_metrics:
        notes.append(_NO_METRICS)
    return findings, notes


def _through_its_operator(context: AdviceContext, finding: Finding) -> Finding:
    operator = operator_of_pod(context.snapshot, context.example_of(Workload.parse(finding.object)))
    if operator is None:
        return finding
    message = f"{finding.message} Its pods are up to {operator.owner}."
    fix = f"{finding.fix} Make the change in the operator's own object, or it will be undone."
    return finding._replace(message=message, fix=fix, operator=operator.owner)


class _Silence:
    """Tells whether a user has silenced a finding for its object, in the policy or by an annotation."""

    def __init__(self, context: AdviceContext) -> None:
        self._context = context
        self._by_policy: dict[str, set[str]] = defaultdict(set)
        for entry in context.spec.advice.silenced:
            self._by_policy[entry.object].update(entry.codes or get_args(AdviceCode))

    def covers(self, finding: Finding) -> bool:
        if finding.code in self._by_policy.get(finding.object, ()):
            return True
        named = (code.strip() for each in self._annotations(finding.object) for code in each.silence_advice.split(","))
        return not {finding.code, "*"}.isdisjoint(named)

    def _annotations(self, name: str) -> Iterator[Annotations]:
        """Yield those of the object and its namespace and, for a workload, those of its pods and their owners."""
        snapshot = self._context.snapshot
        parts = name.split("/", 2)
        namespace, kind, own_name = parts if len(parts) == 3 else ("", *parts)
        if namespace in snapshot.namespaces:
            yield snapshot.namespaces[namespace].metadata.annotations
        if kind in KINDS:
            found = snapshot.table(kind).get(f"{namespace}/{own_name}".lstrip("/"))
            if isinstance(found, Object):
                yield found.metadata.annotations
        pods = self._context.all_pods.get(Workload(namespace, kind, own_name), ())
        yield from (pod.annotations for pod in pods if pod.annotations.silence_advice)
        for pod in {pod.owner: pod for pod in pods}.values():
            yield from (owner.annotations for _, owner in owners_of(snapshot, pod))
