"""Works out the explanation of one pod."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from resettle.errors import InputError
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import workload_of
from resettle.planning.decider import Decider
from resettle.planning.destinations import Prospects
from resettle.planning.forecast import forecast
from resettle.planning.plan import Finding
from resettle.planning.planner import make_plan
from resettle.planning.verdicts import first_causes
from resettle.policy.schema import Policy
from resettle.report.entries import blocked_of, move_of
from resettle.report.explanation import BrokenRule, BudgetState, Explanation, NodeGroup, VolumeChain
from resettle.report.value import Blocked, Move
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import claims_of
from resettle.scheduler.plugins import volume_binding
from resettle.scheduler.reach import Reach, describe_reach, volume_reach
from resettle.scheduler.scheduler import Placement
from resettle.strategies.base import Tier
from resettle.wording import printable, suggestion

# Up to this many nodes that one check refuses each get their own details.
_FEW = 5


def explain(snapshot: Snapshot, policy: Policy, key: str) -> Explanation:
    if (pod := snapshot.pods.get(key)) is None:
        near = [other for other in snapshot.pods if other.startswith(key.partition("/")[0] + "/")]
        raise InputError(f"There is no pod {printable(key)}.{suggestion(key, near[:5000])}")
    decider = Decider(snapshot, policy.spec)
    plan = make_plan(decider)
    for step in reversed(plan.steps):
        decider.undo(step)
    move = next((move_of(step) for step in plan.steps if step.pod is pod), None)
    blocked = next((blocked_of(stay) for stay in plan.stays if stay.pod is pod), None)
    findings = decider.findings(pod)
    nodes = list(_nodes(decider, pod, findings))
    notes = list(plan.notes)
    if nodes and not decider.scheduler.knows_scores(pod):
        notes.append(f"The scores of {pod.shape.scheduler_name} are not known. Those shown are kube-scheduler's.")
    return Explanation(
        namespace=pod.namespace,
        pod=pod.name,
        workload=str(workload_of(snapshot, pod)),
        node=pod.node or None,
        phase="Terminating" if pod.terminating else pod.phase,
        policy=policy.name,
        verdict=_verdict(decider, pod, move, blocked, findings, nodes),
        move=move,
        blocked=blocked,
        violations=[
            BrokenRule(strategy=rule.name, hard=violation.tier == Tier.HARD, message=violation.message)
            for rule, violation in findings
        ],
        protections=_protections(decider, pod, findings),
        budgets=[
            BudgetState(
                name=budget.name,
                rule=budget.rule,
                healthy=budget.status.current_healthy,
                needed=budget.status.desired_healthy,
                disruptions_allowed=budget.status.disruptions_allowed,
            )
            for budget in decider.budgets.covering(pod)
        ],
        volumes=list(_volumes(decider, pod)),
        nodes=nodes,
        notes=notes,
    )


def _verdict(
    decider: Decider, pod: Pod, move: Move | None, blocked: Blocked | None, found: list[Finding], nodes: list[NodeGroup]
) -> str:
    if move:
        return (
            f"It would be evicted, and its replacement would run on {move.to}." if move.to else "It would be evicted."
        )
    if blocked:
        return blocked.message
    if found:
        return "It stays: moving other pods mends what is wrong."
    if not pod.node and pod.active:
        fits = any(group.fits for group in nodes)
        return f"It has no node yet, and {'fits as shown below' if fits else 'none can take it'}. Evicting cannot help."
    if pod.terminating:
        return "It is already terminating."
    if not any(rule.chooses(pod) for rule in decider.rules):
        return "It stays: it is outside the policy's scope."
    return "It stays: it breaks none of the rules that this policy enforces."


def _protections(decider: Decider, pod: Pod, findings: list[Finding]) -> list[str]:
    has_budget = bool(decider.budgets.covering(pod))
    rule, violation = findings[0] if findings else (decider.rules[0], None)
    return list(rule.protections.of(pod, violation, decider.roster, has_budget))


def _volumes(decider: Decider, pod: Pod) -> Iterator[VolumeChain]:
    snapshot, nodes = decider.snapshot, decider.nodes
    for key, claim in claims_of(snapshot, pod):
        volume = snapshot.volumes.get(claim.spec.volume_name) if claim else None
        reach = volume_binding.problem(snapshot, key, claim) or "bound when the pod is placed"
        if claim and volume:
            reach = describe_reach(nodes, Reach(claim, volume, volume_reach(nodes, volume)))
        yield VolumeChain(
            claim=key.partition("/")[2],
            storage_class=claim.storage_class if claim else "",
            volume=volume.name if volume else None,
            reach=reach,
        )


def _nodes(decider: Decider, pod: Pod, findings: list[Finding]) -> Iterator[NodeGroup]:
    prospects = None
    if not pod.active:
        return
    if pod.key not in decider.state.pods:
        placement = decider.scheduler.place(pod)
        winners = placement.winners
    else:
        forms = decider.replacements.of(pod)
        with decider.state.supposing(removed=[pod]):
            seen = forecast(decider.scheduler, pod, forms, [])
            if pressing := [each for each in findings if each.violation.tier == findings[0].violation.tier]:
                prospects = decider.destinations.prospects(pod, forms[0], pressing)
        placement, winners = seen.placement, seen.winners
    yield from _fitting(decider, pod, placement, winners, prospects)
    for check, refused in first_causes(decider.nodes.all, placement.filters):
        by_cause = defaultdict(list)
        for node in (positions := np.flatnonzero(refused).tolist()):
            in_detail = len(positions) <= _FEW or not check.local
            by_cause[check.why_at(node) if in_detail else check.why].append(decider.nodes.names[node])
        yield from (NodeGroup(nodes=names, fits=False, why=why) for why, names in by_cause.items())


def _fitting(
    decider: Decider, pod: Pod, placement: Placement, winners: Mask, prospects: Prospects | None
) -> list[NodeGroup]:
    groups = defaultdict(list)
    for row, node in enumerate(np.flatnonzero(placement.feasible).tolist()):
        name = decider.nodes.names[node]
        why = "where it is now" if name == pod.node else ""
        if prospects and (prospects.good[node] or not why):
            harms = (harm for harm, nodes in prospects.harms if nodes[node])
            why = "better" if prospects.good[node] else next(harms, "no better")
        scores = tuple((plugin, int(points[row])) for plugin, points in placement.scores.items())
        groups[scores, why, bool(winners[node])].append(name)
    found = [
        NodeGroup(
            nodes=names,
            fits=True,
            why=why,
            could_win=wins,
            score=sum(dict(scores).values()) if scores else None,
            scores=dict(scores),
        )
        for (scores, why, wins), names in groups.items()
    ]
    return sorted(found, key=lambda group: -(group.score or 0))
