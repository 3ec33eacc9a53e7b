"""Finds objects of the snapshot without a pass over all of them. The moves of a plan do not show here."""

from collections.abc import Callable, Collection, Hashable
from typing import Any

from resettle.model.delta import ChangesByKind
from resettle.model.pods import Pod
from resettle.scheduler.parts import always_kept
from resettle.scheduler.state import State

# What to file an object under. None or False leaves it out.
FiledUnder = Callable[[Any], Hashable]
# A namespace, a kind and a name.
OwnerKey = tuple[str, str, str]


@always_kept
class _Index:
    def __init__(self, state: State, kind: str, filed_under: FiledUnder) -> None:
        self._kind = kind
        self._filed_under = filed_under
        self.groups: dict[Hashable, dict[str, Any]] = {}
        for key, item in state.snapshot.table(kind).items():
            self._add(key, item)

    def catch_up(self, changes: ChangesByKind) -> None:
        for key, before, after in changes.get(self._kind, ()):
            if before is not None:
                self._remove(key, before)
            if after is not None:
                self._add(key, after)

    def _add(self, key: str, item: Any) -> None:
        if name := self._filed_under(item):
            self.groups.setdefault(name, {})[key] = item

    def _remove(self, key: str, item: Any) -> None:
        if name := self._filed_under(item):
            del self.groups[name][key]
            if not self.groups[name]:
                del self.groups[name]


def filed(state: State, kind: str, filed_under: FiledUnder, name: Hashable) -> Collection[Any]:
    """Each function gets an index of its own, so it must be the same one each time, and read only the object."""
    return state.part(_Index, kind, filed_under).groups.get(name, {}).values()


def pods_that(state: State, holds: Callable[[Pod], bool]) -> Collection[Pod]:
    return filed(state, "Pod", holds, True)


def pods_of_owner(state: State, owner: OwnerKey) -> Collection[Pod]:
    """With the finished and terminating ones."""
    return filed(state, "Pod", owner_of_pod, owner)


def replica_sets_of(state: State, owner: OwnerKey) -> Collection[Any]:
    return filed(state, "ReplicaSet", _owner_of, owner)


def in_namespace(state: State, kind: str, namespace: str) -> Collection[Any]:
    """For any kind but Pod."""
    return filed(state, kind, _namespace_of, namespace)


def terminating_pods(state: State) -> Collection[Pod]:
    return pods_that(state, _is_terminating)


def migrating_pods(state: State) -> Collection[Pod]:
    return pods_that(state, _is_migrating)


def balloons(state: State) -> Collection[Pod]:
    return pods_that(state, _is_balloon)


def placeholders(state: State) -> Collection[Pod]:
    return pods_that(state, _is_placeholder)


def unschedulable_pods(state: State) -> Collection[Pod]:
    return pods_that(state, _is_unschedulable)


def owner_of_pod(pod: Pod) -> OwnerKey | None:
    return (pod.namespace, pod.owner.kind, pod.owner.name) if pod.owner else None


def _owner_of(item: Any) -> OwnerKey | None:
    owner = item.metadata.controller
    return (item.metadata.namespace, owner.kind, owner.name) if owner else None


def _namespace_of(item: Any) -> Hashable:
    namespace: str = item.metadata.namespace
    return namespace


def _is_terminating(pod: Pod) -> bool:
    return pod.deleted is not None


def _is_migrating(pod: Pod) -> bool:
    return pod.is_migrating and pod.active


def _is_balloon(pod: Pod) -> bool:
    return pod.is_balloon


def _is_placeholder(pod: Pod) -> bool:
    return pod.is_placeholder and pod.active


def _is_unschedulable(pod: Pod) -> bool:
    return pod.is_unschedulable
