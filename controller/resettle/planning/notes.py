"""What the reader of a plan should know about its reach."""

from resettle.planning.decider import Decider
from resettle.wording import counted

_MOST_UNREADABLE = 5


def notes(decider: Decider) -> list[str]:
    snapshot = decider.snapshot
    found = [f"Nothing is evicted for now: {decider.allowance.outage}."] if decider.allowance.outage else []
    found += snapshot.notes
    found += [note for rule in decider.rules for note in rule.strategy.notes()]
    unreadable = sorted(snapshot.unreadable.items())
    for (kind, key), problem in unreadable[:_MOST_UNREADABLE]:
        found.append(f"{kind} {key} could be read only in part ({problem}). No move depends on it.")
    if len(unreadable) > _MOST_UNREADABLE:
        found.append(f"The same goes for {counted(len(unreadable) - _MOST_UNREADABLE, 'more object')}.")
    return list(dict.fromkeys(found))
