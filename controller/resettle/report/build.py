"""Plans, and makes the report of a dry run."""

from collections.abc import Mapping

from msgspec.structs import replace

from resettle.model.snapshot import Snapshot
from resettle.planning.decider import Decider
from resettle.planning.drain import chosen_nodes, drain_decider
from resettle.planning.history import History
from resettle.planning.planner import make_plan
from resettle.planning.rules import policy_scope
from resettle.policy.schema import Policy
from resettle.report.entries import advice_on, blocked_of, move_of, summary_of
from resettle.report.value import Report
from resettle.report.views import View, node_views, skews

_LEFT_PENDING = "A real drain also evicts the pods that fit nowhere or are pinned by a volume, and leaves them Pending."


def plan_report(snapshot: Snapshot, policy: Policy, backing_off: Mapping[str, str] | None = None) -> Report:
    return _report(Decider(snapshot, policy.spec, History(backing_off or {})), policy, with_advice=True)


def drain_report(snapshot: Snapshot, policy: Policy, targets: list[str]) -> Report:
    """Of the policy, only its description of the scheduler and its opt-ins count."""
    names = chosen_nodes(snapshot, targets)
    report = _report(drain_decider(snapshot, policy.spec, names), policy, with_advice=False)
    stranding = any(entry.reason in ("NoNodeFits", "PinnedByVolume") for entry in report.blocked)
    return replace(report, drained=names, notes=[*report.notes, *([_LEFT_PENDING] if stranding else [])])


def _report(decider: Decider, policy: Policy, with_advice: bool) -> Report:
    scheduler, snapshot = decider.scheduler, decider.snapshot
    in_scope = policy_scope(policy.spec, scheduler)
    plan = make_plan(decider)
    after = View(scheduler, in_scope)
    for step in reversed(plan.steps):
        decider.undo(step)
    before = View(scheduler, in_scope) if plan.steps else after
    advice, unchecked = advice_on(scheduler, policy.spec, plan.steps) if with_advice else ([], [])
    moves, blocked = list(map(move_of, plan.steps)), list(map(blocked_of, plan.stays))
    return Report(
        policy=policy.name,
        dry_run=True,
        taken_at=snapshot.taken_at,
        summary=summary_of(snapshot, (rule.name for rule in decider.rules), moves, blocked, advice),
        moves=moves,
        blocked=blocked,
        advice=advice,
        notes=[*plan.notes, *unchecked],
        nodes=node_views(before, after),
        skew=skews(before, after),
    )
