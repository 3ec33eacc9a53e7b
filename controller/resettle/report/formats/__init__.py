"""Writes a report in one of the output formats. Each has a module with `write(report, stream)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, TextIO

if TYPE_CHECKING:
    from resettle.report.value import Part
Format = Literal["terminal", "json", "yaml", "markdown", "html"]


def render(report: "Part", format: Format, stream: TextIO) -> None:
    """Only JSON and YAML take another value than a Report."""
    # Imported on demand, so that no format waits for the libraries of another.
    import_module(f"resettle.report.formats.{format}").write(report, stream)
