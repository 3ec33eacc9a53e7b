"""Writes a report in one of the output formats."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, TextIO

if TYPE_CHECKING:
    from resettle.report.value import Report

Format = Literal["terminal", "json", "yaml", "markdown", "html"]


def render(report: "Report", format: Format, stream: TextIO) -> None:
    # Imported on demand, so that no format waits for the libraries of another.
    import_module(f"resettle.report.formats.{format}").write(report, stream)
