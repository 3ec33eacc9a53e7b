"""What a release means for a policy that the file also holds outright, or in a values file."""

from typing import Any

from resettle.errors import InputError
from resettle.files.documents import Document
from resettle.policy.upstream.helm import HELM_KEY
from resettle.policy.upstream.releases.charts import Chart, charts_of
from resettle.policy.upstream.releases.release import Release
from resettle.policy.upstream.running import Running, doubted, joined, noted
from resettle.policy.upstream.shared import is_blank


def readable_charts(releases: list[Release]) -> list[Chart]:
    """Leaves out the releases that have a mistake."""
    return [chart for release in releases for chart in _charts(release) or ()]


def _charts(release: Release) -> list[Chart] | None:
    try:
        return list(charts_of(release))
    except InputError:
        return None


def passed_over(releases: list[Release], policies: list[Document]) -> Running:
    """What follows for the policies that are read, from the releases that are not."""
    running = Running()
    for release in releases:
        charts = _charts(release)
        if charts is None:
            running |= doubted(f"{release.label} cannot be read, and may be what runs this policy.")
        running |= joined(_as_doubt(chart, policies) for chart in charts or ())
    return running | not_read(releases)


def not_read(releases: list[Release]) -> Running:
    labels = [chart.release.label for chart in readable_charts(releases) if chart.has_policy]
    return noted(*(f"{label} is not read, since the file also has a policy. Give it by itself." for label in labels))


def _as_doubt(chart: Chart, policies: list[Document]) -> Running:
    label = chart.release.label
    running = chart.running().as_doubt(label)
    own = chart.nested.values.get(HELM_KEY).value
    if is_blank(own) or any(_is_part_of(own, policy) for policy in policies):
        return running
    return running | doubted(f"{label} has a {HELM_KEY} that differs from the one that is read.")


def _is_part_of(given: Any, policy: Document) -> bool:
    """A rendered policy also has what the chart adds."""
    if not isinstance(given, dict):
        return False
    return all(is_blank(value) or policy.get(name).value == value for name, value in given.items())


def overridden(alone: Chart, release: Release) -> Running:
    """What follows where a release changes the values file that it takes, so that it may evict more than the file.

    Raises InputError if the two have no policy together.
    """
    chart = next(charts_of(release))
    if not chart.has_policy:
        raise chart.refusal()
    before = alone.running()
    after = chart.running()
    running = Running(suspend=before.suspend)
    if not _has_same_policy(alone.nested.values, chart.nested.values):
        running |= doubted(f"{release.label} changes the {HELM_KEY} of the values file.")
    if before.is_dry_run and not after.is_dry_run:
        running |= doubted(f"{release.label} turns off the dry run of the values file.")
    if before.suspend and not after.suspend:
        running |= doubted(f"{release.label} turns off the suspension of the values file, which is kept.")
    return running


def _has_same_policy(one: Document, other: Document) -> bool:
    first = one.get(HELM_KEY)
    second = other.get(HELM_KEY)
    return _is_part_of(first.value, second) and _is_part_of(second.value, first)
