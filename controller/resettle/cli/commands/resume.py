"""`resume`: ends the back-offs and the hold of a namespace, or of one workload."""

import threading
from collections.abc import Iterator
from datetime import datetime

from resettle.cli.sources import Source
from resettle.errors import InputError
from resettle.model.creation_errors import CreationError, creation_errors
from resettle.model.pod_moves import PodMove
from resettle.model.targets import Target
from resettle.model.workloads import Workload
from resettle.moves.home import find_home, namespace_exists
from resettle.moves.pausing import read_pause
from resettle.planning.back_off import fresh_counters, is_room_in_vain, last_counted
from resettle.wording import printable


def resume(source: Source, text: str) -> None:
    target = Target.parse(text)
    namespace = target.namespace
    if namespace_exists(source.api, namespace) is False:
        raise InputError(f"There is no namespace {namespace}.")
    home = find_home(source.api, source.operator_namespace)
    store = home.store()
    home.migrate(store)
    moves, snapshot = home.review(store, namespace, threading.Event())
    meant = {move.key: move for move in moves if target.covers(move.workload)}
    ended = list(_what_ends(list(meant.values()), snapshot.taken_at))

    changed = {
        key: move.with_status(forgiven=True) for key, move in meant.items() if _is_held_against(move, snapshot.taken_at)
    }
    for move in last_counted(meant.values()).values():
        # With fresh counters, a new back-off is the shortest again.
        counters = fresh_counters(move.status.counters, snapshot.taken_at)
        changed[move.key] = changed.get(move.key, move).with_status(counters=counters)
    store.save(list(changed.values()))

    ignored = home.ignored_owners()
    errors = [error for error in creation_errors(snapshot) if target.covers(_workload_of(error))]
    if errors := [error for error in errors if error.owner.metadata.uid not in ignored]:
        home.change_ignored_owners(add=[error.owner.metadata.uid for error in errors])
        ended += [f"Ended the hold of {namespace}, although {error}." for error in errors]

    if not ended:
        ended.append(f"Nothing to end: there is no back-off and no damage for {target} in {store.description}.")
    if read_pause(home):
        ended.append("resettle is still paused in the whole cluster. That ends with: resettle pause --end")
    if target.name:
        ended.append(f"If other workloads hold its namespace, that ends with: resettle resume {namespace}")
    for line in ended:
        print(printable(line))


def _what_ends(moves: list[PodMove], now: datetime) -> Iterator[str]:
    for workload, move in sorted(last_counted(moves).items()):
        counters = move.status.counters
        if counters and (counters.failed_revision or (counters.back_off_until or now) > now):
            yield f"Ended the back-off of {workload.key}."
    for move in moves:
        if move.is_damage:
            yield f"Forgot that moving {move.spec.pod} damaged {move.workload.key}."
        if is_room_in_vain(move, now):
            yield f"Forgot that moving {move.spec.pod} made room in vain."


def _is_held_against(move: PodMove, now: datetime) -> bool:
    may_be_damage = move.is_damage or (move.has_cost_a_pod and (move.watched_until or now) > now)
    return may_be_damage or is_room_in_vain(move, now)


def _workload_of(error: CreationError) -> Workload:
    metadata = error.owner.metadata
    top = metadata.controller
    return Workload(metadata.namespace, top.kind if top else error.kind, top.name if top else metadata.name)
