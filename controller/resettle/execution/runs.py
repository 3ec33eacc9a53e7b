"""A dry run and a live run against a cluster, each from start to report."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.cluster.prometheus import query_all
from resettle.execution.executor import Executor
from resettle.execution.ledger import Ledger
from resettle.execution.supervisor import Supervisor
from resettle.execution.timeouts import Timeouts
from resettle.model.durations import parse_duration
from resettle.planning.plan import Refusal, Stay
from resettle.planning.rules import policy_scope
from resettle.policy.needs import kinds_needed
from resettle.policy.schema import Policy, PolicySpec
from resettle.report.build import plan_report
from resettle.report.entries import advice_on, blocked_of, summary_of
from resettle.report.value import Report, Run
from resettle.report.views import View, node_views, skews
from resettle.scheduler.scheduler import Scheduler


class Interrupted(Exception):
    """The supervisor stopped the run before there was anything to report. Nothing was evicted."""


def _check(supervisor: Supervisor) -> Callable[[], None]:
    def check() -> None:
        if reason := supervisor.stop_reason():
            raise Interrupted(reason)

    return check


def plan_cluster(
    api: Api, policy: Policy, *, backing_off: Mapping[str, str] | None = None, supervisor: Supervisor | None = None
) -> Report:
    snapshot = read_snapshot(api, kinds_needed(policy.spec), _check(supervisor or Supervisor()))
    snapshot.queries = query_all(api, policy.spec)
    return plan_report(snapshot, policy, backing_off)


def run_policy(
    api: Api,
    policy: Policy,
    *,
    backing_off: Mapping[str, str] | None = None,
    supervisor: Supervisor | None = None,
    wait_timeout: float | None = None,
) -> Report:
    """Once the cluster has been read, whatever goes wrong with it is told in the report's `run`, not raised."""
    spec, supervisor, started = policy.spec, supervisor or Supervisor(), datetime.now(UTC)
    if spec.dry_run:
        return plan_cluster(api, policy, backing_off=backing_off, supervisor=supervisor)
    timeouts = Timeouts(parse_duration(spec.wait_timeout) if wait_timeout is None else wait_timeout)
    ledger = Ledger(supervisor, backing_off or {}, spec.limits.max_failures)
    with LiveCluster(api, kinds_needed(spec), _check(supervisor)) as live:
        first = live.snapshot()
        first.queries = query_all(api, spec)
        before = _view(Scheduler(first, spec.scheduler), spec)
        executor = Executor(api, live, first, spec, ledger, supervisor, timeouts)
        executor.run()
        return _report(policy, executor, ledger, before, started)


def _view(scheduler: Scheduler, spec: PolicySpec) -> View:
    return View(scheduler, policy_scope(spec, scheduler))


def _report(policy: Policy, executor: Executor, ledger: Ledger, before: View, started: datetime) -> Report:
    assert ledger.ending
    spec, plan, snapshot, (result, message) = policy.spec, executor.plan, executor.snapshot(), ledger.ending
    scheduler = Scheduler(snapshot, spec.scheduler)
    after = _view(scheduler, spec)
    advice, unchecked = advice_on(scheduler, spec, ledger.steps)
    history, too_late = ledger.history, Refusal("LimitReached", f"the run ended before its turn. {message}")
    unmade = [
        Stay(s.pod, s.workload, s.cause, history.closed(s.pod, s.workload) or too_late)
        for s in plan.steps
        if not ledger.has_evicted(s.pod.uid)
    ]
    stays = sorted([*unmade, *(s for s in plan.stays if not ledger.has_evicted(s.pod.uid))], key=lambda s: s.pod.key)
    moves, blocked = ledger.moves, list(map(blocked_of, stays))
    strategies = dict.fromkeys(name for profile in spec.all_profiles for name in profile.strategies.enabled())
    return Report(
        policy=policy.name,
        dry_run=False,
        taken_at=started,
        summary=summary_of(snapshot, strategies, moves, blocked, advice),
        moves=moves,
        blocked=blocked,
        advice=advice,
        notes=[*plan.notes, *unchecked],
        nodes=node_views(before, after),
        skew=skews(before, after),
        run=Run(
            result=result,
            message=message,
            started_at=started,
            finished_at=datetime.now(UTC),
            evictions=dict(ledger.answers),
        ),
    )
