"""A dry run and a live run against a cluster, each from start to report."""

from datetime import datetime

from msgspec.structs import replace

from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api, Unreachable
from resettle.cluster.prometheus import query_all
from resettle.cluster.rights import require_rights
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.executor import Executor
from resettle.execution.hooks import RunHooks
from resettle.execution.recovery import Recovery
from resettle.execution.run_state import RunEnding, RunState
from resettle.execution.timeouts import Timeouts
from resettle.execution.undo import undo
from resettle.model.durations import parse_duration
from resettle.model.leftovers import Leftovers
from resettle.model.snapshot import Snapshot
from resettle.planning.damage import PastMove
from resettle.planning.history import RunHistory
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.planning.refusal import Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod
from resettle.policy.required_kinds import kinds_needed
from resettle.policy.schema import Policy, PolicySpec
from resettle.report.build import dry_run_report, run_report, view_of
from resettle.report.value import Report, Run
from resettle.wording import counted, listed


def plan_cluster(api: Api, policy: Policy, *, hooks: RunHooks | None = None) -> Report:
    hooks = hooks or RunHooks()
    snapshot = read_snapshot(api, kinds_needed(policy.spec), hooks.raise_if_stopped)
    snapshot.queries = query_all(api, policy.spec)
    simulation = Simulation(snapshot, policy.spec, RunHistory(hooks.remembered()))
    plan = make_plan(simulation)
    hooks.pods_stay(snapshot, plan.blocked, is_whole=True)
    return dry_run_report(policy, simulation, plan)


def run_policy(api: Api, policy: Policy, *, hooks: RunHooks | None = None, wait_timeout: float | None = None) -> Report:
    """Once it has begun to plan, whatever goes wrong with the cluster is told in the report's `run`, not raised."""
    spec = policy.spec
    hooks = hooks or RunHooks()
    if spec.dry_run:
        return plan_cluster(api, policy, hooks=hooks)
    clock = Clock()
    timeouts = timeouts_of(spec, wait_timeout)
    require_rights(api, spec)
    hooks.take_turn()
    started_at = clock.now()
    with LiveCluster(api, kinds_needed(spec), hooks.raise_if_stopped) as cluster:
        hooks.finish_earlier_moves(Recovery(cluster, clock, timeouts))
        left_undone = _undo_leftovers(cluster, clock, hooks)
        first = cluster.snapshot()
        if spec.surge.enabled and (lacking := first.lacks_for_surge):
            raise Unreachable(f"The {listed(lacking)} could not be listed, and a surge must know what they select.")
        hooks.review_earlier_moves(first)
        first.queries = query_all(api, spec)
        report = carry_out(policy, cluster, clock, first=first, timeouts=timeouts, hooks=hooks, started_at=started_at)
    return replace(report, notes=[*left_undone, *report.notes])


def _undo_leftovers(cluster: Cluster, clock: Clock, hooks: RunHooks) -> list[str]:
    """Of any policy's run, whether or not this one has surge or steer on."""
    snapshot = cluster.snapshot()
    leftovers = Leftovers.among(snapshot.pods.values(), snapshot.nodes.values())
    if not hooks.is_only_live_run():
        leftovers = leftovers.due_by(clock.now())
    return undo(cluster, clock, leftovers, hooks.progress)


def timeouts_of(spec: PolicySpec, wait_timeout: float | None = None) -> Timeouts:
    ready = parse_duration(spec.wait_timeout) if wait_timeout is None else wait_timeout
    settle = min(parse_duration(spec.settle_time), ready)
    return Timeouts(ready, new_node=parse_duration(spec.autoscaler.wait_timeout), settle=settle)


def carry_out(
    policy: Policy,
    cluster: Cluster,
    clock: Clock,
    *,
    first: Snapshot,
    timeouts: Timeouts,
    hooks: RunHooks,
    started_at: datetime,
) -> Report:
    """A live run, on any cluster and by any clock."""
    executor = Executor(cluster, clock, first, policy, timeouts, hooks)
    before = view_of(executor.simulation.get())
    executor.run()
    state = executor.state
    assert state.ending
    after = executor.simulation.get()
    ending = _with_what_is_left(state.ending, state.left_undone)
    is_whole = ending.result == "Completed"
    ending = _with_damage(ending, [move for move in after.damage if move.uid in state.requested])
    run = Run(
        result=ending.result,
        message=ending.message,
        started_at=started_at,
        finished_at=clock.now(),
        evictions=dict(state.answers),
        taken_back=len(state.taken_back.entries),
    )
    blocked = _pods_that_stayed(executor.plan, state, state.ending)
    hooks.pods_stay(after.snapshot, blocked, is_whole=is_whole)
    return run_report(
        policy,
        run,
        before=before,
        after=after,
        last_plan=executor.plan,
        evicted=list(state.requested.values()),
        taken_back=state.taken_back.entries,
        blocked=blocked,
    )


def _with_what_is_left(ending: RunEnding, left_undone: list[str]) -> RunEnding:
    if not left_undone:
        return ending
    message = " ".join([ending.message, *left_undone, "A later run undoes that, and so does: resettle undo"])
    return RunEnding("Halted" if ending.result == "Completed" else ending.result, message.strip())


def _with_damage(ending: RunEnding, damage: list[PastMove]) -> RunEnding:
    """A run that has left a workload worse off has not gone well, even if it saw its plan through."""
    if not damage or ending.result != "Completed":
        return ending
    workloads = {move.of_workload for move in damage}
    return RunEnding("Halted", f"This run has left {counted(len(workloads), 'workload')} short of Ready pods.")


def _pods_that_stayed(last_plan: Plan, state: RunState, ending: RunEnding) -> list[BlockedPod]:
    history = state.history()
    too_late = refuse("LimitReached", Remedy.RUN_AGAIN, "the run ended before its turn. {why}", why=ending.message)
    too_late = too_late.only_for("", "the run ended before its turn. A later run can move it.")
    unmade = [move.blocked_by(history.exclusion(move.pod, move.workload) or too_late) for move in last_plan.moves]
    # The last plan may have been made while such a pod was still taken to be leaving.
    moves = state.taken_back.moves.values()
    taken_back = [move.blocked_by(why) for move in moves if (why := history.excluded_pods.get(move.pod.uid))]
    by_uid = {each.pod.uid: each for each in (*taken_back, *unmade, *last_plan.blocked)}
    stayed = [each for uid, each in by_uid.items() if uid not in state.requested]
    return sorted(stayed, key=lambda each: each.pod.key)
