"""Writes a report's first line, which says how far the job has got. Its numbers are those of the lists."""

from collections import Counter
from typing import NamedTuple

from resettle.report.goals import SPREADING
from resettle.report.phrases import damaged_workloads
from resettle.report.value import DrainResult, Goal, Report
from resettle.wording import capitalized, counted, listed


class _Job(NamedTuple):
    strategies: tuple[str, ...]
    goal: str
    noun: str
    state: str  # This follows "3 nodes are".
    verb: str  # This follows "Moving 6 pods would".
    past: str
    all_well: str


_JOBS = (
    _Job(SPREADING, "UnevenWorkloads", "workload", "unevenly spread", "fix", "fixed", "No workload is unevenly spread"),
    _Job(
        ("nodeTaints",), "NodesToEmpty", "node", "tainted", "empty", "emptied", "Every pod tolerates its node's taints"
    ),
    _Job(("underusedNodes",), "NodesToEmpty", "node", "underused", "empty", "emptied", "No node in use is underused"),
    _Job(("overloadedNodes",), "OverloadedNodes", "node", "overloaded", "relieve", "relieved", "No node is overloaded"),
    _Job(("pendingPods",), "PendingPods", "pod", "Pending", "make room for", "made room for", "No pod waits for room"),
    _Job(
        ("nodeAffinity",),
        "PodsOffPreferredNodes",
        "pod",
        "not on a preferred node",
        "fix",
        "fixed",
        "No node would meet a pod's node affinity better",
    ),
)
_ENDS_BY_ITSELF = {"LimitReached", "Paused", "Frozen", "OutsideWindow", "TeamFreeze", "BackingOff"}
# Each follows a count of moves.
_FAILURES = {
    "NotReady": "left no Ready replacement",
    "Unschedulable": "left a replacement Pending",
    "Unknown": "had no known outcome",
    "NotBound": "made room in vain",
}


def headline(report: Report) -> str:
    # A run that has ended for a freeze says so in its own line.
    is_told = report.freeze is None or (report.run and report.freeze.message in report.run.message)
    freeze = report.freeze.message if report.freeze and not is_told else ""
    idle = report.idle.message if report.idle and not report.summary.moves else ""
    return " ".join(filter(None, (damaged_workloads(report.damage), freeze, in_counts(report), idle)))


def in_counts(report: Report) -> str:
    """Return the part of the headline that names no pod and no workload."""
    if report.drain:
        return _drain_done(report, report.drain) if report.run else _drain_planned(report, report.drain)
    if report.drained:
        return _what_if(report)
    summary = report.summary
    job = _job_of(_strategies_with_violations(report) or list(summary.by_strategy))
    goal = next((goal for goal in report.goals if job and goal.code == job.goal and goal.before), None)
    if goal and goal.code == "PendingPods" and not summary.moves:
        sentences = [_no_room(report, goal.before)]
    elif job and goal:
        sentences = [*_progress(report, job, goal), *_pods_that_stay(report)]
    elif summary.violations:
        sentences = _misplaced(report)
    else:
        sentences = _nothing_found(report, job)
    return " ".join([*sentences, *_failures(report)])


def other_goals(report: Report) -> str:
    """Sum up the goals of a report whose headline can only count pods, because it has several jobs."""
    names = _strategies_with_violations(report)
    if not report.summary.moves or _job_of(names):
        return ""
    parts = []
    for goal in report.goals:
        job = next((job for job in _JOBS if job.goal == goal.code and set(job.strategies) & set(names)), None)
        if job and goal.after < goal.before:
            verb = job.past if report.run else job.verb
            share = f"{goal.before - goal.after:,} of the" if goal.after else "the"
            parts.append(f"{verb} {share} {_that_are(report, goal.before, job)}")
    return f"The moves {'' if report.run else 'would '}{listed(parts, len(parts))}." if parts else ""


def has_one_job(strategies: list[str]) -> bool:
    return _job_of(strategies) is not None


def _strategies_with_violations(report: Report) -> list[str]:
    return [name for name, found in report.summary.by_strategy.items() if found]


def _job_of(strategies: list[str]) -> _Job | None:
    return next((job for job in _JOBS if strategies and set(strategies) <= set(job.strategies)), None)


def _are(report: Report, number: int) -> str:
    present, past = ("is", "was") if number == 1 else ("are", "were")
    return past if report.run and report.summary.moves else present


def _that_are(report: Report, number: int, job: _Job) -> str:
    return f"{counted(number, job.noun)} that {_are(report, number)} {job.state}"


def _progress(report: Report, job: _Job, goal: Goal) -> list[str]:
    moves = report.summary.moves
    done = goal.before - goal.after
    found = f"{counted(goal.before, job.noun)} {_are(report, goal.before)} {job.state}"
    if not moves and goal.code == "NodesToEmpty" and not goal.after:
        return [f"{found}, and already empty."]
    if moves == done > 0 and goal.code == "PodsOffPreferredNodes":
        return [f"{found}.", f"resettle {_moved(report)} {_share(moves, goal.before)}."]
    if not moves:
        return [f"{found}.", *([] if report.summary.blocked else [_none_moves(report)])]
    effect = f"{job.past if report.run else 'would ' + job.verb} {_share(done, goal.before)}"
    if done <= 0:
        effect = "was not enough" if report.run else "would not be enough"
        effect += f" to {job.verb} {'it' if goal.before == 1 else 'any of them'}"
    peak = next((each for each in report.goals if each.code == "PeakLoad" and each.after < each.before), None)
    if peak and goal.code == "OverloadedNodes":
        lowered = f"the peak load from {peak.before}% to {peak.after}%"
        effect += f", {'and' if done > 0 else 'but'} {'lowered' if report.run else 'would lower'} {lowered}"
    return [f"{found}.", f"{'Trying to move' if _is_unclear(report) else 'Moving'} {counted(moves, 'pod')} {effect}."]


def _no_room(report: Report, pods: int) -> str:
    found = f"{counted(pods, 'pod')} {_are(report, pods)} Pending"
    if report.summary.by_reason.keys() == {"Waiting"}:
        return f"{found}, and may get a node with no move."
    return f"{found}. resettle {'has made' if report.run else 'can make'} no room for {_them(pods)}."


def _share(part: int, whole: int) -> str:
    if part < whole:
        return f"{part:,} of them"
    return {1: "it", 2: "both"}.get(whole, "all of them")


def _moved(report: Report) -> str:
    if report.run is None:
        return "would move"
    return "tried to move" if _is_unclear(report) else "moved"


def _is_unclear(report: Report) -> bool:
    """A request with no clear answer may have left its pod in place."""
    return any(move.outcome and move.outcome.result == "Unknown" for move in report.moves)


def _them(number: int) -> str:
    return "it" if number == 1 else "them"


def _none_moves(report: Report) -> str:
    return "No pod was moved." if report.run else "No pod would move."


def _misplaced(report: Report) -> list[str]:
    summary = report.summary
    misplaced = summary.violations - _pending(report)
    sentences = [f"{counted(misplaced, 'pod')} {_are(report, misplaced)} misplaced."] if misplaced else []
    if summary.moves:
        sentences.append(f"resettle {_moved(report)} {_share(summary.moves, misplaced)}.")
    return [*sentences, *_pods_that_stay(report)]


def _pending(report: Report) -> int:
    if report.truncated and not report.namespaces:
        return min(report.summary.blocked, sum(goal.after for goal in report.goals if goal.code == "PendingPods"))
    return sum(not pod.node for pod in report.blocked)


def _pods_that_stay(report: Report) -> list[str]:
    summary = report.summary
    pending = _pending(report)
    sentences = []
    if placed := summary.blocked - pending:
        all_have_an_end = not report.truncated and all(pod.until for pod in report.blocked)
        only_wait = summary.by_reason.keys() <= _ENDS_BY_ITSELF or all_have_an_end
        if summary.blocked_moves == 0:
            sentences.append(f"{counted(placed, 'pod')} can stay, as {_belong(placed)}.")
        else:
            verb = "could not" if report.run else "cannot"
            sentences.append(f"{counted(placed, 'pod')} {verb} move{' yet' if only_wait else ''}.")
    if pending:
        sentences.append(f"{counted(pending, 'pod')} {'stays' if pending == 1 else 'stay'} Pending.")
    return sentences


def _belong(pods: int) -> str:
    return "it belongs to its node" if pods == 1 else "they belong to their nodes"


def _nothing_found(report: Report, job: _Job | None) -> list[str]:
    if report.namespaces:
        return [f"This report has no misplaced pod in {listed(report.namespaces)}."]
    if report.idle or report.goals or (report.run and (report.run.taken_back or report.run.result != "Completed")):
        return [_none_moves(report)]
    found = Counter(advice.code for advice in report.advice)
    others = []
    if uneven := found["UnevenZones"]:
        others.append(f"{counted(uneven, 'workload')} {_are(report, uneven)} uneven over zones")
    if waiting := found["RoomCanBeMade"]:
        others.append(f"moves could make room for the Pending pods of {counted(waiting, 'workload')}")
    if others:
        return [
            f"{job.all_well if job else 'This policy finds no pod to move'}.",
            f"{capitalized(', and '.join(others))}.",
        ]
    return [f"{job.all_well if job else 'No pod is misplaced'}, so no pod needs to move."]


def _failures(report: Report) -> list[str]:
    results = Counter[str](move.outcome.result for move in report.moves if move.outcome)
    start = "At least " if len(report.moves) < report.summary.moves else ""
    found = [
        f"{start}{counted(results[result], 'move')} {words}." for result, words in _FAILURES.items() if results[result]
    ]
    if taken_back := report.run.taken_back if report.run else 0:
        found.append(f"{counted(taken_back, 'surge')} {'was' if taken_back == 1 else 'were'} taken back.")
    return found


def _drain_planned(report: Report, drain: DrainResult) -> str:
    summary = report.summary
    in_use = [name for name in report.drained if name not in drain.empty]
    if report.freeze:
        return "Nothing was changed." if drain.refused else "A drain would change nothing."
    if not in_use:
        return f"Draining {listed(report.drained)} would move {counted(summary.moves, 'pod')}, and every pod can leave."
    start = "Nothing was changed, because " if drain.refused else ""
    return f"{start}{counted(summary.blocked, 'pod')} cannot leave {listed(in_use)}."


def _drain_done(report: Report, drain: DrainResult) -> str:
    moved = f"{counted(report.summary.moves, 'pod')} moved."
    in_use = [name for name in report.drained if name not in drain.empty]
    if not in_use:
        return f"{listed(report.drained)} {'is' if len(report.drained) == 1 else 'are'} drained: {moved}"
    stay = f" {counted(report.summary.blocked, 'pod')} stayed." if report.summary.blocked else ""
    if terminating := len(drain.terminating):
        stay += f" {counted(terminating, 'pod')} {'is' if terminating == 1 else 'are'} still terminating."
    return f"{listed(in_use)} {'is' if len(in_use) == 1 else 'are'} not drained: {moved}{stay}"


def _what_if(report: Report) -> str:
    summary = report.summary
    stall = f"{counted(summary.blocked, 'pod')} would stall it" if summary.blocked else "Nothing would stall it"
    return f"Draining {listed(report.drained)} would move {counted(summary.moves, 'pod')}. {stall}."
