"""Writes YAML that means the same to kubectl as to us."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

# PyYAML leaves y, n, 1e3 and 0o17 bare, and kubectl reads them as booleans and numbers.
_NOT_TEXT_TO_KUBECTL = re.compile(r"[yYnN]|[-+]?[.0-9][-+._0-9a-fA-FoOxX]*")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "'" if _NOT_TEXT_TO_KUBECTL.fullmatch(text) else None)


_Dumper.add_representer(str, _text)


def to_yaml(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=120)
