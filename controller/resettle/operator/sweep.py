"""What the leader looks after between runs, whether or not a policy exists: damage, marks, old records and events."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from resettle.clock import Clock
from resettle.cluster.cache.reading import add_object
from resettle.cluster.changes import ClusterChanges
from resettle.cluster.client.api import ApiError
from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.events import StayMark, list_stays, renew_stay
from resettle.cluster.resources.policies import list_policies
from resettle.cluster.rights import PATCH_NODES, PATCH_PODS, PATCH_RIGHTS, Right, may, prove_confined
from resettle.errors import ClusterError
from resettle.model.detached import DETACHED_LABEL, HASH_TAKEN_LABEL, Marks
from resettle.model.kinds import KINDS
from resettle.model.pod_moves import PodMove
from resettle.model.snapshot import Snapshot
from resettle.moves.home import Home
from resettle.moves.put_back import unclaimed, undo
from resettle.moves.retention import to_delete, watched
from resettle.moves.stores import ObjectStore
from resettle.operator import status
from resettle.operator.election import Elector
from resettle.operator.policies import ParsedPolicy, Policies
from resettle.runs.session import is_left_to_guard

_TICK_SECONDS = 0.5
_RETRY_SECONDS = 10.0
_WARN_EVERY_SECONDS = 600.0
_MOST_PODS_A_LOOK = 25  # Each is a request.
# This is long enough for a weekly policy.
_RENEW_EVENTS_FOR = timedelta(days=8)

log = logging.getLogger(__name__)


class Sweep:
    def __init__(self, home: Home, policies: Policies, elector: Elector, stopping: threading.Event) -> None:
        # These lists are replaced whole, so that any thread can read them.
        self.damage: list[PodMove] = []
        self.unproven: list[str] = []  # The rights of these features are granted, and not proven to be confined.
        self.has_open_moves = threading.Event()  # The worker adopts them, since only it may take the run Lease.
        self._home = home
        self._api = home.api
        self._policies = policies
        self._elector = elector
        self._stopping = stopping
        self._review_lock = threading.Lock()
        self._next_warning = 0.0

    def run(self) -> None:
        # An API server drops an event after an hour, unless it is set up otherwise.
        chores: list[tuple[str, float, Callable[[], None]]] = [
            ("take over what was stored elsewhere", 1200, lambda: self._home.migrate(ObjectStore(self._api))),
            ("tell which workloads are damaged", 15, self.review),
            ("look for detached pods and steering taints", 30, self._undo_marks),
            ("delete old PodMoves", 1200, self._delete_old_moves),
            ("renew the events of pods that stay", 1200, self._renew_events),
        ]
        due: dict[str, float] = {}
        while not self._stopping.wait(_TICK_SECONDS):
            for what, seconds, chore in chores:
                if self._elector.term() is None or self._stopping.is_set():
                    due.clear()  # A new leader starts with every chore.
                elif time.monotonic() >= due.get(what, 0):
                    due[what] = time.monotonic() + (seconds if attempt(what, chore) else _RETRY_SECONDS)

    def review(self) -> None:
        """With no damage and no recent move, this is one small request. The worker calls it too, after a run."""
        with self._review_lock:
            store = ObjectStore(self._api)
            moves = store.load_watched(datetime.now(UTC))
            if any(move.is_open and not is_left_to_guard(move, datetime.now(UTC)) for move in moves):
                self.has_open_moves.set()
            damage = []
            for namespace in sorted({move.namespace for move in moves if move.is_damage} | self._failing(moves)):
                current, _ = self._home.review(store, namespace, self._stopping)
                damage += [move for move in current if move.is_damage]
            self.damage = damage
            for parsed in self._policies.known.values():
                self._write_condition(parsed)

    def _failing(self, moves: list[PodMove]) -> set[str]:
        """Return the namespaces in which a recent replacement that was Ready is not."""
        snapshot = Snapshot(datetime.now(UTC))
        recent = [move for move in watched(moves, snapshot.taken_at) if move.status.replacement]
        for move in random.sample(recent, min(len(recent), _MOST_PODS_A_LOOK)):
            add_object(self._api, snapshot, KINDS["Pod"], move.replacement_key)
        return {pod.namespace for pod in snapshot.pods.values() if pod.active and not pod.ready}

    def _write_condition(self, parsed: ParsedPolicy) -> None:
        own = [move for move in self.damage if move.spec.policy == parsed.name]
        now = datetime.now(UTC)
        if status.with_damage(parsed, own, now).conditions != parsed.status.conditions:
            self._policies.update(parsed.object, lambda fresh: status.with_damage(fresh, own, now))

    def _undo_marks(self) -> None:
        """Undo the marks whose time is up, and that no open move needs."""
        granted = [right for right in PATCH_RIGHTS.values() if may(self._api, right)]
        # What follows also uses a right that is not confined, since no pod may stay detached.
        self.unproven = [
            feature for feature, right in PATCH_RIGHTS.items() if self._is_unproven(feature, right, granted)
        ]
        cluster = ClusterChanges(self._api, self._stopping)
        # These lists are costly in a large cluster. An operator that cannot act only warns of pods, and seldom.
        pods = []
        if PATCH_PODS in granted or time.monotonic() >= self._next_warning:
            pods = [pod for label in (DETACHED_LABEL, HASH_TAKEN_LABEL) for pod in cluster.list_pods("", label)]
            self._next_warning = time.monotonic() + _WARN_EVERY_SECONDS
        nodes = cluster.list_nodes() if PATCH_NODES in granted else []
        due = Marks.among(pods, nodes).due_by(datetime.now(UTC))
        if due.deadlines:
            marks = Marks(unclaimed(due, ObjectStore(self._api).load_open()).pods, due.nodes)
            for problem in undo(cluster, Clock(), marks, lambda done: log.warning("%s", done)):
                log.error("%s To try with other credentials: resettle undo", problem)

    def _is_unproven(self, feature: str, right: Right, granted: list[Right]) -> bool:
        """A stolen token can use a right, so it counts even if no policy does. The default installation has none."""
        try:
            if right in granted:
                prove_confined(self._api, feature)
        except ClusterError as error:
            log.log(logging.WARNING if is_transient(error) else logging.ERROR, "%s", error)
            return True
        return False

    def _delete_old_moves(self) -> None:
        """A run that is under way, or is to be resumed, needs its records for the limits."""
        now = datetime.now(UTC)
        counting_since = {parsed.name: status.counting_since(parsed) for parsed in self._policies.known.values()}
        store = ObjectStore(self._api)
        outdated = to_delete(store.load(), now)
        store.delete(
            [move for move in outdated if move.spec.started_at < (counting_since.get(move.spec.policy) or now)]
        )

    def _renew_events(self) -> None:
        """Otherwise a nightly policy's events would be gone by the morning."""
        left: dict[StayMark | None, int] = {}
        for parsed in map(ParsedPolicy.of, list_policies(self._api)):
            last = parsed.status.last_run
            is_recent = last and datetime.now(UTC) - last.started_at < _RENEW_EVENTS_FOR
            if last and is_recent and parsed.policy and parsed.policy.spec.events.why_pods_stay:
                left[StayMark(parsed.name, last.name)] = parsed.policy.spec.events.per_run
        if not left:
            return
        for stay in list_stays(self._api):
            if left.get(stay.event.stay):
                left[stay.event.stay] -= 1
                # It may have just expired, or its namespace may be on its way out.
                with suppress(ApiError):
                    renew_stay(self._api, stay)


def attempt(what: str, chore: Callable[[], None]) -> bool:
    """Return whether the chore was done."""
    try:
        chore()
    except ClusterError as error:
        log.warning("Cannot %s: %s", what, error)
        return False
    except Exception:
        # The chores read what teams can write, and none of it is worth the operator's life.
        log.exception("Cannot %s, for a fault in resettle.", what)
        return False
    return True
