"""Reads the values of upstream's Helm chart."""

import json
from typing import Any, Literal

from pydantic import ConfigDict, Field

from resettle.files.documents import Document
from resettle.policy.fields import Duration, Foreign
from resettle.policy.schema import Policy
from resettle.policy.upstream.reading import RETIRED, read_upstream
from resettle.policy.upstream.running import Running, every, noted, on_schedule
from resettle.policy.validation import validated
from resettle.wording import listed, suggestion

HELM_KEY = "deschedulerPolicy"
_RENDER = "Give the output of helm template, or the ConfigMap, instead."
_POLICY_FIELDS = ("profiles", "maxNoOfPodsToEvictPerNode", "maxNoOfPodsToEvictPerNamespace", "maxNoOfPodsToEvictTotal")


class _Values(Foreign):
    model_config = ConfigDict(extra="allow")  # The rest deploys upstream itself.

    descheduler_policy: dict[str, Any] = {}
    version: str = Field(default="descheduler/v1alpha2", alias="deschedulerPolicyAPIVersion")
    kind: Literal["CronJob", "Deployment"] = "CronJob"
    schedule: str = "*/2 * * * *"
    time_zone: str = ""
    suspend: bool = False
    descheduling_interval: Duration = "5m"
    command: list[str] = []
    cmd_options: dict[str, Any] = {}


def read_helm_values(document: Document) -> Policy:
    values = validated(_Values, document, document.value)
    policy = values.descheduler_policy
    others = list(values.model_extra or ())
    if values.version == "descheduler/v1alpha1" or "strategies" in policy:
        raise document.error((HELM_KEY,), RETIRED)
    if values.version != "descheduler/v1alpha2":
        offer = suggestion(values.version, ["descheduler/v1alpha2"])
        raise document.error(("deschedulerPolicyAPIVersion",), f"is not a known version.{offer}")
    if misplaced := [name for name in others if name in _POLICY_FIELDS]:
        raise document.error((misplaced[0],), f"belongs under {HELM_KEY}: check the indentation.")
    if "profiles" not in policy:
        raise document.error((HELM_KEY,), f"has no profiles, so the chart's own apply, and they vary. {_RENDER}")
    if "{{" in json.dumps(policy):
        raise document.error((HELM_KEY,), f"holds a template. {_RENDER}")
    running = Running(dry_run=_is_dry_run(values))
    if values.kind == "Deployment":
        running |= every(values.descheduling_interval)
    else:
        running |= on_schedule(values.schedule, values.time_zone) | Running(suspend=values.suspend)
    if unused := others + [f"cmdOptions.{name}" for name in values.cmd_options if name != "dry-run"]:
        running |= noted(f"These values deploy upstream itself, and are not used: {listed(unused, 6)}.")
    return read_upstream(document.part(HELM_KEY), "", running)


def _is_dry_run(values: _Values) -> bool:
    # The chart writes a flag with no value as a bare --dry-run, which turns it on.
    flag = values.cmd_options.get("dry-run", False)
    bare = any(word.startswith("--dry-run") and word != "--dry-run=false" for word in values.command)
    return bare or str(flag).lower() != "false"
