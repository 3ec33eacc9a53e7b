"""Prints a command's result, and ends with the exit status that it calls for."""

import sys
from collections.abc import Callable
from typing import TextIO, TypeVar

import typer

from resettle.cli.options import DetailsFormat, Failure, Format
from resettle.policy.presets import DEFAULT_PRESET
from resettle.policy.schema import Policy
from resettle.report.formats import render
from resettle.report.next_step import Invocation
from resettle.report.value import Part, Report

P = TypeVar("P", bound=Part)

_STATUS = {"Failed": 1, "Halted": 3, "Stopped": 3}
# A command that the report suggests repeats these options.
_FOR_POLICY = ("policy", "preset", "name", "surge", "steer", "allow_downtime", "delete_emptydir_data")
_FOR_SCOPE = ("scheduler_config", "namespaces")
_FOR_CLUSTER = ("kubeconfig", "context")
_FOR_FILES = ("dumps", "allow_partial_dump", "demo")


def invocation_of(ctx: typer.Context, policy: Policy | None) -> Invocation:
    """There is no policy where the run was the operator's."""
    to_evict = []
    if not ctx.params.get("policy") and not ctx.params.get("preset"):
        to_evict += ["--preset", DEFAULT_PRESET]
    if policy and policy.spec.suspend:
        to_evict += ["--set", "suspend=false"]
    to_evict += [*_given(ctx, ("wait_timeout", "settle_time")), "--evict"]
    return Invocation(
        policy=_given(ctx, _FOR_POLICY) if policy else None,
        scope=_given(ctx, _FOR_SCOPE),
        home=_given(ctx, ("operator_namespace",)),
        overrides=tuple(ctx.params.get("overrides") or ()),
        cluster=_given(ctx, _FOR_CLUSTER),
        files=_given(ctx, _FOR_FILES),
        to_evict=tuple(to_evict),
    )


def _given(ctx: typer.Context, names: tuple[str, ...]) -> tuple[str, ...]:
    """Return those of the options that the user gave, as words of a command line."""
    words = []
    for option in ctx.command.params:
        value = ctx.params[option.name] if option.name in names else None
        if isinstance(value, bool):
            words += option.opts[:1] if value else option.secondary_opts[:1]
        elif value is not None:
            for each in [value] if isinstance(value, str) else value:
                words += [option.opts[0], each]
    return tuple(words)


def show(report: Report, output: Format, fail_on: list[Failure], invocation: Invocation) -> None:
    """How one of the operator's runs has ended is no failure of this command."""
    if output is Format.terminal:
        from resettle.report.formats import terminal

        terminal.write(report, sys.stdout, invocation)
    else:
        render(report, Format(output).value, sys.stdout)
    sys.stdout.flush()
    if report.drain and (report.run is None or report.run.result != "Failed"):
        is_drained = report.drain.empty == report.drained and (report.run is None or report.run.result == "Completed")
        raise typer.Exit(0 if is_drained else 3)
    if invocation.policy is not None and report.run and report.run.result != "Completed":
        raise typer.Exit(_STATUS[report.run.result])
    counts = [(kind, _count(report, kind)) for kind in fail_on]
    if found := [f"{count:,} under {kind}" for kind, count in counts if count]:
        print(f"--fail-on: the report has {' and '.join(found)}.", file=sys.stderr)
        raise typer.Exit(4)


def show_details(value: P, output: DetailsFormat, write_text: Callable[[P, TextIO], None]) -> None:
    """Print an explanation or a history."""
    if output is DetailsFormat.terminal:
        write_text(value, sys.stdout)
    else:
        render(value, Format(output).value, sys.stdout)


def _count(report: Report, kind: Failure) -> int:
    return len(report.damage) if kind is Failure.damage else int(getattr(report.summary, kind))
