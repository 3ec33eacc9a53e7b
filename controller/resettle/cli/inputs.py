"""Reads the files that commands are given."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.dumps import read_dump
from resettle.files.text import read_bytes, source_name
from resettle.model.snapshot import Snapshot
from resettle.policy.loading import load_policies
from resettle.policy.presets import DEFAULT_PRESET, preset
from resettle.policy.scheduler_config import load_scheduler_config
from resettle.policy.schema import Policy
from resettle.wording import listed, printable, suggestion


def read_policies(path: str | Path) -> list[Policy]:
    return load_policies(read_bytes(path, limits.POLICY_BYTES), source_name(path))


def read_policy(path: str | Path | None, name: str | None = None, scheduler_config: str | Path | None = None) -> Policy:
    """Return the file's one policy, or the one with this name. With no file, return the default preset."""
    if path is not None:
        policy = _chosen(read_policies(path), name, source_name(path))
    elif name:
        raise InputError("A policy's name picks one from a file, but --policy is not given.")
    else:
        policy = preset(DEFAULT_PRESET)
    return with_scheduler_config(policy, scheduler_config)


def with_scheduler_config(policy: Policy, scheduler_config: str | Path | None) -> Policy:
    if scheduler_config is None:
        return policy
    source = source_name(scheduler_config)
    scheduler, warnings = load_scheduler_config(read_bytes(scheduler_config, limits.POLICY_BYTES), source)
    if policy.spec.scheduler.profiles:
        warnings.append(f"{source} takes the place of the policy's own spec.scheduler.")
    spec = policy.spec.model_copy(update={"scheduler": scheduler})
    return replace(policy, spec=spec, warnings=(*policy.warnings, *warnings))


def _chosen(policies: list[Policy], name: str | None, source: str) -> Policy:
    by_name = {policy.name: policy for policy in policies}
    if not name:
        if len(policies) > 1:
            raise InputError(f"{source}: has several policies: {listed(by_name, 10)}. Choose one with --name.")
        return policies[0]
    if name not in by_name:
        cause = f"has no policy named {printable(name)}, only {listed(by_name, 10)}."
        raise InputError(f"{source}: {cause}{suggestion(name, by_name)}")
    return by_name[name]


def warn_about(path: str | Path, *warnings: str) -> None:
    for warning in warnings:
        print(f"Warning: {source_name(path)}: {warning}", file=sys.stderr)


def read_cluster_files(paths: Sequence[str | Path], *, allow_partial: bool = False) -> Snapshot:
    """A snapshot or kubectl's output, from files, folders or "-" for standard input."""
    return read_dump(paths, datetime.now(UTC), allow_partial=allow_partial)
