"""The operator's parts, and the order in which they start and stop. kopf's startup and cleanup handlers call it."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version

from resettle.cluster.client.api import Api
from resettle.cluster.resources.events import post_event
from resettle.cluster.resources.lease import Leases
from resettle.cluster.rights import may
from resettle.cluster.writer import Writer
from resettle.moves.guarding import Times
from resettle.moves.home import Home
from resettle.moves.pausing import read_pause
from resettle.moves.stores import ObjectStore
from resettle.operator.cache import SharedCache
from resettle.operator.cron import CronLoop
from resettle.operator.election import Elector
from resettle.operator.endpoints import Endpoints
from resettle.operator.guard import Guard
from resettle.operator.logs import fields
from resettle.operator.policies import Policies
from resettle.operator.sweep import Sweep, attempt
from resettle.operator.telemetry import Metrics, Telemetry
from resettle.operator.triggers import Triggers, runs_on_change
from resettle.operator.worker import Worker
from resettle.runs.leases import RUN_LEASE_SECONDS, RunLease, new_identity

# Long enough for an eviction that was just sent. With the steps after it, this fits the pod's grace period of 60 s.
_RUN_END_SECONDS = 40.0
_STEP_SECONDS = 5.0
_WATCH_TICK_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 30.0

log = logging.getLogger(__name__)


class Operator:
    """Its loops are threads, since each makes blocking requests and a plan takes seconds of CPU."""

    def __init__(
        self,
        api: Api,
        namespace: str,
        lease_seconds: float,
        listener: socket.socket,
        guarding: tuple[tuple[str, int], Times] | None = None,
    ) -> None:
        """`guarding` has the drain guard's address and times, if that is on."""
        self.api = api
        self.policies = Policies(api)
        self.stopping = threading.Event()  # Once it is set, no eviction starts.
        self.has_started = False
        self.has_shut_down = False
        self.has_failed = False

        identity = new_identity()
        elector = Elector(Leases(api, namespace, timeout=lease_seconds / 3), identity, lease_seconds)
        events = Writer(lambda error: log.warning("Cannot post an event: %s", error))
        home = Home(api, namespace)
        sweep = Sweep(home, self.policies, elector, self.stopping)
        metrics = Metrics(
            leading=lambda: bool(elector.term()),
            policies=lambda: self.policies.known.values(),
            damage=lambda: sweep.damage,
            unproven=lambda: sweep.unproven,
            unguarded=lambda: bool(self._why_unguarded()),
            pause=lambda: self._cron.pause,
        )
        telemetry = Telemetry(lambda event: events.submit(partial(post_event, api, event, identity)), metrics)
        self._election = elector
        self._cache = SharedCache(api, self._needs_cache, self.stopping)
        self._triggers = Triggers(self.policies, ObjectStore(api))
        self.guard: Guard | None = guarding and Guard(api, *guarding, self._cache, elector, telemetry, self.stopping)
        new_lease = partial(RunLease, api, namespace, identity, min(lease_seconds, RUN_LEASE_SECONDS))
        worker = Worker(home, self.policies, new_lease, self._cache, sweep, elector, telemetry, self.stopping)
        require_current_crds = partial(ObjectStore(api).require_current_crd, namespace)
        cron = CronLoop(
            self.policies,
            elector,
            telemetry,
            worker.offer,
            require_current_crds,
            partial(read_pause, home),
            partial(may, api),
            self.stopping,
        )
        self._cron: CronLoop = cron

        self._namespace = namespace
        probes = {"/healthz": cron.stuck, "/readyz": lambda: cron.unready() or self._why_unguarded()}
        self._endpoints = Endpoints(listener, probes, metrics.registry)
        self._events = events
        # The Lease is renewed until the last run has been recorded.
        self._run_ended = threading.Event()
        self._movers = [self._thread("worker", worker.run)]
        self._elector = self._thread("elector", lambda: elector.run(self._run_ended, cron.list_again))
        self._others = [
            self._thread("cron", cron.run),
            self._thread("sweep", sweep.run),
            self._thread("events", events.run),
            self._thread("watch", self._watch),
        ]
        if self.guard:
            self._movers.append(self._thread("guard", self.guard.carry_out))
        self._release = self._thread("release", elector.step_down)

    def __copy__(self) -> "Operator":
        """kopf copies its memo for each object that it handles, and there is only one operator."""
        return self

    async def start(self) -> None:
        await self._endpoints.start()
        about = fields(namespace=self._namespace, listen=self._endpoints.address)
        log.info("resettle %s has started.", version("resettle"), extra=about)
        for thread in (*self._others, *self._movers, self._elector):
            thread.start()
        self.has_started = True

    async def shut_down(self) -> None:
        log.info("Shutting down.")
        try:
            await asyncio.to_thread(self._end_threads)
            await self._endpoints.stop()
        finally:
            self.has_shut_down = True

    def _needs_cache(self) -> bool:
        """A lapse of the Lease in an outage must not cost a new list, so only another leader closes the cache."""
        may_lead = self._election.term() or (self._cache.cluster and not self._election.other_holder)
        return bool(self.guard or (may_lead and any(map(runs_on_change, self.policies.known.values()))))

    def _watch(self) -> None:
        """This thread keeps the shared cache, and does the light work of those that read it."""
        failures = 0
        while not self.stopping.wait(_WATCH_TICK_SECONDS):
            failures = 0 if attempt("watch the cluster", self._cache.keep_up) else failures + 1
            if self.guard:
                self.guard.keep_up()
            if not attempt("look for changes", self._look_for_changes):
                self.stopping.wait(_RETRY_SECONDS)
            # Each try may list the whole cluster.
            self.stopping.wait(min(failures * _RETRY_SECONDS, _LONGEST_RETRY_SECONDS))

    def _look_for_changes(self) -> None:
        cluster = self._cache.cluster
        if cluster is None or self._election.other_holder:
            self._triggers.forget()
        elif self._election.term():
            self._triggers.look(cluster, datetime.now(UTC))

    def _why_unguarded(self) -> str | None:
        return self.guard.unready() if self.guard else None

    def _end_threads(self) -> None:
        give_up_at = time.monotonic() + _RUN_END_SECONDS
        for thread in self._movers:
            thread.join(max(0.0, give_up_at - time.monotonic()))
        self._run_ended.set()
        self._elector.join(_STEP_SECONDS)
        # While a run could still evict, or a renewal could still land, the Lease has to expire by itself.
        if not any(thread.is_alive() for thread in (*self._movers, self._elector)):
            self._release.start()
            self._release.join(_STEP_SECONDS)
        self._events.close(is_hurried=lambda: True)

    def _thread(self, name: str, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception:
                # Without this thread the operator would look alive and do nothing, so it ends, to be restarted.
                log.exception("The %s thread has failed.", name)
                self.has_failed = True
                self.stopping.set()

        return threading.Thread(target=guarded, name=name, daemon=True)
