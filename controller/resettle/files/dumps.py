"""Reads a cluster from files: a snapshot of ours, what kubectl prints, or a folder such as a support bundle."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from resettle.errors import InputError, LimitError
from resettle.files import cluster_info, limits
from resettle.files.assembly import Assembly
from resettle.files.bundle_errors import FailedList, failed_lists
from resettle.files.bundles import Place, place_of
from resettle.files.folders import Folder
from resettle.files.objects import ObjectReader
from resettle.files.text import STDIN, as_utf8, check_text, read_chunks, source_name
from resettle.model.snapshot import Snapshot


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
    """Whether it holds objects. Only a file that was found in a folder may hold something else."""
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
            data = cluster_info.without_logs(data, source)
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
    elif cluster_info.has_the_order_of_a_dump(reader.lists) or (len(data) < size and "PodList" in reader.lists):
        assembly.gaps.add_cluster_info_output(cluster_info.count_namespaces(reader.lists, source))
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
