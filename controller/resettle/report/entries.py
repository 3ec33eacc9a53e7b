"""A plan's verdicts, as the entries of a report."""

from resettle.model.pod_moves import PodMove
from resettle.planning.plan import Plan
from resettle.planning.verdicts import BlockedPod, PlannedMove
from resettle.report.refusals import obstacle_alone, sentence
from resettle.report.value import Blocked, Damage, Move, Obstacle, Outcome


def move_of(move: PlannedMove, outcome: Outcome | None = None) -> Move:
    message = move.cause.violation.message
    if move.needs_new_node:
        message += "; its replacement waits for a new node"
    return Move(
        namespace=move.pod.namespace,
        pod=move.pod.name,
        workload=str(move.workload),
        source=move.pod.node,
        to=move.to,
        strategy=move.cause.strategy,
        message=message,
        alternatives=list(move.alternatives),
        downtime=move.downtime,
        outcome=outcome,
        chance=move.chance,
        discards=move.discards,
        last_copies=list(move.last_copies),
        surge=move.surges,
        why_no_surge=obstacle_alone(move.why_no_surge) if move.why_no_surge else None,
        tainted=sorted(move.tainted),
    )


def blocked_of(blocked: BlockedPod) -> Blocked:
    pod = blocked.pod
    message = f"{pod.key} stays on {pod.node}: {sentence(blocked.refusal)}"
    if blocked.why_no_surge and blocked.surge_would_help:
        message += f" It cannot surge: {obstacle_alone(blocked.why_no_surge)}"
    return Blocked(
        namespace=pod.namespace,
        pod=pod.name,
        workload=str(blocked.workload),
        node=pod.node,
        strategy=blocked.cause.strategy,
        reason=blocked.refusal.reason,
        violation=blocked.cause.violation.message,
        message=message,
        further_obstacles=[Obstacle(reason=each.reason, message=sentence(each)) for each in blocked.further_refusals],
    )


def damage_of(move: PodMove) -> Damage:
    return Damage(
        namespace=move.namespace,
        workload=move.spec.workload,
        pod=move.spec.pod,
        replacement=move.status.replacement or None,
        policy=move.spec.policy,
        since=move.status.finished_at or move.spec.started_at,
        message=move.status.message,
    )


def notes_of(plan: Plan) -> list[str]:
    if plan.halt is None:
        return list(plan.notes)
    return [f"Nothing is evicted for now: {sentence(plan.halt)}", *plan.notes]
