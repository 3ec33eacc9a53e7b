"""What is remembered for all policies, and the form in which it is stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

import msgspec
from msgspec.structs import replace

from resettle.model.creation_errors import creation_errors
from resettle.model.meta import Time
from resettle.model.records import Record
from resettle.model.snapshot import Snapshot
from resettle.planning.damage import BLAME_FOR, PastMove, damage_among
from resettle.planning.history import Pause, Remembered

VERSION = "1"
# A little over a week, so that a weekly policy still finds what it did last time.
FORGET_AFTER = timedelta(days=8)
# Enough to show a cause that many replacements share.
MOST_GOOD_MOVES = 100


class IntendedRecord(Record, frozen=True, kw_only=True):
    """What it takes to finish an eviction's PodMove, or to make it if its run did not live to."""

    name: str
    strategy: str
    violation: str
    surge: bool = False
    keep_until: Time


class Intent(Record, frozen=True, kw_only=True):
    """An eviction that may have been sent, and whose outcome nobody has seen yet."""

    namespace: str
    pod: str
    uid: str
    workload: str  # Such as Deployment/web.
    run: str
    at: Time
    pod_created: Time
    renewal: bool = False
    counted: bool = False  # Whether the workload's record has this move.
    policy: str = ""
    soft_strategy: str = ""  # Empty for a hard rule or a renewal.
    source: str = msgspec.field(default="", name="from")
    to: str = ""
    # These two are as in Eviction, and None if they were not written down.
    ready_before: int | None = None
    revision: str | None = None
    pod_move: IntendedRecord | None = None

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.workload}"


class WorkloadRecord(Record, frozen=True, kw_only=True):
    """How a workload's moves have gone, from which its back-off follows."""

    workload: str  # Such as shop/Deployment/web.
    updated: Time
    # A misplaced pod that was created after this may undo a move. Older ones are work left over.
    moved_at: Time | None = msgspec.field(default=None, name="mended")
    returns: int = 0
    pauses: int = 0
    paused_by: str = ""  # The run.
    until: Time | None = None
    cause: str = ""
    soft_only: bool = False
    # Of the moves since `moved_at`.
    policy: str = ""
    sources: tuple[str, ...] = ()
    # Of the last move for a soft rule.
    soft_strategy: str = ""
    # Of its moves on a chance: how many in a row have missed, and the replacements that these have left misplaced.
    misses: int = 0
    missed: tuple[str, ...] = ()

    @property
    def matters_until(self) -> datetime:
        return max(self.updated, self.until or self.updated) + FORGET_AFTER


class IgnoredOwner(Record, frozen=True, kw_only=True):
    """One that cannot create pods, and that holds its namespace no longer."""

    uid: str
    namespace: str
    owner: str  # Such as ReplicaSet/web-5f6d.


@dataclass
class Memory:
    intents: dict[str, Intent] = field(default_factory=dict)  # By the pod's UID.
    workloads: dict[str, WorkloadRecord] = field(default_factory=dict)
    past_moves: dict[str, PastMove] = field(default_factory=dict)  # By the pod's UID.
    ignored: dict[str, IgnoredOwner] = field(default_factory=dict)  # By the owner's UID.

    @classmethod
    def decode(cls, data: dict[str, str], now: datetime) -> Self:
        """Raises ValueError for what this version cannot read."""
        if data and data.get("version") != VERSION:
            raise ValueError(f"its version is {data.get('version')}, and this resettle reads {VERSION}")
        intents = msgspec.json.Decoder(Intent).decode_lines(data.get("moves", ""))
        workloads = msgspec.json.Decoder(WorkloadRecord).decode_lines(data.get("workloads", ""))
        past_moves = msgspec.json.Decoder(PastMove).decode_lines(data.get("replacements", ""))
        ignored = msgspec.json.Decoder(IgnoredOwner).decode_lines(data.get("ignored", ""))
        return cls(
            {intent.uid: intent for intent in intents},
            {record.workload: record for record in workloads if record.matters_until > now},
            {move.uid: move for move in past_moves},
            {owner.uid: owner for owner in ignored},
        )

    def encode(self, most_bytes: int) -> dict[str, str]:
        """One JSON object a line. `most_bytes` is for the workloads, of which those that matter least are left out."""
        workloads = _encoded(sorted(self.workloads.values(), key=_importance, reverse=True))
        whole_lines = workloads[: workloads.rfind(b"\n", 0, most_bytes) + 1]
        data = {"version": VERSION, "moves": _lines(self.intents.values()), "workloads": whole_lines.decode()}
        if self.past_moves:
            data["replacements"] = _lines(self.past_moves.values())
        if self.ignored:
            data["ignored"] = _lines(self.ignored.values())
        return data

    @property
    def bytes_of_intents(self) -> int:
        return len(_encoded(self.intents.values()))

    def copy(self) -> "Memory":
        return Memory(dict(self.intents), dict(self.workloads), dict(self.past_moves), dict(self.ignored))

    @property
    def damage(self) -> list[PastMove]:
        """As of the last review."""
        return [move for move in self.past_moves.values() if move.failure]

    def for_planning(self, now: datetime) -> Remembered:
        pauses = {}
        for key, record in self.workloads.items():
            if record.until and record.until > now:
                why = f"{record.cause} {describe_pause(record.soft_only)} until {record.until:%Y-%m-%d %H:%M:%S} UTC."
                pauses[key] = Pause(why, record.soft_only)
        return Remembered(pauses, list(self.past_moves.values()), set(self.ignored))

    def add_past_move(self, move: PastMove) -> None:
        self.past_moves[move.uid] = move
        good = [each for each in self.past_moves.values() if not each.failure]
        for oldest in good[:-MOST_GOOD_MOVES]:
            del self.past_moves[oldest.uid]

    def review(self, snapshot: Snapshot, namespace: str | None = None) -> None:
        """Notes what has been mended, and what has failed since. `namespace` is for a snapshot of just one."""
        moves = [move for move in self.past_moves.values() if namespace in (None, move.namespace)]
        damage = {move.uid: move for move in damage_among(moves, snapshot)}
        for move in moves:
            if move.uid in damage:
                self.past_moves[move.uid] = damage[move.uid]
            elif move.failure:
                # A pod that flaps can be Ready at this one look, so it is watched as after its move.
                self.past_moves[move.uid] = replace(move, failure="", at=snapshot.taken_at)
            elif snapshot.taken_at - move.at > BLAME_FOR:
                del self.past_moves[move.uid]
        failing = {error.owner.metadata.uid for error in creation_errors(snapshot)}
        for owner in list(self.ignored.values()):
            if namespace in (None, owner.namespace) and owner.uid not in failing:
                del self.ignored[owner.uid]


def describe_pause(soft_only: bool) -> str:
    return "It is not moved for a soft rule" if soft_only else "It is left alone"


def _importance(record: WorkloadRecord) -> tuple[bool, datetime]:
    return record.pauses > 0, record.matters_until


def _lines(records: Iterable[object]) -> str:
    return _encoded(records).decode()


def _encoded(records: Iterable[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines(list(records))
