"""Writes the report for a terminal: the headline, the next step, the moves, what stays and why, and advice."""

from collections.abc import Sequence
from typing import TextIO

from resettle.report import phrases
from resettle.report.groups import advice_groups, blocked_groups, grouped, move_groups
from resettle.report.headline import headline, other_goals
from resettle.report.next_step import NO_INVOCATION, Invocation, is_ending_told, next_step
from resettle.report.screen import Piece, Screen
from resettle.report.value import Advice, Blocked, Move, Remedy, Report
from resettle.wording import listed

# How many of each are shown.
_WORKLOADS = 12
_REPLICAS = 4
_REMEDIES = 8
# The most that a line of a snippet is indented, so that a narrow terminal has room left for its text.
_DEEPEST = 16
_THE_REST = "Not everything is shown. -o html, -o json and -o yaml list it all, and plan -n NAMESPACE narrows a plan."


def write(report: Report, stream: TextIO, invocation: Invocation = NO_INVOCATION) -> None:
    screen = Screen(stream)
    summary = report.summary
    headings = phrases.headings(report)
    moves, more_moves = move_groups(report.moves, _WORKLOADS)
    blocked, more_blocked = blocked_groups(report.blocked, _WORKLOADS)
    advice = advice_groups(report.advice)
    more_remedies = report.remedies[_REMEDIES:]
    with_cause = not report.drained  # In a drain, every pod has the same one.
    _top(screen, report, invocation)

    _heading(screen, "Damage", len(report.damage), len(report.damage))
    for damage in report.damage:
        screen.line(phrases.what_happened(damage), indent=2, hang=2)

    _heading(screen, headings.moves, summary.moves, len(report.moves))
    for replicas in moves:
        _moves(screen, replicas, with_cause)
    _left_out(screen, [move.strategy for move in more_moves])

    _heading(screen, "Taken back", report.run.taken_back if report.run else 0, len(report.taken_back))
    for entry in report.taken_back[:_WORKLOADS]:
        screen.line(phrases.why_taken_back(entry), indent=2, hang=2)
    _left_out(screen, [entry.strategy for entry in report.taken_back[_WORKLOADS:]])

    _heading(screen, headings.blocked, summary.blocked, len(report.blocked))
    if enough := phrases.enough(report):
        screen.line((enough, "dim"), indent=2)
    for pods in blocked:
        _blocked(screen, pods, with_cause)
    _left_out(screen, [pod.reason for pod in more_blocked])

    _heading(screen, headings.remedies, len(report.remedies), len(report.remedies))
    for remedy in report.remedies[:_REMEDIES]:
        _remedy(screen, remedy, invocation)
    _left_out(screen, [remedy.reason for remedy in more_remedies])

    _heading(screen, "Advice", summary.advice, len(report.advice))
    for entries in advice:
        _advice(screen, entries)

    notes = [invocation.on_cluster(note) if ": kubectl uncordon" in note else note for note in phrases.notes(report)]
    more_replicas = any(size > _REPLICAS for size in [*map(len, moves), *map(len, blocked), *map(len, advice)])
    if more_moves or more_blocked or more_remedies or more_replicas:
        notes = [*notes, _THE_REST]
    screen.notes(notes)


def _top(screen: Screen, report: Report, invocation: Invocation) -> None:
    """The first two lines stay whole in a pipe, so that `head -2` gives what happened and what to do next."""
    failed = report.run is not None and report.run.result != "Completed"
    screen.line((headline(report), "bold red" if report.damage else "bold"), wrap=screen.is_terminal)
    step = next_step(report, invocation)
    style = "bold red" if failed else ""
    if step.command and screen.is_terminal and len(str(step)) > screen.width:
        screen.line((step.before_command, style))
        screen.line((step.command, "cyan"), indent=2, wrap=False)
    else:
        screen.line((step.before_command, style), (f" {step.command}", "cyan"), wrap=screen.is_terminal)
    screen.line()
    screen.line((f"{phrases.title(report)}: {phrases.extent(report)}", "dim"))
    if report.run and not is_ending_told(report):
        screen.line((phrases.ending(report.run), style or "dim"))
    if goals := other_goals(report):
        screen.line(goals)
    for warning in filter(None, (phrases.downtime(report), phrases.lost_data(report))):
        screen.line((warning, "red"))
    if warning := phrases.discarded(report):
        screen.line((warning, "yellow"))
    if gains := phrases.gains(report):
        screen.line((gains, "cyan"))


def _heading(screen: Screen, words: str, total: int, present: int) -> None:
    if total:
        count = f"{total:,}" if present == total else f"{total:,}, {present:,} listed"
        screen.heading(words, f" ({count})")


def _left_out(screen: Screen, kinds: Sequence[str]) -> None:
    if kinds:
        screen.line((f"and {len(kinds):,} more: {phrases.count_each(kinds)}", "dim"), indent=2, hang=2)


def _moves(screen: Screen, moves: list[Move], with_cause: bool) -> None:
    first = moves[0]
    shown = moves[:_REPLICAS]
    screen.line((f"{first.namespace}/{first.workload}", "bold"), "  ", (first.strategy, "cyan"), indent=2, hang=4)
    # One very long name must not push the others' nodes off the line.
    column = min(max(len(move.pod) for move in shown), screen.width // 2)
    for alike in grouped(shown, lambda move: move.message):
        for move in alike:
            _move(screen, move, column)
        # The others break the same rule, and differ only in a node or a count.
        if with_cause and alike[0] is first:
            screen.line((first.message, "dim"), indent=6)
    for why in dict.fromkeys(filter(None, map(phrases.no_surge, shown))):
        screen.line((why, "dim"), indent=6)
    if len(moves) > len(shown):
        screen.line((f"and {len(moves) - len(shown):,} more of this workload", "dim"), indent=4)


def _move(screen: Screen, move: Move, column: int) -> None:
    wrong = phrases.went_wrong(move)
    pieces: list[Piece] = [f"{move.pod:<{column}}  {move.source} {screen.arrow} ", (phrases.destination(move), "green")]
    if move.outcome:
        pieces.append((f"  {phrases.verdict(move)}", "bold red" if wrong else ""))
    if move.downtime:
        pieces.append(("  downtime", "bold red"))
    pieces += [(f"  {method}", "cyan") for method in phrases.methods(move)]
    pieces += [(f"  {cost}", "yellow") for cost in phrases.costs(move.chance, move.discards)]
    screen.line(*pieces, indent=4, hang=2)
    if wrong and move.outcome and move.outcome.message:
        screen.line((move.outcome.message, "red"), indent=6)


def _blocked(screen: Screen, pods: list[Blocked], with_cause: bool) -> None:
    first = pods[0]
    workload = (f"{first.namespace}/{first.workload}", "bold")
    screen.line(workload, "  ", (first.strategy, "cyan"), "  ", (first.reason, "yellow"), indent=2, hang=4)
    if with_cause:
        screen.line((first.violation, "dim"), indent=4)
    screen.line(first.message, indent=4)
    for obstacle in first.further_obstacles:
        screen.line("Also ", (obstacle.reason, "yellow"), f": {obstacle.message}", indent=4)
    if len(pods) > 1:
        screen.line(f"Likewise {listed((pod.pod for pod in pods[1:]), _REPLICAS - 1)}.", indent=4)


def _remedy(screen: Screen, remedy: Remedy, invocation: Invocation) -> None:
    screen.line((phrases.what_it_frees(remedy), "bold"), "  ", (remedy.reason, "yellow"), indent=2, hang=4)
    screen.line(f"{remedy.cause} {remedy.message}".strip(), indent=4)
    screen.line((f"In {phrases.concerned(remedy)}.", "dim"), indent=4)
    if warning := phrases.given_up(remedy):
        screen.line((warning, "yellow"), indent=4)
    lines = (remedy.snippet or "").splitlines()
    if invocation.policy is not None and remedy.overrides:
        lines = [invocation.plan(remedy)]
    elif not remedy.setting:
        lines = [line if line.endswith("\\") else invocation.on_cluster(line) for line in lines]
    for line in lines:
        screen.line((line, "cyan"), indent=6, wrap=False)


def _advice(screen: Screen, entries: list[Advice]) -> None:
    advice = entries[0]
    screen.line((advice.object, "bold"), "  ", (advice.code, "magenta"), indent=2, hang=4)
    screen.line(advice.message, indent=4)
    screen.line(("Fix: ", "green"), advice.fix, indent=4)
    for line in (advice.snippet or "").splitlines():
        # A value that is wrapped onto a deeper line is still the same YAML.
        words = line.lstrip(" ")
        screen.line((words, "cyan"), indent=6 + min(len(line) - len(words), _DEEPEST), hang=2)
    if len(entries) > 1:
        screen.line(f"Likewise {listed((entry.object for entry in entries[1:]), _REPLICAS - 1)}.", indent=4)
