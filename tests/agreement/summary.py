"""The figures of a comparison."""

from collections import Counter
from statistics import mean, median

from resettle.scheduler.scheduler import FILTERS

# No scheduler that the tests can install has NodeDeclaredFeatures.
COMPARED_FILTERS = [name for name in FILTERS if name != "NodeDeclaredFeatures"]
REFUSERS = (*COMPARED_FILTERS, "NominatedPods")


def sole_refusals(comparisons):
    """For each filter, in how many attempts it alone kept the pod off some node, and the scheduler agreed."""
    counts = Counter(dict.fromkeys(REFUSERS, 0))
    for each in comparisons:
        if not each.differences and not each.sampled:
            refusers = [
                {check.plugin for check in each.placement.filters if not check.allowed[node]}
                for node in range(len(each.placement.feasible))
            ]
            counts.update({next(iter(plugins)) for plugins in refusers if len(plugins) == 1})
    return counts


def _share(comparisons, condition):
    number = sum(map(condition, comparisons))
    return f"{number} ({number / len(comparisons):.1%})"


def _landings(placed):
    yield "  among the winners", _share(placed, lambda each: each.attempt.node in each.winners)
    yield "  among the best", _share(placed, lambda each: each.attempt.node in each.best)
    yield "  with a single winner", _share(placed, lambda each: len(each.winners) == 1)
    for name in ("feasible", "winners", "best"):
        sizes = [len(getattr(each, name)) for each in placed]
        yield f"  {name}: mean, median, most", f"{mean(sizes):.2f}, {median(sizes):g}, {max(sizes)}"


def figures(comparisons):
    """Rows of a name and a value."""
    placed = [each for each in comparisons if each.attempt.node]
    refused = [each for each in comparisons if not each.attempt.node]
    yield "attempts", len(comparisons)
    yield "  with any difference", sum(bool(each.differences) for each in comparisons)
    yield "  node scores compared", sum(len(points) for each in placed for points in each.attempt.scores.values())
    yield "refused", len(refused)
    yield "  that the model calls schedulable", sum(bool(each.feasible) for each in refused)
    yield "placed", len(placed)
    yield "  that the model calls unschedulable", sum(not each.feasible for each in placed)
    groups = {
        "placed, with all feasible nodes scored": [each for each in placed if not each.sampled],
        "placed, with a sample scored": [each for each in placed if each.sampled],
    }
    for name, group in groups.items():
        if group:
            yield name, len(group)
            yield from _landings(group)
    yield "attempts in which a node was refused only by", ""
    yield from ((f"  {name}", count) for name, count in sole_refusals(comparisons).items())
