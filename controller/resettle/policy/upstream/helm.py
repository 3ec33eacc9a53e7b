"""Reads the values of upstream's Helm chart."""

import json
from typing import Any, Literal

from pydantic import ConfigDict, Field

from resettle.files.documents import Document
from resettle.model.durations import parse_duration
from resettle.policy.fields import Duration, Foreign
from resettle.policy.schedule import parse_cron, parse_time_zone
from resettle.policy.schema import Policy
from resettle.policy.upstream.reading import RETIRED, read_upstream
from resettle.policy.upstream.shared import Native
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
    notes: list[str] = []
    running = {"dryRun": _is_dry_run(values), **_timing(values, notes)}
    if unused := others + [f"cmdOptions.{name}" for name in values.cmd_options if name != "dry-run"]:
        notes.append(f"These values deploy upstream itself, and are not used: {listed(unused, 6)}.")
    return read_upstream(document.part(HELM_KEY), running=running, notes=notes)


def _is_dry_run(values: _Values) -> bool:
    # The chart writes a flag with no value as a bare --dry-run, which turns it on.
    flag = values.cmd_options.get("dry-run", False)
    bare = any(word.startswith("--dry-run") and word != "--dry-run=false" for word in values.command)
    return bare or str(flag).lower() != "false"


def _timing(values: _Values, notes: list[str]) -> Native:
    try:
        if values.kind == "Deployment":
            return {"schedule": _every(values.descheduling_interval)}
        parse_cron(values.schedule)
        parse_time_zone(values.time_zone or "UTC")
    except ValueError as error:
        notes.append(f"The schedule is not carried over: {error}.")
        return {"suspend": values.suspend}
    return {"schedule": values.schedule, "timeZone": values.time_zone or "UTC", "suspend": values.suspend}


def _every(interval: str) -> str:
    minutes = parse_duration(interval) / 60
    if minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30):
        return f"*/{minutes:.0f} * * * *"
    if minutes / 60 in (1, 2, 3, 4, 6, 8, 12):
        return f"0 */{minutes / 60:.0f} * * *"
    if minutes == 24 * 60:
        return "@daily"
    raise ValueError(f"cron has no step of {interval}")
