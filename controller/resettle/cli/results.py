"""Prints a report, and ends with the exit status that it calls for."""

import sys

import typer

from resettle.cli.options import Failure, Format
from resettle.report.render import render
from resettle.report.value import Report

_STATUS = {"Completed": 0, "Failed": 1, "Halted": 3, "Stopped": 3}


def show(report: Report, output: Format, fail_on: list[Failure], own_run: bool = True) -> None:
    render(report, output.value, sys.stdout)
    sys.stdout.flush()
    if own_run and report.run and (status := _STATUS[report.run.result]):
        raise typer.Exit(status)
    if found := [f"{count:,} under {kind}" for kind in fail_on if (count := getattr(report.summary, kind))]:
        print(f"--fail-on: the report has {' and '.join(found)}.", file=sys.stderr)
        raise typer.Exit(4)
