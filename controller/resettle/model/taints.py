"""Taints and tolerations."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.meta import LONG_AGO, Value
from resettle.model.selectors import as_integer


class Taint(Value, frozen=True):
    key: str
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    value: str = ""

    @property
    def pair(self) -> str:
        return f"{self.key}={self.value}" if self.value else self.key

    def means(self, *any_of: Meaning) -> bool:
        return not known_keys.meanings(On.TAINT, self.key, self.value).isdisjoint(any_of)

    def __str__(self) -> str:
        return f"{self.pair}:{self.effect}"


CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
# Ours, while a replacement is steered. In a cluster its value is the Unix time by which it must be gone.
STEERING_KEY = "resettle.dev/steering"
STEERING = Taint(STEERING_KEY, "PreferNoSchedule")


def steering_taint_until(moment: datetime) -> Taint:
    return Taint(STEERING_KEY, "PreferNoSchedule", str(int(moment.timestamp())))


def steering_deadline(value: str) -> datetime:
    """A value that someone has spoilt must not keep the taint on."""
    try:
        return datetime.fromtimestamp(int(value), UTC)
    except (ValueError, OverflowError, OSError):
        return LONG_AGO


class Toleration(Value, frozen=True):
    key: str = ""
    operator: Literal["", "Equal", "Exists", "Gt", "Lt"] = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            have = as_integer(taint.value)
            bound = as_integer(self.value)
            if have is None or bound is None:
                return False
            return have > bound if self.operator == "Gt" else have < bound
        return self.operator == "Exists" or self.value == taint.value


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(toleration.tolerates(taint) for toleration in tolerations)
