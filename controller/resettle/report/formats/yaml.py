"""The whole report as one YAML document, with the fields of its JSON form."""

import re
from typing import TextIO

import msgspec
import yaml

from resettle.report.value import Part

# PyYAML would leave these bare, and other parsers would then read a node named 1e3 or y as a number or a boolean.
_AMBIGUOUS = re.compile(r"[-+.]?[0-9][0-9a-fA-FoxX_.+-]*|[yYnN]")


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else '"' if _AMBIGUOUS.fullmatch(text) else None
        return yaml.ScalarNode("tag:yaml.org,2002:str", text.encode(errors="backslashreplace").decode(), style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


def write(report: Part, stream: TextIO) -> None:
    stream.write(yaml.dump(msgspec.to_builtins(report), Dumper=_Dumper, sort_keys=False, width=120))
