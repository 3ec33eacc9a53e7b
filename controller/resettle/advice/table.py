"""The one table of advice codes and their checks."""

from collections.abc import Callable, Iterable
from typing import get_args

from resettle.advice import (
    budgets,
    crashes,
    data_risks,
    held_nodes,
    lost_nodes,
    pending,
    probes,
    requests,
    spread,
    storage_classes,
    uneven_zones,
)
from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.advice.silence import Silence
from resettle.model.codes import AdviceCode
from resettle.model.operators import operator_of_pod
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler

CHECKS: dict[AdviceCode, Callable[[AdviceContext], Iterable[Finding]]] = {
    "StuckOnLostNode": lost_nodes.stuck_on_lost_node,
    "VolumeConflict": pending.volume_conflict,
    "SpreadLeavesPending": pending.spread_leaves_pending,
    "CrashLooping": crashes.crash_looping,
    "FragileData": data_risks.fragile_data,
    "SingleZoneData": data_risks.single_zone_data,
    "BudgetNeverAllows": budgets.budget_never_allows,
    "OverlappingBudgets": budgets.overlapping_budgets,
    "NodeHeldByVolume": held_nodes.node_held_by_volume,
    "UnevenZones": uneven_zones.uneven_zones,
    "NoSpread": spread.no_spread,
    "ImmediateBinding": storage_classes.immediate_binding,
    "NoReadinessProbe": probes.no_readiness_probe,
    "MissingRequests": requests.missing_requests,
    "RequestsFarFromUsage": requests.requests_far_from_usage,
}
_MENDED_IN_TEMPLATE = ("SpreadLeavesPending", "NoSpread", "NoReadinessProbe", "MissingRequests", "RequestsFarFromUsage")
_NO_METRICS = "RequestsFarFromUsage was not checked: there are no pod metrics from metrics.k8s.io."


def advise(
    snapshot: Snapshot, spec: PolicySpec, scheduler: Scheduler, moved: Iterable[Pod], in_scope: Callable[[Pod], bool]
) -> tuple[list[Finding], list[str]]:
    """The findings, most harmful first, and notes on what was not checked.

    `scheduler` is the model before any move. `in_scope` is also asked about pods that have no node.
    """
    codes = [code for code in get_args(AdviceCode) if code not in spec.advice.disabled]
    if not codes:
        return [], []
    context = AdviceContext(spec, scheduler, moved, in_scope)
    silence = Silence(context)
    findings = []
    for code in codes:
        found = (finding for finding in CHECKS[code](context) if not silence.covers(finding))
        if code in _MENDED_IN_TEMPLATE:
            found = (_through_its_operator(context, finding) for finding in found)
        findings += sorted(found, key=lambda finding: (finding.operator is not None, -finding.pods, finding.object))
    notes = []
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
