"""Makes the report of a dry run, of a drain and of a live run, all in the same way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import cast

from msgspec.structs import replace

from resettle.advice.table import advise
from resettle.model.codes import FreezeReason
from resettle.model.pod_moves import PodMove
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.commands.make_room import pending_pod
from resettle.planning.drain import plan_what_if, simulate_what_if, stopping_drain, what_if_nodes
from resettle.planning.gains import gains_of_surge_and_steer
from resettle.planning.history import History
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan, strategy_notes
from resettle.planning.refusal import Refusal
from resettle.planning.scope import policy_scope
from resettle.planning.simulation import Simulation
from resettle.planning.trials import Trials
from resettle.planning.verdicts import BlockedPod, PlannedMove
from resettle.policy.drain import Drain
from resettle.policy.schema import Policy
from resettle.report.goals import goals, remaining
from resettle.report.headline import has_one_job
from resettle.report.pending import pending_fates
from resettle.report.phrases import stays
from resettle.report.refusals import obstacle_alone, sentence, whole_sentence
from resettle.report.remedies import Trial, moves_needed, remedies, with_flags_as_remedies
from resettle.report.value import (
    Advice,
    Blocked,
    Damage,
    DrainResult,
    Freeze,
    Gains,
    Idle,
    Move,
    Obstacle,
    Outcome,
    Report,
    Run,
    Summary,
    TakenBack,
)
from resettle.report.views import View, node_views, skews
from resettle.scheduler.indexes import unschedulable_pods

_LEFT_PENDING = "A real drain also evicts the pods that fit nowhere or are pinned by a volume, and leaves them Pending."


def plan_report(snapshot: Snapshot, policy: Policy, history: History | None = None) -> Report:
    simulation = Simulation(snapshot, policy.spec, history)
    return dry_run_report(policy, simulation, make_plan(simulation))


def dry_run_report(policy: Policy, simulation: Simulation, plan: Plan) -> Report:
    report = _report_of_plan(policy, simulation, plan, Trials(simulation, plan).pods_freed)
    if gains := gains_of_surge_and_steer(simulation, plan):
        found = Gains(more_moves=gains.more_moves, outages_spared=gains.outages_spared, at_least=not gains.is_complete)
        report = replace(report, with_surge_and_steer=found)
    return _with_advice(report if plan.moves else _with_idle(report, simulation), simulation, plan.moves)


def drain_report(policy: Policy, drain: Drain, simulation: Simulation, plan: Plan, is_refused: bool = False) -> Report:
    """Report the plan of `resettle drain`."""
    in_use = {each.pod.node for each in stopping_drain(plan)}
    report = _report_of_plan(policy, simulation, plan)
    assert report.drain
    empty = [] if report.freeze else [name for name in drain.nodes if name not in in_use]
    result = replace(report.drain, empty=empty, refused=is_refused)
    return replace(report, drained=list(drain.nodes), drain=result)


def with_drain(report: Report, drain: Drain, snapshot: Snapshot, pods_left: list[Pod]) -> Report:
    """Add to a live run's report where it has left the nodes."""
    in_use = {pod.node for pod in pods_left}
    assert report.drain
    result = replace(
        report.drain,
        empty=[name for name in drain.nodes if name not in in_use],
        cordoned=[name for name in drain.nodes if name in snapshot.nodes and snapshot.nodes[name].spec.unschedulable],
        terminating=sorted(pod.key for pod in pods_left if pod.terminating),
    )
    return replace(report, drained=list(drain.nodes), drain=result)


def what_if_report(snapshot: Snapshot, policy: Policy, targets: list[str]) -> Report:
    """Of the policy, only its description of the scheduler and its opt-ins count."""
    names = what_if_nodes(snapshot.nodes, targets)
    simulation = simulate_what_if(snapshot, policy.spec, names)
    report = _report_of_plan(policy, simulation, plan_what_if(simulation))
    notes = report.notes
    if any(entry.reason in ("NoNodeFits", "PinnedByVolume") for entry in report.blocked):
        notes = [*notes, _LEFT_PENDING]
    return replace(report, drained=names, notes=notes, freeze=None)


def run_report(
    policy: Policy,
    run: Run,
    *,
    before: View,
    after: Simulation,
    last_plan: Plan,
    evicted: Sequence[tuple[PlannedMove, Outcome | None]],
    taken_back: list[TakenBack],
    blocked: Iterable[BlockedPod],
    freeze: Refusal | None,
) -> Report:
    view_after = view_of(after, before)
    report = _report(
        policy,
        after,
        planned=evicted,
        blocked=list(blocked),
        notes=notes_of(last_plan),
        before=before,
        after=view_after,
        now=view_after,
        freeze=freeze,
        # Whoever has stopped a run must not wait for trials.
        trial=Trials(after, last_plan).pods_freed if run.result == "Completed" else None,
    )
    report = replace(report, dry_run=False, taken_at=run.started_at, run=run, taken_back=taken_back)
    if not evicted or any(goal.after for goal in report.goals if goal.code != "PeakLoad"):
        report = _with_idle(report, after)
    return _with_advice(report, after, [move for move, _ in evicted])


def view_of(simulation: Simulation, earlier: View | None = None) -> View:
    scheduler = simulation.scheduler
    return View(scheduler, simulation.rules, policy_scope(simulation.spec, scheduler), earlier)


def _report_of_plan(policy: Policy, simulation: Simulation, plan: Plan, trial: Trial | None = None) -> Report:
    before = view_of(simulation)
    after = before
    if plan.commands:
        with simulation.trial(plan.moves):
            after = view_of(simulation, before)
    return _report(
        policy,
        simulation,
        planned=[(move, None) for move in plan.moves],
        blocked=list(plan.blocked),
        notes=notes_of(plan),
        before=before,
        after=after,
        now=before,
        freeze=simulation.freeze,
        trial=trial,
    )


def _report(
    policy: Policy,
    simulation: Simulation,
    *,
    planned: Sequence[tuple[PlannedMove, Outcome | None]],
    blocked: list[BlockedPod],
    notes: list[str],
    before: View,
    after: View,
    now: View,
    freeze: Refusal | None,
    trial: Trial | None,
) -> Report:
    snapshot = simulation.snapshot
    drain = None
    if simulation.rules.drain:
        blocked = list(map(with_flags_as_remedies, blocked))
        flags = {refusal.setting.path if refusal.setting else "" for each in blocked for refusal in each.refusals}
        drain = DrainResult(flags=sorted(flags) if all(flags) else [])
        trial = None
    moves = [move_of(move, outcome) for move, outcome in planned]
    staying = [blocked_of(each) for each in blocked]
    by_strategy = Counter(entry.strategy for entries in (moves, staying) for entry in entries)
    by_reason = Counter[str](entry.reason for entry in staying)
    what_would_free = remedies(policy.spec, blocked, [move for move, _ in planned], trial)
    summary = Summary(
        violations=len(moves) + len(blocked),
        moves=len(moves),
        blocked=len(blocked),
        advice=0,
        nodes=len(snapshot.nodes),
        pods=len(snapshot.pods),
        by_strategy={rule.name: by_strategy[rule.name] for rule in simulation.rules},
        by_reason=dict(sorted(by_reason.items())),
        blocked_moves=moves_needed(each for each in blocked if each.pod.node),
        remaining=remaining(before.faults, now.faults) | {"PendingPods": len(_pending_in_scope(simulation))},
        downtime_moves=sum(move.downtime for move in moves),
    )
    return Report(
        policy=policy.name,
        dry_run=True,
        taken_at=snapshot.taken_at,
        summary=summary,
        moves=moves,
        blocked=staying,
        damage=[damage_of(move) for move in simulation.damage],
        notes=notes,
        nodes=node_views(before, after),
        skew=skews(before, after),
        goals=goals(before.faults, after.faults),
        remedies=what_would_free,
        drain=drain,
        freeze=freeze_for(freeze),
    )


def _with_idle(report: Report, simulation: Simulation) -> Report:
    """Where a policy has one job and no pod is blocked, a strategy's note is the answer, so it goes to the top."""
    if report.summary.blocked_moves or report.drain or not has_one_job(list(report.summary.by_strategy)):
        return report
    note = next(iter(strategy_notes(simulation)), None)
    if note is None:
        return report
    return replace(report, idle=Idle(message=note.finding, next_step=note.next_step, command=note.command))


def _pending_in_scope(simulation: Simulation) -> set[str]:
    in_scope = policy_scope(simulation.spec, simulation.scheduler)
    return {pod.key for pod in unschedulable_pods(simulation.scheduler.state) if in_scope(pod)}


def _with_advice(report: Report, simulation: Simulation, moves: Iterable[PlannedMove]) -> Report:
    scheduler = simulation.scheduler
    spec = simulation.spec
    moved = [move.pod for move in moves if move.replacement]
    # A policy that makes room tells of its Pending pods itself.
    pending = set() if simulation.rules.making_room else _pending_in_scope(simulation)
    fates = partial(pending_fates, simulation, pending) if pending else dict
    findings, notes = advise(scheduler.state.snapshot, spec, scheduler, moved, policy_scope(spec, scheduler), fates)
    advice = [
        Advice(
            code=each.code,
            object=each.object,
            message=each.message,
            fix=each.fix,
            snippet=each.snippet,
            operator=each.operator,
        )
        for each in findings
    ]
    summary = replace(report.summary, advice=len(advice))
    return replace(report, summary=summary, advice=advice, notes=[*report.notes, *notes])


def move_of(move: PlannedMove, outcome: Outcome | None = None) -> Move:
    message = move.cause.violation.message
    if move.needs_new_node:
        message += "; its replacement waits for a new node"
    if move.rival and not outcome:
        message += f", or for {pending_pod(move.rival, move.pod.namespace)} if the scheduler takes that first"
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
        room_for=move.room_for.key if move.room_for else None,
    )


def blocked_of(blocked: BlockedPod) -> Blocked:
    pod = blocked.pod
    message = f"{pod.key} {stays(pod.node)}: {sentence(blocked.refusal)}"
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
        until=blocked.until,
    )


def freeze_for(refusal: Refusal | None) -> Freeze | None:
    if refusal is None:
        return None
    return Freeze(reason=cast(FreezeReason, refusal.reason), message=whole_sentence(refusal), until=refusal.until)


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
