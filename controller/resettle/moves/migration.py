"""Turns what is stored elsewhere into PodMoves: the memory of earlier releases, and the records on another Lease.

That memory is the ConfigMap resettle-memory, or annotations of the run Lease. Each key has one JSON object a line.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from resettle.cluster.cache.reading import read_workloads
from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.common import TIMEOUT, get_or_none
from resettle.cluster.resources.lease import RUN_LEASE, Lease, Leases
from resettle.errors import ClusterError
from resettle.model.meta import Record, Time
from resettle.model.pause import WITH_NO_OPERATOR
from resettle.model.pod_moves import Counters, MoveOwner, PodMove, PodMoveSpec, PodMoveStatus, RuleTier
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload
from resettle.moves.stores import MoveStore, annotations_with_moves, decode_moves, move_name
from resettle.planning.damage import revision_of

IGNORED_ANNOTATION = "resettle.dev/ignored-owners"
_MEMORY = "resettle-memory"
_MEMORY_PREFIX = "memory.resettle.dev/"
# The first release did not store how many pods were Ready.
_ALL_REPLICAS = 2**31 - 1
_KEEP_FOR = timedelta(days=14)
_FOLLOW_UP_FOR = timedelta(days=2)
_T = TypeVar("_T")


class _Entry(Record, frozen=True, kw_only=True):
    namespace: str
    pod: str
    uid: str
    workload: str
    at: Time
    policy: str = ""
    ready_before: int = _ALL_REPLICAS
    revision: str | None = None


class _IntendedRecord(Record, frozen=True, kw_only=True):
    strategy: str = ""
    violation: str = ""
    surge: bool = False


class _Intent(_Entry, frozen=True, kw_only=True):
    """An eviction that may have been sent."""

    run: str
    pod_created: Time
    renewal: bool = False
    soft_strategy: str = ""
    source: str = msgspec.field(default="", name="from")
    to: str = ""
    pod_move: _IntendedRecord = _IntendedRecord()


class _PastMove(_Entry, frozen=True, kw_only=True):
    replacement: str = ""
    failure: str = ""


class _WorkloadRecord(Counters, frozen=True, kw_only=True):
    workload: str
    mended: Time | None = None
    until: Time | None = None


class _IgnoredOwner(Record, frozen=True, kw_only=True):
    uid: str


def ignored_on(lease: Lease | None) -> set[str]:
    return set(filter(None, (lease.annotations.get(IGNORED_ANNOTATION, "") if lease else "").split(",")))


class Earlier:
    """It reads the sources that this account may read. They are emptied once they are copied, so each is taken once."""

    def __init__(self, api: Api, namespace: str, has_crd: bool) -> None:
        self.ignored_owners: set[str] = set()
        self._api = api
        self._memory_path = f"/api/v1/namespaces/{namespace}/configmaps/{_MEMORY}"
        self._intents: list[tuple[str, _Intent]] = []  # Each has the namespace of its run's Lease.
        self._past_moves: list[_PastMove] = []
        self._workloads: list[_WorkloadRecord] = []
        self._on_leases: list[PodMove] = []
        self._taken_annotations: dict[str, dict[str, str]] = {}  # By the namespace of their Lease.

        self._config_map = _unless_refused(api, self._memory_path)
        if self._config_map:
            self._take_memory(self._config_map.get("data", {}), namespace, f"The ConfigMap {namespace}/{_MEMORY}")
        for each in dict.fromkeys((namespace, WITH_NO_OPERATOR)):
            if body := _unless_refused(api, self._leases(each).path):
                self._take_lease(Lease(body), each, is_home=each == namespace, has_crd=has_crd)

    def moves(self, stored: Sequence[PodMove]) -> list[PodMove]:
        """Return the records to add to the stored ones, or to put in their place."""
        known = {move.key: move for move in stored}
        changed: dict[str, PodMove] = {}

        def take(move: PodMove) -> None:
            known[move.key] = move
            changed[move.key] = move

        for move in self._on_leases:
            present = known.get(move.key)
            if present is None or (present.is_open and present.status.holder == move.status.holder):
                take(move)
        # An earlier release kept a PodMove beside its memory. The memory's facts go into that one.
        beside = {move.spec.pod_uid: move for move in stored if move.status.outcome != "TakenBack"}
        for namespace, intent in self._intents:
            if not (present := beside.get(intent.uid)) or not present.status.holder:
                take(self._from_intent(intent, namespace, present))
        for past in self._past_moves:
            if not (present := beside.get(past.uid)) or not present.status.holder:
                take(_from_past_move(past, present))
        for move in list(known.values()):
            if move.is_open and not move.is_complete:
                take(_ended_unknown(move))
        for record in self._workloads:
            for move in _with_counters(record, list(known.values())):
                take(move)
        return list(changed.values())

    def copy_to(self, store: MoveStore) -> None:
        has_any = self._intents or self._past_moves or self._workloads or self._on_leases
        moves = self.moves(store.load() if has_any else store.load_open())
        for start in range(0, len(moves), store.batch_size):
            try:
                store.save(moves[start : start + store.batch_size])
            except ApiError as error:
                # A namespace that is gone, or on its way out, has no workloads left to remember.
                if error.status != 404 and "NamespaceTerminating" not in error.causes:
                    raise

    def clear(self) -> None:
        """A source that has changed meanwhile, or that may not be written, is read again next time."""
        with suppress(ApiError):
            if self._config_map and self._config_map.get("data"):
                self._api.request("PUT", self._memory_path, body=self._config_map | {"data": {}}, timeout=TIMEOUT)
        for namespace, taken in self._taken_annotations.items():
            with suppress(ApiError):
                lease = self._leases(namespace).read()
                if lease and taken.items() <= lease.annotations.items():
                    self._leases(namespace).annotate(lease, dict.fromkeys(taken))

    def _leases(self, namespace: str) -> Leases:
        return Leases(self._api, namespace, TIMEOUT, RUN_LEASE)

    def _take_lease(self, lease: Lease, namespace: str, *, is_home: bool, has_crd: bool) -> None:
        where = f"Lease {namespace}/{RUN_LEASE}"
        taken = {key: value for key, value in lease.annotations.items() if key.startswith(_MEMORY_PREFIX)}
        memory = {key.removeprefix(_MEMORY_PREFIX): value for key, value in taken.items()}
        self._take_memory(memory, namespace, f"The {where}")
        if has_crd or not is_home:
            with_moves = annotations_with_moves(lease)
            taken |= with_moves
            self._on_leases += decode_moves(with_moves, f"the {where}")
        if not is_home and IGNORED_ANNOTATION in lease.annotations:
            taken[IGNORED_ANNOTATION] = lease.annotations[IGNORED_ANNOTATION]
            self.ignored_owners |= ignored_on(lease)
        if taken:
            self._taken_annotations[namespace] = taken

    def _take_memory(self, data: dict[str, str], namespace: str, where: str) -> None:
        def lines(key: str, kind: type[_T]) -> list[_T]:
            return msgspec.json.Decoder(kind).decode_lines(data.get(key, ""))

        try:
            if data and data.get("version") != "1":
                raise ValueError(f"its version is {data.get('version')}, and this resettle reads 1")
            self._intents += ((namespace, intent) for intent in lines("moves", _Intent))
            self._past_moves += lines("replacements", _PastMove)
            self._workloads += lines("workloads", _WorkloadRecord)
            self.ignored_owners |= {owner.uid for owner in lines("ignored", _IgnoredOwner)}
        except ValueError as error:
            # Taking it for empty would end every back-off, and hide the moves under way.
            raise ClusterError(f"{where} cannot be read: {error}. Correct it, or delete it to start afresh.") from None

    def _from_intent(self, intent: _Intent, lease_namespace: str, present: PodMove | None) -> PodMove:
        """An intent does not name the pod's direct owner, so that is looked up."""
        snapshot = read_workloads(self._api, intent.namespace, threading.Event())
        move = present or _new_record(intent, intent.run)
        tier: RuleTier = "Renewal" if intent.renewal else "Soft" if intent.soft_strategy else "Hard"
        spec = replace(
            move.spec,
            method="Surge" if intent.pod_move.surge else "Evict",
            strategy=intent.pod_move.strategy or intent.soft_strategy,
            violation=move.spec.violation or intent.pod_move.violation,
            tier=tier,
            source=intent.source,
            expected_node=intent.to,
            pod_created=intent.pod_created,
            ready_before=intent.ready_before,
            revision=revision_of(snapshot, move.workload) if intent.revision is None else intent.revision,
            owners=tuple(_owners(snapshot, move.workload)),
            newest_pod_created=intent.at.replace(microsecond=0),
        )
        status = PodMoveStatus(
            phase="Evicting",
            holder=f"{lease_namespace}/{intent.run}",
            answers=("unknown",),
            eviction_requested_at=intent.at,
        )
        move = replace(move, spec=spec, status=status)
        # A surge's pod is put back by its marks, after which its eviction cannot land.
        is_followed = spec.owners and not move.surges and snapshot.taken_at - intent.at < _FOLLOW_UP_FOR
        return move if is_followed else _ended_unknown(move)


def _unless_refused(api: Api, path: str) -> Any:
    try:
        return get_or_none(api, path)
    except ApiError as error:
        if error.status != 403:
            raise
        return None


def _new_record(entry: _Entry, run: str) -> PodMove:
    spec = PodMoveSpec(
        pod=entry.pod,
        pod_uid=entry.uid,
        workload=entry.workload,
        policy=entry.policy,
        run=run,
        method="Evict",
        started_at=entry.at,
        keep_until=entry.at + _KEEP_FOR,
    )
    name = move_name(entry.pod or entry.workload.partition("/")[2], entry.uid, run)
    status = PodMoveStatus(phase="Unknown", outcome="Unknown", finished_at=entry.at)
    return PodMove(namespace=entry.namespace, name=name, spec=spec, status=status)


def _from_past_move(past: _PastMove, present: PodMove | None) -> PodMove:
    move = present or _new_record(past, "")
    move = replace(move, spec=replace(move.spec, ready_before=past.ready_before, revision=past.revision or ""))
    move = move.with_status(holder=_MEMORY, evicted=True, replacement=past.replacement, finished_at=past.at)
    if past.failure:
        outcome = "Unschedulable" if move.status.outcome == "Unschedulable" else "NotReady"
        return move.with_status(phase="Failed", outcome=outcome, message=past.failure)
    if move.status.phase == "Failed":
        return move.with_status(recovered_at=past.at)
    return move.with_status(phase="Done", outcome="Ready")


def _with_counters(record: _WorkloadRecord, moves: list[PodMove]) -> list[PodMove]:
    """Put a workload's counters on its last move. If it has none on record, one with no pod holds them."""
    workload = Workload.parse(record.workload)
    own = [move for move in moves if move.workload == workload and not move.is_open]
    fields = {name: getattr(record, name) for name in Counters.__struct_fields__}
    counters = replace(Counters(**fields), moved_at=record.mended, back_off_until=record.until)
    has_newer = any(move.status.counters and move.status.counters.updated >= counters.updated for move in own)
    if has_newer or counters.matters_until <= datetime.now(UTC):
        return []
    entry = _Entry(namespace=workload.namespace, pod="", uid=record.workload, workload=str(workload), at=record.updated)
    last = max(own, key=lambda move: move.spec.started_at, default=_new_record(entry, record.back_off_run))
    return [last.with_status(counters=counters)]


def _ended_unknown(move: PodMove) -> PodMove:
    message = f"Its run did not record how this move ended. Its last known phase was {move.status.phase}."
    return move.with_status(phase="Unknown", outcome="Unknown", message=message, finished_at=datetime.now(UTC))


def _owners(snapshot: Snapshot, workload: Workload) -> Iterator[MoveOwner]:
    """Yield nothing if the workload is gone, or is of a kind that does not say how many pods it wants."""
    if workload.kind not in ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"):
        return
    top = snapshot.table(workload.kind).get(f"{workload.namespace}/{workload.name}")
    if top is None:
        return
    if workload.kind == "Deployment":
        with_pods = (each for each in snapshot.replica_sets.values() if each.spec.replicas)
        in_use = [each for each in with_pods if snapshot.owner(workload.namespace, each.metadata.controller) is top]
        if not in_use:
            return
        # During a rollout there are several, and the newest is the one that grows.
        newest = max(in_use, key=lambda each: each.metadata.creation_timestamp or snapshot.taken_at)
        yield MoveOwner.of("ReplicaSet", newest)
    yield MoveOwner.of(workload.kind, top)
