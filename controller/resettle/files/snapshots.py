"""resettle's own file for a cluster: versioned JSON, with objects in the API's form and only the fields we read."""

import io
from typing import IO, Any

import msgspec

from resettle.model.kinds import KINDS
from resettle.model.meta import Time
from resettle.model.owners import FailedCreate
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.usage import QueryResult

SNAPSHOT_KIND = "Snapshot"
SNAPSHOT_VERSION = "resettle.dev/v1"


class Unreadable(msgspec.Struct):
    kind: str
    key: str
    cause: str


class Header(msgspec.Struct, rename="camel"):
    """All of a snapshot but its items. A later release may add fields, which an earlier one ignores."""

    api_version: str
    kind: str
    taken_at: Time
    kubernetes_version: tuple[int, int]
    kinds: list[str]
    unreadable: list[Unreadable] = []
    notes: list[str] = []
    queries: dict[str, QueryResult] = {}
    kubernetes_patch: int | None = None
    failed_creates: dict[str, FailedCreate] = {}
    scale_ups: dict[str, Time] = {}


def write_snapshot(snapshot: Snapshot, stream: IO[Any]) -> None:
    """One object a line, in a fixed order, so that two snapshots can be compared with diff."""
    as_text = isinstance(stream, io.TextIOBase)

    def write(data: bytes) -> None:
        stream.write(data.decode() if as_text else data)

    header = Header(
        api_version=SNAPSHOT_VERSION,
        kind=SNAPSHOT_KIND,
        taken_at=snapshot.taken_at,
        kubernetes_version=snapshot.version,
        kinds=sorted(snapshot.kinds),
        unreadable=[Unreadable(kind, key, cause) for (kind, key), cause in sorted(snapshot.unreadable.items())],
        notes=snapshot.notes,
        queries=snapshot.queries,
        kubernetes_patch=snapshot.patch,
        failed_creates=snapshot.failed_creates,
        scale_ups=snapshot.scale_ups,
    )
    encode = msgspec.json.Encoder().encode
    write(encode(header)[:-1] + b',"items":[')
    separator = b"\n"
    for kind in KINDS.values():
        start = encode({"apiVersion": kind.api_version, "kind": kind.name})[:-1] + b","
        table = snapshot.table(kind.name)
        for key in sorted(table):
            item = table[key]
            fields = item.as_object() if isinstance(item, Pod) else item
            write(separator + start + encode(fields)[1:])
            separator = b",\n"
    write(b"\n]}\n")
