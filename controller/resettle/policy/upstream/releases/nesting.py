"""Finds the chart's values within a parent chart's, or within the settings of a tool that resettle does not know."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from resettle.files.documents import Document, FieldPath
from resettle.policy.upstream.helm import HELM_KEY
from resettle.policy.upstream.releases.release import mentions_policy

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
    value = document.value
    if isinstance(value, dict) and HELM_KEY in value:
        yield Nested(document, path)
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            # An exported object has a copy of itself in an annotation, and may have one in its status.
            if isinstance(item, dict | list | str) and step not in ("metadata", "status"):
                yield from nested_values(document.part(step), (*path, step))
    elif isinstance(value, str) and path and "values" in str(path[-1]).lower() and mentions_policy(value):
        for inner in document.embedded():
            yield from (replace(nested, in_text=True) for nested in nested_values(inner, path))
