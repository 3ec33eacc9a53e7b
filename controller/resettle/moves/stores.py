"""Where PodMoves are kept: as objects of the CRD, or with no CRD in annotations of the run Lease."""

import base64
import gzip
import hashlib
import re
import zlib
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any

import msgspec

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import has_status, retry_on_conflict
from resettle.cluster.resources.common import (
    JSON_PATCH,
    LABELS,
    TIMEOUT,
    list_items,
    name_with,
    served_resources,
    setting,
)
from resettle.cluster.resources.lease import RUN_LEASE, Lease, Leases
from resettle.cluster.resources.runs import POLICY_LABEL
from resettle.errors import ClusterError
from resettle.model.pod_moves import PodMove, PodMoveSpec, PodMoveStatus
from resettle.moves.retention import most_needed_first
from resettle.policy.schema import API_VERSION

KIND = "PodMove"
PLURAL = "podmoves"
UNDER_WAY_LABEL = "resettle.dev/under-way"
MOVES_ANNOTATION = "resettle.dev/moves"
_ONE_MOVE_PREFIX = "moves.resettle.dev/"
_WORKLOAD_LABEL = "resettle.dev/workload"
# Its value is a Unix time, so a selector finds the moves that still need watching without reading all.
_WATCHED_LABEL = "resettle.dev/watched-until"
_FOR_EVER = 2**40
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?")
_OUTDATED = f"The CRD {PLURAL}.resettle.dev is older than this resettle. Upgrade the installation."
# Annotations may have 256 KiB in all. No move starts once the open ones fill most of what may be packed.
_MOST_BYTES_UNPACKED = 40_000
_MOST_BYTES_PACKED = 210_000
_MOST_BYTES_NEEDED = 150_000
# The API server stores the whole Lease for each write, so it keeps no more JSON than this for the history alone.
_MOST_BYTES_OF_HISTORY = 600_000


def move_name(pod: str, uid: str, run: str, earlier_records: int = 0) -> str:
    """Return the same name for the same move, so that a write can be repeated."""
    digest = hashlib.sha256(f"{uid}/{run}/{earlier_records}".encode()).hexdigest()
    return name_with(pod, f"-{digest[:8]}")


def is_crd_served(api: Api) -> bool:
    """Anyone may ask this, while a list would be refused first for want of a right."""
    return PLURAL in served_resources(api, API_VERSION)


class MoveStore:
    """The interface of every store. By itself it keeps the moves for as long as the process lives."""

    description = "this process"
    batch_size = 1  # One request can save this many moves.
    has_room = True  # While it has none, no move starts until another is over.

    def __init__(self, holder: str = "") -> None:
        self._holder = holder
        self._stored: dict[str, PodMove] = {}

    def load(self, namespace: str = "") -> list[PodMove]:
        """Return the moves of all namespaces, if none is given."""
        return [move for move in self._stored.values() if namespace in ("", move.namespace)]

    def load_open(self) -> list[PodMove]:
        return [move for move in self.load() if move.is_open]

    def save(self, moves: Sequence[PodMove]) -> list[PodMove]:
        """Return what is stored afterwards. A move that someone else has written since we saw it stays as it is."""
        self._stored |= {move.key: move for move in moves}
        return list(moves)

    def delete(self, moves: Sequence[PodMove]) -> None:
        for move in moves:
            self._stored.pop(move.key, None)

    def _is_ours(self, stored: PodMove) -> bool:
        """Only its holder writes an open move, so a change to it is an earlier write whose answer was lost."""
        return stored.is_open and stored.status.holder == self._holder


class ObjectStore(MoveStore):
    """A PodMove has no owner, so it outlives its pod, its run and its policy."""

    description = "the cluster's PodMoves"

    def __init__(self, api: Api, holder: str = "") -> None:
        super().__init__(holder)
        self._api = api
        self._metadata: dict[str, dict[str, Any]] = {}

    def load(self, namespace: str = "") -> list[PodMove]:
        return self._list(namespace, {})

    def load_open(self) -> list[PodMove]:
        return self._list("", {"labelSelector": UNDER_WAY_LABEL})

    def load_watched(self, now: datetime) -> list[PodMove]:
        return self._list("", {"labelSelector": watched_selector(now)})

    def save(self, moves: Sequence[PodMove]) -> list[PodMove]:
        return [self._save(move) for move in moves]

    def delete(self, moves: Sequence[PodMove]) -> None:
        """Go on after a refusal, which may be one namespace's webhook, and raise it at the end."""
        refusals = []
        for move in moves:
            try:
                self._api.request("DELETE", f"{_path(move.namespace)}/{move.name}", timeout=TIMEOUT)
            except ApiError as error:
                refusals += [] if error.status == 404 else [error]
        if refusals:
            raise refusals[0]

    def require_current_crd(self, namespace: str) -> None:
        """Raise ClusterError if the CRD is missing, or would drop some of a record."""
        if not is_crd_served(self._api):
            raise ClusterError(f"The CRD {PLURAL}.resettle.dev is not installed.")
        now = datetime.now(UTC)
        spec = PodMoveSpec(
            pod="", pod_uid="", workload="", policy="", run="", method="Evict", started_at=now, keep_until=now
        )
        status = PodMoveStatus(phase="Pending", holder="probe")
        probe = PodMove(namespace=namespace, name="probe", spec=spec, status=status)
        # Any other refusal is for the move that it concerns to report.
        with suppress(ApiError):
            self._write(probe, {"dryRun": "All"})

    def _save(self, move: PodMove) -> PodMove:
        def attempt() -> PodMove:
            try:
                self._metadata[move.key] = self._write(move, {})
            except ApiError as error:
                if not has_status(error, 404, 409) or (error.status == 404 and move.key not in self._metadata):
                    raise
                self._metadata.pop(move.key, None)
                found = self._list(move.namespace, {"fieldSelector": f"metadata.name={move.name}"})
                if found and not self._is_ours(found[0]):
                    return found[0]
                raise
            return move

        return retry_on_conflict(attempt, statuses=(404, 409))

    def _write(self, move: PodMove, query: dict[str, str]) -> dict[str, Any]:
        """Create the object, or replace it if it is still as we last saw it. Return its metadata."""
        known = self._metadata.get(move.key)
        labels = _labels(move, known.get("labels", {}) if known else {})
        # An older CRD would silently drop the fields that it lacks.
        options: dict[str, Any] = {"query": query | {"fieldValidation": "Strict"}, "timeout": TIMEOUT}
        try:
            if known is None:
                metadata = {"name": move.name, "labels": labels}
                body = {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata}
                answer = self._api.json(
                    "POST", _path(move.namespace), body=body | {"spec": move.spec, "status": move.status}, **options
                )
            else:
                values = {
                    "/metadata/resourceVersion": known["resourceVersion"],
                    "/metadata/labels": labels,
                    "/spec": move.spec,
                    "/status": move.status,
                }
                patch = setting(values)
                options["content_type"] = JSON_PATCH
                answer = self._api.json("PATCH", f"{_path(move.namespace)}/{move.name}", body=patch, **options)
        except ApiError as error:
            if "unknown field" in error.message:
                raise ClusterError(_OUTDATED) from error
            raise
        return _what_a_write_needs(answer["metadata"])

    def _list(self, namespace: str, query: dict[str, str]) -> list[PodMove]:
        moves = []
        for body in list_items(self._api, _path(namespace), query):
            if move := read_move(body):
                self._metadata[move.key] = _what_a_write_needs(body["metadata"])
                moves.append(move)
        return moves


class LeaseStore(MoveStore):
    """A record that changes gets an annotation of its own. Many such would not fit, so they are then packed into one.

    When the records do not fit even so, it leaves out those that are needed least.
    """

    batch_size = 1000

    def __init__(self, api: Api, namespace: str, holder: str = "") -> None:
        super().__init__(holder)
        self.description = f"the Lease {namespace}/{RUN_LEASE}"
        self._leases = Leases(api, namespace, TIMEOUT, RUN_LEASE)
        self._lease: Lease | None = None
        self._may_patch = True
        self._seen: dict[str, PodMove] = {}  # The caller has last been given these.

    def load(self, namespace: str = "") -> list[PodMove]:
        self._read()
        self._seen = dict(self._stored)
        return super().load(namespace)

    def save(self, moves: Sequence[PodMove]) -> list[PodMove]:
        def attempt() -> list[PodMove]:
            result = [self._unless_overtaken(move) for move in moves]
            with self._reading_after_conflict():
                self._write_changed(result)
            return result

        result = retry_on_conflict(attempt)
        self._seen |= {move.key: move for move in result}
        return result

    def delete(self, moves: Sequence[PodMove]) -> None:
        """A run that is not cut short ends with this, so it also packs the records."""
        keys = {move.key for move in moves}

        def attempt() -> None:
            with self._reading_after_conflict():
                self._pack({key: move for key, move in self._stored.items() if key not in keys})

        if keys & self._stored.keys() or self._unpacked:
            retry_on_conflict(attempt)

    def _unless_overtaken(self, move: PodMove) -> PodMove:
        stored = self._stored.get(move.key)
        return move if stored is None or stored == self._seen.get(move.key) or self._is_ours(stored) else stored

    @property
    def _unpacked(self) -> dict[str, str]:
        return {key: text for key, text in annotations_with_moves(self._lease).items() if key != MOVES_ANNOTATION}

    def _read(self) -> None:
        lease = self._leases.read()
        annotations = annotations_with_moves(lease)
        if annotations != annotations_with_moves(self._lease):
            self._stored = {move.key: move for move in decode_moves(annotations, self.description)}
        self._lease = lease

    @contextmanager
    def _reading_after_conflict(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            # Each renewal of the Lease is a conflict too.
            if has_status(error, 404, 409):
                self._read()
            raise

    def _write_changed(self, moves: list[PodMove]) -> None:
        by_key = {move.key: move for move in moves}
        changes = {_annotation_of(move): _encode(msgspec.json.encode(move)) for move in moves}
        unpacked_bytes = sum(len(key) + len(text) for key, text in (self._unpacked | changes).items())
        # Only packing shows whether a full Lease has room again.
        if self._lease is None or unpacked_bytes > _MOST_BYTES_UNPACKED or not self.has_room:
            self._pack(self._stored | by_key)
        else:
            self._lease = self._annotate(self._lease, changes)
            self._stored |= by_key

    def _annotate(self, lease: Lease, changes: dict[str, str]) -> Lease:
        """With only the right to update, the whole Lease has to be sent."""
        if self._may_patch:
            try:
                return self._leases.patch_annotations(lease, changes)
            except ApiError as error:
                if error.status != 403:
                    raise
                self._may_patch = False
        return self._leases.annotate(lease, changes)

    def _pack(self, moves: dict[str, PodMove]) -> None:
        kept = most_needed_first(list(moves.values()), datetime.now(UTC))
        needed = max((place + 1 for place, move in enumerate(kept) if move.is_open or move.is_damage), default=0)
        lines = [msgspec.json.encode(move) + b"\n" for move in kept]
        count = max(needed, bisect(list(accumulate(map(len, lines))), _MOST_BYTES_OF_HISTORY))
        while len(text := _encode(b"".join(lines[:count]))) > _MOST_BYTES_PACKED and count > needed:
            count = max(needed, count * 9 // 10)
        self._lease = self._leases.annotate(self._lease, dict.fromkeys(self._unpacked) | {MOVES_ANNOTATION: text})
        self._stored = {move.key: move for move in kept[:count]}
        self._seen = {key: move for key, move in self._seen.items() if key in self._stored}
        needed_bytes = len(text) * sum(map(len, lines[:needed])) / max(sum(map(len, lines[:count])), 1)
        self.has_room = needed_bytes < _MOST_BYTES_NEEDED


def read_move(body: dict[str, Any]) -> PodMove | None:
    """Return None for a record that this release cannot read."""
    metadata = body["metadata"]
    try:
        return msgspec.convert(body | {"namespace": metadata["namespace"], "name": metadata["name"]}, PodMove)
    except msgspec.ValidationError:
        return None


def watched_selector(now: datetime) -> str:
    """Select the moves that are open, are damage or may yet become that, and the drain guard's recent ones."""
    return f"{_WATCHED_LABEL}>{int(now.timestamp())}"


def annotations_with_moves(lease: Lease | None) -> dict[str, str]:
    annotations = lease.annotations if lease else {}
    return {key: text for key, text in annotations.items() if key.startswith((MOVES_ANNOTATION, _ONE_MOVE_PREFIX))}


def _annotation_of(move: PodMove) -> str:
    """A namespace and a name together can be longer than an annotation's name may be."""
    return _ONE_MOVE_PREFIX + hashlib.sha256(move.key.encode()).hexdigest()[:20]


def _encode(lines: bytes) -> str:
    return base64.b64encode(gzip.compress(lines, compresslevel=6, mtime=0)).decode()


def decode_moves(annotations: dict[str, str], where: str) -> list[PodMove]:
    """Each text is base64 of gzip of one JSON object a line. A record's own annotation is the newer."""
    decoder = msgspec.json.Decoder(PodMove)
    oldest_first = sorted(annotations, key=lambda key: key != MOVES_ANNOTATION)
    try:
        texts = (gzip.decompress(base64.b64decode(annotations[key])) for key in oldest_first)
        return list({move.key: move for text in texts for move in decoder.decode_lines(text)}.values())
    except (ValueError, OSError, EOFError, zlib.error) as error:
        # Taking it for empty would end every back-off, and hide the moves under way.
        raise ClusterError(f"The moves on {where} cannot be read: {error}. Delete it to start afresh.") from None


def _labels(move: PodMove, present: dict[str, str]) -> dict[str, str]:
    labels = {key: value for key, value in present.items() if key not in (UNDER_WAY_LABEL, _WATCHED_LABEL)} | LABELS
    named = {POLICY_LABEL: move.spec.policy, _WORKLOAD_LABEL: move.workload.name}
    labels |= {key: value for key, value in named.items() if _LABEL_VALUE.fullmatch(value)}
    if move.is_open:
        labels[UNDER_WAY_LABEL] = "true"
    if move.is_open or move.is_damage:
        labels[_WATCHED_LABEL] = str(_FOR_EVER)
    elif until := (move.deadline if move.is_held else move.watched_until):
        labels[_WATCHED_LABEL] = str(int(until.timestamp()))
    return labels


def _what_a_write_needs(metadata: dict[str, Any]) -> dict[str, Any]:
    return {key: metadata[key] for key in ("resourceVersion", "labels") if key in metadata}


def _path(namespace: str) -> str:
    return f"/apis/{API_VERSION}/namespaces/{namespace}/{PLURAL}" if namespace else f"/apis/{API_VERSION}/{PLURAL}"
