"""An explanation for the terminal."""

from typing import TextIO

from resettle.report.explanation import Explanation, NodeGroup, WorkloadExplanation
from resettle.report.history_text import in_one_sentence
from resettle.report.screen import Screen
from resettle.wording import capitalized, counted, listed

_MOST_GROUPS = 10
_MOST_PODS = 20


def write(explanation: Explanation | WorkloadExplanation, stream: TextIO) -> None:
    screen = Screen(stream)
    if isinstance(explanation, WorkloadExplanation):
        _workload(screen, explanation)
    else:
        _pod(screen, explanation)


def _workload(screen: Screen, explanation: WorkloadExplanation) -> None:
    pods = explanation.pods
    moving = sum(fate.moves for fate in pods)
    blocked = sum(fate.reason is not None for fate in pods)
    fates = f"{moving:,} would move" if moving else "no move would start"
    if blocked:
        stuck = f"{blocked:,} {'is' if blocked == 1 else 'are'} misplaced and cannot move"
        fates = f"{fates}, and {stuck}" if moving else stuck
    words = f" has {counted(len(pods), 'pod')}. Under the policy {explanation.policy}, {fates}."
    screen.line((f"{explanation.namespace}/{explanation.workload}", "bold"), words)
    for fate in pods[:_MOST_PODS]:
        if fate.reason:
            screen.line((f"{fate.reason}: ", "yellow"), fate.verdict, indent=2, hang=2)
        else:
            place = f" on {fate.node}" if fate.node else ""
            screen.line(f"{fate.pod}{place}: {fate.verdict}", indent=2, hang=2)
    if rest := len(pods[_MOST_PODS:]):
        screen.line((f"and {rest:,} more, which -o json lists.", "dim"), indent=2)
    screen.heading("The first of them in detail")
    _pod(screen, explanation.example)


def _pod(screen: Screen, explanation: Explanation) -> None:
    _top(screen, explanation)
    _section(screen, "Recent moves of its workload", _recent_moves(explanation))
    _section(screen, "Rules it breaks", _violations(explanation), if_empty="None.")
    _section(screen, "What protects it", _capitalized(explanation.protections), if_empty="Nothing.")
    _section(screen, "Freezes, holds and back-offs", _capitalized(explanation.holds))
    _section(screen, "PodDisruptionBudgets", _budgets(explanation), if_empty="None covers it.")
    _section(screen, "Volumes", _volumes(explanation, screen.arrow))
    if explanation.nodes:
        whose = "its replacement" if explanation.node else "it"
        fitting = [group for group in explanation.nodes if group.fits]
        others = [group for group in explanation.nodes if not group.fits]
        _section(screen, f"Nodes that fit {whose}", _rows(fitting), if_empty="None.")
        _section(screen, "Nodes that do not", _rows(others))
    _section(screen, "Notes", explanation.notes)


def _top(screen: Screen, explanation: Explanation) -> None:
    name = f"{explanation.namespace}/{explanation.pod}"
    place = f"on {explanation.node}" if explanation.node else "with no node"
    screen.line((name, "bold"), f" of {explanation.workload}, {explanation.phase} {place}, policy {explanation.policy}")
    if explanation.blocked:
        screen.line((f"{explanation.blocked.reason}: ", "yellow"), explanation.verdict)
        for obstacle in explanation.blocked.further_obstacles:
            screen.line("Also ", (obstacle.reason, "yellow"), f": {obstacle.message}")
    else:
        screen.line(explanation.verdict)


def _section(screen: Screen, title: str, lines: list[str], if_empty: str = "") -> None:
    if not lines and not if_empty:
        return
    screen.line()
    screen.line((title, "bold"))
    for line in lines or [if_empty]:
        screen.line(line, indent=2, hang=2)


def _capitalized(sentences: list[str]) -> list[str]:
    return [capitalized(each) for each in sentences]


def _recent_moves(explanation: Explanation) -> list[str]:
    if not explanation.recent_moves:
        return []
    more = f"For more: resettle history {explanation.namespace}/{explanation.workload}"
    return [*map(in_one_sentence, explanation.recent_moves), more]


def _violations(explanation: Explanation) -> list[str]:
    lines = []
    for rule in explanation.violations:
        hard = " (hard)" if rule.hard else ""
        lines.append(f"{rule.strategy}{hard}: {rule.message}")
    return lines


def _budgets(explanation: Explanation) -> list[str]:
    lines = []
    for budget in explanation.budgets:
        counts = f"{budget.healthy} healthy, {budget.needed} needed"
        lines.append(f"{budget.name} ({budget.rule}): {counts}, so {budget.disruptions_allowed} may go")
    return lines


def _volumes(explanation: Explanation, arrow: str) -> list[str]:
    lines = []
    for volume in explanation.volumes:
        line = f"claim {volume.claim}"
        if volume.volume:
            line += f" {arrow} volume {volume.volume}"
        if volume.reach:
            line += f" {arrow} {volume.reach}"
        if volume.storage_class:
            line += f" (class {volume.storage_class})"
        lines.append(line)
    return lines


def _rows(groups: list[NodeGroup]) -> list[str]:
    if not groups:
        return []
    # Plugins that score all nodes alike explain nothing.
    plugins = [name for name in groups[0].scores if len({group.scores[name] for group in groups}) > 1]
    rows = []
    for group in groups[:_MOST_GROUPS]:
        facts = [group.why, "could be chosen" if group.could_win else ""]
        if group.score is not None:
            parts = ", ".join(f"{name} {group.scores[name]}" for name in plugins)
            facts.append(f"score {group.score}" + (f" ({parts})" if parts else ""))
        rows.append(f"{listed(group.nodes)}: {'; '.join(filter(None, facts))}")
    if rest := groups[_MOST_GROUPS:]:
        rows.append(f"{counted(sum(len(group.nodes) for group in rest), 'more node')}, which -o json lists.")
    return rows
