"""What the operator remembers for all policies: the moves under way, and the workloads whose moves do not help."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

import msgspec
from msgspec.structs import replace

from resettle.cluster.resources.records import Record
from resettle.model.durations import parse_duration, show_duration
from resettle.model.meta import Time
from resettle.policy.safety import BackOff

VERSION = "1"
# A little over a week, so that a weekly policy still finds what it did last time.
FORGET_AFTER = timedelta(days=8)
# A violation may come back once by chance. The second time starts a pause.
RETURNS_ALLOWED = 1
# The whole ConfigMap is written before each eviction, so it stays well under the limit of 1 MiB.
MOST_BYTES = 400_000
# An intent lasts only while its move is under way, so it takes a maxInFlight above this to lose the oldest.
MOST_INTENTS = 200
_LONGEST_CAUSE = 300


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

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.workload}"


class WorkloadRecord(Record, frozen=True, kw_only=True):
    """How a workload's moves have gone, from which its back-off follows."""

    workload: str  # Such as shop/Deployment/web.
    updated: Time
    # A misplaced pod that was created after this is a violation that has returned. Older ones are work left over.
    moved_at: Time | None = msgspec.field(default=None, name="mended")
    returns: int = 0
    pauses: int = 0
    paused_by: str = ""  # The run.
    until: Time | None = None
    cause: str = ""

    @property
    def matters_until(self) -> datetime:
        return max(self.updated, self.until or self.updated) + FORGET_AFTER


@dataclass
class Memory:
    intents: dict[str, Intent] = field(default_factory=dict)  # By the pod's UID.
    workloads: dict[str, WorkloadRecord] = field(default_factory=dict)

    @classmethod
    def decode(cls, data: dict[str, str], now: datetime) -> Self:
        """Raises ValueError for what this version cannot read."""
        if data and data.get("version") != VERSION:
            raise ValueError(f"its version is {data.get('version')}, and this operator reads {VERSION}")
        intents = msgspec.json.Decoder(Intent).decode_lines(data.get("moves", ""))
        workloads = msgspec.json.Decoder(WorkloadRecord).decode_lines(data.get("workloads", ""))
        return cls(
            {intent.uid: intent for intent in intents},
            {record.workload: record for record in workloads if record.matters_until > now},
        )

    def encode(self) -> dict[str, str]:
        """One JSON object a line, so that a person can take one out. What does not fit is what matters least."""
        lines = []
        room = MOST_BYTES
        records = sorted(self.workloads.values(), key=lambda each: (each.pauses > 0, each.matters_until), reverse=True)
        for record in records:
            line = msgspec.json.encode(record) + b"\n"
            room -= len(line)
            if room < 0:
                break
            lines.append(line)
        intents = msgspec.json.Encoder().encode_lines(list(self.intents.values())[-MOST_INTENTS:])
        return {"version": VERSION, "moves": intents.decode(), "workloads": b"".join(lines).decode()}

    def backing_off(self, now: datetime) -> dict[str, str]:
        """Why and until when, by workload."""
        return {
            key: f"{record.cause} It is left alone until {record.until:%Y-%m-%d %H:%M:%S} UTC."
            for key, record in self.workloads.items()
            if record.until and record.until > now
        }

    def count_move(self, uid: str, settings: BackOff, now: datetime) -> str | None:
        """Notes that the pod has left. Says why, if its workload is now to be left alone."""
        intent = self.intents[uid]
        self.intents[uid] = replace(intent, counted=True)
        if intent.counted or intent.renewal:
            return None
        record = self._record(intent, now)
        moved_at = intent.at.replace(microsecond=0)  # Creation times are in whole seconds.
        has_returned = record.moved_at is not None and intent.pod_created >= record.moved_at
        if has_returned:
            record = replace(record, moved_at=moved_at, returns=record.returns + 1)
        elif record.moved_at is None:
            record = replace(record, moved_at=moved_at)
        self.workloads[intent.key] = record
        if has_returned and record.returns > RETURNS_ALLOWED:
            cause = f"Its pods were misplaced again after being moved, {record.returns} times."
            return self.back_off(intent, cause, settings, now)
        return None

    def back_off(self, intent: Intent, cause: str, settings: BackOff, now: datetime) -> str | None:
        """Leaves the workload alone for twice as long as last time, and says so. A run does that at most once."""
        record = self._record(intent, now)
        if record.paused_by == intent.run:
            return None
        doubled = parse_duration(settings.initial) * 2 ** min(record.pauses, 64)
        seconds = min(doubled, parse_duration(settings.max))
        cause = cause[:_LONGEST_CAUSE]
        until = now + timedelta(seconds=seconds)
        self.workloads[intent.key] = replace(
            record, pauses=record.pauses + 1, paused_by=intent.run, until=until, cause=cause
        )
        return f"{cause} It is left alone for {show_duration(seconds)}."

    def _record(self, intent: Intent, now: datetime) -> WorkloadRecord:
        known = self.workloads.get(intent.key) or WorkloadRecord(workload=intent.key, updated=now)
        return replace(known, updated=now.replace(microsecond=0))
