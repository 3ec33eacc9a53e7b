"""The whole report as one YAML document, with the fields of its JSON form."""

from typing import TextIO

import msgspec

from resettle.files.yaml_output import to_yaml
from resettle.report.value import Part


def write(report: Part, stream: TextIO) -> None:
    stream.write(to_yaml([msgspec.to_builtins(report)]))
