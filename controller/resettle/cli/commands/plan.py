"""`plan`: what would move and what would stay."""

import gc
from dataclasses import replace
from importlib import import_module

from resettle.cli.sources import Source, warn
from resettle.errors import InputError
from resettle.model.snapshot import Snapshot
from resettle.policy.schema import Policy, PolicySpec
from resettle.report.value import Report
from resettle.wording import suggestion


def plan(source: Source, policy: Policy, drain: list[str], *, narrowed: bool) -> Report:
    """`narrowed` tells whether --namespace was given."""
    if drain and narrowed:
        raise InputError("--drain concerns the pods of every namespace, so it does not go with --namespace.")
    # Nearly all that is made lives until the process ends, so collecting would only take time.
    gc.disable()
    if drain:
        policy = replace(policy, spec=policy.spec.switching(surge=False))
    # The planner takes a while to import, which is best done while waiting for the lists.
    policy, snapshot = source.to_plan_on(policy, not drain, lambda: import_module("resettle.report.build"))
    from resettle.report.build import plan_report, what_if_report

    _warn_of_missing_namespaces(snapshot, policy.spec)
    if drain:
        return what_if_report(snapshot, policy, drain)
    return plan_report(snapshot, policy, source.history(snapshot))


def _warn_of_missing_namespaces(snapshot: Snapshot, spec: PolicySpec) -> None:
    """A misspelt name would otherwise look like a namespace with nothing to move."""
    if not snapshot.namespaces:  # A dump need not have any.
        return
    for name in spec.scope.namespaces.include or ():
        if name not in snapshot.namespaces:
            warn(f"There is no namespace {name}.{suggestion(name, snapshot.namespaces)}")
    # A policy for many clusters may exclude a namespace that this one lacks, so only a likely typo is pointed out.
    present = snapshot.namespaces.keys() - set(spec.scope.namespaces.exclude)
    for name in spec.scope.namespaces.exclude:
        if name not in snapshot.namespaces and (near := suggestion(name, present)):
            warn(f"There is no namespace {name}.{near}")
