"""Which moves go before which, so that a failure hits the workloads that can best bear it."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from resettle.execution.successes import Successes
from resettle.planning.verdicts import PlannedMove


class _Group(IntEnum):
    HAS_OTHER_REPLICAS = 0
    ONLY_REPLICA = 1
    NEEDS_NEW_NODE = 2  # The plan has these last, since they take whatever room the others would need.


class _Risk(NamedTuple):
    """Lower is sturdier."""

    group: _Group
    evicts_first: bool
    fewer_left: int
    keeps_data: bool
    priority: int


class SturdiestFirst:
    """For the moves that wait at one moment."""

    def __init__(self, waiting: Iterable[PlannedMove], successes: Successes) -> None:
        self._waiting = waiting
        self._successes = successes

    @cached_property
    def _by_namespace(self) -> dict[str, _Risk]:
        lowest: dict[str, _Risk] = {}
        for move in self._waiting:
            if move.pod.ready:
                risk = _risk(move)
                lowest[move.pod.namespace] = min(risk, lowest.get(move.pod.namespace, risk))
        return lowest

    @cached_property
    def _lowest(self) -> _Risk:
        return min(self._by_namespace.values())

    def is_turn_of(self, move: PlannedMove) -> bool:
        """For one of the waiting moves. A pod that is not Ready costs nothing, so it waits for none."""
        if not move.pod.ready:
            return True
        risk = _risk(move)
        if not self._successes.of_run.is_proven:
            return risk == self._lowest
        # Most moves of a long run are of the first group, and so need no look at the others.
        if risk.group > _Group.HAS_OTHER_REPLICAS and risk.group > self._lowest.group:
            return False
        namespace = move.pod.namespace
        return self._successes.of_namespace(namespace).is_proven or risk == self._by_namespace[namespace]


def _risk(move: PlannedMove) -> _Risk:
    pod = move.pod
    group = _Group.ONLY_REPLICA if move.downtime else _Group.HAS_OTHER_REPLICAS
    return _Risk(
        group=_Group.NEEDS_NEW_NODE if move.needs_new_node else group,
        evicts_first=not move.surges,
        fewer_left=-move.others_available,
        keeps_data=pod.owner_kind == "StatefulSet" or bool(pod.claim_volumes),
        priority=pod.shape.priority,
    )
