"""The standard output of kubectl cluster-info dump: lists of objects, with each container's log between them."""

import re
from collections.abc import Iterator, Sequence

from resettle.errors import InputError
from resettle.wording import printable

# kubectl adds no line break to a log that lacks one, so an END may come in the middle of a line.
_MARKER = re.compile(rb"==== (START|END) (logs for container \S{1,253} of pod \S{1,320}) ====[ \t]*(?:[\r\n]+|\Z)")
# Older releases end standard output with this line. With --output-directory, it is all that kubectl prints.
# It starts a line. That is checked after the first word, since a search for a word is faster.
_CLOSING = re.compile(rb"Cluster(?<![^\r\n]Cluster) info dumped to ([^\r\n]*\S)")
_LONGEST_CLOSING = 4096
_FIRST_LISTS = ["NodeList", "EventList", "ReplicationControllerList"]


def without_logs(data: bytes, source: str) -> bytes:
    """The objects alone, each still on its line. Other text comes back as the very same object."""
    # The plain search is faster, and most files have no logs.
    logs = _logs(data, source) if b"==== START logs for container " in data else []
    closing = _CLOSING.search(data, max(0, len(data) - _LONGEST_CLOSING))
    if closing and closing.start() == 0 and closing[1] != b"standard output":
        folder = printable(closing[1].decode())
        raise InputError(f"{source}: only says that the dump is in {folder}. Give that folder.")
    if not logs and not closing:
        return data
    return b"".join(_around(data, logs))


def has_the_order_of_a_dump(lists: Sequence[str]) -> bool:
    """Tells a dump that has no logs, by the kinds of its lists."""
    return list(lists[: len(_FIRST_LISTS)]) == _FIRST_LISTS


def count_namespaces(lists: Sequence[str], source: str) -> int:
    """Each namespace's lists start with its events and end with its pods."""
    if lists.count("EventList") > lists.count("PodList"):
        raise InputError(f"{source}: ends before the pods of its last namespace. Is the file cut off?")
    return lists.count("PodList")


def _logs(data: bytes, source: str) -> list[tuple[int, int]]:
    """Where each starts and ends, with its markers."""
    logs: list[tuple[int, int]] = []
    starts: dict[bytes, int] = {}
    markers = _MARKER.finditer(data)
    searched = 0
    for marker in markers:
        line_start = max(data.rfind(line_break, searched, marker.start()) for line_break in (b"\n", b"\r")) + 1
        searched = marker.end() - 1
        title = marker[2]
        if marker[1] == b"START" and line_start == marker.start():
            starts[title] = line_start
            logs.append((line_start, _end_of_log(marker, markers, source)))
        # An indented marker is text in a YAML object, such as a container's termination message.
        elif marker[1] == b"END" and title in starts and not data.startswith(b" ", line_start):
            # The log held its own END, as that of a pod which makes a dump does. It really ends here.
            while logs and logs[-1][0] >= starts[title]:
                logs.pop()
            logs.append((starts[title], marker.end()))
    return logs


def _end_of_log(start: re.Match[bytes], markers: Iterator[re.Match[bytes]], source: str) -> int:
    """Other containers' markers are only text in this log."""
    for marker in markers:
        if marker[1] == b"END" and marker[2] == start[2]:
            return marker.end()
    line = start.string.count(b"\n", 0, start.start()) + 1
    title = printable(start[2].decode())
    raise InputError(f"{source}:{line}: the {title} never end, so later namespaces may be lost. Is the file cut off?")


def _around(data: bytes, logs: list[tuple[int, int]]) -> Iterator[bytes]:
    position = 0
    for start, end in [*logs, (len(data), len(data))]:
        yield _CLOSING.sub(b"", data[position:start])
        yield b"\n" * data.count(b"\n", start, end)
        position = end
