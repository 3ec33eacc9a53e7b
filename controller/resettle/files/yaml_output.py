"""Writes YAML that means the same to kubectl as to us."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

# PyYAML leaves y, n, 1e3 and 0o17 bare, and kubectl reads them as booleans and numbers.
_NOT_TEXT_TO_KUBECTL = re.compile(r"[yYnN]|[-+]?[.0-9][-+._0-9a-fA-FoOxX]*")


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # A file name that is not UTF-8 holds lone surrogates, which libyaml refuses.
        encodable = text.encode(errors="backslashreplace").decode()
        return yaml.ScalarNode("tag:yaml.org,2002:str", encodable, style=_style(text))


_Dumper.add_representer(str, _Dumper.represent_text)


def _style(text: str) -> str | None:
    if "\n" in text:
        return "|"
    if _NOT_TEXT_TO_KUBECTL.fullmatch(text):
        return '"'
    return None


def to_yaml(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=120)
