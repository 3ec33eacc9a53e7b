"""Prints a command's result, and ends with the exit status that it calls for."""

import sys
from collections.abc import Callable
from typing import TextIO, TypeVar

import typer

from resettle.cli.options import DetailsFormat, Failure, Format
from resettle.report.formats import render
from resettle.report.value import Part, Report

P = TypeVar("P", bound=Part)

_STATUS = {"Failed": 1, "Halted": 3, "Stopped": 3}


def show(report: Report, output: Format, fail_on: list[Failure], own_run: bool = True) -> None:
    """Without `own_run`, the run was the operator's, and how it ended is no failure of this command."""
    render(report, output.value, sys.stdout)
    sys.stdout.flush()
    if report.drain and (report.run is None or report.run.result != "Failed"):
        is_drained = report.drain.empty == report.drained and (report.run is None or report.run.result == "Completed")
        raise typer.Exit(0 if is_drained else 3)
    if own_run and report.run and report.run.result != "Completed":
        raise typer.Exit(_STATUS[report.run.result])
    counts = [(kind, _count(report, kind)) for kind in fail_on]
    if found := [f"{count:,} under {kind}" for kind, count in counts if count]:
        print(f"--fail-on: the report has {' and '.join(found)}.", file=sys.stderr)
        raise typer.Exit(4)


def show_details(value: P, output: DetailsFormat, write_text: Callable[[P, TextIO], None]) -> None:
    """For an explanation or a history."""
    if output is DetailsFormat.terminal:
        write_text(value, sys.stdout)
    else:
        render(value, Format(output).value, sys.stdout)


def _count(report: Report, kind: Failure) -> int:
    return len(report.damage) if kind is Failure.damage else int(getattr(report.summary, kind))
