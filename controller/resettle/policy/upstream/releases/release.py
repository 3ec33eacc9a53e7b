"""One release of a chart, whatever tool installs it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.documents import Document
from resettle.policy.upstream.flags import DRY_RUN
from resettle.policy.upstream.helm import HELM_KEY
from resettle.policy.upstream.releases.layers import Layer
from resettle.policy.upstream.running import Running


@dataclass(eq=False)
class Release:
    document: Document
    # As messages name it, such as HelmRelease descheduler.
    label: str
    name: str = ""
    namespace: str = ""
    # Its values. A later layer wins.
    layers: list[Layer] = field(default_factory=list)
    # What the tool adds to the values, such as a patch.
    running: Running = field(default_factory=Running)
    # Whether it is known to be upstream's by a name. Otherwise only its values can tell.
    names_upstream: bool = True
    # Whether these are only values, so that whatever installs them is not known.
    only_values: bool = False
    # Why its values cannot be read.
    error: InputError | None = None
    # The plain values files among its layers.
    files: list[Document] = field(default_factory=list)


def names_upstream(*names: str) -> bool:
    return any("descheduler" in name.lower() for name in names)


def is_upstream_repository(url: str) -> bool:
    return bool(re.search(r"github\.com[:/]kubernetes-sigs/descheduler(\.git)?/?$", url))


def may_concern_upstream(text: str) -> bool:
    """For a patch or values that nothing ties to a release."""
    return names_upstream(text) or "suspend" in text or bool(DRY_RUN.search(text))


def mentions_policy(value: Any) -> bool:
    """Other charts' values are never parsed, so that a template or a mistake in them does no harm."""
    return HELM_KEY in (value if isinstance(value, str) else json.dumps(value))


def check_count(releases: list[Release]) -> None:
    if len(releases) > limits.RELEASES:
        cause = f"the file has more than the limit of {limits.RELEASES} releases of the descheduler's chart."
        raise releases[-1].document.error((), cause)


def wraps_policy(value: Any) -> bool:
    """Whether the values of a chart other than upstream's hold a whole policy file."""
    return "DeschedulerPolicy" in json.dumps(value)
