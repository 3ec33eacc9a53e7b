"""`convert`, `validate` and `presets`: the commands that work on policy files, with no cluster."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from resettle.cli.inputs import read_policies, warn_about, with_scheduler_config
from resettle.errors import InputError
from resettle.files.text import source_name
from resettle.files.yaml_output import to_yaml
from resettle.policy.fields import OBJECT_NAME, PATTERN_MEANINGS
from resettle.policy.presets import preset_names, preset_text
from resettle.policy.schedule import parse_cron
from resettle.policy.schema import Policy, policy_object
from resettle.policy.warnings import GIVE_A_SCHEDULE, unmet_warnings
from resettle.wording import counted, listed, printable

_LONGEST_NAME = 253


def convert(
    path: str | Path, schedule: str | None = None, name: str | None = None, scheduler_config: str | Path | None = None
) -> None:
    """Prints each policy of the file as a DeschedulerPolicy object in dry run."""
    policies = read_policies(path)
    if name and len(policies) > 1:
        raise InputError(f"{source_name(path)}: has several policies, so --name cannot name them.")
    # The output is often piped to kubectl apply, before anyone has seen what it would evict.
    changes: dict[str, object] = {"dry_run": True}
    if schedule is not None:
        _check_schedule(schedule)
        changes["schedule"] = schedule
    objects = []
    for given in policies:
        policy = with_scheduler_config(given, scheduler_config)
        spec = policy.spec.model_copy(update=changes)
        policy = replace(policy, name=name or policy.name, spec=spec)
        _check_name(policy.name)
        warn_about(path, *unmet_warnings(policy, named=bool(name)), *_about_the_output(policy, given))
        objects.append(policy_object(policy))
    sys.stdout.write(to_yaml(objects))


def _about_the_output(policy: Policy, given: Policy) -> Iterator[str]:
    if policy.spec.suspend:
        yield f"{policy.name} is suspended, so it does not run. Set suspend: false to get its reports."
    elif not given.spec.dry_run:
        yield f"{policy.name} evicts as it is, but is printed in dry run. Set dryRun: false to evict."
    is_explained = any(warning.endswith(GIVE_A_SCHEDULE) for warning in policy.warnings)
    if policy.spec.schedule is None and not policy.spec.run_on_change.enabled and not is_explained:
        yield f"{policy.name} has no schedule, so it runs only on request. Give one with --schedule."


def _check_schedule(schedule: str) -> None:
    try:
        parse_cron(schedule)
    except ValueError as error:
        raise InputError(f"--schedule: {error}.") from None


def _check_name(name: str) -> None:
    if len(name) > _LONGEST_NAME or not re.fullmatch(OBJECT_NAME, name):
        raise InputError(f"{name[:60]!r} is not {PATTERN_MEANINGS[OBJECT_NAME]}. Give one with --name.")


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
            warn_about(path, *policy.warnings)
            print(f"{source_name(path)}: {printable(policy.name)} is valid: {_summary(policy)}.")
    if mistakes:
        raise InputError("\n".join(mistakes))


def _summary(policy: Policy) -> str:
    spec = policy.spec
    mode = "dry run" if spec.dry_run else "evicts"
    if spec.suspend:
        mode = "suspended, in dry run" if spec.dry_run else "suspended"
    timing = f"at {printable(spec.schedule)} ({spec.time_zone})" if spec.schedule else "no schedule"
    if spec.run_on_change.enabled:
        timing += "; runs on a change"
    if spec.windows or spec.freezes:
        timing += f"; {counted(len(spec.windows), 'window')} and {counted(len(spec.freezes), 'freeze')}"
    return f"{listed(spec.strategies_that_move, 20)}; {mode}; {timing}"


def presets(name: str | None) -> None:
    if name is not None:
        print(preset_text(name), end="")
        return
    names = preset_names()
    width = max(map(len, names))
    for each in names:
        # Each file's first line says what it is for.
        about = preset_text(each).partition("\n")[0].removeprefix("# ")
        print(f"{each:<{width}}  {about}")
