"""A plan's steps and stays, as the entries of a report."""

from collections import Counter
from collections.abc import Iterable

from resettle.advice.table import advise
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.plan import Stay, Step
from resettle.planning.rules import policy_scope
from resettle.policy.schema import PolicySpec
from resettle.report.value import Advice, Blocked, Move, Outcome, Summary
from resettle.scheduler.scheduler import Scheduler


def move_of(step: Step, outcome: Outcome | None = None) -> Move:
    message = step.cause.violation.message
    return Move(
        namespace=step.pod.namespace,
        pod=step.pod.name,
        workload=str(step.workload),
        source=step.pod.node,
        to=step.to,
        strategy=step.cause.strategy,
        message=f"{message}; its replacement waits for a new node" if step.waits_for_a_node else message,
        alternatives=list(step.alternatives),
        downtime=step.downtime,
        outcome=outcome,
    )


def blocked_of(stay: Stay) -> Blocked:
    return Blocked(
        namespace=stay.pod.namespace,
        pod=stay.pod.name,
        workload=str(stay.workload),
        node=stay.pod.node,
        strategy=stay.cause.strategy,
        reason=stay.refusal.reason,
        violation=stay.cause.violation.message,
        message=f"{stay.pod.key} stays on {stay.pod.node}: {stay.refusal.why}",
    )


def advice_on(scheduler: Scheduler, spec: PolicySpec, steps: Iterable[Step]) -> tuple[list[Advice], list[str]]:
    moved: list[Pod] = [step.pod for step in steps if step.replacement]
    findings, notes = advise(scheduler.state.snapshot, spec, scheduler, moved, policy_scope(spec, scheduler))
    return [
        Advice(code=f.code, object=f.object, message=f.message, fix=f.fix, snippet=f.snippet) for f in findings
    ], notes


def summary_of(
    snapshot: Snapshot, strategies: Iterable[str], moves: list[Move], blocked: list[Blocked], advice: list[Advice]
) -> Summary:
    by_strategy = Counter(entry.strategy for entries in (moves, blocked) for entry in entries)
    return Summary(
        violations=len(moves) + len(blocked),
        moves=len(moves),
        blocked=len(blocked),
        advice=len(advice),
        nodes=len(snapshot.nodes),
        pods=len(snapshot.pods),
        by_strategy={name: by_strategy[name] for name in strategies},
        by_reason=dict(sorted(Counter[str](entry.reason for entry in blocked).items())),
    )
