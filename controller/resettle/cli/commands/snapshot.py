"""`snapshot`: saves a cluster to a file."""

import os
import sys
import tempfile
from pathlib import Path

from resettle.cli.sources import Source
from resettle.errors import InputError
from resettle.files.snapshots import write_snapshot
from resettle.model.kinds import KINDS
from resettle.model.snapshot import Snapshot
from resettle.policy.schema import Policy
from resettle.wording import counted, printable


def save(source: Source, policy: Policy, file: str) -> None:
    snapshot = source.snapshot(policy.spec, set(KINDS))
    if file == "-":
        write_snapshot(snapshot, sys.stdout.buffer)
        sys.stdout.flush()
        return
    try:
        _write_whole(snapshot, Path(file))
    except OSError as error:
        raise InputError(f"{printable(file)}: cannot be written: {error.strerror}.") from None
    extent = f"{counted(len(snapshot.nodes), 'node')} and {counted(len(snapshot.pods), 'pod')}"
    print(f"Wrote {extent} to {printable(file)}.", file=sys.stderr)


def _write_whole(snapshot: Snapshot, path: Path) -> None:
    """An earlier snapshot of that name stays until the new one is complete."""
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as stream:
            write_snapshot(snapshot, stream)
        return
    path = path.resolve()
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".resettle-")
    try:
        with os.fdopen(handle, "wb") as stream:
            write_snapshot(snapshot, stream)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
