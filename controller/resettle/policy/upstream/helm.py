"""Reads the values of upstream's Helm chart."""

import json
import re
from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from resettle.files.documents import Document
from resettle.policy.fields import Foreign
from resettle.policy.schema import Policy
from resettle.policy.upstream.reading import RETIRED, is_retired, read_upstream
from resettle.policy.upstream.running import (
    DRY_RUN,
    Running,
    doubted,
    every,
    noted,
    on_schedule,
    read_command_line,
    suspension,
)
from resettle.policy.upstream.shared import TEMPLATE, is_blank
from resettle.policy.validation import validated
from resettle.wording import listed, suggestion

HELM_KEY = "deschedulerPolicy"
GIVE_RENDERED = (
    "Give the output of helm template instead, or that of: "
    "kubectl get configmap,cronjob,deployment -A -l app.kubernetes.io/name=descheduler -o yaml"
)
_POLICY_FIELDS = ("profiles", "maxNoOfPodsToEvictPerNode", "maxNoOfPodsToEvictPerNamespace", "maxNoOfPodsToEvictTotal")
_FLAGS_READ = ("dry-run", "descheduling-interval")
# With a parent chart's switch, and a path that is filled in later.
_PATH_READ = re.compile(
    r"\b(deschedulerPolicy\w*|deschedulingInterval|cmdOptions|command|kind|schedule|timeZone|suspend|replicas|enabled)\b"
    r"|[${]"
)
# The chart's own.
_SCHEDULE = "*/2 * * * *"
_INTERVAL = "5m"


class _Values(Foreign):
    model_config = ConfigDict(extra="allow")  # The rest deploys upstream itself.

    descheduler_policy: dict[str, Any] = {}
    version: str = Field(default="descheduler/v1alpha2", alias="deschedulerPolicyAPIVersion")
    kind: Literal["CronJob", "Deployment"] = "CronJob"
    schedule: str = ""
    time_zone: str = ""
    suspend: bool | str = False
    descheduling_interval: str = ""
    command: list[str] = []
    cmd_options: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _without_empty_values(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value not in (None, "", [], {})}


def sets_policy(values: Document) -> bool:
    """Whether the values have a policy, or an attempt at one. Otherwise the chart's own profiles apply."""
    policy = values.get(HELM_KEY)
    is_misshapen = not is_blank(policy.value) and not isinstance(policy.value, dict)
    is_misplaced = not is_blank(values.get("profiles").value)
    return is_misshapen or is_misplaced or policy.get("profiles").value is not None or is_retired(policy)


def read_helm_values(document: Document, name: str, running: Running) -> Policy:
    values = validated(_Values, document, document.value)
    others = list(values.model_extra or ())
    if values.version == "descheduler/v1alpha1" or is_retired(document.get(HELM_KEY)):
        raise document.error((HELM_KEY,), RETIRED)
    if values.version != "descheduler/v1alpha2":
        offer = suggestion(values.version, ["descheduler/v1alpha2"])
        raise document.error(("deschedulerPolicyAPIVersion",), f"is not a known version.{offer}")
    if misplaced := [field for field in others if field in _POLICY_FIELDS]:
        raise document.error((misplaced[0],), f"belongs under {HELM_KEY}: check the indentation.")
    policy = json.dumps(values.descheduler_policy)
    if "{{" in policy or TEMPLATE in policy:
        raise document.error((HELM_KEY,), f"holds a template. {GIVE_RENDERED}")
    if unused := others + [f"cmdOptions.{flag}" for flag in values.cmd_options if flag not in _FLAGS_READ]:
        running |= noted(f"These values deploy upstream itself, and are not used: {listed(unused, 6)}.")
    return read_upstream(document.get(HELM_KEY), name, running)


def running_by_values(values: Document, label: str) -> Running:
    """Whether the chart would let upstream evict. The values may have any shape."""
    words = _command_line(values)
    running = read_command_line(words).running(label)
    says_otherwise = any(word.startswith("--dry-run") and word.lower() != "--dry-run=false" for word in words)
    if says_otherwise and not running.dry_run and not running.doubts:
        running |= doubted(f"{label} sets dry-run, and not only to false.")
    running |= _without_effect(values, label)
    suspended = suspension(values.get("suspend").value, label)
    is_paused = suspended != Running() or str(values.get("replicas").value) == "0"
    if is_paused and values.string("kind") == "Deployment":
        running |= doubted(f"{label} sets suspend or replicas: 0, which the chart ignores for a Deployment.")
    return running | suspended


def timing_by_values(values: Document) -> Running:
    """When the chart would run upstream. The values may have any shape."""
    if values.string("kind") != "Deployment":
        schedule = values.get("schedule").value
        return on_schedule(_SCHEDULE if schedule is None else str(schedule), values.string("timeZone"))
    interval = values.get("deschedulingInterval").value
    flags = read_command_line(_command_line(values))
    return every(flags.interval or (_INTERVAL if interval is None else str(interval)))


def may_matter(path: str) -> bool:
    """Whether the value at this path, such as cmdOptions.v, may change whether, when or what upstream evicts."""
    return bool(_PATH_READ.search(path) or DRY_RUN.search(path))


def _command_line(values: Document) -> list[str]:
    words = [str(word.value) for word in values.entries("command")]
    options = values.get("cmdOptions").value
    for name, value in sorted(options.items()) if isinstance(options, dict) else ():
        written = json.dumps(value) if isinstance(value, bool) else value
        # The chart writes a flag with no value bare, which turns --dry-run on.
        words.append(f"--{name}" if value is None else f"--{name}={written}")
    return words


def _without_effect(values: Document, label: str) -> Running:
    """Values that the chart does not have, but that someone who wants a dry run may write, or misspell."""
    running = Running()
    for name, value in values.value.items() if isinstance(values.value, dict) else ():
        if name in (HELM_KEY, "cmdOptions", "command", "suspend") or value in (None, False):
            continue
        plain = re.sub("[^a-z]", "", name.lower())
        may_hold_flags = plain.endswith(("args", "options", "flags")) or bool(suggestion(name, ["cmdOptions"]))
        if plain in ("dryrun", "suspend", "suspended") or (may_hold_flags and DRY_RUN.search(json.dumps(value))):
            running |= doubted(
                f"{label} sets {name[:60]}, which the chart ignores, but may be meant to stop evictions."
            )
    return running
