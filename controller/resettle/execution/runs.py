"""A dry run and a live run against a cluster, each from start to report."""

from datetime import datetime

from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.cluster.prometheus import query_all
from resettle.execution.clock import Clock
from resettle.execution.cluster import Cluster
from resettle.execution.executor import Executor
from resettle.execution.hooks import RunHooks
from resettle.execution.recovery import Recovery
from resettle.execution.run_state import RunEnding, RunState
from resettle.execution.timeouts import Timeouts
from resettle.model.durations import parse_duration
from resettle.model.snapshot import Snapshot
from resettle.planning.plan import Plan
from resettle.planning.refusal import Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod
from resettle.policy.required_kinds import kinds_needed
from resettle.policy.schema import Policy, PolicySpec
from resettle.report.build import plan_report, run_report, view_of
from resettle.report.value import Report, Run


def plan_cluster(api: Api, policy: Policy, *, hooks: RunHooks | None = None) -> Report:
    hooks = hooks or RunHooks()
    snapshot = read_snapshot(api, kinds_needed(policy.spec), hooks.raise_if_stopped)
    snapshot.queries = query_all(api, policy.spec)
    return plan_report(snapshot, policy, hooks.remembered())


def run_policy(api: Api, policy: Policy, *, hooks: RunHooks | None = None, wait_timeout: float | None = None) -> Report:
    """Once it has begun to plan, whatever goes wrong with the cluster is told in the report's `run`, not raised."""
    spec = policy.spec
    hooks = hooks or RunHooks()
    if spec.dry_run:
        return plan_cluster(api, policy, hooks=hooks)
    clock = Clock()
    timeouts = timeouts_of(spec, wait_timeout)
    hooks.take_turn()
    started_at = clock.now()
    with LiveCluster(api, kinds_needed(spec), hooks.raise_if_stopped) as cluster:
        hooks.finish_earlier_moves(Recovery(cluster, clock, timeouts))
        first = cluster.snapshot()
        hooks.review_earlier_moves(first)
        first.queries = query_all(api, spec)
        return carry_out(policy, cluster, clock, first=first, timeouts=timeouts, hooks=hooks, started_at=started_at)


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
    before = view_of(Simulation(first, policy.spec))
    executor = Executor(cluster, clock, first, policy, timeouts, hooks)
    executor.run()
    state = executor.state
    assert state.ending
    run = Run(
        result=state.ending.result,
        message=state.ending.message,
        started_at=started_at,
        finished_at=clock.now(),
        evictions=dict(state.answers),
    )
    return run_report(
        policy,
        run,
        before=before,
        after=executor.simulation(),
        last_plan=executor.plan,
        evicted=list(state.requested.values()),
        blocked=_pods_that_stayed(executor.plan, state, state.ending),
    )


def _pods_that_stayed(last_plan: Plan, state: RunState, ending: RunEnding) -> list[BlockedPod]:
    history = state.history()
    too_late = refuse("LimitReached", Remedy.RUN_AGAIN, "the run ended before its turn. {why}", why=ending.message)
    unmade = [move.blocked_by(history.exclusion(move.pod, move.workload) or too_late) for move in last_plan.moves]
    stayed = [each for each in (*unmade, *last_plan.blocked) if each.pod.uid not in state.requested]
    return sorted(stayed, key=lambda each: each.pod.key)
