"""What the reader of a plan should know about its reach."""

from resettle.planning.simulation import Simulation
from resettle.wording import counted

_MOST_UNREADABLE = 5


def notes(simulation: Simulation) -> tuple[str, ...]:
    snapshot = simulation.snapshot
    found = list(snapshot.notes)
    for rule in simulation.rules:
        found += rule.strategy.notes()
    unreadable = sorted(snapshot.unreadable.items())
    for (kind, key), problem in unreadable[:_MOST_UNREADABLE]:
        found.append(f"{kind} {key} could be read only in part ({problem}). No move depends on it.")
    if len(unreadable) > _MOST_UNREADABLE:
        found.append(f"The same goes for {counted(len(unreadable) - _MOST_UNREADABLE, 'more object')}.")
    # Two profiles with the same strategy give the same note.
    return tuple(dict.fromkeys(found))
