"""Finds the files of a folder, and tells a damaged file of objects from one that never held any."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from resettle.errors import InputError
from resettle.files.bundles import Place, Tool, place_of
from resettle.files.text import source_name
from resettle.model.kinds import KINDS
from resettle.wording import counted, listed, printable

_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")
_ARCHIVES = (".gz", ".tgz", ".tar", ".zip", ".xz", ".bz2", ".zst")
# What people call the files whose loss would change a plan most.
_TELLING_NAME = re.compile(r"(all-?)?(pods?|nodes?|pdbs?|(pod-?disruption-?)?budgets?)")
_NAME_PARTS = re.compile(r"[-_./]")
_KUBECTL_ERROR = re.compile(rb"\s*(Error from server|error: |Unable to connect|The connection to the server)")
_FIRST_KEYS = (b"apiVersion", b"kind", b"items", b"metadata")
_JSON_START = re.compile(rb'[\s\[-]*+\{\s*+"(apiVersion|kind|items|metadata|spec)"')
_YAML_VERSION = re.compile(rb"(?m)^(- |  )?apiVersion:")
_YAML_KEY = re.compile(rb"(?m)^(- |  )?(kind|items|metadata):")
_YAML_ITEMS = re.compile(rb"(?m)^items:\s++- ")
_READ_KIND = re.compile(rb"""kind["']?: *["']?(%s)(List)?\b""" % "|".join(KINDS).encode())
_SPEC = re.compile(rb"(?m)^(- |  )?spec:")
_METADATA = re.compile(rb"""metadata["']?:""")
# All that is left of a file that is cut off within its first two keys.
_SHORTEST_OBJECT = 80
_FIRST_WORD = re.compile(rb'(---)?[\s\[{"-]*(\w*)')


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._without_objects: list[Path] = []
        self._other_names: list[Path] = []
        self.files: list[tuple[Path, Place | None]] = []
        for path in sorted(_walk(root)):
            place = place_of(path)
            # An archive may hold a link to something that was not collected.
            if place or (path.suffix.lower() in _SUFFIXES and (path.exists() or self._has_telling_word(path))):
                self.files.append((path, place))
            else:
                self._other_names.append(path)
        if not self.files:
            raise InputError(f"{source_name(root)}: has no .yaml, .yml or .json file.{self.hint()}")
        # The last copy of an object is used, and a bundle may also have the manifest that it was made from.
        self.files.sort(key=lambda file: file[1] is not None)
        self.is_bundle = any(place and place.tool is not Tool.CLUSTER_INFO for _, place in self.files)

    def may_hold_objects(self, path: Path, data: bytes, parses: bool, is_json: bool) -> bool:
        """Of a file from which no object could be read. It `parses` if it has no mistake of syntax."""
        if self.is_bundle:
            # Its collectors save API objects with no kind, such as their own pods and events.
            is_whole = parses and is_json
            return not is_whole and bool(_READ_KIND.search(data)) and _has_keys_of_an_object(data)
        if self.is_named_for_objects(path) or _KUBECTL_ERROR.match(data):
            return True
        if not parses and self._has_telling_word(path):
            return True
        if parses and is_json:
            return bool(_METADATA.search(data)) and _has_keys_of_an_object(data)
        return _has_keys_of_an_object(data) or _is_start_of_an_object(data)

    def is_named_for_objects(self, path: Path) -> bool:
        """In a bundle, only the tool's own places count."""
        return not self.is_bundle and bool(_TELLING_NAME.fullmatch(path.stem.lower().replace("_", "-")))

    def _has_telling_word(self, path: Path) -> bool:
        """As pods-shop.json and nodes/a1.json have. Such a file may hold statistics, too."""
        words = _NAME_PARTS.split(path.relative_to(self._root).as_posix().lower())
        return any(map(_TELLING_NAME.fullmatch, words))

    def skip(self, path: Path) -> None:
        self._without_objects.append(path)

    def notes(self) -> list[str]:
        reasons = []
        if self._without_objects:
            # A reader should see it first if pods.json is empty.
            paths = sorted(self._without_objects, key=lambda path: (not self.is_named_for_objects(path), path))
            reasons.append(f"{len(paths):,} with no Kubernetes objects ({self._names(paths)})")
        if self._other_names:
            reasons.append(f"{len(self._other_names):,} not named as YAML or JSON")
        total = counted(len(self._without_objects) + len(self._other_names), "file")
        return [f"Skipped {total} in the folder: {', and '.join(reasons)}."] if reasons else []

    def hint(self) -> str:
        """For when the folder has no cluster."""
        archives = [path for path in self._other_names if path.suffix.lower() in _ARCHIVES]
        if archives:
            return f" Unpack {self._names(archives)} first."
        if self._other_names:
            return f" To read a file of another name, such as {self._names(self._other_names[:1])}, give its own path."
        return ""

    def _names(self, paths: list[Path]) -> str:
        return printable(listed((path.relative_to(self._root).as_posix() for path in paths), 2))


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise InputError(f"{source_name(error.filename)}: cannot be read: {error.strerror}.")

    # Hidden folders hold other copies of the same files, as .git and a mounted ConfigMap's ..data do.
    for parent, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def _has_keys_of_an_object(data: bytes) -> bool:
    if _JSON_START.match(data) or _YAML_ITEMS.search(data):
        return True
    if _YAML_KEY.search(data) and (_YAML_VERSION.search(data) or _SPEC.search(data)):
        return True
    return bool(_READ_KIND.search(data) and _METADATA.search(data))


def _is_start_of_an_object(data: bytes) -> bool:
    start = data.strip() if len(data) < _SHORTEST_OBJECT else b""
    found = _FIRST_WORD.match(start)
    if not start or not found:
        return False
    if found.end() == len(start):
        return any(key.startswith(found[2]) for key in _FIRST_KEYS)
    return found[2] == b"apiVersion" and b":" not in start.partition(b"\n")[2]
