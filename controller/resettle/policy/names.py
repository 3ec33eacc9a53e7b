"""Names the policies of one file, so that --name can pick each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from resettle.files.documents import Document
from resettle.policy.schema import Policy


@dataclass(frozen=True)
class Found:
    policy: Policy
    document: Document
    # What may tell it from another upstream policy of the same name: its namespace, and its place in its object.
    qualifiers: tuple[str, str] = ("", "")


def named_apart(found: Sequence[Found]) -> list[Policy]:
    qualifiers: dict[tuple[str, int], set[str]] = defaultdict(set)
    for each in found:
        for index, qualifier in enumerate(each.qualifiers):
            qualifiers[each.policy.name, index].add(qualifier)
    policies: dict[str, Policy] = {}
    for each in found:
        name = each.policy.name
        for index, qualifier in enumerate(each.qualifiers):
            # One with no qualifier may be a copy of the other, so that is refused.
            alike = qualifiers[each.policy.name, index]
            if len(alike) > 1 and "" not in alike:
                name += "-" + re.sub("[^a-z0-9]+", "-", qualifier.lower()).strip("-")
        if name in policies:
            raise each.document.error((), f"a second policy is named {name}. Keep one, or use two files.")
        policies[name] = replace(each.policy, name=name)
    return list(policies.values())
