"""Makes the report of a live run from its PodMoves and its last plan."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from msgspec.structs import replace as replace_pod

from resettle.cluster.resources.events import StayMark
from resettle.model.pod_moves import PodMove
from resettle.moves.reconcile import UNANSWERED
from resettle.moves.reconciler import RUN_ENDED
from resettle.planning.refusal import Remedy, refuse
from resettle.planning.restrictions import Blocks
from resettle.planning.room.waiting import stays_pending
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod
from resettle.policy.schema import Policy
from resettle.report.build import run_report, view_of
from resettle.report.value import Outcome, Report, Run, TakenBack
from resettle.runs.run import LiveRun
from resettle.runs.session import Session, Stop
from resettle.scheduler.indexes import unschedulable_pods
from resettle.wording import counted


def carry_out(session: Session, run: LiveRun, policy: Policy, name: str, started_at: datetime) -> tuple[Report, Stop]:
    """Whatever goes wrong with the cluster from here on is told in the report, and not raised."""
    before = view_of(run.look())
    run.carry_out()
    after = run.look()
    session.reconciler.flush()
    assert run.stop
    own = run.queue.own
    stop = _with_harm(run.stop, own, run.left_undone)
    evicted = [(run.queue.started[move.key].planned, found) for move in own if (found := _outcome(move))]
    taken_back = [_taken_back(move, run.stop) for move in own if move.status.phase in ("TakingBack", "TakenBack")]
    blocked = _pods_that_stayed(run, after, {planned.pod.uid for planned, _ in evicted})
    is_whole = run.stop.result == "Completed"
    scope = policy.spec.scope.namespaces if is_whole else None
    session.events.pods_stay(after.snapshot, blocked, StayMark(policy.name, name), scope)
    summary = Run(
        result="Stopped" if stop.result == "Interrupted" else stop.result,
        message=stop.message,
        started_at=started_at,
        finished_at=session.clock.now(),
        evictions=dict(Counter(answer for move in own for answer in move.status.answers)),
        taken_back=len(taken_back),
    )
    report = run_report(
        policy,
        summary,
        before=before,
        after=after,
        last_plan=run.plan,
        evicted=evicted,
        taken_back=taken_back,
        blocked=blocked,
        freeze=run.freeze or after.freeze,
    )
    return report, stop


def _with_harm(stop: Stop, own: list[PodMove], left_undone: list[str]) -> Stop:
    """A run that has damaged something, or could not keep its records, has not gone well."""
    sentences = [stop.message]
    if left_undone:
        sentences += [*left_undone, "A later run undoes that, and so does: resettle undo"]
    elif stop.result != "Completed":
        return stop
    elif damaged := {move.workload for move in own if move.is_damage}:
        sentences.append(f"This run has left {counted(len(damaged), 'workload')} short of Ready pods.")
    elif unrecorded := next((move for move in own if move.status.cause == "NotRecorded"), None):
        sentences.append(f"The move of {unrecorded.pod_key} could not be stored. {unrecorded.status.message}")
    else:
        return stop
    result = "Halted" if stop.result == "Completed" else stop.result
    return replace(stop, result=result, message=" ".join(sentences).strip())


def _outcome(move: PodMove) -> Outcome | None:
    """Return None unless the pod has left, or may have."""
    status = move.status
    is_unanswered = status.phase == "Evicting" or (status.cause == "Unanswered" and not move.surges)
    if not status.evicted:
        return Outcome(result="Unknown", message=UNANSWERED) if is_unanswered else None
    assert status.outcome not in ("TakenBack", "NotEvicted")
    return Outcome(
        result=status.outcome or "Unknown",
        message=RUN_ENDED if move.is_open else status.message,
        replacement=status.replacement or None,
        landed=status.node or None,
        as_predicted=status.as_predicted,
        helped=status.helped,
    )


def _taken_back(move: PodMove, stop: Stop) -> TakenBack:
    status = move.status
    return TakenBack(
        namespace=move.namespace,
        pod=move.spec.pod,
        workload=move.spec.workload,
        node=move.spec.source,
        strategy=move.spec.strategy,
        # Why a run has ended may name the pods of other namespaces, so the PodMove does not say.
        message=stop.message if status.message == RUN_ENDED else status.message,
        replacement=status.replacement or None,
        landed=status.node or None,
    )


def _pods_that_stayed(run: LiveRun, simulation: Simulation, left: set[str]) -> list[BlockedPod]:
    """`left` has the UIDs of the pods that were evicted."""
    assert run.stop
    too_late = refuse("LimitReached", Remedy.RUN_AGAIN, "the run ended before its turn. {why}", why=run.stop.message)
    too_late = run.freeze or too_late.only_for("", "the run ended before its turn. A later run can move it.")
    stayed = {}
    back_offs = [] if simulation.rules.drain else [Blocks.POLICIES]
    # The last plan may have been made while the pod of a surge was still taken to be leaving.
    surges = (move for move in run.queue.own if move.surges and move.status.outcome != "NotEvicted")
    surged = [run.queue.started[move.key].planned for move in surges]
    for move in (*surged, *run.plan.moves):
        scopes = (move.pod.uid, move.workload.key, move.pod.namespace)
        found = (simulation.restriction(scope, Blocks.EVERYTHING, *back_offs) for scope in scopes)
        refusal = next(filter(None, found), None)
        if refusal or move not in surged:
            stayed[move.pod.uid] = move.blocked_by(refusal or too_late)
    for move in run.plan.moves:
        if move.room_for:
            waiting = replace_pod(move.room_for, node="")
            stayed[waiting.uid] = stays_pending(simulation, waiting, move.cause, too_late)
    stayed |= {each.pod.uid: each for each in run.plan.blocked}
    # A Pending pod may have been bound since the last plan.
    still_pending = {pod.uid for pod in unschedulable_pods(simulation.scheduler.state)}
    left = left | {uid for uid, each in stayed.items() if not each.pod.node and uid not in still_pending}
    return sorted((each for uid, each in stayed.items() if uid not in left), key=lambda each: each.pod.key)
