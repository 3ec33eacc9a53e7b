"""What every format for people says in the same words."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from resettle.model.durations import show_duration
from resettle.report.value import Damage, DrainResult, Goal, Move, Remedy, Report, Run, TakenBack
from resettle.wording import counted, listed

ALL_WELL = "No pod is misplaced. There is nothing to move."
RESULTS = {
    "Ready": "Ready",
    "Removed": "removed",
    "NotReady": "not Ready",
    "Unschedulable": "unschedulable",
    "Unknown": "outcome unknown",
    "NotBound": "Ready but in vain",
}
_MOST_VOLUMES = 10
_GOALS = {
    "PendingPods": ("pod", "Pending"),
    "UnevenWorkloads": ("workload", "uneven"),
    "OverloadedNodes": ("node", "overloaded"),
    "PodsOffPreferredNodes": ("pod", "on less preferred nodes"),
}


class Headings(NamedTuple):
    moves: str
    blocked: str
    remedies: str = "What would free the rest"


def headings(report: Report) -> Headings:
    if report.drain:
        return Headings("Moved" if report.run else "Would move", "Stayed" if report.run else "Cannot leave")
    if report.drained:
        return Headings("Would move", "Would stall the drain")
    return Headings("Evicted", "Stayed") if report.run else Headings("Would move", "Would stay")


def title(report: Report) -> str:
    if report.drain:
        return "Drain" if report.run else "Plan of a drain"
    if report.drained:
        return "What-if drain"
    within = f", in {listed(report.namespaces)}" if report.namespaces else ""
    return f"{'Live' if report.run else 'Dry'} run of policy {report.policy}{within}"


def stays(node: str) -> str:
    return f"stays on {node}" if node else "stays Pending"


def when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def extent(report: Report) -> str:
    summary = report.summary
    return f"{counted(summary.nodes, 'node')}, {counted(summary.pods, 'pod')}, {when(report.taken_at)}"


def headline(report: Report) -> str:
    # A run that has ended for it says so in its own line.
    is_told = report.freeze is None or (report.run and report.freeze.message in report.run.message)
    freeze = report.freeze.message if report.freeze and not is_told else ""
    return " ".join(filter(None, (worse_off(report.damage), freeze, what_moved(report))))


def worse_off(damage: Iterable[Damage]) -> str:
    """Names the workloads, or is empty."""
    workloads = sorted({f"{each.namespace}/{each.workload}" for each in damage})
    if not workloads:
        return ""
    verb = "is" if len(workloads) == 1 else "are"
    return f"{counted(len(workloads), 'workload')} {verb} worse off after a move: {listed(workloads)}."


def what_happened(damage: Damage) -> str:
    since = when(damage.since)
    move = f"the policy {damage.policy} moved {damage.pod}" if damage.policy else f"{damage.pod} was moved"
    return f"{damage.namespace}/{damage.workload}, since {since}, when {move}: {damage.message}"


def what_moved(report: Report) -> str:
    """In counts. It names no pod or workload."""
    if report.drain:
        return _drain_done(report, report.drain) if report.run else _drain_planned(report, report.drain)
    if report.drained:
        return _what_if_headline(report)
    summary = report.summary
    goals = [_goal(goal, report) for goal in report.goals]
    if report.run and (summary.moves or summary.blocked or report.run.taken_back or report.run.result != "Completed"):
        moved = _run_headline(report)
    elif summary.moves or summary.blocked:
        moved = f"{_needed_moves(report)} Nothing was evicted."
    elif report.namespaces:
        moved = f"This report has no misplaced pod in {listed(report.namespaces)}."
    else:
        moved = "This policy finds no pod to move."
        if uneven := sum(advice.code == "UnevenZones" for advice in report.advice):
            goals.append(f"{counted(uneven, 'workload')} uneven over zones: see the advice")
        if waiting := sum(advice.code == "RoomCanBeMade" for advice in report.advice):
            goals.append(f"Moves could make room for Pending pods of {counted(waiting, 'workload')}: see the advice")
        if not goals:
            return ALL_WELL
    return f"{'; '.join(goals)}. {moved}" if goals else moved


def _goal(goal: Goal, report: Report) -> str:
    if goal.code == "NodesToEmpty":
        verb = "emptied" if report.run or not report.summary.moves else "would be emptied"
        return f"{goal.before - goal.after:,} of {counted(goal.before, 'node')} {verb}"
    then = "now" if report.run else "then"
    change = f", {then} {goal.after:,}" if goal.after != goal.before else ""
    if goal.code == "PeakLoad":
        return f"{goal.before}% peak load{change}" + ("%" if change else "")
    noun, state = _GOALS[goal.code]
    return f"{counted(goal.before, noun)} {state}{change}"


def _blocked_moves(report: Report) -> int:
    """A stored report may be from a release that did not count them."""
    summary = report.summary
    return summary.blocked if summary.blocked_moves is None else summary.blocked_moves


def _drain_planned(report: Report, drain: DrainResult) -> str:
    summary = report.summary
    in_use = [name for name in report.drained if name not in drain.empty]
    if report.freeze:
        outcome = "Nothing was changed." if drain.refused else "A drain would change nothing."
        return f"{outcome} To drain all the same, add {' '.join(drain.flags or ['--ignore-pause'])}."
    if not in_use:
        return f"Draining {listed(report.drained)} would move {counted(summary.moves, 'pod')}, and every pod can leave."
    start = "Nothing was changed, because " if drain.refused else ""
    rest = f" To move the other {counted(summary.moves, 'pod')}, add --skip-blocked." if summary.moves else ""
    return f"{start}{counted(summary.blocked, 'pod')} cannot leave {listed(in_use)}.{_flags_needed(drain)}{rest}"


def _drain_done(report: Report, drain: DrainResult) -> str:
    moved = f"{counted(report.summary.moves, 'pod')} moved."
    in_use = [name for name in report.drained if name not in drain.empty]
    if not in_use:
        return f"{listed(report.drained)} {'is' if len(report.drained) == 1 else 'are'} drained: {moved}"
    stay = f" {counted(report.summary.blocked, 'pod')} stayed." if report.summary.blocked else ""
    if drain.terminating:
        stay += f" Still terminating: {listed(drain.terminating)}. --skip-wait-for-delete-timeout passes such pods by."
    return f"{listed(in_use)} {'is' if len(in_use) == 1 else 'are'} not drained: {moved}{stay}{_flags_needed(drain)}"


def _flags_needed(drain: DrainResult) -> str:
    return f" To move all, add {' '.join(drain.flags)}." if drain.flags else ""


def _what_if_headline(report: Report) -> str:
    summary = report.summary
    stall = f"{counted(summary.blocked, 'pod')} would stall it" if summary.blocked else "Nothing would stall it"
    return f"Draining {listed(report.drained)} would move {counted(summary.moves, 'pod')}. {stall}."


def _run_headline(report: Report) -> str:
    summary = report.summary
    blocked = _blocked_moves(report)
    stayed = f" {counted(blocked, 'needed move')} {'was' if blocked == 1 else 'were'} blocked." if blocked else ""
    if taken_back := report.run.taken_back if report.run else 0:
        stayed = f" {counted(taken_back, 'surge')} {'was' if taken_back == 1 else 'were'} taken back.{stayed}"
    if not summary.moves:
        return f"Nothing was evicted.{stayed}"
    results = [RESULTS[move.outcome.result] for move in report.moves if move.outcome]
    # A cut list would give false counts.
    outcomes = f": {count_each(results)}" if len(results) == summary.moves else ""
    # A request with no clear answer may have left its pod in place.
    did = "Asked to evict" if RESULTS["Unknown"] in results else "Evicted"
    return f"{did} {counted(summary.moves, 'pod')}{outcomes}.{stayed}"


def _needed_moves(report: Report) -> str:
    moves = report.summary.moves
    blocked = _blocked_moves(report)
    total = moves + blocked
    if not total:
        is_pending = any(goal.code == "PendingPods" for goal in report.goals)
        return "No move would be made." if is_pending else "No move is needed."
    are_blocked = "is blocked" if blocked == 1 else "are blocked"
    if moves and blocked:
        return f"Of {total:,} needed moves, {moves:,} would be made and {blocked:,} {are_blocked}."
    subject = "The one needed move" if total == 1 else f"The {total:,} needed moves"
    return f"{subject} {'would be made' if moves else are_blocked}."


def ending(run: Run) -> str:
    took = show_duration((run.finished_at - run.started_at).total_seconds())
    return f"{run.result} {'in' if run.result == 'Completed' else 'after'} {took}. {run.message}".strip()


def downtime(report: Report) -> str:
    """A warning about the moves that take a workload's only replica down, or nothing."""
    workloads = dict.fromkeys(f"{move.namespace}/{move.workload}" for move in report.moves if move.downtime)
    return f"Downtime for {listed(workloads)}: no other replica serves during the move." if workloads else ""


def lost_data(report: Report) -> str:
    """Name every volume that the moves discard although it may be the last copy, however many there are."""
    volumes = _volumes((move, name) for move in report.moves for name in move.last_copies)
    return f"These volumes are lost, and may be the last copy: {listed(volumes, len(volumes))}." if volumes else ""


def discarded(report: Report) -> str:
    """Sum up the other volumes that the moves discard, since a short format does not show every move."""
    volumes = _volumes((move, name) for move in report.moves for name in move.discards if name not in move.last_copies)
    return f"The moves discard {listed(volumes, _MOST_VOLUMES)}." if volumes else ""


def _volumes(of_moves: Iterable[tuple[Move, str]]) -> list[str]:
    return sorted({f"{move.namespace}/{move.workload}/{name}" for move, name in of_moves})


def given_up(remedy: Remedy) -> str:
    """Name the volumes that a remedy's setting would lose, or return nothing."""
    return f"That loses the data in {listed(remedy.discards, len(remedy.discards))}." if remedy.discards else ""


def gains(report: Report) -> str:
    """What turning surge and steer on would do, or nothing."""
    found = report.with_surge_and_steer
    if found is None:
        return ""
    at_least = "at least " if found.at_least else ""
    parts = []
    if found.more_moves:
        parts.append(f"move {at_least}{counted(found.more_moves, 'more pod')}")
    if found.outages_spared:
        parts.append(f"spare {at_least}{counted(found.outages_spared, 'outage')}")
    return f"With surge and steer, this run would {' and '.join(parts)}. To see how, add --surge --steer."


def why_taken_back(entry: TakenBack) -> str:
    return f"{entry.namespace}/{entry.pod} on {entry.node}: {entry.message}"


def notes(report: Report) -> list[str]:
    found = list(report.notes)
    if report.drain and (cordoned := report.drain.cordoned):
        again = "" if report.drain.empty == report.drained else "The same command goes on with the drain. "
        found.append(f"{again}To let pods in again: kubectl uncordon {' '.join(cordoned)}")
    if report.namespaces:
        found.append("The nodes and the run's result are those of the whole run.")
    if report.truncated and report.namespaces:
        found.append("This report was cut to fit into one object, so pods of these namespaces may be missing.")
    elif report.truncated:
        found.append("This report was cut to fit into one object. Its totals are true, but its lists are not whole.")
    return found


def count_each(words: Iterable[str]) -> str:
    """'3 Ready, 1 not Ready'."""
    return ", ".join(f"{number:,} {word}" for word, number in Counter(words).most_common())


def destination(move: Move) -> str:
    """Where the pod landed or, until it has, where it is expected."""
    if move.outcome and move.outcome.landed:
        return move.outcome.landed
    if move.to is None:
        return "(removed)" if move.outcome and move.outcome.result == "Removed" else "(no node)"
    if move.outcome:
        return f"{move.to} (predicted)"
    if not move.alternatives:
        return move.to
    others = move.alternatives[0] if len(move.alternatives) == 1 else "others"
    return f"{move.to} (or {others})"


def methods(move: Move) -> list[str]:
    """How a move differs from a plain eviction."""
    found = [f"for {move.room_for}"] if move.room_for else []
    if move.surge:
        found.append("surge")
    if move.tainted:
        found.append(
            f"steered off {listed(move.tainted) if len(move.tainted) <= 2 else counted(len(move.tainted), 'node')}"
        )
    return found


def no_surge(move: Move) -> str:
    return f"No surge: {move.why_no_surge}" if move.why_no_surge else ""


def details(move: Move) -> list[str]:
    return [*methods(move), *costs(move.chance, move.discards)]


def costs(chance: int, discards: list[str]) -> list[str]:
    """What a move risks or loses, apart from downtime."""
    found = []
    if chance < 100:
        found.append(f"{chance}% chance")
    if discards:
        found.append(f"discards {'volume' if len(discards) == 1 else 'volumes'} {listed(discards, 10)}")
    return found


def what_it_frees(remedy: Remedy) -> str:
    if remedy.freed == remedy.pods:
        return f"Frees {_up_to(remedy.pods)}"
    if not remedy.freed:
        return f"Helps to free {counted(remedy.pods, 'pod')}"
    return f"Frees {_up_to(remedy.freed)}, and helps to free {remedy.pods - remedy.freed:,} more"


def _up_to(pods: int) -> str:
    """Pods that are freed together can get in each other's way."""
    return "1 pod" if pods == 1 else f"up to {pods:,} pods"


def verdict(move: Move) -> str:
    """How an eviction went, such as 'Ready, as predicted'. Nothing for a move that is only planned."""
    outcome = move.outcome
    if not outcome:
        return ""
    parts = [RESULTS[outcome.result]]
    if outcome.helped is False and not outcome.landed_unforeseen:
        return f"{parts[0]}, missed"
    if outcome.landed and move.to and outcome.result != "NotBound":
        # "not Ready, as predicted" would say that the failure was foreseen.
        held = "as predicted" if outcome.result == "Ready" else "landed as predicted"
        parts.append(held if outcome.as_predicted else f"predicted {move.to}")
    if outcome.helped is False:
        parts.append("did not help")
    return ", ".join(parts)


def went_wrong(move: Move) -> bool:
    outcome = move.outcome
    return outcome is not None and (outcome.result not in ("Ready", "Removed") or outcome.landed_unforeseen)
