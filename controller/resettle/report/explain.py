"""Works out the explanation of a pod or a workload."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from resettle.advice.context import PendingFate
from resettle.errors import InputError
from resettle.model.budgets import Budget
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.targets import Target
from resettle.model.workloads import Workload, pods_by_workload, workload_of
from resettle.planning.checks.earlier_moves import held_by_owners
from resettle.planning.checks.protections import all_protections
from resettle.planning.history import History
from resettle.planning.placement.candidate_nodes import CandidateNodes, find_candidate_nodes
from resettle.planning.placement.forecast import Handover, forecast
from resettle.planning.placement.replacement import Replacements
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.planning.restrictions import Blocks
from resettle.planning.room.waiting import why_left_alone
from resettle.planning.rules import RuleViolation
from resettle.planning.simulation import Simulation
from resettle.planning.surge_conditions import may_surge
from resettle.planning.verdicts import PlannedMove
from resettle.policy.schema import Policy
from resettle.report import phrases
from resettle.report.build import blocked_of, move_of, notes_of
from resettle.report.explanation import (
    BrokenRule,
    BudgetState,
    Explanation,
    NodeGroup,
    PodFate,
    VolumeChain,
    WorkloadExplanation,
)
from resettle.report.history import moves_of_pod, newest_first
from resettle.report.history_text import in_one_sentence
from resettle.report.pending import pending_fates, rooms_made_by
from resettle.report.refusals import sentence
from resettle.report.value import Blocked, Move
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import claims_of
from resettle.scheduler.filter_result import by_first_filter
from resettle.scheduler.indexes import unschedulable_pods
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.plugins import volume_binding
from resettle.scheduler.plugins.taint_toleration import Taints
from resettle.scheduler.reach import Reach, describe_reach, volume_reach
from resettle.scheduler.scheduler import Placement
from resettle.strategies.base import Tier
from resettle.wording import listed, suggestion

# Up to this many nodes that one filter rejects each get their own details.
_FEW = 5
_RECENT_MOVES = 3
_MOST_NAMES = 5000


def explain(
    snapshot: Snapshot, policy: Policy, target: Target, history: History | None = None
) -> Explanation | WorkloadExplanation:
    moves = [
        move for move in (history.moves if history else ()) if move.namespace == target.namespace and move.spec.pod
    ]
    pod = find_pod(snapshot, target)
    workload, pods = (workload_of(snapshot, pod), [pod]) if pod else find_workload(snapshot, target, moves)
    simulation = Simulation(snapshot, policy.spec, history)
    plan = make_plan(simulation, in_full=frozenset(each.key for each in pods))
    past_moves = newest_first([move for move in moves if move.workload == workload])
    if pod:
        return _explain_pod(simulation, plan, policy, pod, past_moves)

    fates = [_fate(simulation, plan, each) for each in pods]
    fates.sort(key=lambda fate: (not fate.reason, not fate.moves, fate.phase != "Pending", fate.phase != "Running"))
    example = snapshot.pods[f"{workload.namespace}/{fates[0].pod}"]
    return WorkloadExplanation(
        namespace=workload.namespace,
        workload=str(workload),
        policy=policy.name,
        pods=fates,
        example=_explain_pod(simulation, plan, policy, example, past_moves),
    )


def _explain_pod(simulation: Simulation, plan: Plan, policy: Policy, pod: Pod, moves: list[PodMove]) -> Explanation:
    planned, blocked = _entries(plan, pod)
    fate = _fate(simulation, plan, pod)
    violations = simulation.rules.broken_by(pod).all
    own_moves = moves_of_pod(moves, pod.name)
    recent_moves = [*own_moves, *(move for move in moves if move not in own_moves)]
    nodes = _node_groups(simulation, pod, violations, planned)
    notes = notes_of(plan)
    if nodes and not simulation.scheduler.knows_scores(pod):
        notes.append(f"The scores of {pod.shape.scheduler_name} are not known. Those shown are kube-scheduler's.")
    return Explanation(
        namespace=pod.namespace,
        pod=pod.name,
        workload=str(workload_of(simulation.snapshot, pod)),
        node=fate.node,
        phase=fate.phase,
        policy=policy.name,
        verdict=fate.verdict,
        move=move_of(planned) if planned else None,
        blocked=blocked,
        violations=[
            BrokenRule(strategy=rule.name, hard=violation.tier == Tier.HARD, message=violation.message)
            for rule, violation, *_ in violations
        ],
        protections=_protections(simulation, pod, violations) if pod.node else [],
        holds=list(_holds(simulation, pod)),
        budgets=[_budget_state(budget) for budget in simulation.budgets.covering(pod)],
        volumes=list(_volumes(simulation, pod)),
        nodes=nodes,
        notes=notes,
        recent_moves=recent_moves[:_RECENT_MOVES],
    )


def _entries(plan: Plan, pod: Pod) -> tuple[PlannedMove | None, Blocked | None]:
    planned = next((each for each in plan.moves if each.pod is pod), None)
    blocked = next((blocked_of(each) for each in plan.blocked if each.pod is pod), None)
    return planned, blocked


def _fate(simulation: Simulation, plan: Plan, pod: Pod) -> PodFate:
    planned, blocked = _entries(plan, pod)
    move = move_of(planned) if planned else None
    return PodFate(
        pod=pod.name,
        node=pod.node or None,
        phase="Terminating" if pod.terminating else pod.phase,
        verdict=_planned_fate(move, blocked) or _why_not_in_plan(simulation, plan, pod),
        moves=move is not None,
        reason=blocked.reason if blocked else None,
    )


def _planned_fate(move: Move | None, blocked: Blocked | None) -> str | None:
    if move is None:
        return blocked.message if blocked else None
    landing = f", and its replacement would run on {move.to}" if move.to else ""
    details = phrases.details(move)
    fate = f"It would be evicted{landing}" + (f" ({', '.join(details)})." if details else ".")
    return f"{fate} {phrases.no_surge(move)}".strip()


def _why_not_in_plan(simulation: Simulation, plan: Plan, pod: Pod) -> str:
    if open_move := next((move for move in simulation.moves if move.is_open and move.spec.pod_uid == pod.uid), None):
        return f"It is being moved now, and that move is in the phase {open_move.status.phase}."
    if simulation.rules.broken_by(pod).all:
        return "It stays: moving other pods fixes what is wrong."
    if not pod.node and pod.active:
        return _fate_with_no_node(simulation, plan, pod)
    if pod.terminating:
        return "It is already terminating."
    if not any(rule.in_scope(pod) for rule in simulation.rules):
        return "It stays: it is outside the policy's scope."
    return "It stays: it breaks none of the rules that this policy enforces."


def _fate_with_no_node(simulation: Simulation, plan: Plan, pod: Pod) -> str:
    if planned := dict(each for command in plan.commands for each in rooms_made_by(command.moves)).get(pod.key):
        return f"It is Pending, and this policy's plan helps it: {planned}"
    if refusal := why_left_alone(simulation, pod):
        return f"No room is made for it: {sentence(refusal)}"
    if simulation.scheduler.filtered(pod).feasible.any():
        return "It has no node yet, and fits as shown below."
    if not pod.is_unschedulable:
        return "It has no node yet, and none can take it. The scheduler has yet to say so."
    if simulation.rules.making_room and not any(rule.in_scope(pod) for rule in simulation.rules.making_room):
        return "No node can take it, and it is outside the scope of pendingPods."
    fate = simulation.part(_pending_fates, None)[pod.key]
    if fate.is_cut_short:
        fate = simulation.part(_pending_fates, workload_of(simulation.snapshot, pod))[pod.key]
    start = "No node can take it, but" if fate.code == "RoomCanBeMade" else "It stays Pending:"
    return f"{start} {fate.message} {'' if fate.is_cut_short else fate.fix}".strip()


def _pending_fates(simulation: Simulation, workload: Workload | None) -> dict[str, PendingFate]:
    """Serve all Pending pods, as a report does, or only those of one workload."""
    pods = unschedulable_pods(simulation.scheduler.state)
    keys = {pod.key for pod in pods if workload in (None, workload_of(simulation.snapshot, pod))}
    return pending_fates(simulation, keys)


def _protections(simulation: Simulation, pod: Pod, violations: list[RuleViolation]) -> list[str]:
    """Under the most pressing rule that it breaks, or else under the policy's first."""
    rule = violations[0].rule if violations else next(iter(simulation.rules))
    tier = violations[0].violation.tier if violations else None
    refusals = all_protections(simulation, pod, rule, tier, may_surge(simulation, pod))
    return [sentence(refusal) for refusal in refusals]


def _holds(simulation: Simulation, pod: Pod) -> Iterator[str]:
    """Also where the pod is well placed, or something else is the first thing in its way."""
    freezes = (simulation.freeze, simulation.team_freeze(pod, simulation.snapshot.taken_at))
    yield from map(sentence, filter(None, freezes))
    by_owner = simulation.part(held_by_owners).get(pod.namespace)
    if hold := by_owner or simulation.restriction(pod.namespace, Blocks.REPLACEMENTS):
        yield sentence(hold)
    workload = workload_of(simulation.snapshot, pod)
    if back_off := simulation.restriction(workload.key, Blocks.POLICIES, Blocks.SOFT_RULES, Blocks.PLAIN_EVICTIONS):
        yield sentence(back_off)


def _budget_state(budget: Budget) -> BudgetState:
    return BudgetState(
        name=budget.name,
        rule=budget.rule,
        healthy=budget.status.current_healthy,
        needed=budget.status.desired_healthy,
        disruptions_allowed=budget.status.disruptions_allowed,
    )


def _volumes(simulation: Simulation, pod: Pod) -> Iterator[VolumeChain]:
    snapshot = simulation.snapshot
    nodes = simulation.scheduler.nodes
    for key, claim in claims_of(snapshot, pod):
        volume = snapshot.volumes.get(claim.spec.volume_name) if claim else None
        if claim and volume:
            reach = describe_reach(nodes, Reach(claim, volume, volume_reach(nodes, volume)))
        else:
            reach = volume_binding.problem(snapshot, key, claim) or "bound when the pod is placed"
        yield VolumeChain(
            claim=key.partition("/")[2],
            storage_class=claim.storage_class if claim else "",
            volume=volume.name if volume else None,
            reach=reach,
        )


def _node_groups(
    simulation: Simulation, pod: Pod, violations: list[RuleViolation], move: PlannedMove | None
) -> list[NodeGroup]:
    """How each node would treat the pod's replacement, or the pod itself if it has no node."""
    scheduler = simulation.scheduler
    if not pod.active:
        return []
    if pod.key not in scheduler.state.pods:
        placement = scheduler.place(pod)
        fitting = _fitting(scheduler.nodes, pod, placement, placement.winners, None)
        return [*fitting, *_rejecting(scheduler.nodes, placement)]
    forms = simulation.part(Replacements).of(pod)
    pressing = [each for each in violations if each.violation.tier == violations[0].violation.tier]
    # A pod that breaks no rule is shown as if it were placed anew, so it does not compete with itself for its node.
    would_surge = bool(violations) and may_surge(simulation, pod)
    handover = Handover(pod, forms, move.surges if move else would_surge)
    tainted = scheduler.nodes.only(scheduler.nodes.index[name] for name in (move.tainted if move else ()))
    with simulation.without(pod), scheduler.state.part(Taints).steering(tainted):
        expected = forecast(scheduler, handover, [])
        candidates = find_candidate_nodes(simulation, handover, pressing) if pressing else None
    fitting = _fitting(scheduler.nodes, pod, expected.placement, expected.winners, candidates)
    return [*fitting, *_rejecting(scheduler.nodes, expected.placement)]


def _fitting(
    nodes: Nodes, pod: Pod, placement: Placement, winners: Mask, candidates: CandidateNodes | None
) -> list[NodeGroup]:
    alike = defaultdict(list)
    for row, node in enumerate(np.flatnonzero(placement.feasible).tolist()):
        name = nodes.names[node]
        if candidates and candidates.better[node]:
            why = "better"
        elif name == pod.node:
            why = "where it is now"
        else:
            why = candidates.harm_at(node) if candidates else ""
        scores = tuple((plugin, int(points[row])) for plugin, points in placement.scores.items())
        alike[scores, why, bool(winners[node])].append(name)
    groups = [
        NodeGroup(
            nodes=names,
            fits=True,
            why=why,
            could_win=could_win,
            score=sum(dict(scores).values()) if scores else None,
            scores=dict(scores),
        )
        for (scores, why, could_win), names in alike.items()
    ]
    return sorted(groups, key=lambda group: -(group.score or 0))


def _rejecting(nodes: Nodes, placement: Placement) -> Iterator[NodeGroup]:
    for result, rejected in by_first_filter(nodes.all, placement.filters):
        positions = np.flatnonzero(rejected).tolist()
        in_detail = len(positions) <= _FEW or not result.local
        by_cause = defaultdict(list)
        for node in positions:
            why = result.why_at(node) if in_detail else result.why
            by_cause[why].append(nodes.names[node])
        for why, names in by_cause.items():
            yield NodeGroup(nodes=names, fits=False, why=why)


def find_pod(snapshot: Snapshot, target: Target) -> Pod | None:
    return snapshot.pods.get(f"{target.namespace}/{target.name}") if target.may_be("Pod") else None


def find_workload(snapshot: Snapshot, target: Target, moves: Sequence[PodMove]) -> tuple[Workload, list[Pod]]:
    """For a target that is no pod. `moves` may tell what became of a pod of that name."""
    workloads = pods_by_workload(snapshot)
    meant = sorted(filter(target.covers, workloads))
    if len(meant) > 1:
        raise InputError(f"{target} could be {listed(each.key for each in meant)}. Name one of them.")
    if meant:
        return meant[0], sorted(workloads[meant[0]], key=lambda pod: pod.name)

    missing = f"There is no pod {target}, and no workload of that name with a pod."
    for move in newest_first(moves):
        if target.name in (move.spec.pod, move.status.replacement):
            raise InputError(f"There is no pod {target}. {in_one_sentence(move)} See: resettle history {target}")
    if snapshot.namespaces and target.namespace not in snapshot.namespaces:
        near_namespace = suggestion(target.namespace, snapshot.namespaces)
        raise InputError(f"There is no namespace {target.namespace}. Write NAMESPACE/NAME.{near_namespace}")
    of_another_kind = [each.key for each in workloads if (each.namespace, each.name) == (target.namespace, target.name)]
    if of_another_kind:
        raise InputError(f"{missing} Did you mean {min(of_another_kind)}?")
    near = [workload.key if target.kind else f"{workload.namespace}/{workload.name}" for workload in workloads]
    near = [key for key in (*near, *snapshot.pods) if key.startswith(f"{target.namespace}/")]
    raise InputError(missing + suggestion(str(target), near[:_MOST_NAMES]))
