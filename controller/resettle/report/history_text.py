"""A history for the terminal."""

from typing import TextIO

from resettle.model.pod_moves import PodMove
from resettle.report import phrases
from resettle.report.history import History, Stay
from resettle.report.screen import Screen
from resettle.wording import counted

_MOST_MOVES = 30
_STYLES = {"Done": "green", "Failed": "bold red", "Unknown": "yellow", "TakenBack": "yellow"}


def write(history: History, stream: TextIO) -> None:
    screen = Screen(stream)
    subject = "/".join(filter(None, [history.namespace, history.pod or history.workload]))
    whose = f" of {history.workload}" if history.pod else ""
    moves = counted(len(history.moves), "move") if history.moves else "no move"
    screen.line((subject, "bold"), f"{whose}: {moves} on record.")

    if history.moves:
        screen.heading("Moves, the newest first")
    for move in history.moves[:_MOST_MOVES]:
        _move(screen, move)
    if older := len(history.moves[_MOST_MOVES:]):
        screen.line((f"and {older:,} older, which -o json lists. Or name a workload or a pod.", "dim"), indent=2)

    if history.stays:
        screen.heading("Why misplaced pods of its workload stay" if history.pod else "Why misplaced pods stay")
    for stay in history.stays:
        _stay(screen, stay)

    screen.notes(history.notes)


def in_one_sentence(move: PodMove) -> str:
    spec = move.spec
    status = move.status
    start = f"On {phrases.when(spec.started_at)} {move.asked_by}"
    if status.outcome in ("TakenBack", "NotEvicted"):
        return f"{start} began to move {spec.pod} from {spec.source}, and left it there."
    verb = "began to move" if status.outcome in (None, "Unknown") else "moved"
    landing = f" to {status.node}, as {status.replacement}" if status.node else ""
    state = "" if status.phase == "Done" else f", phase {status.phase}"
    return f"{start} {verb} {spec.pod} from {spec.source}{landing} ({spec.strategy}{state})."


def _move(screen: Screen, move: PodMove) -> None:
    spec = move.spec
    status = move.status
    phase = (status.phase, _STYLES.get(status.phase, "cyan"))
    screen.line(f"{phrases.when(spec.started_at)}  ", (spec.workload, "bold"), "  ", phase, indent=2, hang=4)
    screen.line(f"{spec.pod} on {spec.source}{_fate(move, screen.arrow)}", indent=4, hang=2)
    screen.line("Why: ", (spec.strategy, "cyan"), f": {spec.violation}", indent=4, hang=2)
    if status.message:
        screen.line(f"Outcome: {status.message}", indent=4, hang=2)
    who = "Eviction held by the drain guard" if move.is_held else f"Policy {spec.policy}, run {spec.run}"
    screen.line((f"{who}: {', '.join(_how(move))}", "dim"), indent=4, hang=2)


def _fate(move: PodMove, arrow: str) -> str:
    status = move.status
    if status.outcome in ("TakenBack", "NotEvicted"):
        return " was not evicted"
    if status.outcome == "Removed":
        return " was removed"
    if status.node:
        return f" {arrow} {status.replacement} on {status.node}"
    if status.replacement:
        return f" {arrow} {status.replacement}, with no node"
    return f" {arrow} no replacement is known"


def _how(move: PodMove) -> list[str]:
    spec = move.spec
    facts = ["surge" if spec.method == "Surge" else "eviction"]
    if spec.steered:
        facts.append("steered")
    if spec.downtime:
        facts.append("downtime")
    if spec.expected_node:
        as_expected = move.status.as_predicted or move.status.node == spec.expected_node
        facts.append(phrases.expectation(spec.expected_node, as_expected))
    return [*facts, *phrases.costs(spec.chance, list(spec.discards))]


def _stay(screen: Screen, stay: Stay) -> None:
    seen = (f"  as of {phrases.when(stay.seen_at)}", "dim")
    screen.line((stay.workload, "bold"), "  ", (stay.reason, "yellow"), seen, indent=2, hang=4)
    screen.line(stay.message, indent=4)
