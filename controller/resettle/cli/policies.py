"""The commands that work on policy files alone."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from resettle.cli.inputs import read_policies, with_scheduler_config
from resettle.errors import InputError
from resettle.files.text import source_name
from resettle.files.yaml_output import to_yaml
from resettle.policy.export import policy_object
from resettle.policy.fields import OBJECT_NAME, PATTERN_MEANINGS
from resettle.policy.schedule import parse_cron
from resettle.policy.schema import Policy
from resettle.wording import listed, printable


def validate(paths: Sequence[str | Path]) -> None:
    """Checks every file, and then raises InputError with the mistakes of all."""
    mistakes = []
    for path in paths:
        try:
            policies = read_policies(path)
        except InputError as error:
            mistakes.append(str(error))
            continue
        for policy in policies:
            _warn(path, policy.warnings)
            print(f"{source_name(path)}: {printable(policy.name)} is valid: {_summary(policy)}.")
    if mistakes:
        raise InputError("\n".join(mistakes))


def convert(
    path: str | Path, schedule: str | None = None, name: str | None = None, scheduler_config: str | Path | None = None
) -> None:
    """Prints each policy of the file as a DeschedulerPolicy object in dry run."""
    policies = read_policies(path)
    if name and len(policies) > 1:
        raise InputError(f"{source_name(path)}: has several policies, so --name cannot name them.")
    changes: dict[str, object] = {"dry_run": True}
    if schedule is not None:
        try:
            parse_cron(schedule)
        except ValueError as error:
            raise InputError(f"--schedule: {error}.") from None
        changes["schedule"] = schedule
    objects = []
    for given in policies:
        policy = with_scheduler_config(given, scheduler_config)
        policy = replace(policy, name=name or policy.name, spec=policy.spec.model_copy(update=changes))
        if len(policy.name) > 253 or not re.fullmatch(OBJECT_NAME, policy.name):
            raise InputError(f"{policy.name[:60]!r} is not {PATTERN_MEANINGS[OBJECT_NAME]}. Give one with --name.")
        _warn(path, policy.warnings)
        if not given.spec.dry_run:
            _warn(path, [f"{policy.name} evicts as it is, but is printed in dry run. Set dryRun: false to evict."])
        if policy.spec.schedule is None:
            _warn(path, [f"{policy.name} has no schedule, so it runs only on request. Give one with --schedule."])
        objects.append(policy_object(policy))
    sys.stdout.write(to_yaml(objects))


def _warn(path: str | Path, warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"Warning: {source_name(path)}: {warning}", file=sys.stderr)


def _summary(policy: Policy) -> str:
    spec = policy.spec
    strategies = dict.fromkeys(name for profile in spec.all_profiles for name in profile.strategies.enabled())
    timing = f"at {printable(spec.schedule)} ({spec.time_zone})" if spec.schedule else "no schedule"
    return f"{listed(strategies, 20)}; {'dry run' if spec.dry_run else 'evicts'}; {timing}"
