"""Works out the values that upstream's chart gets in a release, and the policy that comes of them.

If the file also holds a policy outright or in a values file, that one is read, and the release only tells how it runs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from resettle.errors import InputError
from resettle.files.documents import Document, FieldPath, dotted
from resettle.policy.fields import OBJECT_NAME
from resettle.policy.schema import Policy
from resettle.policy.upstream.helm import GIVE_RENDERED, HELM_KEY, read_helm_values, running_by_values, sets_policy
from resettle.policy.upstream.objects import name_of
from resettle.policy.upstream.releases.release import (
    Elsewhere,
    Release,
    Setting,
    check_count,
    is_chart_values,
    mentions_policy,
    merged,
    names_upstream,
    wraps_policy,
)
from resettle.policy.upstream.running import Running, doubted, joined, noted
from resettle.policy.upstream.shared import is_blank
from resettle.wording import listed

# A parent chart has a subchart's values right under its name. These keys are a tool's.
_TOOL_KEY = re.compile(r"(?i)(helm-)?\w*values\w*|helm|spec")


@dataclass(frozen=True)
class Nested:
    values: Document
    # From the outermost values, and on through every text on the way.
    path: FieldPath
    in_text: bool = False

    @property
    def is_subchart(self) -> bool:
        return not self.in_text and all(isinstance(step, str) and not _TOOL_KEY.fullmatch(step) for step in self.path)


def nested_values(document: Document, path: FieldPath = ()) -> Iterator[Nested]:
    """Find the chart's values within a parent chart's, or within the settings of an unknown tool."""
    value = document.value
    if isinstance(value, dict) and HELM_KEY in value:
        yield Nested(document, path)
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            # An exported object has a copy of itself in an annotation, and may have one in its status.
            if isinstance(item, dict | list | str) and step not in ("metadata", "status"):
                yield from nested_values(document.get(step), (*path, step))
    elif isinstance(value, str) and path and "values" in str(path[-1]).lower() and mentions_policy(value):
        for inner in document.embedded():
            yield from (replace(nested, in_text=True) for nested in nested_values(inner, path))


@dataclass(frozen=True)
class Chart:
    release: Release
    nested: Nested
    # The release's whole values, which are a parent chart's if `nested` has a path.
    outer: Document

    @property
    def names(self) -> set[str]:
        """Return what the names of its objects are made from."""
        overrides = [self.nested.values.string(field) for field in ("nameOverride", "fullnameOverride")]
        subchart = [str(step) for step in self.nested.path[-1:]]
        return set(filter(None, ["descheduler", self.release.name, *overrides, *subchart]))

    @property
    def place(self) -> str:
        """Return its key in a parent chart, or the ConfigMap that holds it. That tells it from a namesake."""
        if self.nested.path:
            return str(self.nested.path[-1])
        return name_of(self.release.document)

    @property
    def has_policy(self) -> bool:
        # An index counts in a list that may be among the absent values.
        settings = [layer for layer in self.release.layers if isinstance(layer, Setting)]
        changes_a_list = any("profiles" in layer.path[:-1] for layer in settings)
        return sets_policy(self.nested.values) and not (changes_a_list and self._absent)

    @property
    def _absent(self) -> list[Elsewhere]:
        return [layer for layer in self.release.layers if isinstance(layer, Elsewhere)]

    def policy(self, beside: Running) -> Policy:
        """`beside` is what follows from the rest of the file."""
        # The release's name may be a template.
        name = self.release.name if re.fullmatch(OBJECT_NAME, self.release.name) else ""
        return read_helm_values(self.nested.values, name, self.running() | beside)

    def running(self) -> Running:
        label = self.release.label
        running = running_by_values(self.nested.values, label) | self.release.running
        if self._absent:
            what = listed(layer.what for layer in self._absent)
            running |= doubted(f"{label} also takes values from {what}, which this file lacks.")
        if not all(map(self._has_values_in, self.release.files)):
            running |= doubted(f"A values file has nothing for the chart, so it may not be the one that {label} takes.")
        if not self.nested.is_subchart:
            where = dotted(self.nested.path)
            running |= doubted(
                f"{label} has the chart's values at {where}, and resettle cannot tell what adds to them."
            )
        elif self.nested.path:
            running |= self._as_subchart()
        misplaced = self.outer if self.nested.path else self.outer.get("descheduler")
        if self.nested.is_subchart and running_by_values(misplaced, label).dry_run:
            running |= doubted(f"{label} sets dry-run, but not beside {HELM_KEY}.")
        return running

    def _has_values_in(self, file: Document) -> bool:
        if self.nested.path:
            return self.nested.path[0] in file.value
        return is_chart_values(file.value)

    def _as_subchart(self) -> Running:
        enabled = self.nested.values.get("enabled").value
        where = dotted((*self.nested.path, "enabled"))
        if enabled is False:
            return Running(suspend=True) | noted(f"{where} is false, so the policy is suspended.")
        if enabled not in (None, True):
            return doubted(f"{where} is {str(enabled)[:60]}, which may mean false.")
        return Running()

    def refusal(self) -> InputError:
        """Return the error for a chart that has no policy, which says what to give instead."""
        label = self.release.label
        absent = self._absent
        if not absent and wraps_policy(self.outer.value):
            cause = f"{label} has a policy within the values of a chart that is not upstream's."
            return self.release.document.error((), f"{cause} Give the output of helm template instead.")
        if not absent:
            cause = f"has no profiles, so the chart's own apply, and they vary by version. {GIVE_RENDERED}"
            if HELM_KEY in self.nested.values.value:
                return self.nested.values.error((HELM_KEY,), cause)
            return self.release.document.error((), f"{label} {cause}")
        cause = f"{label} takes its values from {listed((layer.what for layer in absent), 6)}."
        has_more = len(self.release.layers) > 1 or self.release.running.doubts
        if not all(layer.is_values_file for layer in absent):
            remedy = GIVE_RENDERED if has_more else absent[0].remedy or GIVE_RENDERED
        elif has_more:
            how = "them to this file in that order, each" if len(absent) > 1 else "that to this file,"
            remedy = f"Add {how} after a line with ---, so that all the release's settings are read."
        else:
            remedy = absent[0].remedy
        return absent[0].document.error((), f"{cause} {remedy}")


def charts_of(release: Release) -> Iterator[Chart]:
    """A parent chart may have upstream's more than once, and another chart's release has it not at all."""
    if release.error:
        raise release.error
    outer = merged(release.layers, release.document)
    found = list(nested_values(outer))
    if not found and release.names_upstream:
        subcharts = [name for name, value in outer.value.items() if names_upstream(name) and isinstance(value, dict)]
        found = [Nested(outer.get(name), (name,)) for name in subcharts[:1]] or [Nested(outer, ())]
    check_count([release] * len(found))
    for nested in found:
        yield Chart(release, nested, outer)


def readable_charts(releases: list[Release]) -> list[Chart]:
    """Leaves out the releases that have a mistake."""
    return [chart for release in releases for chart in _charts(release) or ()]


def _charts(release: Release) -> list[Chart] | None:
    try:
        return list(charts_of(release))
    except InputError:
        return None


def passed_over(releases: list[Release], policies: list[Document]) -> Running:
    """Return what follows for the policies that are read, from the releases that are not."""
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
    """Return what follows if a release changes its values file, so that it may evict more than the file alone.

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
