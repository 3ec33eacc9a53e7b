"""Cuts a finished report down to some namespaces, so that it can be handed to their team.

A stored report has only sentences. They name another namespace's objects as namespace/name, so a sentence that has such
a name is left out.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from resettle.report.phrases import stays
from resettle.report.value import MOST_WORKLOADS, Advice, Blocked, Move, Remedy, Report, Run, TakenBack
from resettle.wording import counted

# The prefix of a label or a taint is a domain with a dot in it, which no namespace's name has.
_KEY = re.compile(r"(?<![\w./-])([a-z0-9][a-z0-9-]*)/\w")
# Notes and a run's ending quote the API server, which has its own ways to name a namespace.
_SPEAKS_OF_NAMESPACE = re.compile(r'namespace|"', re.IGNORECASE)
_SHARED = "Its counts also cover other namespaces."
_WITHHELD = "The details concern another namespace."


def narrowed(report: Report, namespaces: list[str]) -> Report:
    """What cannot be told apart by namespace is left out, apart from the nodes and the run's result."""
    moves = [_move(move, namespaces) for move in report.moves if move.namespace in namespaces]
    blocked = [_blocked(pod, namespaces) for pod in report.blocked if pod.namespace in namespaces]
    taken_back = [_taken_back(entry, namespaces) for entry in report.taken_back if entry.namespace in namespaces]
    advice = [_advice(entry, namespaces) for entry in report.advice if _namespace_of(entry.object) in namespaces]
    by_strategy = Counter(entry.strategy for entries in (moves, blocked) for entry in entries)
    summary = replace(
        report.summary,
        violations=len(moves) + len(blocked),
        moves=len(moves),
        blocked=len(blocked),
        advice=len(advice),
        by_strategy={name: by_strategy[name] for name in report.summary.by_strategy},
        by_reason=dict(sorted(Counter[str](pod.reason for pod in blocked).items())),
        remaining={},
        downtime_moves=sum(move.downtime for move in moves),
        blocked_moves=report.summary.blocked_moves if len(blocked) == report.summary.blocked else None,
    )
    return replace(
        report,
        namespaces=namespaces,
        summary=summary,
        moves=moves,
        blocked=blocked,
        taken_back=taken_back,
        advice=advice,
        damage=[entry for entry in report.damage if entry.namespace in namespaces],
        skew=[entry for entry in report.skew if entry.namespace in namespaces],
        remedies=list(_remedies(report.remedies, namespaces)),
        notes=_notes(report.notes, namespaces),
        goals=[],
        idle=None,
        with_surge_and_steer=None,
        run=_run(report.run, len(taken_back), namespaces) if report.run else None,
    )


def _names_another(text: str, namespaces: list[str]) -> bool:
    return any(name not in namespaces for name in _KEY.findall(text))


def _may_concern_another(text: str, namespaces: list[str]) -> bool:
    return _names_another(text, namespaces) or bool(_SPEAKS_OF_NAMESPACE.search(text))


def _told(text: str, namespaces: list[str]) -> str:
    return _WITHHELD if _names_another(text, namespaces) else text


def _notes(notes: list[str], namespaces: list[str]) -> list[str]:
    kept = [note for note in notes if not _may_concern_another(note, namespaces)]
    if left_out := len(notes) - len(kept):
        kept.append(f"The whole report has {counted(left_out, 'more note')}, which may concern other namespaces.")
    return kept


def _run(run: Run, taken_back: int, namespaces: list[str]) -> Run:
    is_withheld = _may_concern_another(run.message, namespaces)
    return replace(run, taken_back=taken_back, message="The whole report says why." if is_withheld else run.message)


def _move(move: Move, namespaces: list[str]) -> Move:
    return replace(
        move,
        room_for=move.room_for if move.room_for and _namespace_of(move.room_for) in namespaces else None,
        why_no_surge=move.why_no_surge and _told(move.why_no_surge, namespaces),
        outcome=move.outcome and replace(move.outcome, message=_told(move.outcome.message, namespaces)),
    )


def _blocked(pod: Blocked, namespaces: list[str]) -> Blocked:
    further = [replace(each, message=_told(each.message, namespaces)) for each in pod.further_obstacles]
    if _names_another(pod.message, namespaces):
        pod = replace(pod, message=f"{pod.namespace}/{pod.pod} {stays(pod.node)}. {_WITHHELD}")
    return replace(pod, further_obstacles=further)


def _taken_back(entry: TakenBack, namespaces: list[str]) -> TakenBack:
    return replace(entry, message=_told(entry.message, namespaces))


def _advice(entry: Advice, namespaces: list[str]) -> Advice:
    return replace(entry, message=_told(entry.message, namespaces), fix=_told(entry.fix, namespaces))


def _remedies(remedies: Iterable[Remedy], namespaces: list[str]) -> Iterator[Remedy]:
    for remedy in remedies:
        workloads = [key for key in remedy.workloads if _namespace_of(key) in namespaces]
        if not workloads:
            continue
        is_own = workloads == remedy.workloads and len(workloads) < MOST_WORKLOADS
        sets_for_another = _names_another(" ".join(remedy.overrides).replace("=", " "), namespaces)
        yield replace(
            remedy,
            workloads=workloads,
            cause=remedy.cause if is_own and not _names_another(remedy.cause, namespaces) else "",
            overrides=[] if sets_for_another else remedy.overrides,
            message=remedy.message if workloads == remedy.workloads else f"{remedy.message} {_SHARED}",
            discards=[key for key in remedy.discards if _namespace_of(key) in namespaces],
            snippet=_snippet(remedy, namespaces),
        )


def _snippet(remedy: Remedy, namespaces: list[str]) -> str | None:
    """A setting is pasted whole or not at all. Each command is about one namespace, which is among its arguments."""
    snippet = remedy.snippet or ""
    if remedy.setting:
        return None if _names_another(snippet, namespaces) else remedy.snippet
    commands = re.split(r"(?<=[^\\]\n)", snippet)
    return "".join(command for command in commands if _namespace_of_command(command) in namespaces) or None


def _namespace_of_command(command: str) -> str:
    words = shlex.split(command) or [""]
    return words[words.index("-n") + 1] if "-n" in words else _namespace_of(words[-1])


def _namespace_of(key: str) -> str:
    """A cluster-scoped object gives its kind, which no namespace is named like."""
    return key.partition("/")[0]
