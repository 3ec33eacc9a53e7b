"""The report for a ticket or a pull request, in GitHub's dialect of Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from resettle.report import phrases
from resettle.report.groups import advice_groups, blocked_groups, grouped, move_groups
from resettle.report.headline import headline, other_goals
from resettle.report.next_step import is_ending_told, next_step
from resettle.report.value import Advice, Blocked, Move, Remedy, Report
from resettle.wording import listed, printable

# Trackers limit a ticket's length: GitHub to 65,536 characters.
_WORKLOADS = 30
_REPLICAS = 4
_OBJECTS = 10
_REMEDIES = 10
# Inline markup, what would become a link or an emoji, and what would start a list.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//|[a-z0-9_+-]+:)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )", re.IGNORECASE)


def write(report: Report, stream: TextIO) -> None:
    page = "\n\n".join(_blocks(report)) + "\n"
    encoding = getattr(stream, "encoding", None) or "utf-8"
    stream.write(page.encode(encoding, "xmlcharrefreplace").decode(encoding))


def _text(words: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", printable(words).strip())


def _blocks(report: Report) -> Iterator[str]:
    summary = report.summary
    headings = phrases.headings(report)
    yield f"## {_text(phrases.title(report))}"
    yield f"**{_text(headline(report))}** {_text(phrases.extent(report))}."
    yield _text(str(next_step(report)))
    if report.run and not is_ending_told(report):
        yield _text(phrases.ending(report.run))
    for phrase in (other_goals, phrases.downtime, phrases.lost_data, phrases.discarded, phrases.gains):
        if words := phrase(report):
            yield _text(words)
    if report.damage:
        yield f"### Damage ({len(report.damage):,})"
        yield "\n".join(f"- {_text(phrases.what_happened(damage))}" for damage in report.damage)
    if summary.moves:
        moves, more_moves = move_groups(report.moves, _WORKLOADS)
        yield f"### {headings.moves} ({summary.moves:,})"
        yield from _table(["Workload", "Strategy", "Pods", "Why"], [row for group in moves for row in _moves(group)])
        yield from _left_out([move.strategy for move in more_moves])
    if report.run and report.run.taken_back:
        yield f"### Taken back ({report.run.taken_back:,})"
        yield "\n".join(f"- {_text(phrases.why_taken_back(entry))}" for entry in report.taken_back[:_WORKLOADS])
        yield from _left_out([entry.strategy for entry in report.taken_back[_WORKLOADS:]])
    if summary.blocked:
        blocked, more_blocked = blocked_groups(report.blocked, _WORKLOADS)
        yield f"### {headings.blocked} ({summary.blocked:,})"
        columns = ["Workload", "Strategy", "Pods", "Reason", "What is wrong", "What is in the way"]
        yield from _table(columns, [_blocked(group) for group in blocked])
        yield from _left_out([pod.reason for pod in more_blocked])
    if report.remedies:
        yield f"### {headings.remedies}"
        for remedy in report.remedies[:_REMEDIES]:
            yield from _remedy(remedy)
        yield from _left_out([remedy.reason for remedy in report.remedies[_REMEDIES:]])
    if summary.advice:
        yield f"### Advice ({summary.advice:,})"
        for entries in advice_groups(report.advice):
            yield from _advice(entries)
    if notes := phrases.notes(report):
        yield "### Notes"
        yield "\n".join(f"- {_text(note)}" for note in notes)


def _table(columns: list[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        yield "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows])


def _left_out(kinds: Sequence[str]) -> Iterator[str]:
    if kinds:
        yield f"And {len(kinds):,} more: {_text(phrases.count_each(kinds))}. `-o html` and `-o json` list them all."


def _moves(moves: list[Move]) -> list[list[str]]:
    names = [_text(f"{moves[0].namespace}/{moves[0].workload}"), _text(moves[0].strategy)]
    rows = [
        [
            *names,
            "; ".join(map(_move, alike)),
            _text(f"{alike[0].message}. {phrases.no_surge(alike[0])}".removesuffix(". ")),
        ]
        for alike in grouped(moves[:_REPLICAS], lambda move: move.message)
    ]
    if len(moves) > _REPLICAS:
        rows[-1][2] += f"; and {len(moves) - _REPLICAS:,} more"
    return rows


def _move(move: Move) -> str:
    words = _text(f"{move.pod} from {move.source} to {phrases.destination(move)}")
    if move.outcome and phrases.went_wrong(move):
        words += f", **{_text(phrases.verdict(move))}** ({_text(move.outcome.message)})"
    elif move.outcome:
        words += f", {_text(phrases.verdict(move))}"
    if move.downtime:
        words += ", **downtime**"
    return ", ".join([words, *map(_text, phrases.details(move))])


def _blocked(pods: list[Blocked]) -> list[str]:
    first = pods[0]
    names = listed((pod.pod for pod in pods), _REPLICAS)
    further = (f"Also {obstacle.reason}: {obstacle.message}" for obstacle in first.further_obstacles)
    in_the_way = " ".join([first.message, *further])
    cells = [f"{first.namespace}/{first.workload}", first.strategy, names, first.reason, first.violation, in_the_way]
    return [_text(cell) for cell in cells]


def _remedy(remedy: Remedy) -> Iterator[str]:
    words = _text(f"{remedy.cause} {remedy.message}")
    yield f"**{phrases.what_it_frees(remedy)}**, in {_text(phrases.concerned(remedy))}. {words}"
    if warning := phrases.given_up(remedy):
        yield _text(warning)
    yield from _code(remedy.snippet, "yaml" if remedy.setting else "sh")


def _advice(entries: list[Advice]) -> Iterator[str]:
    advice = entries[0]
    yield f"**{advice.code}**: {_text(advice.object)}. {_text(advice.message)} **Fix:** {_text(advice.fix)}"
    yield from _code(advice.snippet, "yaml")
    if len(entries) > 1:
        yield f"Likewise {_text(listed((entry.object for entry in entries[1:]), _OBJECTS))}."


def _code(snippet: str | None, language: str) -> Iterator[str]:
    if snippet:
        # The fence must be longer than any run of backticks inside it, or the snippet could end its own block.
        longest = max(map(len, re.findall("`+", snippet)), default=0)
        fence = "`" * max(3, longest + 1)
        yield "\n".join([f"{fence}{language}", *map(printable, snippet.splitlines()), fence])
