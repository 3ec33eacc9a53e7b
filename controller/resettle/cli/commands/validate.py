"""`validate`: checks policy files, with no cluster."""

from collections.abc import Sequence
from pathlib import Path

from resettle.cli.inputs import read_policies, warn_about
from resettle.errors import InputError
from resettle.files.text import source_name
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
    return f"{listed(spec.strategies_that_move, 20)}; {mode}; {timing}"
