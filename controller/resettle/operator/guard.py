"""The drain guard. Every replica answers the webhook and stores Pending moves, and the leader carries those out.

`moves.guarding` has the decisions. The leader needs no run Lease for this, so a drain never waits for a policy's run.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from msgspec.structs import replace

from resettle.clock import Clock
from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import has_status, is_transient
from resettle.cluster.client.threads import in_background
from resettle.cluster.eviction import OWN_EVICTION
from resettle.cluster.rights import require_rights
from resettle.errors import ClusterError
from resettle.model.kinds import POD_AUTOSCALER
from resettle.model.pod_moves import GUARD, PodMove
from resettle.moves.guarding import Answer, Decision, Times, admitted, decide
from resettle.moves.reconciler import Reconciler
from resettle.moves.stores import ObjectStore, read_move
from resettle.operator.cache import SharedCache
from resettle.operator.certificate import Certificate
from resettle.operator.election import Elector
from resettle.operator.sweep import attempt
from resettle.operator.telemetry import Telemetry
from resettle.policy.drain import drain_policy

_TICK_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_UPKEEP_SECONDS = 10.0
_CHECK_RIGHTS_SECONDS = 60.0
# A write usually takes less, so a refusal is known before the answer. No answer waits longer for it.
_WAIT_FOR_WRITE = 0.015
_WAIT_FOR_NODE = 1.0
_WATCH_LAG = 5.0

log = logging.getLogger(__name__)


class Guard:
    def __init__(
        self,
        api: Api,
        address: tuple[str, int],
        times: Times,
        cache: SharedCache,
        elector: Elector,
        telemetry: Telemetry,
        stopping: threading.Event,
    ) -> None:
        self.address = address
        self.certificate = Certificate(api)
        self.is_listening = False
        self._api = api
        self._times = times
        self._elector = elector
        self._telemetry = telemetry
        self._stopping = stopping
        self._holder = f"{GUARD}:{elector.identity}"
        self._problem: str | None = "It has not listed the cluster yet."
        self._cache = cache
        # This has every holder's open moves and the guard's ended ones, by key. Any thread reads a copy.
        self._moves: dict[str, PodMove] = {}
        # By UID, until when a pod that was let through counts as gone, although the watch may still show it.
        self._let_go: dict[str, float] = {}
        self._has_moves_to_adopt = threading.Event()
        self._check_rights_at = 0.0
        self._keep_up_at = 0.0

    def unready(self) -> str | None:
        problem = self._problem or (None if self.is_listening else "It does not listen yet.")
        return problem and f"The drain guard lets every eviction through. {problem}"

    def observe(self, body: dict[str, Any], *, is_deleted: bool) -> None:
        """Take a change of a PodMove from kopf's watch."""
        move = read_move(body)
        if move is None:
            return
        if is_deleted or not (move.is_open or move.is_held):
            self._moves.pop(move.key, None)
            return
        self._moves[move.key] = move
        if move.is_open and move.is_with_guard and move.status.holder != self._holder:
            self._has_moves_to_adopt.set()

    async def review(self, eviction: Mapping[str, Any], *, is_dry_run: bool) -> str | None:
        """Return why the eviction must wait, or None to let it through. It never raises."""
        try:
            decision = await self._review(eviction, is_dry_run)
        except Exception:
            log.exception("The drain guard has let an eviction through, for a fault in resettle.")
            decision = Decision(Answer.ERROR)
        self._telemetry.metrics.guard_answers.labels(decision.answer).inc()
        return decision.message if decision.answer is Answer.HELD else None

    async def _review(self, eviction: Mapping[str, Any], is_dry_run: bool) -> Decision:
        metadata = eviction["metadata"]
        options = eviction.get("deleteOptions") or {}
        # kubectl drain --dry-run=server says so only in the body.
        if is_dry_run or options.get("dryRun") or OWN_EVICTION.items() <= (metadata.get("annotations") or {}).items():
            return Decision(Answer.EXEMPT)
        cluster = self._cache.cluster
        if cluster is None or self._problem:
            return Decision(Answer.ERROR)
        pod = cluster.pod(f"{metadata['namespace']}/{metadata['name']}")
        if pod is None or not pod.active or (options.get("preconditions") or {}).get("uid") not in (None, pod.uid):
            return Decision(Answer.NOT_NEEDED)

        self._let_go = {uid: until for uid, until in self._let_go.items() if until > time.monotonic()}

        def decided() -> Decision:
            return decide(cluster, pod, list(self._moves.values()), self._let_go, self._times, datetime.now(UTC))

        decision = decided()
        if decision.answer is Answer.NOT_DRAINING:
            # A drain evicts right after its cordon, which the watch may not have shown yet.
            with suppress(ClusterError, TimeoutError):
                reading = in_background(partial(cluster.confirm, "Node", pod.node))
                await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(reading)), _WAIT_FOR_NODE)
            decision = decided()
        while move := decision.new_move:
            # At 0, an eviction deletes its pod by force, which resettle never does.
            grace = max(options["gracePeriodSeconds"], 1) if "gracePeriodSeconds" in options else None
            move = replace(move, spec=replace(move.spec, grace_period_seconds=grace))
            self._moves[move.key] = move
            await asyncio.wait(
                [asyncio.wrap_future(in_background(partial(self._store, move)))], timeout=_WAIT_FOR_WRITE
            )
            if self._moves.get(move.key, move).is_open:
                break
            decision = decided()  # The write was refused, or has found the record of an earlier hold.
        if decision.answer is not Answer.HELD:
            self._let_go[pod.uid] = time.monotonic() + _WATCH_LAG
        return decision

    def _store(self, move: PodMove) -> None:
        try:
            [stored] = ObjectStore(self._api).save([move])
        except ClusterError as error:
            log.warning("The drain guard lets %s go, since its PodMove cannot be stored: %s", move.pod_key, error)
            stored = move.with_status(phase="Failed", outcome="NotEvicted", cause="NotRecorded")
        if stored == move:
            self._telemetry.eviction_held(move)
        elif self._moves.get(move.key) is move:
            self._moves[move.key] = stored

    def keep_up(self) -> None:
        """Keep the certificate and the rights current. One thread of every replica calls this, often."""
        cluster = self._cache.cluster
        if cluster is None or time.monotonic() < self._keep_up_at:
            return
        try:
            is_done = self._keep_up(cluster)
        except ClusterError as error:
            is_done = False
            if not has_status(error, 409) and not self._stopping.is_set():
                log.warning("The drain guard cannot be kept up: %s", error)
                # What it has still holds while the API server is out of reach.
                if self._problem or not is_transient(error):
                    self._problem = "Its log names the cause."
        self._keep_up_at = time.monotonic() + (_UPKEEP_SECONDS if is_done else _RETRY_SECONDS)

    def _keep_up(self, cluster: LiveCluster) -> bool:
        if time.monotonic() >= self._check_rights_at:
            require_rights(self._api, drain_policy(frozenset(), surge=True).spec, must_be_confined=True)
            self._check_rights_at = time.monotonic() + _CHECK_RIGHTS_SECONDS
        if POD_AUTOSCALER not in cluster.watched_kinds:
            self._cache.review_soon()  # The right may have come a moment after the list.
            raise ClusterError("The HorizontalPodAutoscalers have not been listed, and a surge must know them.")
        for move in list(self._moves.values()):
            pod = cluster.pod(move.pod_key)
            is_over = not move.is_open or move.deadline < datetime.now(UTC)
            if is_over and (pod is None or pod.uid != move.spec.pod_uid):
                self._moves.pop(move.key, None)
        if not self.certificate.keep_current(datetime.now(UTC)):
            return False
        if self._problem:
            log.info("The drain guard is ready.")
        self._problem = None
        return True

    def carry_out(self) -> None:
        """This thread of the leader reconciles the guard's moves. At its end they stay open, for the next leader."""
        while not self._stopping.wait(_TICK_SECONDS):
            term = self._elector.term()
            cluster = self._cache.cluster
            if (
                term
                and cluster
                and not attempt("carry the drain guard's moves out", partial(self._lead, term, cluster))
            ):
                self._stopping.wait(_RETRY_SECONDS)

    def _lead(self, term: int, cluster: LiveCluster) -> None:
        def is_in_charge() -> bool:
            return self._elector.term() == term and self._cache.cluster is cluster and not self._stopping.is_set()

        store = ObjectStore(self._api, self._holder)
        observe = self._telemetry.guard_move_changed
        reconciler = Reconciler(cluster, Clock(), store, self._holder, is_in_charge, observe)
        self._has_moves_to_adopt.set()
        while is_in_charge():
            has_failed = not cluster.problem and not self._step(cluster, store, reconciler)
            self._stopping.wait(_RETRY_SECONDS if has_failed else _TICK_SECONDS)
        reconciler.flush()

    def _step(self, cluster: LiveCluster, store: ObjectStore, reconciler: Reconciler) -> bool:
        """Return False if a request has failed. Trouble with one move holds no other up."""
        results = []
        if self._has_moves_to_adopt.is_set():
            self._has_moves_to_adopt.clear()
            if not attempt("take the drain guard's moves over", partial(self._adopt, store, reconciler)):
                self._has_moves_to_adopt.set()
                results.append(False)
        for move in sorted(reconciler.held.values(), key=lambda move: move.spec.started_at):
            results.append(attempt(f"move {move.pod_key}", partial(self._advance, cluster, reconciler, move)))
        reconciler.step([])  # This writes what has changed, when that is due.
        return all(results)

    def _adopt(self, store: ObjectStore, reconciler: Reconciler) -> None:
        for move in store.load_open():
            is_new = move.key not in reconciler.held and move.key not in {each.key for each in reconciler.unwritten}
            if is_new and move.is_with_guard and move.is_complete:
                reconciler.adopt(move)

    def _advance(self, cluster: LiveCluster, reconciler: Reconciler, move: PodMove) -> None:
        starting = None
        if move.status.phase == "Pending" and not self._problem:
            # The watch may lag behind our own writes.
            moves = [reconciler.moves.get(key, each) for key, each in (dict(self._moves) | reconciler.held).items()]
            starting = admitted(cluster, move, moves, datetime.now(UTC))
        if starting:
            reconciler.propose(starting)
        reconciler.advance(move.key, is_admitted=lambda: starting is not None)
