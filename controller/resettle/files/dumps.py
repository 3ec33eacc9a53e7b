"""Reads a cluster from files: a snapshot of ours, what kubectl prints, or a folder such as a support bundle."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NoReturn

from resettle.errors import InputError, LimitError
from resettle.files import limits
from resettle.files.bundles import (
    FailedList,
    Place,
    Tool,
    count_namespaces,
    failed_lists,
    has_the_order_of_a_dump,
    place_of,
    without_logs,
)
from resettle.files.objects import Assembly, ObjectReader
from resettle.files.text import STDIN, as_utf8, check_text, read_chunks, source_name
from resettle.model.kinds import KINDS
from resettle.model.snapshot import Snapshot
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
    """Finds the files of a folder, and tells a damaged file of objects from one that never held any."""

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
        """Return whether a file that gave no object may be a damaged one. It `parses` if its syntax is valid."""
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
        """Return whether the path is like pods-shop.json or nodes/a1.json. Such a file may hold statistics, too."""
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
        """Return what to try if the folder has no cluster."""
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


def read_dump(sources: Sequence[str | Path], now: datetime, *, allow_partial: bool = False) -> Snapshot:
    """Each source is a file, a folder, or "-" for standard input. A snapshot has its own time in place of `now`."""
    assembly = Assembly(now)
    folders = []
    without_objects = []
    for given in sources:
        if str(given) != STDIN and os.path.isdir(given):  # noqa: PTH112 (Path.is_dir may raise)
            folders.append(_read_folder(assembly, Path(given)))
        elif not _read_file(assembly, given, place_of(given), None):
            without_objects.append(given)
    hint = "".join(folder.hint() for folder in folders)
    snapshot = assembly.finish(", ".join(map(source_name, sources)), hint, allow_partial)
    for given in without_objects:
        # kubectl get --ignore-not-found writes nothing where there is nothing, and so does a command that failed.
        snapshot.notes.append(f"{source_name(given)} holds no Kubernetes objects. Did the command that wrote it fail?")
    for folder in folders:
        snapshot.notes += folder.notes()
    return snapshot


def _read_folder(assembly: Assembly, root: Path) -> Folder:
    folder = Folder(root)
    for path, place in folder.files:
        if not _read_file(assembly, path, place, folder):
            folder.skip(path)
    return folder


def _read_file(assembly: Assembly, path: str | Path, place: Place | None, folder: Folder | None) -> bool:
    """Read a file, and return whether it holds objects. Only one that was found in a folder may hold other things."""
    source = source_name(path)
    with _limits_named(source):
        data = as_utf8(read_chunks(path, limits.DUMP_BYTES))
        if place and place.is_errors:
            assembly.gaps.add_failures(failed_lists(data, place))
            return False
        may_be_other = folder is not None and not (place and place.kind)
        reader = ObjectReader(assembly, source, place, reads_on=may_be_other)
        taken = assembly.taken
        size = len(data)
        try:
            data = without_logs(data, source)
            check_text(data, source)
            reader.read(data)
            if reader.stray:
                raise reader.stray
        except LimitError:
            raise  # What lies past a limit was not read, and may be objects.
        except InputError as error:
            if not folder or not may_be_other or assembly.taken > taken:
                raise
            if folder.may_hold_objects(Path(path), data, error is reader.stray, reader.is_json):
                raise
            return False
    if place and place.kind:
        return _close_file_of_bundle(assembly, reader, place, assembly.taken > taken, source)
    if place:
        assembly.gaps.add_file(place)
    elif has_the_order_of_a_dump(reader.lists) or (len(data) < size and "PodList" in reader.lists):
        assembly.gaps.add_cluster_info_output(count_namespaces(reader.lists, source))
    # An array that is empty is a list of objects only if someone says so by naming it.
    return bool(reader.objects or any(reader.lists) or (reader.lists and not folder))


def _close_file_of_bundle(assembly: Assembly, reader: ObjectReader, place: Place, used: bool, source: str) -> bool:
    assert place.kind
    if used or reader.lists:
        assembly.looked_for(place.kind.api_version, place.kind.name)
        assembly.gaps.add_file(place)
        return True
    # No tool leaves these so. Of a kind with no namespace, troubleshoot leaves an empty file if it may not list it.
    if place.is_one_object or place.kind.name in ("Pod", "PodDisruptionBudget"):
        raise InputError(f"{source}: should hold {place.kind.plural}, but has none, nor an empty list. Is it cut off?")
    assembly.gaps.add_failures([FailedList(place.kind, place.namespace, "the file has no list")])
    return False


@contextmanager
def _limits_named(source: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"{source}: there is not enough memory to read it.") from None
    except RecursionError:
        raise LimitError(f"{source}: {limits.TOO_DEEP}") from None
