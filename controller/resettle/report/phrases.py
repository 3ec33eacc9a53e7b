"""Holds the phrases that every format for people shares."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from resettle.model.durations import show_duration
from resettle.report.value import MOST_WORKLOADS, Damage, Move, Remedy, Report, Run, TakenBack
from resettle.wording import counted, listed

_RESULTS = {
    "Ready": "Ready",
    "Removed": "removed",
    "NotReady": "not Ready",
    "Unschedulable": "unschedulable",
    "Unknown": "outcome unknown",
    "NotBound": "Ready but in vain",
}
_MOST_VOLUMES = 10


class Headings(NamedTuple):
    moves: str
    blocked: str
    remedies: str = "What would free the rest"


def headings(report: Report) -> Headings:
    if report.drain:
        return Headings("Moved" if report.run else "Would move", "Stayed" if report.run else "Cannot leave")
    if report.drained:
        return Headings("Would move", "Would stall the drain")
    return Headings("Moved", "Stayed") if report.run else Headings("Would move", "Would stay")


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


def damaged_workloads(damage: Iterable[Damage]) -> str:
    """Names the workloads, or is empty."""
    workloads = sorted({f"{each.namespace}/{each.workload}" for each in damage})
    if not workloads:
        return ""
    verb = "is" if len(workloads) == 1 else "are"
    return f"{counted(len(workloads), 'workload')} {verb} damaged after a move: {listed(workloads)}."


def what_happened(damage: Damage) -> str:
    since = when(damage.since)
    move = f"the policy {damage.policy} moved {damage.pod}" if damage.policy else f"{damage.pod} was moved"
    return f"{damage.namespace}/{damage.workload}, since {since}, when {move}: {damage.message}"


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
    lost = "are lost" if report.run else "would be lost"
    return f"These volumes {lost}, and may be the last copy: {listed(volumes, len(volumes))}." if volumes else ""


def discarded(report: Report) -> str:
    """Sum up the other volumes that the moves discard, since a short format does not show every move."""
    volumes = _volumes((move, name) for move in report.moves for name in move.discards if name not in move.last_copies)
    start = f"The moves {'have discarded' if report.run else 'would discard'} these emptyDirs or ephemeral volumes"
    return f"{start}: {listed(volumes, _MOST_VOLUMES)}." if volumes else ""


def _volumes(of_moves: Iterable[tuple[Move, str]]) -> list[str]:
    return sorted({f"{move.namespace}/{move.workload}/{name}" for move, name in of_moves})


def given_up(remedy: Remedy, most: int | None = None) -> str:
    """Name the volumes that a remedy's setting would lose, or return nothing."""
    volumes = listed(remedy.discards, most or len(remedy.discards))
    return f"That loses the data in {volumes}." if volumes else ""


def gains(report: Report) -> str:
    """Say what turning surge and steer on would do, unless a remedy says so."""
    found = report.with_surge_and_steer
    if found is None:
        return ""
    offered = [remedy.freed for remedy in report.remedies if remedy.setting in ("surge.enabled", "steer.enabled")]
    if not found.outages_spared and max(offered, default=0) >= found.more_moves:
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
    """Return the notes that the first two lines have not told."""
    found = [note for note in report.notes if not (report.idle and note == report.idle.message)]
    if report.drain and report.drain.cordoned and report.drain.empty != report.drained:
        nodes = " ".join(report.drain.cordoned)
        found.append(f"The same command goes on with the drain. To let pods in again: kubectl uncordon {nodes}")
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
        return f"{move.to} (expected)"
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
    """Promise a number of moves only where a plan has shown it."""
    if not remedy.tried:
        return f"Concerns {counted(remedy.pods, 'pod')}"
    if not remedy.freed:
        return f"Concerns {counted(remedy.pods, 'pod')}, but frees none by itself"
    return f"Frees {counted(remedy.freed, 'pod')}"


def concerned(remedy: Remedy, most: int = 3) -> str:
    """Name the remedy's workloads. A list that was cut has no true count."""
    if len(remedy.workloads) < MOST_WORKLOADS:
        return listed(remedy.workloads, most)
    return f"{', '.join(remedy.workloads[:most])} and others"


def enough(report: Report) -> str:
    """Say how few of the blocked pods would have to move, where one of several would do."""
    needed = report.summary.blocked_moves
    shared = sum(bool(pod.node) and not pod.workload.startswith("DaemonSet/") for pod in report.blocked)
    return (
        f"Moving {needed:,} of these pods would be enough."
        if needed and needed < shared and not report.truncated
        else ""
    )


def verdict(move: Move) -> str:
    """Say how a move went, such as 'Ready, landed as expected'. A planned move has no verdict."""
    outcome = move.outcome
    if not outcome:
        return ""
    parts = [_RESULTS[outcome.result]]
    if outcome.helped is False and not outcome.landed_unforeseen:
        return f"{parts[0]}, missed"
    if outcome.landed and move.to and outcome.result != "NotBound":
        parts.append(expectation(move.to, outcome.as_predicted))
    if outcome.helped is False:
        parts.append("did not help")
    return ", ".join(parts)


def went_wrong(move: Move) -> bool:
    outcome = move.outcome
    return outcome is not None and (outcome.result not in ("Ready", "Removed") or outcome.landed_unforeseen)


def expectation(expected_node: str, as_predicted: bool | None) -> str:
    """Nodes that tie are all expected, so a replacement on any of them has landed as expected."""
    return "landed as expected" if as_predicted else f"expected on {expected_node}"
