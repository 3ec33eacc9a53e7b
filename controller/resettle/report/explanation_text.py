"""An explanation for the terminal."""

from typing import TextIO

from resettle.report.explanation import Explanation, NodeGroup
from resettle.report.screen import Screen
from resettle.wording import counted, listed

_MOST_GROUPS = 10


def write(explanation: Explanation, stream: TextIO) -> None:
    screen, it = Screen(stream), explanation

    def section(title: str, lines: list[str], empty: str | None) -> None:
        if lines or empty:
            screen.line()
            screen.line((title, "bold"))
            for line in lines or [empty or ""]:
                screen.line(line, indent=2, hang=2)

    place = f"on {it.node}" if it.node else "with no node"
    screen.line((f"{it.namespace}/{it.pod}", "bold"), f" of {it.workload}, {it.phase} {place}, policy {it.policy}")
    screen.line(*([(f"{it.blocked.reason}: ", "yellow")] if it.blocked else []), it.verdict)
    rules = [f"{rule.strategy}{' (hard)' if rule.hard else ''}: {rule.message}" for rule in it.violations]
    section("Rules it breaks", rules, "None.")
    section("What protects it", [why[0].upper() + why[1:] for why in it.protections], "Nothing.")
    budgets = [
        f"{b.name} ({b.rule}): {b.healthy} healthy, {b.needed} needed, so {b.disruptions_allowed} may go"
        for b in it.budgets
    ]
    section("PodDisruptionBudgets", budgets, "None covers it.")
    volumes = [
        f" {screen.arrow} ".join(filter(None, [f"claim {v.claim}", v.volume and f"volume {v.volume}", v.reach]))
        + (f" (class {v.storage_class})" if v.storage_class else "")
        for v in it.volumes
    ]
    section("Volumes", volumes, None)
    whose = "its replacement" if it.node else "it"
    section(f"Nodes that fit {whose}", _rows([g for g in it.nodes if g.fits]), "None." if it.nodes else None)
    section("Nodes that do not", _rows([group for group in it.nodes if not group.fits]), None)
    section("Notes", it.notes, None)


def _rows(groups: list[NodeGroup]) -> list[str]:
    # Plugins that score all nodes alike explain nothing.
    telling = [name for name in (groups[0].scores if groups else ()) if len({g.scores[name] for g in groups}) > 1]
    rows = []
    for group in groups[:_MOST_GROUPS]:
        facts = [group.why, "could be chosen" if group.could_win else ""]
        if group.score is not None:
            parts = ", ".join(f"{name} {group.scores[name]}" for name in telling)
            facts.append(f"score {group.score}" + (f" ({parts})" if parts else ""))
        rows.append(f"{listed(group.nodes)}: {'; '.join(filter(None, facts))}")
    if rest := groups[_MOST_GROUPS:]:
        rows.append(f"{counted(sum(len(group.nodes) for group in rest), 'more node')}, which -o json lists.")
    return rows
